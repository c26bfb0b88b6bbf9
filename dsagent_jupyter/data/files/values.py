"""Reads numbers and dates as people write them, and says which pandas code does the same."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import pandas as pd

KEEP = "{text}"
NUMERIC = "pd.to_numeric({text})"
TO_POINT = ".str.replace(',', '.')"

# What pandas reads as missing by default.
MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "<NA>", "NULL", "null", "None", "NaN", "nan", "-NaN", "-nan", "#N/A", "#NA", "#N/A N/A"}
    | {"1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
_PLACEHOLDER = re.compile(r"[-\u2013\u2014?.:]{1,3}|n[./]?a\.?|k\.a\.|null|\\N|#[A-Z/0]+[!?]", re.IGNORECASE)

_SPACES = " \xa0\u202f\u2009"
_GROUPERS = _SPACES + "'\u2019"
_UNIT = r"(?:US|CA|AU|NZ|HK|[ACR])?\$|[€£¥₹₩₽₺₪%]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|kr\.?|zł|Kč"
_PLAIN = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?)", re.IGNORECASE | re.ASCII)
_WRITTEN = re.compile(
    rf"(?P<before>[-+\u2212(]?)(?P<prefix>(?:{_UNIT})[{_SPACES}]*)?(?P<inside>[-\u2212(]?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,{_GROUPERS}]*[0-9])?(?:[eE][-+]?[0-9]+)?)"
    rf"(?P<suffix>[{_SPACES}]*(?:{_UNIT}))?(?P<after>[-)]?)"
)
_DIGITS = {
    decimal: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:[{group}{_GROUPERS}]\d{{3}})+{lakhs})(?:[{decimal}]\d+)?(?:[eE][-+]?\d+)?"
    )
    for decimal, group, lakhs in ((".", ",", r"|[1-9]\d?(?:,\d\d)+,\d{3}"), (",", ".", ""))
}
_TO_PLAIN = {".": str.maketrans("", "", "," + _GROUPERS), ",": str.maketrans(",", ".", "." + _GROUPERS)}
_SIGNS = ("", "+", "-", "\u2212", "()")
_CODE = re.compile(r"0\d+|\+\d{9,}|\d{16,}")
_THREE_DECIMALS = re.compile(r"[-+]?([1-9]\d{0,2}\.\d{3}|\d{1,3})")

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


@dataclass(frozen=True)
class Reading:
    code: str = KEEP  # An expression, with {text} for the column.
    remark: str = ""  # What follows the column's name on the card.
    example: str | None = None
    is_doubt: bool = False
    is_automatic: bool = False  # pandas reads the column this way unasked.
    has_fractions: bool = False
    ungroup: tuple[str, str] = ("", "")  # The call that removes thousands separators, and lines that do so faster.


AS_IT_IS = Reading(is_automatic=True)


def ambiguous(readings: str, example: str) -> Reading:
    return Reading(remark=f"{readings}, so it is left as text", example=example, is_doubt=True)


class _Parts(NamedTuple):
    sign: str
    unit: str
    digits: str
    spaced_unit: str


def is_number(text: str) -> bool:
    return is_plain(text) or any(value(text, decimal) is not None for decimal in ".,")


def is_plain(text: str) -> bool:
    """pandas reads it as a number unasked."""
    return bool(_PLAIN.fullmatch(text))


def is_date(text: str) -> bool:
    return bool(_ISO.fullmatch(text) or _SHAPE.fullmatch(text))


@lru_cache(4096)
def is_missing(cell: str) -> bool:
    return cell in MISSING or not cell.strip() or bool(_PLACEHOLDER.fullmatch(cell.strip()))


def places(text: str, decimal: str) -> int:
    fraction = re.search(rf"[{decimal}](\d+)", text)
    return len(fraction[1]) if fraction else 0


def decimal_mark(values: Sequence[str], file_marks: set[str]) -> str:
    """The likeliest one for a column that may also hold words."""
    marks = _marks([part for text in values if (part := _split(text.strip()))])
    return max((marks if len(marks) == 1 else file_marks) or ".")


def value(text: str, decimal: str) -> float | None:
    parts = _split(text.strip())
    if not parts or not _DIGITS[decimal].fullmatch(parts.digits):
        return None
    size = float(parts.digits.translate(_TO_PLAIN[decimal]))
    return size if parts.sign in ("", "+") else -size


def decimal_marks(columns: Iterable[Sequence[str]], separator: str) -> set[str]:
    """What the file as a whole shows of its decimal mark, for columns in which "1.234" could be either."""
    found = [marks for values in columns if len(marks := _marks(_split_all(values))) == 1]
    shown: set[str] = set().union(*found)
    # Semicolons come from places that write decimal commas; elsewhere a point is a point.
    return shown or ({".", ","} if separator == ";" else set())


def read_numbers(values: Sequence[str], file_marks: set[str], as_fractions: bool = False) -> Reading | None:
    """How to read a column, or None if it does not hold numbers. `as_fractions` makes 5% 0.05."""
    if all(map(_PLAIN.fullmatch, values)):
        if code := next(filter(_is_code, values), None):
            return Reading(remark="holds codes that a number would alter, and is kept as text", example=code)
        if "," not in file_marks or not all(map(_THREE_DECIMALS.fullmatch, values)) or "." not in "".join(values):
            return Reading(NUMERIC, is_automatic=True)
    parts = _split_all(values)
    if not parts:
        return None
    example = max(values[:200], key=len)
    if all(re.fullmatch(r"\+?\d+( \d{3}){2,}", text) and len(text) == len(example) for text in values):
        return None  # Phone and account numbers.
    if any(re.match(r"0\d", part.digits) for part in parts):
        return Reading(remark="holds codes that a number would alter, and is kept as text", example=example)
    if len({part.unit for part in parts} - {""}) > 1:
        return ambiguous("has amounts in several currencies or units, which may or may not be comparable", example)
    marks = _marks(parts)
    if not marks:
        is_mixed = all(map(is_number, values))
        return ambiguous("has decimal points in some rows and decimal commas in others", example) if is_mixed else None
    marked = next((text for text, part in zip(values, parts, strict=True) if {".", ","} & set(part.digits)), None)
    if len(marks) == 2 and marked:
        marks = file_marks
        if len(marks) != 1:
            return ambiguous("has a mark that may separate decimals or thousands", marked)
    return _conversion(parts, max(marks), example, as_fractions)


def _is_code(text: str) -> bool:
    return bool(_CODE.fullmatch(text))


@lru_cache(4096)
def _split(text: str) -> _Parts | None:
    match = _WRITTEN.fullmatch(text)
    if not match or (match["prefix"] and match["suffix"]):
        return None
    sign = match["before"] + match["inside"] + match["after"]
    if sign not in _SIGNS:
        return None
    unit = match["prefix"] or match["suffix"] or ""
    return _Parts("after" if match["after"] == "-" else sign, unit.strip(), match["digits"], unit)


def _split_all(values: Sequence[str]) -> list[_Parts]:
    parts = []
    for text in values:
        if not (part := _split(text)):
            return []
        parts.append(part)
    return parts


def _marks(parts: Sequence[_Parts]) -> set[str]:
    return {mark for mark, pattern in _DIGITS.items() if parts and all(pattern.fullmatch(p.digits) for p in parts)}


def _pattern_code(pattern: str) -> str:
    return f"r'{pattern}'" if pattern.isprintable() and "'" not in pattern else repr(pattern)


def _conversion(parts: Sequence[_Parts], decimal: str, example: str, as_fractions: bool) -> Reading:
    """The code removes only what the file shows, so that `to_numeric` raises on anything new in a later one."""
    signs, characters = {part.sign for part in parts}, set("".join(part.digits for part in parts))
    unit = max(part.unit for part in parts)
    code, found, is_fraction, ungroup = KEEP, [], as_fractions and unit == "%", ("", "")
    if unit:
        pattern, instead = f"[{_SPACES[:3]}]*".join(["", re.escape(unit), ""]), "e-2" * is_fraction
        spellings = {part.spaced_unit for part in parts} - {""}
        if len(spellings) == 1:
            code += f".str.replace({spellings.pop()!r}, {instead!r})"
        else:
            code += f".str.replace({_pattern_code(pattern)}, {instead!r}, regex=True)"
        found.append("per cent signs" if unit == "%" else "currency signs")
    groupers = characters & set(_GROUPERS + ".,") - {decimal}
    found += ["thousands separators"] * bool(groupers)
    if decimal == "," and "," in characters:
        groupers.add(".")  # Or a later file's 1.200 would pass as 1.2.
    if groupers:
        size = "2,3" if any(re.search(r",\d\d,", part.digits) for part in parts) else "3"
        marks = "".join(sorted(groupers))
        grouping, in_place = rf"[{marks}](\d{{{size}}})\b", rf"(?:[^{marks}]|[{marks}]\d{{{size}}}\b)*"
        ungroup = (
            rf".str.replace({_pattern_code(grouping)}, r'\1', regex=True)",
            f"if not {KEEP}.str.fullmatch({_pattern_code(in_place)}, na=True).all():\n"
            "    raise ValueError('A thousands separator is out of place.')\n"
            f"{KEEP} = {KEEP}" + "".join(f".str.replace({mark!r}, '')" for mark in marks),
        )
        code += ungroup[0]
    if decimal == "," and "," in characters:
        code += TO_POINT
        found.append("decimal commas")
    if "\u2212" in signs:
        code += r".str.replace('\u2212', '-')"
    if "()" in signs:
        code += r".str.replace(r'^\((.*)\)$', r'-\1', regex=True)"
        found.append("negatives in brackets")
    if "after" in signs:
        code += r".str.replace(r'^(.*)-$', r'-\1', regex=True)"
    scale = (
        ", as fractions, which is how a sheet stores percentages" if is_fraction else ", in per cent" * (unit == "%")
    )
    remark = f"is converted to numbers{scale} (from {', '.join(found or ['unusual minus signs'])})"
    has_fractions = is_fraction or bool(characters & {decimal, "e", "E"})
    return Reading(NUMERIC.replace(KEEP, code), remark, example, has_fractions=has_fractions, ungroup=ungroup)


def may_be_serials(name: str, values: Sequence[str]) -> bool:
    is_named = re.search(r"(?i:(?<![a-z])(date|datum|fecha)(?![a-z])|^(day|month)$)|[a-z]Date(?![a-z])", name)
    return bool(is_named and values) and all(re.fullmatch(r"[2-5]\d{4}(\.\d+)?", text) for text in values)


def read_dates(values: Sequence[str], days: Callable[[], Sequence[str]], as_text: bool = True) -> Reading | None:
    """How to read a column, or None if it does not hold dates. `days` gives a cell for each of its days.

    Dates end up as in a clean file: ISO text for CSV, datetimes for a workbook.
    """
    if all(map(_ISO.fullmatch, values)):
        converts = not as_text and _parse(days(), "ISO8601") is not None
        return Reading("pd.to_datetime({text}, format='ISO8601')") if converts else AS_IT_IS
    if not all(map(is_date, values)):
        return None
    if any(map(_VERSION.fullmatch, values)):
        return None
    first = _spellings(values[0])
    values = [*values, *days()] if first else values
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
