"""Which earlier work a request takes the place of."""

from itertools import takewhile

from ..agent.conversation import says_go_on
from ..agent.rewinding.replacement import Replacement
from ..agent.task import Task
from ..analysis.history import History
from ..domain.transcript.turns import latest_first, with_earlier_parts
from ..runtime.session import Session


def replacement_for(
    task: Task, session: Session, history: History, cell: str, on_screen: list[str], again: bool, request_id: str = ""
) -> Replacement | None:
    """`cell` holds the request, and `on_screen` are the cells that the notebook knows to have come from it."""
    conversation, entries = session.conversation, session.transcript.entries
    goes_on = conversation.is_continued_by(task.prompt) or conversation.resumes_workflow(task.prompt, task.is_workflow)
    if not again and (task.about or conversation.is_told_to_go_on(task.prompt) or (goes_on and not on_screen)):
        return None
    turns = [
        turn
        for turn in (latest_first(entries) if cell or request_id else ())
        if not turn.request.status and (turn.request.id == request_id or (cell and turn.request.cell == cell))
    ]
    if says_go_on(task.prompt) and turns and turns[0].request.continues:  # Only what "continue" did is done anew.
        parts = list(takewhile(lambda turn: turn.request.continues, turns))[::-1]
        first = with_earlier_parts(entries, parts[0].request.id)[0]
        return Replacement(
            parts, [cell for part in parts for cell in (*part.cells, *part.steps)], "", first.request.text
        )
    has_run = cell and any(run.origin.host == cell for run in history.latest.values())
    if not (turns or on_screen or has_run):
        return None
    is_same_request = bool(turns) and turns[0].request.text == task.prompt
    cells = [*on_screen, *(cell for turn in turns for cell in (*turn.cells, *turn.steps))]
    return Replacement(turns[::-1], cells, cell, is_same_request=is_same_request)
