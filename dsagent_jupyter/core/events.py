"""The one event type. Every interface is a view of a stream of these."""

from dataclasses import dataclass
from enum import StrEnum, auto

from .approvals import Gate
from .execution import ExecutionResult
from .messages import Usage
from .notebook import CellChange
from .outcome import Outcome
from .plan import Plan


class EventType(StrEnum):
    AGENT_STARTED = auto()
    AGENT_FINISHED = auto()
    AGENT_ERROR = auto()
    ROUND_STARTED = auto()
    ROUND_FINISHED = auto()
    LLM_CALL_STARTED = auto()
    LLM_CALL_FINISHED = auto()
    PLAN_CREATED = auto()
    PLAN_UPDATED = auto()
    CODE_EXECUTING = auto()
    CODE_SUCCESS = auto()
    CODE_FAILED = auto()
    ANSWER_ACCEPTED = auto()
    ANSWER_REJECTED = auto()
    HITL_AWAITING_PROVIDER_APPROVAL = auto()
    HITL_AWAITING_PLAN_APPROVAL = auto()
    HITL_AWAITING_CODE_APPROVAL = auto()
    HITL_AWAITING_ERROR_GUIDANCE = auto()
    HITL_AWAITING_ANSWER_APPROVAL = auto()
    HITL_AWAITING_CHANGE_APPROVAL = auto()
    HITL_PLAN_APPROVED = auto()
    HITL_PLAN_MODIFIED = auto()
    HITL_PLAN_REJECTED = auto()
    HITL_FEEDBACK_RECEIVED = auto()
    HITL_EXECUTION_ABORTED = auto()

    CELL_CHANGED = auto()
    """The notebook has confirmed a change to one of the user's cells."""
    TEXT_DELTA = auto()
    """The next piece of the model's words."""
    TEXT_DISCARDED = auto()
    """The pieces so far came from a reply that broke off or is asked for again."""
    PROGRESS = auto()
    """A passing status, such as a download or a retry."""
    NOTICE = auto()
    """Something that the user should be able to read afterwards."""


@dataclass(frozen=True)
class Event:
    type: EventType
    message: str = ""
    plan: Plan | None = None
    code: str | None = None
    error: str | None = None
    result: ExecutionResult | None = None
    gate: Gate | None = None
    usage: Usage | None = None
    thinking: str = ""
    share_done: float | None = None
    change: CellChange | None = None
    outcome: Outcome | None = None
