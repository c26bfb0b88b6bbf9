"""For each kind of mutable object: how to save its contents, compare them, and put them back in place."""

import copy
import ctypes
import operator
import sys
import types
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any, ClassVar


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

    def is_untouched(self) -> bool:
        """Whether a rollback can pass it by."""
        return self.is_current()

    def restore(self) -> None:
        raise NotImplementedError


def same_objects(these: Collection[Any], those: Collection[Any]) -> bool:
    return len(these) == len(those) and all(map(operator.is_, these, those))


class Items(Snapshot):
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
        self.keys, self.values = list(target), list(target.values())

    @classmethod
    def cost(cls, target: Any) -> int:
        return 16 * len(target)

    def contents(self) -> Collection[Any]:
        return self.values

    def is_current(self) -> bool:
        return same_objects(self.keys, self.target) and same_objects(self.values, self.target.values())

    def restore(self) -> None:
        self.target.clear()
        for key, value in zip(self.keys, self.values, strict=True):
            self.target[key] = value


class Attributes(Snapshot):
    """An object that is no more than its class and its attributes."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.kind, self.attributes = type(target), self._read()

    def _read(self) -> dict[str, Any]:
        return attributes_of(self.target)

    def contents(self) -> Collection[Any]:
        return self.attributes.values()

    def is_current(self) -> bool:
        return type(self.target) is self.kind and same_attributes(self.attributes, self._read())

    def restore(self) -> None:
        target, slots = self.target, _slots(self.kind)
        set_class(target, self.kind)
        if self.kind.__dictoffset__:
            vars(target).clear()
            vars(target).update({name: value for name, value in self.attributes.items() if name not in slots})
        for name, slot in slots.items():
            if name in self.attributes:
                slot.__set__(target, self.attributes[name])
            else:
                with suppress(AttributeError):
                    slot.__delete__(target)


def attributes_of(target: Any) -> dict[str, Any]:
    found = dict(vars(target)) if type(target).__dictoffset__ else {}
    for name, slot in _slots(type(target)).items():
        with suppress(AttributeError):
            found[name] = slot.__get__(target)
    return found


def _slots_of(kind: type) -> dict[str, Any]:
    members = (member for base in reversed(kind.__mro__) if "__slots__" in vars(base) for member in vars(base).items())
    return {name: slot for name, slot in members if type(slot) is types.MemberDescriptorType}


_slots: Callable[[Any], dict[str, Any]] = lru_cache(512)(_slots_of)


def same_attributes(these: dict[str, Any], those: dict[str, Any]) -> bool:
    return these.keys() == those.keys() and all(value is those[name] for name, value in these.items())


def set_class(target: Any, kind: type) -> None:
    if type(target) is not kind:
        object.__setattr__(target, "__class__", kind)


class XarrayPart(Attributes):
    """Merely reading one fills its cache, and makes an empty dict for `attrs` and `encoding`."""

    def _read(self) -> dict[str, Any]:
        if hasattr(type(self.target), "encoding"):
            _ = self.target.attrs, self.target.encoding
        return {name: value for name, value in attributes_of(self.target).items() if name != "_cache"}


class Array(Snapshot):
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
        if self.target.dtype != self.saved.dtype:
            self.target.dtype = self.saved.dtype
        if self.target.shape != self.saved.shape:
            self.target.resize(self.saved.shape, refcheck=False)
        self.target[...] = self.saved


class PolarsFrame(Snapshot):
    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.saved = target.clone()

    def is_current(self) -> bool:
        return bool(self.target.schema == self.saved.schema and self.target.equals(self.saved))

    def restore(self) -> None:
        sys.modules["polars"].DataFrame.__init__(self.target, self.saved.clone())  # A subclass has its own arguments.


class DaskCollection(Attributes):
    """Assigning to a column or a slice swaps the graph inside it, and with that its name."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.name = target._name

    def contents(self) -> Collection[Any]:
        return ()

    def is_current(self) -> bool:
        return bool(self.target._name == self.name)


class Randomness(Snapshot):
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
        return (now := self._state()) is self.state or bool(_flat(now) == _flat(self.state))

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


class NumpyRandomness(Randomness):
    """The global generator, which every step saves and compares. Its memory is much quicker to read than its state."""

    _known: ClassVar[dict[bytes, Any]] = {}

    def _state(self) -> Any:
        generator = self.target.get_bit_generator()
        if type(generator) is not self.target.MT19937:
            return super()._state()
        memory = ctypes.string_at(generator.ctypes.state_address, 625 * 4)  # Its 624 words, and the place among them.
        if not (state := self._known.get(memory)):
            state = super()._state()
            # A normal draw that is kept for later lies outside that memory, and is gone once it is used.
            NumpyRandomness._known = {memory: None if state["has_gauss"] or memory in self._known else state}
        return state

    def restore(self) -> None:
        NumpyRandomness._known = {}
        super().restore()


def global_randomness() -> Iterable[Snapshot]:
    savers = {"random": Randomness, "numpy.random": NumpyRandomness}
    return [saver(sys.modules[name]) for name, saver in savers.items() if name in sys.modules]
