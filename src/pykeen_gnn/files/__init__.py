"""Users' files, in and out. Nothing here imports torch or PyKEEN, so a look at a file starts quickly."""

from .graphs import Splits, encode_graph
from .schemas import ENTITIES, NAMES, QUERIES, ROLES, TRIPLES, Columns, Schema
from .sources import read_file, read_split_directory
from .table import Source, Table
from .tables import read_table, read_triples

__all__ = [
    "ENTITIES",
    "NAMES",
    "QUERIES",
    "ROLES",
    "TRIPLES",
    "Columns",
    "Schema",
    "Source",
    "Splits",
    "Table",
    "encode_graph",
    "read_file",
    "read_split_directory",
    "read_table",
    "read_triples",
]
