"""The columns that were read from a table."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

#: A path, or data in memory: a DataFrame, rows, a triples factory, a graph object or a dictionary of splits.
Source = str | os.PathLike[str] | Any


class MultilineRecord(NamedTuple):
    """A CSV record that spans lines, some of which have enough delimiters to be rows of their own."""

    line: int
    #: The cell that each such line has in the relation column, or in an edge list's head column.
    labels: list[str]
    #: Whether it has three or more lines, which all have the same number of delimiters.
    is_uniform: bool


@dataclass(frozen=True)
class Table:
    """Labels by role, and where each row came from."""

    name: str
    #: Strings. An empty cell is ``""``.
    columns: Mapping[str, pa.ChunkedArray]
    #: For each row, its number in the source, in ``line_unit``. ``None`` if the rows are numbered consecutively.
    lines: NDArray[np.int64] | None = None
    line_unit: str = "line"
    #: The name of each role's column, if there was a header.
    header: Mapping[str, str] = field(default_factory=dict)
    #: The index of each role's column in the source. An edge list has none for the relation.
    positions: Mapping[str, int] = field(default_factory=dict)
    #: What was skipped or converted, as sentences.
    notes: Sequence[str] = ()
    #: Whether the first row was taken for data without anything saying so.
    assumed_data: bool = False
    #: Whether the caller selected the columns with ``columns``.
    has_explicit_columns: bool = False
    #: Whether we wrote the file, so that its labels are exactly those of a model.
    is_own_output: bool = False
    multiline_records: Sequence[MultilineRecord] = ()
    #: The type of each ``head`` and ``tail``, in a format whose ids are unique only within a type.
    entity_types: Mapping[str, pa.ChunkedArray] = field(default_factory=dict)

    @classmethod
    def from_rows(cls, name: str, roles: Sequence[str], rows: Any) -> Table:
        """Take an array or a list of rows of labels as it is."""
        cells = np.asarray(rows, dtype=object).reshape(-1, len(roles))
        return cls(name, {role: pa.chunked_array([cells[:, i]], pa.string()) for i, role in enumerate(roles)})

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def assumed_order(self) -> bool:
        """Whether the roles follow from the column order alone, with neither a header nor ``columns``."""
        return bool(self.positions) and not self.header and not self.has_explicit_columns

    @property
    def is_edge_list(self) -> bool:
        """Whether the source has a head and a tail column, and no relation column."""
        return "head" in self.positions and "relation" not in self.positions

    def describe_row(self, row: int) -> str:
        """Return a row's location in the source, for an error message."""
        if self.lines is None:
            return f"{self.name}, row {row + 1}"
        return f"{self.name}, {self.line_unit} {self.lines[row]}"

    def rows(self) -> NDArray[np.object_]:
        """Return the labels, shape (rows, roles)."""
        return np.stack([column.to_numpy() for column in self.columns.values()], axis=1)

    def add_note(self, note: str) -> Table:
        """Return a copy with one more note, prefixed with the source's name."""
        return replace(self, notes=[*self.notes, f"{os.path.basename(self.name.rstrip('/'))}: {note}"])

    def filter_rows(self, mask: NDArray[np.bool_]) -> Table:
        """Return the rows where ``mask`` is true. They keep their locations."""
        return replace(
            self,
            columns={role: column.filter(mask) for role, column in self.columns.items()},
            lines=mask.nonzero()[0] + 1 if self.lines is None else self.lines[mask],
            line_unit="row" if self.lines is None else self.line_unit,
            assumed_data=self.assumed_data and bool(mask[0]),
        )


def concatenate_tables(name: str, tables: Sequence[Table]) -> Table:
    """Return the rows of tables that have the same roles. Other attributes are those of the first table."""
    columns = {
        role: pa.chunked_array([chunk for table in tables for chunk in table.columns[role].chunks], pa.string())
        for role in tables[0].columns
    }
    lines = [table.lines for table in tables if table.lines is not None]
    return replace(tables[0], name=name, columns=columns, lines=np.concatenate(lines) if lines else None)
