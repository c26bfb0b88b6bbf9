"""Excel and OpenDocument workbooks."""

import zipfile
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import AgentError
from . import columns, faults, layout, limits, table
from .card import FileCard, listed, quoted
from .dialect import Row
from .recipe import Recipe

_READERS = {"xl/workbook.xml": "openpyxl", "xl/workbook.bin": "pyxlsb", "content.xml": "odf"}
_SHEETS_SHOWN = 8


def reader_for(file: Path, start: bytes) -> str | None:
    """The library that pandas needs for this workbook, or None if the file is not one."""
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        if file.suffix.lower() in (".xlsx", ".xlsm"):
            raise AgentError(f"{file.name!r} has a password or an old format, so save it again as a plain .xlsx file.")
        return "xlrd"
    if not start.startswith(b"PK\x03\x04"):
        return None
    with zipfile.ZipFile(file) as archive:
        return next((_READERS[name] for name in archive.namelist() if name in _READERS), None)


def describe(file: Path, reader: str, recipe: Recipe) -> FileCard:
    faults.library(reader, recipe.path)
    with pd.ExcelFile(file) as book:
        sheet = _choose_sheet(book, recipe)
        cells = _cells(book, sheet, limits.SHEET_ROWS + 1)
        # pandas trims empty rows from the end of what it reads, so only a clearly short read is the whole sheet.
        is_whole = len(cells) < limits.SHEET_ROWS * 0.95
        rows = _as_text(cells)
        top = layout.find_top(rows, recipe)
        names = recipe.options.get("names") or list(book.parse(nrows=5, **recipe.options).columns)
    names += [f"Unnamed: {index}" for index in range(len(names), len(rows[0]))]
    if not all(isinstance(name, str | int) for name in names):  # Dates as headers have no repr that runs alone.
        names = recipe.options["names"] = [str(name).removesuffix(" 00:00:00") for name in names]
    body = cells[top.first_data_row :]
    stored = {name: _stored_as([row[index] for row in body]) for index, name in enumerate(names)}
    table.plan(names, rows[top.first_data_row :], is_whole, recipe, stored)
    code = recipe.at_once(recipe.call("read_excel"))
    if is_whole:
        frame = recipe.run(code)
        return recipe.card(f"workbook, sheet {quoted(sheet)}", code, frame, len(frame))
    recipe.note("The end of the sheet was not examined, so check it for a total row")
    frame = recipe.run(recipe.at_once(recipe.call("read_excel", nrows=limits.SAMPLE_ROWS)))
    return recipe.card(f"workbook, sheet {quoted(sheet)}", code, frame, None)


def _cells(book: Any, sheet: str, count: int) -> list[list[Any]]:
    grid = book.parse(sheet, header=None, dtype=object, na_filter=False, nrows=count)
    return [[cell if cell == cell else "" for cell in row] for row in grid.to_numpy().tolist()]  # Errors are NaN.


def _as_text(cells: list[list[Any]]) -> list[Row]:
    return [[str(cell) for cell in row] for row in cells]


def _choose_sheet(book: Any, recipe: Recipe) -> str:
    """The first sheet that holds a table, and not just a cover text."""
    starts = {sheet: list(map(layout.filled, _as_text(_cells(book, sheet, 50)))) for sheet in book.sheet_names}
    used: list[str] = [sheet for sheet, rows in starts.items() if any(rows)]
    if not used:
        raise faults.empty(recipe.path)
    chosen = next((sheet for sheet in used if sum(len(row) > 1 for row in starts[sheet]) > 1), used[0])
    if len(starts) > 1:
        recipe.options["sheet_name"] = chosen
    if others := [sheet for sheet in used if sheet != chosen]:
        recipe.leaves_out(f"Only sheet {quoted(chosen)} is loaded; `sheet_name` selects {listed(others, 250)}")
    for sheet in others[:_SHEETS_SHOWN]:
        widest = max(starts[sheet], key=len)
        recipe.note(f"Sheet {quoted(sheet)}", f"is {len(widest)} wide", ", ".join(widest))
    return chosen


def _stored_as(cells: list[Any]) -> str:
    kinds = {type(cell) for cell in cells if cell != ""}
    if kinds and kinds <= {int, float}:
        return columns.NUMBERS
    if kinds == {datetime}:
        return columns.DATES
    return columns.SOME_NUMBERS if float in kinds else ""
