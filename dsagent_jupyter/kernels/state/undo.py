"""What the last request's steps did to the variables, kept so that it can be taken back without running anything."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...analysis.flow import RANDOM
from ...analysis.history import Run, Version
from .checkpoint import Checkpoint
from .snapshots import Snapshot

_UNBOUND = object()


@dataclass
class _Change:
    names: set[str]
    """All that held the object."""
    before: Snapshot
    after: Snapshot


@dataclass(eq=False)
class _Part:
    """Steps that ran one after another, and go back together."""

    cells: set[str] = field(default_factory=set)
    runs: set[int] = field(default_factory=set)
    versions: dict[str, Version] = field(default_factory=dict)
    """From before, of each name that can go back."""
    lost: set[str] = field(default_factory=set)
    bindings: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    contents: dict[int, _Change] = field(default_factory=dict)

    def lose(self, name: str) -> None:
        self.lost.add(name)
        self.versions.pop(name, None)
        self.bindings.pop(name, None)
        self.contents = {key: change for key, change in self.contents.items() if change.names - self.lost}


class UndoLog:
    def __init__(self) -> None:
        self.parts: list[_Part] = []
        self._keeps_parts: bool | None = False
        """None while the last part takes further steps."""

    def begin_turn(self, continues: bool) -> None:
        """Nothing is dropped until a step runs, so a turn that only explains costs no undo."""
        self._keeps_parts = continues

    def begin_stage(self) -> None:
        self._keeps_parts = self._keeps_parts is not False

    def add_step(
        self, run: Run, checkpoint: Checkpoint, variables: dict[str, Any], holders: Mapping[str, set[str]]
    ) -> None:
        if self._keeps_parts is not None or not self.parts:
            self.parts, self._keeps_parts = [*(self.parts if self._keeps_parts else ()), _Part()], None
        part = self.parts[-1]
        part.cells.add(run.step)
        part.runs.add(run.number)
        unsaved = (checkpoint.unsaved.keys() & run.mutated) - part.bindings.keys()
        for name in run.wrote.keys() - part.lost:
            part.versions.setdefault(name, run.previous[name])
            before, after = checkpoint.bindings.get(name, _UNBOUND), variables.get(name, _UNBOUND)
            if before is not after:
                part.bindings[name] = (part.bindings.get(name, (before,))[0], after)
        for name, saved in checkpoint.changed():
            earlier = part.contents.get(id(saved.target))
            names = {name or RANDOM, *holders.get(name, ()), *(earlier.names if earlier else ())}
            part.contents[id(saved.target)] = _Change(
                names, earlier.before if earlier else saved, type(saved)(saved.target)
            )
        for name in unsaved:
            part.lose(name)

    def release(self, values: Mapping[str, Any]) -> None:
        """Let go of what the user has since deleted or replaced, so that its memory is freed."""
        left = {name: after for part in self.parts for name, (_, after) in part.bindings.items()}
        gone = {name for name, after in left.items() if values.get(name, _UNBOUND) is not after}
        changed = {name for part in self.parts for change in part.contents.values() for name in change.names}
        gone |= {name for name in changed - left.keys() - {RANDOM} if name not in values}
        for part in self.parts:
            for name in gone - part.lost:
                part.lose(name)

    def version_before(self, name: str, cells: Collection[str], now: Version) -> Version | None:
        """What `take_back` would give this name; None if it cannot, as when other code has changed it since."""
        parts = [part for part in self._of(cells) if name in part.versions or name in part.lost]
        for part in reversed(parts):
            if now.run not in part.runs or name in part.lost or not part.cells <= set(cells):
                return None
            now = part.versions[name]
        latest = {key: change for part in parts for key, change in part.contents.items() if name in change.names}
        with suppress(Exception):
            return now if parts and all(change.after.is_current() for change in latest.values()) else None
        return None

    def take_back(self, names: Collection[str], cells: Collection[str], values: dict[str, Any]) -> None:
        parts = self._of(cells)
        for part in reversed(parts):
            for change in part.contents.values():
                if not change.names.isdisjoint(names) or (change.names == {RANDOM} and change.after.is_current()):
                    change.before.restore()
            for name in part.bindings.keys() & names:
                values[name] = part.bindings[name][0]
                if values[name] is _UNBOUND:
                    del values[name]
        self.parts = [part for part in self.parts if part not in parts]
        self.begin_stage()

    def _of(self, cells: Collection[str]) -> list[_Part]:
        return [part for part in self.parts if not part.cells.isdisjoint(cells)]
