"""Gives a piece of work exactly one start and one finish event, however it ends."""

from functools import partial
from typing import Any, Protocol

from ..domain.answering.answers import Answer
from ..domain.events import Event, EventType
from ..domain.messages import Usage
from ..domain.outcome import Ending, Outcome, TurnEnded
from .conversation import Conversation
from .gates import Rejected
from .requests import Request, Steps, relay
from .task import Task


class Worker(Protocol):
    """One turn of the loop, or a workflow of many."""

    conversation: Conversation
    task: Task

    @property
    def rounds(self) -> int: ...

    @property
    def usage(self) -> Usage: ...

    def work(self) -> Steps[Answer]: ...


def run(worker: Worker, opening: Steps[None] | None = None, closing: Steps[None] | None = None) -> Steps[None]:
    """`opening` comes before anything is sent, and `closing` after the work, however that ended."""
    conversation = worker.conversation
    yield Event(EventType.AGENT_STARTED, worker.task.prompt)
    ending, answer, problem = Ending.ANSWERED, Answer(""), ""
    try:
        yield from opening or ()
        answer = yield from relay(worker.work(), partial(_keeping_asides, conversation))
        ending = Ending.WAITING if answer.is_question else ending
    except TurnEnded as end:
        ending, problem, answer = end.ending, str(end), end.report or answer
        if isinstance(end, Rejected) and worker.rounds:
            conversation.tell(end.note)
    conversation.awaits_reply = ending is Ending.WAITING
    if ending in (Ending.ANSWERED, Ending.WAITING, Ending.REJECTED):
        conversation.unfinished = ""
    else:
        yield Event(EventType.AGENT_ERROR, problem, error=problem)
    yield from closing or ()
    outcome = Outcome(
        ending,
        answer.shown,
        problem,
        conversation.plan,
        worker.rounds,
        worker.usage,
        answer.output,
        answer.unverified,
        answer.warnings,
    )
    yield Event(EventType.AGENT_FINISHED, problem or answer.shown, usage=worker.usage, outcome=outcome)


def _keeping_asides(conversation: Conversation, item: Event | Request) -> Steps[Any]:
    if isinstance(item, Event) and item.is_aside:
        conversation.asides.append(item.message)
    return (yield item)
