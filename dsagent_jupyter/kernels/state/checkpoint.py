"""The kernel's variables before a step: every binding, and the contents of all that the step can reach."""

import enum
import sys
import types
from collections.abc import Collection
from typing import Any

from ...analysis.effects import Effects
from ...data.lineage import lineage
from . import pandas_private, snapshots
from .budget import Budget
from .glance import global_names
from .pandas_snapshots import Frame
from .savers import saver_of
from .snapshots import Snapshot

_ATOMS = {bool, int, float, complex, str, bytes, range, slice, type(None)}
_CODE = (types.ModuleType, types.BuiltinFunctionType, types.MemberDescriptorType, enum.Enum)
_VALUE_PACKAGES = {"datetime", "decimal", "fractions", "pathlib", "re", "uuid", "zoneinfo", "typing"}
_VALUE_PACKAGES |= {"pandas", "numpy", "polars", "pyarrow", "shapely", "pyproj", "cftime"}
_TOO_LARGE, _TOO_MANY = "it is too large to copy", "it holds too many objects to save"
_SPARK_CHANGES = {"cache", "persist", "unpersist", "createTempView", "createOrReplaceTempView"}
_SPARK_CHANGES |= {"createGlobalTempView", "createOrReplaceGlobalTempView"}
_DUCKDB_CHANGES = {"create", "create_view", "to_table", "to_view", "insert", "insert_into", "update"}
_DUCKDB_CHANGES |= {"fetchone", "fetchmany", "fetch_df_chunk"}
_QUERY_PLANS: dict[str, set[str]] = {
    "pyspark.DataFrame": _SPARK_CHANGES,
    "duckdb.DuckDBPyRelation": _DUCKDB_CHANGES,
    **{name: set() for name in ("pyspark.Column", "pyspark.GroupedData", "pyspark.WindowSpec", "polars.LazyFrame")},
    **{name: set() for name in ("duckdb.Expression", "dask.Bag", "dask.Delayed")},
}
"""Objects that only describe a query, each with the methods that do leave something behind."""


