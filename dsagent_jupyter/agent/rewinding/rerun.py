"""The one way to run stored code again: with no model, and behind the same gate for risks as a step."""

from collections.abc import Collection, Sequence

from ...domain.cells import NotebookCell
from ...domain.execution import ExecutionResult
from ...domain.outcome import TurnEnded, interrupted
from ...domain.text import one_line
from ..gates import RiskGate
from ..requests import BeginDetour, EndDetour, RunCode, Steps

Failure = tuple[NotebookCell, ExecutionResult]


def run_again(
    cell: NotebookCell, allow_risky: bool, is_replay: bool = True, asks: bool = True
) -> Steps[ExecutionResult]:
    risks = RiskGate(cell.source, allow_risky, asks)
    result: ExecutionResult = yield RunCode(cell.source, cell.id, risks.permit, is_replay)
    if risks.ending or result.stopped_by == "user":
        raise risks.ending or interrupted()
    return result


def remake(
    names: Collection[str], cells: Sequence[NotebookCell], allow_risky: bool, all_or_none: bool
) -> Steps[list[Failure]]:
    """Run the cells for these variables alone. All others end as they began."""
    failures: list[Failure] = []
    yield BeginDetour(tuple(cells))
    try:
        for cell in cells:
            if not (failures and all_or_none) and not (result := (yield from run_again(cell, allow_risky))).success:
                failures.append((cell, result))
    except TurnEnded:
        yield EndDetour(())
        raise
    yield EndDetour(() if failures and all_or_none else tuple(names))
    return failures


def did_not_run(cell: NotebookCell, result: ExecutionResult) -> str:
    cause = one_line(result.error.rpartition("\n")[2], 200).rstrip(".")
    return f"`{one_line(cell.source, 50)}` did not run: {cause}"
