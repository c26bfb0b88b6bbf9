"""Tools from outside the engine: MCP servers and the user's functions. Several may run at once."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...domain.approvals import Gate, GateKind
from ...domain.events import Event, EventType
from ...domain.text import clip
from ...domain.tools import Power, ToolResult, ToolSpec, ToolUse
from ...trust.receipts import Evidence
from .. import prompts
from ..gates import RiskGate
from ..requests import CallTools, Steps
from . import Tool
from .context import NOT_RUN, ToolContext

RiskOf = Callable[[dict[str, Any]], str]
"""What a call with these arguments would do that needs the risky-step gate; empty if nothing."""


def outside_tool(spec: ToolSpec, risk_of: RiskOf | None = None) -> Tool:
    return Tool(spec, partial(_call, spec, risk_of))


def together(handlers: Sequence[Steps[ToolResult]], most_at_once: int) -> Steps[list[ToolResult]]:
    """Every handler passes its gates before any outside call is made. The results are in the order given."""
    reached: list[ToolResult | CallTools] = []
    for handler in handlers:
        reached.append((yield from _until_it_calls(handler, None)))
    uses = tuple(use for point in reached if isinstance(point, CallTools) for use in point.uses)
    for use in uses:
        yield Event(EventType.TOOL_CALLED, use.name, code=use.shown, call=use)
    answers = iter((yield CallTools(uses, most_at_once)) if uses else ())
    results = []
    for handler, point in zip(handlers, reached, strict=True):
        result = (yield from _until_it_calls(handler, [next(answers)])) if isinstance(point, CallTools) else point
        assert isinstance(result, ToolResult)
        results.append(result)
    return results


def _until_it_calls(handler: Steps[ToolResult], answer: Any) -> Steps[ToolResult | CallTools]:
    try:
        while not isinstance(item := handler.send(answer), CallTools):
            answer = yield item
    except StopIteration as end:
        result: ToolResult = end.value
        return result
    return item


def _call(spec: ToolSpec, risk_of: RiskOf | None, context: ToolContext, arguments: dict[str, Any]) -> Steps[ToolResult]:
    use = ToolUse(spec.name, arguments)
    if spec.power is not Power.READS:
        gate = Gate(GateKind.CODE, json.dumps(arguments, ensure_ascii=False), tool=spec.name)
        if (text := (yield from context.approved(gate, use.shown))) is None:
            return NOT_RUN
        use = ToolUse(spec.name, json.loads(text))
    risks = RiskGate(use.shown, context.task.allow_risky)
    if risk_of and (risk := risk_of(use.arguments)) and not (yield from risks.permit(risk)):
        if risks.ending:
            raise risks.ending
        yield Event(EventType.NOTICE, f"Refused: {spec.name} {risk}")
        return replace(NOT_RUN, text=prompts.REFUSED.format(risk=risk))
    result: ToolResult = (yield CallTools((use,)))[0]
    if result.usage:
        context.usage += result.usage
    output = clip(result.text, context.window.output_characters)
    yield Event(EventType.TOOL_FINISHED, output, code=use.shown, error=output if result.failed else None, call=use)
    if result.failed:
        context.afterwards.append(context.error_gate(use.shown, output))
    else:
        context.evidence.append(Evidence(output))
    told = context.sharing.output(output) if result.is_data else output
    images = result.images if context.sharing.values else ()
    return ToolResult(told, result.failed, prompts.TOOL_FAILED * result.failed, images)
