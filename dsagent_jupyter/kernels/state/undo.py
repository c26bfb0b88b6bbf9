"""What one turn did to the variables, kept so that it can be taken back."""

import ast
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from ...domain.execution import Undone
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

    def as_before(self, variables: dict[str, Any]) -> dict[str, Any]:
        """The bindings as they would be without these changes."""
        earlier = variables | {name: before for name, (before, _) in self._bindings.items()}
        return {name: value for name, value in earlier.items() if value is not _UNBOUND}

    def take_back(self, namespace: dict[str, Any], variables: dict[str, Any]) -> Undone:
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
        remains = (*(f"`{name}` is as you changed it since" for name in kept), *self._beyond_us)
        return Undone(tuple(restored), remains, is_blocked=bool(kept))


class UndoLog:
    """The last turn's changes, in parts, so that a workflow can take back its current stage alone."""

    def __init__(self) -> None:
        self._turn = [TurnChanges()]
        self._stage: list[TurnChanges] = []
        """More than one part, and one of an earlier turn, if the stage was interrupted and taken up again."""
        self._lacks_start = False

    @property
    def is_in_stage(self) -> bool:
        return self._turn[-1] in self._stage

    def for_step(self) -> TurnChanges:
        if not self.is_in_stage:
            self._stage = []
        return self._turn[-1]

    def begin_turn(self) -> None:
        self._turn = [TurnChanges()]

    def begin_stage(self, resumes: bool) -> None:
        self._lacks_start = resumes and (self._lacks_start or not self._stage)
        self._turn.append(TurnChanges())
        self._stage = [*(self._stage if resumes else ()), self._turn[-1]]

    def release(self, variables: dict[str, Any], used: Collection[str]) -> None:
        for part in reversed(dict.fromkeys([*(p for p in self._stage if p not in self._turn), *self._turn])):
            part.release(variables, used)
            variables = part.as_before(variables)

    def take_back(self, namespace: dict[str, Any], variables: Callable[[], dict[str, Any]], stage_only: bool) -> Undone:
        parts, self._stage = self._stage if stage_only else self._turn, []
        self._turn = [part for part in self._turn if part not in parts] or [TurnChanges()]
        results = [part.take_back(namespace, variables()) for part in reversed(parts)]
        if stage_only and self._lacks_start:
            results.append(Undone((), ("what it did before the kernel was restarted",), is_blocked=True))
        restored = {name for result in results for name in result.restored if not name.startswith("_")}
        remains = dict.fromkeys(text for result in results for text in result.remains)
        return Undone(tuple(sorted(restored)), tuple(remains), any(result.is_blocked for result in results))
