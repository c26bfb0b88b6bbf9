from ....domain.events import Event, EventType
from ....domain.text import clip
from ....domain.tools import Power, ToolResult, ToolUse
from ...requests import SearchSchema, Steps
from ...telling.catalogues import has_catalogue
from .. import built_in_tool
from ..context import ToolContext


@built_in_tool(Power.READS, ("analyst", "coder"), given=has_catalogue)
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
