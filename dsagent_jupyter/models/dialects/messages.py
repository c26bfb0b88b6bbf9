"""Anthropic's Messages API, which alone caches Claude's prompts."""

import json
import re
from contextlib import aclosing
from typing import Any

from ...agent.requests import AskModel, ContextOverflow
from ...domain.events import Event, EventType
from ...domain.messages import Message, Reply, ToolCall, Usage
from ...domain.tools import replayable_arguments
from .. import faults
from ..transport import MESSAGES, Transport
from ..wire import CACHE_MARK, Emit, Parameters, cache_points, count_in, offer, text_in
from .prefix import Prefix

Block = dict[str, Any]
_DATA_URI = re.compile(r"data:([^;,]+);base64,")


async def exchange(transport: Transport, request: AskModel, parameters: Parameters, emit: Emit) -> Reply:
    endpoint = transport.endpoint
    declared = [{"name": t.name, "description": t.description, "input_schema": t.parameters} for t in request.tools]
    tools = offer(request, declared)
    if "tool_choice" in tools:
        tools["tool_choice"] = {"type": tools["tool_choice"]}
    prefix = Prefix(request.system, tools.get("tools"))
    messages = _encode(request.messages, endpoint.name, prefix)
    for message in cache_points(messages):
        message["content"] = [*message["content"][:-1], {**message["content"][-1], **CACHE_MARK}]
    body = {
        "model": endpoint.model,
        **({"system": [{**_words(request.system)[0], **CACHE_MARK}]} if request.system.strip() else {}),
        "messages": messages,
        **tools,
        "max_tokens": endpoint.quirks.default_cap,
        **parameters,
    }
    reply = _Accumulator(emit)
    async with aclosing(transport.stream(MESSAGES, body)) as events:
        async for event in events:
            with faults.if_malformed(endpoint):
                reply.add(event)
    if reply.stop_reason == "refusal":
        raise faults.filtered(endpoint)
    if reply.stop_reason == "model_context_window_exceeded":
        raise ContextOverflow
    if not reply.stop_reason:
        raise faults.unfinished(endpoint)
    with faults.if_malformed(endpoint):
        return prefix.sealed(reply.whole(endpoint.name))


def _encode(history: tuple[Message, ...], origin: str, prefix: Prefix) -> list[dict[str, Any]]:
    encoded: list[dict[str, Any]] = []
    ids: dict[str, str] = {}
    used: set[str] = set()
    for message in history:
        if message.role == "assistant":
            for call in message.calls:
                # Another provider's ids may repeat, or hold characters that are refused here.
                ids[call.id] = re.sub(r"[^A-Za-z0-9_-]", "_", call.id)
                ids[call.id] += f"_{len(used)}" * (ids[call.id] in used)
                used.add(ids[call.id])
            is_own = prefix.holds(message, encoded) and message.origin == origin
            blocks = message.native.get("blocks") if is_own else None
            encoded.append({"role": "assistant", "content": _assistant(message, blocks, ids)})
            continue
        content = [*_words(message.content), *map(_image, message.images)] or _words("(nothing)")
        if message.role == "tool":
            result = {"type": "tool_result", "tool_use_id": ids[message.call_id], "content": content}
            content = [{**result, "is_error": True} if message.failed else result]
        if encoded and encoded[-1]["role"] == "user":
            encoded[-1]["content"] += content
        else:
            encoded.append({"role": "user", "content": content})
    prefix.take(encoded)
    return encoded


def _assistant(message: Message, own_blocks: list[Block] | None, ids: dict[str, str]) -> list[Block]:
    uses = [
        {"type": "tool_use", "id": ids[call.id], "name": call.name, "input": json.loads(replayable_arguments(call))}
        for call in message.calls
    ]
    if not own_blocks:
        return [*_words(message.text), *uses] or _words("…")
    remaining = iter(uses)
    return [next(remaining) if block["type"] == "tool_use" else block for block in own_blocks]


def _words(text: str) -> list[Block]:
    """A block with no words is refused."""
    return [{"type": "text", "text": text}] if text.strip() else []


def _image(uri: str) -> Block:
    if inline := _DATA_URI.match(uri):
        return {"type": "image", "source": {"type": "base64", "media_type": inline[1], "data": uri[inline.end() :]}}
    return {"type": "image", "source": {"type": "url", "url": uri}}


class _Accumulator:
    def __init__(self, emit: Emit) -> None:
        self.stop_reason: str | None = None
        self._emit = emit
        self._blocks: dict[int, Block] = {}
        self._counts: dict[str, Any] = {}

    def add(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                self._start(event["index"], event["content_block"])
            case "content_block_delta":
                block, delta = self._blocks[event["index"]], event["delta"]
                for name in delta.keys() & {"text", "thinking", "signature", "partial_json"}:
                    block[name] = text_in(block.get(name)) + text_in(delta[name])
                self._say(delta.get("text"))
            case "message_delta":
                self.stop_reason = event["delta"].get("stop_reason") or self.stop_reason
                self._count(event.get("usage"))
            case "message":  # The server does not stream.
                for index, block in enumerate(event["content"]):
                    self._start(index, block)
                self.stop_reason = event.get("stop_reason")
                self._count(event.get("usage"))

    def _start(self, index: int, block: Block) -> None:
        self._blocks[index] = {**block}
        self._say(block.get("text"))

    def _say(self, text: Any) -> None:
        if text_in(text):
            self._emit(Event(EventType.TEXT_DELTA, text))

    def _count(self, counts: dict[str, Any] | None) -> None:
        self._counts |= {name: count for name, count in (counts or {}).items() if count is not None}

    def whole(self, origin: str) -> Reply:
        kept: list[Block] = []
        calls: list[ToolCall] = []
        for block in self._blocks.values():
            if block["type"] == "tool_use":
                arguments = text_in(block.get("partial_json")) or json.dumps(block.get("input") or {})
                calls.append(ToolCall(text_in(block["id"]), text_in(block["name"]), arguments))
                kept.append({"type": "tool_use"})  # Only its place: the call itself is in the message.
            elif block["type"] == "text":
                kept += _words(text_in(block.get("text")))
            elif block["type"] == "redacted_thinking" or block.get("signature"):
                kept.append(block)
        text = "".join(block["text"] for block in kept if block["type"] == "text")
        thinking = "\n\n".join(filter(None, (text_in(block.get("thinking")) for block in self._blocks.values())))
        read, written = (count_in(self._counts, f"cache_{use}_input_tokens") for use in ("read", "creation"))
        sent = count_in(self._counts, "input_tokens") + read + written
        usage = Usage(sent, read, count_in(self._counts, "output_tokens"), None, cache_write_tokens=written)
        message = Message("assistant", text, calls=tuple(calls), origin=origin, native={"blocks": kept})
        return Reply(message, usage, thinking, self.stop_reason == "max_tokens", sent)
