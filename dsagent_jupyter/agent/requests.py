"""What the loop asks of its driver. Each docstring names what the driver sends back."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from ..domain.approvals import Gate
from ..domain.cells import CellChange
from ..domain.events import Event
from ..domain.execution import DataFile, Variable
from ..domain.messages import Message
from ..domain.plan import Plan
from ..domain.tools import ToolSpec, ToolUse
from .role import ModelKind


@dataclass(frozen=True)
class AskModel:
    """A Reply; or the driver throws ContextOverflow or TurnEnded."""

    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...]
    may_act: bool = True
    model: ModelKind = "default"
    # The messages say the rest in words too. An adapter may use it to hold a weak model to it.
    plan: Plan | None = None
    plan_first: bool = False
    out: str | None = None
    output_schema: dict[str, Any] | None = None
    files: tuple[DataFile, ...] = ()
    variables: dict[str, Variable] = field(default_factory=dict)


@dataclass(frozen=True)
class RunCode:
    """An ExecutionResult."""

    code: str
    permit: "Callable[[str], Steps[bool]]"
    """The driver runs these steps each time that the code pauses at a risk."""


@dataclass(frozen=True)
class ListTools:
    """The external tools, as ToolSpecs."""


@dataclass(frozen=True)
class CallTools:
    """A ToolResult for each, in order."""

    uses: tuple[ToolUse, ...]
    most_at_once: int


@dataclass(frozen=True)
class Observe:
    """A KernelState."""

    prompt: str
    budget: int
    """Characters for profiles."""


@dataclass(frozen=True)
class Inspect:
    """A ToolResult, from one of the read-only tools."""

    tool: ToolSpec
    target: str


@dataclass(frozen=True)
class FileTime:
    """When a visible file of the working folder was written; None if it is missing or empty."""

    path: str


@dataclass(frozen=True)
class BeginStage:
    """None. The steps from here on can be taken back together."""

    resumes: bool
    """With those that the same stage ran before it was interrupted."""


@dataclass(frozen=True)
class TakeBackStage:
    """An Undone."""


@dataclass(frozen=True)
class AskHuman:
    """A Decision, or None when there is nobody to ask."""

    gate: Gate


@dataclass(frozen=True)
class ListCells:
    """The notebook's cells as they are on screen, or None if the browser does not answer."""


@dataclass(frozen=True)
class ReadCells:
    """Those of these cells that still exist, with their outputs."""

    ids: tuple[str, ...]


@dataclass(frozen=True)
class EditCell:
    """True if it was applied, False if the cell no longer reads as before, None if the browser does not answer."""

    change: CellChange


class ContextOverflow(Exception):
    def __init__(self, window: int | None = None) -> None:
        super().__init__("The conversation does not fit the model's window.")
        self.window = window


KernelRequest = RunCode | Observe | Inspect | FileTime | BeginStage | TakeBackStage
Request = AskModel | AskHuman | KernelRequest | ListCells | ReadCells | EditCell | ListTools | CallTools
T = TypeVar("T")
Yielded = TypeVar("Yielded")
Steps = Generator[Event | Request, Any, T]


def relay(
    steps: Steps[T], handle: Callable[[Event | Request], Generator[Yielded, Any, Any]]
) -> Generator[Yielded, Any, T]:
    """`yield from`, with each item passed through `handle`. What that returns or raises goes back to `steps`."""
    answer: Any = None
    problem: Exception | None = None
    with closing(steps):
        while True:
            try:
                item = steps.throw(problem) if problem else steps.send(answer)
            except StopIteration as end:
                return cast(T, end.value)
            try:
                answer, problem = (yield from handle(item)), None
            except Exception as raised:
                problem = raised
