"""Keeps the conversation inside the model's window. Compaction costs no model call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..domain.messages import Message, last_request
from ..domain.text import as_data, clip, fenced, one_line
from ..domain.tools import RUN_CELL, arguments_of, code_of
from . import prompts
from .conversation import Conversation
from .telling import briefing

PROMPT_AND_TOOLS_TOKENS = 500
FULL_AT = 0.75
KEPT_SHARE = 0.3
MOST_MESSAGES = 400
"""Every round resends them, so even a window with room to spare must not let each turn be slower than the last."""


@dataclass
class Window:
    """One model's context window, and what its provider's counts have taught us."""

    tokens: int
    uncounted: int = PROMPT_AND_TOOLS_TOKENS
    """What the provider counts beyond our estimate of the messages."""

    @property
    def output_characters(self) -> int:
        return min(8000, self.tokens // 4)

    @property
    def briefing_characters(self) -> int:
        return min(6000, self.tokens // 4)

    def is_full(self, messages: list[Message]) -> bool:
        return size(messages) + self.uncounted > self.tokens * FULL_AT

    def calibrate(self, messages: list[Message], reported_tokens: int) -> None:
        self.uncounted = max(PROMPT_AND_TOOLS_TOKENS, reported_tokens - size(messages))

    def shrink(self, refused: list[Message], stated: int | None) -> None:
        """After an overflow: believe the provider, or else assume well under what it refused."""
        self.tokens = min(self.tokens, stated or max(2048, size(refused) + self.uncounted))


def size(messages: Sequence[Message]) -> int:
    return sum(message.tokens for message in messages)


def compact(conversation: Conversation, window: Window, instructions: str) -> bool:
    """Keep the task, the plan and recent steps, and digest the rest. False if that frees nothing."""
    messages = conversation.messages
    at = last_request(messages)
    recent = _recent_rounds(messages[at + 1 :], window)
    dropped = messages[:at] + messages[at + 1 : len(messages) - len(recent)]
    budget = window.briefing_characters
    parts = [
        prompts.COMPACTED,
        as_data(digest(dropped, budget)),
        as_data(briefing.changes(conversation.variables, {}, messages[at].text, budget)),
        f"The plan:\n{conversation.plan.raw_text}" if conversation.plan else "",
        instructions,
    ]
    request = replace(messages[at], note="\n\n".join(part for part in parts if part))
    shorter = [request, *recent]
    if size(shorter) >= size(messages):
        return False
    conversation.messages = shorter
    conversation.cells = None
    window.uncounted = PROMPT_AND_TOOLS_TOKENS
    return True


def _recent_rounds(messages: list[Message], window: Window) -> list[Message]:
    """Whole rounds only, since a call and its result cannot be parted; always the last one."""
    starts = [index for index, message in enumerate(messages) if message.role == "assistant"]
    if not starts:
        return messages
    for start in starts:
        if size(messages[start:]) <= window.tokens * KEPT_SHARE:
            return messages[start:]
    last = messages[starts[-1] :]
    share = window.output_characters // len(last)
    return [replace(m, text=clip(m.text, share), note="", images=()) if m.role == "tool" else m for m in last]


def digest(messages: list[Message], budget: int) -> str:
    results = {message.call_id: message for message in messages if message.role == "tool"}
    entries: list[str] = []
    for message in reversed(messages):
        entry = _entry(message, results)
        budget -= len(entry)
        if budget < 0:
            break
        if entry:
            entries.append(entry)
    return "\n".join(["Most recently before this:", *reversed(entries)]) if entries else ""


def _entry(message: Message, results: dict[str, Message]) -> str:
    if message.role == "user":
        return f"User: {one_line(message.text or message.note, 300)}"
    if message.role == "tool":
        return ""
    if not message.calls:
        return f"You: {one_line(message.text, 300)}"
    return "\n".join(
        f"You ran:\n{fenced(clip(code_of(call), 300))}\nOutput: {one_line(results[call.id].text, 150)}"
        for call in message.calls
        if call.name == RUN_CELL and not results[call.id].failed and not arguments_of(call).get("scratch")
    )
