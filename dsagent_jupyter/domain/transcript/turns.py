"""A transcript by turns, for taking some of them back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..edits import Change
from .entries import AnswerEntry, ChangeEntry, Entry, RequestEntry, StageEntry, StepEntry


@dataclass(frozen=True)
class PastTurn:
    request: RequestEntry
    rest: Sequence[Entry]

    @property
    def steps(self) -> list[str]:
        return [entry.id for entry in self.rest if isinstance(entry, StepEntry)]

    @property
    def inserted(self) -> list[str]:
        return [change.cell for change in self.changes if change.op == "insert"]

    @property
    def cells(self) -> list[str]:
        """All that it wrote below its request."""
        remarks = [entry.remark.id for entry in self.rest if isinstance(entry, StepEntry) and entry.remark]
        own = (entry for entry in self.rest if isinstance(entry, StageEntry | StepEntry | AnswerEntry))
        return [*(entry.id for entry in own if not (isinstance(entry, StepEntry) and entry.cell)), *remarks]

    @property
    def changes(self) -> list[Change]:
        return [entry.change for entry in self.rest if isinstance(entry, ChangeEntry)]

    @property
    def has_written(self) -> bool:
        return bool(self.cells or self.changes or self.steps)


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
        request = turn.request
        is_part = parts and not (request.status or request.ask) and request.workflow >= parts[-1].request.workflow
        if request.id == request_id or is_part:
            parts.insert(0, turn)
            if not request.continues:
                break
    return parts


def undoable(entries: Sequence[Entry]) -> list[PastTurn]:
    """The parts of the last request that did anything. Questions that ran nothing do not stand in its way."""
    for turn in latest_first(entries):
        if turn.has_written and not turn.request.ask:
            return [] if turn.request.status else with_earlier_parts(entries, turn.request.id)
    return []
