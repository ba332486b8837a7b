"""A reversible escape that keeps a spreadsheet from evaluating a label as a formula."""

from collections.abc import Sequence
from typing import Any

import pyarrow.compute as pc

#: A spreadsheet evaluates a cell that begins like this, even within quotes. Leading apostrophes are matched too, so
#: that the label ``'-5`` is distinct from the escaped label ``-5``.
_FORMULA = r"('*(?:\s*[=+\-@＝＋－＠]|[\t\r\n]))"
#: The columns that identify the output of ``predict``, ``score``, a classifier, ``similar`` and ``export``.
_OUTPUT_COLUMNS = (
    {"head", "relation", "tail", "score", "rank"},
    {"head", "relation", "tail", "score", "known"},
    {"entity", "class", "probability"},
    {"entity", "similarity", "rank"},
    {"label", "0", "1"},
)


def escape_formulas(labels: Any) -> Any:
    """Prefix an apostrophe to each string of an Arrow array that could be a formula."""
    return pc.replace_substring_regex(labels, f"^{_FORMULA}", r"'\1", max_replacements=1)


def unescape_formulas(labels: Any) -> Any:
    """Invert :func:`escape_formulas`."""
    return pc.replace_substring_regex(labels, f"^'{_FORMULA}", r"\1", max_replacements=1)


def is_output_header(header: Sequence[str]) -> bool:
    """Return whether a header is that of a table that we wrote. Labels in other files are never unescaped."""
    return any(names.issubset(header) for names in _OUTPUT_COLUMNS)
