"""Runs one shell command with a time limit, and keeps only the head and tail of what it prints.

With threads, because the event loop that ipykernel sets up on Windows cannot start a process.
"""

import asyncio
import os
import signal
import subprocess
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from ..domain.text import as_shown

KEPT_BYTES = 3500
"""At each end."""
POLL_SECONDS = 0.02
ENCODING = "oem" if os.name == "nt" else "utf-8"


class _Output:
    def __init__(self, pipe: IO[bytes]) -> None:
        self._head = self._tail = b""
        self._size = 0
        self.reader = threading.Thread(target=self._read, args=(pipe,), daemon=True)
        self.reader.start()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            while data := pipe.read(65_536):
                room = KEPT_BYTES - len(self._head)
                self._head, self._tail = self._head + data[:room], (self._tail + data[room:])[-KEPT_BYTES:]
                self._size += len(data)

    def text(self) -> str:
        missing = self._size - len(self._head) - len(self._tail)
        parts = (self._head, self._tail) if missing else (self._head + self._tail,)
        text = f"\n[… {missing:,} bytes left out …]\n".join(part.decode(ENCODING, "replace") for part in parts)
        return as_shown(text.replace("\r\n", "\n")).rstrip()


class _Family:
    """A process and all that it starts. Windows has no group to end, so there we note them while they run."""

    def __init__(self, process: "psutil.Popen") -> None:
        self._root = process
        self._has_group = hasattr(os, "killpg")
        self._members: set[psutil.Process] = {process}

    def note_members(self) -> None:
        if not self._has_group:
            with suppress(psutil.Error):
                self._members.update(self._root.children(recursive=True))

    def end(self) -> None:
        if self._has_group:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._root.pid, signal.SIGKILL)
            return
        self.note_members()
        for member in self._members:
            with suppress(psutil.Error):  # It also refuses a process that has only taken over the id.
                member.kill()


async def run(command: str, folder: Path, environment: Mapping[str, str], seconds: float) -> str:
    """When it ends, is cancelled or runs out of time, so does all that it started."""
    process = psutil.Popen(
        command,
        shell=True,
        cwd=folder,
        env=environment,
        bufsize=0,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    family, output = _Family(process), _Output(process.stdout)
    try:
        async with asyncio.timeout(seconds):
            while (status := process.poll()) is None:
                family.note_members()
                await asyncio.sleep(POLL_SECONDS)
        ending = f"[exit status {status}]" if status else ""
    except TimeoutError:
        ending = f"[timed out: stopped after {seconds:g} seconds]"
    finally:
        family.end()
        await asyncio.to_thread(output.reader.join, 2)  # A daemon that got away may hold the pipe for ever.
        process.poll()
    return "\n".join(filter(None, (output.text(), ending)))
