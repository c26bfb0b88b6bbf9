"""Records every execution in the kernel, whoever asked for it.

After a cell it only glances at the variables that the cell names. The code is read when somebody asks.
"""

import re
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from ...analysis import staleness
from ...analysis.history import Execution, History, Origin, Run, Sight
from ...analysis.syntax import WORD, own_code
from ...domain.cells import NotebookCell
from ...domain.execution import CellRun
from ...domain.staleness import Stale
from .. import jupyter_private
from ..tracebacks import short_traceback
from .glance import ROOM, Glance, global_names
from .namespace import Namespace

ROOM_PER_CELL = 3 * ROOM
ROOM_PER_STEP = 20 * ROOM
REMEMBERED = 1000
_MAY_BIND_ANYTHING = re.compile(r"(?<![\w.])(globals|locals|exec|vars)\(|import \*|%(run|store|reset|xdel|pylab)")


class Recorder:
    def __init__(self, shell: Any, namespace: Namespace) -> None:
        self.lock = threading.RLock()
        """The lab extension asks on the control thread."""
        self.last_failure: CellRun | None = None
        """The user's most recent cell, if it failed."""
        self.is_ignored: Callable[[], bool] = lambda: False
        self._shell = shell
        self._namespace = namespace
        self._started = 0.0
        self._identities: dict[str, int] = {}
        self._parts: dict[str, set[int]] = {}
        self._holders: defaultdict[int, set[str]] = defaultdict(set)
        self._untold: deque[CellRun] = deque(maxlen=REMEMBERED)
        self._pending: deque[tuple[Execution, str]] = deque(self._before_we_came())
        self._present = self._watch("", namespace.bindings(), ROOM_PER_STEP).sights or {}
        self._history: History | None = None

    @property
    def history(self) -> History:
        with self.lock:
            if self._history is None:
                earlier = [execution.source for execution, _ in self._pending if execution.sights is None]
                self._history = History({name: sight for name, sight in self._present.items() if sight}, earlier)
            while self._pending:
                execution, error = self._pending.popleft()
                run = self._history.add(execution)
                if execution.source:
                    wrote = tuple(sorted(run.wrote)) if run.was_watched else None
                    self._untold.append(CellRun(execution.source, error, execution.origin.cell, wrote))
            return self._history

    def before_cell(self) -> None:
        self._started = time.monotonic()

    def after_cell(self, result: Any) -> None:
        source, error = own_code(result.info.raw_cell), _error_of(result)
        cell = result.info.cell_id or jupyter_private.cell_id(self._shell)
        if self.is_ignored() or not source.strip():
            return
        self.last_failure = CellRun(source, error, cell) if error else None
        execution = self._watch(source, (), ROOM_PER_CELL)
        seconds = time.monotonic() - self._started if self._started else 0.0
        did_not_start = result.error_before_exec is not None
        execution = replace(execution, origin=Origin(cell), failed=bool(error) or did_not_start, seconds=seconds)
        self._pending.append((execution, error))

    def after_step(self, source: str, compared: dict[str, bool], **facts: Any) -> tuple[Run, Execution]:
        seen = self._watch(source, [name for name, has_changed in compared.items() if has_changed], ROOM_PER_STEP)
        # A checkpoint files an object under the first name that led to it, so it cannot vouch for the others.
        compared = {name: changed for name, changed in compared.items() if changed or not seen.shares.get(name)}
        with self.lock:
            return self.history.add(execution := replace(seen, compared=compared, **facts)), execution

    def note_as_run(self, cell: str, source: str) -> None:
        """An answer's cell is written with its output, but goes stale like one that ran."""
        with self.lock:
            self.history.add(replace(self._watch(source, (), ROOM_PER_STEP), origin=Origin(cell)))

    def catch_up(self) -> None:
        """With what was bound by no cell, such as by a widget's callback. On the main thread only."""
        if names := self._rebound():
            self._pending.append((self._watch("", names, ROOM_PER_STEP), ""))

    def sights(self, names: Collection[str]) -> dict[str, Sight | None]:
        return {name: None for name in names if name.isidentifier()} | dict(
            self._watch("", names, ROOM_PER_STEP).sights or {}
        )

    def take_untold(self) -> tuple[CellRun, ...]:
        """The user's cells since the last call."""
        cells = self.untold()
        self._untold.clear()
        return cells

    def untold(self) -> tuple[CellRun, ...]:
        with self.lock:
            return tuple(self._untold) if self.history else ()

    def stale(self, cells: Sequence[NotebookCell] | None) -> list[Stale]:
        """Without `cells`, the run history stands in for the notebook."""
        with self.lock:
            history = self.history
            cells = staleness.with_later_versions(history) if cells is None else cells
            sources = {cell.id: cell.source for cell in cells}
            return [replace(item, source=sources.get(item.cell, "")) for item in staleness.stale_cells(history, cells)]

    def _watch(self, source: str, more: Iterable[str], room: int) -> Execution:
        namespace, sights = self._namespace, dict[str, Sight | None]()
        held: dict[str, frozenset[str]] = {}
        former: dict[str, set[str]] = {}
        pending = deque(dict.fromkeys([*WORD.findall(source), *more]))
        if _MAY_BIND_ANYTHING.search(source):
            pending += self._rebound()
        while pending:
            name = pending.popleft()
            is_there = name in namespace
            if name in sights or not (is_there or name in self._parts):
                continue
            glance = Glance(namespace.values[name], namespace.values, room > 0) if is_there else None
            sights[name] = glance.sight if glance else None
            former[name] = self._sharers(name)
            self._index(name, glance)
            pending += former[name] | self._sharers(name)
            room -= glance.cost if glance else 0
            for function in glance.functions if glance else ():
                names, root = frozenset(global_names(function.__code__)), function.__qualname__.partition(".")[0]
                held[root] = held.get(root, frozenset()) | names
                pending += names
        shares = {name: self._sharers(name) for name in sights}
        return Execution(source, sights=sights, shares=shares, former_shares=former, held_functions=held)

    def _sharers(self, name: str) -> set[str]:
        return {other for part in self._parts.get(name, ()) for other in self._holders[part]} - {name}

    def _index(self, name: str, glance: Glance | None) -> None:
        self._identities.pop(name, None)
        for part in self._parts.pop(name, ()):
            self._holders[part].discard(name)
            if not self._holders[part]:
                del self._holders[part]
        if glance:
            self._parts[name], self._identities[name] = glance.parts, glance.sight.identity
            for part in glance.parts:
                self._holders[part].add(name)

    def _rebound(self) -> list[str]:
        now = self._namespace.bindings()
        differing = [name for name, value in now.items() if self._identities.get(name) != id(value)]
        return [*differing, *(self._identities.keys() - now.keys())]

    def _before_we_came(self) -> Iterable[tuple[Execution, str]]:
        sources, last = self._shell.history_manager.input_hist_raw[1:], self._shell.last_execution_result
        if jupyter_private.is_in_counted_cell(self._shell):
            sources = sources[:-1]  # That is the cell which is loading us; it is recorded when it ends.
        for source in sources[-REMEMBERED:]:
            error = _error_of(last) if last and last.info and source == last.info.raw_cell.rstrip("\n") else ""
            if (source := own_code(source)).strip():
                self.last_failure = CellRun(source, error) if error else None
                yield Execution(source, failed=bool(error)), error


def _error_of(result: Any) -> str:
    error = result.error_in_exec if result.error_before_exec is None else result.error_before_exec
    return "" if error is None else short_traceback(error)
