"""A client's undo. It may work for an hour without an answer, so it takes back one step at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile

from ...agent.requests import Steps
from ...domain.transcript.entries import AnswerEntry, ChangeEntry, Entry, StepEntry
from ...domain.transcript.turns import PastTurn, latest_first
from ...domain.way_back import Undone
from ...runtime.session import Session


def is_unanswered(turn: PastTurn) -> bool:
    return not turn.request.status and not any(isinstance(entry, AnswerEntry) for entry in turn.rest)


def last_work(entries: Sequence[Entry]) -> PastTurn | None:
    """The last step, the last edits, or all of an answered turn. Its request has a cell only if nothing else stays."""
    for turn in latest_first(entries):
        if turn.request.status or turn.request.ask or not (work := list(filter(_stands, turn.rest))):
            continue
        last = list(takewhile(_is_edit, reversed(work)))[::-1] or work[-1:]
        if len(last) == len(work) or not is_unanswered(turn):
            return PastTurn(turn.request, work)
        return PastTurn(replace(turn.request, cell=None), last)
    return None


def take_back(session: Session, work: PastTurn, remove_cells: Callable[[list[PastTurn]], None]) -> Steps[Undone]:
    transcript = session.transcript
    undone = yield from session.take_back([work])
    ids = {entry.id for entry in work.rest}
    turn = next(turn for turn in latest_first(transcript.entries) if turn.request.id == work.request.id)
    if all(entry.id in ids for entry in filter(_stands, turn.rest)):
        transcript.set_status(turn.request, "undone")
    else:
        for entry in (entry for entry in turn.rest if entry.id in ids):
            transcript.revise(replace(entry, status="undone"))
    remove_cells([work])
    return undone


def _stands(entry: Entry) -> bool:
    """A failed step stands too if its rollback left something."""
    if isinstance(entry, StepEntry) and entry.status == "failed":
        return bool(entry.aftermath)
    return isinstance(entry, StepEntry | ChangeEntry | AnswerEntry) and entry.status != "undone"


def _is_edit(entry: Entry) -> bool:
    return isinstance(entry, ChangeEntry) or (isinstance(entry, StepEntry) and bool(entry.cell))
