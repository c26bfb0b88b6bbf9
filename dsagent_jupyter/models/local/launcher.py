"""The kernel's side of the local server: find the running one, or start it."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from ...domain.events import Event, EventType
from ...errors import AgentError
from ...private_files import private_folder
from ..providers import Endpoint
from ..wire import Emit
from . import ServerFiles

IDLE_VARIABLE = "DSAGENT_LOCAL_IDLE_SECONDS"
# OpenMP's threads spin while they wait for each other, hundreds of times a token. If another program takes
# one core, the spinning thread keeps the other from the thread that it waits for.
BRIEF_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "3000"}


async def serving(endpoint: Endpoint, home: Path, emit: Emit) -> Endpoint:
    """The endpoint, with the address and key of a server that is up."""
    files = ServerFiles.of(home, endpoint.model)
    private_folder(files.stem.parent)
    starting = FileLock(files.starting)
    while (address := _live_address(files)) is None:
        try:
            starting.acquire(blocking=False)
        except Timeout:
            emit(Event(EventType.PROGRESS, "Waiting for another notebook that is starting the local model"))
            await asyncio.sleep(0.5)
            continue
        try:
            if _live_address(files) is None:
                await _start(endpoint.model, files, emit)
        finally:
            starting.release()
    return replace(endpoint, url=address["url"], key=address["key"])


def _live_address(files: ServerFiles) -> dict[str, str] | None:
    try:
        with FileLock(files.alive, blocking=False):
            return None  # Nobody held it, and whoever has that port now is not our server.
    except Timeout:
        pass
    try:
        os.utime(files.address)
        return dict(json.loads(files.address.read_bytes()))
    except FileNotFoundError:
        return None


async def _start(source: str, files: ServerFiles, emit: Emit) -> None:
    files.address.unlink(missing_ok=True)
    idle_seconds = os.environ.get(IDLE_VARIABLE, "900")
    with files.log.open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.server", source, str(files.stem), idle_seconds],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=files.stem.parent,
            env={**BRIEF_SPINNING, **os.environ},
            start_new_session=True,  # It outlives this kernel, and this kernel's interrupts.
        )
    threading.Thread(target=process.wait, daemon=True).start()
    assert process.stdout
    try:
        while line := await asyncio.to_thread(process.stdout.readline):
            report = json.loads(line)
            if "error" in report:
                raise AgentError(report["error"])
            kind = EventType.NOTICE if report.get("share", 0) is None else EventType.PROGRESS
            emit(Event(kind, report["text"], share_done=report.get("share")))
        if _live_address(files) is None:
            raise AgentError(
                f"The local model did not start, perhaps for lack of memory or a bad file; see {files.log}."
            )
    except BaseException:
        process.kill()
        raise
    finally:
        process.stdout.close()
