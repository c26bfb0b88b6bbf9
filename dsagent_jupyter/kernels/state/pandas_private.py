"""Every use of a private part of pandas."""

import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import Any


def copies_on_write() -> bool:
    """Without it, a write to a frame shows through in its shallow copies."""
    pandas = sys.modules["pandas"]
    return int(pandas.__version__.split(".")[0]) >= 3 or pandas.get_option("mode.copy_on_write") is True


_BOOKKEEPING = {"_mgr", "_flags", "_item_cache", "_is_copy", "_cacher", "_cache"}


def can_refill(kind: type) -> bool:
    return hasattr(kind, "_update_inplace")


def plain_copy(frame: Any, deep: bool) -> Any:
    """Its data and axes in a plain DataFrame or Series. No code of a subclass runs, and `attrs` are left out."""
    pandas = sys.modules["pandas"]
    copy = object.__new__(pandas.DataFrame if frame.ndim == 2 else pandas.Series)
    pandas.core.generic.NDFrame.__init__(copy, frame._mgr.copy(deep=deep))
    if frame.ndim == 1:
        object.__setattr__(copy, "_name", frame.name)
    return copy


def own_attributes(frame: Any) -> dict[str, Any]:
    """All that it keeps beside its data: `attrs`, a Series' name, and what a subclass or the user has added."""
    skipped = _BOOKKEEPING | frame._accessors | {"plot"}
    return {name: value for name, value in vars(frame).items() if name not in skipped}


def refill(frame: Any, contents: Any, axes: list[Any], attributes: dict[str, Any]) -> None:
    """Give `frame` other contents and keep its identity, so that every alias sees them."""
    for name in vars(frame).keys() - (_BOOKKEEPING - {"_cache"}):
        del vars(frame)[name]  # Cached accessors too, which hold the old data.
    vars(frame).update(attributes)
    contents._mgr.axes = axes[::-1]  # It keeps the columns first.
    frame._update_inplace(contents)


def geometries(frame: Any) -> dict[int, Any]:
    """By column. GeoPandas keeps the coordinate system on the array, where neither `dtypes` nor `equals` looks."""
    blocks = getattr(frame._mgr, "blocks", ()) if "geopandas" in sys.modules else ()
    return {int(block.mgr_locs.as_array[0]): block.values for block in blocks if hasattr(block.values, "crs")}


def storage(frame: Any) -> list[Any] | None:
    """The arrays behind a frame. While a shallow copy exists, a write replaces the array that it touches."""
    blocks = getattr(getattr(frame, "_mgr", None), "blocks", None)
    return None if blocks is None else [block.values for block in blocks]


def columns(frame: Any) -> Iterator[Any]:
    """The array of each column, without the cost of a Series for it."""
    if frame.ndim == 1:
        return iter([getattr(frame, "_values", None)])
    return iter(frame._iter_column_arrays() if hasattr(frame, "_iter_column_arrays") else [None])


_name_of = lru_cache(64, typed=True)(str)  # Spelling out a type takes longer than sampling its column.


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
        yield _name_of(arrow.type) if arrow.num_chunks == 1 else None
        for chunk in arrow.chunks[:1] if arrow.num_chunks < 100 else ():
            yield f"{chunk.offset} {len(chunk)}"
            yield from (memoryview(buffer) for buffer in chunk.buffers() if buffer is not None)
    else:
        yield _name_of(values.dtype)
        found = [getattr(values, name, None) for name in ("_ndarray", "_data", "_mask")]
        arrays = [part for part in found if type(part) is sys.modules["numpy"].ndarray]
        has_mask = isinstance(
            values, (pandas.arrays.IntegerArray, pandas.arrays.FloatingArray, pandas.arrays.BooleanArray)
        )
        yield from arrays if len(arrays) > has_mask else [None]
