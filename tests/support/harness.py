"""Runs turns in this process: a real IPython shell, and the real client against the scripted server."""

from dataclasses import dataclass

from dsagent_jupyter.agent.task import Task
from dsagent_jupyter.domain.approvals import Action, Decision
from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.domain.transcript.turns import undoable
from dsagent_jupyter.kernels import interrupts
from dsagent_jupyter.kernels.live import LiveKernel
from dsagent_jupyter.kernels.step import Step
from dsagent_jupyter.runtime.session import Session

APPROVE, SKIP, REJECT = Decision(Action.APPROVE), Decision(Action.SKIP), Decision(Action.REJECT)


def edit(text):
    return Decision(Action.EDIT, text)


def feedback(text):
    return Decision(Action.FEEDBACK, text)


@dataclass
class Turn:
    events: list
    gates: list

    def __getattr__(self, name):
        return getattr(self.events[-1].outcome, name)

    def of(self, kind):
        return [event for event in self.events if event.type is kind]

    @property
    def ran(self):
        return [event.code for event in self.of(EventType.CODE_EXECUTING)]

    @property
    def results(self):
        return [event.result for event in self.events if event.result]


class Harness:
    def __init__(self, shell):
        self.shell = shell
        self.kernel = LiveKernel(shell)
        self.session = Session(self.kernel)

    def __getitem__(self, name):
        return self.shell.user_ns[name]

    def __contains__(self, name):
        return name in self.shell.user_ns

    def user_runs(self, code, cell_id=None):
        return self.shell.run_cell(code, store_history=True, cell_id=cell_id)

    def step(self, code):
        return self.kernel.execute(Step(code), None, lambda risk: False)

    def undo(self, decisions=None):
        waiting, session = list(decisions or ()), self.session
        human = None if decisions is None else lambda gate: waiting.pop(0)
        with interrupts.deferred():
            undone = session.perform(session.undo(undoable(session.transcript.entries)), session.settings(), human)
        assert not waiting, "a decision was never asked for"
        return undone

    def ask(
        self, prompt="Go.", decisions=None, ask_only=False, out=None, allow_risky=False, workflow=False, **settings
    ):
        gates, waiting = [], list(decisions or ())

        def human(gate):
            gates.append(gate)
            return waiting.pop(0)

        task = Task(prompt, ask_only=ask_only, out=out, allow_risky=allow_risky, is_workflow=workflow)
        with interrupts.deferred():
            events = list(
                self.session.turn(task, self.session.settings(**settings), None if decisions is None else human)
            )
        kinds = [event.type for event in events]
        assert kinds[0] is EventType.AGENT_STARTED and kinds.count(EventType.AGENT_STARTED) == 1
        assert kinds[-1] is EventType.AGENT_FINISHED and kinds.count(EventType.AGENT_FINISHED) == 1
        assert not waiting, "a decision was never asked for"
        return Turn(events, gates)
