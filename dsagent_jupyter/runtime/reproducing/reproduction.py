"""The code that reproduces a conversation: its steps as they now read, and the user's cells that they need."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...analysis import slices
from ...analysis.flow import Flow
from ...analysis.history import History
from ...analysis.syntax import own_code, same_code
from ...domain.cells import NotebookCell
from ...domain.transcript.entries import AnswerEntry, CellEntry, Entry, RequestEntry, StepEntry
from ...domain.transcript.standing import standing
from ..driver import LocalKernel
from ..session import Session

Screen = Sequence[NotebookCell] | None


@dataclass(frozen=True)
class Reproduction:
    entries: list[Entry]
    """In the notebook's order, each cell once."""
    cells: list[NotebookCell]
    """Those that are code."""
    flows: dict[str, Flow]

    @property
    def steps(self) -> dict[str, StepEntry]:
        return {entry.id: entry for entry in self.entries if isinstance(entry, StepEntry)}

    @property
    def _answers(self) -> list[str]:
        return [entry.id for entry in self.entries if isinstance(entry, AnswerEntry)]

    def needed(self) -> list[Entry]:
        ids = {cell.id for cell in slices.needed_cells(self.cells, self.flows, kept={*self.steps, *self._answers})}
        return [entry for entry in self.entries if entry.id in ids or not isinstance(entry, CellEntry)]


def reproduction(session: Session, screen: Screen = None) -> Reproduction:
    """The notebook on screen is the truth. Without one, the record of what ran stands in for it."""
    kernel, whole = session.kernel, session.whole_entries()
    history, entries = History(), standing(whole)
    if isinstance(kernel, LocalKernel):
        history = kernel.recorder.history
        entries += [CellEntry(c.code, cell=c.id, wrote=c.wrote) for c in kernel.recorder.untold() if not c.error]
    gone = {entry.id for entry in whole if isinstance(entry, StepEntry | AnswerEntry)} - {entry.id for entry in entries}
    entries = _each_once([e for e in entries if not (isinstance(e, CellEntry) and e.cell in gone)])
    if screen is not None:
        history.identify(screen)
        entries = _as_on_screen(entries, screen, session.record.place.notebook)
    code = [e for e in entries if isinstance(e, CellEntry | StepEntry) or (isinstance(e, AnswerEntry) and e.fields)]
    cells = [NotebookCell(e.id, "code", e.code if isinstance(e, AnswerEntry) else e.text) for e in code]
    wrote = {entry.id: entry.wrote for entry in code if isinstance(entry, CellEntry) and entry.wrote is not None}
    return Reproduction(entries, cells, slices.flows_of(cells, history, wrote))


def _each_once(entries: list[Entry]) -> list[Entry]:
    """A cell that ran again stays where it first ran, as it last read."""
    by_id: dict[str, Entry] = {}
    for entry in entries:
        if isinstance(entry, CellEntry) and entry.cell:
            if isinstance(earlier := by_id.get(entry.cell), AnswerEntry):
                continue
            entry = _as_edited(earlier, entry.text) if isinstance(earlier, StepEntry) else replace(entry, id=entry.cell)
        by_id[entry.id] = entry
    return list(by_id.values())


def _as_on_screen(entries: list[Entry], screen: Sequence[NotebookCell], notebook: str) -> list[Entry]:
    ids, texts = {cell.id for cell in screen}, {own_code(cell.source).strip() for cell in screen}
    known = {entry.id: entry for entry in entries}
    known |= {e.cell: e for e in reversed(entries) if isinstance(e, RequestEntry) and e.cell}
    shown: list[Entry] = []
    for cell in screen:
        entry, code = known.get(cell.id), own_code(cell.source)
        if isinstance(entry, StepEntry):
            shown.append(_as_edited(entry, code))
        elif entry and not isinstance(entry, CellEntry):
            shown.append(entry)
        elif cell.kind == "code" and code.strip():
            shown.append(entry if entry and entry.text == code else CellEntry(code, id=cell.id))
    # A conversation may have begun in another notebook, or with no extension to write its cells.
    requests = [entry for entry in entries if isinstance(entry, RequestEntry)]
    elsewhere: list[Entry] = []
    waiting: list[Entry] = []
    is_from_here = True
    for entry in entries if any(r.notebook != notebook and r.cell not in ids for r in requests) else ():
        if isinstance(entry, CellEntry):
            waiting += [entry] * (entry.id not in ids and entry.text.strip() not in texts)
            continue
        if isinstance(entry, RequestEntry):
            is_from_here = entry.notebook == notebook or entry.cell in ids
        elsewhere += [] if is_from_here or entry.id in ids else [*waiting, entry]
        waiting = []
    first_turn = next((n for n, entry in enumerate(shown) if not isinstance(entry, CellEntry)), len(shown))
    return [*shown[:first_turn], *elsewhere, *shown[first_turn:]]


def _as_edited(step: StepEntry, source: str) -> StepEntry:
    if same_code(step.text, source):
        return replace(step, text=source if step.status == "ok" else step.text)
    return StepEntry(source, "ok", step.id, is_edited=True)
