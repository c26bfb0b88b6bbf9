"""The agent of one IPython shell. It keeps a conversation per notebook, runs turns and shows them."""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..agent import prompts
from ..agent.task import Task
from ..domain.approvals import Decision, Gate
from ..domain.events import Event
from ..domain.execution import Undone
from ..domain.outcome import Ending, Outcome
from ..errors import AgentError
from ..kernels import interrupts, jupyter_private
from ..kernels.live import LiveKernel
from ..notebook import marks
from ..runtime.memory import ProjectMemory
from ..runtime.session import Session
from ..store.database import StoreError
from .panel.bridge import Bridge, Caller, caller_of_cell, sent_at
from .panel.notebook_link import NotebookLink, RequestCell
from .panel.view import PanelView
from .replay import replay
from .widgets import frontend, gate_prompt
from .widgets.inline import InlineView


@dataclass
class NotebookConversation:
    """One notebook's conversation, and its panel if it has the lab extension."""

    session: Session
    panel: PanelView | None
    link: NotebookLink | None = None
    """Of its latest turn."""


class NotebookAgent:
    def __init__(self, shell: Any, kernel: LiveKernel) -> None:
        self.shell = shell
        self.kernel = kernel
        self.bridge = Bridge(shell)
        self.chosen: dict[str, Any] = {}
        self.busy_with: dict[str, Any] | None = None
        """The message that started the running turn."""
        self._conversations: dict[str, NotebookConversation] = {}
        self._undoable: tuple[NotebookConversation, str] | None = None
        """The conversation that ran the kernel's last turn, and the cell that asked for it."""
        self._overtaken: dict[str, tuple[str, str]] = {}
        """Cells whose queued runs are void: the tab that queued them, and until when."""
        self._lock = threading.Lock()

    @property
    def session(self) -> Session:
        return self.conversation_of(caller_of_cell(self.shell)).session

    def conversation_of(self, caller: Caller | None) -> NotebookConversation:
        key = caller.place.jupyter_session if caller else ""
        with self._lock:
            if key not in self._conversations:
                session = Session(self.kernel, caller.place if caller else None, self.chosen)
                session.memory = ProjectMemory(session.store.home, session.redaction)
                self._conversations[key] = NotebookConversation(
                    session, PanelView(self.bridge, session) if caller else None
                )
            here = self._conversations[key]
        if caller:
            here.session.record.place = caller.place
        return here

    def refresh_panels(self) -> None:
        for here in list(self._conversations.values()):
            if here.panel:
                here.panel.can_undo = self._can_undo(here)
                here.panel.send_all()

    def is_void(self, request: dict[str, Any]) -> bool:
        """Run All queues a turn's old cells before the changed request has had its chance to replace them."""
        client, until = self._overtaken.get((request.get("metadata") or {}).get("cellId", ""), ("", ""))
        return bool(client) and request["header"]["session"] == client and sent_at(request) < until

    def ask_from_cell(self, task: Task, mark: str | None, again: bool, **flags: Any) -> None:
        """A `%%agent` cell: ask the model only if this is not the record of an earlier turn."""
        caller, fingerprint = caller_of_cell(self.shell), marks.fingerprint(task)
        cell_id = frontend.cell_id(self.shell)
        again = again or bool(caller and caller.fields.get("again"))
        if mark == fingerprint and not again:
            print("Its cells follow below. To ask anew, change the request or add --again.")
        elif caller:
            code = jupyter_private.current_request(self.shell)["content"]["code"]
            self.ask(task, RequestCell(cell_id, "code", code, mark=fingerprint), **flags)
        else:
            key = cell_id and hashlib.sha256(f"{os.getcwd()} {cell_id} {fingerprint}".encode()).hexdigest()
            if again or not key or not self._replay(key, task.allow_risky):
                self.ask(task, key=key or None, **flags)

    def ask(self, task: Task, request: RequestCell | None = None, key: str | None = None, **flags: Any) -> None:
        outcome = self.run_turn(task, request, key, flags, shows_inline=True)
        if not outcome.success:
            raise AgentError(outcome.problem)

    def run_turn(
        self, task: Task, request: RequestCell | None, key: str | None, flags: dict[str, Any], shows_inline: bool
    ) -> Outcome:
        caller = caller_of_cell(self.shell)
        here = self.conversation_of(caller)
        with self.working(), ExitStack() as cleanup:
            settings = here.session.settings_for(task.prompt, flags)
            where = frontend.detect(self.shell, settings.approve_with)
            views: list[Any] = []
            inline = link = None
            if here.panel:
                here.panel.start()
                cleanup.callback(lambda panel: panel.finish(self._can_undo(here)), here.panel)
                views.append(here.panel)
            here.session.prepare(settings, task)  # Wrong settings must not cost the cell its earlier turn.
            cell_id = request.id if request else frontend.cell_id(self.shell)
            task = self._make_way(here, task, cell_id, bool(caller and caller.fields.get("replaces")))
            if shows_inline:
                inline = cleanup.enter_context(closing(InlineView(where, shows_steps=caller is None)))
                views.append(inline)
            if caller:
                here.link = link = NotebookLink(self.bridge, self.kernel, here.session, caller, request)
                cleanup.enter_context(jupyter_private.own_counts(self.shell))
                cleanup.callback(self._close_link, link)
                views.append(link)
            self._undoable = (here, cell_id)
            human = partial(self._decide, inline, here.panel) if where.attended else None

            def show(event: Event) -> None:
                for view in views:
                    view.handle(event)

            for event in here.session.turn(task, settings, human, link, show, key=key, cell=request and request.id):
                show(event)
        assert event.outcome
        return event.outcome

    def undo(self) -> Undone:
        caller = caller_of_cell(self.shell)
        here = self.conversation_of(caller)
        if not self._can_undo(here):
            raise AgentError("There is nothing to undo; only the last turn that this kernel ran can be taken back.")
        with self.working():
            self._undoable = None
            if here.link and caller:
                here.link.take_back(caller.client)
            undone = here.session.undo()
        self.refresh_panels()
        return undone

    def permit(self, allow_risky: bool = False) -> Callable[[str], bool]:
        """For recorded code, which runs outside a turn."""
        is_attended = frontend.detect(self.shell).attended
        return lambda risk: allow_risky or (is_attended and gate_prompt.permits(risk))

    def forget_last_turn(self) -> None:
        self._undoable = None
        self.refresh_panels()

    def _can_undo(self, here: NotebookConversation) -> bool:
        return self._undoable is not None and self._undoable[0] is here

    @contextmanager
    def working(self) -> Iterator[None]:
        if self.busy_with is not None:
            raise AgentError("The agent cannot be asked from inside one of its own steps; use plain Python.")
        self.busy_with = jupyter_private.current_request(self.shell)
        try:
            with interrupts.deferred():
                yield
        finally:
            self.busy_with = None

    def _make_way(self, here: NotebookConversation, task: Task, cell_id: str, replaces_cells: bool) -> Task:
        """A cell that asks anew starts from where it started before, so that no change is made twice."""
        conversation = here.session.conversation
        if replaces_cells:
            conversation.unfinished = ""  # The cells that it would go on from are about to leave.
        is_continuing = conversation.is_continued_by(task.prompt) or conversation.resumes_workflow(
            task.prompt, task.is_workflow
        )
        if cell_id and self._undoable == (here, cell_id) and not is_continuing:
            here.session.undo("replaced")
        return replace(task, note=prompts.ASKED_AGAIN) if replaces_cells else task

    def _close_link(self, link: NotebookLink) -> None:
        link.close()
        if link.request and link.began_at:
            void = [*link.caller.fields.get("replaces", ()), *([link.request.id] if link.request.mark else [])]
            self._overtaken.update(dict.fromkeys(void, (link.caller.client, link.began_at)))

    def _replay(self, key: str, allow_risky: bool) -> bool:
        turn = []
        with suppress(StoreError):
            turn = self.session.store.turn_with_key(key)
        if [entry.status for entry in turn if entry.kind == "end"][-1:] != [Ending.ANSWERED]:
            return False
        with self.working(), closing(InlineView(frontend.detect(self.shell))) as view:
            self._undoable = None
            self.kernel.begin_turn()
            replay(turn, self.kernel, view, self.session.settings().timeout, self.permit(allow_risky))
        return True

    def _decide(self, inline: InlineView | None, panel: PanelView | None, gate: Gate) -> Decision | None:
        """Ask in the cell and in the panel at once; the first answer settles both."""
        if inline and not inline.frontend.widgets:
            inline.clear_status()
            return gate_prompt.ask(gate)
        with ExitStack() as cleanup:
            if panel:
                panel.show_gate(gate)
                cleanup.callback(panel.show_gate, None)
            if inline:
                from .widgets.gate_widget import GateWidget

                return GateWidget(gate).ask(self.shell, inline.take_slot(), lambda: panel.decision if panel else None)
            while panel and panel.decision is None:
                with interrupts.allowed():
                    time.sleep(0.02)
            return panel.decision if panel else None
