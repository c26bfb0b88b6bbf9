"""Views of a turn's outcome."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..domain.events import Event
from ..domain.execution import ExecutionResult
from ..domain.plan import Plan


@dataclass(frozen=True)
class RunResult:
    answer: str
    success: bool
    notebook_path: Path | None
    rounds: int
    total_tokens: int
    cost: float | None
    """US dollars; None when the price is not known."""
    error: str | None
    """Why the run did not finish."""
    output: Any = None
    unverified: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Other reasons to check the answer: attempts that disagree, or a file that can be read in two ways."""


@dataclass(frozen=True)
class ChatResponse:
    content: str = ""
    thinking: str | None = None
    code: str | None = None
    execution_result: ExecutionResult | None = None
    plan: Plan | None = None
    answer: str | None = None
    error: str | None = None
    awaiting: Event | None = None
    """In a stream: the gate that wants an action before you iterate on."""
    unverified: list[str] = field(default_factory=list)

    @property
    def has_answer(self) -> bool:
        return self.answer is not None
