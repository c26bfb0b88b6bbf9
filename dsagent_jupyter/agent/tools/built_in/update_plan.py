from typing import Annotated, get_args

from pydantic import PlainValidator, WithJsonSchema

from ....domain.plan import Plan, Status
from ....domain.tools import Power, ToolResult
from ...requests import Steps
from .. import built_in_tool
from ..context import ToolContext

_STEP = {
    "type": "object",
    "properties": {"title": {"type": "string"}, "status": {"type": "string", "enum": list(get_args(Status))}},
    "required": ["title", "status"],
}
# Spelt out, since some providers refuse a schema with references.
_Steps = Annotated[Plan, PlainValidator(Plan.from_json), WithJsonSchema({"type": "array", "items": _STEP})]


@built_in_tool(Power.CHANGES_NOTEBOOK, ("analyst",))
def update_plan(context: ToolContext, steps: _Steps) -> Steps[ToolResult]:
    """Set the whole plan. Call again to tick steps off."""
    return context.planning.update(steps)
