"""What one turn did to the variables, kept so that it can be taken back."""

import ast
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from .checkpoint import Checkpoint
from .snapshots import Snapshot

_UNBOUND = object()


@dataclass
class _Change:
    name: str
    before: Snapshot
    after: Snapshot


class TurnChanges:
    def __init__(self) -> None:
        self._bindings: dict[str, tuple[Any, Any]] = {}
        self._contents: dict[int, _Change] = {}
        self._beyond_us: dict[str, None] = {}
        self._theirs_now: set[str] = set()
        self._as_left: dict[str, list[Snapshot] | None] = {}
        """What the turn bound, as it left it; None where that could not be saved."""

    def add_step(self, checkpoint: Checkpoint, variables: dict[str, Any], effects: list[str]) -> None:
        touched = set(checkpoint.reached)
        own = {name for name, (before, _) in self._bindings.items() if before is _UNBOUND}
        for name in checkpoint.bindings.keys() | variables.keys():
            before, after = checkpoint.bindings.get(name, _UNBOUND), variables.get(name, _UNBOUND)
            if before is not after:
                self._bindings[name] = (self._bindings.get(name, (before,))[0], after)
                touched.add(name)
        names = touched & self._bindings.keys() & variables.keys()
        left = Checkpoint({}, variables, "", ast.Module([ast.Expr(ast.Name(name)) for name in names], []))
        for name in names:
            own_snapshots = [saved for owner, saved in left.snapshots if owner and variables[owner] is variables[name]]
            self._as_left[name] = None if name in left.unsaved else own_snapshots
        for name, saved in checkpoint.snapshots:
            try:
                if not saved.is_current():
                    earlier = self._contents.get(id(saved.target))
                    first = earlier.before if earlier else saved
                    self._contents[id(saved.target)] = _Change(name, first, type(saved)(saved.target))
            except Exception as error:
                checkpoint.unsaved[name] = f"comparing it raised {type(error).__name__}"
        unsaved = {name: why for name, why in checkpoint.unsaved.items() if name not in own}
        self.add_effects([*(f"`{name}` may have changed ({why})" for name, why in unsaved.items()), *effects])

    def add_effects(self, effects: list[str]) -> None:
        self._beyond_us.update(dict.fromkeys(effects))

    def release(self, variables: dict[str, Any], used: Collection[str] = ()) -> None:
        """Let go of what the user has since deleted or replaced, so that its memory is freed.

        The same for what their code `used`, if we have no way to tell whether that changed it.
        """
        for name, (_, after) in list(self._bindings.items()):
            if variables.get(name, _UNBOUND) is not after or (name in used and self._as_left.get(name, ()) is None):
                del self._bindings[name]
                self._as_left.pop(name, None)
                self._theirs_now.add(name)
        for key, change in list(self._contents.items()):
            if change.name and (change.name in self._theirs_now or change.name not in variables):
                del self._contents[key]

    def take_back(self, namespace: dict[str, Any], variables: dict[str, Any]) -> tuple[list[str], list[str]]:
        """Returns the variables that went back, and what did not."""
        self.release(variables)
        changes = list(self._contents.values())
        touched_since = {change.name for change in changes if not change.after.is_current()}
        touched_since |= {name for name, saved in self._as_left.items() if not all(s.is_current() for s in saved or ())}
        for change in changes:
            if change.name not in touched_since:
                change.before.restore()
        for name, (before, _) in self._bindings.items():
            if name in touched_since:
                continue
            if before is _UNBOUND:
                namespace.pop(name, None)
            else:
                namespace[name] = before
        restored = ({change.name for change in changes} | self._bindings.keys()) - touched_since - {""}
        kept = sorted((touched_since | self._theirs_now) - {""})
        return sorted(restored), [*(f"`{name}` is as you changed it since" for name in kept), *self._beyond_us]
