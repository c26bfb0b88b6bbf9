"""The kernel's variables before a step: every binding, and the contents of all that the step can reach."""

import enum
import types
from collections.abc import Collection, Iterable
from typing import Any

from ...analysis.effects import Effects
from ...data.engines import lineage
from . import snapshots
from .glance import global_names
from .snapshots import Frame, Snapshot

COPY_LIMIT = 256 * 2**20
OBJECT_LIMIT = 50_000

_ATOMS = {bool, int, float, complex, str, bytes, range, slice, type(None)}
_CODE = (types.ModuleType, types.BuiltinFunctionType, enum.Enum)
_VALUE_PACKAGES = {"datetime", "decimal", "fractions", "pathlib", "re", "uuid", "zoneinfo", "typing"}
_VALUE_PACKAGES |= {"pandas", "numpy", "polars", "pyarrow"}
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
        self._namespace = namespace
        self._room = COPY_LIMIT
        self._seen: set[int] = set()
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

    def restore(self, variables: dict[str, Any]) -> list[str]:
        """Go back from `variables` to the checkpoint. Returns what may not have gone back."""
        self.put_in_place(self.bindings, variables.keys() - self.bindings.keys())
        return [f"`{name}` may have changed ({why})" for name, why in self.unsaved.items()]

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
                if name not in spared and not saved.is_current():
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

    def _save(self, name: str, value: Any) -> None:
        pending = [value]
        while pending:
            value = pending.pop()
            if type(value) in _ATOMS or id(value) in self._seen:
                continue
            if len(self._seen) > OBJECT_LIMIT:
                self.unsaved[name] = "it holds too many objects to save"
                return
            self._seen.add(id(value))
            inside = self._save_one(name, value)
            if not set(map(type, inside)) <= _ATOMS:
                pending += inside

    def _save_one(self, name: str, value: Any) -> Collection[Any]:
        kind = type(value)
        if issubclass(kind, tuple | frozenset):
            return list(value)
        if kind is types.MethodType or (kind is types.BuiltinMethodType and value.__self__ is not None):
            return [value.__self__, getattr(value, "__func__", None)]
        if kind is types.FunctionType:
            return self._used_by(value)
        if issubclass(kind, type):
            members = vars(value).items() if value.__module__ == "__main__" else ()
            return [member for label, member in members if callable(member) or not label.startswith("_")]
        if (changing := _changing_methods(kind)) is not None:
            if called := sorted(changing & self._methods):
                self.unsaved.setdefault(name, f"`{called[0]}` cannot be taken back")
            return ()
        saver = snapshots.kind_for(value)
        if saver is None:
            is_value = kind.__module__.partition(".")[0] in _VALUE_PACKAGES and not hasattr(kind, "__setitem__")
            if not (is_value or issubclass(kind, _CODE) or kind.__name__.endswith("Index")):
                self.unsaved.setdefault(name, f"a {kind.__name__} cannot be restored")
            return ()
        cost = saver.cost(value)
        if cost > self._room:
            self.unsaved[name] = "it is too large to copy"
            return ()
        self._room -= cost
        saved = saver(value)
        self.snapshots.append((name, saved))
        if isinstance(saved, Frame) and _holds_containers(value):
            self.unsaved.setdefault(name, "containers inside its cells cannot be restored")
        return [*saved.contents(), kind] if kind.__module__ == "__main__" else saved.contents()

    def _used_by(self, function: types.FunctionType) -> list[Any]:
        if function.__globals__ is not self._namespace:
            return []
        self.functions.append(function)
        names = set(global_names(function.__code__))
        self._methods |= names
        self._reach(set(self.bindings) if names & {"globals", "exec", "Out"} else names)
        return [*(cell.cell_contents for cell in function.__closure__ or ()), *(function.__defaults__ or ())]


def _changing_methods(kind: type) -> set[str] | None:
    """None unless it is a query plan. A pandas-on-Spark frame is not one: it changes in place."""
    plans = [_QUERY_PLANS[name] for name in lineage(kind) if name in _QUERY_PLANS]
    return plans[0] if plans and not kind.__module__.startswith("pyspark.pandas") else None


def _holds_containers(frame: Any) -> bool:
    """Judged from the first rows; a scan of all would cost more than most steps."""
    kinds: Iterable[Any] = frame.dtypes if frame.ndim == 2 else [frame.dtype]
    if not any(kind == "object" for kind in set(kinds)):
        return False
    return any(hasattr(type(cell), "__setitem__") or type(cell) is set for cell in frame.iloc[:20].to_numpy().flat)
