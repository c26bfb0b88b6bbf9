"""Calls to tools from outside the engine: MCP servers and the user's functions. Several may run at once."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ...domain.approvals import Action, Gate, GateKind
from ...domain.events import Event, EventType
from ...domain.messages import ToolCall
from ...domain.text import clip
from ...domain.tools import ToolResult, ToolSpec, ToolUse, arguments_of
from ...trust.receipts import Evidence
from ...trust.sharing import Sharing
from .. import prompts
from ..gates import pass_gate
from ..requests import CallTools, Steps
from ..task import Task

NOT_RUN = ToolResult(prompts.NOT_RUN, failed=True, is_data=False)


@dataclass(frozen=True)
class Finished:
    result: ToolResult
    event: Event | None = None
    """None if the call was not made."""


class ExternalTools:
    def __init__(
        self,
        task: Task,
        output_characters: int,
        sharing: Sharing,
        evidence: list[Evidence],
        approved: Callable[[Gate, str], Steps[str | None]],
    ) -> None:
        """`approved` passes the plan's gate and the code's, and gives the arguments to go ahead with."""
        self.offered: dict[str, ToolSpec] = {}
        self._task = task
        self._output_characters = output_characters
        self._sharing = sharing
        self._evidence = evidence
        self._approved = approved

    def may_run_together(self, call: ToolCall) -> bool:
        tool = self.offered.get(call.name)
        return tool is not None and (tool.is_read_only or self._task.role.has_independent_calls)

    def perform(self, calls: Sequence[ToolCall]) -> Steps[list[Finished]]:
        """Every call passes its gates before any runs. The results are in the order of the calls."""
        cleared: list[ToolUse | ToolResult] = []
        for call in calls:
            cleared.append((yield from self._clear(call)))
        uses = tuple(use for use in cleared if isinstance(use, ToolUse))
        for use in uses:
            yield Event(EventType.TOOL_CALLED, use.name, code=_shown(use), call=use)
        results = iter((yield CallTools(uses, self._task.role.most_calls_at_once)) if uses else ())
        return [self._finished(use, next(results)) if isinstance(use, ToolUse) else Finished(use) for use in cleared]

    def _clear(self, call: ToolCall) -> Steps[ToolUse | ToolResult]:
        """What is to be called, or else why not."""
        tool = self.offered[call.name]
        try:
            use = ToolUse(tool.name, arguments_of(call))
        except ValueError as mistake:
            return replace(NOT_RUN, text=str(mistake))
        if not tool.is_read_only:
            gate = Gate(GateKind.CODE, json.dumps(use.arguments, ensure_ascii=False), tool=tool.name)
            if (text := (yield from self._approved(gate, _shown(use)))) is None:
                return NOT_RUN
            use = ToolUse(tool.name, json.loads(text))
        if tool.risk and not self._task.allow_risky and (risk := tool.risk(use.arguments)):
            decision = yield from pass_gate(Gate(GateKind.RISK, risk), code=_shown(use))
            if decision.action is not Action.APPROVE:
                yield Event(EventType.NOTICE, f"Refused: {tool.name} {risk}")
                return replace(NOT_RUN, text=prompts.REFUSED.format(risk=risk))
        return use

    def _finished(self, use: ToolUse, result: ToolResult) -> Finished:
        output, failed = clip(result.text, self._output_characters), result.failed
        if not failed:
            self._evidence.append(Evidence(output))
        told = self._sharing.output(output) if result.is_data else output
        return Finished(
            ToolResult(told, failed, note=prompts.TOOL_FAILED * failed),
            Event(EventType.TOOL_FINISHED, output, code=_shown(use), error=output if failed else None, call=use),
        )


def _shown(use: ToolUse) -> str:
    return f"{use.name}({json.dumps(use.arguments, ensure_ascii=False)})"
