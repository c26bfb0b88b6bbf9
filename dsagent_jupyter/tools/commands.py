"""Runs one shell command with a time limit, and keeps only the head and tail of what it prints."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..domain.text import as_shown

KEPT_BYTES = 3500
"""At each end."""


class _Output(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.exited, self.ended = asyncio.Event(), asyncio.Event()
        self._head = self._tail = b""
        self._size = 0

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        room = KEPT_BYTES - len(self._head)
        self._head, self._tail = self._head + data[:room], (self._tail + data[room:])[-KEPT_BYTES:]
        self._size += len(data)

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()

    def text(self) -> str:
        missing = self._size - len(self._head) - len(self._tail)
        gap = f"\n[… {missing:,} bytes left out …]\n".encode() if missing else b""
        return as_shown((self._head + gap + self._tail).decode("utf-8", "replace")).rstrip()


async def run(command: str, folder: Path, environment: Mapping[str, str], seconds: float) -> str:
    """When it ends, is cancelled or runs out of time, so does all that it started."""
    process, output = await asyncio.get_running_loop().subprocess_shell(
        _Output,
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    try:
        await asyncio.wait_for(output.exited.wait(), seconds)
        ending = f"[exit status {status}]" if (status := process.get_returncode()) else ""
    except TimeoutError:
        ending = f"[timed out: stopped after {seconds:g} seconds]"
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.get_pid(), signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
        try:
            with suppress(TimeoutError):  # A daemon that left the group may hold the pipe for ever.
                await asyncio.wait_for(output.ended.wait(), 2)
        finally:
            process.close()
    return "\n".join(filter(None, (output.text(), ending)))
