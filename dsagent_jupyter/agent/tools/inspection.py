"""Tools with which a reviewer looks at the work. None of them changes anything."""

from dataclasses import replace

from ...domain.events import Event, EventType
from ...domain.text import clip
from ...domain.tools import ToolResult, ToolSpec, ToolUse
from ...trust.sharing import WITHHELD
from ..requests import Inspect, Steps


def look(tool: ToolSpec, target: str, with_values: bool, limit: int) -> Steps[ToolResult]:
    use = ToolUse(tool.name, {tool.parameters["required"][0]: target})
    yield Event(EventType.TOOL_CALLED, tool.name, call=use)
    result: ToolResult = (yield Inspect(tool, target)) if with_values else ToolResult(WITHHELD)
    text = clip(result.text, limit)
    yield Event(EventType.TOOL_FINISHED, text, error=text if result.failed else None, call=use)
    return replace(result, text=text)
