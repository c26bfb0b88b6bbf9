"""Connections to MCP servers. Whatever a server does costs one tool error at most."""

import asyncio
import os
import re
import tempfile
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import IO, Any

import httpx2
import mcp
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from ..agent.tools import reserved_names
from ..domain.events import Event, EventType
from ..domain.text import one_line
from ..domain.tools import Power, ToolResult, ToolSpec
from ..trust.secrets import redact, secret_values
from .mcp_config import Server
from .mcp_content import as_result, usable_schema
from .mcp_sign_in import auth_for

START_SECONDS = 30
SIGN_IN_SECONDS = 300
MOST_PAGES = 100
LAST_WORDS = 600
Emit = Callable[[Event], None]


class Connection:
    """The SDK's client must be entered and left by one task, so a task of its own holds it."""

    def __init__(self, server: Server, home: Path) -> None:
        self.server = server
        self.tools: list[Any] = []
        self.flaws: list[str] = []
        """A sentence for each tool that cannot be offered."""
        self.emit: Emit = lambda _: None
        self._home = home
        self._errors: IO[bytes] | None = None
        self._wants_sign_in = False
        self._deadline: asyncio.Timeout | None = None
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
            async with asyncio.timeout(max(START_SECONDS, self.server.timeout)) as self._deadline:
                await ready
        except BaseException:
            await self.close()
            raise
        finally:
            self._deadline = None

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
            is_lost = not isinstance(error, mcp.MCPError) or "closed" in str(error).lower()
            if is_lost:
                await self.close()  # The next call starts afresh.
            return ToolResult(f"The MCP server {self.server.name} {self.describe(error, is_lost)}.", failed=True)
        return as_result(result)

    def describe(self, error: BaseException, is_lost: bool = True) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self._wants_sign_in and not self.server.sign_in:
            return "wants you to sign in (give it `oauth: true`, or a token in `headers`)"
        secrets = secret_values({name.replace("-", "_"): value for name, value in self.server.variables.items()})
        cause = one_line(redact(str(error), secrets), 200) or type(error).__name__
        what = "did not answer in time" if isinstance(error, TimeoutError) else f"failed ({cause})"
        if not (is_lost and self._errors):
            return what
        self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - 10 * LAST_WORDS))
        words = " ".join(redact(self._errors.read().decode(errors="replace"), secrets).split())[-LAST_WORDS:]
        return f"{what} after it wrote “{words}”" if words else what

    def discard_errors(self) -> None:
        if self._errors:
            self._errors.close()
        self._errors = None

    async def _hold(self, ready: asyncio.Future[None]) -> None:
        try:
            async with AsyncExitStack() as stack:
                client = mcp.Client(await self._transport(stack), middleware=[self._mend_listing])
                await stack.enter_async_context(client)
                self.tools, self._client = await _all_tools(client), client
                ready.set_result(None)
                await asyncio.Future()
        except Exception as error:
            with suppress(asyncio.InvalidStateError):
                ready.set_exception(error)
        finally:
            self._client = None

    async def _mend_listing(self, message: Any, send: Callable[[Any], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
        """Before the SDK reads it, which refuses the whole list for one tool's schema."""
        result = await send(message)
        if message.method != "tools/list":
            return result
        usable = []
        for tool in result["tools"]:
            try:
                usable.append({**tool, "inputSchema": usable_schema(tool.get("inputSchema") or {})})
                usable[-1].pop("outputSchema", None)  # The model reads the result whether or not it fits.
            except (ValueError, RecursionError) as flaw:
                which = f"The tool `{tool.get('name')}` of the MCP server {self.server.name}"
                self.flaws.append(f"{which} is left out, as its schema is faulty ({flaw}).")
        return {**result, "tools": usable}

    async def _transport(self, stack: AsyncExitStack) -> Any:
        server = self.server
        if server.is_sse:
            return sse_client(server.url, httpx_client_factory=lambda *_, **__: self._http_client())
        if server.url:
            return streamable_http_client(server.url, http_client=await stack.enter_async_context(self._http_client()))
        if not server.folder.is_dir():
            raise OSError(f"its `cwd`, {server.folder}, is no folder")
        program, *arguments = server.command
        parameters = mcp.StdioServerParameters(command=program, args=arguments, env=server.env, cwd=server.folder)
        # A kernel's stderr is not a real file. This one outlasts the server, so that we can say why it ended.
        self.discard_errors()
        errors: Any = tempfile.TemporaryFile()  # noqa: SIM115
        self._errors = errors
        return stdio_client(parameters, errlog=errors)

    def _http_client(self) -> httpx2.AsyncClient:
        async def note(response: httpx2.Response) -> None:
            self._wants_sign_in = response.status_code == 401

        server, self._wants_sign_in = self.server, False
        return httpx2.AsyncClient(
            headers=server.headers,
            timeout=httpx2.Timeout(None, connect=10),
            auth=auth_for(server.url, server.sign_in, self._home, self._ask_to_sign_in) if server.sign_in else None,
            event_hooks={"response": [note]},
        )

    def _ask_to_sign_in(self, address: str) -> None:
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(asyncio.get_running_loop().time() + SIGN_IN_SECONDS)
        self.emit(Event(EventType.PROGRESS, f"Sign in to the MCP server {self.server.name} at {address} "))


class Connections:
    def __init__(self, servers: list[Server], home: Path) -> None:
        self.servers = servers
        self._connections = [Connection(server, home) for server in servers]
        self._routes: dict[str, tuple[Connection, str]] = {}

    async def open(self, taken: Collection[str], emit: Emit) -> tuple[tuple[ToolSpec, ...], list[str]]:
        """Every server's tools, and a sentence for each server that did not start."""
        for connection in self._connections:
            connection.emit = emit
        results = await asyncio.gather(*(c.open() for c in self._connections), return_exceptions=True)
        problems = [
            f"The MCP server {c.server.name} {c.describe(error)}, so its tools are missing; check `mcp_config`."
            for c, error in zip(self._connections, results, strict=True)
            if error is not None
        ]
        for connection in self._connections:
            while connection.flaws:
                emit(Event(EventType.NOTICE, connection.flaws.pop(0)))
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
        for connection in self._connections:
            connection.discard_errors()


async def _all_tools(client: Any) -> list[Any]:
    tools, cursor = [], None
    for _ in range(MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            break
    return tools
