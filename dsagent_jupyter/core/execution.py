"""What a kernel reports: the result of a step, and its own state."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Variable:
    summary: str
    """Its type and size, or a number's value."""
    columns: tuple[tuple[str, str], ...] = ()
    """For a table: each column's name as Python would write it, and its type."""


@dataclass(frozen=True)
class CellRun:
    code: str
    error: str = ""


@dataclass(frozen=True)
class KernelState:
    variables: dict[str, Variable] = field(default_factory=dict)
    previews: dict[str, str] = field(default_factory=dict)
    """A closer look at the variables that were asked for."""
    user_cells: tuple[CellRun, ...] = ()
    """What the user ran since the kernel was last asked."""


@dataclass(frozen=True)
class ExecutionResult:
    output: str = ""
    """All that the step showed, as plain text."""
    error: str = ""
    """A short plain traceback, if it failed."""
    stopped_by: Literal["user", "timeout"] | None = None
    images: tuple[str, ...] = ()
    outputs: tuple[dict[str, Any], ...] = ()
    """The same in notebook format."""
    execution_count: int | None = None
    assigned: tuple[str, ...] = ()
    variables: dict[str, Variable] = field(default_factory=dict)
    remains: tuple[str, ...] = ()
    """A step that fails is rolled back, except for these. One that is stopped is not rolled back."""

    @property
    def aftermath(self) -> str:
        """What a step that did not succeed has left behind; empty if nothing."""
        if self.stopped_by:
            return "What it had done remains."
        return (
            f"It was rolled back, except: {'; '.join(self.remains[:8])}{' and more' * (len(self.remains) > 8)}."
            if self.remains
            else ""
        )

    @property
    def success(self) -> bool:
        return not self.error


@dataclass(frozen=True)
class Undone:
    restored: tuple[str, ...]
    remains: tuple[str, ...]

    def __str__(self) -> str:
        names = ", ".join(f"`{name}`" for name in self.restored)
        text = f"Undone: {names} went back." if names else "Undone; no variable had to go back."
        return f"{text} Not undone: {'; '.join(self.remains)}." if self.remains else text
