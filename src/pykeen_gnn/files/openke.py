"""Directories in OpenKE's format. Each file starts with its row count, and a triple is head, tail, relation."""

import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import DataError
from .opening import InputPath, open_text
from .table import Table

OPENKE_SPLITS = ("train2id.txt", "valid2id.txt", "test2id.txt")
_VOCABULARIES = ("entity2id.txt", "relation2id.txt")


def read_openke(directory: InputPath, encoding: str | None) -> list[Table]:
    """Return the three splits, with the labels of ``entity2id.txt`` and ``relation2id.txt``."""
    if missing := [name for name in (*OPENKE_SPLITS, *_VOCABULARIES) if not (directory / name).is_file()]:
        raise FileNotFoundError(f"The OpenKE directory {directory} lacks {', '.join(missing)}.")
    entities, relations = (_read_vocabulary(directory / name, encoding) for name in _VOCABULARIES)
    tables = []
    for path in (directory / name for name in OPENKE_SPLITS):
        ids, columns = _read_ids(path, encoding), {}
        for role, index, vocabulary in (("head", 0, entities), ("relation", 2, relations), ("tail", 1, entities)):
            indices = pc.index_in(ids[:, index], pa.array(list(vocabulary), pa.int64()))
            if indices.null_count:
                row = pc.index(indices.is_null(), True).as_py()
                file_name = _VOCABULARIES[role == "relation"]
                raise DataError(f"{path}, line {row + 2}: the {role} id {ids[row, index]} is not in {file_name}.")
            columns[role] = pa.chunked_array([list(vocabulary.values())], pa.string()).take(indices)
        tables.append(Table(str(path), columns, lines=np.arange(len(ids)) + 2))
    return tables


def _check_row_count(path: InputPath, first_line: str, row_count: int) -> None:
    if (declared := first_line.strip("\ufeff \t\r\n")) != str(row_count):
        raise DataError(f"{path}, line 1: expected the number of rows, {row_count}, got {declared[:80]!r}.")


def _read_vocabulary(path: InputPath, encoding: str | None) -> dict[int, str]:
    labels: dict[int, str] = {}
    with open_text(path, encoding) as file:
        first_line = file.readline()
        for line_number, line in enumerate(file, 2):
            if not (cells := line.strip().rsplit(maxsplit=1)):
                continue
            if len(cells) != 2 or not cells[1].isdecimal() or len(cells[1]) > 18 or int(cells[1]) in labels:
                raise DataError(f"{path}, line {line_number}: expected a label and a unique id, got {line[:80]!r}.")
            labels[int(cells[1])] = cells[0]
    _check_row_count(path, first_line, len(labels))
    if len(set(labels.values())) < len(labels):
        repeated = pc.value_counts(pa.array(list(labels.values())))
        label = repeated.field("values")[int(repeated.field("counts").to_numpy().argmax())].as_py()
        raise DataError(f"{path}: the label {label!r} has several ids. Give each id its own label.")
    return labels


def _read_ids(path: InputPath, encoding: str | None) -> np.ndarray:
    with open_text(path, encoding) as file, warnings.catch_warnings(action="ignore"):  # of blank lines
        first_line = file.readline()
        try:
            ids = np.loadtxt(file, np.int64, comments=None, ndmin=2)
        except ValueError as error:
            raise DataError(f"{path}: {error}") from None
    _check_row_count(path, first_line, len(ids))
    if len(ids) and ids.shape[1] != 3:
        raise DataError(f"{path}: expected 3 ids per row (head, tail, relation), got {ids.shape[1]}.")
    return ids.reshape(-1, 3)
