"""Tables in Excel and OpenDocument workbooks."""

import csv
import io
import zipfile
from dataclasses import replace
from typing import Any

lazy import python_calamine

from ..errors import DataError
from .cells import format_label
from .layout import MAX_TITLE_ROWS
from .limits import check_expanded_size
from .opening import InputPath, get_stored_size, open_binary
from .schemas import Columns, Schema
from .table import Table
from .text import read_delimited

SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


def read_spreadsheet(path: InputPath, schema: Schema, columns: Columns, skip_invalid_rows: bool) -> Table:
    """Read the only non-empty sheet, or the only one with a matching header, by the rules of a CSV file."""
    sheets = _read_sheets(path)
    names = list(sheets)
    if len(sheets) > 1:
        names = [name for name, rows in sheets.items() if _has_header(rows, schema, columns)]
        if len(names) != 1:
            listed = ", ".join(map(repr, names or sheets))
            raise DataError(f"{path} has several sheets that could be the table: {listed}. Save one as its own file.")
    text = io.StringIO(newline="")
    try:
        csv.writer(text).writerows(map(format_label, row) for name in names for row in sheets[name])
    except ValueError as error:
        raise DataError(f"{path}: {error}.") from None
    text.seek(0)
    table = read_delimited(str(path), text, ",", schema, columns, skip_invalid_rows)
    table = replace(table, multiline_records=())
    return table.add_note(f"only the sheet {names[0]!r} was read.") if len(sheets) > 1 else table


def _has_header(rows: list[list[Any]], schema: Schema, columns: Columns) -> bool:
    return any(schema.is_header([str(cell).strip() for cell in row], columns) for row in rows[:MAX_TITLE_ROWS])


def _read_sheets(path: InputPath) -> dict[str, list[list[Any]]]:
    """Return the rows of each non-empty sheet."""
    with open_binary(path, seekable=True) as file:
        try:
            if zipfile.is_zipfile(file):
                expanded_size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
                check_expanded_size(str(path), expanded_size, get_stored_size(path))
            file.seek(0)
            workbook = python_calamine.load_workbook(file)
            sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names}
            return {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items() if sheet.height}
        except (python_calamine.CalamineError, zipfile.BadZipFile) as error:
            raise DataError(f"{path} cannot be read as a workbook: {error}.") from None
