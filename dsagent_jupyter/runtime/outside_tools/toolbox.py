"""The external tools: the user's functions, and MCP servers that stay connected from turn to turn."""

import asyncio
import importlib.util
import logging
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...agent.requests import CallTools
from ...agent.tools import Tool
from ...agent.tools.outside import outside_tool
from ...domain.events import Event, EventType
from ...domain.messages import Usage
from ...domain.tools import ToolResult, ToolUse
from ...errors import AgentError
from ...kernels import interrupts
from ...kernels.outputs import MAX_IMAGES, scaled_image
from ...tools.functions import FunctionTool, tools_among
from ...tools.mcp_config import named_servers, read_servers
from .. import background, settings
from .host import Host, current_host

if TYPE_CHECKING:
    from ...tools.mcp_client import Connections


def _logged(event: Event) -> None:
    logging.getLogger("dsagent_jupyter").warning("%s", event.message)


class Toolbox:
    def __init__(self) -> None:
        self.functions: dict[str, FunctionTool] = {}
        self.host: Host | None = None
        self._connections: Connections | None = None

    @property
    def variables(self) -> dict[str, str]:
        """What the servers are given, which may hold secrets."""
        servers = self._connections.servers if self._connections else []
        pairs = [(name, value) for server in servers for name, value in server.variables.items()]
        return {
            f"{number}_{name.replace('-', '_')}": v.removeprefix("Bearer ") for number, (name, v) in enumerate(pairs)
        }

    def configure(self, config: Path | None, names: Sequence[str] | None = None) -> None:
        """With `names`, those servers; otherwise all that `config` lists."""
        if (config if names is None else names) and not importlib.util.find_spec("mcp"):
            raise AgentError("An MCP server is named but MCP support is not installed; install the `mcp` extra.")
        servers = named_servers(names, config) if names is not None else read_servers(config) if config else []
        if servers != (self._connections.servers if self._connections else []):
            self.close()
        if servers and self._connections is None:
            from ...tools.mcp_client import Connections

            self._connections = Connections(servers, settings.home())

    async def open(self, emit: Callable[[Event], None] = _logged) -> tuple[tuple[Tool, ...], list[str]]:
        """Every tool, and a sentence for each server that did not start. `emit` is called in the background."""
        own = tuple(self._as_tool(tool) for tool in self.functions.values())
        if not self._connections:
            return own, []
        served, problems = await background.run(self._connections.open(self.functions, emit))
        return (*own, *map(outside_tool, served)), problems

    async def call_together(self, request: CallTools, timeout: float | None = None) -> list[ToolResult]:
        """Async functions run on the caller's event loop, and each of the others on a thread."""
        room = asyncio.Semaphore(request.most_at_once)

        async def call(use: ToolUse) -> ToolResult:
            async with room:
                if use.name not in self.functions:
                    assert self._connections
                    result = await background.run(self._connections.call(use.name, use.arguments))
                    return await asyncio.to_thread(_with_fit_images, result) if result.images else result
                tool = self.functions[use.name]
                # Each call is a task, with a context of its own.
                spent: list[Usage] = []
                current_host.set(self.host and replace(self.host, risk_checked=tool.risk, spent=spent))
                try:
                    result = await asyncio.wait_for(tool.call(use.arguments), timeout)
                except TimeoutError:
                    result = _timed_out(timeout)
                return replace(result, usage=sum(spent, Usage())) if spent else result

        return await asyncio.gather(*map(call, request.uses))

    def tools(self, variables: Mapping[str, Any] | None = None) -> Generator[Event, None, tuple[Tool, ...]]:
        """For a turn in a kernel. The functions are those among its variables as they are now."""
        self.functions = tools_among(variables or {})
        if not (self.functions or self._connections):
            return ()
        tools, problems = yield from background.wait_for(self.open)
        for problem in problems:
            yield Event(EventType.NOTICE, problem)
        return tools

    def call(self, request: CallTools, timeout: float | None) -> Generator[Event, None, list[ToolResult]]:
        """For a turn in a kernel. A plain function is the user's code, so it runs on this thread."""
        here = {n for n, use in enumerate(request.uses) if (tool := self.functions.get(use.name)) and not tool.is_async}
        others = replace(request, uses=tuple(use for n, use in enumerate(request.uses) if n not in here))
        results = iter((yield from background.wait_for(lambda _: self.call_together(others, timeout))))
        return [self._call_here(use, timeout) if n in here else next(results) for n, use in enumerate(request.uses)]

    async def disconnect(self) -> None:
        """The next use connects again."""
        if self._connections:
            await background.run(self._connections.close())

    def close(self) -> None:
        if self._connections:
            list(background.wait_for(lambda _: self.disconnect()))
            self._connections = None

    def _as_tool(self, tool: FunctionTool) -> Tool:
        return outside_tool(tool.spec, partial(tool.risk, self.host.folder) if tool.risk and self.host else None)

    def _call_here(self, use: ToolUse, timeout: float | None) -> ToolResult:
        try:
            with interrupts.time_limit(timeout), interrupts.allowed():
                return self.functions[use.name].call_here(use.arguments)
        except KeyboardInterrupt:
            if interrupts.state.stop_requested or not interrupts.state.timed_out:
                raise
            return _timed_out(timeout)


def _with_fit_images(result: ToolResult) -> ToolResult:
    """One that is too large or damaged would fail every later request."""
    images = tuple(filter(None, (scaled_image(uri.partition(",")[2]) for uri in result.images[:MAX_IMAGES])))
    missing = len(result.images) - len(images)
    text = f"{result.text}\n[{missing} of the images cannot be shown]" if missing else result.text
    return replace(result, text=text, images=images)


def _timed_out(timeout: float | None) -> ToolResult:
    return ToolResult(f"It was stopped at the `timeout` of {timeout:g} seconds.", failed=True, is_data=False)
