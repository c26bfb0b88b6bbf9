"""Reasoning and tool calls that a server has left in the reply's text, because it does not know the model's tags."""

import json
import re
from collections.abc import Sequence
from typing import Any

from ...domain.events import Event, EventType
from ...domain.messages import ToolCall
from ...domain.tools import ToolSpec
from ..wire import Emit, new_call_id

_THOUGHT_TAGS = ("think", "thinking", "thought", "reasoning")
_TAG = "|".join(_THOUGHT_TAGS)
_THOUGHT = re.compile(rf"\s*(?:<({_TAG})>(.*?)(?:</\1>|\Z)|</(?:{_TAG})>)\s*", re.DOTALL)
# Some templates open the thought themselves, so that the reply only closes it.
_CLOSED_THOUGHT = re.compile(r"((?:(?!<think>).)*?)</think>[ \t]*\n\s*", re.DOTALL)
_CALL_TAG = "<tool_call>"
_TAGGED_CALL = re.compile(r"\s*<tool_call>(.*?)(?:</tool_call>|(?=<tool_call>)|\Z)", re.DOTALL)
_WRAPPING = re.compile(r"(?:\[TOOL_CALLS\]|<\|python_tag\|>)?\s*(?:```(?:json)?\s*(.*?)\s*```|(.*))", re.DOTALL)
_FUNCTION = re.compile(r"<function=([\w.-]+)>")
_PARAMETER = re.compile(r"<parameter=([\w.-]+)>\n?(.*?)\n?</parameter>", re.DOTALL)
_CALL_KEYS = {"name", "arguments", "parameters", "type", "id"}
_CALL_STARTS = (
    *(f"{fence}{start}" for fence in ("", "[", "```json") for start in ('{"name"', '{"type":"function"')),
    *("[TOOL_CALLS]", "<|python_tag|>"),
)


class TaggedText:
    """Takes a reply's text piece by piece, and streams only the part that is meant for the user."""

    def __init__(self, tools: Sequence[ToolSpec], emit: Emit) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._emit = emit
        self._text = ""
        self._start: int | None = None
        """Where the words begin, once that is known."""
        self._is_thinking = False
        self._streamed = ""

    def add(self, piece: str) -> None:
        self._text += piece
        if self._start is None and (">" in piece or not self._is_thinking):
            self._start = self._start_of_words()
        if self._start is not None:
            self._stream(self._text[self._start + len(self._streamed) :])

    def finish(self, looks_for_calls: bool) -> tuple[str, str, tuple[ToolCall, ...]]:
        """The words, the reasoning and the calls."""
        thought, words = split_thought(self._text)
        calls: tuple[ToolCall, ...] = ()
        if self._tools and looks_for_calls:
            words, calls = self._split_calls(words)
        if not words.startswith(self._streamed.rstrip()):
            self._emit(Event(EventType.TEXT_DISCARDED))
            self._streamed = ""
        if rest := words[len(self._streamed) :]:
            self._emit(Event(EventType.TEXT_DELTA, rest))
        return words, thought, calls

    def _start_of_words(self) -> int | None:
        start = thought.end() if (thought := _THOUGHT.match(self._text)) else 0
        self._is_thinking = bool(thought and thought[1] and thought.end(2) == len(self._text))
        opening = "".join(self._text[start : start + 200].split())
        tags = [f"<{slash}{tag}>" for tag in _THOUGHT_TAGS for slash in ("", "/")]
        held = (*tags, *(_CALL_STARTS if self._tools else ()))
        return None if any(mark.startswith(opening) or opening.startswith(mark) for mark in held) else start

    def _stream(self, waiting: str) -> None:
        if self._tools:
            waiting = waiting.partition(_CALL_TAG)[0]
            before, bracket, rest = waiting.rpartition("<")
            waiting = before if bracket and _CALL_TAG.startswith(bracket + rest) else waiting
        if waiting:
            self._streamed += waiting
            self._emit(Event(EventType.TEXT_DELTA, waiting))

    def _split_calls(self, text: str) -> tuple[str, tuple[ToolCall, ...]]:
        """Calls count only where they end the reply. Within prose or a code block they are an example."""
        before, tag, rest = text.partition(_CALL_TAG)
        if tag and not _is_in_code(before) and not _TAGGED_CALL.sub("", tag + rest).strip():
            calls = [self._tagged_call(inner.strip()) for inner in _TAGGED_CALL.findall(tag + rest)]
            if all(calls):
                return before.rstrip(), tuple(filter(None, calls))
        wrapped = _WRAPPING.fullmatch(text.strip())
        value = _parsed(wrapped[1] or wrapped[2] or "") if wrapped else None
        calls = [_json_call(item) for item in (value if isinstance(value, list) else [value])]
        if calls and all(call and call.name in self._tools for call in calls):
            return "", tuple(filter(None, calls))
        return text, ()

    def _tagged_call(self, inner: str) -> ToolCall | None:
        if function := _FUNCTION.match(inner):
            tool = self._tools.get(function[1])
            kinds = tool.parameters.get("properties", {}) if tool else {}
            arguments = {name: _typed(text, kinds.get(name)) for name, text in _PARAMETER.findall(inner)}
            return ToolCall(new_call_id(), function[1], json.dumps(arguments))
        if call := _json_call(_parsed(inner), needs_arguments=False):
            return call
        # The model is told that its arguments are broken, as it would be after any other call.
        named = re.match(r'\{\s*"name"\s*:\s*"([\w.-]+)"', inner)
        return ToolCall(new_call_id(), named[1], inner.removeprefix("{")) if named else None


def split_thought(text: str) -> tuple[str, str]:
    """The reasoning that a reply opens with, and the rest."""
    if opened := _THOUGHT.match(text):
        return (opened[2] or "").strip(), text[opened.end() :]
    if "</think>" in text and (closed := _CLOSED_THOUGHT.match(text)) and not _is_in_code(closed[1]):
        return closed[1].strip(), text[closed.end() :]
    return "", text


def _is_in_code(before: str) -> bool:
    return bool(before.count("```") % 2 or before.rpartition("\n")[2].count("`") % 2)


def _json_call(value: Any, needs_arguments: bool = True) -> ToolCall | None:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not (isinstance(value, dict) and isinstance(value.get("name"), str) and value.keys() <= _CALL_KEYS):
        return None
    arguments = value.get("arguments", value.get("parameters", None if needs_arguments else {}))
    if arguments is None:
        return None
    return ToolCall(new_call_id(), value["name"], arguments if isinstance(arguments, str) else json.dumps(arguments))


def _typed(text: str, schema: Any) -> Any:
    """This form writes strings bare, so only the schema tells "3" from 3."""
    options = [schema, *schema.get("anyOf", ())] if isinstance(schema, dict) else []
    if any(isinstance(option, dict) and option.get("type") == "string" for option in options):
        return text
    value = _parsed(text.lower() if text in ("True", "False") else text)
    return text if value is None else value


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, strict=False)  # Models write the line breaks in their code as they are.
    except (ValueError, RecursionError):
        return None
