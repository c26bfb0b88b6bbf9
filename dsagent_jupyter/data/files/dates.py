"""Reads dates in the usual spellings. They end up as in a clean file: ISO text for CSV, datetimes for a workbook."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import pandas as pd

from .reading import AS_IT_IS, Reading, ambiguous

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?")
_SHAPE = re.compile(
    r"(?P<day>(?:\d{1,4}|[A-Za-z]{3,9})[-/., ]+(?:\d\d?|[A-Za-z]{3,9})[-/., ]+\d{1,4})"
    r"(?P<time>,? +\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?)?"
)
_DAYS = [
    *(
        order.replace("/", mark)
        for order in ("%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d/%m/%y", "%m/%d/%y")
        for mark in "/.-"
    ),
    *(
        order.replace("%b", month)
        for order in (
            "%d %b %Y",
            "%d-%b-%Y",
            "%d-%b-%y",
            "%d %b %y",
            "%d. %b %Y",
            "%d/%b/%Y",
            "%b %d, %Y",
            "%b %d %Y",
            "%Y-%b-%d",
        )
        for month in ("%b", "%B")
    ),
]
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p")
_TIMES = [gap + clock for gap in (" ", ", ") for clock in _CLOCKS]
_VERSION = re.compile(r"\d\.\d\d?\.\d\d?|\d\d\.\d\.\d\d?")


def may_be_serials(name: str, values: Sequence[str]) -> bool:
    is_named = re.search(r"(?<![a-z])(date|datum|fecha)(?![a-z])", name, re.IGNORECASE)
    return bool(is_named and values) and all(re.fullmatch(r"[2-5]\d{4}(\.\d+)?", text) for text in values)


def read(values: Sequence[str], as_text: bool = True) -> Reading | None:
    """How to read a column, or None if it does not hold dates."""
    if all(map(_ISO.fullmatch, values)):
        converts = not as_text and _parse(values, "ISO8601") is not None
        return Reading("pd.to_datetime({text}, format='ISO8601')") if converts else AS_IT_IS
    if not all(_SHAPE.fullmatch(text) or _ISO.fullmatch(text) for text in values):
        return None
    if any(map(_VERSION.fullmatch, values)):
        return None
    first = _spellings(values[0])
    readings = {spelling: parsed for spelling in first if (parsed := _parse(values, spelling)) is not None}
    if not readings:
        rest = "holds dates in several spellings or an impossible date, and is left as text"
        return Reading(remark=rest, example=values[0], is_doubt=True) if first else None
    (spelling, dates), *others = readings.items()
    for _, other in others:
        if (differs := dates != other).any():
            return ambiguous("may be day/month or month/day", values[differs.argmax()])
    century = ", taking two-digit years as 1969 to 2068" if "%y" in spelling else ""
    code = f"pd.to_datetime({{text}}, format={spelling!r})"
    if not as_text:
        return Reading(code, f"is read as {spelling} dates{century}", values[0])
    iso = "%Y-%m-%d" + (" %H:%M:%S" if "%M" in spelling else "") + (".%f" if "%f" in spelling else "")
    code += f".dt.strftime({iso!r})"
    return Reading(code, f"is read as {spelling} and rewritten as ISO dates in text{century}", values[0])


def _spellings(text: str) -> list[str]:
    match = _SHAPE.fullmatch(text)
    if not match:
        return ["%Y-%m-%d"]
    days = [spelling for spelling in _DAYS if _fits(match["day"], spelling)]
    times = [spelling for spelling in _TIMES if _fits(match["time"], spelling)] if match["time"] else [""]
    return [day + time for day in days for time in times]


def _fits(text: str, spelling: str) -> bool:
    try:
        datetime.strptime(text, spelling)
    except ValueError:
        return False
    return True


def _parse(values: Sequence[str], spelling: str) -> Any:
    try:
        return pd.to_datetime(list(values), format=spelling)
    except ValueError:
        return None
