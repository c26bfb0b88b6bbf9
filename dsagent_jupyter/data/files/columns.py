"""Decides what each column holds, and writes the steps that convert it."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from . import values
from .card import listed
from .recipe import Recipe, indented
from .values import AS_IT_IS, KEEP, MISSING, NUMERIC, Reading

_BOOLEAN = "{text}.map(lambda word: {'true': True, 'false': False}[word.lower()], na_action='ignore')"
_WHOLE_AGAIN = "{text}.convert_dtypes().to_numpy()"  # A gap in a dropped row has made them floats.
_COMMA_ONLY = re.compile(r" *[-+]?\d*,?\d+(e[-+]?\d+)? *", re.IGNORECASE | re.ASCII)

# How a workbook stores a column's cells, where that is not text.
NUMBERS, DATES, SOME_NUMBERS = "numbers", "dates", "some numbers"
_STORED = {
    NUMBERS: Reading(NUMERIC, is_automatic=True),
    DATES: Reading("pd.to_datetime({text}, format='ISO8601')", is_automatic=True),
}


@dataclass
class Column:
    cells: Counter[str]  # Examples, and how many cells each stands for.
    dropped: set[str]  # Examples from the rows that the code drops, which pandas sees first.
    days: Callable[[], Sequence[str]]
    is_long: bool
    must_be_text: bool = False

    @property
    def present(self) -> list[str]:
        return [cell.strip() for cell in self.cells if not values.is_missing(cell)]

    @property
    def is_whole(self) -> bool:
        """It has no gap and no fraction."""
        return all(re.fullmatch(r" *[-+]?\d+ *", cell) for cell in self.cells)


@dataclass
class Sheet:
    stored: Mapping[Any, str]
    has_percent_cells: Callable[[], bool]


def decimal_marks(cells: Mapping[Any, Collection[str]], sheet: Sheet | None, recipe: Recipe) -> set[str]:
    """What the table's text shows of its decimal mark."""
    spelt = (
        [cell.strip() for cell in examples if not values.is_missing(cell)]
        for name, examples in cells.items()
        if not (sheet and sheet.stored[name] in _STORED)
    )
    return values.decimal_marks(spelt, recipe.options.get("sep", ","))


def plan(columns: Mapping[Any, Column], sheet: Sheet | None, all_as_text: bool, recipe: Recipe) -> None:
    stored = sheet.stored if sheet else {}
    spelt = {name: column.present for name, column in columns.items() if stored.get(name) not in _STORED}
    marks = decimal_marks(spelt, sheet, recipe)
    readings = {}
    for name, column in columns.items():
        if name in spelt:
            readings[name] = _read_column(name, column, spelt[name], marks, sheet, recipe)
        else:
            readings[name] = _STORED[stored[name]]
        if values.may_be_serials(str(name), spelt.get(name) or column.present):
            rest = "may be numbers or Excel's days since 1899-12-30"
            recipe.doubt(f"Column {listed([name])}", rest, column.present[0])
        recipe.kinds[str(name)] = _kind(readings[name], column)
    _plan_missing({name: column.cells for name, column in columns.items()}, readings, recipe)
    report(readings, recipe)
    floats = [] if sheet or all_as_text else _plan_decimal_commas(columns, readings, recipe)
    as_text = [
        name for name in columns if name not in floats and _needs_text(readings[name], columns[name], recipe.is_chunked)
    ]
    if all_as_text or (len(as_text) > max(6, len(columns) / 2) and not floats):
        recipe.options["dtype"] = str
        codes = {name: reading.code for name, reading in readings.items()}
    else:
        if as_text or floats:
            recipe.options["dtype"] = dict.fromkeys(as_text, str) | dict.fromkeys(floats, float)
        codes = {n: r.code for n, r in readings.items() if n in as_text or not (r.is_automatic or n in floats)}
        for name, column in columns.items():
            if name not in codes and readings[name].code == NUMERIC and column.is_whole and column.cells:
                codes[name] = KEEP if all(map(str.isdecimal, column.dropped)) else _WHOLE_AGAIN
    steps = {name: _step(code, readings[name], columns[name].is_long, recipe.name) for name, code in codes.items()}
    _convert({name: step for name, step in steps.items() if codes[name] != KEEP}, list(columns), recipe)


