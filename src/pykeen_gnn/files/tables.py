"""Reading a table of any format, and validating its rows."""

import os
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeGuard

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import DataError
from .graphml import read_graphml
from .identifiers import unify_integer_ids
from .json_tables import read_json, read_json_lines
from .limits import MAX_LABEL_BYTES, translate_memory_error
from .objects import read_object
from .opening import InputPath, get_format_suffix, list_directory, resolve_path
from .openke import OPENKE_SPLITS
from .parquet import PARQUET_SUFFIXES, find_parquet_parts, read_parquet
from .rdf import RDF_FORMATS, read_rdf
from .schemas import APOC_COLUMNS, DEFAULT_RELATION, ROLES, TRIPLES, TYPE_ROLES, Columns, Schema
from .spreadsheets import SPREADSHEET_SUFFIXES, read_spreadsheet
from .table import Source, Table
from .text import read_text

#: Formats that must not reach the text reader, which takes every other suffix.
_UNSUPPORTED_SUFFIXES = frozenset(
    (  # noqa: SIM905
        ".7z .arrow .avro .cypher .db .doc .docx .dot .duckdb .feather .gexf .gml .gpickle .graphml .gv .h5 .hdf5 .hdt "
        ".htm .html .jpg .jsonld .mat .mtx .n3 .net .npy .npz .nq .nt .numbers .obo .ofn .orc .owl .owx .pdf .pickle "
        ".pkl .png .pt .pth .rar .rdata .rdf .rds .rtf .safetensors .sql .sqlite .tar .tgz .trig .ttl .xlsb .xml .yaml "
        ".yml .zip"
    ).split()
)


def is_path(source: Source) -> TypeGuard[str | os.PathLike[str] | zipfile.Path]:
    """Return whether a source is a file or directory, as opposed to data in memory."""
    return isinstance(source, str | os.PathLike | zipfile.Path)


def get_source_name(source: Source) -> str:
    """Return a source's name for error messages."""
    return str(source) if is_path(source) else f"the {type(source).__name__}"


def read_table(
    source: Source,
    schema: Schema,
    *,
    columns: Columns = None,
    encoding: str | None = None,
    skip_invalid_rows: bool = False,
) -> Table:
    """Read a schema's columns as strings, from a file or from data in memory."""
    with translate_memory_error(get_source_name(source)):
        if is_path(source):
            table = _read_path(resolve_path(source), schema, columns, encoding, skip_invalid_rows)
        else:
            table = read_object(source, schema, columns)
        return validate_table(table, schema, skip_invalid_rows)


def read_triples(
    source: Source, *, columns: Columns = None, encoding: str | None = None, skip_invalid_rows: bool = False
) -> Table:
    """Read ``head``, ``relation`` and ``tail`` from a table or a graph, row for row."""
    table = read_table(source, TRIPLES, columns=columns, encoding=encoding, skip_invalid_rows=skip_invalid_rows)
    if not len(table):
        raise DataError(" ".join([f"{table.name} holds no triples.", *table.notes]))
    return table


def _read_path(
    path: InputPath, schema: Schema, columns: Columns, encoding: str | None, skip_invalid_rows: bool
) -> Table:
    if path.is_dir():
        if parts := find_parquet_parts(path):
            return read_parquet(str(path), parts, schema, columns)
        names = ", ".join(entry.name for entry in list_directory(path)[:10]) or "nothing"
        raise FileNotFoundError(f"{path} is a directory or archive, not a file. It contains {names}.")
    suffix = get_format_suffix(path)
    if path.name in OPENKE_SPLITS and columns is None:
        raise DataError(
            f"{path} is part of an OpenKE data set. Give its directory, or `columns='1,3,2'` without line 1."
        )
    if suffix in RDF_FORMATS and schema is TRIPLES:
        return read_rdf(path)
    if suffix == ".graphml" and schema is TRIPLES:
        return read_graphml(path, columns)
    if suffix in PARQUET_SUFFIXES:
        return read_parquet(str(path), [(path, {})], schema, columns)
    if suffix in SPREADSHEET_SUFFIXES:
        return read_spreadsheet(path, schema, columns, skip_invalid_rows)
    if suffix in (".jsonl", ".ndjson"):
        return read_json_lines(path, schema, columns, encoding)
    if suffix == ".json":
        return read_json(path, schema, columns, encoding)
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise DataError(f"{path}: {suffix} is not a supported format for this input. Save it as TSV, CSV or Parquet.")
    return read_text(path, schema, columns, encoding, skip_invalid_rows)


def validate_table(table: Table, schema: Schema, skip_invalid_rows: bool) -> Table:
    """Apply the rules that all formats share: no empty or oversized labels, and a relation for every edge."""
    is_empty = {}
    for role, column in table.columns.items():
        lengths = pc.binary_length(column).to_numpy()
        if lengths.max(initial=0) > MAX_LABEL_BYTES:
            row = int(lengths.argmax())
            raise DataError(
                f"{table.describe_row(row)}: the {role} has {lengths[row]:,} bytes, but a label may have at most "
                f"{MAX_LABEL_BYTES:,}. It begins with {column[row].as_py()[:40]!r}."
            )
        if schema.is_required(role):
            is_empty[role] = lengths == 0
    if is_empty and any(mask.any() for mask in is_empty.values()):
        table = _drop_empty_rows(table, schema, is_empty, skip_invalid_rows)
    if schema is TRIPLES:
        table = _complete_triples(table)
    return table if table.is_own_output else unify_integer_ids([table])[0]


def _drop_empty_rows(table: Table, schema: Schema, is_empty: dict[str, np.ndarray], skip_invalid_rows: bool) -> Table:
    masks: Sequence[np.ndarray] = list(is_empty.values())
    is_dropped = is_invalid = np.logical_or.reduce(masks)
    if tuple(table.header.values()) == APOC_COLUMNS:
        is_node = np.logical_and.reduce(masks)
        is_invalid = is_dropped & ~is_node
        table = table.add_note(f"{is_node.sum():,} node rows were skipped.") if is_node.any() else table
    if is_invalid.any():
        row = int(is_invalid.argmax())
        if not skip_invalid_rows:
            role = next(role for role, mask in is_empty.items() if mask[row])
            advice = " Give `skip_invalid_rows=True` to skip such rows." if schema is TRIPLES else ""
            raise DataError(f"{table.describe_row(row)}: the {role} is empty.{advice}")
        location = table.describe_row(row).removeprefix(f"{table.name}, ")
        table = table.add_note(f"{is_invalid.sum():,} rows with an empty cell were skipped, the first at {location}.")
    return table.filter_rows(~is_dropped)


def _complete_triples(table: Table) -> Table:
    """Return the table with exactly the three roles, in order."""
    columns = dict(table.columns)
    if table.is_edge_list:
        columns["relation"] = pa.chunked_array([pa.repeat(DEFAULT_RELATION, len(table))])
    if table.is_edge_list and len(table):
        table = table.add_note(f"there is no relation column, so every edge has the relation {DEFAULT_RELATION!r}.")
    return replace(
        table,
        columns={role: columns[role] for role in ROLES},
        header={role: name for role, name in table.header.items() if role in ROLES},
        entity_types={role: columns[type_role] for role, type_role in TYPE_ROLES.items() if type_role in columns},
    )
