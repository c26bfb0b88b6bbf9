"""Has the roles take their turns in the one loop, under their names and within one budget."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ...agent.context import Window
from ...agent.conversation import Conversation
from ...agent.loop import Turn
from ...agent.requests import Request, Steps, relay
from ...agent.role import ModelKind, Role
from ...agent.task import Task
from ...domain.answering.answers import Answer
from ...domain.board import Author
from ...domain.events import Event, EventType
from ...domain.messages import Usage
from ...domain.outcome import Ending, TurnEnded

_ACTIVITIES = {
    Author.PLAN_MAKER: "Planning",
    Author.PLAN_REVIEWER: "Reviewing the plan",
    Author.REVIEWER: "Reviewing the stage",
    Author.CHECKER: "Checking the criteria",
    Author.REFLECTOR: "Rethinking the plan",
    Author.SUMMARY: "Writing the report",
}
_WORDS = {
    EventType.TEXT_DELTA,
    EventType.LLM_CALL_FINISHED,
    EventType.ANSWER_ACCEPTED,
    EventType.ANSWER_REJECTED,
}


class RoleTurns:
    def __init__(self, task: Task, windows: Mapping[ModelKind, Window]) -> None:
        self.task = task
        self.windows = windows
        self.rounds = 0
        self.usage = Usage()

    def turn(self, role: Role, conversation: Conversation, prompt: str, out: str | None = None, **fields: Any) -> Turn:
        task = replace(self.task, prompt=prompt, role=role, out=out, **fields)
        return Turn(conversation, task, self.windows[role.model])

    def question(self, role: Role, conversation: Conversation, asked: str, **fields: Any) -> Turn:
        """For a role that runs no code. The conversation holds the user's request; what we ask comes last."""
        turn = self.turn(role, conversation, self.task.prompt, note=asked, notebook=None, past_work=(), **fields)
        conversation.tell(turn.task.without_what_was_told(conversation.messages).instructions)
        return turn

    def play(self, author: Author, turn: Turn) -> Steps[Answer]:
        turn.usage = self.usage  # So that `max_cost` holds for the whole.
        rounds = turn.rounds
        steps = turn.work() if turn.task.role.runs_code else turn.answer()
        try:
            return (yield from relay(steps, partial(_signed, author, turn.task.output is not None)))
        except TurnEnded as end:
            if end.ending is Ending.INCOMPLETE and turn.task.output:
                cause = f"{author} sent three replies that were not in the form asked for"
                raise TurnEnded(end.ending, f'Incomplete: {cause}; ask to "continue", or use another model.') from None
            raise
        finally:
            self.usage, self.rounds = turn.usage, self.rounds + turn.rounds - rounds


def says(author: Author, content: str) -> Event:
    return Event(EventType.ROLE_REPORTED, content, author=author)


def _signed(author: Author, is_typed: bool, item: Event | Request) -> Steps[Any]:
    if isinstance(item, Event):
        only_looks = item.call is not None and author is not Author.CODER
        is_backstage = only_looks or (is_typed and item.type in _WORDS)
        message = _ACTIVITIES.get(author, "") if item.type is EventType.LLM_CALL_STARTED else item.message
        item = replace(item, message=message, author=author, backstage=is_backstage or None)
    return (yield item)
