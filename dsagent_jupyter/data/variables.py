"""Describes variables without scanning data, importing a library or calling an unknown object's methods."""

import reprlib
import sys
import types
from typing import Any

from ..domain.execution import Variable
from ..domain.text import clip, one_line
from .engines import describe_engine

_PLAIN = (bool, int, float, complex, type(None))
_SIZED = (str, bytes, list, tuple, set, frozenset, dict, range)


def describe(value: Any) -> Variable:
    try:
        return _describe(value)
    except Exception:  # A subclass may break any attribute, and one variable must not end the turn.
        return Variable(type(value).__name__)


def preview(value: Any) -> str:
    """A closer look at a variable that the user pointed at. Tables get a profile instead."""
    if is_a(value, "numpy", "ndarray") and value.dtype != object:
        return clip(sys.modules["numpy"].array2string(value, threshold=20, edgeitems=2), 600)
    if type(value) in _PLAIN + _SIZED:
        return clip(_PlainRepr().repr(value), 1500)
    return ""


def safe_repr(value: Any, limit: int) -> str:
    """Only plain values describe themselves; an unknown object's `__repr__` may do anything."""
    if type(value) is tuple:
        return f"({', '.join(safe_repr(part, limit) for part in value[:5])})"
    if type(value) in _PLAIN or type(value) is str:
        text = repr(value[: limit + 1] if type(value) is str else value)
    elif type(value).__module__.startswith(("datetime", "decimal", "pandas._libs")) or _is_scalar(value):
        text = str(value)
    else:
        text = f"<{type(value).__name__}>"
    return text if len(text) <= limit else text[: limit - 1] + "…"


def is_a(value: Any, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and issubclass(type(value), kind)


def _is_scalar(value: Any) -> bool:
    names = ("Timestamp", "Timedelta", "Period")
    return is_a(value, "numpy", "number") or any(is_a(value, "pandas", name) for name in names)


def is_xarray(value: Any) -> bool:
    return is_a(value, "xarray", "Dataset") or is_a(value, "xarray", "DataArray")


def _describe(value: Any) -> Variable:
    kind = type(value)
    if kind in _PLAIN or is_a(value, "numpy", "number"):
        return Variable(f"{kind.__name__} = {one_line(str(value), 40)}")
    if kind in _SIZED:
        return Variable(f"{kind.__name__} of length {len(value):,}")
    if issubclass(kind, types.ModuleType):
        return Variable(f"module {vars(value).get('__name__')}")
    if kind is types.FunctionType:
        code = value.__code__
        return Variable(f"function({', '.join(code.co_varnames[: code.co_argcount])})")
    if in_engine := describe_engine(value):
        return in_engine
    if is_a(value, "pandas", "DataFrame"):
        index = ", ".join(safe_repr(name, 60) for name in value.index.names if name is not None)
        kind_of_frame = "pandas DataFrame" + " (a GeoDataFrame)" * is_a(value, "geopandas", "GeoDataFrame")
        summary = f"{kind_of_frame}, {len(value):,} rows" + (f", indexed by {index}" if index else "")
        return Variable(summary, _columns(value.columns, value.dtypes), any(value.columns.names))
    if is_a(value, "polars", "DataFrame"):
        return Variable(f"Polars DataFrame, {value.height:,} rows", _columns(value.columns, value.dtypes))
    if is_a(value, "pyarrow", "Table"):
        return Variable(f"PyArrow Table, {value.num_rows:,} rows", _columns(value.schema.names, value.schema.types))
    if is_a(value, "pandas", "Series"):
        return Variable(f"pandas Series of {value.dtype}, {len(value):,} rows")
    if is_a(value, "numpy", "ndarray"):
        return Variable(f"NumPy array of {value.dtype}, shape {value.shape}")
    if is_xarray(value):
        sizes = ", ".join(f"{safe_repr(name, 40)}: {size:,}" for name, size in value.sizes.items())
        of_type = f" of {value.dtype}" if is_a(value, "xarray", "DataArray") else ""
        return Variable(f"xarray {kind.__name__}{of_type}, shape ({sizes})")
    package = kind.__module__.partition(".")[0]
    return Variable(kind.__name__ if package in ("builtins", "__main__") else f"{package} {kind.__name__}")


def _columns(labels: Any, kinds: Any) -> tuple[tuple[str, str], ...]:
    names = {kind: one_line(str(kind), 40) for kind in set(kinds)}
    return tuple((safe_repr(label, 200), names[kind]) for label, kind in zip(labels, kinds, strict=True))


class _PlainRepr(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxstring, self.maxlist, self.maxdict, self.maxlevel = 1000, 20, 20, 3

    def repr_instance(self, x: Any, level: int) -> str:
        return repr(x)[:100] if type(x) in (*_PLAIN, range) else f"<{describe(x).summary}>"
