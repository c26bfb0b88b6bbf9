"""Watches a running step through Python's audit hooks."""

import os
import sys
import sysconfig
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from . import risks
from .copies import tree
from .file_log import FileLog
from .risks import Risk

ASKS_PER_KIND = 3
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR
_COMMANDS = {"os.system": 0, "subprocess.Popen": 1, "os.exec": 1, "os.spawn": 2, "pty.spawn": 0}
_SETTINGS = {"os.chdir": "changed the working folder", "os.putenv": "set an environment variable"}
_REMOVALS = {"os.remove", "os.rmdir", "shutil.rmtree"}
_WATCHED = {"open", "os.rename", "os.mkdir", "os.truncate", "http.client.send", *_REMOVALS, *_COMMANDS, *_SETTINGS}
_PLAIN_HTTP = {"requests", "urllib3"}
_SENDING = (b"POST ", b"PUT ", b"PATCH ", b"DELETE ")

_watching: list["Guard"] = []


class Refused(BaseException):
    """Not an Exception, so that a step's `except Exception` does not carry on past it."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this instead. Nothing is wrong with the code, and the frames would be ours."""
        return [f"Refused: it {self}, which was not allowed."]


class Guard:
    def __init__(self) -> None:
        self.effects: dict[str, str] = {}
        """What the current step has done that no rollback takes back, each with its file if it has one."""
        self.refused = ""
        self._made: dict[str, int | None] = {}
        """The agent's own files and folders, with the time at which it left each file."""
        self.files = FileLog(self._made)
        self._permit: Callable[[str], bool] = lambda _: False
        self._allowed: set[Risk] = set()
        self._asked: Counter[str] = Counter()
        self._older_threads: set[threading.Thread] = set()
        self._thread = threading.main_thread()

    @contextmanager
    def watching(self, permit: Callable[[str], bool], step: str | None) -> Iterator[None]:
        """`step` is the cell under which its files can be taken back; None for code that only runs again."""
        _install_hook()
        if step is not None:
            self.files.begin_step(step)
        self._permit, self.effects, self.refused = permit, {}, ""
        self._allowed, self._asked = set(), Counter()
        # The user's background work, such as a logger or a cluster client, is not the step's doing.
        self._older_threads = set(threading.enumerate()) - {threading.current_thread()}
        self._thread = threading.current_thread()
        _watching.append(self)
        try:
            yield
        finally:
            _watching.remove(self)
            self.files.end_step()
            for path in [path for path, left_at in self._made.items() if left_at is None]:
                try:
                    self._made[path] = os.stat(path).st_mtime_ns
                except (OSError, ValueError):
                    del self._made[path]  # Or a later file of that name would count as the agent's.

    def check(self, risk: Risk, fills: bool = False) -> None:
        """Returns if the step may go on."""
        if risk not in self._allowed and self._asked[risk.verb] < ASKS_PER_KIND:
            if self.refused or not self._ask(risk):
                self.refused = self.refused or str(risk)
                raise Refused(self.refused)
            self._allowed.add(risk)
        self.effects[f"it {risk}"] = ""
        if risk.file:
            self._save(risk.file, f"it {risk}", risk.verb, fills)
        elif risk.destroys_unseen:
            self.files.note_destruction()

    def check_write(self, path: Any, verb: str = "overwrites", fills: bool = False) -> None:
        """With `fills`, what is written may be a whole folder, whose files no hook sees."""
        name = os.fsdecode(path)
        if risks.is_remote(name):
            self.check(risks.of_upload(name))
            return
        full = os.path.abspath(os.path.expanduser(name))
        if risks.is_scratch(full):
            return
        shown = risks.shown_path(full)
        if os.path.lexists(full) and not self._is_ours(full):
            self.check(Risk(verb, shown, full), fills)
        elif verb in ("deletes", "moves"):
            self._save(full, f"removed {shown}", verb)
            if not self.effects.pop(f"wrote {shown}", "") and os.path.lexists(full):
                self.effects[f"removed {shown}"] = shown
        else:
            self._save(full, f"wrote {shown}", verb, fills)
            self._made[full] = None
            self.effects[f"wrote {shown}"] = shown

    def own_files(self, folder: str) -> tuple[list[str], list[str]]:
        """Those that steps made there, and all that they wrote, unless somebody has changed them since."""
        made = []
        for path in tree(os.path.realpath(folder)):
            with suppress(OSError):
                made += [path] * self._is_ours(path)
        return made, self.files.as_left()

    def _save(self, path: str, effect: str, verb: str, fills: bool = False) -> None:
        folder, name = os.path.split(path)
        acts_on_link = verb in ("deletes", "moves")
        place = os.path.join(os.path.realpath(folder), name)
        self._older_threads.add(threading.current_thread())  # Our own copying is not the step's doing.
        try:
            self.files.about_to_change(place, effect, fills)
            if not acts_on_link and os.path.islink(place):
                self.files.about_to_change(os.path.realpath(place), effect, fills)
        finally:
            self._older_threads.discard(threading.current_thread())

    def on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if threading.current_thread() in self._older_threads:
            return
        libraries, is_housekeeping = _callers()
        if is_housekeeping:
            return
        if event in _COMMANDS:
            if not libraries:  # Libraries start workers and probe the machine as part of ordinary work.
                self.check(risks.of_command(arguments[_COMMANDS[event]]))
        elif event == "http.client.send":
            is_upload = isinstance(arguments[1], bytes) and arguments[1].startswith(_SENDING)
            if is_upload and libraries <= _PLAIN_HTTP:  # A database driver's POST is a query.
                self.check(risks.of_upload(f"//{arguments[0].host}"))
        elif event in _SETTINGS:
            if not libraries:
                self.effects[_SETTINGS[event]] = ""
        elif not isinstance(arguments[0], int):
            self._on_file_event(event, arguments)

    def _on_file_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        path = arguments[0]
        if event == "open":
            if not os.path.isdir(path):
                self.check_write(path, "overwrites" if arguments[2] & os.O_TRUNC else "changes")
        elif event == "os.mkdir":
            if not os.path.lexists(full := os.path.abspath(os.fsdecode(path))):
                if not risks.is_scratch(full + os.sep):
                    self._save(full, "", "makes")
                self._made[full] = None
        elif event == "os.rename":
            self.check_write(arguments[1], fills=True)
            self.check_write(path, "moves")
        elif event == "os.truncate":
            self.check_write(path)
        elif arguments[-1] in (-1, None):  # The rest are the parts of an rmtree, which was checked as a whole.
            self.check_write(path, "deletes")

    def _is_ours(self, path: str) -> bool:
        """Until somebody else changes it. A folder is ours while nothing in it is anybody else's."""
        if os.path.isdir(path) and not os.path.islink(path):
            return self._is_in_our_folder(path) and all(self._is_ours(entry.path) for entry in os.scandir(path))
        if path in self._made:
            return self._made[path] in (None, os.lstat(path).st_mtime_ns)
        # Native code made it, if it lies in a folder of ours and is no newer than the step that made that.
        return self._is_in_our_folder(os.path.dirname(path), os.lstat(path).st_ctime_ns)

    def _is_in_our_folder(self, folder: str, changed_at: int = 0) -> bool:
        while folder not in self._made:
            if folder == (folder := os.path.dirname(folder)):
                return False
        left_at = self._made[folder]
        return left_at is None or changed_at <= left_at

    def _ask(self, risk: Risk) -> bool:
        if threading.current_thread() is not self._thread:
            self.refused = f"{risk} (from a thread, which cannot wait for approval)"
            return False
        self._asked[risk.verb] += 1
        and_more = " (and anything further of this kind)" * (self._asked[risk.verb] == ASKS_PER_KIND)
        _watching.remove(self)
        try:
            is_permitted = self._permit(f"{risk}{and_more}")
        finally:
            _watching.append(self)
        if not is_permitted:
            self._asked[risk.verb] -= 1
        return is_permitted


def current() -> Guard | None:
    guard = _watching[-1] if _watching else None
    return guard if guard and threading.current_thread() not in guard._older_threads else None


@cache
def _install_hook() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _watching and event in _WATCHED and (event != "open" or arguments[2] & _WRITE_FLAGS):
            _watching[-1].on_audit_event(event, arguments)

    sys.addaudithook(hook)


def _callers() -> tuple[set[str], bool]:
    """The installed packages between the nearest code of the user's and here, and whether this is only
    an import or a finaliser at work.
    """
    libraries: set[str] = set()
    frame: Any = sys._getframe(3)
    while frame:
        filename, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__"))
        if filename.startswith("<frozen importlib") or module == "weakref" or frame.f_code.co_name == "__del__":
            return libraries, True
        if "site-packages" in filename or "dist-packages" in filename:
            libraries.add(module.partition(".")[0])
        elif module.startswith(("platform", "multiprocessing", "ctypes", "uuid")):
            libraries.add(module)
        elif not filename.startswith((_standard_library(), "<frozen")):
            break
        frame = frame.f_back
    return libraries - {"ipykernel"}, False


@cache
def _standard_library() -> str:
    return sysconfig.get_path("stdlib")
