"""How a turn ended."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from .answering.answers import Answer
from .messages import Usage
from .plan import Plan


class Ending(StrEnum):
    ANSWERED = "answered"
    WAITING = "waiting"
    """For the user's reply to a question."""
    INCOMPLETE = "incomplete"
    LIMIT = "limit"
    FAULT = "fault"
    INTERRUPTED = "interrupted"
    REJECTED = "rejected"
    UNATTENDED = "unattended"


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    answer: str
    problem: str
    """Why the turn did not finish, and what to do about it."""
    plan: Plan | None
    rounds: int
    usage: Usage
    output: Any = None
    unverified: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def success(self) -> bool:
        return self.ending is Ending.ANSWERED

    @property
    def is_waiting(self) -> bool:
        return self.ending is Ending.WAITING


class TurnEnded(Exception):
    """Ends a turn early. Drivers throw it into the loop too."""

    def __init__(self, ending: Ending, problem: str, report: Answer | None = None) -> None:
        """`report` is what can be said of the work all the same."""
        super().__init__(problem)
        self.ending = ending
        self.report = report


def interrupted() -> TurnEnded:
    return TurnEnded(Ending.INTERRUPTED, 'Stopped; ask to "continue" if you want the rest.')


def limit_reached(what: str, remedy: str) -> TurnEnded:
    return TurnEnded(Ending.LIMIT, f"Stopped {what}; {remedy}.")


def no_usable_code(flaw: str) -> TurnEnded:
    remedy = "install it with `%pip install`" if "No module named" in flaw else "ask more simply, or use a larger model"
    return TurnEnded(Ending.FAULT, f"The model wrote no usable code ({flaw}); {remedy}.")
