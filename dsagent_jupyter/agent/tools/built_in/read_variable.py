from ....domain.tools import Power, ToolResult, ToolUse
from ...requests import ReadVariable, Steps
from .. import built_in_tool
from ..context import ToolContext
from ..inspection import look


@built_in_tool(Power.READS, ("adviser",))
def read_variable(context: ToolContext, name: str) -> Steps[ToolResult]:
    """Look at one variable."""
    return look(context, ToolUse("read_variable", {"name": name}), ReadVariable(name))
