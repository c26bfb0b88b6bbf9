"""A question that is answered while the kernel is busy: on a copy of the conversation, touching no variable."""

from collections.abc import Collection, Generator
from copy import copy
from dataclasses import replace
from typing import Any, cast

from ..agent import prompts
from ..agent.requests import FillFields, FindOutdated, Query
from ..agent.task import Task
from ..domain.answering.receipt import Filled
from ..domain.events import Event
from ..domain.execution import KernelState
from ..domain.transcript import Transcript, View
from ..domain.transcript.entries import AnswerEntry
from ..store.record import Record
from .driver import Kernel, LocalKernel, Notebook
from .recording import Recording
from .session import Session


class SideQuestion(Session):
    def __init__(self, main: Session) -> None:
        conversation = replace(main.conversation, messages=list(main.conversation.messages), asides=[])
        conversation.close_open_calls(prompts.STILL_RUNNING)
        record = Record(main.record.place, conversation, Transcript(list(main.transcript.entries)), main.record.id)
        super().__init__(cast(Kernel, _BusyKernel(main)), None, main.chosen, main.store, record)
        self.gateway, self._opening, self._main = main.gateway, copy(main._opening), main
        self._recording = _Unsaved(main.store, main.redaction)

    def ask(self, task: Task, notebook: Notebook, view: View) -> Generator[Event, None, None]:
        """Nobody answers its gates, so a provider that needs the user's word ends it before anything is sent."""
        role = replace(task.role, has_external_tools=False)
        task = replace(task, ask_only=True, role=role, note=prompts.KERNEL_BUSY)
        return self.turn(task, self.settings(), lambda _: None, notebook, [view])

    def join_main(self) -> None:
        """Between the turns of the conversation that it came from."""
        main, turn = self._main, self.transcript.last_turn
        if main.record.id != self.record.id:
            return
        main.transcript.entries += turn
        ours, theirs = self.conversation, main.conversation
        theirs.has_stayed_home = ours.has_stayed_home and theirs.has_stayed_home is not False
        if answer := next((entry.text for entry in turn if isinstance(entry, AnswerEntry)), ""):
            theirs.shares_values |= ours.shares_values
            theirs.tell(prompts.ASKED_MEANWHILE.format(question=turn[0].text, answer=answer))


class _Unsaved(Recording):
    """The copy has its original's id, and must not be stored under it."""

    def save(self, record: Record, in_haste: bool = False) -> str:
        return ""


class _BusyKernel:
    """What an explanation needs of a kernel, from what was last known of it."""

    def __init__(self, main: Session) -> None:
        self._main = main

    def begin_turn(self, continues: bool = False) -> None:
        pass

    def variable_names(self) -> Collection[str]:
        return list(self._main.conversation.variables)

    def observe(self, prompt: str, budget: int) -> KernelState:
        return KernelState(self._main.conversation.variables)

    def stale(self, notebook: object) -> list[Any]:
        return []

    def query(self, request: Query) -> list[Any]:
        if isinstance(request, FillFields):
            return [Filled(error="the kernel is busy, so use no fields") for _ in request.fields]
        kernel = self._main.kernel
        assert isinstance(request, FindOutdated) and isinstance(kernel, LocalKernel)
        with kernel.recorder.lock:
            return [step for step in request.steps if kernel.recorder.history.has_moved_on(step, request.ignores_steps)]
