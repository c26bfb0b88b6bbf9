"""Decides what each column holds, and writes the steps that convert it."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from . import dates, numbers
from .card import listed
from .reading import AS_IT_IS, KEEP, NUMERIC, Reading
from .recipe import Recipe

# What pandas reads as missing by default.
MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "<NA>", "NULL", "null", "None", "NaN", "nan", "-NaN", "-nan", "#N/A", "#NA", "#N/A N/A"}
    | {"1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
_PLACEHOLDER = re.compile(r"[-\u2013\u2014?.]{1,3}|n[./]?a\.?|k\.a\.|null|\\N|#[A-Z/0]+[!?]", re.IGNORECASE)
_BOOLEAN = "{text}.map(lambda word: {'true': True, 'false': False}[word.lower()], na_action='ignore')"

# How a workbook stores a column's cells, where that is not text.
NUMBERS, DATES, SOME_NUMBERS = "numbers", "dates", "some numbers"
_STORED = {
    NUMBERS: Reading(NUMERIC, is_automatic=True),
    DATES: Reading("pd.to_datetime({text}, format='ISO8601')", is_automatic=True),
}


def plan(cells: Mapping[Any, list[str]], stored: Mapping[Any, str], all_as_text: bool, recipe: Recipe) -> None:
    """`cells` has each column's distinct values."""
    present = {name: [cell for cell in values if cell not in MISSING] for name, values in cells.items()}
    spelt = {name: values for name, values in present.items() if stored.get(name) not in _STORED}
    marks = numbers.decimal_marks([_values(values) for values in spelt.values()], recipe.options.get("sep", ","))
    readings = {}
    for name, values in present.items():
        if name not in spelt:
            readings[name] = _STORED[stored[name]]
            continue
        readings[name] = _read_column(name, values, marks, bool(stored), recipe)
        if stored.get(name) == SOME_NUMBERS and numbers.TO_POINT in readings[name].code:
            readings[name] = Reading(remark="mixes numbers with text that has decimal commas, and is left as text")
    for name, values in present.items():
        if dates.may_be_serials(str(name), values):
            recipe.doubt(f"Column {listed([name])}", "may be numbers or Excel's days since 1899-12-30", values[0])
    _plan_missing(cells, readings, recipe)
    if all_as_text:
        recipe.options["dtype"] = str
    else:
        readings = {name: reading for name, reading in readings.items() if not reading.is_automatic or reading.remark}
        if as_text := [name for name, reading in readings.items() if not reading.is_automatic]:
            recipe.options["dtype"] = dict.fromkeys(as_text, str)
    _convert(readings, list(cells), recipe)
    report(readings, recipe)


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


def is_missing(cell: str) -> bool:
    return cell in MISSING or not _values([cell])


def _values(cells: list[str]) -> list[str]:
    return [value for cell in cells if (value := cell.strip()) and not _PLACEHOLDER.fullmatch(value)]


def _read_column(name: Any, cells: list[str], marks: set[str], in_workbook: bool, recipe: Recipe) -> Reading:
    values = _values(cells)
    if not values:
        return AS_IT_IS if cells else Reading(NUMERIC, is_automatic=True)
    if all(cell.lower() in ("true", "false") for cell in cells):
        return Reading(_BOOLEAN, is_automatic=True)
    reading = dates.read(values, as_text=not in_workbook) or numbers.read(values, marks)
    if reading is None or reading.code == KEEP:
        return reading or AS_IT_IS
    if len(values) < len(cells):
        placeholders = [cell for cell in cells if not _values([cell])]
        recipe.options.setdefault("na_values", {})[name] = placeholders
        recipe.note(f"A placeholder in column {listed([name])}", "is read as missing", placeholders[0])
    if any(cell != cell.strip(" " if reading.is_automatic else None) for cell in cells):
        return replace(reading, code=reading.code.replace(KEEP, KEEP + ".str.strip()"), is_automatic=False)
    return reading


def _plan_missing(cells: Mapping[Any, list[str]], readings: Mapping[Any, Reading], recipe: Recipe) -> None:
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


def _convert(readings: Mapping[Any, Reading], names: list[Any], recipe: Recipe) -> None:
    frame, is_all_text = recipe.name, recipe.options.get("dtype") is str
    alike = defaultdict(list)
    for name, reading in readings.items():
        if reading.code != KEEP and (is_all_text or not reading.is_automatic):
            alike[reading.code].append(name)
    for code, group in alike.items():
        if len(group) <= 2:
            targets = [f"{frame}[{name!r}]" for name in group]
            recipe.steps += [f"{target} = {code.replace(KEEP, target)}" for target in targets]
            continue
        selection = repr(group)
        if len(group) > max(20, len(names) / 2):
            selection = f"{frame}.columns.drop({sorted(set(names) - set(group), key=str)!r})"
        function = "pd.to_numeric" if code == NUMERIC else f"lambda text: {code.replace(KEEP, 'text')}"
        recipe.steps.append(f"{frame}[{selection}] = {frame}[{selection}].apply({function})")
