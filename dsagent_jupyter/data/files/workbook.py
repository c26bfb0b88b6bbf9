"""Excel and OpenDocument workbooks, with what pandas does not see in them: merged cells, formats and formulas."""

import re
import zipfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, partial
from importlib.util import find_spec
from inspect import signature
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from ...domain.text import counted
from ...errors import AgentError
from . import columns, layout, source, table, totals, values
from .card import FileCard, Remark, listed, quoted
from .recipe import Recipe
from .rows import Batch, Row, Rows

_READERS = {"xl/workbook.xml": "openpyxl", "xl/workbook.bin": "pyxlsb", "content.xml": "odf"}
_SHEETS_SHOWN = 8
_FORMULA = re.compile(rb'<(?:\w+:)?c r="(\w+)"([^>]*)><(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*<[^>]*>)(?:<(?:\w+:)?v>([^<]*))?')
_PERCENT = re.compile(r'(?<!["\\])%')  # Quoted, the sign does not scale the number.


@dataclass
class _Marks:
    """Rows and columns count from 0."""

    merged: list[tuple[range, range]] = field(default_factory=list)
    has_percent_cells: Callable[[], bool] = lambda: True
    uncalculated: list[tuple[int, int]] = field(default_factory=list)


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
    engine = _engine(reader, recipe)
    more = {"formatting_info": True} if engine == "xlrd" else None
    with pd.ExcelFile(file, engine, engine_kwargs=more) as book:
        sheet = _choose_sheet(book, recipe)
        cells = _cells(book, sheet, None)
        marks = _MARKS[engine](file, book.book, sheet) if engine in _MARKS else _Marks()
        text, width = _as_text(cells), len(cells[0])
        leftmost = min(index for row in text[: layout.TOP_ROWS] for index, cell in enumerate(row) if cell)
        spans = {
            down.start: len(across)
            for down, across in sorted(marks.merged, key=lambda area: len(area[1]))
            if len(across) > 1 and across.start > leftmost
        }
        top = layout.find_top(text, "read_excel", recipe, spans)
        options = {key: value for key, value in recipe.options.items() if key != "engine"}
        names = list(top.names or pd.read_excel(book, nrows=5, **options).columns)
        is_named = len(names) == width or "names" not in options
        names += [f"Unnamed: {index}" for index in range(len(names), width)]
        if not (is_named and all(isinstance(name, str | int) for name in names)):  # A date has no repr that runs alone.
            names = recipe.options["names"] = [str(name).removesuffix(" 00:00:00") for name in names]
        stored = {name: _stored_as([row[n] for row in cells[top.first_data_row :]]) for n, name in enumerate(names)}
        fills = _fill_merged(names, text, top.first_data_row, marks, recipe)
        rows = Rows(lambda: [Batch.of(text[top.first_data_row :], width)], width)
        count = table.plan(names, rows, recipe, columns.Sheet(stored, cache(marks.has_percent_cells)), fills)
    lost = Counter(
        names[across] if across < width else None
        for down, across in marks.uncalculated
        if down >= len(text)
        or not (layout.filled(text[down]) and down >= len(text) - 3 and rows.is_dropped(text[down]))
    )
    if lost:
        where = f" in {listed(name for name in lost if name)}" if any(lost) else ""
        rest = "so they load as missing or 0; open the file in a spreadsheet program and save it to calculate them"
        recipe.doubts.insert(0, Remark(f"No result is stored for {counted(lost.total(), 'formula')}{where},", rest))
    code = recipe.at_once(recipe.call("read_excel"))
    is_long = len(text) > source.SAMPLE_ROWS and any(row[-1] for row in text[top.row : top.row + layout.TOP_ROWS])
    frame = recipe.run(recipe.at_once(recipe.call("read_excel", nrows=layout.TOP_ROWS)) if is_long else code)
    return recipe.card(f"workbook, sheet {quoted(sheet)}", code, frame, count if is_long else len(frame))


def _engine(reader: str, recipe: Recipe) -> Any:
    """For the two binary formats pandas now asks for calamine, but the older readers still serve."""
    if reader in ("xlrd", "pyxlsb") and (find_spec("python_calamine") or not find_spec(reader)):
        source.library("python_calamine", recipe.path, "python-calamine")
        return recipe.options.setdefault("engine", "calamine")
    source.library(reader, recipe.path, "odfpy" * (reader == "odf"))
    if reader == "pyxlsb":
        recipe.doubt("Any dates", "load as numbers of days; after `%pip install python-calamine` they are dates")
    # pandas warns that it will change its choice for .xlsx, and the readers differ on some cells.
    return recipe.options.setdefault("engine", reader) if reader == "openpyxl" else reader


def _fill_merged(names: Sequence[Any], text: list[Row], start: int, marks: _Marks, recipe: Recipe) -> list[str]:
    """Fills the cells under a merged one, and returns the steps that do the same."""
    covered: dict[int, set[int]] = {}
    for down, across in marks.merged:
        if (
            len(down) > 1
            and start <= down.start < len(text)
            and across.start < len(names)
            and text[down.start][across.start]
        ):
            covered.setdefault(across.start, set()).update(down[1:])
    used = [number for number in range(start, len(text)) if any(text[number])]
    steps = []
    for index, merged in sorted(covered.items()):
        subject, column = f"Column {listed([names[index]])}", f"{recipe.name}[{names[index]!r}]"
        gaps = [text[number] for number in used if text[number][index] in values.MISSING and number not in merged]
        figures = [text[n][index] for n in used if values.is_number(text[n][index])]
        is_key = not any(any(text[number][:index]) for number in used) or all(map(layout.YEAR.fullmatch, figures))
        if len(figures) * 2 > len(used) - len(merged) and not is_key:
            recipe.doubt(subject, "has figures merged over several rows; each is kept once, on its first row")
        elif any(len(layout.filled(row)) > 1 and not any(map(totals.is_label, row)) for row in gaps):
            recipe.doubt(subject, "has both merged and empty cells; each value is kept on its first row only")
        else:
            for above, number in pairwise(used):
                text[number][index] = text[number][index] or text[above][index]
            steps.append(f"{column} = {column}.ffill()")
            recipe.note(subject, "has merged cells, whose values are filled down")
    return steps


