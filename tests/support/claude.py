"""Anthropic's Messages API as it is documented: what it refuses, its prompt cache, and its signed thinking."""

import base64
import hashlib
import itertools
import json
import re
import struct
import zlib

SHORTEST_CACHED = 1024
LOOKBACK = 20
THINKING = ("thinking", "redacted_thinking")
FIELDS = {
    *("model", "system", "messages", "tools", "tool_choice", "max_tokens", "stream", "temperature"),
    *("thinking", "output_config", "anthropic_version"),
}
STALE = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
_ids = itertools.count()


class Claude:
    def __init__(self):
        self.account = "first"
        """Thinking is bound to it too."""
        self.counts = []
        """The usage of each reply, at four characters a token."""
        self._cached = set()

    def flaw_in(self, request):
        body = request.body
        if "anthropic_version" not in body and "anthropic-version" not in request.headers:
            return "anthropic-version: header is required"
        if extra := body.keys() - FIELDS:
            return f"{min(extra)}: Extra inputs are not permitted"
        if not isinstance(body.get("max_tokens"), int):
            return "max_tokens: Field required"
        if not isinstance(body.get("tool_choice", {}), dict):
            return "tool_choice: Input should be a valid dictionary"
        if request.raw.count(b'"cache_control"') > 4:
            return "A maximum of 4 blocks with cache_control may be provided."
        for n, tool in enumerate(body.get("tools", ())):
            if tool["input_schema"].keys() & {"oneOf", "allOf", "anyOf"}:
                return f"tools.{n}.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level"
        return (
            _flaw_in_thinking_options(body, body.get("model") or request.path)
            or _flaw_in_messages(body)
            or next((STALE for block, before, _ in _walk(body) if self._is_stale(block, before)), None)
        )

    def _is_stale(self, block, before):
        return block.get("type") == "thinking" and block.get("signature") != self._signature(before, block["thinking"])

    def _signature(self, before, thinking):
        return hashlib.sha256(f"{self.account}{before}{thinking}".encode()).hexdigest()

    def events(self, request, reply):
        body = request.body
        *_, (_, everything, _) = walked = list(_walk(body))
        self.counts.append(self._use_cache(walked))
        thinking = reply.thinking if body.get("thinking", {}).get("display") != "omitted" else ""
        signed = {"type": "signature_delta", "signature": self._signature(everything, thinking)}
        blocks = [({"type": "thinking", "thinking": ""}, [*_deltas("thinking_delta", "thinking", thinking), signed])]
        blocks = blocks if body.get("thinking", {}).get("type") in ("adaptive", "enabled") else []
        if reply.text:
            blocks.append(({"type": "text", "text": ""}, _deltas("text_delta", "text", reply.text)))
        for name, arguments in reply.calls:
            use = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": name, "input": {}}
            blocks.append((use, _deltas("input_json_delta", "partial_json", arguments)))
        yield {"type": "message_start", "message": {"usage": {**self.counts[-1], "output_tokens": 1}}}
        yield {"type": "ping"}
        for index, (block, deltas) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        reason = "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn"
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": reason},
            "usage": {"output_tokens": 20, "input_tokens": None},
        }
        yield {"type": "message_stop"}

    def _use_cache(self, walked):
        """A prefix is written at a mark, and found again from a mark at most twenty blocks later."""
        ends = [(digest, tokens) for _, digest, tokens in walked[1:]]
        marks = [n for n, (block, _, _) in enumerate(walked) if "cache_control" in block]
        near = [end for n in marks for end in ends[max(0, n - LOOKBACK + 1) : n + 1]]
        read = max((tokens for digest, tokens in near if digest in self._cached), default=0)
        written = [ends[n] for n in marks if ends[n][1] >= SHORTEST_CACHED]
        self._cached |= {digest for digest, _ in written}
        new = max([read, *(tokens for _, tokens in written)]) - read
        return {
            "input_tokens": ends[-1][1] - read - new,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": new,
        }


def _walk(body):
    """Each block of the prompt, with the digest and the size of all before it; then the same for the end."""
    digest, characters = hashlib.sha256(), 0
    content = (block for message in body["messages"] for block in message["content"])
    for block in (*body.get("tools", ()), *body.get("system", ()), *content, {}):
        yield block, digest.hexdigest(), characters // 4
        text = json.dumps({name: value for name, value in block.items() if name != "cache_control"}, sort_keys=True)
        digest.update(text.encode())
        characters += len(re.sub(r'"data": "[^"]{4000,}"', "x" * 4000, text))


def _flaw_in_thinking_options(body, model):
    thinking = body.get("thinking", {})
    is_old = re.search(r"-4-[015]", model)
    if is_old and (thinking.get("type") == "adaptive" or "output_config" in body):
        return "adaptive thinking is not supported on this model"
    if "-5-6" in model and thinking.get("type") in ("enabled", "disabled"):
        return f'"thinking.type.{thinking["type"]}" is not supported for this model.'
    if not 1024 <= thinking.get("budget_tokens", 1024) < max(1025, body["max_tokens"]):
        return "`max_tokens` must be greater than `thinking.budget_tokens`."
    if thinking.get("type") == "disabled" and "display" in thinking:
        return "thinking.disabled.display: Extra inputs are not permitted"
    return None


def _flaw_in_messages(body):
    messages, waiting, seen = body["messages"], [], set()
    if [message["role"] for message in messages] != (["user", "assistant"] * len(messages))[: len(messages) | 1]:
        return "messages: roles must alternate, and the conversation must end with a user message"
    for message in messages:
        blocks = message["content"]
        inner = [part for block in blocks for part in block.get("content", ())]
        if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in (*blocks, *inner)):
            return "messages: text content blocks must contain non-whitespace text"
        if any(block["type"] in THINKING and "cache_control" in block for block in blocks):
            return "thinking.cache_control: Extra inputs are not permitted"
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        if sorted(answered) != sorted(waiting) or any(b["type"] != "tool_result" for b in blocks[: len(answered)]):
            return "`tool_use` ids were found without `tool_result` blocks immediately after"
        uses = [block for block in blocks if block["type"] == "tool_use"]
        waiting = [use["id"] for use in uses]
        if not all(re.fullmatch(r"[a-zA-Z0-9_-]+", use["id"]) and isinstance(use["input"], dict) for use in uses):
            return "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"
        if seen & set(waiting):
            return "`tool_use` ids must be unique"
        seen |= set(waiting)
    return None


def _deltas(kind, name, text):
    return [{"type": kind, name: half} for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def results_in(messages):
    blocks = (block for message in messages for block in message["content"])
    return [block["content"][0]["text"] for block in blocks if block["type"] == "tool_result"]


def aws_frame(event):
    """One message of Bedrock's binary stream. An event with `exception` is one of its errors."""
    if "exception" in event:
        labels, payload = (
            {":message-type": "exception", ":exception-type": event["exception"]},
            {"message": event["message"]},
        )
    else:
        labels = {":message-type": "event", ":event-type": "chunk"}
        payload = {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in {**labels, ":content-type": "application/json"}.items()
    )
    content = json.dumps(payload).encode()
    lengths = struct.pack(">II", 16 + len(headers) + len(content), len(headers))
    frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + content
    return frame + struct.pack(">I", zlib.crc32(frame))
