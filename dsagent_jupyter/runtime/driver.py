"""Fulfils the loop's requests on the calling thread, and passes its events on."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from ..core.approvals import Decision, Gate
from ..core.events import Event
from ..core.execution import ExecutionResult, KernelState, Undone
from ..core.messages import Reply
from ..core.notebook import CellChange, NotebookCell
from ..core.outcome import Ending, TurnEnded, interrupted
from ..core.requests import (
    AskHuman,
    AskModel,
    ContextOverflow,
    EditCell,
    ListCells,
    Observe,
    ReadCells,
    Request,
    RunCode,
    Steps,
)
from ..errors import AgentError
from ..kernels import interrupts


class Kernel(Protocol):
    def observe(self, previews: tuple[str, ...]) -> KernelState: ...

    def run(self, code: str, timeout: float | None) -> ExecutionResult: ...

    def begin_turn(self) -> None: ...

    def undo(self) -> Undone: ...


class Notebook(Protocol):
    """The notebook on screen. Steps run through it, so that each becomes a cell."""

    def run(self, code: str, timeout: float | None) -> ExecutionResult: ...

    def cells(self) -> tuple[NotebookCell, ...] | None: ...

    def read(self, ids: tuple[str, ...]) -> tuple[NotebookCell, ...]: ...

    def edit(self, change: CellChange) -> bool | None: ...


Human = Callable[[Gate], Decision | None]


@dataclass
class Driver:
    ask_model: Callable[[AskModel], Generator[Event, None, Reply]]
    kernel: Kernel
    human: Human | None
    timeout: float | None
    notebook: Notebook | None = None

    def drive(self, steps: Steps[None]) -> Iterator[Event]:
        answer: Any = None
        problem: Exception | None = None
        try:
            while True:
                try:
                    item = steps.throw(problem) if problem else steps.send(answer)
                except StopIteration:
                    return
                answer = problem = None
                if isinstance(item, Event):
                    yield item
                    continue
                try:
                    answer = yield from self._fulfil(item)
                except KeyboardInterrupt:
                    problem = interrupted()
                except AgentError as error:
                    problem = TurnEnded(Ending.FAULT, str(error))
                except ContextOverflow as overflow:
                    problem = overflow
        finally:
            steps.close()

    def _fulfil(self, request: Request) -> Generator[Event, None, Any]:
        if interrupts.state.stop_requested:
            raise KeyboardInterrupt
        match request:
            case AskModel():
                return (yield from self.ask_model(request))
            case RunCode(code):
                return (self.notebook or self.kernel).run(code, self.timeout)
            case Observe(previews):
                return self.kernel.observe(previews)
            case AskHuman(gate):
                return self.human(gate) if self.human else None
            case ListCells() if self.notebook:
                return self.notebook.cells()
            case ReadCells(ids) if self.notebook:
                return self.notebook.read(ids)
            case EditCell(change) if self.notebook:
                return self.notebook.edit(change)
