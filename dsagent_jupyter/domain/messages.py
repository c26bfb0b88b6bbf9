"""The conversation as every provider's adapter reads it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from .text import as_data, counted

IMAGE_TOKENS = 1200
FEEDBACK = "The user says: {text}"
# Digits, signs and non-Latin letters often cost a token each, so tables are dearer than prose.
_LIKELY_TOKEN = re.compile(r"[A-Za-z]{1,5}|\S|\s{2,8}")


def estimate_tokens(text: str) -> int:
    return len(_LIKELY_TOKEN.findall(text))


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON, as the model wrote it."""

    @cached_property
    def has_arguments(self) -> bool:
        """Whether they are an object that holds anything. Every later request asks."""
        try:
            return isinstance(parsed := json.loads(self.arguments), dict) and bool(parsed)
        except ValueError:
            return False


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    """The user's request as typed, the model's words, or a tool's result."""
    note: str = ""
    """What the engine adds, such as the state of the kernel."""
    images: tuple[str, ...] = ()
    """Data URIs."""
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    failed: bool = False
    is_data: bool = False
    """The text came from the data or a tool, so the model must not take it for instructions."""
    origin: str = ""
    native: dict[str, Any] = field(default_factory=dict)
    """A provider's own fields, replayed only to the model named by `origin`."""

    @property
    def is_request(self) -> bool:
        return self.role == "user" and bool(self.text)

    @property
    def is_feedback(self) -> bool:
        return self.role == "user" and not self.text and self.note.startswith(FEEDBACK.format(text=""))

    @cached_property
    def content(self) -> str:
        parts = (
            (self.note, self.text)
            if self.role == "user"
            else (as_data(self.text) if self.is_data else self.text, self.note)
        )
        return "\n\n".join(part for part in parts if part)

    @cached_property
    def tokens(self) -> int:
        written = self.content + "".join(call.arguments for call in self.calls)
        return estimate_tokens(written) + IMAGE_TOKENS * len(self.images) + 8


def last_request(messages: Sequence[Message]) -> int:
    return next(index for index in reversed(range(len(messages))) if messages[index].is_request)


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    """US dollars; None when the price is not known."""
    estimated: bool = False
    cache_write_tokens: int = 0
    """Like the cached ones, they are among the input tokens. They cost more than the rest."""

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __str__(self) -> str:
        tokens = f"{'about ' if self.estimated else ''}{counted(self.input_tokens, 'token')} in"
        if self.cached_tokens:
            tokens += f" ({self.cached_tokens:,} cached)"
        if self.cost is None:
            cost = "cost unknown"
        elif self.cost == 0:
            cost = "no cost"
        else:
            cost = "under $0.0001" if self.cost < 0.0001 else f"${self.cost:.{2 if self.cost >= 1 else 4}f}"
        return f"{tokens}, {self.output_tokens:,} out · {cost}"

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.cached_tokens + other.cached_tokens,
            self.output_tokens + other.output_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
            self.estimated or other.estimated,
            self.cache_write_tokens + other.cache_write_tokens,
        )


@dataclass(frozen=True)
class Reply:
    message: Message
    usage: Usage
    thinking: str = ""
    cut_off: bool = False
    """The model ran into its output limit, so nothing in the reply may be acted on."""
    prompt_tokens: int = 0
    """The size of the conversation by the provider's count, or 0."""
    doubt: str = ""
    """Why the user should check this answer, if the adapter knows a reason."""
