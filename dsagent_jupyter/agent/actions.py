"""Carries out the model's calls, each behind its gates."""

import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import groupby

from ..domain.approvals import Action, Decision, Gate, GateKind
from ..domain.events import Event, EventType
from ..domain.execution import ExecutionResult
from ..domain.messages import FEEDBACK, Message, ToolCall
from ..domain.outcome import TurnEnded, interrupted, limit_reached
from ..domain.text import clip, fenced
from ..domain.tools import (
    EDIT_CELL,
    READ_CELLS,
    READ_ONLY,
    RUN_CELL,
    UPDATE_PLAN,
    ToolResult,
    ToolSpec,
    code_of,
    plan_of,
    target_of,
    texts_of,
)
from ..trust.receipts import Evidence
from ..trust.sharing import Sharing
from . import briefing, prompts
from .context import Window
from .conversation import Conversation
from .gates import pass_gate
from .requests import RunCode, Steps
from .task import Task
from .tools import inspection
from .tools.external import NOT_RUN, ExternalTools
from .tools.notebook_tools import NotebookTools
from .tools.planning import Planning

MAX_TIMEOUTS = 2
Handler = Callable[[ToolCall], Steps[ToolResult]]
"""Raises ValueError at once if the call's arguments are wrong."""


class Actions:
    def __init__(self, conversation: Conversation, task: Task, window: Window) -> None:
        self.conversation = conversation
        self.task = task
        self.window = window
        self.assigned: set[str] = set()
        self.evidence = list(task.evidence)
        self.sharing = Sharing(task.shares_values)
        self._notes: list[str] = []
        self.planning = Planning(conversation, task, self._notes)
        self._timeouts = 0
        self._afterwards: Steps[None] | None = None
        """What follows once a call's result is on record, and may end the turn."""
        self._handlers: dict[str, tuple[ToolSpec, Handler]] = {}
        self._offer(RUN_CELL, lambda call: self._run_cell(code_of(call)))
        self._offer(UPDATE_PLAN, lambda call: self.planning.update(plan_of(call)))
        self.notebook = notebook = NotebookTools(conversation, window.output_characters, self.sharing, self.evidence)
        if task.notebook:
            self._offer(READ_CELLS, lambda call: notebook.read(*texts_of(READ_CELLS, call)))
        if task.notebook == "edit":
            self._offer(EDIT_CELL, lambda call: notebook.edit(*texts_of(EDIT_CELL, call)))
        for tool in READ_ONLY:
            self._offer(tool, partial(self._inspect, tool))
        self._handlers = {name: pair for name, pair in self._handlers.items() if pair[0] in task.role.tools}
        self._external = ExternalTools(task, window.output_characters, self.sharing, self.evidence, self._approved)

    @property
    def tools(self) -> tuple[ToolSpec, ...]:
        return (*(tool for tool, _ in self._handlers.values()), *self._external.offered.values())

    def offer_external(self, tool: ToolSpec) -> None:
        self._external.offered[tool.name] = tool

    def perform(self, calls: tuple[ToolCall, ...]) -> Steps[None]:
        if self.planning.awaits_approval:
            first_plan = next((call for call in calls if call.name == UPDATE_PLAN.name), None)
            calls = tuple(sorted(calls, key=lambda call: call is not first_plan))
        try:
            for together, run in groupby(calls, self._external.may_run_together):
                for group in [tuple(run)] if together else [(call,) for call in run]:
                    results = yield from self._perform_group(group)
                    for call, result in zip(group, results, strict=True):
                        self._record(call, result)
                    afterwards, self._afterwards = self._afterwards, None
                    yield from afterwards or ()
                    if not self.task.role.has_independent_calls and any(r.failed or r.ends_reply for r in results):
                        return
        finally:
            self.conversation.close_open_calls()
            # The user's words travel as the user's, apart from results, which are only data.
            if self._notes:
                self.conversation.tell("\n".join(self._notes))
                self._notes.clear()

    def _offer(self, tool: ToolSpec, handler: Handler) -> None:
        self._handlers[tool.name] = (tool, handler)

    def _record(self, call: ToolCall, result: ToolResult) -> None:
        self.conversation.messages.append(
            Message(
                "tool",
                result.text,
                result.note,
                result.images,
                call_id=call.id,
                failed=result.failed,
                is_data=result.is_data,
            )
        )
        if result.decision:
            self._pass_on(result.decision, prompts.CODE_SKIPPED)

    def _perform_group(self, calls: tuple[ToolCall, ...]) -> Steps[list[ToolResult]]:
        """Only external tools come several at a time."""
        if self.task.ask_only:
            return [replace(NOT_RUN, text=prompts.NOT_RUN_ASK_ONLY)] * len(calls)
        if calls[0].name not in self._external.offered:
            return [(yield from self._perform_own(calls[0]))]
        finished = yield from self._external.perform(calls)
        self._afterwards = self._after_tools([each.event for each in finished if each.event])
        return [each.result for each in finished]

    def _perform_own(self, call: ToolCall) -> Steps[ToolResult]:
        if call.name not in self._handlers:
            known = ", ".join(tool.name for tool in self.tools)
            return replace(NOT_RUN, text=prompts.UNKNOWN_TOOL.format(name=call.name, known=known))
        try:
            steps = self._handlers[call.name][1](call)
        except ValueError as mistake:
            return replace(NOT_RUN, text=str(mistake))
        return (yield from steps)

    def _approved(self, gate: Gate, shown: str) -> Steps[str | None]:
        """The code or arguments to go ahead with, after the plan's gate and the code's; None if none."""
        if not (yield from self.planning.clear_the_way(shown)):
            return None
        if not self.task.stops_at(GateKind.CODE):
            return gate.subject
        decision = yield from pass_gate(gate, code=shown)
        if decision.action is Action.EDIT:
            self._notes.append(prompts.CODE_EDITED.format(code=fenced(self.sharing.code(decision.text))))
            return decision.text
        if decision.action is not Action.APPROVE:
            self._pass_on(decision, prompts.CODE_SKIPPED)
        return gate.subject if decision.action is Action.APPROVE else None

    def _after_tools(self, events: list[Event]) -> Steps[None]:
        yield from events
        for event in events:
            if event.error is not None:
                yield from self._error_gate(event.code or "", event.error)

    def _inspect(self, tool: ToolSpec, call: ToolCall) -> Steps[ToolResult]:
        return inspection.look(tool, target_of(tool, call), self.task.shares_values, self.window.output_characters)

    def _run_cell(self, proposed: str) -> Steps[ToolResult]:
        code = yield from self._approved(Gate(GateKind.CODE, proposed), proposed)
        if code is None:
            return NOT_RUN
        step = str(uuid.uuid4())
        endings: list[TurnEnded] = []
        yield Event(EventType.CODE_EXECUTING, code=code, step=step)
        result: ExecutionResult = yield RunCode(code, partial(self._permit, code, endings))
        if result.success:
            self.assigned.update(result.assigned)
            self.evidence.append(Evidence("\n".join([result.output, *result.changes]), code, step))
        self._afterwards = self._after_step(code, step, result, endings)
        return replace(self._observation(proposed, result), ends_reply=code != proposed)

    def _permit(self, code: str, endings: list[TurnEnded], risk: str) -> Steps[bool]:
        """The step has paused just before something risky. It must unwind before the turn can end."""
        if self.task.allow_risky:
            return True
        try:
            decision = yield from pass_gate(Gate(GateKind.RISK, risk), code=code)
        except TurnEnded as ending:
            endings.append(ending)
            return False
        return decision.action is Action.APPROVE

    def _observation(self, code: str, result: ExecutionResult) -> ToolResult:
        sharing, limit = self.sharing, self.window.output_characters
        parts = (
            result.output and sharing.output(clip(result.output, limit)),
            sharing.error(clip(result.error, limit // 2)),
            result.hint * sharing.values,
        )
        known, now = self.conversation.variables, sharing.variables(result.variables, code)
        # The model knows what its own code assigned; only the shape of a table is news.
        tables = {name: variable for name, variable in now.items() if variable.columns or not sharing.values}
        known_tables = {name: variable for name, variable in known.items() if name in tables}
        news = briefing.changes(tables, known_tables, self.task.prompt, self.window.briefing_characters // 2)
        self.conversation.variables = now
        return ToolResult(
            "\n".join(part for part in parts if part) or prompts.NO_OUTPUT,
            not result.success,
            note=briefing.after_step(result, news, sharing.values),
            images=result.images if sharing.values else (),
        )

    def _after_step(self, code: str, step: str, result: ExecutionResult, endings: list[TurnEnded]) -> Steps[None]:
        kind = EventType.CODE_SUCCESS if result.success else EventType.CODE_FAILED
        yield Event(kind, code=code, step=step, error=result.error or None, result=result)
        if endings or result.stopped_by == "user":
            raise endings[0] if endings else interrupted()
        self._timeouts += result.stopped_by == "timeout"
        if self._timeouts >= MAX_TIMEOUTS:
            raise limit_reached("after two steps ran into `timeout`", 'raise it and ask to "continue"')
        if not result.success and not result.refused:
            yield from self._error_gate(code, result.error)

    def _error_gate(self, code: str, error: str) -> Steps[None]:
        if self.task.stops_at(GateKind.ERROR):
            decision = yield from pass_gate(Gate(GateKind.ERROR, error), code=code)
            if decision.action is not Action.APPROVE:
                self._pass_on(decision, prompts.ERROR_SKIPPED)

    def _pass_on(self, decision: Decision, if_skipped: str) -> None:
        self._notes.append(if_skipped if decision.action is Action.SKIP else FEEDBACK.format(text=decision.text))
