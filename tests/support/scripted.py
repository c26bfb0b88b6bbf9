"""A model server on loopback that replies from a script, in the Chat Completions, Responses or Messages format."""

import itertools
import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import claude

_ids = itertools.count()


@dataclass
class Says:
    text: str = ""
    calls: list = field(default_factory=list)
    cut_off: bool = False
    usage: tuple | None = (100, 20)
    thinking: str = ""

    def __add__(self, other):
        return Says(self.text + other.text, self.calls + other.calls, thinking=self.thinking + other.thinking)


@dataclass
class Raw:
    body: object
    status: int = 200
    content_type: str = "application/json"
    headers: dict = field(default_factory=dict)


@dataclass
class Held:
    """Sent only once `release` is set."""

    reply: object = None
    release: threading.Event = field(default_factory=threading.Event)
    reached: threading.Event = field(default_factory=threading.Event)


def say(text, **options):
    return Says(text, **options)


def call(name, arguments, **options):
    return Says(calls=[(name, arguments if isinstance(arguments, str) else json.dumps(arguments))], **options)


def run(code, **options):
    return call("run_cell", {"code": code}, **options)


def plan(*titles, done=0):
    steps = [{"title": title, "status": "done" if n < done else "pending"} for n, title in enumerate(titles)]
    return call("update_plan", {"steps": steps})


def sse(*chunks, done=True):
    lines = [chunk if isinstance(chunk, str) else f"data: {json.dumps(chunk)}" for chunk in chunks]
    return Raw("\n\n".join([*lines, *(["data: [DONE]"] if done else []), ""]), content_type="text/event-stream")


def claude_stream(*events):
    return sse(*(f"event: {event['type']}\ndata: {json.dumps(event)}" for event in events), done=False)


def bedrock_stream(*events):
    return Raw(b"".join(map(claude.aws_frame, events)), content_type="application/vnd.amazon.eventstream")


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def failure(status, message, **fields):
    return Raw({"error": {"message": message, **fields}}, status)


@dataclass
class Request:
    path: str
    headers: dict
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def is_for_claude(self):
        return self.path.endswith(("/messages", ":streamRawPredict", "/invoke-with-response-stream"))

    @property
    def messages(self):
        if self.is_for_claude:
            return [{"role": "system", "content": self.body.get("system")}, *self.body["messages"]]
        return self.body.get("messages") or self.body["input"]

    @property
    def text(self):
        """Everything but the system prompt, as one string."""
        return "\n".join(_strings(self.messages[1:]))

    @property
    def results(self):
        """What the tools returned, without the marks around it."""
        texts = [message["content"] for message in self.messages if message.get("role") == "tool"]
        texts += claude.results_in(self.messages[1:]) if self.is_for_claude else []
        return [text.removeprefix("<data>\n").partition("\n</data>")[0] for text in texts]

    @property
    def last(self):
        return "\n".join(_strings(self.messages[-1]))


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


class ScriptedModel(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.replies = deque()
        self.requests = []
        self.pages = {}
        self.checks_history = True
        self.claude = claude.Claude()
        self.rules = []
        """Each takes a request, and returns the provider's refusal of it or None. A refusal uses up no reply."""
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *replies):
        self.replies = deque(replies)

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients that are interrupted hang up."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_HEAD(self):
        self._send(Raw("", 404))

    def do_GET(self):
        self._send(Raw(self.server.pages[self.path]) if self.path in self.server.pages else failure(404, "no page"))

    def do_POST(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, self.rfile.read(int(headers["content-length"])))
        if len(request.raw) < int(headers["content-length"]):
            return None  # The client was interrupted while it sent this.
        self.server.requests.append(request)
        if refusal := next(filter(None, (rule(request) for rule in self.server.rules)), None):
            return self._send(refusal)
        if self.server.checks_history and (
            flaw := self.server.claude.flaw_in(request) if request.is_for_claude else _flaw_in(request.messages)
        ):
            return self._send(
                failure(400, flaw, **({"type": "invalid_request_error"} if request.is_for_claude else {}))
            )
        reply = self.server.replies.popleft() if self.server.replies else failure(400, "the script has run out")
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Held):
            reply.reached.set()
            reply.release.wait(120)
            reply = reply.reply
        if callable(reply):
            reply = reply(request)
        if isinstance(reply, Says) and request.is_for_claude:
            events = self.server.claude.events(request, reply)
            reply = bedrock_stream(*events) if "/model/" in self.path else claude_stream(*events)
        elif isinstance(reply, Says):
            reply = _as_responses(reply) if self.path.endswith("/responses") else _as_chat(reply)
        return self._send(reply)

    def _send(self, reply):
        body = reply.body if isinstance(reply.body, str | bytes) else json.dumps(reply.body)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(reply.status)
        for name, value in {"Content-Type": reply.content_type, "Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


def _flaw_in(messages):
    """The rules that real providers enforce on a history."""
    if [n for n, message in enumerate(messages) if message.get("role") == "system"] != [0]:
        return "there must be one system message, at the start"
    waiting = set()
    for message in messages:
        if answered := message.get("tool_call_id") or ("output" in message and message["call_id"]):
            if answered not in waiting:
                return "a result has no call"
            waiting.remove(answered)
        elif message.get("type") == "function_call":
            waiting.add(message["call_id"])
        elif waiting and "type" not in message:
            return "a call has no result"
        for tool_call in message.get("tool_calls") or ():
            waiting.add(tool_call["id"])
            try:
                json.loads(tool_call["function"]["arguments"])
            except ValueError:
                return "Failed to parse tool call arguments as JSON"
    return "a call has no result" if waiting else None


def _halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def _as_chat(reply):
    chunks = [delta(reasoning=piece) for piece in _halves(reply.thinking)]
    chunks += [delta(content=piece) for piece in _halves(reply.text)]
    for index, (name, arguments) in enumerate(reply.calls):
        start = {"index": index, "id": f"call_{next(_ids)}", "type": "function", "function": {"name": name}}
        chunks.append(delta(tool_calls=[start]))
        chunks += [delta(tool_calls=[{"index": index, "function": {"arguments": p}}]) for p in _halves(arguments)]
    chunks.append(delta("length" if reply.cut_off else "tool_calls" if reply.calls else "stop"))
    if reply.usage:
        chunks.append({"choices": [], "usage": {"prompt_tokens": reply.usage[0], "completion_tokens": reply.usage[1]}})
    return sse(*chunks)


def _as_responses(reply):
    summary = [{"type": "summary_text", "text": reply.thinking}] if reply.thinking else []
    items = [{"type": "reasoning", "id": f"rs_{next(_ids)}", "summary": summary, "encrypted_content": "sealed"}]
    if reply.text:
        phase = "commentary" if reply.calls else "final_answer"
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        items.append({"type": "message", "role": "assistant", "phase": phase, "content": content})
    items += [
        {"type": "function_call", "call_id": f"call_{next(_ids)}", "name": name, "arguments": arguments}
        for name, arguments in reply.calls
    ]
    status = "incomplete" if reply.cut_off else "completed"
    usage = reply.usage and {"input_tokens": reply.usage[0], "output_tokens": reply.usage[1]}
    return sse(
        *({"type": "response.output_text.delta", "delta": piece} for piece in _halves(reply.text)),
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": f"response.{status}", "response": {"status": status, "output": [], "usage": usage}},
        done=False,
    )
