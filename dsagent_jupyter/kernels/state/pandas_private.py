"""Every use of a private part of pandas."""

import sys
from collections.abc import Iterator
from typing import Any


def copies_on_write() -> bool:
    """Without it, a write to a frame shows through in its shallow copies."""
    pandas = sys.modules["pandas"]
    return int(pandas.__version__.split(".")[0]) >= 3 or pandas.get_option("mode.copy_on_write") is True


def can_refill(frame: Any) -> bool:
    return hasattr(type(frame), "_update_inplace")


def refill(frame: Any, contents: Any) -> None:
    """Give `frame` other contents and keep its identity, so that every alias sees them."""
    frame._update_inplace(contents)


def storage(frame: Any) -> list[Any] | None:
    """The arrays behind a frame. While a shallow copy exists, a write replaces the array that it touches."""
    blocks = getattr(getattr(frame, "_mgr", None), "blocks", None)
    return None if blocks is None else [block.values for block in blocks]


def columns(frame: Any) -> Iterator[Any]:
    """The array of each column, without the cost of a Series for it."""
    if frame.ndim == 1:
        return iter([getattr(frame, "_values", None)])
    return iter(frame._iter_column_arrays() if hasattr(frame, "_iter_column_arrays") else [None])


def pieces(values: Any) -> Iterator[Any]:
    """What a column or an index is made of: NumPy arrays, memory, and texts that describe it. None for the unknown."""
    pandas = sys.modules["pandas"]
    if isinstance(values, pandas.MultiIndex):
        yield from (piece for part in (*values.codes, *values.levels) for piece in pieces(part))
    elif isinstance(values, pandas.Index):
        yield from pieces(getattr(values, "_values", None))
    elif isinstance(values, pandas.Categorical):
        yield from (str(values.ordered), values.codes, *pieces(values.categories))
    elif type(values) is sys.modules["numpy"].ndarray or values is None:
        yield values
    elif (arrow := getattr(values, "_pa_array", None)) is not None:
        yield str(arrow.type) if arrow.num_chunks == 1 else None
        for chunk in arrow.chunks[:1] if arrow.num_chunks < 100 else ():
            yield f"{chunk.offset} {len(chunk)}"
            yield from (memoryview(buffer) for buffer in chunk.buffers() if buffer is not None)
    else:
        yield str(values.dtype)
        found = [getattr(values, name, None) for name in ("_ndarray", "_data", "_mask")]
        yield from [part for part in found if type(part) is sys.modules["numpy"].ndarray] or [None]
