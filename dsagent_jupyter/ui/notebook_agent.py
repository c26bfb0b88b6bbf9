"""The agent of one IPython shell: it runs turns and shows them."""

from contextlib import closing
from functools import partial
from typing import Any

from ..core.approvals import Decision, Gate
from ..core.outcome import Outcome
from ..core.task import Task
from ..errors import AgentError
from ..kernels import interrupts
from ..kernels.live import LiveKernel
from ..runtime.session import Session
from . import frontend, gate_prompt
from .inline import InlineView


class NotebookAgent:
    def __init__(self, shell: Any, kernel: LiveKernel) -> None:
        self.shell = shell
        self.kernel = kernel
        self.session = Session(kernel)
        self._busy = False

    def ask(self, task: Task, **flags: Any) -> None:
        if self._busy:
            raise AgentError("The agent cannot be asked from inside one of its own steps; use plain Python.")
        self._busy = True
        try:
            with interrupts.deferred():
                outcome = self._run(task, flags)
        finally:
            self._busy = False
        if not outcome.success:
            raise AgentError(outcome.problem)

    def _run(self, task: Task, flags: dict[str, Any]) -> Outcome:
        settings = self.session.settings(**flags)
        view = InlineView(frontend.detect(self.shell, settings.approve_with))
        human = partial(self._decide, view) if view.frontend.attended else None
        with closing(view):
            for event in self.session.turn(task, settings, human):
                view.handle(event)
        assert event.outcome
        return event.outcome

    def _decide(self, view: InlineView, gate: Gate) -> Decision | None:
        if not view.frontend.widgets:
            view.clear_status()
            return gate_prompt.ask(gate)
        from .gate_widget import GateWidget

        return GateWidget(gate).ask(self.shell, view.take_slot())
