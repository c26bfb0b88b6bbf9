"""A line to a running kernel, as one more of its clients. It only connects, so it opens no port."""

import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import anyio
import zmq
from jupyter_client.blocking.client import BlockingKernelClient
from zmq.utils.monitor import recv_monitor_message

from ...errors import AgentError
from ...kernels.jupyter_private.channel import REQUEST_TYPE
from .protocol import CANCEL, KEY, SERVE, Call

CONNECT_SECONDS = 8.0
"""Enough for a kernel that is restarting."""
PROGRESS_SECONDS = 5.0


class KernelLostError(AgentError):
    pass


class KernelLine:
    """For one call, so that nothing of a dead kernel is left for the next."""

    def __init__(self, connection_file: Path, still_waiting: Callable[[], Awaitable[None]]) -> None:
        self._still_waiting = still_waiting
        self._context = zmq.Context()
        client = BlockingKernelClient(context=self._context)
        try:
            client.load_connection_file(str(connection_file))
        except (OSError, ValueError, TypeError):
            raise KernelLostError(
                f"The kernel is not running on this machine: its connection file {connection_file} cannot be read. "
                "Ask the user to start it, then call again."
            ) from None
        self._session = client.session
        self._shell, self._control = client.connect_shell(), client.connect_control()
        self._monitor = self._shell.get_monitor_socket(zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED)
        self._deadline = time.monotonic() + CONNECT_SECONDS

    def close(self) -> None:
        """A cancellation gets time to leave. A request that is still here must never reach a later kernel."""
        self._shell.disable_monitor()
        for socket, linger in ((self._monitor, 0), (self._shell, 0), (self._control, 500)):
            socket.close(linger)
        self._context.term()

    async def attach(self) -> str:
        """Loads our package there, so that the kernel can hear a cancellation. The id differs after a restart."""
        return str((await self._execute(None))["kernel"])

    async def call(self, call: Call) -> dict[str, Any]:
        try:
            return await self._execute(call)
        except anyio.get_cancelled_exc_class():
            self._session.send(self._control, REQUEST_TYPE, {"op": CANCEL, "call": call["id"]})
            raise

    async def _execute(self, call: Call | None) -> dict[str, Any]:
        content = {"code": SERVE, "silent": True, "store_history": False, "allow_stdin": False, "stop_on_error": False}
        reply = {"status": "aborted"}
        while reply["status"] == "aborted":  # It was queued behind a cell that failed, and has not run.
            self._session.send(self._shell, "execute_request", content, metadata={KEY: call})
            reply = await self._reply()
        return _payload(reply)

    async def _reply(self) -> dict[str, Any]:
        started = reported = time.monotonic()
        while not self._shell.poll(0):
            self._check_it_lives()
            await anyio.sleep(min(0.05, 0.002 + (time.monotonic() - started) / 10))
            if time.monotonic() - reported > PROGRESS_SECONDS:
                reported = time.monotonic()
                await self._still_waiting()
        _, message = self._session.recv(self._shell)
        assert message
        return dict(message["content"])

    def _check_it_lives(self) -> None:
        """By its connection and not its heartbeat, since a restarted kernel soon beats on the same port."""
        while self._monitor.poll(0):
            if recv_monitor_message(self._monitor)["event"] == zmq.EVENT_DISCONNECTED:
                raise KernelLostError(
                    "The kernel died or was restarted during this call, and all its variables are gone. "
                    "The next call attaches again."
                )
            if time.monotonic() > self._deadline:
                raise KernelLostError("The kernel is dead. Ask the user to restart it; the next call attaches again.")


def _payload(reply: dict[str, Any]) -> dict[str, Any]:
    """An error's text has not passed the kernel's redaction, so only its kind is told."""
    if found := [payload for payload in reply.get("payload", ()) if payload.get("source") == KEY]:
        return dict(found[0])
    if reply.get("ename") == "KeyboardInterrupt":
        raise AgentError("The user interrupted the kernel during this call.")
    raise AgentError(
        f"The kernel could not serve the call ({reply.get('ename', 'no reply')}). It must be a Python kernel with this "
        "version of dsagent-jupyter: ask the user to install that in its environment."
    )
