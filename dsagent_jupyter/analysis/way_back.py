"""How to get a kernel's variables back to what they would be without some cells."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from ..domain.cells import NotebookCell
from ..domain.way_back import WayBack
from .flow import RANDOM, Kind
from .history import ABSENT, History, Run, Version

Restorable = Callable[[str], Version | None]
"""The version that the checkpoint can give a name back, if it still describes that name."""


def find_way_back(
    history: History,
    notebook: Sequence[NotebookCell],
    cells: Collection[str],
    restorable: Restorable,
    keeps_later_cells: bool,
) -> WayBack:
    """With `keeps_later_cells` as the notebook is without `cells`, and otherwise as it was before them."""
    finder = _Finder(history, notebook, set(cells), keeps_later_cells)
    affected = finder.affected()
    restore = finder.restorable(affected, restorable)
    rest = affected - restore.keys() - {RANDOM}
    connections = {name for name in rest if history.scope.kinds.get(name) is Kind.CONNECTION and finder.existed(name)}
    doubted = {name for name in rest if all(name in run.doubted for run in finder.own if name in run.wrote)}
    left = connections | (rest & finder.merely_used())
    way = finder.replay(rest - left, restore)
    if doubted and (way.obstacles or way.needs_consent):  # A mere doubt is not worth that.
        way, left = finder.replay(rest - left - doubted, restore), left | doubted
    effects = dict.fromkeys(effect for run in finder.own for effect in run.effects)
    remains = (*(f"`{name}` may have changed, and cannot be put back" for name in sorted(left)), *effects)
    return replace(way, cells=tuple(cells), restore=tuple(sorted(restore)), remains=remains)


class _Finder:
    def __init__(
        self, history: History, notebook: Sequence[NotebookCell], cells: set[str], keeps_later_cells: bool
    ) -> None:
        history.identify(notebook)
        self._history = history
        self._ids = {cell.id for cell in notebook}
        self.own = history.runs_of(cells)
        own = {run.number for run in self.own}
        self._cells = cells | {run.cell for run in self.own}
        self._tainted: set[int] = set()
        """The runs whose results depend on those cells."""
        for run in history.runs[self.own[0].number :] if self.own else ():
            inputs = (v for name, v in run.read.items() if history.scope.kinds.get(name) is not Kind.IMPORT)
            if run.number in own or any(version.run in self._tainted for version in inputs):
                self._tainted.add(run.number)
        start = next((n for n, cell in enumerate(notebook) if cell.id in cells), None)
        # A cell that was there before the steps ran it counts as it ran before that.
        former = {run.cell: run.displaced for run in reversed(self.own)}
        standing = (history.source_run(cell.id) for cell in notebook)
        stood = (former[run.cell] if run and run.number in own else run for run in standing)
        runs = [(n, run) for n, run in enumerate(stood) if run]
        self._later = {
            run.cell for n, run in runs if (run.number in self._tainted if start is None else n > start)
        } - cells
        self._runs = [r for _, r in runs if r.cell not in cells and (keeps_later_cells or r.cell not in self._later)]

    def affected(self) -> set[str]:
        history = self._history
        written = {name for run in self.own for name in run.wrote}
        return {name for name in written if history.version(name).run in self._tainted}

    def merely_used(self) -> set[str]:
        """Where only a failed step goes back: what it is not known to have altered, such as a cursor."""
        if not all(run.altered for run in self.own):
            return set()
        altered = {other for run in self.own for name in run.altered for other in (name, *run.shared.get(name, ()))}
        return {name for run in self.own for name in run.wrote} - altered

    def existed(self, name: str) -> bool:
        return self._ancestry(name)[1].content is not None

    def restorable(self, affected: set[str], restorable: Restorable) -> dict[str, Version]:
        """An object goes back for all the names that hold it, or for none."""
        versions = {name: v for name in affected if (v := restorable(name)) and v.run not in self._tainted}
        while True:
            lacking = affected - versions.keys()
            tied = {
                other for run in self.own for name in lacking for other in run.shared.get(name, ())
            } & versions.keys()
            if not tied:
                return versions
            versions = {name: version for name, version in versions.items() if name not in tied}

    def replay(self, names: set[str], restored: dict[str, Version]) -> WayBack:
        targets, runs = set(names), list(self._runs)
        while True:
            chosen, unmade = self._slice(runs, targets, restored)
            made = {name for run in chosen for name in run.wrote}
            # A new object must be new for all the names that hold it.
            tied = {
                other
                for run in runs
                for name in targets & run.shared.keys()
                for other in run.shared[name]
                if other in made or (other in run.wrote and run.wrote[other].born == self._history.version(other).born)
            }
            lost = {name for name in unmade if not self.existed(name)}
            unfed = [run for run in chosen if run.cell in self._later and lost & run.read.keys()]
            if tied <= targets and not unfed:
                break
            targets |= tied
            runs = [run for run in runs if run not in unfed]
        obstacles = {name for name in unmade if name not in targets or name in made or self._lost_its_cell(name)}
        replayed = {run.cell for run in chosen} | self._cells
        discards = {name for name in targets if any(run.cell not in replayed for run in self._ancestry(name)[0])}
        return WayBack(
            replay=tuple(NotebookCell(run.cell, "code", run.source) for run in chosen),
            remake=tuple(sorted(targets & made)),
            unbind=tuple(sorted(targets - made)),
            later=tuple(run.cell for run in chosen if run.cell in self._later),
            seconds=sum(run.seconds for run in chosen),
            discards=tuple(sorted(discards)),
            obstacles=tuple(sorted(obstacles)),
        )

    def _slice(self, runs: list[Run], targets: set[str], restored: dict[str, Version]) -> tuple[list[Run], set[str]]:
        """The runs that make the targets anew, and the names that they need but none of them makes.

        An input is taken from the kernel only if it is as the run read it, and no run of the slice writes it.
        """
        written = set(targets)
        while True:
            chosen, needed = [], set(targets)
            for run in reversed(runs):
                if run.wrote.keys() & needed:
                    chosen.append(run)
                    needed -= run.wrote.keys()
                    needed |= {name for name in run.read if not self._is_at_hand(name, run, written, restored)}
            more = {name for run in chosen for name in run.wrote} - written
            if not more:
                return chosen[::-1], needed - {RANDOM}
            written |= more

    def _is_at_hand(self, name: str, run: Run, written: set[str], restored: dict[str, Version]) -> bool:
        now, kind = restored.get(name) or self._history.version(name), self._history.scope.kinds.get(name)
        if kind in (Kind.IMPORT, Kind.CONNECTION) and now.content is not None and now.run not in self._tainted:
            return name not in run.wrote
        return name not in written and now.content == run.read[name].content and now.run not in self._tainted

    def _ancestry(self, name: str) -> tuple[list[Run], Version]:
        """The runs that built the present value, and the last version that owes nothing to the cells."""
        runs: list[Run] = []
        version, clean, builds = self._history.version(name), None, True
        while (run := self._history.run_of(version)) and (builds or clean is None):
            if clean is None and run.number not in self._tainted:
                clean = version
            if builds and name not in run.doubted and run.previous[name].content != version.content:
                runs.append(run)
            builds = builds and name in run.read
            version = run.previous.get(name, ABSENT)
        return runs, clean or version

    def _lost_its_cell(self, name: str) -> bool:
        version = self._ancestry(name)[1]
        run = self._history.run_of(version)
        return version.content is not None and (run is None or run.cell not in self._ids or name in run.read)
