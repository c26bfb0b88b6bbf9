"""What the Chat and Responses adapters have in common."""

import uuid
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..agent.requests import AskModel
from ..domain.events import Event
from ..domain.messages import ToolCall

Emit = Callable[[Event], None]
Parameters = dict[str, Any]


def offer(request: AskModel, tools: list[dict[str, Any]]) -> Parameters:
    """A history with calls is refused by some providers unless the tools are still declared."""
    if not tools:
        return {}
    if request.may_act:
        return {"tools": tools}
    if any(message.calls for message in request.messages):
        return {"tools": tools, "tool_choice": "none"}
    return {}


def with_distinct_ids(calls: list[ToolCall]) -> tuple[ToolCall, ...]:
    distinct: dict[str, ToolCall] = {}
    for call in calls:
        call_id = call.id if call.id and call.id not in distinct else new_call_id()
        distinct[call_id] = replace(call, id=call_id)
    return tuple(distinct.values())


def new_call_id() -> str:
    return f"call_{uuid.uuid4().hex[:12]}"
