"""Tables as plain text for a terminal."""

from collections.abc import Sequence
from typing import Any

lazy from tabulate import tabulate

from .labels import escape_text


def format_cell(value: Any) -> str:
    """Return a value as text without control characters. A float has four decimals, and ``None`` is a dash."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.4f}" if isinstance(value, float) else escape_text(str(value))


def format_table(header: Sequence[str], rows: Sequence[Sequence[Any]], label_count: int | None = None) -> str:
    """Return a table with left-aligned labels and right-aligned numbers.

    :param header: the column names
    :param rows: the values. A label stays as it is, even if it looks like a number.
    :param label_count: how many leading columns hold labels. By default a column does if its first value is a string.
    """
    if label_count is None:
        is_label = [isinstance(value, str) for value in rows[0]] if rows else []
    else:
        is_label = [index < label_count for index in range(len(header))]
    return tabulate(
        [[format_cell(value) for value in row] for row in rows],
        headers=[escape_text(name) for name in header],
        tablefmt="plain",
        colalign=["left" if label else "right" for label in is_label] if rows else None,
        disable_numparse=True,
        preserve_whitespace=True,
    )
