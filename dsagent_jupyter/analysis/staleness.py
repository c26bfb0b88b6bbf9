"""Which cells' outputs no longer follow from the notebook, and which to run to mend that."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..domain.cells import NotebookCell
from ..domain.staleness import Cause, Stale
from .flow import RANDOM, Kind
from .history import History, Run, Version
from .reader import effects_of
from .slices import flow_of
from .syntax import same_code


@dataclass(frozen=True)
class _Expected:
    """What a fresh run of the notebook would have in a variable at some point."""

    cell: str
    version: Version | None
    """None if that cell has not run as it now reads."""


def stale_cells(history: History, cells: Sequence[NotebookCell]) -> list[Stale]:
    """In the notebook's order. Cells that have not run, and variables that no cell makes, are among them."""
    history.identify(cells)
    walk = _Walk(history, {cell.id for cell in cells})
    for cell in cells:
        if cell.kind == "code":
            walk.visit(cell)
    orphans = list(walk.finish())
    return [walk.found[cell.id] for cell in cells if cell.id in walk.found] + orphans


def with_later_versions(history: History) -> list[NotebookCell]:
    """The run history as a notebook. A console has no cells to edit, so there `x = 2` stands in for `x = 1`."""
    cells: list[NotebookCell] = []
    places: dict[frozenset[str], int] = {}
    for cell in history.as_notebook():
        run = history.latest[cell.id]
        is_definition = not run.origin.cell and run.wrote and run.read.keys().isdisjoint(run.wrote)
        place = places.setdefault(frozenset(run.wrote), len(cells)) if is_definition else len(cells)
        if place < len(cells) and run.read.keys() <= history.latest[cells[place].id].read.keys():
            cells[place] = cell
        else:
            cells.append(cell)
    return cells


def cells_to_run(history: History, cells: Sequence[NotebookCell], stale: Sequence[Stale]) -> list[str]:
    """The stale cells, what they must start from, and all that then follows from those."""
    code = [cell for cell in cells if cell.kind == "code"]
    flows = {cell.id: flow_of(cell, history) for cell in code}
    chosen = {item.cell for item in stale if item.is_outdated}
    while True:
        count = len(chosen)
        written = {name for cell in chosen for name in flows[cell].writes if not _is_import(history, name)}
        needed: set[str] = set()
        for cell in reversed(code):
            flow = flows[cell.id]
            if cell.id in chosen or flow.writes & needed:
                chosen.add(cell.id)
                needed -= flow.binds
                needed |= {n for n in flow.needs if n in written or not _is_at_hand(n, cell, code, history)}
        rewritten: set[str] = set()
        for cell in code:
            flow = flows[cell.id]
            if cell.id in chosen or (history.standing_run(cell.id) and (flow.needs | flow.writes) & rewritten):
                chosen.add(cell.id)
                rewritten |= {name for name in flow.writes if not _is_import(history, name)}
        if len(chosen) == count:
            return [cell.id for cell in code if cell.id in chosen]


def with_inputs(history: History, cells: Sequence[NotebookCell], wanted: Collection[str]) -> list[str]:
    """These cells and those that must run first, so that none works on its own result or on a later cell's."""
    code = [cell for cell in cells if cell.kind == "code"]
    chosen, flows = set(wanted), {cell.id: flow_of(cell, history) for cell in code}
    while True:
        before, needed = len(chosen), set[str]()
        rewritten = {name for cell in chosen.difference(wanted) for name in flows[cell].writes}
        for cell in reversed(code):
            flow = flows[cell.id]
            if cell.id in chosen or flow.writes & needed:
                chosen.add(cell.id)
                needs = (name for name in flow.needs - {RANDOM} if not _sets_anew(name, cell, history))
                needed -= flow.binds
                needed |= {name for name in needs if not _is_at_hand(name, cell, code, history)}
                needed |= {name for name in flow.needs & rewritten if not _is_import(history, name)}
        if len(chosen) == before:
            return [cell.id for cell in code if cell.id in chosen]


def _sets_anew(name: str, cell: NotebookCell, history: History) -> bool:
    """The cell was the last to change it, and only by setting keys that it now sets again."""
    run = history.last_changed_by(name)
    if run is None or run.failed or run is not history.standing_run(cell.id):
        return False
    then, now = (effects_of(source).overwrites.get(name) for source in (run.source, cell.source))
    return then is not None and now is not None and then <= now


