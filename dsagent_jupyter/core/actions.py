"""Carries out the model's calls, each behind its gates."""

from collections.abc import Callable
from functools import partial
from typing import Any

from . import briefing, prompts
from .approvals import Action, Gate, GateKind
from .context import Window
from .conversation import Conversation
from .events import Event, EventType
from .execution import ExecutionResult
from .gates import pass_gate
from .messages import Message, ToolCall
from .notebook_tools import NotebookTools
from .outcome import interrupted, limit_reached
from .plan import Plan, PlanStep
from .requests import RunCode, Steps
from .task import Task
from .text import clip, fenced, one_line
from .tools import EDIT_CELL, READ_CELLS, RUN_CELL, UPDATE_PLAN, ToolResult, ToolSpec, code_of, plan_of, texts_of

MAX_TIMEOUTS = 2
Handler = tuple[Callable[[ToolCall], Any], Callable[[ToolCall, Any], Steps[bool]]]


class Actions:
    """Each handler records its call's result, and returns whether the reply's later calls still apply."""

    def __init__(self, conversation: Conversation, task: Task, window: Window) -> None:
        self.conversation = conversation
        self.task = task
        self.window = window
        self.notebook = NotebookTools(conversation, window.output_characters) if task.has_notebook else None
        self.tools: tuple[ToolSpec, ...] = (RUN_CELL, UPDATE_PLAN)
        self._handlers: dict[str, Handler] = {
            RUN_CELL.name: (code_of, self._run_cell),
            UPDATE_PLAN.name: (plan_of, self._update_plan),
        }
        if self.notebook:
            for tool, use in ((READ_CELLS, self.notebook.read), (EDIT_CELL, self.notebook.edit)):
                self.tools += (tool,)
                self._handlers[tool.name] = (partial(texts_of, tool), partial(self._use, use))
        if task.ask_only:
            self._handlers.clear()
        self.assigned: set[str] = set()
        self._plan_is_ours = False
        self._timeouts = 0
        self._notes: list[str] = []

    @property
    def awaits_plan(self) -> bool:
        return self.task.stops_at(GateKind.PLAN) and not self.conversation.plan_approved

    def perform(self, calls: tuple[ToolCall, ...]) -> Steps[None]:
        if self.awaits_plan:
            first_plan = next((call for call in calls if call.name == UPDATE_PLAN.name), None)
            calls = tuple(sorted(calls, key=lambda call: call is not first_plan))
        try:
            for call in calls:
                if not (yield from self._perform_one(call)):
                    break
        finally:
            self.conversation.close_open_calls()
            # The user's words travel as the user's, apart from results, which are only data.
            if self._notes:
                self.conversation.tell("\n".join(self._notes))
                self._notes.clear()

    def settle_plan(self) -> Steps[None]:
        """The model cannot tick a plan that it never saw."""
        if self._plan_is_ours and self.conversation.plan:
            yield from self._show_plan(self.conversation.plan.completed())

    def _perform_one(self, call: ToolCall) -> Steps[bool]:
        if call.name not in self._handlers:
            if self.task.ask_only:
                return self._refuse(call, prompts.NOT_RUN_ASK_ONLY)
            return self._refuse(call, prompts.UNKNOWN_TOOL.format(name=call.name, known=", ".join(self._handlers)))
        parse, handle = self._handlers[call.name]
        try:
            argument = parse(call)
        except ValueError as mistake:
            return self._refuse(call, str(mistake))
        return (yield from handle(call, argument))

    def _refuse(self, call: ToolCall, why: str) -> bool:
        self.conversation.messages.append(Message("tool", why, call_id=call.id, failed=True))
        return False

    def _use(self, tool: Callable[..., Steps[ToolResult]], call: ToolCall, arguments: list[Any]) -> Steps[bool]:
        result = yield from tool(*arguments)
        self.conversation.messages.append(Message("tool", result.text, call_id=call.id, failed=result.failed))
        if result.decision:
            self._pass_on(result.decision.action, result.decision.text, prompts.CODE_SKIPPED)
        return not result.failed

    def _update_plan(self, call: ToolCall, plan: Plan) -> Steps[bool]:
        before = self.conversation.plan
        if before is None or plan.adds_to(before):
            self.conversation.plan_approved = False
        self._plan_is_ours = False
        yield from self._show_plan(plan)
        result, unchanged = prompts.PLAN_NOTED, True
        if self.awaits_plan:
            unchanged = yield from self._approve_plan(plan)
            result = prompts.PLAN_APPROVED if self.conversation.plan_approved else prompts.PLAN_NOT_APPROVED
        self.conversation.messages.append(Message("tool", result, call_id=call.id, failed=self.awaits_plan))
        return unchanged

    def _show_plan(self, plan: Plan) -> Steps[None]:
        is_first = self.conversation.plan is None
        self.conversation.plan = plan
        if is_first:
            yield Event(EventType.PLAN_CREATED, plan=plan)
        yield Event(EventType.PLAN_UPDATED, plan=plan)

    def _approve_plan(self, plan: Plan, first_code: str = "") -> Steps[bool]:
        """True if the plan was approved as it stood."""
        decision = yield from pass_gate(Gate(GateKind.PLAN, plan.raw_text, first_code), plan)
        self.conversation.plan_approved = decision.action is not Action.FEEDBACK
        if decision.action is Action.APPROVE:
            yield Event(EventType.HITL_PLAN_APPROVED, decision.text, plan=plan)
        elif decision.action is Action.EDIT:
            edited = Plan.from_text(decision.text)
            self._plan_is_ours = False
            self._notes.append(prompts.PLAN_EDITED.format(plan=edited.raw_text))
            yield Event(EventType.HITL_PLAN_MODIFIED, plan=edited)
            yield from self._show_plan(edited)
        else:
            self._notes.append(prompts.FEEDBACK.format(text=decision.text))
        return decision.action is Action.APPROVE

    def _run_cell(self, call: ToolCall, code: str) -> Steps[bool]:
        if self.awaits_plan:
            plan = self.conversation.plan
            if plan is None:
                plan, self._plan_is_ours = Plan((PlanStep(one_line(self.task.prompt, 200)),)), True
                yield from self._show_plan(plan)
            if not (yield from self._approve_plan(plan, code)):
                return False
        edited = False
        if self.task.stops_at(GateKind.CODE):
            decision = yield from pass_gate(Gate(GateKind.CODE, code), code=code)
            if decision.action in (Action.SKIP, Action.FEEDBACK):
                self._pass_on(decision.action, decision.text, prompts.CODE_SKIPPED)
                return False
            if edited := decision.action is Action.EDIT:
                code = decision.text
                self._notes.append(prompts.CODE_EDITED.format(code=fenced(code)))
        yield Event(EventType.CODE_EXECUTING, code=code)
        result: ExecutionResult = yield RunCode(code)
        self._record(call, result)
        kind = EventType.CODE_SUCCESS if result.success else EventType.CODE_FAILED
        yield Event(kind, code=code, error=result.error or None, result=result)
        if result.stopped_by == "user":
            raise interrupted()
        if not result.success:
            yield from self._after_failure(code, result)
        return result.success and not edited

    def _record(self, call: ToolCall, result: ExecutionResult) -> None:
        limit = self.window.output_characters
        shown = "\n".join(part for part in (clip(result.output, limit), clip(result.error, limit // 2)) if part)
        known = self.conversation.variables
        # The model knows what its own code assigned; only the shape of a table is news.
        tables = {name: variable for name, variable in result.variables.items() if variable.columns}
        known_tables = {name: variable for name, variable in known.items() if name in tables}
        notes = [briefing.changes(tables, known_tables, self.task.prompt, self.window.briefing_characters // 2)]
        if not result.success:
            notes.append(result.aftermath or prompts.ROLLED_BACK)
            notes.append(prompts.TIMED_OUT if result.stopped_by == "timeout" else "")
        else:
            self.assigned.update(result.assigned)
        self.conversation.variables = result.variables
        self.conversation.messages.append(
            Message(
                "tool",
                shown or prompts.NO_OUTPUT,
                note="\n".join(note for note in notes if note),
                images=result.images,
                call_id=call.id,
                failed=not result.success,
            )
        )

    def _after_failure(self, code: str, result: ExecutionResult) -> Steps[None]:
        self._timeouts += result.stopped_by == "timeout"
        if self._timeouts >= MAX_TIMEOUTS:
            raise limit_reached("after two steps ran into `timeout`", 'raise it and ask to "continue"')
        if self.task.stops_at(GateKind.ERROR):
            decision = yield from pass_gate(Gate(GateKind.ERROR, result.error), code=code)
            if decision.action is not Action.APPROVE:
                self._pass_on(decision.action, decision.text, prompts.ERROR_SKIPPED)

    def _pass_on(self, action: Action, text: str, if_skipped: str) -> None:
        self._notes.append(if_skipped if action is Action.SKIP else prompts.FEEDBACK.format(text=text))