def report(readings: Mapping[Any, Reading], recipe: Recipe) -> None:
    alike = defaultdict(list)
    for name, reading in readings.items():
        if reading.is_doubt:
            recipe.doubt(f"Column {listed([name])}", reading.remark, reading.example)
        elif reading.remark:
            alike[reading.remark].append(name)
    for remark, names in alike.items():
        subject = f"Column {listed(names)}" if len(names) == 1 else f"Each of {listed(names)}"
        recipe.note(subject, remark, readings[names[0]].example)


def _read_column(
    name: Any, column: Column, present: list[str], marks: set[str], sheet: Sheet | None, recipe: Recipe
) -> Reading:
    cells = [cell for cell in column.cells if cell not in MISSING]
    if not present:
        return AS_IT_IS if cells else Reading(NUMERIC, is_automatic=True)
    if all(cell.lower() in ("true", "false") for cell in cells):
        return Reading(_BOOLEAN, is_automatic=True)
    as_fractions = bool(sheet and any(cell.endswith("%") for cell in present) and sheet.has_percent_cells())
    reading = values.read_dates(present, column.days, not sheet) or values.read_numbers(present, marks, as_fractions)
    if reading is None or reading.code == KEEP:
        return reading or _mostly_numbers(column)
    if sheet and sheet.stored[name] == SOME_NUMBERS and values.TO_POINT in reading.code:
        return values.ambiguous("mixes numbers with text that has decimal commas", present[0])
    if as_fractions and any(values.is_plain(cell) and abs(float(cell)) >= 2 for cell in present):
        return values.ambiguous("has per cent signs beside numbers that may be fractions or per cent", present[0])
    if placeholders := [cell for cell in cells if values.is_missing(cell)]:
        recipe.options.setdefault("na_values", {})[name] = placeholders
        recipe.note(f"A placeholder in column {listed([name])}", "is read as missing", placeholders[0])
    if any(cell != cell.strip(" " if reading.is_automatic else None) for cell in cells):
        return replace(reading, code=reading.code.replace(KEEP, KEEP + ".str.strip()"), is_automatic=False)
    return reading


def _mostly_numbers(column: Column) -> Reading:
    present = Counter({cell: count for cell, count in column.cells.items() if not values.is_missing(cell)})
    words = [cell for cell in present if not values.is_number(cell)]
    if words and all(values.is_number(unicodedata.normalize("NFKC", word)) and word[0] > "\uff00" for word in words):
        return values.ambiguous("has full-width digits, which `.str.normalize('NFKC')` makes ordinary", words[0])
    if not words or sum(present[word] for word in words) > present.total() / 4:
        return AS_IT_IS
    return Reading(remark="has text among its numbers, and is left as text", example=words[0], is_automatic=True)


def _kind(reading: Reading, column: Column) -> str:
    """What the first rows alone may not show."""
    if reading.code.startswith("pd.to_numeric"):
        if reading.is_automatic:
            return "" if column.is_whole else "float64"
        return "float64" if reading.has_fractions or any(map(values.is_missing, column.cells)) else ""
    if reading.code == _BOOLEAN:
        return "object" if MISSING.intersection(column.cells) else ""
    return "text" if reading.code == KEEP else ""


def _needs_text(reading: Reading, column: Column, is_chunked: bool) -> bool:
    """pandas guesses a type for each piece of a long file, and before any row is dropped."""
    if not reading.is_automatic or column.must_be_text:
        # Asking for text halves pandas' speed, and is needless where no cell can be taken for anything else.
        is_evident = not any(
            cell in MISSING or values.is_plain(cell.strip().replace(",", ".")) for cell in column.cells
        )
        return not (is_evident and not is_chunked and column.is_long and reading.code != _BOOLEAN)
    if reading.code == KEEP:
        return is_chunked or (column.is_long and any(map(values.is_plain, column.cells)))
    if reading.code == NUMERIC:
        return not all(cell in MISSING or values.is_plain(cell) for cell in column.dropped)
    return bool(column.dropped)


