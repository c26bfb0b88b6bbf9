"""OpenAI's Responses API, with nothing stored at the provider."""

from contextlib import aclosing
from typing import Any

from ...agent.requests import AskModel
from ...domain.events import Event, EventType
from ...domain.messages import Message, Reply, ToolCall, Usage
from ...domain.tools import replayable_arguments
from .. import faults
from ..transport import Transport
from ..wire import Emit, Parameters, count_in, offer, text_in


async def exchange(transport: Transport, request: AskModel, parameters: Parameters, emit: Emit) -> Reply:
    endpoint = transport.endpoint
    body = {
        "model": endpoint.model,
        "input": [
            # As a message and not as `instructions`, so that it is cached.
            {"role": "system", "content": request.system},
            *(item for message in request.messages for item in _encode(message, endpoint.name)),
        ],
        **offer(request, [{"type": "function", **tool.declaration, "strict": False} for tool in request.tools]),
        "store": False,
        "include": ["reasoning.encrypted_content"],
        **parameters,
    }
    items: list[dict[str, Any]] = []
    response: dict[str, Any] | None = None
    async with aclosing(transport.stream("/responses", body)) as events:
        async for event in events:
            with faults.if_malformed(endpoint):
                match event.get("type"):
                    case "response.output_text.delta" | "response.refusal.delta":
                        emit(Event(EventType.TEXT_DELTA, text_in(event["delta"])))
                    case "response.output_item.done":
                        items.append(event["item"])
                    case "response.completed" | "response.incomplete":
                        response = event["response"]
                    case None if "output" in event:  # The server does not stream.
                        response = event
    if response is None:
        raise faults.unfinished(endpoint)
    with faults.if_malformed(endpoint):
        if (response.get("incomplete_details") or {}).get("reason") == "content_filter":
            raise faults.filtered(endpoint)
        return _decode(items or response.get("output") or [], response, endpoint.name)


def _encode(message: Message, origin: str) -> list[dict[str, Any]]:
    if message.role == "user":
        return [{"role": "user", "content": _with_images(message)}]
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": message.call_id, "output": _with_images(message)}]
    calls = {
        call.id: {
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": replayable_arguments(call),
        }
        for call in message.calls
    }
    if message.origin == origin and "items" in message.native:
        return [{**item, **calls.get(item.get("call_id"), {})} for item in message.native["items"]]
    return [*([{"role": "assistant", "content": message.text}] if message.text else []), *calls.values()]


def _with_images(message: Message) -> str | list[dict[str, Any]]:
    if not message.images:
        return message.content
    images = [{"type": "input_image", "image_url": image, "detail": "auto"} for image in message.images]
    return [{"type": "input_text", "text": message.content}, *images]


def usage_of(response: dict[str, Any]) -> Usage:
    counts = response.get("usage")
    return Usage(
        count_in(counts, "input_tokens"),
        count_in(counts, "input_tokens_details", "cached_tokens"),
        count_in(counts, "output_tokens"),
        None,
        cache_write_tokens=count_in(counts, "input_tokens_details", "cache_write_tokens"),
    )


def _decode(items: list[dict[str, Any]], response: dict[str, Any], origin: str) -> Reply:
    def of_type(kind: str) -> list[dict[str, Any]]:
        return [item for item in items if item.get("type") == kind]

    calls = tuple(
        ToolCall(*(text_in(item[name]) for name in ("call_id", "name", "arguments")))
        for item in of_type("function_call")
    )
    final = [item for item in of_type("message") if item.get("phase") == "final_answer"]
    text = "\n\n".join(
        "".join(part.get("text") or part.get("refusal") or "" for part in item.get("content") or ())
        for item in final or of_type("message")
    )
    thinking = "\n\n".join(part["text"] for item in of_type("reasoning") for part in item.get("summary") or ())
    # With nothing stored, reasoning can be replayed only if it carries its own content.
    kept = [item for item in items if item.get("type") != "reasoning" or item.get("encrypted_content")]
    usage = usage_of(response)
    message = Message("assistant", text, calls=calls, origin=origin, native={"items": kept})
    return Reply(message, usage, thinking, response.get("status") == "incomplete", usage.input_tokens)
