from typing import Annotated

from pydantic import Field

from ....domain.tools import Power, ToolResult, ToolUse
from ...requests import ReadStep, Steps
from .. import built_in_tool
from ..context import ToolContext
from ..inspection import look


@built_in_tool(Power.READS, ("adviser",))
def read_output(context: ToolContext, cell: Annotated[str, Field(coerce_numbers_to_str=True)]) -> Steps[ToolResult]:
    """Read one cell's code, output and plots. `cell` is its number."""
    return look(context, ToolUse("read_output", {"cell": cell}), ReadStep(int(cell) if cell.isdecimal() else 0))