def _plan_decimal_commas(columns: Mapping[Any, Column], readings: Mapping[Any, Reading], recipe: Recipe) -> list[Any]:
    """The columns that the reader itself can convert. As floats, they raise on anything else in a later file."""
    floats = [
        name
        for name, column in columns.items()
        if values.TO_POINT in readings[name].code and not column.must_be_text
        if all(cell in MISSING or _COMMA_ONLY.fullmatch(cell) for cell in (*column.cells, *column.dropped))
    ]
    others = [column for name, column in columns.items() if readings[name].is_automatic]
    has_points = any("." in cell and values.is_plain(cell.strip()) for c in others for cell in (*c.cells, *c.dropped))
    if has_points or not floats or recipe.options.get("sep", ",") not in (";", "\t", "|"):
        return []
    recipe.options["decimal"] = ","
    return floats


def _plan_missing(cells: Mapping[Any, Collection[str]], readings: Mapping[Any, Reading], recipe: Recipe) -> None:
    """In a column of text, "NA" and "None" may be Namibia and an answer."""
    texts = [name for name, reading in readings.items() if reading == AS_IT_IS]
    codes = [
        name
        for name in texts
        if "NA" in cells[name] and all(re.fullmatch("[A-Z]{2,5}|", cell) for cell in cells[name])
        if any(len(cell) == 2 and cell != "NA" for cell in cells[name])
    ]
    if codes:
        extra = recipe.options.get("na_values", {})
        markers = {name: sorted({"", *MISSING.intersection(cells[name]), *extra.get(name, [])}) for name in cells}
        recipe.options.update(keep_default_na=False, na_values=markers | {name: [""] for name in codes})
        recipe.note(f"The usual marker of a missing value is kept as a code in {listed(codes)}", example="NA")
    worded = {name: word for name in texts if name not in codes for word in ("NA", "None") if word in cells[name]}
    if worded:
        rest = f"is read as missing in {listed(worded)}; `keep_default_na=False` keeps it"
        recipe.note("A word", rest, next(iter(worded.values())))


def _step(code: str, reading: Reading, is_long: bool, frame: str) -> str:
    """A long table gets the same result from code that is less usual but several times as fast."""
    if is_long and reading.has_fractions:
        code, (slow, fast) = code.removeprefix("pd.to_numeric(")[:-1], reading.ungroup
        before, after = code.split(slow) if slow else (KEEP, code.removeprefix(KEEP))
        first = f"{KEEP} = {before}\n" * (before != KEEP)
        return f"{first}{fast or f'{KEEP} = {KEEP}'}{after}.astype('Float64').astype(float)"
    if is_long and ".dt.strftime" in code:
        return (
            f"{frame}_places, {frame}_days = {KEEP}.factorize(use_na_sentinel=False)  # Each date is converted once.\n"
            f"{KEEP} = {code.replace('.dt.', '.').replace(KEEP, f'{frame}_days')}[{frame}_places]"
        )
    return f"{KEEP} = {code}"


def _convert(steps: Mapping[Any, str], names: list[Any], recipe: Recipe) -> None:
    frame, alike = recipe.name, defaultdict(list)
    for name, step in steps.items():
        alike[step].append(name)
    for step, group in alike.items():
        if len(group) <= 2:
            recipe.steps += [step.replace(KEEP, f"{frame}[{name!r}]") for name in group]
            continue
        selection = repr(group)
        if len(group) > max(20, len(names) / 2):
            selection = f"{frame}.columns.drop({sorted(set(names) - set(group), key=str)!r})"
        recipe.steps.append(
            f"for {frame}_column in {selection}:\n{indented(step.replace(KEEP, f'{frame}[{frame}_column]'))}"
        )
