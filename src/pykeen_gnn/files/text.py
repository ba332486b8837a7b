"""Tables in delimited text, read in blocks of lines."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from tqdm import tqdm

from ..errors import DataError
from .escaping import unescape_formulas
from .layout import PADDING, Layout, find_layout
from .opening import InputPath, get_format_suffix, open_text
from .schemas import Columns, Schema
from .table import MultilineRecord, Table

_SAMPLE_LINES = 500
#: Characters in a block.
_BLOCK = 1 << 20
_DELIMITER_NAMES = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "'|'", " ": "spaces"}


class _Block(NamedTuple):
    """Rows of any length."""

    cells: pa.Array
    #: Row ``i`` has ``cells[offsets[i]:offsets[i + 1]]``, and begins on line ``lines[i]``.
    offsets: NDArray[np.int32]
    lines: NDArray[np.int64]
    multiline_records: Sequence[MultilineRecord] = ()


class _Selection(NamedTuple):
    """The schema's columns of a block's data rows."""

    columns: dict[str, pa.Array]
    lines: NDArray[np.int64]
    #: The lines that were skipped for their cell count, and those whose extra cells were ignored.
    skipped_lines: NDArray[np.int64]
    truncated_lines: NDArray[np.int64]


def read_text(
    path: InputPath, schema: Schema, columns: Columns, encoding: str | None, skip_invalid_rows: bool = False
) -> Table:
    """Read the schema's columns from a delimited text file."""
    if schema.delimited:
        delimiters = "\t,;|"
    elif get_format_suffix(path) == ".csv":
        delimiters = ",;\t"
    else:
        delimiters = "\t"
    with open_text(path, encoding) as file:
        return read_delimited(str(path), file, delimiters, schema, columns, skip_invalid_rows)


def read_delimited(
    name: str, file: IO[str], delimiters: str, schema: Schema, columns: Columns, skip_invalid_rows: bool
) -> Table:
    """Read the schema's columns from a stream whose delimiter is one of ``delimiters``."""
    csv.field_size_limit(2**31 - 1)
    sample = [line.lstrip("\ufeff") for line in islice(file, _SAMPLE_LINES)]
    if any("\0" in line for line in sample):
        raise UnicodeError
    selections, multiline_records = [], list[MultilineRecord]()
    try:
        layout = find_layout(name, sample, delimiters, schema, columns)
    except csv.Error as error:
        raise DataError(f"{name} is not a table: {error}. Is a quote left open?") from None
    with tqdm(desc="Reading", unit=" rows", unit_scale=True, delay=2, leave=False, disable=None) as bar:
        for block in _iterate_blocks(name, sample, file, layout):
            selections.append(_select_cells(name, block, layout, schema, columns is not None, skip_invalid_rows))
            multiline_records += block.multiline_records
            bar.update(len(block.lines))
    labels = {role: pa.chunked_array([x.columns[role] for x in selections], pa.string()) for role in layout.positions}
    table = Table(
        name,
        {role: unescape_formulas(column) for role, column in labels.items()} if layout.is_escaped else labels,
        lines=_concatenate_lines([x.lines for x in selections]),
        header=layout.header,
        positions=layout.positions,
        assumed_data=not layout.header and schema.parse_columns(columns) not in (["1", "2"], ["1", "2", "3"]),
        has_explicit_columns=columns is not None,
        is_own_output=layout.is_escaped,
        multiline_records=multiline_records,
    )
    if layout.titles:
        table = table.add_note(f"lines above the table that were skipped: {layout.titles}.")
    for lines, outcome in (
        (_concatenate_lines([x.skipped_lines for x in selections]), "with too few or too many cells were skipped"),
        (_concatenate_lines([x.truncated_lines for x in selections]), "have extra cells that were ignored"),
    ):
        if len(lines):
            table = table.add_note(f"{len(lines):,} rows {outcome}, the first at line {lines[0]}.")
    return table


def _concatenate_lines(arrays: list[NDArray[np.int64]]) -> NDArray[np.int64]:
    return np.concatenate([np.empty(0, np.int64), *arrays])


def _iterate_blocks(name: str, sample: list[str], file: IO[str], layout: Layout) -> Iterator[_Block]:
    lines, before = sample[layout.start :], layout.start
    while lines := lines + file.readlines(_BLOCK):
        if layout.delimiter == " ":
            lines = ["\n" if line.startswith("# ") else line for line in lines]
        text = pa.array(lines, pa.string())
        if layout.quoted and pc.any(pc.match_substring(text, '"')).as_py():
            yield _split_quoted(name, lines, before, file, layout)
        else:
            if layout.delimiter == " ":
                text = pc.utf8_trim(text, PADDING)
                if pc.any(pc.match_substring(text, "  ")).as_py():
                    text = pc.replace_substring_regex(text, "  +", " ")
            rows = pc.split_pattern(text, layout.delimiter)
            yield _Block(pc.utf8_trim(rows.values, PADDING), rows.offsets.to_numpy(), before + 1 + np.arange(len(rows)))
        lines, before = [], before + len(lines)


