"""Setting the plan, and getting it approved."""

from ...domain.approvals import Action, Gate, GateKind
from ...domain.events import Event, EventType
from ...domain.messages import FEEDBACK
from ...domain.plan import Plan, PlanStep
from ...domain.text import one_line
from ...domain.tools import ToolResult
from .. import prompts
from ..conversation import Conversation
from ..gates import pass_gate
from ..requests import Steps
from ..task import Task


class Planning:
    def __init__(self, conversation: Conversation, task: Task, notes: list[str]) -> None:
        """What the user says at the gate is added to `notes`."""
        self.conversation = conversation
        self.task = task
        self._notes = notes
        self._is_ours = False

    @property
    def awaits_approval(self) -> bool:
        return self.task.stops_at(GateKind.PLAN) and not self.conversation.plan_approved

    def update(self, plan: Plan) -> Steps[ToolResult]:
        before = self.conversation.plan
        if before is None or plan.adds_to(before):
            self.conversation.plan_approved = False
        self._is_ours = False
        yield from self._show(plan)
        if not self.awaits_approval:
            return ToolResult(prompts.PLAN_NOTED, is_data=False)
        as_it_stood = yield from self._approve(plan)
        said = prompts.PLAN_APPROVED if self.conversation.plan_approved else prompts.PLAN_NOT_APPROVED
        return ToolResult(said, failed=self.awaits_approval, is_data=False, ends_reply=not as_it_stood)

    def clear_the_way(self, code: str) -> Steps[bool]:
        """Whether this code may go ahead. If the model offered no plan, the request stands in for one."""
        if not self.awaits_approval:
            return True
        plan = self.conversation.plan
        if plan is None:
            plan, self._is_ours = Plan((PlanStep(one_line(self.task.prompt, 200)),)), True
            yield from self._show(plan)
        return (yield from self._approve(plan, code))

    def settle(self) -> Steps[None]:
        """The model cannot tick a plan that it never saw."""
        if self._is_ours and self.conversation.plan:
            yield from self._show(self.conversation.plan.completed())

    def _show(self, plan: Plan) -> Steps[None]:
        is_first = self.conversation.plan is None
        self.conversation.plan = plan
        if is_first:
            yield Event(EventType.PLAN_CREATED, plan=plan)
        yield Event(EventType.PLAN_UPDATED, plan=plan)

    def _approve(self, plan: Plan, first_code: str = "") -> Steps[bool]:
        """True if the plan was approved as it stood."""
        decision = yield from pass_gate(Gate(GateKind.PLAN, plan.raw_text, first_code), plan)
        self.conversation.plan_approved = decision.action is not Action.FEEDBACK
        if decision.action is Action.APPROVE:
            yield Event(EventType.HITL_PLAN_APPROVED, decision.text, plan=plan)
        elif decision.action is Action.EDIT:
            edited = Plan.from_text(decision.text)
            self._is_ours = False
            self._notes.append(prompts.PLAN_EDITED.format(plan=edited.raw_text))
            yield Event(EventType.HITL_PLAN_MODIFIED, plan=edited)
            yield from self._show(edited)
        else:
            self._notes.append(FEEDBACK.format(text=decision.text))
        return decision.action is Action.APPROVE
