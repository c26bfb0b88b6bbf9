"""Fulfils the loop's requests on the calling thread, and passes its events on."""

from collections.abc import Callable, Collection, Generator
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from ..agent.requests import (
    AskHuman,
    AskModel,
    BeginStage,
    CallTools,
    EditCell,
    FileTime,
    Inspect,
    ListCells,
    ListTools,
    Observe,
    ReadCells,
    Request,
    RunCode,
    Steps,
    T,
    TakeBackStage,
    relay,
)
from ..domain.approvals import Decision, Gate
from ..domain.cells import CellChange, NotebookCell
from ..domain.events import Event
from ..domain.execution import ExecutionResult, KernelState, Undone
from ..domain.messages import Reply
from ..domain.outcome import Ending, TurnEnded, interrupted
from ..errors import AgentError
from ..kernels import interrupts
from .outside_tools.toolbox import Toolbox


class Kernel(Protocol):
    def observe(self, prompt: str, budget: int) -> KernelState: ...

    def run(self, code: str, timeout: float | None, permit: Callable[[str], bool]) -> ExecutionResult | str:
        """At a risk, a kernel in this process calls `permit`. One in another returns the risk and waits."""

    def proceed(self, is_permitted: bool) -> ExecutionResult | str: ...

    def variable_names(self) -> Collection[str]: ...

    def secrets(self) -> dict[str, str]:
        """Variables that are named like secrets."""

    def begin_turn(self) -> None: ...

    def undo(self) -> Undone: ...

    def begin_stage(self, resumes: bool) -> None: ...

    def take_back_stage(self) -> Undone: ...

    def peek(self, name: str) -> str: ...


@runtime_checkable
class LocalKernel(Protocol):
    """A kernel in this process, whose functions can be tools."""

    def variables(self) -> dict[str, Any]: ...


class Notebook(Protocol):
    def cells(self) -> tuple[NotebookCell, ...] | None: ...

    def read(self, ids: tuple[str, ...]) -> tuple[NotebookCell, ...]: ...


@runtime_checkable
class OpenNotebook(Notebook, Protocol):
    """A notebook on screen. Steps run through it, so that each becomes a cell."""

    def run(self, code: str, timeout: float | None, permit: Callable[[str], bool]) -> ExecutionResult: ...

    def edit(self, change: CellChange) -> bool | None: ...


Human = Callable[[Gate], Decision | None]


@dataclass
class Driver:
    ask_model: Callable[[AskModel], Generator[Event, None, Reply]]
    inspect: Callable[[Inspect | FileTime], object]
    kernel: Kernel
    toolbox: Toolbox
    human: Human | None
    timeout: float | None
    notebook: Notebook | None
    on_event_in_step: Callable[[Event], None]
    """Takes the events of a gate that opens inside a running step, where nothing can be yielded."""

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
        if interrupts.state.stop_requested:
            raise KeyboardInterrupt
        match request:
            case AskModel():
                return (yield from self.ask_model(request))
            case RunCode():
                return (yield from self._run(request))
            case Observe(prompt, budget):
                return self.kernel.observe(prompt, budget)
            case Inspect() | FileTime():
                return self.inspect(request)
            case BeginStage(resumes):
                return self.kernel.begin_stage(resumes)
            case TakeBackStage():
                return self.kernel.take_back_stage()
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
            case ReadCells(ids) if self.notebook:
                return self.notebook.read(ids)
            case EditCell(change) if isinstance(self.notebook, OpenNotebook):
                return self.notebook.edit(change)

    def _run(self, request: RunCode) -> Generator[Event, None, ExecutionResult]:
        def permit(risk: str) -> bool:
            events = self.drive(request.permit(risk))
            try:
                while True:
                    self.on_event_in_step(next(events))
            except StopIteration as end:
                return bool(end.value)

        runner = self.notebook if self.notebook and isinstance(self.notebook, OpenNotebook) else self.kernel
        result = runner.run(request.code, self.timeout, permit)
        while isinstance(result, str):
            result = self.kernel.proceed((yield from self.drive(request.permit(result))))
        return result
