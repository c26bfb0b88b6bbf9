"""Chat Completions, as the compatible endpoints really speak it."""

import json
from contextlib import aclosing
from typing import Any

from ...agent.requests import AskModel
from ...domain.messages import Message, Reply, ToolCall, Usage
from ...domain.tools import replayable_arguments
from .. import faults
from ..providers import Endpoint
from ..transport import Transport
from ..wire import CACHE_MARK, Emit, Parameters, cache_points, count_in, offer, text_in, with_distinct_ids
from .prefix import Prefix
from .tagged import TaggedText


async def exchange(transport: Transport, request: AskModel, parameters: Parameters, emit: Emit) -> Reply:
    endpoint, quirks = transport.endpoint, transport.endpoint.quirks
    tools = offer(request, [{"type": "function", "function": tool.declaration} for tool in request.tools])
    prefix = Prefix(tools.get("tools")) if quirks.binds_reasoning else None
    messages = _encode(request, endpoint, prefix)
    for message in (messages[0], *cache_points(messages)) if quirks.marks_cache and quirks.wire == "chat" else ():
        _mark(message)
    body = {
        "model": endpoint.model if "/" in endpoint.model else quirks.model_prefix + endpoint.model,
        "messages": messages,
        **tools,
        "stream_options": {"include_usage": True},
        **parameters,
    }
    reply = _Accumulator(TaggedText(request.tools, emit))
    async with aclosing(transport.stream("/chat/completions", body)) as chunks:
        async for chunk in chunks:
            with faults.if_malformed(endpoint):
                reply.add(chunk)
    if reply.finish == "content_filter":
        raise faults.filtered(endpoint)
    if reply.finish == "error" or not (reply.finish or reply.usage):
        raise faults.unfinished(endpoint)
    with faults.if_malformed(endpoint):
        whole = reply.whole(endpoint)
    return prefix.sealed(whole) if prefix else whole


def usage_of(counts: dict[str, Any]) -> Usage:
    read, cost = count_in(counts, "prompt_tokens"), counts.get("cost")
    # Gemini bills its thinking as output, but counts it only in the total.
    written = max(count_in(counts, "completion_tokens"), count_in(counts, "total_tokens") - read)
    if cost is not None and counts.get("is_byok"):  # That is OpenRouter's fee alone; the maker bills the rest.
        cost += (counts.get("cost_details") or {}).get("upstream_inference_cost") or 0
    return Usage(
        read,
        count_in(counts, "prompt_tokens_details", "cached_tokens") or count_in(counts, "prompt_cache_hit_tokens"),
        written,
        float(cost) if isinstance(cost, int | float) else None,
        cache_write_tokens=count_in(counts, "prompt_tokens_details", "cache_write_tokens"),
    )


def _encode(request: AskModel, endpoint: Endpoint, prefix: Prefix | None) -> list[dict[str, Any]]:
    encoded: list[dict[str, Any]] = [{"role": "system", "content": request.system}]
    required = {endpoint.quirks.reasoning_field: ""} if endpoint.quirks.needs_reasoning else {}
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
            is_own = message.origin == endpoint.name and (prefix is None or prefix.holds(message, encoded))
            encoded.append(_assistant(message, message.native if is_own else {}, required))
    if plots:
        _add_user(encoded, "The cell showed this.", plots)
    if prefix:
        prefix.take(encoded)
    return encoded


def _mark(message: dict[str, Any]) -> None:
    content = message["content"]
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if content:
        message["content"] = [*parts[:-1], {**parts[-1], **CACHE_MARK}]


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(map(_text_of, content))
    return text_in(content.get("text") or content.get("refusal") if isinstance(content, dict) else content)


def _add_user(encoded: list[dict[str, Any]], text: str, images: list[str]) -> None:
    """Joins a user message that it follows: some chat templates insist on alternating roles."""
    earlier = encoded.pop()["content"] if encoded[-1]["role"] == "user" else ""
    if isinstance(earlier, str):
        text, earlier = f"{earlier}\n\n{text}" if earlier else text, []
    parts = [*earlier, {"type": "text", "text": text}]
    parts += [{"type": "image_url", "image_url": {"url": image}} for image in images]
    encoded.append({"role": "user", "content": parts if len(parts) > 1 else text})


def _assistant(message: Message, native: dict[str, Any], required: dict[str, str]) -> dict[str, Any]:
    encoded: dict[str, Any] = {"role": "assistant", "content": message.text or None, **required}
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
    def __init__(self, words: TaggedText) -> None:
        self.finish: str | None = None
        self.usage: dict[str, Any] = {}
        self._words = words
        self._thinking = ""
        self._calls: list[dict[str, Any]] = []
        self._extras: dict[str, Any] = {}

    def add(self, chunk: dict[str, Any]) -> None:
        self.usage = chunk.get("usage") or self.usage
        choice = (chunk.get("choices") or [{}])[0]
        self.finish = choice.get("finish_reason") or self.finish
        delta = choice.get("delta") or choice.get("message") or {}
        for call in delta.get("tool_calls") or ():
            self._add_call(call)
        self._thinking += text_in(delta.get("reasoning_content") or delta.get("reasoning"))
        if delta.get("reasoning_content") is not None:
            self._extras["reasoning_content"] = self._thinking
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        extra = delta.get("extra_content") or {}
        is_thought = (extra.get("google") or {}).pop("thought", False)
        if any(extra.values()):
            self._extras["extra_content"] = extra
        content = delta.get("content") or delta.get("refusal")
        for part in content if isinstance(content, list) else [content]:
            if is_thought:
                self._thinking += _text_of(part).removeprefix("<thought>").removesuffix("</thought>")
            elif isinstance(part, dict) and part.get("type") in ("thinking", "reasoning"):
                self._thinking += _text_of(part.get("thinking") or part.get("text"))
            else:
                self._words.add(_text_of(part))

    def _add_call(self, delta: dict[str, Any]) -> None:
        function = delta.get("function") or {}
        index, call_id, name = delta.get("index"), str(delta.get("id") or ""), text_in(function.get("name"))
        call = next((call for call in reversed(self._calls) if index in (None, call["index"])), None)
        # Without a usable index, a new id or a second name starts the next call.
        if call is None or (call_id != call["id"] if call_id and call["id"] else name and index is None):
            call = {"index": index, "id": "", "name": "", "arguments": "", "extras": {}}
            self._calls.append(call)
        call["id"], call["name"] = call["id"] or call_id, call["name"] or name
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

    def whole(self, endpoint: Endpoint) -> Reply:
        text, thought, written_calls = self._words.finish(looks_for_calls=not self._calls)
        calls = with_distinct_ids([ToolCall(call["id"], call["name"], call["arguments"]) for call in self._calls])
        call_extras = {call.id: raw["extras"] for call, raw in zip(calls, self._calls, strict=True) if raw["extras"]}
        if endpoint.quirks.reasoning_field and self._thinking:
            self._extras[endpoint.quirks.reasoning_field] = self._thinking
        native = {name: value for name, value in (("message", self._extras), ("calls", call_extras)) if value}
        usage = usage_of(self.usage)
        message = Message("assistant", text, calls=calls or written_calls, origin=endpoint.name, native=native)
        return Reply(message, usage, self._thinking or thought, self.finish == "length", usage.input_tokens)
