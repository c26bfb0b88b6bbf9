"""`function_tool`: a Python function as a tool."""

import asyncio
import contextvars
import functools
import inspect
import re
import types
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, overload

from ..agent import prompts
from ..agent.tools import reserved_names
from ..domain.text import encodable
from ..domain.tools import Power, ToolResult, ToolSpec
from ..errors import AgentError, BadArgument, WrongArguments

if TYPE_CHECKING:
    from ..agent.tools.signatures import Signature

F = TypeVar("F", bound=Callable[..., Any])
Risk = Callable[[Path, dict[str, Any]], str]
"""From the working folder and a call's arguments: what it would do that needs approval, or nothing."""
_MARK = "_dsagent_tool"


@dataclass(frozen=True)
class _Mark:
    spec: ToolSpec
    signature: "Signature"
    risk: Risk | None


@overload
def function_tool(name: F, /) -> F: ...
@overload
def function_tool(
    name: str | None = None,
    description: str | None = None,
    strict: bool = False,
    param_descriptions: Mapping[str, str] | None = None,
    *,
    read_only: bool = False,
    risk: Risk | None = None,
) -> Callable[[F], F]: ...
def function_tool(
    name: Any = None,
    description: str | None = None,
    strict: bool = False,
    param_descriptions: Mapping[str, str] | None = None,
    *,
    read_only: bool = False,
    risk: Risk | None = None,
) -> Any:
    """Make a function, sync or async, a tool. It stays the plain function that it was.

    The model is told its name, type hints and docstring. With `strict`, "3" is not taken for 3.
    A `read_only` tool needs no approval in a notebook.
    """
    if callable(name):
        return function_tool()(name)

    def decorate(function: Any) -> Any:
        from ..agent.tools.signatures import Signature

        tool_name = _checked_name(name or getattr(function, "__name__", ""))
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise BadArgument(f"The tool `{tool_name}` yields; have it return a list.")
        signature = Signature(function, tool_name, strict, param_descriptions or {})
        spec = ToolSpec(
            tool_name, description or signature.summary, signature.schema, Power.READS if read_only else Power.RUNS_CODE
        )
        earlier = _mark_of(function)
        if earlier or type(function) is not types.FunctionType:
            function = _wrapped(function)
        setattr(function, _MARK, _Mark(spec, signature, risk or (earlier.risk if earlier else None)))
        function.tool_spec = {"type": "function", **spec.declaration}
        return function

    return decorate


class FunctionTool:
    def __init__(self, function: Any) -> None:
        """A function that was not decorated is taken as it is."""
        if not callable(function):
            raise BadArgument(f"A tool must be a function, not {type(function).__name__}; see `function_tool`.")
        self._function = function if _mark_of(function) else function_tool()(_wrapped(function))
        mark = _mark_of(self._function)
        assert mark
        self.spec, self.risk, self._signature = mark.spec, mark.risk, mark.signature
        self.is_async = _is_async(inspect.unwrap(function, stop=_is_async))

    def call_here(self, arguments: dict[str, Any]) -> ToolResult:
        try:
            return _result(self._signature.bind(self._function, arguments)())
        except (Exception, SystemExit) as error:
            return _failure(error)

    async def call(self, arguments: dict[str, Any]) -> ToolResult:
        try:
            call = self._signature.bind(self._function, arguments)
            value = call() if self.is_async else await _on_a_thread(call)
            return _result(await value if inspect.isawaitable(value) else value)
        except (Exception, SystemExit) as error:
            return _failure(error)


def tools_among(variables: Mapping[str, Any]) -> dict[str, FunctionTool]:
    """By name. An old definition that another variable still holds gives way to the one under its own name."""
    marked = [(name == getattr(value, "__name__", ""), value) for name, value in variables.items() if _mark_of(value)]
    tools = [FunctionTool(value) for _, value in sorted(marked, key=lambda pair: pair[0])]
    return {tool.spec.name: tool for tool in tools}


def _mark_of(value: Any) -> _Mark | None:
    """Asks no unknown object for an attribute: that may run anything."""
    function = value.__func__ if type(value) is types.MethodType else value
    return vars(function).get(_MARK) if type(function) is types.FunctionType else None


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) or name in reserved_names():
        raise BadArgument(
            f"A tool cannot be called `{name}`; give it another name with `function_tool(name=...)`, "
            "of up to 64 Latin letters, digits, _ and -."
        )
    return name


def _is_async(function: Any) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def _wrapped(function: Any) -> Any:
    """For what cannot take our mark, or is not ours to mark."""

    async def awaited(*arguments: Any, **named: Any) -> Any:
        return await function(*arguments, **named)

    def called(*arguments: Any, **named: Any) -> Any:
        return function(*arguments, **named)

    wrapper = functools.wraps(function, updated=())(awaited if _is_async(function) else called)
    wrapper.__name__ = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return wrapper


async def _on_a_thread(call: Callable[[], Any]) -> Any:
    """Not in asyncio's pool, which on a small machine has fewer threads than we allow calls."""
    pool = ThreadPoolExecutor(1, "dsagent-tool")
    try:
        return await asyncio.wrap_future(pool.submit(contextvars.copy_context().run, _without_stop_iteration, call))
    finally:
        pool.shutdown(wait=False)


def _without_stop_iteration(call: Callable[[], Any]) -> Any:
    """A future cannot hold that exception, and would never finish."""
    try:
        return call()
    except StopIteration as error:
        raise RuntimeError("StopIteration") from error


def _result(value: Any) -> ToolResult:
    from ..agent.tools.signatures import as_text

    return ToolResult(encodable(as_text(value)) or prompts.NO_OUTPUT)


def _failure(error: BaseException) -> ToolResult:
    text = str(error) if isinstance(error, AgentError) else f"{type(error).__name__}: {error}"
    return ToolResult(encodable(text), failed=True, is_data=not isinstance(error, WrongArguments))
