from ....domain.tools import Power, ToolResult, ToolUse
from ...requests import SearchSchema, Steps
from ...telling.catalogues import has_catalogue
from .. import built_in_tool
from ..context import ToolContext
from ..inspection import look


@built_in_tool(Power.READS, ("analyst", "coder"), given=has_catalogue)
def search_schema(context: ToolContext, query: str, connection: str = "") -> Steps[ToolResult]:
    """Find tables in every schema, with their columns, comments, keys and sizes. `query` is a few words or a table's
    name; `connection` is a variable, by default all."""
    use = ToolUse("search_schema", {"query": query} | ({"connection": connection} if connection else {}))
    return (yield from look(context, use, _search(context, query, connection)))


def _search(context: ToolContext, query: str, connection: str) -> Steps[ToolResult]:
    text, failed = yield SearchSchema(query, context.window.output_characters, context.task.shares_values, connection)
    return ToolResult(text, failed)
