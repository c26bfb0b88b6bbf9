from typing import Annotated

from pydantic import AfterValidator

from ....domain.approvals import Gate, GateKind
from ....domain.tools import Power, ToolResult
from ...requests import Steps
from .. import built_in_tool
from ..context import NOT_RUN, ToolContext
from ..running import run_scratch, run_step


def _not_blank(code: str) -> str:
    if not code.strip():
        raise ValueError("it must be a string of Python code")
    return code


@built_in_tool(Power.RUNS_CODE, ("analyst", "coder"))
def run_cell(
    context: ToolContext, code: Annotated[str, AfterValidator(_not_blank)], scratch: bool = False
) -> Steps[ToolResult]:
    """Run one Python cell. A scratch run is rolled back and leaves no cell."""
    approved = yield from context.approved(Gate(GateKind.CODE, code), code)
    if approved is None:
        return NOT_RUN
    return (yield from (run_scratch if scratch else run_step)(context, approved, code))
