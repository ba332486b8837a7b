"""Tables in JSON and JSON Lines."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched
from typing import IO, Any

import numpy as np

from ..errors import DataError
from .objects import read_rows
from .opening import InputPath, open_text
from .schemas import Columns, Schema
from .table import Table, concatenate_tables

_BLOCK_ROWS = 1 << 16
#: Numbers keep their spelling, as in a text file.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def read_json(path: InputPath, schema: Schema, columns: Columns, encoding: str | None) -> Table:
    """Read a JSON array of objects, or of arrays."""
    with open_text(path, encoding) as file:
        rows = _decode_json(path, file.read(), 1)
    if not isinstance(rows, list):
        raise DataError(f"{path} is not in a supported format: a .json file must be an array of rows.")
    return read_rows(str(path), rows, schema, columns)


def read_json_lines(path: InputPath, schema: Schema, columns: Columns, encoding: str | None) -> Table:
    """Read an object or an array from each line. The first block of rows determines the columns."""
    tables: list[Table] = []
    with open_text(path, encoding) as file:
        for block in batched(_iterate_records(path, file), _BLOCK_ROWS, strict=False):
            lines, rows = map(list, zip(*block, strict=True))
            if tables and isinstance(rows[0], dict):
                rows = [{key: row.get(key) for key in tables[0].header.values()} for row in rows]
            table = read_rows(str(path), rows, schema, _get_block_columns(tables, rows, columns))
            tables.append(replace(table, lines=np.array(lines)))
    return concatenate_tables(str(path), tables) if tables else read_rows(str(path), [], schema, columns)


def _get_block_columns(tables: list[Table], rows: list[Any], columns: Columns) -> Columns:
    """Return ``columns`` for a block. Later blocks of objects are reduced to the keys that the first one selected."""
    if columns is None or not tables or not isinstance(rows[0], dict):
        return columns
    return list(range(1, len(tables[0].header) + 1))


def _iterate_records(path: InputPath, file: IO[str]) -> Iterator[tuple[int, Any]]:
    """Yield each line's number and value. Of Neo4j's APOC export, yield the relationships."""
    shape: tuple[type, int] | None = None
    for line_number, line in enumerate(file, 1):
        if not line.strip("\ufeff \t\r\n"):
            continue
        record = _decode_json(path, line.rstrip(), line_number)
        match record:
            case {"type": "node", "id": _} if record.keys() <= {"type", "id", "labels", "properties"}:
                continue
            case {"type": "relationship", "label": label, "start": {"id": head}, "end": {"id": tail}}:
                record = {"start": head, "label": label, "end": tail}
        record_shape = (type(record), len(record) if isinstance(record, list) else 0)
        shape = shape or record_shape
        if record_shape != shape or not isinstance(record, dict | list):
            raise DataError(f"{path}, line {line_number}: all lines must be objects, or arrays of the same length.")
        yield line_number, record


def _decode_json(path: InputPath, text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text.lstrip("\ufeff"))
    except json.JSONDecodeError as error:
        advice = " If it has one value per line, name it .jsonl." if path.suffix == ".json" else ""
        raise DataError(f"{path}, line {first_line + error.lineno - 1}: invalid JSON ({error.msg}).{advice}") from None
    except RecursionError:
        raise DataError(f"{path}, line {first_line}: the JSON is nested too deeply.") from None
