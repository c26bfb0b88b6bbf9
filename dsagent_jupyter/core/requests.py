"""What the loop asks of its driver. Each docstring names what the driver sends back."""

from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .approvals import Gate
from .events import Event
from .execution import Variable
from .messages import Message
from .plan import Plan
from .tools import ToolSpec


@dataclass(frozen=True)
class AskModel:
    """A Reply; or the driver throws ContextOverflow or TurnEnded."""

    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...]
    may_act: bool = True
    # The messages say the rest in words too. An adapter may use it to hold a weak model to it.
    plan: Plan | None = None
    plan_first: bool = False
    out: str | None = None
    variables: dict[str, Variable] = field(default_factory=dict)


@dataclass(frozen=True)
class RunCode:
    """An ExecutionResult."""

    code: str


@dataclass(frozen=True)
class Observe:
    """A KernelState."""

    previews: tuple[str, ...]


@dataclass(frozen=True)
class AskHuman:
    """A Decision, or None when there is nobody to ask."""

    gate: Gate


class ContextOverflow(Exception):
    def __init__(self, window: int | None = None) -> None:
        super().__init__("The conversation does not fit the model's window.")
        self.window = window


Request = AskModel | RunCode | Observe | AskHuman
T = TypeVar("T")
Steps = Generator[Event | Request, Any, T]
