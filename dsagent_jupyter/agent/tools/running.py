"""Running code for a tool: as a step that becomes a cell, in a cell that is there, or as a scratch run."""

import uuid
from dataclasses import replace

from ...domain.cells import REFERENCE_LENGTH
from ...domain.events import Event, EventType
from ...domain.execution import ExecutionResult
from ...domain.findings import after_step
from ...domain.outcome import Ending, TurnEnded, interrupted, limit_reached
from ...domain.text import as_data, clip, listed
from ...domain.tools import SCRATCH, ToolResult, ToolUse
from ...trust.receipts import Evidence
from .. import prompts
from ..gates import RiskGate
from ..requests import RunCode, Steps
from ..rewinding.going_back import CannotGoBack, go_back
from ..telling import briefing
from .context import ToolContext

MAX_TIMEOUTS = 2


def run_step(context: ToolContext, code: str, written: str, cell: str = "") -> Steps[ToolResult]:
    """`written` is what the model wrote of the code. With `cell`, the code is that cell's and runs there."""
    step, risks = str(uuid.uuid4()), RiskGate(code, context.task.allow_risky)
    is_edited = not cell and code != written
    yield Event(EventType.CODE_EXECUTING, code=code, step=step, cell=cell, is_edited=is_edited or None)
    result: ExecutionResult = yield RunCode(code, cell or step, risks.permit, step=step if cell else "")
    if result.success:
        shown = "\n".join([result.output, *result.changes, *map(str, result.findings)])
        context.assigned.update(result.assigned)
        context.evidence.append(Evidence(shown, code, cell or step))
        context.findings = after_step(context.findings, result.findings, result.sound)
        context.markdown_files |= dict.fromkeys(path for path in result.files if path.lower().endswith(".md"))
    result, remade, ending = yield from _wholly_rolled_back(context, step, result, risks.ending)
    kind = EventType.CODE_SUCCESS if result.success else EventType.CODE_FAILED
    report = Event(kind, code=code, step=step, error=result.error or None, result=result)
    if cell:  # Further cells may run in the same call.
        yield report
    context.afterwards.append(_after_step(context, code, result, ending, None if cell else report))
    named = f"This is cell {step[:REFERENCE_LENGTH]}." if result.success and not cell and context.task.notebook else ""
    observation = _observation(context, written, result, remade, named)
    return replace(observation, ends_reply=is_edited or bool(ending))


def run_scratch(context: ToolContext, code: str, written: str) -> Steps[ToolResult]:
    step, risks, use = str(uuid.uuid4()), RiskGate(code, context.task.allow_risky), ToolUse(SCRATCH, {"code": code})
    yield Event(EventType.TOOL_CALLED, SCRATCH, code=code, call=use)
    result: ExecutionResult = yield RunCode(code, step, risks.permit, is_scratch=True)
    result, remade, ending = yield from _wholly_rolled_back(context, step, result, risks.ending)
    rolled_back = replace(result, stopped_by=None)
    shown = clip("\n".join(filter(None, (result.output, result.error))), context.window.output_characters)
    yield Event(EventType.TOOL_FINISHED, shown, code=code, error=result.error or None, call=use)
    yield from _tell_what_is_left(result)
    context.afterwards.append(_after_step(context, code, result, ending, None))
    observation = _observation(context, written, rolled_back, remade, prompts.SCRATCH_DONE * result.success)
    return replace(observation, ends_reply=code != written or bool(ending))


def try_out(context: ToolContext, code: str, shown: str = "", until: str = "") -> Steps[ExecutionResult]:
    """A scratch run that no model has asked for, and that takes no risk.

    With `shown`, the user sees that as its code, and its output up to `until`.
    """
    step, use = str(uuid.uuid4()), ToolUse(SCRATCH, {"code": shown})
    if shown:
        yield Event(EventType.TOOL_CALLED, SCRATCH, code=shown, call=use)
    result: ExecutionResult = yield RunCode(code, step, RiskGate(code, False, asks=False).permit, is_scratch=True)
    result, _, ending = yield from _wholly_rolled_back(context, step, result, None)
    if shown:
        output = clip(f"{result.output.partition(until)[0]}\n{result.error}".strip(), context.window.output_characters)
        yield Event(EventType.TOOL_FINISHED, output, code=shown, error=result.error or None, call=use)
    yield from _tell_what_is_left(result)
    _stop_if_due(context, result, ending)
    return result


