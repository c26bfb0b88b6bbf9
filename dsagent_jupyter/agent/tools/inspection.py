"""What the tools have in common with which a reviewer looks at the work."""

from dataclasses import replace

from ...domain.events import Event, EventType
from ...domain.text import clip
from ...domain.tools import ToolResult, ToolUse
from ...trust.sharing import WITHHELD
from ..requests import Inspect, Steps
from .context import ToolContext


def look(context: ToolContext, use: ToolUse, request: Inspect) -> Steps[ToolResult]:
    yield Event(EventType.TOOL_CALLED, use.name, call=use)
    result: ToolResult = (yield request) if context.task.shares_values else ToolResult(WITHHELD)
    text = clip(result.text, context.window.output_characters)
    yield Event(EventType.TOOL_FINISHED, text, error=text if result.failed else None, call=use)
    return replace(result, text=text)
