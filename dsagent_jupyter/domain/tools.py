"""The tools of the model's protocol."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, get_args

from .approvals import Decision
from .messages import ToolCall
from .plan import Plan, Status


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]
    is_read_only: bool = False
    risk: Callable[[dict[str, Any]], str] | None = field(default=None, compare=False)
    """What a call with these arguments would do that needs the risky-step gate; empty if nothing."""

    @property
    def declaration(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, "parameters": self.parameters}


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: dict[str, Any]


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


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


RUN_CELL = ToolSpec(
    "run_cell",
    "Run one Python cell in the user's kernel and see its output.",
    _object(code={"type": "string"}),
)
UPDATE_PLAN = ToolSpec(
    "update_plan",
    "Set the whole plan. Call it again to tick steps off.",
    _object(
        steps={
            "type": "array",
            "items": _object(title={"type": "string"}, status={"type": "string", "enum": list(get_args(Status))}),
        }
    ),
)


READ_CELLS = ToolSpec(
    "read_cells",
    "Read notebook cells in full, with their outputs. `find` is a cell id, or text to look for.",
    _object(find={"type": "string"}),
)
EDIT_CELL = ToolSpec(
    "edit_cell",
    "Propose replacing the text `old` with `new` in an existing cell; use it to fix the user's cells. "
    "The user accepts or declines. The cell is not run.",
    _object(cell={"type": "string"}, old={"type": "string"}, new={"type": "string"}),
)

READ_OUTPUT = ToolSpec(
    "read_output", "Read one cell's code, output and plots. `cell` is its number.", _object(cell={"type": "string"})
)
READ_VARIABLE = ToolSpec("read_variable", "Look at one variable.", _object(name={"type": "string"}))
READ_FILE = ToolSpec(
    "read_file",
    "Read the start of a file in the working folder, see an image, or list a folder.",
    _object(path={"type": "string"}),
)

READ_ONLY = (READ_OUTPUT, READ_VARIABLE, READ_FILE)
BUILT_IN = (RUN_CELL, UPDATE_PLAN, READ_CELLS, EDIT_CELL, *READ_ONLY)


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


def texts_of(tool: ToolSpec, call: ToolCall) -> list[str]:
    """The arguments of a tool that takes only strings, in order."""
    arguments, names = arguments_of(call), tool.parameters["required"]
    if not all(isinstance(arguments.get(name), str) for name in names):
        raise ValueError(f"`{tool.name}` takes the strings {', '.join(names)}.")
    return [arguments[name] for name in names]


def target_of(tool: ToolSpec, call: ToolCall) -> str:
    """The one argument of a read-only tool. Models send a cell's number with or without quotes."""
    (name,) = tool.parameters["required"]
    if not isinstance(target := arguments_of(call).get(name), str | int):
        raise ValueError(f"`{tool.name}` takes the string {name}.")
    return str(target)


def plan_of(call: ToolCall) -> Plan:
    return Plan.from_json(arguments_of(call).get("steps"))


def replayable_arguments(call: ToolCall) -> str:
    """Some servers answer 500 to a history that holds broken JSON."""
    try:
        return call.arguments if arguments_of(call) else "{}"
    except ValueError:
        return "{}"
