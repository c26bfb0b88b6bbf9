"""What each step did to files, kept so that going back takes that back too."""

import math
import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ...agent.requests import GoBack, GoForward, Rewind
from ...domain.text import listed
from ...domain.way_back import Undone
from .copies import FOLDER, Copies, Former, Stamp, stamp, tree
from .risks import shown_path

REQUESTS_KEPT = 10
_CHANGED = "changed since"
_UNSAVED = "of which no copy could be kept"
_ONLY_COPY = "which may hold the only copy of what could not come back"
_STUCK = "which could not be put back"


@dataclass
class _Change:
    before: Former
    made: int | None
    """The guard's note that it was the agent's own."""
    after: Stamp = None


@dataclass(eq=False)
class _Step:
    cell: str
    request: int
    changes: dict[str, _Change] = field(default_factory=dict)
    filled: set[str] = field(default_factory=set)
    """Paths where all that appears is this step's doing, as the target of a move."""
    effects: set[str] = field(default_factory=set)
    """The guard's words for these changes."""
    unseen: set[str] = field(default_factory=set)
    """New in the working folder, as from native code. These can only be named."""
    may_have_destroyed: bool = False
    """With a command or in a database."""


@dataclass(frozen=True)
class _Listing:
    folder: str = ""
    changed_at: int = 0
    paths: set[str] = field(default_factory=set)


