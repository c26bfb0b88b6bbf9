"""A client's work in one notebook. The client takes the model's place in the loop, for one round at each call.

Between calls nothing is suspended, so the user may do anything with the kernel. The client has a conversation of its
own, and so never hears what was said to the notebook's model; the transcript is the notebook's.
"""

import json
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ...agent import lifecycle
from ...agent.context import Window
from ...agent.conversation import Conversation
from ...agent.loop import Turn
from ...agent.requests import AskModel, Request, SearchSchema, Steps, relay
from ...agent.task import Task
from ...domain.answering.answers import Answer
from ...domain.events import Event, EventType
from ...domain.messages import Message, Reply, ToolCall, Usage
from ...domain.outcome import Outcome
from ...domain.text import as_data, encodable
from ...domain.tools import ToolResult
from ...domain.transcript import View
from ...domain.transcript.entries import RequestEntry
from ...domain.transcript.standing import open_findings
from ...domain.transcript.turns import PastTurn, latest_first
from ...runtime.driver import Human, OpenNotebook
from ...runtime.session import Session
from ...runtime.settings import Settings
from ...trust.earlier_outputs import earlier_outputs
from . import taking_back, tools

WINDOW = 10_000_000
"""The client minds its own context, so ours is never shortened."""
SINGLE_CHECKPOINTS = 10
"""Each keeps a version of the data alive, so later steps of a turn share one."""
_OTHERS_WORKED = "Another agent has run code in this kernel, so look again at any variable before you rely on it."
_UNDONE = "The user took back your last steps."
_NO_SCREEN = "The notebook is not open in JupyterLab: your steps leave no cells, and nobody can approve a risky one."


class _RoundIsOverError(Exception):
    """The loop asks for the next reply, which is the client's next call."""


@dataclass(frozen=True)
class Seat:
    """Where the user watches from."""

    human: Human | None
    notebook: OpenNotebook | None
    views: Sequence[View]
    remove_cells: Callable[[list[PastTurn]], None]