class _Walk:
    def __init__(self, history: History, ids: set[str]) -> None:
        self.found: dict[str, Stale] = {}
        self._history = history
        self._ids = ids
        self._below = set(ids)
        self._expected: dict[str, _Expected] = {}
        self._sharers: dict[str, set[str]] = {}
        """In a fresh run, the other names that would hold each name's object."""

    def visit(self, cell: NotebookCell) -> None:
        history = self._history
        self._below.discard(cell.id)
        run = history.standing_run(cell.id)
        if run and same_code(run.source, cell.source):
            if reason := self._reason(run):
                self.found[cell.id] = Stale(cell.id, *reason)
                self._doubt_sharers(run.mutated, cell.id)
            self._expected |= {name: _Expected(cell.id, version) for name, version in run.wrote.items()}
            self._unshare(run.wrote.keys() - run.mutated)
            for name, others in run.shared.items():
                self._sharers.setdefault(name, set()).update(others)
            return
        flow = history.scope.flow(cell.source)
        if run or cell.id in history.taken_back:
            self.found[cell.id] = Stale(cell.id, Cause.EDITED if run else Cause.TAKEN_BACK)
        elif flow.writes:
            self.found[cell.id] = Stale(cell.id, Cause.NOT_RUN)
        self._doubt_sharers(flow.changes, cell.id)
        imports = effects_of(cell.source).imports
        for name in flow.binds | flow.may_bind | flow.changes | set(run.wrote if run else ()):
            if not (name in imports and _is_import(history, name)):
                self._expected[name] = _Expected(cell.id, None)
            elif name not in self._expected:
                self._expected[name] = _Expected(cell.id, history.version(name))

    def finish(self) -> Iterator[Stale]:
        """Compares the kernel with where the notebook ends."""
        for name, now in self._history.current.items():
            expected, run = self._expected.get(name), self._history.run_of(now)
            if name == RANDOM or name.startswith("_"):
                continue
            if expected is None:
                if run and now.content is not None and run.was_watched and not _is_import(self._history, name):
                    yield Stale("", Cause.ORPHAN, name)
            elif expected.version and not _are_alike(expected.version, now, self._is_shared(name, run)):
                self.found.setdefault(expected.cell, Stale(expected.cell, Cause.OVERWRITTEN, name))

    def _is_shared(self, name: str, run: Run | None) -> bool:
        return bool(self._sharers.get(name) or (run and name in run.shared))

    def _unshare(self, names: Iterable[str]) -> None:
        for name in names:
            for other in self._sharers.pop(name, ()):
                self._sharers.get(other, set()).discard(name)

    def _doubt_sharers(self, changed: Iterable[str], cell: str) -> None:
        self._expected |= {other: _Expected(cell, None) for name in changed for other in self._sharers.get(name, ())}

    def _is_above(self, run: Run) -> bool:
        return run.cell in self._ids and run.cell not in self._below

    def _reason(self, run: Run) -> tuple[Cause, str] | None:
        if run.unfinished:
            return Cause.STOPPED, min(run.unfinished)
        reasons = [(cause, name) for name in sorted(run.read) if (cause := self._input_fault(run, name))]
        return min(reasons, key=lambda reason: reason[0] is Cause.INPUT_STALE, default=None)

    def _input_fault(self, run: Run, name: str) -> Cause | None:
        seen, expected = run.read[name], self._expected.get(name)
        maker = self._history.run_of(seen)
        if run.number < self._history.reloaded.get(name, 0):
            return Cause.INPUT_CHANGED
        if expected is None:
            if maker is None or seen.content is None:
                return None
            return Cause.INPUT_LATE if maker.cell in self._below else Cause.INPUT_GONE
        if expected.version is None:
            return Cause.INPUT_STALE
        if not _are_alike(expected.version, seen, self._is_shared(name, run)):
            if maker and maker.cell == run.cell:
                return Cause.RAN_TWICE
            if maker is None or maker.number < expected.version.run or self._is_above(maker):
                return Cause.INPUT_CHANGED
            return Cause.INPUT_LATE if maker.cell in self._below else Cause.INPUT_GONE
        return Cause.INPUT_STALE if expected.cell in self.found and not _is_import(self._history, name) else None


def _are_alike(one: Version, other: Version, is_shared: bool) -> bool:
    """An equal copy will not do for an object that other variables hold too."""
    return one.content == other.content and not (is_shared and one.born != other.born)


def _is_import(history: History, name: str) -> bool:
    return history.scope.kinds.get(name) is Kind.IMPORT


def _is_at_hand(name: str, reader: NotebookCell, cells: list[NotebookCell], history: History) -> bool:
    """Whether the kernel holds what the cells above leave in it."""
    for cell in reversed(cells[: cells.index(reader)]):
        run = history.standing_run(cell.id)
        if run and name in run.wrote:
            return run.wrote[name].content == history.version(name).content
        if not run and name in history.scope.flow(cell.source).writes:
            return _is_import(history, name)
    return True
