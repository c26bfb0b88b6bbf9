"""For each kind of mutable object: how to save its contents, compare them, and put them back in place."""

import copy
import operator
import random
import sys
import types
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Collection, Iterable
from typing import Any

from ...data.engines import lineage
from ...data.variables import is_a
from . import pandas_private

_OWN_STATE_PACKAGES = ("__main__", "sklearn")
"""Their objects keep all their state in attributes."""
_DASK_COLLECTIONS = {"dask.FrameBase", "dask.Array"}


class Snapshot:
    def __init__(self, target: Any) -> None:
        self.target = target

    @classmethod
    def cost(cls, target: Any) -> int:
        """The bytes that saving it would copy."""
        return 0

    def contents(self) -> Collection[Any]:
        """The objects inside, which need snapshots of their own."""
        return ()

    def is_current(self) -> bool:
        raise NotImplementedError

    def restore(self) -> None:
        raise NotImplementedError


def same_objects(these: Collection[Any], those: Collection[Any]) -> bool:
    return len(these) == len(those) and all(map(operator.is_, these, those))


class _Items(Snapshot):
    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.items = list(target)

    @classmethod
    def cost(cls, target: Any) -> int:
        return 8 * len(target)

    def contents(self) -> Collection[Any]:
        return self.items

    def is_current(self) -> bool:
        return same_objects(self.items, self.target)

    def restore(self) -> None:
        self.target.clear()
        (self.target.update if isinstance(self.target, set) else self.target.extend)(self.items)


class Mapping(Snapshot):
    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.mapping = target if isinstance(target, dict) else vars(target)
        self.keys, self.values = list(self.mapping), list(self.mapping.values())

    @classmethod
    def cost(cls, target: Any) -> int:
        return 16 * len(target) if isinstance(target, dict) else 0

    def contents(self) -> Collection[Any]:
        return self.values

    def is_current(self) -> bool:
        return same_objects(self.keys, self.mapping) and same_objects(self.values, self.mapping.values())

    def restore(self) -> None:
        self.mapping.clear()
        for key, value in zip(self.keys, self.values, strict=True):
            self.mapping[key] = value


class _Array(Snapshot):
    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.saved = target.copy(order="K")

    @classmethod
    def cost(cls, target: Any) -> int:
        return int(target.nbytes)

    def contents(self) -> Collection[Any]:
        return list(self.saved.flat) if self.saved.dtype == object else ()

    def is_current(self) -> bool:
        now, saved = self.target, self.saved
        if (now.shape, now.dtype) != (saved.shape, saved.dtype):
            return False
        if now.dtype.kind in "biuf" and now.itemsize <= 8:
            bits = f"u{now.itemsize}"  # As bits, so that nan equals nan.
            return bool(sys.modules["numpy"].array_equal(now.view(bits), saved.view(bits)))
        return bool(now.tobytes() == saved.tobytes())

    def restore(self) -> None:
        if self.target.shape != self.saved.shape:
            self.target.resize(self.saved.shape, refcheck=False)
        self.target[...] = self.saved


