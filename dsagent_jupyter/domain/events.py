"""The one event type. Every interface is a view of a stream of these."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from typing import Any

from .answering.answers import Answer
from .approvals import Gate, GateKind
from .board import Board
from .edits import Change
from .execution import CellRun, ExecutionResult
from .messages import Usage
from .outcome import Outcome
from .plain import plain
from .plan import Plan
from .tools import ToolUse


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
    HITL_AWAITING_REPLY = auto()
    HITL_PLAN_APPROVED = auto()
    HITL_PLAN_MODIFIED = auto()
    HITL_PLAN_REJECTED = auto()
    HITL_FEEDBACK_RECEIVED = auto()
    HITL_EXECUTION_ABORTED = auto()

    WORKFLOW_UPDATED = auto()
    ROLE_REPORTED = auto()
    """What a role of the workflow has decided."""
    STAGE_STARTED = auto()
    STAGE_ROLLED_BACK = auto()
    """All since the last STAGE_STARTED has been taken back."""
    TOOL_CALLED = auto()
    TOOL_FINISHED = auto()
    USER_CELL_SEEN = auto()
    """The user ran this cell before the request."""
    CELL_CHANGED = auto()
    """A change to one of the user's cells or files has been made."""
    CELLS_OUTDATED = auto()
    """The changes have made cells stale."""
    STEERED = auto()
    """The model gets what the user sent during the turn."""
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
    board: Board | None = None
    code: str | None = None
    step: str = ""
    """The id of the step, and of the cell that it becomes."""
    cell: str = ""
    """The step is a run of this cell, which was there already."""
    is_edited: bool | None = None
    """The user changed the step's code at its gate."""
    is_aside: bool | None = None
    """The feedback came with an approval, so the work goes on."""
    user_cell: CellRun | None = None
    error: str | None = None
    result: ExecutionResult | None = None
    call: ToolUse | None = None
    gate: Gate | None = None
    usage: Usage | None = None
    thinking: str = ""
    author: str = ""
    """In a workflow: the role that this came from."""
    backstage: bool | None = None
    """It is talk between roles, which the notebook does not show."""
    share_done: float | None = None
    change: Change | None = None
    answer: Answer | None = None
    outcome: Outcome | None = None
    timestamp: float = field(default_factory=time.time)

    @property
    def risk(self) -> str | None:
        """At a risky step's gate: what the step is about to do."""
        return self.gate.subject if self.gate and self.gate.kind is GateKind.RISK else None

    def as_dict(self, clean: Callable[[str], str] = str) -> dict[str, Any]:
        """The fields that are set, without the bulk that only the kernel and the notebook need."""
        result = self.result and replace(self.result, outputs=(), variables={}, inputs={})
        every = {**vars(self), "result": result, "risk": self.risk}
        fields = {name: plain(value, clean) for name, value in every.items() if value is not None and value != ""}
        if self.plan:
            fields["plan"]["raw_text"] = clean(self.plan.raw_text)
        return fields

    def to_sse(self) -> str:
        """One line of JSON, to follow `data: `."""
        return json.dumps(self.as_dict())
