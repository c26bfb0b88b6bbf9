"""Puts the agent, the routes and uvicorn together."""

import asyncio
import ipaddress
import os
import secrets
import socket
import sys
from contextlib import suppress
from pathlib import Path

import uvicorn

from ...api.chat.agent import Agent
from ...errors import AgentError, BadArgument
from .config import Config, build_agent, read_config
from .routes import build_app

TOKEN_VARIABLE = "DSAGENT_TOKEN"
SHUTDOWN_SECONDS = 5


class AgentHTTPServer:
    def __init__(
        self,
        config_path: str | os.PathLike[str] | None = None,
        toolkit_path: str | os.PathLike[str] | None = None,
        agent: Agent | None = None,
        enable_web: bool = True,
    ) -> None:
        """With an `agent`, only the `server` part of the configuration applies."""
        if agent and toolkit_path:
            raise BadArgument("`toolkit_path` cannot add to an `agent` that you pass; give it the tools yourself.")
        path, toolkit = (
            Path(given).expanduser().absolute() if given else None for given in (config_path, toolkit_path)
        )
        config = read_config(path) if path else Config()
        self.agent = agent or build_agent(config.agent, path.parent if path else Path(), toolkit)
        self.host, self.port = config.server.host, config.server.port
        self.enable_web = enable_web
        chosen = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not (chosen.isascii() and chosen.isprintable()):
            raise AgentError(f"{TOKEN_VARIABLE} holds characters that a header cannot; use Latin letters and digits.")
        self.token = chosen or secrets.token_hex(24)
        self._is_token_ours = not chosen
        self.app = build_app(self.agent, self.token, enable_web)
        """For any ASGI server. It checks the token itself."""
        self.url = ""
        """Set while it listens."""
        self._uvicorn: uvicorn.Server | None = None

    def run(self, host: str | None = None, port: int | None = None) -> None:
        """Serves until it is interrupted or stopped."""
        with suppress(RuntimeError):
            asyncio.get_running_loop()
            raise AgentError("An event loop is running, as in a notebook; use `await server.serve()` there.")
        with suppress(KeyboardInterrupt):
            asyncio.run(self.serve(host, port))

    async def serve(self, host: str | None = None, port: int | None = None) -> None:
        """`run`, for an event loop that is running. Port 0 takes any free one."""
        model = self.agent.prepare()
        # No access log: addresses hold the page's token and what people searched for.
        options = uvicorn.Config(
            self.app,
            log_level="warning",
            access_log=False,
            ws="none",
            lifespan="off",
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        self._uvicorn = uvicorn.Server(options)
        with _listening(host or self.host, self.port if port is None else port) as listener:
            self._announce(model, *listener.getsockname()[:2])
            self.agent.diary.rewrites_behind = True
            try:
                await self._uvicorn.serve([listener])
            finally:
                self.url = ""
                await self.agent.close()
                self.agent.diary.rewrites_behind = False

    def stop(self) -> None:
        """From any thread. Chats under way get a few seconds to finish."""
        if self._uvicorn:
            self._uvicorn.should_exit = True

    def _announce(self, model: str, host: str, port: int) -> None:
        address = ipaddress.ip_address(host)
        shown = "localhost" if address.is_unspecified else f"[{host}]" if address.version == 6 else host
        url = f"http://{shown}:{port}"
        lines = [f"{self.agent.name} is listening at {url}; {model} answers."]
        if not address.is_loopback:
            lines.append(f"Other machines can reach {host}, and nothing is encrypted; put a proxy with TLS in front.")
        if self.enable_web:
            lines.append(f"Chat page: {url}/" + f"?token={self.token}" * self._is_token_ours)
        lines.append(f"Bearer token: {self.token if self._is_token_ours else f'the one in {TOKEN_VARIABLE}'}")
        print("\n".join(lines), file=sys.stderr, flush=True)
        self.url = url


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise AgentError(f"Cannot listen at {host}, port {port} ({cause}); choose another port or host.") from None
    # asyncio does this only for its own sockets. Without it a reply's body waits 40 ms for the headers' receipt.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