class Frame(Snapshot):
    """A pandas DataFrame or Series."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        is_lazy = pandas_private.copies_on_write()
        self.saved = target.copy(deep=not is_lazy)
        self.storage = pandas_private.storage(target) if is_lazy else None
        self.axes = list(target.axes)
        self.labels = self._labels()

    @classmethod
    def cost(cls, target: Any) -> int:
        if pandas_private.copies_on_write():
            return 0
        return int(sys.modules["numpy"].sum(target.memory_usage(index=False)))

    def _labels(self) -> tuple[Any, ...]:
        target = self.target
        return [list(axis.names) for axis in target.axes], target.ndim == 1 and target.name, dict(target.attrs)

    def is_current(self) -> bool:
        target = self.target
        if self._labels() != self.labels:
            return False
        same_arrays = self.storage is not None and same_objects(self.storage, pandas_private.storage(target) or ())
        if same_arrays and same_objects(self.axes, target.axes):
            return True
        return _kinds(target) == _kinds(self.saved) and bool(target.equals(self.saved))

    def restore(self) -> None:
        pandas_private.refill(self.target, self.saved.copy(deep=self.storage is None))
        names, series_name, self.target.attrs = self.labels
        for axis, axis_names in zip(self.target.axes, names, strict=True):
            axis.names = axis_names
        if self.target.ndim == 1:
            self.target.name = series_name


def _kinds(frame: Any) -> list[Any]:
    """What `equals` overlooks: the types of the axes, and the order of categories."""
    kinds = [*(axis.dtype for axis in frame.axes), *(frame.dtypes if frame.ndim == 2 else [frame.dtype])]
    return [(str(kind), list(getattr(kind, "categories", ()))) for kind in kinds]


class _PolarsFrame(Snapshot):
    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.saved = target.clone()

    def is_current(self) -> bool:
        return bool(self.target.schema == self.saved.schema and self.target.equals(self.saved))

    def restore(self) -> None:
        self.target.__init__(self.saved.clone())


class _DaskCollection(Snapshot):
    """Assigning to a column or a slice swaps the graph inside it, and with that its name."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.name, self.attributes = target._name, dict(vars(target))
        state = object.__getstate__(target)
        self.slots: dict[str, Any] = state[1] if isinstance(state, tuple) else {}

    def is_current(self) -> bool:
        return bool(self.target._name == self.name)

    def restore(self) -> None:
        vars(self.target).clear()
        vars(self.target).update(self.attributes)
        for slot, value in self.slots.items():
            object.__setattr__(self.target, slot, value)


class _Randomness(Snapshot):
    """A random generator, or the module that stands for one: what a failed step drew is drawn again."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.state = self._state()

    def _state(self) -> Any:
        if hasattr(self.target, "getstate"):
            return self.target.getstate()
        if hasattr(self.target, "get_state"):
            return self.target.get_state(legacy=False)
        return copy.deepcopy(self.target.bit_generator.state)

    def is_current(self) -> bool:
        return bool(_flat(self._state()) == _flat(self.state))

    def restore(self) -> None:
        if hasattr(self.target, "setstate"):
            self.target.setstate(self.state)
        elif hasattr(self.target, "set_state"):
            self.target.set_state(self.state)
        else:
            self.target.bit_generator.state = self.state


def _flat(state: Any) -> Any:
    if isinstance(state, dict):
        return [_flat(value) for value in state.values()]
    return state.tobytes() if hasattr(state, "tobytes") else state


def global_randomness() -> Iterable[Snapshot]:
    return [_Randomness(sys.modules[name]) for name in ("random", "numpy.random") if name in sys.modules]


def kind_for(value: Any) -> type[Snapshot] | None:
    kind = type(value)
    if kind in (list, set, deque, bytearray):
        return _Items
    if kind in (dict, defaultdict, OrderedDict, Counter, types.SimpleNamespace):
        return Mapping
    if kind is getattr(sys.modules.get("numpy"), "ndarray", None):
        return _Array
    if (is_a(value, "pandas", "DataFrame") or is_a(value, "pandas", "Series")) and pandas_private.can_refill(value):
        return Frame
    if is_a(value, "polars", "DataFrame"):
        return _PolarsFrame
    if not _DASK_COLLECTIONS.isdisjoint(lineage(kind)):
        return _DaskCollection
    if kind is random.Random or any(is_a(value, "numpy.random", name) for name in ("Generator", "RandomState")):
        return _Randomness
    plain = kind.__dictoffset__ and not any(
        {"__slots__", "__getattribute__"} & vars(base).keys() for base in kind.__mro__[:-1]
    )
    bases = {base.__module__.partition(".")[0] for base in kind.__mro__[:-1]}
    return Mapping if plain and bases and bases <= set(_OWN_STATE_PACKAGES) else None
