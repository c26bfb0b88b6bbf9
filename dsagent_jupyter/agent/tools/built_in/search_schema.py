from ....domain.events import Event, EventType
from ....domain.text import clip
from ....domain.tools import Power, ToolResult, ToolUse
from ...conversation import Conversation
from ...requests import SearchSchema, Steps
from .. import built_in_tool
from ..context import ToolContext


def _has_catalogue(conversation: Conversation) -> bool:
    return any(variable.has_catalogue for variable in conversation.variables.values())


@built_in_tool(Power.READS, ("analyst", "coder"), given=_has_catalogue)
def search_schema(context: ToolContext, query: str, connection: str = "") -> Steps[ToolResult]:
    """Find tables in every schema, with their columns, comments, keys and sizes. `query` is a few words or a table's
    name; `connection` is a variable, by default all."""
    use = ToolUse("search_schema", {"query": query} | ({"connection": connection} if connection else {}))
    yield Event(EventType.TOOL_CALLED, use.name, call=use)
    limit = context.window.output_characters
    text, failed = yield SearchSchema(query, limit, context.task.shares_values, connection)
    text = clip(text, limit)
    yield Event(
        EventType.TOOL_FINISHED, text, code=f"search_schema({query!r})", error=text if failed else None, call=use
    )
    return ToolResult(text, failed)


def tables_for_request(context: ToolContext) -> Steps[str]:
    """The search that a turn starts with, unless the model has its result already."""
    conversation, task = context.conversation, context.task
    if not _has_catalogue(conversation):
        return ""
    budget = context.window.briefing_characters // 2
    text, failed = yield SearchSchema(task.prompt, budget, task.shares_values, is_briefing=True)
    return "" if failed or any(text in message.note for message in conversation.messages) else str(text)
