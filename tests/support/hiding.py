"""Imitates a library that has renamed a private name: it goes on using it, and only our package finds nothing there."""

import inspect
import sys
from contextlib import contextmanager
from types import ModuleType

_ABSENT = object()


class Hidden:
    def __init__(self, kind, name):
        self.name, self.usual = name, inspect.getattr_static(kind, name, _ABSENT)
        self.is_own = name in vars(kind)
        self.looks = 0
        """How often our package has reached for it."""

    def _is_ours(self):
        frame = sys._getframe(2)
        if frame.f_code.co_name == "__getattr__":  # A pandas object looks once more.
            frame = frame.f_back
        is_ours = frame.f_globals.get("__name__", "").startswith("dsagent_jupyter")
        self.looks += is_ours
        return is_ours

    def __get__(self, target, kind):
        if not self._is_ours():
            if target is not None and not hasattr(self.usual, "__set__") and self.name in vars(target):
                return vars(target)[self.name]
            if self.usual is not _ABSENT:
                return self.usual.__get__(target, kind) if hasattr(self.usual, "__get__") else self.usual
        raise AttributeError(self.name)

    def __set__(self, target, value):
        if self._is_ours():
            return
        if hasattr(self.usual, "__set__"):
            self.usual.__set__(target, value)
        else:
            vars(target)[self.name] = value


@contextmanager
def hidden(owner, name):
    """`owner` is a class, a module, or an object that stands for its class."""
    if is_module := isinstance(owner, ModuleType):
        owner.__class__ = type("Module", (ModuleType,), {})
    kind = owner if isinstance(owner, type) else type(owner)
    setattr(kind, name, hider := Hidden(kind, name))
    try:
        yield hider
    finally:
        setattr(kind, name, hider.usual) if hider.is_own else delattr(kind, name)
        if is_module:
            owner.__class__ = ModuleType
