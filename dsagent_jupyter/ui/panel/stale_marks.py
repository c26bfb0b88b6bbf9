"""Tells the lab extension which cells to mark. It needs no conversation, so it does not load the engine."""

from ...analysis.staleness import cells_to_run
from ...domain.cells import NotebookCell
from ...kernels.state.recorder import Recorder
from .protocol import ScreenCell, Staleness


def staleness(recorder: Recorder, screen: list[ScreenCell], wants_order: bool) -> Staleness:
    cells = [NotebookCell(cell["id"], cell["kind"], cell["source"]) for cell in screen]
    with recorder.lock:
        stale = recorder.stale(cells)
        to_run = cells_to_run(recorder.history, cells, stale) if wants_order else []
    return {"reasons": {item.cell: item.reason for item in stale if item.is_outdated}, "to_run": to_run}
