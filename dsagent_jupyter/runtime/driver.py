"""Fulfils the loop's requests on the calling thread, and passes its events on."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from ..core.approvals import Decision, Gate
from ..core.events import Event
from ..core.execution import ExecutionResult, KernelState
from ..core.messages import Reply
from ..core.outcome import Ending, TurnEnded, interrupted
from ..core.requests import AskHuman, AskModel, ContextOverflow, Observe, Request, RunCode, Steps
from ..errors import AgentError
from ..kernels import interrupts


class Kernel(Protocol):
    def observe(self, previews: tuple[str, ...]) -> KernelState: ...

    def run(self, code: str, timeout: float | None) -> ExecutionResult: ...


Human = Callable[[Gate], Decision | None]


@dataclass
class Driver:
    ask_model: Callable[[AskModel], Generator[Event, None, Reply]]
    kernel: Kernel
    human: Human | None
    timeout: float | None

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
                return self.kernel.run(code, self.timeout)
            case Observe(previews):
                return self.kernel.observe(previews)
            case AskHuman(gate):
                return self.human(gate) if self.human else None
