"""Connections to MCP servers. Whatever a server does costs one tool error at most."""

import asyncio
import json
import re
import tempfile
from collections import Counter
from collections.abc import Collection
from contextlib import AsyncExitStack, suppress
from typing import Any

import httpx2
import mcp
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from ..agent.tools import reserved_names
from ..domain.text import one_line
from ..domain.tools import Power, ToolResult, ToolSpec
from .mcp_config import Server

LARGEST_RESULT = 1_000_000
START_SECONDS = 30
MOST_PAGES = 100


class Connection:
    """The SDK's client must be entered and left by one task, so a task of its own holds it."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.tools: list[Any] = []
        self._client: Any = None
        self._holder: asyncio.Task[None] | None = None
        self._opening = asyncio.Lock()

    async def open(self) -> None:
        async with self._opening:  # Calls that come together must not each start the server.
            if self._client is None:
                await self._start()

    async def _start(self) -> None:
        ready: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._holder = asyncio.create_task(self._hold(ready))
        try:
            await asyncio.wait_for(ready, max(START_SECONDS, self.server.timeout))
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        holder, self._holder = self._holder, None
        if holder:
            holder.cancel()
            await asyncio.wait([holder])

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolResult:
        try:
            await self.open()
            result = await asyncio.wait_for(self._client.call_tool(name, arguments), self.server.timeout)
        except Exception as error:
            if not isinstance(error, mcp.MCPError) or "closed" in str(error).lower():
                await self.close()  # The next call starts afresh.
            return ToolResult(f"The MCP server {self.server.name} {describe(error)}.", failed=True)
        parts = [
            getattr(getattr(block, "resource", block), "text", None) or f"[{block.type}]" for block in result.content
        ]
        text = "\n".join(parts) or json.dumps(result.structured_content)
        if len(text) > LARGEST_RESULT:
            return ToolResult(f"The result has {len(text):,} characters, which is too many; ask for less.", failed=True)
        return ToolResult(text, failed=bool(result.is_error))

    async def _hold(self, ready: asyncio.Future[None]) -> None:
        try:
            async with AsyncExitStack() as stack:
                client = await stack.enter_async_context(mcp.Client(await self._transport(stack)))
                self.tools, self._client = await _all_tools(client), client
                ready.set_result(None)
                await asyncio.Future()
        except Exception as error:
            with suppress(asyncio.InvalidStateError):
                ready.set_exception(error)
        finally:
            self._client = None

    async def _transport(self, stack: AsyncExitStack) -> Any:
        server = self.server
        if server.url:
            client = httpx2.AsyncClient(headers=server.headers, timeout=httpx2.Timeout(None, connect=10))
            return streamable_http_client(server.url, http_client=await stack.enter_async_context(client))
        program, *arguments = server.command
        parameters = mcp.StdioServerParameters(command=program, args=arguments, env=server.env, cwd=server.folder)
        # A kernel's stderr is not a real file.
        return stdio_client(parameters, errlog=stack.enter_context(tempfile.TemporaryFile("w+")))


class Connections:
    def __init__(self, servers: list[Server]) -> None:
        self.servers = servers
        self._connections = [Connection(server) for server in servers]
        self._routes: dict[str, tuple[Connection, str]] = {}

    async def open(self, taken: Collection[str] = ()) -> tuple[tuple[ToolSpec, ...], list[str]]:
        """Every server's tools, and a sentence for each server that did not start."""
        results = await asyncio.gather(*(c.open() for c in self._connections), return_exceptions=True)
        problems = [
            f"The MCP server {connection.server.name} {describe(error)}, so its tools are missing; check `mcp_config`."
            for connection, error in zip(self._connections, results, strict=True)
            if error is not None
        ]
        offered = [(connection, tool) for connection in self._connections for tool in connection.tools]
        uses = Counter([*taken, *reserved_names(), *(tool.name for _, tool in offered)])
        specs: list[ToolSpec] = []
        self._routes = {}
        for connection, tool in offered:
            name = tool.name if uses[tool.name] == 1 else f"{connection.server.name}_{tool.name}"
            name = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:60]
            name += str(len(specs)) * (name in self._routes)
            self._routes[name] = (connection, tool.name)
            power = Power.READS if tool.annotations and tool.annotations.read_only_hint else Power.RUNS_CODE
            specs.append(ToolSpec(name, (tool.description or "")[:1000], tool.input_schema, power))
        return tuple(specs), problems

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolResult:
        connection, own_name = self._routes[name]
        return await connection.call(own_name, arguments)

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections))


def describe(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return "did not answer in time"
    return f"failed ({one_line(str(error), 200) or type(error).__name__})"


async def _all_tools(client: Any) -> list[Any]:
    tools, cursor = [], None
    for _ in range(MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            break
    return tools
