"""The agent of one IPython shell. It keeps a conversation per notebook, runs turns and shows them."""

import hashlib
import os
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ..agent.task import Task
from ..domain.cells import label
from ..domain.outcome import Outcome
from ..domain.transcript.entries import RequestEntry
from ..domain.transcript.turns import undoable
from ..domain.way_back import Undone
from ..errors import AgentError
from ..kernels import interrupts, jupyter_private
from ..kernels.jupyter_private.flushes import without_idle_flushes
from ..kernels.live import LiveKernel
from ..notebook import marks
from ..runtime.gateway import REQUESTS_KEPT
from ..runtime.memory import ProjectMemory
from ..runtime.session import Session
from ..runtime.settings import Settings
from ..runtime.side_question import SideQuestion
from ..store.database import StoreError
from ..store.place import Place
from ..store.record import Record
from .asking_anew import replacement_for
from .audience import Audience
from .panel.bridge import Bridge, Caller, caller_of_cell, sent_at
from .panel.notebook_link import NotebookLink
from .panel.protocol import RequestCell
from .panel.view import PanelView
from .replay import replay
from .widgets import frontend
from .widgets.inline import InlineView

_RECORDED = {
    "done": "Its cells follow below. To ask anew, change the request or add --again.",
    "unfinished": "This request was not finished; the cells that it wrote follow below. To ask anew, add --again.",
    "undone": "This request was undone. To ask anew, add --again.",
}


@dataclass
class NotebookConversation:
    """One notebook's conversation, and its panel if it has the lab extension."""

    session: Session
    panel: PanelView | None
    link: NotebookLink | None = None
    """The last that wrote cells."""
    working: NotebookLink | None = None
    """That of the work under way, which may change cells without writing any."""
    answered_aside: dict[str, SideQuestion] = field(default_factory=dict)

    def take_in_side_questions(self) -> None:
        """On the main thread, and not in the middle of a turn."""
        for key in list(self.answered_aside):
            self.answered_aside.pop(key).join_main()
            self.session.save()
            if self.panel:
                del self.panel.side[key]
                self.panel.redraw()


