"""The cells of a notebook that some of its variables or cells need."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ..domain.cells import NotebookCell
from .flow import RANDOM, Flow, Scope
from .history import History
from .reader import effects_of
from .syntax import same_code


def flow_of(cell: NotebookCell, history: History, scope: Scope | None = None) -> Flow:
    """As the kernel saw it, if the cell has run as it now reads."""
    flow, run = (scope or history.scope).flow(cell.source), history.standing_run(cell.id)
    if not (run and run.was_watched and not run.failed and same_code(run.source, cell.source)):
        return flow
    reads, wrote = frozenset(run.read), frozenset(run.wrote)
    return Flow(reads, binds=wrote - reads, changes=wrote & reads, sets_up=flow.sets_up, saves_files=flow.saves_files)


def flows_of(
    cells: Sequence[NotebookCell], history: History, wrote: Mapping[str, Collection[str]] | None = None
) -> dict[str, Flow]:
    """`wrote` is what another kernel saw some of the cells write."""
    scope, flows = Scope(dict(history.scope.kinds)), {}
    for cell in cells:
        flow = flow_of(cell, history, scope)
        if wrote and cell.id in wrote and not history.standing_run(cell.id):
            changes = frozenset(wrote[cell.id]) - flow.binds | (flow.changes & {RANDOM})
            flow = replace(flow, may_bind=frozenset(), changes=changes, doubted=frozenset())
        flows[cell.id] = flow
        scope.learn(cell.source)
    return flows


def needed_cells(
    cells: Sequence[NotebookCell], flows: Mapping[str, Flow], kept: Collection[str] = (), names: Collection[str] = ()
) -> list[NotebookCell]:
    """Those that are `kept`, and all that a fresh kernel needs for them and for these `names`."""
    chosen: list[NotebookCell] = []
    needed, texts = set(names), set[str]()
    for cell in reversed(cells):
        flow, own_texts = flows[cell.id], effects_of(cell.source).texts
        saves_our_file = flow.saves_files and own_texts & texts
        if cell.id in kept or flow.writes & needed or saves_our_file or (chosen and flow.sets_up):
            chosen.append(cell)
            needed = (needed - flow.binds) | flow.needs
            texts |= own_texts
    return chosen[::-1]
