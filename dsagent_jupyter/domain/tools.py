"""Tools as a model is told of them, its calls, and their results."""

import json
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from .approvals import Decision
from .messages import ToolCall, Usage
from .plan import Plan

RUN_CELL = "run_cell"
UPDATE_PLAN = "update_plan"
EDIT_NOTEBOOK = "edit_notebook"
SCRATCH = "scratch"
"""What a scratch run is listed as, among the calls of tools."""


class Power(Enum):
    """The most that a tool may do."""

    RUNS_CODE = auto()
    CHANGES_NOTEBOOK = auto()
    READS = auto()


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]
    power: Power = Power.RUNS_CODE
    is_built_in: bool = False

    @property
    def declaration(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, "parameters": self.parameters}


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: dict[str, Any]

    @property
    def shown(self) -> str:
        return f"{self.name}({json.dumps(self.arguments, ensure_ascii=False)})"


@dataclass(frozen=True)
class ToolResult:
    text: str
    failed: bool = False
    note: str = ""
    images: tuple[str, ...] = ()
    is_data: bool = True
    ends_reply: bool = False
    """The reply's later calls no longer apply, as they do not after a failure."""
    decision: Decision | None = None
    """What the user said instead of approving."""
    usage: Usage | None = None
    """What the tool itself spent at a provider."""


def arguments_of(call: ToolCall) -> dict[str, Any]:
    try:
        arguments = json.loads(call.arguments or "{}")
    except ValueError:
        arguments = None
    if not isinstance(arguments, dict):
        raise ValueError("The arguments are not a JSON object.")
    return arguments


def code_of(call: ToolCall) -> str:
    code = arguments_of(call).get("code")
    if not isinstance(code, str) or not code.strip():
        raise ValueError("`code` must be a string of Python code.")
    return code


def plan_of(call: ToolCall) -> Plan:
    return Plan.from_json(arguments_of(call).get("steps"))


def replayable_arguments(call: ToolCall) -> str:
    """Some servers answer 500 to a history that holds broken JSON."""
    return call.arguments if call.has_arguments else "{}"