class Checkpoint:
    def __init__(self, namespace: dict[str, Any], variables: dict[str, Any], code: Effects) -> None:
        self.bindings = variables
        self.snapshots: list[tuple[str, Snapshot]] = [("", saved) for saved in snapshots.global_randomness()]
        """Each with the variable that led to it."""
        self.unsaved: dict[str, str] = {}
        """Variables that could not be saved whole, and why."""
        self.exposed: set[str] = set()
        """Those of them that lack more than some object inside, such as a connection."""
        self._namespace = namespace
        self._holders: dict[int, int | None] = {}
        """Each object seen, with the one that it was found in."""
        self._gaps: dict[int, str] = {}
        """The objects that are not saved whole, and why."""
        self.reached: set[str] = set()
        self.functions: list[types.FunctionType] = []
        """The user's functions that the step can call."""
        self._methods = set(code.attributes)
        self._changed: list[tuple[str, Snapshot]] | None = None
        self._reach(set(variables) if code.is_opaque else code.names)
        # `df.query("a > @limit")` reads a variable from inside a string, but does not call or change it.
        unsaved, functions = dict(self.unsaved), list(self.functions)
        self._reach(code.may_read)
        self.unsaved, self.functions = unsaved, functions
        self.exposed &= unsaved.keys()

    def restore(self, variables: dict[str, Any]) -> None:
        """Go back from `variables` to the checkpoint, but for what is `unsaved` afterwards."""
        self.put_in_place(self.bindings, variables.keys() - self.bindings.keys())

    def has_saved(self, value: Any) -> bool:
        """That very object, whatever it holds."""
        return any(saved.target is value for _, saved in self.snapshots)

    def matches(self, variables: dict[str, Any]) -> bool:
        """Whether all that the step could reach is still as it was."""
        are_bound = all(name in variables and variables[name] is self.bindings[name] for name in self.reached)
        return are_bound and all(saved.is_current() for _, saved in self.snapshots)

    def put_in_place(self, bound: dict[str, Any], unbound: Collection[str], spared: Collection[str] = ()) -> None:
        """The saved contents, and only these bindings."""
        for name in unbound:
            self._namespace.pop(name, None)
        self._namespace.update(bound)
        for name, saved in self.snapshots:
            try:
                if name not in spared and not saved.is_untouched():
                    saved.restore()
            except Exception as error:
                self.unsaved[name] = f"restoring it raised {type(error).__name__}"

    def changed(self) -> list[tuple[str, Snapshot]]:
        """The snapshots that the step has outdated. Ask only once it is over."""
        if self._changed is None:
            self._changed = []
            for name, saved in self.snapshots:
                try:
                    self._changed += [] if saved.is_current() else [(name, saved)]
                except Exception as error:
                    self.unsaved[name] = f"comparing it raised {type(error).__name__}"
        return self._changed

    def compared(self) -> dict[str, bool]:
        """Whether each variable's contents have changed, as far as this can tell."""
        changed = {name: True for name, _ in self.changed() if name}
        return dict.fromkeys(self.reached - self.unsaved.keys(), False) | changed

    def _reach(self, names: set[str]) -> None:
        for name in sorted(names & self.bindings.keys() - self.reached):
            if name not in self.reached:
                self.reached.add(name)
                try:
                    self._save(name, self.bindings[name])
                except Exception as error:
                    self.unsaved[name] = f"saving it raised {type(error).__name__}"
                    self.exposed.add(name)

    def _save(self, name: str, root: Any) -> None:
        budget = Budget()
        pending: list[tuple[int | None, Collection[Any]]] = [(None, [root])]
        while pending:
            holder, values = pending.pop()
            for value in values:
                if type(value) in _ATOMS:
                    continue
                saver = saver_of(type(value))
                if (key := id(value)) in self._holders:
                    if key in self._gaps:
                        self._note_gap(name, holder, self._gaps[key], value is root and not saver)
                    continue
                if saver and not budget.take(saver.cost(value)):
                    self._note_gap(name, holder, _TOO_LARGE)  # Not as seen: it may fit another variable's budget.
                    continue
                self._holders[key] = holder
                inside, gap = self._save_one(name, value, saver)
                if not set(map(type, inside)) <= _ATOMS:
                    if budget.take(objects=sum(type(item) not in _ATOMS for item in inside)):
                        pending.append((key, inside))
                    else:
                        gap = _TOO_MANY
                if gap:
                    self._note_gap(name, key, gap, value is root and not saver)

    def _note_gap(self, name: str, key: int | None, why: str, is_whole: bool = False) -> None:
        """For all that holds the object too, since another variable may lead to one of those."""
        self.unsaved.setdefault(name, why)
        if is_whole or why in (_TOO_LARGE, _TOO_MANY):
            self.exposed.add(name)
        while key is not None and key not in self._gaps:
            self._gaps[key], key = why, self._holders[key]

    def _save_one(self, name: str, value: Any, saver: type[Snapshot] | None) -> tuple[Collection[Any], str]:
        """The objects inside it, and why it is not saved whole if it is not."""
        kind = type(value)
        if issubclass(kind, tuple | frozenset):
            return list(value), ""
        if kind is types.MethodType or (kind is types.BuiltinMethodType and value.__self__ is not None):
            return [value.__self__, getattr(value, "__func__", None)], ""
        if kind is types.FunctionType:
            return self._used_by(value), ""
        if issubclass(kind, type):
            members = vars(value).items() if value.__module__ == "__main__" else ()
            return [member for label, member in members if callable(member) or not label.startswith("_")], ""
        if saver is None and (changing := _changing_methods(kind)) is not None:
            called = sorted(changing & self._methods)
            return (), f"`{called[0]}` cannot be taken back" if called else ""
        if saver is None:
            return (), "" if _cannot_change(kind) else f"a {kind.__name__} cannot be restored"
        saved = saver(value)
        self.snapshots.append((name, saved))
        inside = [*saved.contents(), kind] if kind.__module__ == "__main__" else saved.contents()
        has_gap = isinstance(saved, Frame) and _holds_containers(saved.saved)
        return inside, "containers inside its cells cannot be restored" * has_gap

    def _used_by(self, function: types.FunctionType) -> list[Any]:
        if function.__globals__ is not self._namespace:
            return []
        self.functions.append(function)
        names = set(global_names(function.__code__))
        self._methods |= names
        self._reach(set(self.bindings) if names & {"globals", "exec", "Out"} else names)
        return [*(cell.cell_contents for cell in function.__closure__ or ()), *(function.__defaults__ or ())]


def _cannot_change(kind: type) -> bool:
    is_value = kind.__module__.partition(".")[0] in _VALUE_PACKAGES and not hasattr(kind, "__setitem__")
    is_file_reader = kind.__module__.startswith("xarray.backends")
    return is_value or is_file_reader or issubclass(kind, _CODE) or kind.__name__.endswith("Index")


def _changing_methods(kind: type) -> set[str] | None:
    """None unless it is a query plan. A pandas-on-Spark frame is not one: it changes in place."""
    plans = [_QUERY_PLANS[name] for name in lineage(kind) if name in _QUERY_PLANS]
    return plans[0] if plans and not kind.__module__.startswith("pyspark.pandas") else None


def _holds_containers(frame: Any) -> bool:
    """Judged from the first rows; a scan of all would cost more than most steps."""
    arrays, numpy = pandas_private.storage(frame), sys.modules["numpy"]
    if arrays is not None and not any(type(array) is numpy.ndarray and array.dtype == object for array in arrays):
        return False
    return any(hasattr(type(cell), "__setitem__") or type(cell) is set for cell in frame.iloc[:20].to_numpy().flat)
