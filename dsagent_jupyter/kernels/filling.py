"""Fills in an answer's fields from the kernel's variables. The expressions have been checked already."""

import datetime
import decimal
import json
import numbers
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from ..analysis.flow import Kind
from ..analysis.history import History
from ..analysis.literals import is_typed
from ..analysis.reader import effects_of
from ..data.lineage import lineage
from ..domain.answering.receipt import Filled
from ..domain.text import encodable
from . import interrupts
from .tracebacks import error_line

PATIENCE_SECONDS = 5
LONGEST = 200
_SCALARS = (str, numbers.Number, datetime.date, datetime.time, datetime.timedelta)
_LIBRARY_SCALARS = {"numpy.generic", "pandas.Period", "pandas.Interval"}
_WHOLES = {"builtins.list", "builtins.dict", "numpy.ndarray"}
_WHOLES |= {"pandas.Series", "pandas.DataFrame", "polars.Series", "polars.DataFrame"}


def fill(expression: str, spec: str, namespace: dict[str, Any], history: History, steps: Collection[str]) -> Filled:
    """`steps` are the cells that a model wrote."""
    used = effects_of(expression).used_at
    names = [name for name in sorted(used, key=used.__getitem__) if name in history.sights]
    if any(history.sights[name].kind is Kind.ITERATOR for name in names):
        return Filled(error="TypeError: reading an iterator would use it up")
    try:
        with interrupts.time_limit(PATIENCE_SECONDS), interrupts.allowed():
            value = _scalar(eval(expression, namespace))
            text = encodable(format(value, spec))
    except KeyboardInterrupt:
        if interrupts.state.stop_requested:
            raise
        return Filled(error="TimeoutError: it takes too long; compute it in a cell")
    except Exception as error:
        return Filled(error=error_line(error))
    if len(text) > LONGEST:
        return Filled(error=f"ValueError: it is longer than {LONGEST} characters")

    def source_of(name: str) -> str:
        run = history.last_changed_by(name)
        return run.source if run and run.cell in steps else ""

    cells = [run.origin.cell for name in names if (run := history.last_changed_by(name))]
    cell, as_json = next(iter(cells), ""), _as_json(value, text, spec)
    whole, shape = _whole(names, namespace) if "[" in expression else ("", ())
    return Filled(text, as_json, cell, is_typed(expression, source_of), whole=whole, shape=shape)


def _whole(names: list[str], namespace: dict[str, Any]) -> tuple[str, tuple[int, ...]]:
    """The first of these variables that holds items, and its shape."""
    for name in names:
        value: Any = namespace.get(name)
        if _WHOLES.intersection(lineage(type(value))):
            return name, tuple(value.shape) if hasattr(type(value), "shape") else (len(value),)
    return "", ()


def _scalar(value: Any) -> Any:
    if value is None or type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value):
        raise ValueError("its value is missing")
    if not (isinstance(value, _SCALARS) or _LIBRARY_SCALARS.intersection(lineage(type(value)))):
        raise TypeError(f"a {type(value).__name__} is not a single number, date or text")
    return value


def _as_json(value: Any, text: str, spec: str) -> str:
    if type(value).__name__ == "bool" and not spec:
        return json.dumps(bool(value))
    if isinstance(value, numbers.Real | decimal.Decimal):
        with suppress(ValueError):
            return json.dumps(int(text) if text.strip().lstrip("+-").isdecimal() else float(text), allow_nan=False)
    return json.dumps(text, ensure_ascii=False)