class Visit:
    def __init__(self, session: Session, client: str) -> None:
        self.session = session
        self.client = client
        self.conversation = Conversation()
        self.request = self._earlier = RequestEntry()
        self._turn: Turn | None = None
        self._is_new = False
        self._outcome: Outcome | None = None
        self._reply: Message | None = None

    @property
    def is_open(self) -> bool:
        """Its turn has not ended, and nothing has come after it."""
        last = next(latest_first(self.session.transcript.entries), None)
        return self._turn is not None and last is not None and last.request == self.request and not last.request.status

    def begin_anew(self, notebook_id: str) -> None:
        """The next call starts a turn, under the same heading if the last one only looked."""
        has_only_looked = self.is_open and not PastTurn(self.request, self.session.transcript.last_turn).has_written
        self._earlier, self._turn = self.request, None
        if not (has_only_looked and self.request.notebook == notebook_id):
            cell = str(uuid.uuid4()) if notebook_id else None
            self.request = RequestEntry(f"Steps by {self.client}", cell=cell, notebook=notebook_id, client=self.client)

    def call(self, tool: str, arguments: dict[str, Any], chosen: Settings, seat: Seat) -> Message:
        """Its result, with all else that the loop has to tell. It has not passed the gateway yet."""
        session, heard = self.session, list(self.conversation.messages)
        self._is_new, self._outcome = self._turn is None, None
        turn = self._turn = self._turn or self._open_turn(chosen, seat)
        if tool == tools.ANSWER.name:
            self._reply = Message("assistant", encodable(arguments["text"]))
        else:
            self._reply = Message("assistant", calls=(ToolCall(uuid.uuid4().hex, tool, json.dumps(arguments)),))
        if len(PastTurn(self.request, session.transcript.last_turn).steps) < SINGLE_CHECKPOINTS:
            session.kernel.begin_stage()
        steps = relay(lifecycle.run(_OneCall(turn, self._is_new)), partial(self._handle, turn, seat))
        session.inbox.open()
        try:
            with suppress(_RoundIsOverError):
                session.perform(steps, chosen, seat.human, seat.notebook, hear=partial(self._fold, seat.views))
        finally:
            session.inbox.close()
            session.save()
        known = set(map(id, heard))
        return self._result([m for m in self.conversation.messages if id(m) not in known], turn.task)

    def _open_turn(self, chosen: Settings, seat: Seat) -> Turn:
        session, turns = self.session, latest_first(self.session.transcript.entries)
        last = next(turns, None)
        mine = last if last and last.request.id == self._earlier.id else None
        notes = [
            _NO_SCREEN * (seat.notebook is None and (not self._earlier.client or bool(self._earlier.notebook))),
            _UNDONE * bool(mine and mine.request.status and mine.request != self._earlier),
            _OTHERS_WORKED * bool(self._earlier.client and last and not mine),
        ]
        task = Task(
            self.request.text,
            note="\n".join(filter(None, notes)),
            role=tools.ROLE,
            users_words="",
            hitl=chosen.hitl,
            inbox=session.inbox,
            is_attended=seat.human is not None,
            surroundings=session.project.surroundings(WINDOW),
            max_rounds=WINDOW,
            shares_values=chosen.share == "samples",
            notebook="edit" if seat.notebook else None,
            findings=open_findings(mine.rest) if mine and taking_back.is_unanswered(mine) else (),
            evidence=earlier_outputs(session.transcript),
        )
        self.conversation.unfinished = ""
        session.kernel.begin_turn()
        session.transcript.entries += [self.request] * (self.request is not self._earlier)
        turn = _ClientsTurn(self.conversation, task, Window(WINDOW))
        turn.actions.offer(tools.OWN)
        return turn

    def _handle(self, turn: Turn, seat: Seat, item: Event | Request | tools.ReadCard | tools.TakeBack) -> Steps[Any]:
        match item:
            case AskModel():
                reply, self._reply = self._reply, None
                if reply is None:
                    turn.rounds -= 1
                    raise _RoundIsOverError
                return Reply(reply, Usage())
            case SearchSchema(is_briefing=True):
                return "", False  # We do not know the request.
            case tools.ReadCard(path):
                with suppress(OSError, ValueError):
                    self.session.project.visible(path)
                    return self.session.files.card_of(path, self.session.kernel.variable_names())
                return None
            case tools.TakeBack():
                return (yield from self._take_back(turn, seat))
            case _:
                return (yield item)

    def _take_back(self, turn: Turn, seat: Seat) -> Steps[ToolResult]:
        work = taking_back.last_work(self.session.transcript.entries)
        if work is None or work.request.client != self.client:
            return ToolResult("There is nothing of yours to undo.", failed=True, is_data=False)
        undone = yield from taking_back.take_back(self.session, work, seat.remove_cells)
        self._tell_the_notebooks_model()
        if self.request.id == work.request.id:
            self.request = next(latest_first(self.session.transcript.entries)).request
        turn.tools.evidence[:] = [source for source in turn.tools.evidence if source.cell not in work.steps]
        turn.tools.findings = open_findings(self.session.transcript.last_turn)
        yield Event(EventType.NOTICE, str(undone))
        yield from turn.tell_of_the_kernel()
        if turn.task.shares_values:
            return ToolResult(str(undone))
        return ToolResult("Undone, but not in full." if undone.remains else "Undone.", is_data=False)

    def _fold(self, views: Sequence[View], event: Event) -> None:
        if event.type is EventType.AGENT_STARTED and not self._is_new:
            return
        if event.outcome:
            self._outcome, self._turn = event.outcome, None
            event = replace(event, outcome=replace(event.outcome, usage=None))  # type: ignore[arg-type]
        update = self.session.transcript.apply(event)
        for view in views if update.entries or update.activity else ():
            view(update)
        if event.type is EventType.CODE_EXECUTING:  # It may kill the kernel.
            self._tell_the_notebooks_model()
            self.session.save()

    def _tell_the_notebooks_model(self) -> None:
        theirs = self.session.conversation
        if theirs.messages and theirs.messages[-1].note != _OTHERS_WORKED:
            theirs.tell(_OTHERS_WORKED)

    def _result(self, news: list[Message], task: Task) -> Message:
        """In the order of events. With no result and no ending, it was an answer that is sent back."""
        results = [message for message in news if message.role == "tool"]
        parts = [message.content if message.role == "tool" else message.note for message in news]
        failed = not results or results[-1].failed
        if outcome := self._outcome:
            failed = not _is_answered(outcome)
            parts.append(_ending(outcome, task.shares_values))
        images = tuple(image for message in results for image in message.images)
        return Message("tool", "\n\n".join(filter(None, parts)), images=images, failed=failed)


class _ClientsTurn(Turn):
    def _notice_repeats(self, round_messages: list[Message]) -> None:
        """A client may look at the same thing as often as it likes."""


@dataclass
class _OneCall:
    """A turn that is taken up where the last call left it."""

    turn: Turn
    is_new: bool

    def __post_init__(self) -> None:
        self.conversation, self.task = self.turn.conversation, self.turn.task

    @property
    def rounds(self) -> int:
        return self.turn.rounds

    @property
    def usage(self) -> Usage:
        return self.turn.usage

    def work(self) -> Steps[Answer]:
        turn = self.turn
        if self.is_new:
            yield from turn.add_request()
        elif news := (yield from turn.tools.notebook.catch_up(turn.window.briefing_characters)):
            self.conversation.tell(as_data(news))
        return (yield from turn.answer())


def _is_answered(outcome: Outcome) -> bool:
    return outcome.success or outcome.is_waiting


def _ending(outcome: Outcome, shares_values: bool) -> str:
    """These texts are written for the user, so they may hold values."""
    if not _is_answered(outcome):
        return outcome.problem if shares_values else f"Stopped ({outcome.ending}). The user can read why."
    if shares_values:
        return f"The user is shown this answer:\n{as_data(outcome.answer)}"
    unverified = f" No output shows {', '.join(outcome.unverified)}." * bool(outcome.unverified)
    return f"The user is shown the answer, with its fields filled in.{unverified}"
