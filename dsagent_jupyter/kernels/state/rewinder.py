"""The kernel's side of going back. Whatever it does can itself be taken back, until a step runs."""

from collections.abc import Collection
from typing import Any

from ...agent.requests import BeginDetour, EndDetour, FindWayBack, GoBack, GoForward, Rewind
from ...analysis.effects import Effects
from ...analysis.history import ABSENT, Version
from ...analysis.way_back import find_way_back
from ...domain.way_back import WayBack
from ...errors import AgentError
from .checkpoint import Checkpoint
from .namespace import Namespace
from .recorder import Recorder
from .undo import UndoLog


class Rewinder:
    def __init__(self, namespace: Namespace, recorder: Recorder, undo_log: UndoLog) -> None:
        self._namespace = namespace
        self._recorder = recorder
        self._undo_log = undo_log
        self._before_going_back: _Moment | None = None
        self._before_detour: _Moment | None = None

    def settle(self) -> None:
        self._before_going_back = None

    def serve(self, request: Rewind) -> Any:
        with self._recorder.lock:
            match request:
                case FindWayBack():
                    return self._find(request)
                case GoBack(way):
                    self._go_back(way)
                case GoForward() if self._before_going_back:
                    self._before_going_back.return_to(wholly=True)
                    self.settle()
                case BeginDetour(cells):
                    flows = [self._recorder.history.scope.flow(cell.source) for cell in cells]
                    self._before_detour = self._now({name for flow in flows for name in flow.changes | flow.doubted})
                case EndDetour(keep) if self._before_detour:
                    self._before_detour.return_to(but_for=keep)
                    self._before_detour = None
        return None

    def _find(self, request: FindWayBack) -> WayBack:
        self._recorder.catch_up()
        self._undo_log.release(self._namespace.values)
        history = self._recorder.history
        hosted = (run for run in history.latest.values() if request.host and run.origin.host == request.host)
        cells = {*request.cells, *(run.step for run in hosted if run.cell not in history.taken_back)}
        return find_way_back(
            history,
            history.as_notebook() if request.notebook is None else request.notebook,
            cells,
            lambda name: self._undo_log.version_before(name, cells, history.version(name)),
            request.keeps_later_cells,
        )

    def _go_back(self, way: WayBack) -> None:
        history, values = self._recorder.history, self._namespace.values
        self._before_going_back = before = self._now(way.restore)
        versions = {n: self._undo_log.version_before(n, way.cells, history.version(n)) or ABSENT for n in way.restore}
        try:
            self._undo_log.take_back(way.restore, way.cells, values)
        except Exception as error:
            before.return_to(wholly=True)
            raise AgentError(
                f"The variables could not be restored ({type(error).__name__}); restart the kernel and run the cells "
                "that you want to keep."
            ) from None
        for name in way.unbind:
            values.pop(name, None)
        _put_back(self._recorder, versions | dict.fromkeys(way.unbind, ABSENT))
        history.take_back(way.cells)

    def _now(self, names: Collection[str]) -> "_Moment":
        self._recorder.catch_up()
        return _Moment(self._namespace, self._recorder, self._undo_log, names)


class _Moment:
    """Every binding, and the contents of some variables."""

    def __init__(self, namespace: Namespace, recorder: Recorder, undo_log: UndoLog, names: Collection[str]) -> None:
        self._namespace = namespace
        self._recorder = recorder
        self._undo_log = undo_log
        self._checkpoint = Checkpoint(namespace.values, namespace.bindings(), Effects(names=set(names)))
        self._versions = dict(recorder.history.current)
        self._taken_back = set(recorder.history.taken_back)
        self._parts = undo_log.parts

    def return_to(self, but_for: Collection[str] = (), wholly: bool = False) -> None:
        history, saved = self._recorder.history, self._checkpoint.bindings
        now, kept = self._namespace.bindings(), set(but_for)
        bound = {name: value for name, value in saved.items() if name not in kept}
        self._checkpoint.put_in_place(bound, now.keys() - saved.keys() - kept, spared=kept)
        lost = {name for name in self._checkpoint.unsaved if now.get(name) is saved.get(name)}
        earlier = {name: self._versions.get(name, ABSENT) for name in history.current.keys() - kept - lost}
        _put_back(self._recorder, {name: was for name, was in earlier.items() if was != history.version(name)})
        if wholly:
            history.taken_back, self._undo_log.parts = self._taken_back, self._parts


def _put_back(recorder: Recorder, versions: dict[str, Version]) -> None:
    recorder.history.put_back(versions, recorder.sights(versions))
