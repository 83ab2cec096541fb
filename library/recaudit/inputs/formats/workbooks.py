"""Reads a sheet of a workbook by way of a text table, so that both follow the same rules."""

import csv
import re
import zipfile
from itertools import islice
from typing import Any

import pyarrow.compute as pc
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from recaudit.core.errors import InputError
from recaudit.core.limits import check_unpacked
from recaudit.inputs.formats.delimited import delimited_table
from recaudit.inputs.formats.files import File
from recaudit.inputs.formats.layout import MOST_TITLE_ROWS
from recaudit.inputs.formats.sheet_cells import NO_RESULT, column_number, odd_cells
from recaudit.inputs.formats.spellings import count_known, plain
from recaudit.inputs.formats.table import Loaded, Table
from recaudit.inputs.reading import Reading, parsing, quoted

# Excel keeps 15 digits of a number.
EXACT_BELOW = 1e15


def workbook_table(file: File, reading: Reading) -> Table:
    path = reading.new_path()
    with parsing(file.name, "a workbook"), file.path.open("rb") as stream:
        _check_extent(file)
        sheet = _choose_sheet(file.name, CalamineWorkbook.from_filelike(stream), reading)
        with path.open("w", encoding="utf-8", newline="") as copy:
            rows = sheet.to_python(skip_empty_area=False)
            odd = odd_cells(file.path, sheet.name)
            _fill_in(rows, odd)
            left = min([sheet.start[1] if sheet.start else 0, *(column for _, column in odd)])
            csv.writer(copy).writerows(map(_as_text, row[left:]) for row in rows)
    facts = {"name": file.name, "format": file.format, "selected": sheet.name}
    table = delimited_table(file.name, path, reading, facts, ",")
    return _refusing_bare_formulas(table) if NO_RESULT in odd.values() else table


def _fill_in(rows: list[list[Any]], cells: dict[tuple[int, int], str]) -> None:
    rows += [[] for _ in range(len(rows), max((row + 1 for row, _ in cells), default=0))]
    width = max([*map(len, rows[:1]), *(column + 1 for _, column in cells)], default=0)
    for cells_of_row in rows:
        cells_of_row += [""] * (width - len(cells_of_row))
    for (row, column), text in cells.items():
        rows[row][column] = text


def _refusing_bare_formulas(table: Table) -> Table:
    """They matter only in the columns that are used."""
    load = table.loader

    def checked(columns: list[int]) -> Loaded:
        arrays, where = load(columns)
        for column, values in zip(columns, arrays, strict=True):
            if column not in table.spare and (row := pc.index(values, NO_RESULT).as_py()) >= 0:
                table.where = where
                cause = (
                    "the cell is a formula with no stored result, as when a script wrote the file. Open the "
                    "file in a spreadsheet and save it, or write values."
                )
                table.reading.refuse(table.fault("unreadable_file", column, row, cause))
        return [pc.if_else(pc.equal(values, NO_RESULT), "", values) for values in arrays], where

    table.loader, table.batches = checked, None
    return table


def _check_extent(file: File) -> None:
    """The parser makes room for every cell up to the furthest, so one stray cell can ask for terabytes."""
    with zipfile.ZipFile(file.path) as archive:
        for member in archive.namelist():
            text = archive.read(member) if "sheet" in member.lower() else b""
            letters = set(re.findall(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)', text))
            columns = max(map(column_number, letters), default=0)
            rows = max(map(int, re.findall(rb'\br="[A-Z]*(\d+)"', text)), default=0)
            check_unpacked(file.name, file.path.stat().st_size, 8 * rows * columns)


def _choose_sheet(name: str, book: CalamineWorkbook, reading: Reading) -> CalamineSheet:
    """The selected sheet, else the one named as the role, else the only one that holds a table."""
    select = reading.options.select
    shown = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if select in book.sheet_names:
        return book.get_sheet_by_name(select)
    for_role = [sheet for sheet in shown if plain(sheet) == plain(reading.role)]
    sheets = [book.get_sheet_by_name(sheet) for sheet in for_role or shown]
    sheets = [sheet for sheet in sheets if sheet.start] or sheets[:1]
    if len(sheets) > 1:
        sheets = [sheet for sheet in sheets if _has_header(sheet, reading)]
    if len(sheets) != 1 or (select and "/" not in name):
        raise InputError(
            "ambiguous_selection",
            f"{name} has the sheets {quoted(book.sheet_names, 20)}. Choose one "
            f"with {reading.option('select')}.",
        )
    return sheets[0]


def _has_header(sheet: CalamineSheet, reading: Reading) -> bool:
    return any(
        count_known(map(str, row), reading.options) for row in islice(sheet.iter_rows(), MOST_TITLE_ROWS)
    )


def _as_text(value: Any) -> Any:
    if isinstance(value, float | int) and abs(value) >= EXACT_BELOW:
        return f"{value:.14e}"
    return int(value) if isinstance(value, float) and value.is_integer() else value
