"""Gives the kernel's values the types and precision that an output type wants. No model copies them."""

import math
import re
from contextlib import suppress
from typing import Any

from .wanted import Field

_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


class UnfitError(ValueError):
    pass


def fitted(values: dict[str, Any], fields: list[Field]) -> dict[str, Any]:
    """Raises UnfitError if a value is missing or is not what its field wants."""
    return {field.name: _fitted(values.get(field.name), field) for field in fields}


def _fitted(value: Any, field: Field) -> Any:
    if isinstance(value, list) and field.takes("array") and field.kinds:
        item = Field(field.name, field.variable, field.item_kinds, places=field.places)
        return [_fitted(each, item) for each in value]
    if isinstance(value, list) and len(value) == 1:
        return _fitted(value[0], field)
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        if "null" in field.kinds:
            return None
        raise UnfitError(f"{field.name} had no value")
    if isinstance(value, str) and re.search(r"\n.*  ", value):
        raise UnfitError(f"{field.name} was a table")
    if isinstance(value, list) and not field.may_list:
        raise UnfitError(f"{field.name} was not one value")
    if field.choices:
        with suppress(StopIteration):
            return next(choice for choice in field.choices if _meaning(choice) == _meaning(value))
        if field.is_enum or not isinstance(value, str | float | list):
            raise UnfitError(f"{field.name} was not one of its choices")
    if isinstance(value, str) and not field.takes("string"):
        value = _parsed(value)
    value = _rounded(value, field.places)
    if field.takes(*_kinds_of(value)):
        return value
    if field.takes("boolean") and value in (0, 1):
        return bool(value)
    if field.takes("string"):
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    if field.takes("array"):
        return _fitted([value], field)
    raise UnfitError(f"{field.name} was not of its type")


def _meaning(value: Any) -> Any:
    text = re.sub(r"[\s_-]+", " ", str(value)).strip().lower()
    return _TRUTHS.get(text, text)


def _parsed(text: str) -> Any:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    return _TRUTHS.get(text.lower(), text)


def _rounded(value: Any, places: int | None) -> Any:
    if isinstance(value, list):
        return [_rounded(each, places) for each in value]
    if isinstance(value, dict):
        return {key: _rounded(each, places) for key, each in value.items()}
    return round(value, places) + 0.0 if isinstance(value, float) and places is not None else value


def _kinds_of(value: Any) -> tuple[str, ...]:
    if isinstance(value, float):
        return ("number", "integer") if value.is_integer() else ("number",)
    return {bool: ("boolean",), int: ("number", "integer"), str: ("string",), list: ("array",), dict: ("object",)}[
        type(value)
    ]
