"""`jupyter dsagent mcp`: an MCP server on stdio that passes each call to a notebook's kernel."""

import time
import uuid
from contextlib import closing
from importlib.metadata import version
from typing import Any

import anyio
import anyio.to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ...domain.tools import Power, ToolSpec
from ...errors import AgentError
from . import notebooks, tools
from .kernel_line import KernelLine, KernelLostError
from .protocol import Call, Result

_RESTARTED = (
    "The kernel was restarted since your last call, and all its variables are gone. Nothing was run; call again."
)
_NOTEBOOKS = ToolSpec(
    "notebooks",
    "List the running notebooks. With `use`, one of their paths, work in that one from now on.",
    {"type": "object", "properties": {"use": {"type": "string"}}},
    Power.READS,
)


class NotebookServer:
    def __init__(self, target: notebooks.Target) -> None:
        self._target = target
        self._visitor = uuid.uuid4().hex
        self._kernel = ""
        """The run of the kernel that the client has worked in."""
        self._one_at_a_time = anyio.Lock()

    async def list_tools(self, *_: object) -> types.ListToolsResult:
        """It needs no kernel, since a client asks once, perhaps before a notebook is open."""
        specs = [*tools.specs(), *[_NOTEBOOKS] * (not self._target.is_fixed)]
        return types.ListToolsResult(tools=list(map(_declared, specs)))

    async def call_tool(
        self, context: ServerRequestContext[Any], asked: types.CallToolRequestParams
    ) -> types.CallToolResult:
        arguments = asked.arguments or {}
        try:
            async with self._one_at_a_time:
                if asked.name == _NOTEBOOKS.name and not self._target.is_fixed:
                    text = await anyio.to_thread.run_sync(self._notebooks, str(arguments.get("use") or ""))
                    result = Result(text=text, images=[], failed=False)
                else:
                    result = await self._in_kernel(context, asked.name, arguments)
        except AgentError as error:
            self._kernel = "" if isinstance(error, KernelLostError) else self._kernel
            result = Result(text=str(error), images=[], failed=True)
        text_block = types.TextContent(type="text", text=result["text"])
        return types.CallToolResult(content=[text_block, *map(_image, result["images"])], is_error=result["failed"])

    def _notebooks(self, use: str) -> str:
        if not use:
            return notebooks.listing(notebooks.running())
        self._target.choose(use)
        self._kernel = ""
        return f"You now work in {use}."

    async def _in_kernel(self, context: ServerRequestContext[Any], tool: str, arguments: dict[str, Any]) -> Result:
        started = time.monotonic()

        async def still_waiting() -> None:
            await context.session.report_progress(
                time.monotonic() - started, message="Waiting for the kernel or the user"
            )

        found = await anyio.to_thread.run_sync(self._target.find)
        with closing(KernelLine(found.connection_file, still_waiting)) as line:
            known, self._kernel = self._kernel, await line.attach()
            if known not in ("", self._kernel):
                raise AgentError(_RESTARTED)
            introduction = context.session.client_params
            call = Call(
                id=uuid.uuid4().hex,
                kernel=self._kernel,
                visitor=self._visitor,
                client=(introduction.client_info.title or introduction.client_info.name) if introduction else "",
                tool=tool,
                arguments=arguments,
                session=found.session,
                path=found.path,
                file=str(found.file or ""),
                watchers=found.watchers,
            )
            result: Result | None = (await line.call(call)).get("result")
        if result is None:
            raise KernelLostError(_RESTARTED)
        return result


def serve(notebook: str | None, kernel: str | None) -> None:
    async def run() -> None:
        ours = NotebookServer(notebooks.Target(notebook, kernel))
        server: Server[Any] = Server(
            "dsagent-jupyter",
            version=version("dsagent-jupyter"),
            instructions=tools.INSTRUCTIONS,
            on_list_tools=ours.list_tools,
            on_call_tool=ours.call_tool,
        )
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(run)


def _declared(spec: ToolSpec) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=spec.power is Power.READS)
    return types.Tool(name=spec.name, description=spec.description, input_schema=spec.parameters, annotations=hints)


def _image(uri: str) -> types.ImageContent:
    kind, _, data = uri.removeprefix("data:").partition(";base64,")
    return types.ImageContent(type="image", data=data, mime_type=kind)
