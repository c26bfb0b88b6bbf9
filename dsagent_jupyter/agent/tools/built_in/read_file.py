from ....domain.tools import Power, ToolResult, ToolUse
from ...requests import ReadFile, Steps
from .. import built_in_tool
from ..context import ToolContext
from ..inspection import look


@built_in_tool(Power.READS, ("adviser",))
def read_file(context: ToolContext, path: str) -> Steps[ToolResult]:
    """Read the start of a file in the working folder, see an image, or list a folder."""
    return look(context, ToolUse("read_file", {"path": path}), ReadFile(path))