def _tell_what_is_left(scratch: ExecutionResult) -> Steps[None]:
    """It is rolled back even if it was stopped."""
    if aftermath := replace(scratch, stopped_by=None).aftermath:
        yield Event(EventType.NOTICE, f"A scratch run left something behind. {aftermath}")


def _wholly_rolled_back(
    context: ToolContext, step: str, result: ExecutionResult, ending: TurnEnded | None
) -> Steps[tuple[ExecutionResult, str, TurnEnded | None]]:
    """Finishes a rollback by running cells again, and says so; or gives the ending of a turn that cannot go on."""
    if not result.altered:
        return result, "", ending
    try:
        yield from go_back([step], context.task.allow_risky, keeps_later_cells=True)
    except TurnEnded as end:
        return result, "", ending or _cannot_retry(result, end)
    known = context.conversation.variables
    variables = result.variables | {name: known[name] for name in result.altered if name in known}
    remade = prompts.MADE_ANEW.format(names=listed(list(result.altered)))
    return replace(result, altered={}, variables=variables), remade, ending


def _cannot_retry(result: ExecutionResult, end: TurnEnded) -> TurnEnded:
    if not (isinstance(end, CannotGoBack) or end.ending in (Ending.REJECTED, Ending.UNATTENDED)):
        return end
    names = listed(list(result.altered))
    what = f"a step failed after changing {names} in place, and a retry would do that twice"
    return TurnEnded(
        end.ending,
        f"Stopped, since {f'a scratch run changed {names} in place' if result.success else what}. "
        + (f"It was not taken back, as {end.reason}" if isinstance(end, CannotGoBack) else str(end)),
    )


def _observation(context: ToolContext, code: str, result: ExecutionResult, *notes: str) -> ToolResult:
    sharing, limit = context.sharing, context.window.output_characters
    parts = (
        result.output and sharing.output(clip(result.output, limit)),
        sharing.error(clip(result.error, limit // 2)),
        result.hint * (sharing.values and not result.success),
    )
    known, now = context.conversation.variables, sharing.variables(result.variables, code)
    # The model knows what its own code assigned; only the shape of a table is news.
    tables = {name: variable for name, variable in now.items() if variable.columns or not sharing.values}
    known_tables = {name: variable for name, variable in known.items() if name in tables}
    news = briefing.changes(tables, known_tables, context.task.prompt, context.window.briefing_characters // 2)
    context.conversation.variables = now
    notes = (
        briefing.after_step(result, news, sharing.values),
        as_data(result.hint * (sharing.values and result.success)),
        *notes,
        prompts.OUT_OF_MEMORY * result.ran_out_of_memory,
    )
    return ToolResult(
        "\n".join(part for part in parts if part) or prompts.NO_OUTPUT,
        not result.success,
        note="\n".join(filter(None, notes)),
        images=result.images if sharing.values else (),
    )


def _after_step(
    context: ToolContext, code: str, result: ExecutionResult, ending: TurnEnded | None, report: Event | None
) -> Steps[None]:
    if report:
        yield report
    _stop_if_due(context, result, ending)
    if not result.success and not result.refused:
        yield from context.error_gate(code, result.error)


def _stop_if_due(context: ToolContext, result: ExecutionResult, ending: TurnEnded | None) -> None:
    if ending or result.stopped_by == "user":
        raise ending or interrupted()
    context.timeouts += result.stopped_by == "timeout"
    if context.timeouts >= MAX_TIMEOUTS:
        raise limit_reached("after two steps ran into `timeout`", 'raise it and ask to "continue"')
