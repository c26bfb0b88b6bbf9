"""The MCP servers that the settings name, kept connected from turn to turn."""

import importlib.util
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.events import Event, EventType
from ..core.tools import ToolResult, ToolSpec
from ..errors import AgentError
from ..tools.mcp_config import named_servers, read_servers
from . import background

if TYPE_CHECKING:
    from ..tools.mcp_client import Connections


class Toolbox:
    def __init__(self) -> None:
        self._connections: Connections | None = None

    @property
    def variables(self) -> dict[str, str]:
        """What the servers are given, which may hold secrets."""
        servers = self._connections.servers if self._connections else []
        pairs = [(name, value) for server in servers for name, value in (server.env | server.headers).items()]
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
            from ..tools.mcp_client import Connections

            self._connections = Connections(servers)

    def tools(self) -> Generator[Event, None, tuple[ToolSpec, ...]]:
        if not (connections := self._connections):
            return ()
        tools, problems = yield from background.wait_for(lambda _: connections.open())
        for problem in problems:
            yield Event(EventType.NOTICE, problem)
        return tools

    def call(self, name: str, arguments: dict[str, Any]) -> Generator[Event, None, ToolResult]:
        connections = self._connections
        assert connections
        return (yield from background.wait_for(lambda _: connections.call(name, arguments)))

    def close(self) -> None:
        if connections := self._connections:
            self._connections = None
            list(background.wait_for(lambda _: connections.close()))
