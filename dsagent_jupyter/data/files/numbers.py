"""Reads numbers as people write them: decimal commas, grouped digits, currency and per cent signs."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .reading import KEEP, NUMERIC, Reading, ambiguous

TO_POINT = ".str.replace(',', '.')"

_SPACES = " \xa0\u202f\u2009"
_GROUPERS = _SPACES + "'\u2019"
_UNIT = r"(?:US|CA|AU|NZ|HK|[ACR])?\$|[€£¥₹₩₽₺₪%]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|kr\.?|zł|Kč"
_PLAIN = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?)", re.IGNORECASE | re.ASCII)
_WRITTEN = re.compile(
    rf"(?P<before>[-+\u2212(]?)(?:(?P<prefix>{_UNIT})[{_SPACES}]*)?(?P<inside>[-\u2212(]?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,{_GROUPERS}]*[0-9])?(?:[eE][-+]?[0-9]+)?)"
    rf"(?:[{_SPACES}]*(?P<suffix>{_UNIT}))?(?P<after>[-)]?)"
)
_DIGITS = {
    decimal: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:[{group}{_GROUPERS}]\d{{3}})+{lakhs})(?:[{decimal}]\d+)?(?:[eE][-+]?\d+)?"
    )
    for decimal, group, lakhs in ((".", ",", r"|[1-9]\d?(?:,\d\d)+,\d{3}"), (",", ".", ""))
}
_SAME_DIGIT = bytes.maketrans(b"23456789", b"11111111")
_TO_PLAIN = {".": str.maketrans("", "", "," + _GROUPERS), ",": str.maketrans(",", ".", "." + _GROUPERS)}
_SIGNS = ("", "+", "-", "\u2212", "()")
_CODE = re.compile(r"0\d+|\+\d{9,}|\d{16,}")
_THREE_DECIMALS = re.compile(r"[-+]?([1-9]\d{0,2}\.\d{3}|\d{1,3})")


class _Parts(NamedTuple):
    sign: str
    unit: str
    digits: str


def is_number(text: str) -> bool:
    return any(value(text, decimal) is not None for decimal in ".,")


def value(text: str, decimal: str) -> float | None:
    parts = _split(text.strip())
    if not parts or not _DIGITS[decimal].fullmatch(parts.digits):
        return None
    size = float(parts.digits.translate(_TO_PLAIN[decimal]))
    return size if parts.sign in ("", "+") else -size


def decimal_marks(columns: Iterable[Sequence[str]], separator: str) -> set[str]:
    """What the file as a whole shows of its decimal mark, for columns in which "1.234" could be either."""
    found = [marks for values in columns if len(marks := _marks(_split_all(values[:200]))) == 1]
    shown: set[str] = set().union(*found)
    # Semicolons come from places that write decimal commas; elsewhere a point is a point.
    return shown or ({".", ","} if separator == ";" else set())


def read(values: Sequence[str], file_marks: set[str]) -> Reading | None:
    """How to read a column, or None if it does not hold numbers."""
    values = _one_of_each_shape(values)
    if all(map(_PLAIN.fullmatch, values)):
        if code := next(filter(_is_code, values), None):
            return Reading(remark="holds codes that a number would alter, and is kept as text", example=code)
        if "," not in file_marks or not all(map(_THREE_DECIMALS.fullmatch, values)) or "." not in "".join(values):
            return Reading(NUMERIC, is_automatic=True)
    parts = _split_all(values)
    if not parts:
        return _mostly_numbers(values)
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
    return _conversion(parts, max(marks), example)


def _one_of_each_shape(values: Sequence[str]) -> list[str]:
    """Values that differ only in digits other than 0 are read alike, and a long column has few such shapes."""
    shapes: dict[bytes, str] = {}
    for text in values:
        shapes.setdefault(text.encode().translate(_SAME_DIGIT), text)
    return list(shapes.values())


def _is_code(text: str) -> bool:
    return bool(_CODE.fullmatch(text))


def _split(text: str) -> _Parts | None:
    match = _WRITTEN.fullmatch(text)
    if not match or (match["prefix"] and match["suffix"]):
        return None
    sign = match["before"] + match["inside"] + match["after"]
    if sign not in _SIGNS:
        return None
    return _Parts("after" if match["after"] == "-" else sign, match["prefix"] or match["suffix"] or "", match["digits"])


def _split_all(values: Sequence[str]) -> list[_Parts]:
    parts = []
    for text in values:
        if not (part := _split(text)):
            return []
        parts.append(part)
    return parts


def _marks(parts: Sequence[_Parts]) -> set[str]:
    return {mark for mark, pattern in _DIGITS.items() if parts and all(pattern.fullmatch(p.digits) for p in parts)}


def _mostly_numbers(values: Sequence[str]) -> Reading | None:
    first = values[:200]
    if sum(map(is_number, first)) < 0.75 * len(first):
        return None
    other = next((text for text in values if not is_number(text)), None)
    return Reading(remark="has text among its numbers, and is left as text", example=other, is_automatic=True)


def _pattern_code(pattern: str) -> str:
    return f"r'{pattern}'" if pattern.isprintable() and "'" not in pattern else repr(pattern)


def _conversion(parts: Sequence[_Parts], decimal: str, example: str) -> Reading:
    """The code removes only what the sample showed, so that `to_numeric` raises on anything else."""
    signs, characters = {part.sign for part in parts}, set("".join(part.digits for part in parts))
    unit = max(part.unit for part in parts)
    code, found = KEEP, []
    if unit:
        pattern = f"[{_SPACES[:3]}]*".join(["", re.escape(unit), ""])
        has_space = bool(set(_SPACES) & set(example))
        code += (
            f".str.replace({_pattern_code(pattern)}, '', regex=True)" if has_space else f".str.replace({unit!r}, '')"
        )
        found.append("per cent signs" if unit == "%" else "currency signs")
    groupers = "".join(sorted(characters & set(_GROUPERS + ".,") - {decimal}))
    if groupers:
        size = "2,3" if any(re.search(r",\d\d,", part.digits) for part in parts) else "3"
        grouping = rf"[{groupers}](\d{{{size}}})\b"
        code += rf".str.replace({_pattern_code(grouping)}, r'\1', regex=True)"
        found.append("thousands separators")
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
    scale = ", in per cent" if unit == "%" else ""
    remark = f"is converted to numbers{scale} (from {', '.join(found or ['unusual minus signs'])})"
    return Reading(NUMERIC.replace(KEEP, code), remark, example)
