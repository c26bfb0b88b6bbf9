"""Fulfils the loop's requests on the calling thread, and passes its events on."""

from collections.abc import Callable, Collection, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from ..agent.requests import (
    AskHuman,
    AskModel,
    BeginStage,
    CallTools,
    EndDetour,
    FileTime,
    FindPlots,
    FindStale,
    GoForward,
    InFreshKernel,
    Inspect,
    ListCells,
    ListScreen,
    ListTools,
    MakeChange,
    Observe,
    Permit,
    Query,
    ReadCells,
    ReadSource,
    ReadText,
    Request,
    Rewind,
    RunCode,
    Running,
    Steps,
    T,
    relay,
)
from ..domain.approvals import Decision, Gate
from ..domain.cells import NotebookCell
from ..domain.edits import Change
from ..domain.events import Event, EventType
from ..domain.execution import KernelState
from ..domain.messages import Reply
from ..domain.outcome import Ending, TurnEnded, interrupted
from ..domain.staleness import Stale
from ..errors import AgentError
from ..kernels import interrupts
from ..kernels.state.recorder import Recorder
from ..trust.fields import StreamMask
from .fresh_kernel import managed_kernel
from .outside_tools.toolbox import Toolbox
from .surroundings.project import Project


class Kernel(Protocol):
    def observe(self, prompt: str, budget: int) -> KernelState: ...

    def run(self, request: RunCode, timeout: float | None, permit: Permit) -> Running: ...

    def variable_names(self) -> Collection[str]: ...

    def secrets(self) -> dict[str, str]:
        """Variables that are named like secrets."""

    def begin_turn(self, continues: bool = False) -> None: ...

    def rewind(self, request: Rewind) -> Any: ...

    def query(self, request: Query) -> Any: ...

    def begin_stage(self) -> None: ...

    def stale(self, notebook: tuple[NotebookCell, ...] | None) -> list[Stale]: ...

    def peek(self, name: str) -> str: ...


@runtime_checkable
class LocalKernel(Protocol):
    """A kernel in this process, whose functions can be tools, and in which the user runs cells too."""

    recorder: Recorder
    first_folder: Path

    def variables(self) -> dict[str, Any]: ...


class Notebook(Protocol):
    def cells(self) -> tuple[NotebookCell, ...] | None: ...

    def read(self, ids: tuple[str, ...], with_plots: bool = False) -> tuple[NotebookCell, ...]: ...


@runtime_checkable
class OpenNotebook(Notebook, Protocol):
    """A notebook on screen. Steps run through it, so that each becomes a cell."""

    def run(self, request: RunCode, timeout: float | None, permit: Permit) -> Running: ...

    def screen(self) -> tuple[NotebookCell, ...] | None: ...

    def make(self, change: Change) -> Change | bool | None: ...


_PUTS_THINGS_BACK = (GoForward, EndDetour, MakeChange)
Human = Callable[[Gate], Decision | None]


@dataclass
class Driver:
    ask_model: Callable[[AskModel], Generator[Event, None, Reply]]
    inspect: Callable[[Inspect | FileTime | ReadText | FindPlots], object]
    kernel: Kernel
    toolbox: Toolbox
    human: Human | None
    timeout: float | None
    notebook: Notebook | None
    project: Project

    def drive(self, steps: Steps[T]) -> Generator[Event, None, T]:
        return relay(steps, self._handle)

    def _handle(self, item: Event | Request) -> Generator[Event, None, Any]:
        if isinstance(item, Event):
            yield item
            return None
        try:
            return (yield from self._fulfil(item))
        except KeyboardInterrupt:
            raise interrupted() from None
        except AgentError as error:
            raise TurnEnded(Ending.FAULT, str(error)) from None

    def _fulfil(self, request: Request) -> Generator[Event, None, Any]:
        if interrupts.state.stop_requested and not isinstance(request, _PUTS_THINGS_BACK):
            raise KeyboardInterrupt
        match request:
            case AskModel():
                return (yield from self.ask_model(request))
            case RunCode():
                notebook = None if request.is_replay or request.is_scratch else self.notebook
                runner = notebook if notebook and isinstance(notebook, OpenNotebook) else self.kernel
                return (yield from runner.run(request, self.timeout, lambda risk: self.drive(request.permit(risk))))
            case Observe(prompt, budget):
                return self.kernel.observe(prompt, budget)
            case _ if isinstance(request, Inspect | FileTime | ReadText | FindPlots):
                return self.inspect(request)
            case BeginStage():
                return self.kernel.begin_stage()
            case _ if isinstance(request, Rewind):
                return self.kernel.rewind(request)
            case _ if isinstance(request, Query):
                return self.kernel.query(request)
            case FindStale(cells):
                return self.kernel.stale(cells)
            case ListScreen() if isinstance(self.notebook, OpenNotebook):
                return self.notebook.screen()
            case AskHuman(gate):
                return self.human(gate) if self.human else None
            case ListTools():
                return (
                    yield from self.toolbox.tools(
                        self.kernel.variables() if isinstance(self.kernel, LocalKernel) else {}
                    )
                )
            case CallTools():
                return (yield from self.toolbox.call(request, self.timeout))
            case ListCells() if self.notebook:
                return self.notebook.cells()
            case ReadCells(ids, with_plots) if self.notebook:
                return self.notebook.read(ids, with_plots)
            case ReadSource(path):
                return self.project.source(path)
            case MakeChange(change) if change.op == "file":
                return self.project.change(change)
            case MakeChange(change) if isinstance(self.notebook, OpenNotebook):
                return self.notebook.make(change)
            case InFreshKernel(steps):
                return (yield from self._in_fresh_kernel(steps))

    def _in_fresh_kernel(self, steps: Steps[T]) -> Generator[Event, None, T]:
        folder = self.kernel.first_folder if isinstance(self.kernel, LocalKernel) else self.project.folder
        with closing(managed_kernel(folder, PYTHONHASHSEED="0")) as kernel:
            return (yield from replace(self, kernel=kernel, human=None, notebook=None).drive(steps))


def without_fields(asking: Generator[Event, None, Reply]) -> Generator[Event, None, Reply]:
    """The reply's pieces, with a placeholder for each field."""
    mask = StreamMask()
    with closing(asking):
        try:
            while True:
                event = next(asking)
                if event.type is EventType.TEXT_DISCARDED:
                    mask.rest()
                if event.type is not EventType.TEXT_DELTA:
                    yield event
                elif shown := mask.feed(event.message):
                    yield replace(event, message=shown)
        except StopIteration as end:
            reply: Reply = end.value
    if rest := mask.rest():
        yield Event(EventType.TEXT_DELTA, rest)
    return reply