class NotebookAgent:
    def __init__(self, shell: Any, kernel: LiveKernel, bridge: Bridge) -> None:
        self.shell = shell
        self.kernel = kernel
        self.bridge = bridge
        self.chosen: dict[str, Any] = {}
        self.busy_with: dict[str, Any] | None = None
        """The message that started the running turn."""
        self.has_acted: set[tuple[str, str]] = set()
        """Commands that act only once, each with its cell."""
        self._conversations: dict[str, NotebookConversation] = {}
        self._overtaken: dict[str, tuple[str, str]] = {}
        """Cells whose queued runs are void: the tab that queued them, and until when."""
        self._sent: deque[dict[str, Any]] = deque(maxlen=REQUESTS_KEPT)
        self._lock = threading.Lock()

    @property
    def session(self) -> Session:
        return self.conversation_of(caller_of_cell(self.shell)).session

    def conversation_of(self, caller: Caller | None) -> NotebookConversation:
        key = caller.place.jupyter_session if caller else ""
        with self._lock:
            if key not in self._conversations:
                unseen = Record(Place(path=frontend.notebook_path(self.shell)))
                session = Session(self.kernel, caller.place if caller else None, self.chosen, record=unseen)
                session.gateway.sent = self._sent
                session.memory = ProjectMemory(session.store.home, session.redaction)
                panel = PanelView(self.bridge, session) if caller else None
                self._conversations[key] = NotebookConversation(session, panel)
            here = self._conversations[key]
        if caller:
            here.session.record.place = caller.place
        return here

    def refresh_panels(self) -> None:
        for here in list(self._conversations.values()):
            if here.panel:
                here.panel.send_all()

    def take_in_side_questions(self) -> None:
        for here in list(self._conversations.values()) if self.busy_with is None else ():
            here.take_in_side_questions()

    def link(self) -> NotebookLink | None:
        """To the notebook that the running cell is in, if it has the extension."""
        caller = caller_of_cell(self.shell)
        return NotebookLink(self.bridge, self.kernel, self.session, caller) if caller else None

    def is_in_batch(self) -> bool:
        link, cell = self.link(), jupyter_private.cell_id(self.shell)
        return bool(link and cell and link.is_in_batch(cell))

    def is_void(self, request: dict[str, Any]) -> bool:
        """Run All queues a turn's old cells before the changed request has had its chance to replace them."""
        client, until = self._overtaken.get((request.get("metadata") or {}).get("cellId", ""), ("", ""))
        return bool(client) and request["header"]["session"] == client and sent_at(request) < until

    def ask_from_cell(self, task: Task, mark: marks.Mark | None, again: bool, **flags: Any) -> None:
        """A `%%agent` cell: ask the model only if this is not the record of an earlier turn."""
        caller, fingerprint = caller_of_cell(self.shell), marks.fingerprint(task)
        cell_id = jupyter_private.cell_id(self.shell)
        again = again or bool(caller and caller.fields.get("again"))
        is_record = not again and not (caller and caller.fields.get("is_copy"))
        state = mark.state if is_record and mark and mark.fingerprint == fingerprint else None
        if state and (state == "done" or not caller or self.is_in_batch()):
            print(_RECORDED[state])
        elif caller:
            code = jupyter_private.current_request(self.shell)["content"]["code"]
            self.ask(task, RequestCell(id=cell_id, kind="code", source=code, mark=fingerprint), again, **flags)
        else:
            key = cell_id and hashlib.sha256(f"{os.getcwd()} {cell_id} {fingerprint}".encode()).hexdigest()
            if again or not key or not self._replay(key, cell_id, task.allow_risky):
                self.ask(task, None, again, key or None, **flags)

    def ask(self, task: Task, request: RequestCell | None, again: bool, key: str | None = None, **flags: Any) -> None:
        outcome = self.run_turn(task, request, flags, again, key=key)
        if not (outcome.success or outcome.is_waiting):
            raise AgentError(outcome.problem)

    def run_turn(
        self,
        task: Task,
        request: RequestCell | None,
        flags: dict[str, Any],
        again: bool,
        shows_inline: bool = True,
        key: str | None = None,
        instead_of: str = "",
    ) -> Outcome:
        """`instead_of` is an earlier request that has no cell in this notebook."""
        caller, session = caller_of_cell(self.shell), self.session
        fields = caller.fields if caller else {}
        self.take_in_side_questions()
        settings = session.settings_for(task.prompt, flags)
        session.prepare(settings, task)
        cell = request["id"] if request else jupyter_private.cell_id(self.shell)
        on_screen = fields.get("turn_cells", fields.get("replaces", []))
        history = self.kernel.recorder.history
        replacement = replacement_for(task, session, history, cell, on_screen, again, instead_of)
        replaces = [cell for cell in fields.get("replaces", ()) if replacement and cell in replacement.cells]
        asked_in = RequestEntry(cell=cell or None, notebook=caller.place.notebook if caller else "", key=key)
        with self.attending(settings, shows_inline, request, replaces) as audience:
            if task.pointed and audience.link:
                labels = {cell.id: label(cell.source) for cell in audience.link.screen() or ()}
                task = replace(
                    task, pointed=tuple(replace(p, label=labels[p.cell]) for p in task.pointed if p.cell in labels)
                )
            if replacement:
                replacement.is_in_batch = self.is_in_batch()
            events = session.turn(
                task, settings, audience.human, audience.link, audience.views, True, asked_in, replacement
            )
            (outcome,) = (event.outcome for event in events if event.outcome)
            if audience.inline and audience.link and audience.link.unwritten_answer:
                audience.inline.show_words(audience.link.unwritten_answer)
        return outcome

    def undo(self, shows_inline: bool = True) -> Undone | None:
        """None if there is nothing to undo."""
        session = self.session
        if not (turns := undoable(session.transcript.entries)):
            return None
        with self.attending(settings := session.settings(), shows_inline) as audience:
            undone = session.perform(session.undo(turns), settings, audience.human, audience.link)
            if audience.link:
                self.conversation_of(audience.link.caller).link = audience.link
                audience.link.take_back(turns)
                session.save()
        return undone

    @contextmanager
    def attending(
        self,
        settings: Settings,
        shows_inline: bool = True,
        request: RequestCell | None = None,
        replaces: Sequence[str] = (),
    ) -> Iterator[Audience]:
        """The frame of all that runs code: one piece of work at a time, with the user at its gates."""
        if self.busy_with is not None:
            raise AgentError("The agent cannot be asked from inside one of its own steps; use plain Python.")
        caller = caller_of_cell(self.shell)
        here, where = self.conversation_of(caller), frontend.detect(self.shell, settings.approve_with)
        audience = Audience(self.shell, where.attended, None, here.panel, None)
        with interrupts.deferred(), jupyter_private.without_comm_warnings(), ExitStack() as cleanup:
            cleanup.enter_context(without_idle_flushes())
            self.busy_with = jupyter_private.current_request(self.shell)
            cleanup.callback(self.take_in_side_questions)
            cleanup.callback(setattr, self, "busy_with", None)
            if here.panel:
                here.panel.start()
                cleanup.callback(here.panel.finish)
            if shows_inline:
                audience.inline = cleanup.enter_context(closing(InlineView(where, shows_steps=caller is None)))
            if audience.inline and where.widgets and where.attended and not caller:
                from .widgets.steer_box import SteerBox

                audience.box = cleanup.enter_context(closing(SteerBox(self.shell, here.session.inbox, audience.inline)))
            if caller and caller.client:
                audience.link = NotebookLink(self.bridge, self.kernel, here.session, caller, request, replaces)
                here.link = audience.link if request else here.link
                here.working = audience.link
                cleanup.callback(setattr, here, "working", None)
                cleanup.enter_context(jupyter_private.own_counts(self.shell))
                cleanup.callback(self._close_link, audience.link)
            yield audience

    def _close_link(self, link: NotebookLink) -> None:
        link.close()
        if link.request and link.began_at:
            void = [*link.replaces, *[link.request["id"]] * ("mark" in link.request)]
            self._overtaken.update(dict.fromkeys(void, (link.caller.client, link.began_at)))

    def _replay(self, key: str, cell_id: str, allow_risky: bool) -> bool:
        turn, session = [], self.session
        with suppress(StoreError):
            turn = session.store.turn_with_key(key)
        if not turn:
            return False
        if turn[0].status == "undone":
            print(_RECORDED["undone"])
            return True
        with self.attending(settings := session.settings()) as audience:
            assert audience.inline
            self.kernel.begin_turn()
            steps = replay(turn, cell_id, audience.inline, allow_risky, session.redaction())
            session.perform(steps, settings, audience.human)
        return True
