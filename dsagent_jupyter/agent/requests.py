"""What the loop asks of its driver. Each docstring names what the driver sends back."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from ..domain.approvals import Gate
from ..domain.cells import NotebookCell
from ..domain.edits import Change
from ..domain.events import Event
from ..domain.execution import DataFile, ExecutionResult, Variable
from ..domain.messages import Message
from ..domain.plan import Plan
from ..domain.tools import ToolSpec, ToolUse
from ..domain.way_back import WayBack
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
    result: str = ""
    """The variable that a step is to leave the request's result in."""
    attempt: int = 0
    """How many times this has been asked before in this language, for a second opinion."""
    in_sql: bool = False
    """Mistakes differ more between languages than between samples."""
    output_schema: dict[str, Any] | None = None
    files: tuple[DataFile, ...] = ()
    variables: dict[str, Variable] = field(default_factory=dict)
    cell_to_change: NotebookCell | None = None
    """The request is to change this cell of the user's. Its output is its error, if it failed."""


@dataclass(frozen=True)
class RunCode:
    """An ExecutionResult."""

    code: str
    cell: str
    """The id of the cell that this is a run of."""
    permit: "Callable[[str], Steps[bool]]"
    """The driver runs these steps each time that the code pauses at a risk."""
    is_replay: bool = False
    """It runs only for its variables: it shows nothing and is no part of a turn."""
    is_scratch: bool = False
    """It is rolled back however it ends, and only the model sees its output."""
    step: str = ""
    """Its own id, if the cell was there already."""

    @property
    def origin(self) -> tuple[str, bool, bool, str]:
        return self.cell, self.is_replay, self.is_scratch, self.step


@dataclass(frozen=True)
class InFreshKernel:
    """What these steps return, in a kernel that is started for them."""

    steps: "Steps[Any]"


@dataclass(frozen=True)
class ListTools:
    """The external tools, as Tools."""


@dataclass(frozen=True)
class CallTools:
    """A ToolResult for each, in order."""

    uses: tuple[ToolUse, ...]
    most_at_once: int = 1


@dataclass(frozen=True)
class Observe:
    """A KernelState."""

    prompt: str
    budget: int
    """Characters for profiles."""


@dataclass(frozen=True)
class ReadStep:
    """A ToolResult with the code, output and plots of the step with this number."""

    number: int


@dataclass(frozen=True)
class ReadVariable:
    """A ToolResult."""

    name: str


@dataclass(frozen=True)
class ReadFile:
    """A ToolResult."""

    path: str


@dataclass(frozen=True)
class ReadText:
    """The text of a visible file of the working folder; empty if it cannot be read."""

    path: str


@dataclass(frozen=True)
class FindPlots:
    """For each target of an image in an answer, the plot that it means as a data URI; empty if there is none."""

    targets: tuple[str, ...]


@dataclass(frozen=True)
class FillFields:
    """A Filled for each expression with its format."""

    fields: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class FindOutdated:
    """Those of these steps whose output no longer describes the variables."""

    steps: tuple[str, ...]
    ignores_steps: bool
    """What later steps did is no reason, as in a workflow, whose report tells of every stage."""


@dataclass(frozen=True)
class OutlineTables:
    """An Outline for each of these variables that is a table."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class DigestVariables:
    """A Digest for each variable that holds data, and for each file that the steps wrote."""


@dataclass(frozen=True)
class FindInputs:
    """The ids of these cells of that notebook, and of those that must run before them, in order."""

    cells: tuple[str, ...]
    notebook: tuple[NotebookCell, ...]


@dataclass(frozen=True)
class TimeCells:
    """The seconds that each of these cells took, for those that have run here."""

    cells: tuple[str, ...]


@dataclass(frozen=True)
class ReloadModule:
    """The error, if the module in this file has been imported and does not load again; otherwise empty."""

    path: str


@dataclass(frozen=True)
class ReadSource:
    """The whole text of a project file; None if there is none, and a ToolResult if it cannot be read."""

    path: str


@dataclass(frozen=True)
class SearchSchema:
    """The tables that match as text, and whether that tells of a failure."""

    query: str
    budget: int
    with_comments: bool
    connection: str = ""
    is_briefing: bool = False
    """The model has not asked for it, so it is short and holds nothing up."""


@dataclass(frozen=True)
class FileTime:
    """When a visible file of the working folder was written; None if it is missing or empty."""

    path: str


@dataclass(frozen=True)
class BeginStage:
    """None. The steps from here on can be taken back together."""


@dataclass(frozen=True)
class FindStale:
    """The Stale cells among these, or else among those that have run."""

    notebook: tuple[NotebookCell, ...] | None


@dataclass(frozen=True)
class FindWayBack:
    """A WayBack. Nothing is changed."""

    cells: tuple[str, ...]
    host: str
    notebook: tuple[NotebookCell, ...] | None
    keeps_later_cells: bool


@dataclass(frozen=True)
class GoBack:
    """An Undone with the files that went back, and all that remains. It does all of the way but its replay."""

    way: WayBack
    with_files: bool


@dataclass(frozen=True)
class GoForward:
    """None. The kernel and its files are again as they were before the last GoBack."""


@dataclass(frozen=True)
class BeginDetour:
    """None. These cells are about to run again."""

    cells: tuple[NotebookCell, ...]


@dataclass(frozen=True)
class EndDetour:
    """None. All other variables are again as they were before the detour."""

    keep: tuple[str, ...]


@dataclass(frozen=True)
class AskHuman:
    """A Decision, or None when there is nobody to ask."""

    gate: Gate


@dataclass(frozen=True)
class ListCells:
    """The notebook's cells as they are on screen, or None if the browser does not answer."""


@dataclass(frozen=True)
class ListScreen:
    """Every cell on screen, also those that the model is not told of; None where no notebook is on screen."""


@dataclass(frozen=True)
class ReadCells:
    """Those of these cells that still exist, with their outputs."""

    ids: tuple[str, ...]
    with_plots: bool = False


@dataclass(frozen=True)
class MakeChange:
    """The Change as it was made; False if its cell or file is no longer as before; None if nothing answers."""

    change: Change


class ContextOverflow(Exception):
    def __init__(self, window: int | None = None) -> None:
        super().__init__("The conversation does not fit the model's window.")
        self.window = window


Inspect = ReadStep | ReadVariable | ReadFile
Rewind = FindWayBack | GoBack | GoForward | BeginDetour | EndDetour
Query = (
    FillFields | FindOutdated | OutlineTables | FindInputs | TimeCells | DigestVariables | SearchSchema | ReloadModule
)
KernelRequest = RunCode | Query | ReadText | FindPlots | Observe | Inspect | FileTime | BeginStage | FindStale | Rewind
Editing = ListCells | ListScreen | ReadCells | ReadSource | MakeChange | InFreshKernel
Request = AskModel | AskHuman | KernelRequest | Editing | ListTools | CallTools
T = TypeVar("T")
Yielded = TypeVar("Yielded")
Steps = Generator[Event | Request, Any, T]
Permit = Callable[[str], Generator[Event, None, bool]]
"""How running code waits for a person, in every kernel: it names a risk, and hears whether it may go on."""
Running = Generator[Event, None, ExecutionResult]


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
