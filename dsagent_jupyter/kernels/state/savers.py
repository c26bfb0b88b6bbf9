"""Which kind of snapshot saves an object."""

import enum
import random
import sys
import types
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ...data.lineage import lineage
from . import pandas_private, pandas_snapshots, snapshots
from .snapshots import Snapshot

_OWN_STATE_PACKAGES = ("__main__", "sklearn")
"""Their objects keep all their state in attributes."""
_XARRAY_MODULES = ("xarray.core", "xarray.namedarray", "xarray.indexes", "xarray.coding")
_DASK_COLLECTIONS = {"dask.FrameBase", "dask.Array"}


def _saver_of(kind: type) -> type[Snapshot] | None:
    if kind in (list, set, deque, bytearray):
        return snapshots.Items
    if kind in (dict, defaultdict, OrderedDict, Counter):
        return snapshots.Mapping
    if kind is getattr(sys.modules.get("numpy"), "ndarray", None):
        return snapshots.Array
    if _extends(kind, "pandas", "DataFrame", "Series") and pandas_private.can_refill(kind):
        return pandas_snapshots.Frame
    if _extends(kind, "pandas.api.extensions", "ExtensionArray") and kind.__module__.partition(".")[0] == "pandas":
        return pandas_snapshots.ExtensionArray
    if _extends(kind, "polars", "DataFrame"):
        return snapshots.PolarsFrame
    if not _DASK_COLLECTIONS.isdisjoint(lineage(kind)):
        return snapshots.DaskCollection
    if kind is random.Random or _extends(kind, "numpy.random", "Generator", "RandomState"):
        return snapshots.Randomness
    if any(str(base.__module__).startswith(_XARRAY_MODULES) for base in kind.__mro__):
        return None if issubclass(kind, enum.Enum | tuple) else snapshots.XarrayPart
    return snapshots.Attributes if kind is types.SimpleNamespace or _is_its_attributes(kind) else None


saver_of: Callable[[Any], type[Snapshot] | None] = lru_cache(512)(_saver_of)


def _extends(kind: type, module: str, *names: str) -> bool:
    bases = (getattr(sys.modules.get(module), name, None) for name in names)
    return any(isinstance(base, type) and issubclass(kind, base) for base in bases)


def _is_its_attributes(kind: type) -> bool:
    bases = kind.__mro__[:-1]
    is_native = not (kind.__dictoffset__ or "__slots__" in vars(kind))
    is_ours = all(str(base.__module__).partition(".")[0] in _OWN_STATE_PACKAGES for base in bases)
    return is_ours and not is_native and not any("__getattribute__" in vars(base) for base in bases)
