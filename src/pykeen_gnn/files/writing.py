"""Writing results."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import pyarrow as pa
lazy import pyarrow.csv
lazy import pyarrow.parquet

from ..errors import DataError
from ..validation import to_path
from .escaping import escape_formulas

TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".parquet")


def check_output_file(file: str | Path, suffixes: Sequence[str], overwrite: bool) -> Path:
    """Reject, before any work, a file that could not or must not be written."""
    path = to_path(file)
    if path.suffix.lower() not in suffixes:
        raise DataError(f"{path} must end in {' or '.join(suffixes)}.")
    if path.is_dir() or (path.exists() and not overwrite):
        raise FileExistsError(f"{path} exists. Name another file; nothing is overwritten without `overwrite=True`.")
    path.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=path.parent).close()
    return path


def find_unused_path(name: str) -> Path:
    """Return a file name that is free, by numbering it if need be."""
    first, count = Path(name), 1
    path = first
    while path.exists():
        count += 1
        path = first.with_stem(f"{first.stem}-{count}")
    return path


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a file to write, which replaces ``path`` once it is complete."""
    partial = path.with_name(f"{path.name}.{uuid4().hex[:8]}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def to_records(frame: Any) -> list[dict[str, Any]]:
    """Return a DataFrame's rows as plain values, with ``None`` for what is missing."""
    return pa.Table.from_pandas(frame, preserve_index=False).to_pylist()


def write_table(frame: Any, path: Path) -> None:
    """Write a DataFrame in the format of its suffix. In CSV and TSV, a ``'`` keeps a label from being a formula."""
    table = pa.Table.from_pandas(frame, preserve_index=False)
    suffix = path.suffix.lower()
    with replace_atomically(path) as partial:
        if suffix == ".parquet":
            pyarrow.parquet.write_table(table, partial)
        elif suffix == ".json":
            partial.write_text(json.dumps(table.to_pylist(), ensure_ascii=False) + "\n", encoding="utf-8")
        else:
            columns = [_as_text(column) for column in table.columns]
            names = _as_text(pa.array(table.column_names)).to_pylist()
            options = pyarrow.csv.WriteOptions(delimiter="," if suffix == ".csv" else "\t")
            pyarrow.csv.write_csv(pa.table(columns, names=names), partial, options)


def _as_text(column: Any) -> Any:
    is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    return escape_formulas(column) if is_text else column
