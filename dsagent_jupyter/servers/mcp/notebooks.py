"""Finds this user's running notebooks, through the files that Jupyter keeps in its runtime folder."""

import json
import os
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from jupyter_core.paths import jupyter_runtime_dir

from ...errors import AgentError

PATIENCE = 5.0


@dataclass(frozen=True)
class Running:
    connection_file: Path
    file: Path | None = None
    path: str = ""
    """As its Jupyter server calls it."""
    session: str = ""
    watchers: int | None = None
    """How many front ends are connected to its kernel."""


class Target:
    """The notebook to work in. Once found, it is followed through renames and never swapped for another."""

    def __init__(self, notebook: str | None = None, kernel: str | None = None) -> None:
        self.is_fixed = bool(notebook or kernel)
        self._notebook = notebook
        self._kernel = kernel
        self._found: Running | None = None

    def find(self) -> Running:
        found = running()
        if self._kernel:
            return _with_kernel(self._kernel, found)
        if self._found:
            same = [each for each in found if each.session and each.session == self._found.session]
            self._found = same[0] if same else _at(str(self._found.file), found)
        elif self._notebook:
            self._found = _at(self._notebook, found)
        elif len(found) == 1:
            self._found = found[0]
        else:
            raise AgentError(f"{listing(found)}" + "\nChoose one with the tool `notebooks`." * bool(found))
        return self._found

    def choose(self, path: str) -> None:
        self._found = _at(path, running())


def listing(found: list[Running]) -> str:
    if not found:
        return "No notebook is running. Ask the user to open one in JupyterLab, then call again."
    return "\n".join(["These notebooks are running:", *(f"- {each.file}" for each in found)])


def running() -> list[Running]:
    folder, found = Path(jupyter_runtime_dir()), []
    for server in filter(None, map(_read, sorted(folder.glob("jpserver-*.json")))):
        if psutil.pid_exists(server.get("pid", -1)):  # Or its token would go to whoever has the port now.
            try:
                found += list(_from_sessions(folder, server))
            except (OSError, ValueError):
                found += _from_kernel_files(folder, server)
    return found


def _from_sessions(folder: Path, server: dict[str, Any]) -> Iterator[Running]:
    request = urllib.request.Request(f"{server['url']}api/sessions")
    request.add_unredirected_header("Authorization", f"token {server['token']}")
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=PATIENCE) as response:
        sessions = json.load(response)
    for session in sessions:
        if session["type"] == "notebook" and (kernel := session["kernel"]):
            file = Path(server["root_dir"], session["path"]).resolve()
            connection_file = folder / f"kernel-{kernel['id']}.json"
            yield Running(connection_file, file, session["path"], session["id"], kernel.get("connections"))


def _from_kernel_files(folder: Path, server: dict[str, Any]) -> list[Running]:
    """For a server that wants a password. Each of its kernels is known by its notebook's name when it started."""
    found = []
    with suppress(psutil.Error):
        arguments = [argument for child in psutil.Process(server["pid"]).children() for argument in child.cmdline()]
        for file in (file for file in folder.glob("kernel-*.json") if any(file.name in part for part in arguments)):
            if (path := _read(file).get("jupyter_session", "")).endswith(".ipynb"):
                found.append(Running(file, Path(server["root_dir"], path).resolve(), path))
    return found


def _read(file: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads(file.read_bytes()))
    return {}


def _at(path: str, found: list[Running]) -> Running:
    """A relative path starts in the working folder, or else in a Jupyter server's root."""
    file = Path(path).expanduser().resolve()
    same = [each for each in found if each.file == file] or [
        each for each in found if each.path == Path(path).as_posix()
    ]
    if not same:
        raise AgentError(f"The notebook {path} is not running. Ask the user to open it in JupyterLab, then call again.")
    if len({each.connection_file for each in same}) > 1:
        kernels = ", ".join(str(each.connection_file) for each in same)
        raise AgentError(
            f"{path} runs in several kernels: {kernels}. Shut down all but one, or name one with --kernel."
        )
    return same[0]


def _with_kernel(name: str, found: list[Running]) -> Running:
    file = Path(name).expanduser()
    file = file if os.path.exists(file) else Path(jupyter_runtime_dir(), name)
    return next((each for each in found if each.connection_file.name == file.name), Running(file))
