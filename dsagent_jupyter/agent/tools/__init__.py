"""The one kind of tool. A built-in one is a file in `built_in/`; the user's functions and MCP tools are `outside`."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ...domain.tools import EDIT_NOTEBOOK, RUN_CELL, UPDATE_PLAN, Power, ToolResult, ToolSpec

if TYPE_CHECKING:
    from ..conversation import Conversation
    from ..requests import Steps
    from ..role import Job
    from ..task import Task
    from .context import ToolContext


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    handler: "Callable[[ToolContext, dict[str, Any]], Steps[ToolResult]]"
    """It may raise WrongArguments at once."""
    is_offered: "Callable[[Task], bool]" = lambda _: True
    can_work: "Callable[[Conversation], bool]" = lambda _: True
    """Asked before each request, since a step may bring what it needs."""


def built_in_tool(
    power: Power,
    jobs: "tuple[Job, ...]",
    when: "Callable[[Task], bool]" = lambda _: True,
    given: "Callable[[Conversation], bool]" = lambda _: True,
) -> "Callable[[Callable[..., Steps[ToolResult]]], Tool]":
    """The function takes a ToolContext first. Its name, docstring and other parameters are what the model is told."""

    def make(function: "Callable[..., Steps[ToolResult]]") -> Tool:
        from .signatures import Signature

        signature = Signature(partial(function, None), function.__name__, False, {}, extra="ignore")
        return Tool(
            ToolSpec(function.__name__, " ".join(signature.summary.split()), signature.schema, power, is_built_in=True),
            lambda context, arguments: signature.bind(partial(function, context), arguments)(),
            lambda task: task.role.job in jobs and when(task),
            given,
        )

    return make


@cache
def built_in_tools() -> tuple[Tool, ...]:
    """The most powerful first, in an order that never changes, so that prompt caches hit."""
    package = import_module(f"{__name__}.built_in")
    names = [module.name for module in pkgutil.iter_modules(package.__path__)]
    tools = [getattr(import_module(f"{package.__name__}.{name}"), name) for name in names]
    return tuple(sorted(tools, key=lambda tool: (tool.spec.power.value, tool.spec.name)))


def reserved_names() -> set[str]:
    """Any other built-in tool gives way to one of its name from outside, as a program may have its own `read_file`."""
    return {RUN_CELL, UPDATE_PLAN, EDIT_NOTEBOOK, "read_cells"}
