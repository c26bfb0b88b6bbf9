"""What still counts of a transcript, after all that was undone, replaced or rolled back."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..findings import Finding, after_step
from .entries import AnswerEntry, CellEntry, Entry, RequestEntry, StageEntry, StepEntry

_STOPPED = "# A step was stopped here. Below is the part that had finished; whatever the rest had done is not repeated."


def standing(entries: Sequence[Entry]) -> list[Entry]:
    """Requests, stages, steps, answers and the user's cells, in the order of running."""
    ordered: list[Entry] = []
    start, stands = 0, True
    for entry in entries:
        if isinstance(entry, RequestEntry):
            start, stands = len(ordered), not entry.status
        match entry:
            case CellEntry():
                ordered.insert(start, entry)
                start += 1
            case RequestEntry() | StageEntry(status="") | AnswerEntry(status="") if stands:
                ordered.append(entry)
            case StepEntry(cell=cell) if cell:
                ordered += [CellEntry(entry.text, "ok", entry.id, cell)] * (stands and entry.status == "ok")
            case StepEntry(status="ok") if stands:
                ordered += [entry.remark, entry] if entry.remark else [entry]
            case StepEntry(status="stopped", finished=str(finished)) if stands:
                ordered.append(replace(entry, text=f"{_STOPPED}\n{finished}".strip(), count=None, outputs=()))
    return ordered


def numbered_steps(entries: Sequence[Entry]) -> dict[int, StepEntry]:
    """The steps that stand, by a number that neither a rollback nor an undo changes."""
    ids = {entry.id for entry in standing(entries) if entry.status == "ok"}
    steps = (entry for entry in entries if isinstance(entry, StepEntry))
    return {number: step for number, step in enumerate(steps, 1) if step.id in ids}


def open_findings(entries: Iterable[Entry]) -> tuple[Finding, ...]:
    found: tuple[Finding, ...] = ()
    for entry in entries:
        if isinstance(entry, StepEntry) and entry.status == "ok":
            found = after_step(found, entry.findings, entry.sound)
    return found


def as_cells(entries: Sequence[Entry]) -> list[Entry]:
    """All the code that stands, as the ground that a new conversation starts on."""
    return [
        CellEntry(entry.text, cell=entry.id) if isinstance(entry, StepEntry) else entry
        for entry in standing(entries)
        if isinstance(entry, CellEntry | StepEntry)
    ]
