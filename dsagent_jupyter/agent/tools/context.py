"""What the tools of one turn share."""

from ...domain.approvals import Action, Decision, Gate, GateKind
from ...domain.messages import FEEDBACK, Usage
from ...domain.text import fenced
from ...domain.tools import ToolResult
from ...trust.sharing import Sharing
from .. import prompts
from ..context import Window
from ..conversation import Conversation
from ..gates import pass_gate
from ..requests import Steps
from ..task import Task
from .known_cells import KnownCells
from .planning import Planning

NOT_RUN = ToolResult(prompts.NOT_RUN, failed=True, is_data=False)


class ToolContext:
    def __init__(self, conversation: Conversation, task: Task, window: Window) -> None:
        self.conversation = conversation
        self.task = task
        self.window = window
        self.sharing = Sharing(task.shares_values)
        self.evidence = list(task.evidence)
        self.assigned: set[str] = set()
        self.findings = task.findings
        self.markdown_files: dict[str, None] = {}
        self.timeouts = 0
        self.has_edited = False
        self.usage = Usage()
        """Of the model and of the tools."""
        self.notes: list[str] = []
        """What the user said at the gates, for the model."""
        self.afterwards: list[Steps[None]] = []
        """What follows once the calls' results are on record, and may end the turn."""
        self.planning = Planning(conversation, task, self.notes)
        self.notebook = KnownCells(conversation, self.sharing)

    def approved(self, gate: Gate, shown: str) -> Steps[str | None]:
        """The code or arguments to go ahead with, after the plan's gate and the code's; None if none."""
        if not (yield from self.planning.clear_the_way(shown)):
            return None
        if not self.task.stops_at(GateKind.CODE):
            return gate.subject
        decision = yield from pass_gate(gate, code=shown)
        if decision.action is Action.EDIT:
            self.notes.append(prompts.CODE_EDITED.format(code=fenced(self.sharing.code(decision.text))))
            return decision.text
        if decision.action is not Action.APPROVE:
            self.pass_on(decision, prompts.CODE_SKIPPED)
        return gate.subject if decision.action is Action.APPROVE else None

    def error_gate(self, code: str, error: str) -> Steps[None]:
        if self.task.stops_at(GateKind.ERROR):
            decision = yield from pass_gate(Gate(GateKind.ERROR, error), code=code)
            if decision.action is not Action.APPROVE:
                self.pass_on(decision, prompts.ERROR_SKIPPED)

    def pass_on(self, decision: Decision, if_skipped: str) -> None:
        self.notes.append(if_skipped if decision.action is Action.SKIP else FEEDBACK.format(text=decision.text))
