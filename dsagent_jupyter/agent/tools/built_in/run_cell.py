import uuid
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator

from ....domain.approvals import Gate, GateKind
from ....domain.events import Event, EventType
from ....domain.execution import ExecutionResult
from ....domain.findings import after_step
from ....domain.outcome import Ending, TurnEnded, interrupted, limit_reached
from ....domain.text import clip, listed
from ....domain.tools import Power, ToolResult
from ....trust.receipts import Evidence
from ... import briefing, prompts
from ...gates import RiskGate
from ...going_back import CannotGoBack, go_back
from ...requests import RunCode, Steps
from .. import built_in_tool
from ..context import NOT_RUN, ToolContext

MAX_TIMEOUTS = 2


def _not_blank(code: str) -> str:
    if not code.strip():
        raise ValueError("it must be a string of Python code")
    return code


@built_in_tool(Power.RUNS_CODE, ("analyst", "coder"))
def run_cell(context: ToolContext, code: Annotated[str, AfterValidator(_not_blank)]) -> Steps[ToolResult]:
    """Run one Python cell in the user's kernel and see its output."""
    approved = yield from context.approved(Gate(GateKind.CODE, code), code)
    if approved is None:
        return NOT_RUN
    step, risks = str(uuid.uuid4()), RiskGate(approved, context.task.allow_risky)
    yield Event(EventType.CODE_EXECUTING, code=approved, step=step, is_edited=approved != code or None)
    result: ExecutionResult = yield RunCode(approved, step, risks.permit)
    if result.success:
        context.assigned.update(result.assigned)
        context.evidence.append(
            Evidence("\n".join([result.output, *result.changes, *map(str, result.findings)]), approved, step)
        )
        context.findings = after_step(context.findings, result.findings, result.sound)
        context.markdown_files |= dict.fromkeys(path for path in result.files if path.lower().endswith(".md"))
    ending, remade = risks.ending, ""
    if result.altered:
        try:
            result, remade = yield from _taken_back(context, step, result)
        except TurnEnded as end:
            ending = ending or _cannot_retry(list(result.altered), end)
    context.afterwards.append(_after_step(context, approved, step, result, ending))
    observation = _observation(context, code, result)
    notes = (observation.note, remade, prompts.OUT_OF_MEMORY * result.ran_out_of_memory)
    return replace(observation, note="\n".join(filter(None, notes)), ends_reply=approved != code)


def _taken_back(context: ToolContext, step: str, result: ExecutionResult) -> Steps[tuple[ExecutionResult, str]]:
    """Finishes the rollback by running cells again, and says so."""
    yield from go_back([step], context.task.allow_risky, keeps_later_cells=True)
    known = context.conversation.variables
    variables = result.variables | {name: known[name] for name in result.altered if name in known}
    return replace(result, altered={}, variables=variables), prompts.MADE_ANEW.format(
        names=listed(list(result.altered))
    )


def _cannot_retry(names: list[str], end: TurnEnded) -> TurnEnded:
    if not (isinstance(end, CannotGoBack) or end.ending in (Ending.REJECTED, Ending.UNATTENDED)):
        return end
    return TurnEnded(
        end.ending,
        f"Stopped, since a step failed after changing {listed(names)} in place, and a retry would do that twice. "
        + (f"It was not taken back, as {end.reason}" if isinstance(end, CannotGoBack) else str(end)),
    )


def _observation(context: ToolContext, code: str, result: ExecutionResult) -> ToolResult:
    sharing, limit = context.sharing, context.window.output_characters
    parts = (
        result.output and sharing.output(clip(result.output, limit)),
        sharing.error(clip(result.error, limit // 2)),
        result.hint * sharing.values,
    )
    known, now = context.conversation.variables, sharing.variables(result.variables, code)
    # The model knows what its own code assigned; only the shape of a table is news.
    tables = {name: variable for name, variable in now.items() if variable.columns or not sharing.values}
    known_tables = {name: variable for name, variable in known.items() if name in tables}
    news = briefing.changes(tables, known_tables, context.task.prompt, context.window.briefing_characters // 2)
    context.conversation.variables = now
    return ToolResult(
        "\n".join(part for part in parts if part) or prompts.NO_OUTPUT,
        not result.success,
        note=briefing.after_step(result, news, sharing.values),
        images=result.images if sharing.values else (),
    )


def _after_step(
    context: ToolContext, code: str, step: str, result: ExecutionResult, ending: TurnEnded | None
) -> Steps[None]:
    kind = EventType.CODE_SUCCESS if result.success else EventType.CODE_FAILED
    yield Event(kind, code=code, step=step, error=result.error or None, result=result)
    if ending or result.stopped_by == "user":
        raise ending or interrupted()
    context.timeouts += result.stopped_by == "timeout"
    if context.timeouts >= MAX_TIMEOUTS:
        raise limit_reached("after two steps ran into `timeout`", 'raise it and ask to "continue"')
    if not result.success and not result.refused:
        yield from context.error_gate(code, result.error)
