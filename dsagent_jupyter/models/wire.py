"""What the dialects have in common."""

import uuid
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..agent.requests import AskModel
from ..domain.events import Event
from ..domain.messages import ToolCall

Emit = Callable[[Event], None]
Parameters = dict[str, Any]
CACHE_MARK = {"cache_control": {"type": "ephemeral"}}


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


def text_in(value: Any) -> str:
    """For a field of a reply that should be text or missing."""
    if not isinstance(value or "", str):
        raise TypeError("not text")
    return value or ""


def count_in(counts: Any, *path: str) -> int:
    for name in path:
        counts = (counts or {}).get(name)
    return max(0, int(counts or 0))


def cache_points(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The last message, and the last of the request before: the cache is searched only 20 blocks back from a mark."""
    replies = [n for n, message in enumerate(messages) if message["role"] == "assistant" and n]
    return [*(messages[n - 1] for n in replies[-1:]), *messages[-1:]]


def new_call_id() -> str:
    return f"call_{uuid.uuid4().hex[:12]}"
