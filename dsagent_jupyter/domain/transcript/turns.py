"""A transcript by turns, for taking some of them back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..cells import CellChange
from .entries import AnswerEntry, ChangeEntry, Entry, RequestEntry, StageEntry, StepEntry


@dataclass(frozen=True)
class PastTurn:
    request: RequestEntry
    rest: Sequence[Entry]

    @property
    def steps(self) -> list[str]:
        return [entry.id for entry in self.rest if isinstance(entry, StepEntry)]

    @property
    def cells(self) -> list[str]:
        """All that it wrote below its request."""
        remarks = [entry.remark.id for entry in self.rest if isinstance(entry, StepEntry) and entry.remark]
        return [*(entry.id for entry in self.rest if isinstance(entry, StageEntry | StepEntry | AnswerEntry)), *remarks]

    @property
    def changes(self) -> list[CellChange]:
        return [CellChange(e.cell, e.before, e.after) for e in self.rest if isinstance(e, ChangeEntry)]

    @property
    def has_written(self) -> bool:
        return bool(self.cells or self.changes)


def latest_first(entries: Sequence[Entry]) -> Iterator[PastTurn]:
    end = len(entries)
    for position in reversed(range(end)):
        if isinstance(request := entries[position], RequestEntry):
            yield PastTurn(request, entries[position + 1 : end])
            end = position


def with_earlier_parts(entries: Sequence[Entry], request_id: str) -> list[PastTurn]:
    """That turn and those that it went on from, in order. What was taken back in between is left out."""
    parts: list[PastTurn] = []
    for turn in latest_first(entries):
        if turn.request.id == request_id or (
            parts and not turn.request.status and turn.request.workflow >= parts[-1].request.workflow
        ):
            parts.insert(0, turn)
            if not turn.request.continues:
                break
    return parts


def undoable(entries: Sequence[Entry]) -> list[PastTurn]:
    """The parts of the last request that did anything. Questions that ran nothing do not stand in its way."""
    for turn in latest_first(entries):
        if turn.has_written and not turn.request.ask:
            return [] if turn.request.status else with_earlier_parts(entries, turn.request.id)
    return []
