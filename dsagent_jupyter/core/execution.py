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

    @property
    def success(self) -> bool:
        return not self.error