def _split_quoted(name: str, lines: list[str], before: int, file: IO[str], layout: Layout) -> _Block:
    """Split by CSV's rules. If the last cell runs on, its lines are read from the file and added to ``lines``."""

    def read_remaining_lines() -> Iterator[str]:
        for line in file:
            lines.append(line)
            yield line

    reader = csv.reader(
        chain(lines.copy(), read_remaining_lines()), delimiter=layout.delimiter, skipinitialspace=True, strict=True
    )
    texts: list[str] = []
    offsets, starts = [0], [0]
    try:
        for row in reader:
            texts += row or [""]
            offsets.append(len(texts))
            starts.append(reader.line_num)
            if starts[-1] == len(lines):
                break
    except csv.Error as error:
        raise DataError(f"{name}, line {before + starts[-1] + 1}: a quote is out of place ({error}).") from None
    cells = pa.array(texts, pa.string())
    trimmed = pc.utf8_trim(cells, PADDING)
    block_offsets = np.array(offsets, np.int32)
    # Within quotes, spaces are part of the label.
    keep = np.array(pc.not_equal(cells, trimmed))
    padded: NDArray[np.intp] = keep.nonzero()[0]
    for i, j in zip(padded, block_offsets.searchsorted(padded, "right"), strict=True):
        keep[i] = '"{}"'.format(texts[i].replace('"', '""')) in "".join(lines[starts[j - 1] : starts[j]])
    multiline_records = [
        record
        for row in (np.diff(starts) > 1).nonzero()[0]
        if (record := _describe_record(before + 1 + starts[row], lines[starts[row] : starts[row + 1]], layout))
    ]
    return _Block(
        pc.if_else(keep, cells, trimmed), block_offsets, before + 1 + np.array(starts[:-1]), multiline_records
    )


def _describe_record(first_line: int, lines: list[str], layout: Layout) -> MultilineRecord | None:
    """Split a record's lines as if it had no quotes. Return ``None`` if no continuation line could be a row."""
    rows = [line.split(layout.delimiter) for line in lines if line.strip()]
    if not (complete_rows := [row for row in rows[1:] if len(row) > max(layout.positions.values())]):
        return None
    position = layout.positions.get("relation", layout.positions.get("head"))
    labels = [] if position is None else [row[position].strip(PADDING + '"') for row in complete_rows]
    return MultilineRecord(first_line, labels, len(rows) > 2 and len(set(map(len, rows))) == 1)


def _select_cells(
    name: str, block: _Block, layout: Layout, schema: Schema, allow_extra_cells: bool, skip_invalid_rows: bool
) -> _Selection:
    """Check the cell count of a block's rows, and select the schema's columns from those that are data."""
    starts, stops = block.offsets[:-1], block.offsets[1:]
    filled_before = np.concatenate([[0], (pc.binary_length(block.cells).to_numpy() > 0).cumsum()])
    filled = filled_before[stops] - filled_before[starts]
    columns = {
        role: block.cells.take(pa.array(starts + position, mask=starts + position >= stops)).fill_null("")
        for role, position in layout.positions.items()
    }
    is_data = filled > 0
    if len(schema.names) > 1:
        lone = (filled == 1).nonzero()[0]
        is_data[lone] = np.array(pc.match_substring_regex(block.cells.take(starts[lone]), "^([^#]|#[^ #]|$)"))
    if layout.header:  # concatenated files repeat it
        is_data &= ~np.all([np.array(pc.equal(columns[role], cell)) for role, cell in layout.header.items()], axis=0)
    required_count = max((i + 1 for role, i in layout.positions.items() if schema.is_required(role)), default=0)
    is_short = is_data & (stops - starts < max(layout.fewest, required_count))
    is_long = is_data & (filled_before[stops] > filled_before[np.minimum(starts + layout.most, stops)])
    is_invalid = is_short if allow_extra_cells else is_short | is_long
    if is_invalid.any() and not skip_invalid_rows:
        row = int(is_invalid.argmax())
        cells = block.cells[starts[row] : stops[row]]
        expected_count = layout.most if is_long[row] else max(layout.fewest, required_count)
        advice = (
            "`columns` to ignore extra cells, or " * bool(is_long[row]) + "`skip_invalid_rows=True` to skip such rows"
        )
        raise DataError(
            f"{name}, line {block.lines[row]}: expected {expected_count} cells, separated by "
            f"{_DELIMITER_NAMES[layout.delimiter]}, but found {len(cells)}: "
            f"{layout.delimiter.join(cells[:80].to_pylist())[:80]!r}." + f" Give {advice}." * schema.allows_edge_list
        )
    is_data &= ~is_invalid
    # Arrow's results keep spare capacity. Exact copies saved 0.4 GB on ten million rows.
    columns = {role: pa.concat_arrays([column.filter(is_data)]) for role, column in columns.items()}
    return _Selection(columns, block.lines[is_data], block.lines[is_invalid], block.lines[is_long & is_data])