class FileLog:
    def __init__(self, made: dict[str, int | None]) -> None:
        self._made = made
        self._copies = Copies()
        self._steps: list[_Step] = []
        self._step: _Step | None = None
        self._ended = _Step("", 0)
        self._request = 0
        self._listing = _Listing()
        self._gone_back: list[_Step] = []
        self._way_forward: dict[str, _Change] = {}

    def begin_request(self) -> None:
        self._settle()
        self._request += 1
        kept = sorted({step.request for step in self._steps})[-REQUESTS_KEPT:]
        for step in [step for step in self._steps if step.request not in kept]:
            self._steps.remove(step)
            self._drop(step.changes)

    def begin_step(self, cell: str) -> None:
        self._settle()
        self._step = _Step(cell, self._request)
        self._list()

    def about_to_change(self, path: str, effect: str = "", fills: bool = False) -> None:
        if not (step := self._step):
            return
        step.effects.add(effect)
        if fills:
            step.filled.add(path)
        for each in tree(path):
            if each not in step.changes:
                step.changes[each] = _Change(self._former(step, each), self._made.get(each))

    def note_destruction(self) -> None:
        if self._step:
            self._step.may_have_destroyed = True

    def end_step(self) -> None:
        step, self._step = self._step, None
        self._ended = step or _Step("", 0)
        if not step:
            return
        for path in [each for root in list(step.filled) for each in tree(root)]:
            step.changes.setdefault(path, _Change(Former(None), None))
        for path, change in list(step.changes.items()):
            change.after = stamp(path)
            if change.after == change.before.stamp:
                self._copies.drop(step.changes.pop(path).before)
        before = self._listing
        if (now := self._list()) is not before and now.folder == before.folder:
            step.unseen = now.paths - before.paths - step.changes.keys()
        if step.effects or step.unseen or step.may_have_destroyed:
            self._steps.append(step)

    @property
    def has_only_added(self) -> bool:
        """Whether the last step left all files that were there before it alone."""
        return all(change.before.stamp is None for change in self._ended.changes.values())

    def roll_back(self, remains: Collection[str]) -> Undone:
        """Takes back the last step, which failed. What stays of it still counts when the request goes back."""
        step = self._ended
        if not step.changes:
            return Undone((), tuple(remains))
        left = self._apply(step.changes, spares_new=step.may_have_destroyed)
        undone = self._report([step], left, remains)
        self._drop({path: step.changes.pop(path) for path in step.changes.keys() - left.keys()})
        self._settle()
        return undone

    def as_left(self) -> list[str]:
        """What steps have written, and nobody has changed since."""
        left = {path: change.after for step in self._steps for path, change in step.changes.items()}
        return [path for path, after in left.items() if after and after == stamp(path)]

    def serve(self, request: Rewind) -> Undone | None:
        if isinstance(request, GoForward):
            self._go_forward()
        if not isinstance(request, GoBack):
            return None
        return self._take_back(request.way.cells if request.with_files else (), request.way.remains)

    def _take_back(self, cells: Collection[str], remains: Collection[str]) -> Undone:
        """`remains` is all that these steps did outside the kernel."""
        self._settle()
        steps = self._gone_back = [step for step in self._steps if step.cell in cells]
        self._steps = [step for step in self._steps if step not in steps]
        changes, interrupted = _as_one(steps)
        left = dict.fromkeys(interrupted, _CHANGED)
        left |= self._apply(changes, spares_new=any(step.may_have_destroyed for step in steps))
        return self._report(steps, left, remains)

    def _report(self, steps: list[_Step], left: dict[str, str], remains: Collection[str]) -> Undone:
        settled = {effect for step in steps for effect in step.effects}
        unseen = sorted({path for step in steps for path in step.unseen if os.path.lexists(path)})
        remarks = [effect for effect in remains if effect not in settled]
        remarks += [f"wrote {shown_path(path)}" for path in unseen]
        for reason in dict.fromkeys(left.values()):
            remarks.append(f"{listed(_outermost([path for path in left if left[path] == reason]))}, {reason}")
        return Undone(tuple(_outermost(self._way_forward.keys() - left.keys())), tuple(remarks))

    def _go_forward(self) -> None:
        """The files are again as they were before going back."""
        changes, self._way_forward = self._way_forward, {}
        self._apply(changes, spares_new=False)
        self._drop(changes)
        self._steps, self._gone_back = sorted([*self._steps, *self._gone_back], key=lambda step: step.request), []
        self._settle()

    def _apply(self, changes: dict[str, _Change], spares_new: bool) -> dict[str, str]:
        """Returns the paths that stay as they are, each with the reason."""
        left, due = {}, {}
        for path, change in changes.items():
            if (now := stamp(path)) == change.before.stamp:
                continue
            if now != change.after or os.path.realpath(folder := os.path.dirname(path)) != folder:
                left[path] = _CHANGED
            elif not change.before.is_kept:
                left[path] = _UNSAVED
            else:
                due[path] = change
        # What is missing comes back first, for a file that was moved must not go before that has worked.
        first = {path for path, change in due.items() if change.after is None or change.before.stamp == FOLDER}
        for paths in (sorted(first), sorted(due.keys() - first, reverse=True)):
            left |= dict.fromkeys(_only_copies(paths, changes, left, spares_new), _ONLY_COPY)
            for path in paths:
                if path not in left:
                    left |= self._put_back(path, due[path])
        return left

    def _put_back(self, path: str, change: _Change) -> dict[str, str]:
        now = self._copies.keep(path, at_any_size=True, is_going=change.before.stamp is None)
        self._way_forward[path] = forward = _Change(now, self._made.get(path))
        try:
            change.before.put_back(path)
        except OSError:
            return {path: _STUCK}
        finally:
            forward.after = stamp(path)
        self._made.pop(path, None)
        if change.made is not None:
            self._made[path] = change.made
        return {}

    def _former(self, step: _Step, path: str) -> Former:
        parent = step.changes.get(os.path.dirname(path))
        if parent and parent.before.stamp is None:
            return Former(None)
        if (found := stamp(path)) and found != FOLDER and self._copies.has_room_for(found[1], when_empty=True):
            for older in self._steps:
                if older.request != step.request and not self._copies.has_room_for(found[1]):
                    self._drop(older.changes)
        return self._copies.keep(path)

    def _settle(self) -> None:
        for changes in (self._way_forward, *(step.changes for step in self._gone_back)):
            self._drop(changes)
        self._way_forward, self._gone_back = {}, []

    def _drop(self, changes: dict[str, _Change]) -> None:
        for change in changes.values():
            self._copies.drop(change.before)

    def _list(self) -> _Listing:
        """The working folder is read only when it has changed."""
        with suppress(OSError):
            folder, changed_at = os.getcwd(), os.stat(os.curdir).st_mtime_ns
            if (folder, changed_at) != (self._listing.folder, self._listing.changed_at):
                names = (name for name in os.listdir(folder) if name[0] != "." and name != "__pycache__")
                self._listing = _Listing(folder, changed_at, {os.path.join(folder, name) for name in names})
        return self._listing


def _as_one(steps: list[_Step]) -> tuple[dict[str, _Change], set[str]]:
    """Also the paths that somebody changed between two of the steps. Those go back only as far as that."""
    changes: dict[str, _Change] = {}
    interrupted = set()
    for step in steps:
        for path, change in step.changes.items():
            earlier = changes.get(path)
            if earlier and earlier.after != change.before.stamp:
                interrupted.add(path)
                earlier = None
            changes[path] = replace(earlier or change, after=change.after)
    return changes, interrupted


def _only_copies(paths: list[str], changes: dict[str, _Change], left: dict[str, str], spares_new: bool) -> list[str]:
    """Those of `paths` into which a file that does not come back may have been moved or copied."""
    formers = {path: found for path in left if (found := changes[path].before.stamp) and found != FOLDER}
    lost = [found[1] for path, found in formers.items() if left[path] != _CHANGED or not changes[path].after]
    moved, smallest = set(formers.values()), min(lost, default=math.inf)
    return [
        path
        for path in paths
        if (now := changes[path].after)
        and (now in moved or now[1] >= smallest or (changes[path].before.stamp is None and (spares_new or lost)))
    ]


def _outermost(paths: Collection[str]) -> list[str]:
    every = set(paths)
    return sorted(shown_path(path) for path in every if os.path.dirname(path) not in every)
