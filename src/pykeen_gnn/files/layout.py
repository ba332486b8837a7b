"""Finding the delimiter, the header and the first row of a text table from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ..errors import DataError
from .escaping import is_output_header
from .limits import MAX_LABEL_BYTES
from .schemas import Columns, Schema, are_positions

#: What may stand around a cell without being part of it.
PADDING = " \t\r\n\xa0\u3000\ufeff"
#: A header must come within this many rows.
MAX_TITLE_ROWS = 50
#: The line below the header of a Markdown table.
_HEADER_RULE = re.compile(r"[\s|:+]*--[-\s|:+]*")


class Layout(NamedTuple):
    """How to read the rows."""

    delimiter: str
    #: Whether quotes enclose a cell, as in CSV.
    quoted: bool
    #: The lines above the first row of data, and how many of them are titles or comments.
    start: int
    titles: int
    #: The column of each role, and its name if there is a header.
    positions: dict[str, int]
    header: dict[str, str]
    #: A row has at least ``fewest`` cells, and only empty ones after ``most``.
    fewest: int
    most: int
    #: Whether we wrote the file, and so escaped the labels that look like formulas.
    is_escaped: bool = False


class _Row(NamedTuple):
    #: The lines before it, and before the next.
    start: int
    stop: int
    #: Without the empty ones at the end.
    cells: list[str]
    column_count: int

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def _parse_rows(lines: Sequence[str], delimiter: str) -> list[_Row]:
    """Split lines leniently, and leave out the blank ones."""
    quoting = csv.QUOTE_NONE if delimiter == "\t" else csv.QUOTE_MINIMAL
    reader, rows, start = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True), [], 0  # type: ignore[arg-type]
    for raw in reader:
        cells = [cell.strip(PADDING) for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not (delimiter == " " and cells[0] == "#"):
            rows.append(_Row(start, reader.line_num, cells, len(raw)))
        start = reader.line_num
    return rows


def _get_modal_column_count(rows: Sequence[_Row]) -> tuple[int, int]:
    """Return the commonest number of cells above one, and how many rows have it."""
    counts = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(counts.items(), key=lambda item: item[::-1], default=(1, 0))


def _is_space_separated(lines: Sequence[str], delimiter: str, has_header: bool) -> bool:
    """Return whether nearly all rows have the same number of words, while many lack the best other ``delimiter``."""
    lines = [line for line in lines if line.strip(PADDING) and not line.startswith("#")]
    if has_header or sum(delimiter in line for line in lines) >= (0.5 if delimiter == "\t" else 0.9) * len(lines):
        return False
    return _get_modal_column_count(_parse_rows(lines, " "))[1] >= 0.9 * len(lines) - (len(lines) > 3)


def _are_all_quoted(rows: Sequence[_Row]) -> bool:
    return all(len(cell) > 1 and cell[0] == cell[-1] == '"' for row in rows for cell in row.cells if cell)


def _choose_delimiter(name: str, lines: Sequence[str], delimiters: str, schema: Schema, columns: Columns) -> str:
    def rate_layout(delimiter: str) -> tuple[int, ...]:
        rows = _parse_rows(lines, delimiter)
        column_count, count = _get_modal_column_count(rows)
        named = any(len(row.cells) > 1 and schema.is_header(row.cells, columns) for row in rows[:MAX_TITLE_ROWS])
        # Labels often hold commas and hardly ever tabs.
        tabbed = delimiter == "\t" and 2 * sum(len(row.cells) > 1 for row in rows) >= len(rows)
        return (
            named,
            tabbed,
            count * (column_count >= len(schema.names) - schema.partial),
            count,
            column_count == len(schema.names),
        )

    fits = {delimiter: rate_layout(delimiter) for delimiter in delimiters}
    best = [delimiter for delimiter in delimiters if fits[delimiter] == max(fits.values())]
    if schema.delimited and len(delimiters) > 1 and _is_space_separated(lines, best[0], bool(fits[best[0]][0])):
        return " "
    if len(best) > 1 and fits[best[0]][3 if schema.allows_edge_list else 2]:
        raise DataError(f"{name} could be separated by {best[0]!r} or by {best[1]!r}. Give it a header line.")
    return best[0]


def _count_titles(rows: Sequence[_Row], is_tabbed: bool, enough: int) -> int:
    """Count the rows above a table without a header that are comments, or too short and set off by a blank line."""
    titles = 0
    for i, (row, following) in enumerate(pairwise(rows[:MAX_TITLE_ROWS])):
        comment = row.cells[0].startswith("# ") and not is_tabbed
        if row.filled >= enough and not comment:
            break
        if comment or row.cells[0].startswith(("#", "sep=")) or following.start > row.stop:
            titles = i + 1
    return titles


def find_layout(name: str, lines: Sequence[str], delimiters: str, schema: Schema, columns: Columns) -> Layout:
    """Lay out the table ``name``, given its first lines and the delimiters that it may have."""
    delimiter = _choose_delimiter(name, [line[:MAX_LABEL_BYTES] for line in lines], delimiters, schema, columns)
    rows = _parse_rows(lines, delimiter)
    requested = schema.parse_columns(columns)
    if not rows:
        return Layout(delimiter, False, 0, 0, {role: i for i, role in enumerate(schema.names)}, {}, 0, 1)
    has_two_columns = schema.allows_edge_list and (len(requested) == 2 or _get_modal_column_count(rows)[0] == 2)
    enough = 2 if schema.partial or has_two_columns else len(schema.names) - len(schema.optional)
    titles = _count_titles(rows, delimiter == "\t", enough)

    for i, row in enumerate(rows[:MAX_TITLE_ROWS]):
        if not schema.is_header(row.cells, columns):
            continue
        data_above = [x for x in rows[:i] if x.filled >= row.filled and not x.cells[0].startswith("#")]
        set_off = len(data_above) == 1 and row.start > data_above[0].stop
        if data_above and not set_off:
            if len(schema.find(row.cells)) > 2 and not requested:
                raise DataError(
                    f"{name}, line {row.stop} looks like a header, but line {data_above[0].stop} like data. Remove "
                    "what stands above the header, or give `columns='1,2,3'` if all lines are data."
                )
            break
        positions = schema.locate(name, row.cells, columns)
        names = [cell.strip('"') for cell in row.cells]
        header = {role: names[j] for role, j in positions.items()}
        is_quoted = delimiter != "\t" or _are_all_quoted([row])
        start = row.stop + (delimiter == "|" and any(map(_HEADER_RULE.fullmatch, lines[row.stop : row.stop + 1])))
        fewest = 0 if schema.optional else len(row.cells)
        return Layout(
            delimiter, is_quoted, start, i, positions, header, fewest, row.column_count, is_output_header(names)
        )

    body, count = rows[titles:], len(schema.names)
    column_count, _ = _get_modal_column_count(body)
    # A spreadsheet's table need not begin in its first column.
    indent = 0 if schema.partial else min(next(j for j, cell in enumerate(row.cells) if cell) for row in body)
    if requested or column_count > indent + count:
        first = next((row for row in body if len(row.cells) >= column_count), body[0])
        positions = schema.locate(name, first.cells, columns)
        fewest = min(column_count, min(row.column_count for row in body)) if are_positions(requested) else column_count
        most = column_count
    elif has_two_columns and not indent and 2 * sum(row.column_count == 2 for row in body) > len(body):
        positions, fewest, most = {"head": 0, "tail": 1}, 0, 2
    else:
        positions = {role: indent + j for j, role in enumerate(schema.names)}
        fewest = 0
        most = indent + count
    is_quoted = delimiter != "\t" or (column_count > 1 and _are_all_quoted(body))
    return Layout(delimiter, is_quoted, body[0].start, titles, positions, {}, fewest, most)
