"""Chat Completions, as the compatible endpoints really speak it."""

import json
from contextlib import aclosing
from typing import Any

from ..agent.requests import AskModel
from ..domain.events import Event, EventType
from ..domain.messages import Message, Reply, ToolCall, Usage
from ..domain.tools import replayable_arguments
from . import faults
from .transport import Transport
from .wire import Emit, Parameters, offer, with_distinct_ids


async def exchange(transport: Transport, request: AskModel, parameters: Parameters, emit: Emit) -> Reply:
    endpoint = transport.endpoint
    body = {
        "model": endpoint.model,
        "messages": _encode(request, endpoint.name, endpoint.provider.name == "deepseek"),
        **offer(request, [{"type": "function", "function": tool.declaration} for tool in request.tools]),
        "stream_options": {"include_usage": True},
        **parameters,
    }
    reply = _Accumulator()
    async with aclosing(transport.stream("/chat/completions", body)) as chunks:
        async for chunk in chunks:
            if text := reply.add(chunk):
                emit(Event(EventType.TEXT_DELTA, text))
    if reply.finish == "content_filter":
        raise faults.filtered(endpoint)
    if reply.finish == "error" or not (reply.finish or reply.usage):
        raise faults.unfinished(endpoint)
    return reply.whole(endpoint.name)


def _encode(request: AskModel, origin: str, needs_reasoning: bool) -> list[dict[str, Any]]:
    encoded: list[dict[str, Any]] = [{"role": "system", "content": request.system}]
    plots: list[str] = []
    for message in request.messages:
        if plots and message.role != "tool":
            _add_user(encoded, "The cell showed this.", plots)
            plots = []
        if message.role == "user":
            _add_user(encoded, message.content, list(message.images))
        elif message.role == "tool":
            encoded.append({"role": "tool", "tool_call_id": message.call_id, "content": message.content})
            plots += message.images  # A tool message cannot hold images, and results must stay together.
        else:
            encoded.append(_assistant(message, message.native if message.origin == origin else {}, needs_reasoning))
    if plots:
        _add_user(encoded, "The cell showed this.", plots)
    return encoded


def _add_user(encoded: list[dict[str, Any]], text: str, images: list[str]) -> None:
    """Joins a user message that it follows: some chat templates insist on alternating roles."""
    earlier = encoded.pop()["content"] if encoded[-1]["role"] == "user" else ""
    if isinstance(earlier, str):
        text, earlier = f"{earlier}\n\n{text}" if earlier else text, []
    parts = [*earlier, {"type": "text", "text": text}]
    parts += [{"type": "image_url", "image_url": {"url": image}} for image in images]
    encoded.append({"role": "user", "content": parts if len(parts) > 1 else text})


def _assistant(message: Message, native: dict[str, Any], needs_reasoning: bool) -> dict[str, Any]:
    encoded: dict[str, Any] = {"role": "assistant", "content": message.text or None}
    if needs_reasoning:
        encoded["reasoning_content"] = ""
    if message.calls:
        encoded["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": replayable_arguments(call)},
                **native.get("calls", {}).get(call.id, {}),
            }
            for call in message.calls
        ]
    return {**encoded, **native.get("message", {})}


class _Accumulator:
    def __init__(self) -> None:
        self.finish: str | None = None
        self.usage: dict[str, Any] = {}
        self._text = ""
        self._thinking = ""
        self._calls: list[dict[str, Any]] = []
        self._extras: dict[str, Any] = {}

    def add(self, chunk: dict[str, Any]) -> str:
        """Returns the new words."""
        self.usage = chunk.get("usage") or self.usage
        choice = (chunk.get("choices") or [{}])[0]
        self.finish = choice.get("finish_reason") or self.finish
        delta = choice.get("delta") or choice.get("message") or {}
        for call in delta.get("tool_calls") or ():
            self._add_call(call)
        self._thinking += delta.get("reasoning_content") or delta.get("reasoning") or ""
        if delta.get("reasoning_content") is not None:
            self._extras["reasoning_content"] = self._thinking
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        if delta.get("extra_content"):
            self._extras["extra_content"] = delta["extra_content"]
        text: str = delta.get("content") or delta.get("refusal") or ""
        self._text += text
        return text

    def _add_call(self, delta: dict[str, Any]) -> None:
        function = delta.get("function") or {}
        index, call_id, name = delta.get("index"), delta.get("id"), function.get("name")
        call = next((call for call in reversed(self._calls) if index in (None, call["index"])), None)
        # Without a usable index, a new id or a second name starts the next call.
        if call is None or (call_id != call["id"] if call_id and call["id"] else name and index is None):
            call = {"index": index, "id": "", "name": "", "arguments": "", "extras": {}}
            self._calls.append(call)
        call["id"], call["name"] = call["id"] or call_id or "", call["name"] or name or ""
        arguments = function.get("arguments") or ""
        call["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)
        if delta.get("extra_content"):
            call["extras"]["extra_content"] = delta["extra_content"]

    def _add_detail(self, detail: dict[str, Any]) -> None:
        """Reasoning text streams in pieces, but its signature covers the whole."""
        details = self._extras.setdefault("reasoning_details", [])
        last = details[-1] if details else {}
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if key and (last.get("type"), last.get("index")) == (detail["type"], detail.get("index")):
            joined = (last.get(key) or "") + (detail.get(key) or "")
            last.update({name: value for name, value in detail.items() if value}, **{key: joined})
        else:
            details.append(dict(detail))

    def whole(self, origin: str) -> Reply:
        calls = with_distinct_ids([ToolCall(call["id"], call["name"], call["arguments"]) for call in self._calls])
        call_extras = {call.id: raw["extras"] for call, raw in zip(calls, self._calls, strict=True) if raw["extras"]}
        native = {name: value for name, value in (("message", self._extras), ("calls", call_extras)) if value}
        usage = Usage(
            self.usage.get("prompt_tokens") or 0,
            (self.usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
            self.usage.get("completion_tokens") or 0,
            self.usage.get("cost"),
        )
        message = Message("assistant", self._text, calls=calls, origin=origin, native=native)
        return Reply(message, usage, self._thinking, self.finish == "length", usage.input_tokens)
