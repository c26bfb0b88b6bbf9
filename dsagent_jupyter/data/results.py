"""A result in a form that can be compared with another, whatever holds it. This runs as part of a step."""

import json
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from ..domain.results import MARK
from .variables import is_a

MOST_ROWS = 12
MOST_ITEMS = 1000
LONGEST_TEXT = 2000


def report(value: Any, counted: Sequence[Callable[[], Any]]) -> None:
    """Prints the fields of a `Result`. `counted` give the tables whose rows are to be counted."""
    shape, rows, size = _taken_apart(value)
    named = {str(key): _plain(item) for key, item in value.items()} if shape == "mapping" else None
    fields = {"shape": shape, "rows": [[_plain(cell) for cell in row] for row in rows], "size": size, "named": named}
    shown = repr(value)[:LONGEST_TEXT] if shape not in ("scalar", "other") else ""
    if is_a(value, "pandas", "DataFrame") and all(map(_is_scalar, chain(value.columns, *rows))):
        fields["width"] = value.shape[1]
    print(f"\n{MARK}{json.dumps({**fields, 'shown': shown, 'counts': [_count(table) for table in counted]})}")


def _taken_apart(value: Any) -> tuple[str, list[Sequence[Any]], int]:
    if is_a(value, "pandas", "Series"):
        return "series", list(value.head(MOST_ROWS).items()), len(value)
    if is_a(value, "pandas", "DataFrame"):
        is_labelled = any(value.index.names) or value.index.dtype.kind != "i"
        return "table", list(value.head(MOST_ROWS).itertuples(index=is_labelled, name=None)), len(value)
    if is_a(value, "polars", "DataFrame"):
        return "table", value.head(MOST_ROWS).rows(), len(value)
    if isinstance(value, Mapping):
        return "mapping", [list(islice(value.values(), MOST_ROWS))], 1
    if isinstance(value, tuple):
        return "tuple", [value[:MOST_ROWS]], 1
    if isinstance(value, list) or getattr(value, "ndim", 0) == 1 or is_a(value, "polars", "Series"):
        return "list", [[item] for item in islice(value, MOST_ROWS)], len(value)
    return ("scalar", [[value]], 1) if _is_scalar(value) else ("other", [], 0)


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | numbers.Number) or hasattr(value, "isoformat") or getattr(value, "ndim", 1) == 0


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist") and getattr(value, "size", 0) <= MOST_ITEMS and not hasattr(value, "isoformat"):
        value = value.tolist()
    if isinstance(value, list | tuple | set):
        return [_plain(item) for item in islice(value, MOST_ITEMS)]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in islice(value.items(), MOST_ITEMS)}
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int) else str(value)[:LONGEST_TEXT]


def _count(table: Callable[[], Any]) -> int | None:
    try:
        return len(table())
    except Exception:
        return None
