"""A digest of each variable's whole value, which is the same in any process that holds an equal value."""

import hashlib
import os
import pickle
import sys
from collections.abc import Iterable, Mapping
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from ...data.variables import describe
from ...domain.execution import FILE, Digest

_DRAWINGS = ("matplotlib", "seaborn", "mpl_toolkits")
_LAZY = ("dask", "dask_expr", "pyspark", "ibis")


def digests(variables: Mapping[str, Any]) -> dict[str, Digest]:
    """Code is no result, and a figure is compared as the image that it shows."""
    found = {}
    for name, value in variables.items():
        if isinstance(value, ModuleType | type) or _package(value) in (*_DRAWINGS, "typing") or _is_function(value):
            continue
        summary = describe(value).summary
        if _package(value) in _LAZY or type(value).__name__ == "LazyFrame":
            found[name] = Digest(summary, obstacle="its rows are not computed")
            continue
        try:
            found[name] = Digest(summary, _digest(value))
        except Exception:
            found[name] = Digest(summary, obstacle=f"a {type(value).__name__} has no value to compare")
    return found


def file_digests(paths: Iterable[str]) -> dict[str, Digest]:
    found = {}
    for path in filter(os.path.isfile, paths):
        with open(path, "rb") as file:
            found[os.path.relpath(path)] = Digest(FILE, hashlib.file_digest(file, "blake2b").hexdigest())
    return found


def _is_function(value: Any) -> bool:
    return callable(value) and hasattr(value, "__qualname__")


def _package(value: Any) -> str:
    return str(type(value).__module__).partition(".")[0]


def _digest(value: Any) -> str:
    hasher = hashlib.blake2b(digest_size=16)
    pickler = _ByValue(SimpleNamespace(write=hasher.update), protocol=4)
    pickler.fast = True  # No memo, so that it does not matter which equal parts are one object.
    pickler.dump(value)
    return hasher.hexdigest()


class _ByValue(pickle.Pickler):
    """Stands in for what pickles differently when it was built in another order."""

    def persistent_id(self, value: Any) -> Any:
        package = _package(value)
        if isinstance(value, set | frozenset):
            return sorted(map(_digest, value))
        if isinstance(value, FunctionType):
            return value.__qualname__
        if package in _DRAWINGS:
            return package
        if package == "polars" and hasattr(value, "hash_rows"):
            return [str(value.schema), _digest(value.hash_rows(seed=0).to_list())]
        if (pandas := sys.modules.get("pandas")) and isinstance(value, pandas.DataFrame | pandas.Series | pandas.Index):
            return _parts_of_pandas(pandas, value)
        if (numpy := sys.modules.get("numpy")) and type(value) is numpy.ndarray:
            return [str(value.dtype), value.shape, value.tolist() if value.dtype.hasobject else _by_field(value)]
        return None


def _by_field(array: Any) -> Any:
    """The padding between fields is whatever was in memory."""
    return [array[name] for name in array.dtype.names] if array.dtype.names else array.tobytes()


def _parts_of_pandas(pandas: Any, value: Any) -> list[Any]:
    if isinstance(value, pandas.DataFrame):
        return [value.index, value.columns, *(_cells(pandas, column) for _, column in value.items())]
    if isinstance(value, pandas.Series):
        return [value.index, value.name, _cells(pandas, value)]
    return [list(value.names), _cells(pandas, value)]


def _cells(pandas: Any, column: Any) -> list[Any]:
    # pandas hashes mixed objects as their texts, which would make 1 equal to "1".
    if column.dtype == object and pandas.api.types.infer_dtype(column, skipna=False) != "string":
        return list(column)
    return [str(column.dtype), pandas.util.hash_pandas_object(column, index=False).to_numpy()]
