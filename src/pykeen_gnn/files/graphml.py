"""Triples from GraphML files."""

import warnings

lazy import networkx

from ..errors import DataError
from .objects import read_networkx
from .opening import InputPath, open_binary
from .schemas import TRIPLES, Columns
from .table import Table


def read_graphml(path: InputPath, columns: Columns) -> Table:
    """Read the edges of a GraphML file. Nodes are labelled by their ids."""
    with open_binary(path, seekable=True) as file, warnings.catch_warnings(action="ignore"):
        try:
            # Every edge gets its own key, since networkx merges parallel edges that have the same id.
            graph = networkx.read_graphml(file, edge_key_type=lambda _: object(), force_multigraph=True)
        except (SyntaxError, LookupError, ValueError, networkx.NetworkXError) as error:
            raise DataError(f"{path} is not valid GraphML: {error}.") from None
    return read_networkx(str(path), graph, TRIPLES, columns, use_keys=False)
