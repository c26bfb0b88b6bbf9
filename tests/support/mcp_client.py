"""The official SDK's client on `jupyter dsagent mcp`, for tests that are not async."""

import sys
from contextlib import contextmanager
from pathlib import Path

import mcp
from anyio.from_thread import start_blocking_portal
from mcp.client.stdio import stdio_client

from .kernels import child_environment


class Client:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    @property
    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def start(self, tool, **arguments):
        """A future, which can be cancelled."""
        return self._portal.start_task_soon(self._client.call_tool, tool, arguments)

    def ok(self, tool, **arguments):
        return text_of(self.start(tool, **arguments), is_error=False)

    def fails(self, tool, **arguments):
        return text_of(self.start(tool, **arguments), is_error=True)


def text_of(future, is_error):
    result = future.result(60)
    assert result.is_error == is_error, result.content[0].text
    return result.content[0].text


@contextmanager
def connected(runtime, *arguments, mode="auto"):
    """It finds only the notebooks in the folder `runtime`."""
    server = mcp.StdioServerParameters(
        command=str(Path(sys.executable).with_name("jupyter-dsagent")),
        args=["mcp", *map(str, arguments)],
        env=child_environment(JUPYTER_RUNTIME_DIR=str(runtime)),
    )
    name = mcp.types.Implementation(name="Colleague", version="1")
    client = mcp.Client(stdio_client(server, sys.__stderr__), client_info=name, mode=mode)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Client(portal, client)
