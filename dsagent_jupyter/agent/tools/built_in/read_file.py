from ....domain.tools import Power, ToolResult, ToolUse
from ...requests import Steps
from .. import built_in_tool
from ..context import ToolContext
from ..inspection import look, project_file


@built_in_tool(Power.READS, ("analyst", "adviser"))
def read_file(context: ToolContext, path: str, line: int = 1) -> Steps[ToolResult]:
    """Read a project file or notebook from a line on, see an image, or list a folder."""
    return look(context, ToolUse("read_file", {"path": path}), project_file(context, path, line))