def _xlsx_marks(file: Path, book: Any, sheet: str) -> _Marks:
    """From the XML, as openpyxl tells of merged cells and formulas only by loading the whole workbook twice more."""
    utils = source.library("openpyxl.utils", file.name)
    with zipfile.ZipFile(file) as archive:
        about = archive.read("xl/workbook.xml")
        entry = next(e for e in ElementTree.fromstring(about).iterfind(".//{*}sheet") if e.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(e.attrib["Target"] for e in links if e.get("Id") == link)
        xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    areas = [
        utils.range_boundaries(area.decode()) for area in re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', xml)
    ]
    formulas = _FORMULA.findall(xml)
    # Some libraries store 0 for every formula, and ask the spreadsheet program to calculate.
    are_zeros = b'fullCalcOnLoad="1"' in about and all(result == b"0" for *_, result in formulas)
    places = [at.decode() for at, kind, result in formulas if are_zeros or not (result or b't="str"' in kind)]
    return _Marks(
        [(range(top - 1, bottom), range(left - 1, right)) for left, top, right, bottom in areas],
        lambda: any(
            cell.value is not None and _PERCENT.search(cell.number_format)
            for row in book[sheet].iter_rows()
            for cell in row
        ),
        [(row - 1, column - 1) for row, column in map(utils.coordinate_to_tuple, places)],
    )


def _xls_marks(file: Path, book: Any, name: str) -> _Marks:
    sheet = book.sheet_by_name(name)
    numbers = (cell for row in sheet.get_rows() for cell in row if type(cell.value) is float)
    formats = (book.format_map[book.xf_list[cell.xf_index].format_key].format_str for cell in numbers)
    merged = [(range(top, bottom), range(left, right)) for top, bottom, left, right in sheet.merged_cells]
    return _Marks(merged, lambda: any(map(_PERCENT.search, formats)))


def _calamine_marks(file: Path, book: Any, name: str) -> _Marks:
    """It does not tell of formats. Without them, per cent signs are read as a spreadsheet would read them."""
    # Older releases always load them, and later ones will only if asked.
    asking = {"load_merged_cells": True} if "load_merged_cells" in signature(book.get_sheet_by_name).parameters else {}
    areas = book.get_sheet_by_name(name, **asking).merged_cell_ranges or []
    merged = [(range(top, bottom + 1), range(left, right + 1)) for (top, left), (bottom, right) in areas]
    if file.suffix.lower() == ".xlsb" or not find_spec("xlrd"):
        return _Marks(merged)
    formatted = partial(source.library("xlrd", file.name).open_workbook, file, formatting_info=True)
    return _Marks(merged, lambda: _xls_marks(file, formatted(), name).has_percent_cells())


def _ods_marks(file: Path, book: Any, sheet: str) -> _Marks:
    def about(element: Any) -> dict[str, str]:
        return {key.rpartition("}")[2]: value for key, value in element.items()}

    with zipfile.ZipFile(file) as archive:
        tables = ElementTree.fromstring(archive.read("content.xml")).iterfind(".//{*}table")
    merged, uncalculated, kinds, down = [], [], set(), 0
    for row in next(found for found in tables if about(found).get("name") == sheet).iterfind(".//{*}table-row"):
        across = 0
        for cell in map(about, row):
            height, width = (int(cell.get(f"number-{side}-spanned", 1)) for side in ("rows", "columns"))
            merged += [(range(down, down + height), range(across, across + width))] * (height * width > 1)
            uncalculated += [(down, across)] * ("formula" in cell and "value-type" not in cell)
            kinds.add(cell.get("value-type"))
            across += int(cell.get("number-columns-repeated", 1))
        down += int(about(row).get("number-rows-repeated", 1))
    return _Marks(merged, lambda: "percentage" in kinds, uncalculated)


_MARKS: dict[str, Callable[..., _Marks]] = {
    "openpyxl": _xlsx_marks,
    "xlrd": _xls_marks,
    "calamine": _calamine_marks,
    "odf": _ods_marks,
}


def _cells(book: Any, sheet: str, count: int | None) -> list[list[Any]]:
    grid = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False, nrows=count)
    return [[cell if cell == cell else "" for cell in row] for row in grid.to_numpy().tolist()]  # Errors are NaN.


def _as_text(cells: list[list[Any]]) -> list[Row]:
    return [[str(cell) for cell in row] for row in cells]


def _choose_sheet(book: Any, recipe: Recipe) -> str:
    """The first sheet that holds a table, and not just a cover text."""
    starts = {sheet: list(map(layout.filled, _as_text(_cells(book, sheet, 50)))) for sheet in book.sheet_names}
    used: list[str] = [sheet for sheet, rows in starts.items() if any(rows)]
    if not used:
        raise source.empty(recipe.path)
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
