"""What the tools that only look have in common."""

from dataclasses import replace

from ...domain.events import Event, EventType
from ...domain.text import clip
from ...domain.tools import ToolResult, ToolUse
from ...trust.sharing import WITHHELD
from .. import prompts
from ..requests import Inspect, ReadFile, ReadSource, Steps
from .context import ToolContext

SOURCE_SUFFIXES = (".py", ".sql", ".ipynb", ".md", ".rst", ".r", ".toml", ".yaml", ".yml")


def look(context: ToolContext, use: ToolUse, request: Inspect | Steps[ToolResult]) -> Steps[ToolResult]:
    yield Event(EventType.TOOL_CALLED, use.name, call=use)
    result = yield from _if_shared(context, request) if isinstance(request, Inspect) else request
    text = clip(result.text, context.window.output_characters)
    shown = use.shown if context.task.role.job == "analyst" else None
    yield Event(EventType.TOOL_FINISHED, text, code=shown, error=text if result.failed else None, call=use)
    return replace(result, text=text)


def project_file(context: ToolContext, path: str, line: int = 1) -> Steps[ToolResult]:
    is_python = path.lower().endswith(".py")
    if not path.lower().endswith(SOURCE_SUFFIXES) or not (context.sharing.values or is_python):
        return (yield from _if_shared(context, ReadFile(path)))
    source: str | ToolResult | None = yield ReadSource(path)
    if not isinstance(source, str):
        return source or ToolResult(prompts.NO_SUCH_FILE, failed=True)
    lines, room = context.sharing.code(source).splitlines()[max(0, line - 1) :], context.window.output_characters
    for count, text in enumerate(lines):
        if (room := room - len(text) - 1) < 0 and count:
            return ToolResult("\n".join(lines[:count]), note=f"It goes on at line {max(1, line) + count}.")
    return ToolResult("\n".join(lines) or "(empty)")


def _if_shared(context: ToolContext, request: Inspect) -> Steps[ToolResult]:
    result: ToolResult = (yield request) if context.task.shares_values else ToolResult(WITHHELD)
    return result
