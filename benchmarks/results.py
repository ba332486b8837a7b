"""Run what the tables of docs/results.rst lack, or write those tables from the records in benchmarks/results."""

import argparse
import re
import sys
from collections.abc import Mapping
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from records import read_records, record_command
from tables import TABLES, Cell, Table

PAGE = Path(__file__).parents[1] / "docs" / "results.rst"
_BLOCK = re.compile(r"^\.\. table (\S+)\n.*?^\.\. end\n", re.DOTALL | re.MULTILINE)


def _format_cell(cell: str | Cell, records: Mapping[str, Any]) -> str:
    if isinstance(cell, str):
        return cell
    if cell.command not in records:
        return "not run" if cell.main else ""
    try:
        return cell.show(reduce(getitem, cell.path, records[cell.command]))
    except KeyError, TypeError:  # the record lacks this figure, or its model failed
        return "failed" if cell.main else ""


def render_table(table: Table, records: Mapping[str, Any]) -> str:
    """Return a table in reStructuredText."""
    header, *rows = texts = [[_format_cell(cell, records) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    rule = ["=" * width for width in widths]
    return "\n".join(
        "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in (rule, header, rule, *rows, rule)
    )


def render_page() -> str:
    """Return the page with its tables up to date."""
    records, text = read_records(), PAGE.read_text(encoding="utf-8")
    return _BLOCK.sub(lambda x: f".. table {x[1]}\n\n{render_table(TABLES[x[1]], records)}\n\n.. end\n", text)


def main() -> None:
    """Run, write or check."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"to run first: any of {', '.join(TABLES)}")
    parser.add_argument("--only", default="", metavar="REGEX", help="run only the commands that match")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the page is out of date")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"unknown table: {', '.join(unknown)}")
    if arguments.check:
        sys.exit(
            None if render_page() == PAGE.read_text(encoding="utf-8") else "Run benchmarks/results.py: the page is old."
        )
    for name in arguments.tables:
        for command in (cell.command for row in TABLES[name] for cell in row if isinstance(cell, Cell)):
            if re.search(arguments.only, command) and command not in read_records():
                print(command, flush=True)
                record_command(command, name)
    PAGE.write_text(render_page(), encoding="utf-8")


if __name__ == "__main__":
    main()
