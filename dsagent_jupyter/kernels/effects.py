"""What a step does outside the kernel's variables, which no rollback takes back."""

import ast
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR
_FILE_EVENTS = {"os.remove": "deleted", "os.rmdir": "deleted", "shutil.rmtree": "deleted", "os.rename": "moved"}
_OTHER_EVENTS = {
    "os.system": "ran a shell command",
    "subprocess.Popen": "started a program",
    "os.chdir": "changed the working folder",
    "os.putenv": "set an environment variable",
}
_WATCHED = {"open", *_FILE_EVENTS, *_OTHER_EVENTS}
_UNSEEN_CALLS = {
    **dict.fromkeys(("to_parquet", "to_feather", "to_hdf", "to_orc", "write_table"), "may have written a file"),
    **dict.fromkeys(("write_parquet", "write_csv", "sink_parquet", "sink_csv"), "may have written a file"),
    **dict.fromkeys(("to_sql", "write_database"), "may have written to a database"),
    **dict.fromkeys(("set_option", "filterwarnings", "set_theme"), "may have changed a library's options"),
}

_recorders: list[dict[str, None]] = []


@contextmanager
def recording() -> Iterator[dict[str, None]]:
    """Collects effects, in words and in order, as the keys of a dict."""
    _install_hook()
    _recorders.append({})
    try:
        yield _recorders[-1]
    finally:
        _recorders.pop()


def unseen_effects(code: str) -> list[str]:
    """Native code goes round Python's audit hooks, so its calls are read from the source."""
    with suppress(SyntaxError):
        nodes = list(ast.walk(ast.parse(code)))
        names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        found = [f"`{name}` {_UNSEEN_CALLS[name]}" for name in sorted(names & _UNSEEN_CALLS.keys())]
        written = [node.value for node in nodes if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)]
        if any(isinstance(target, ast.Attribute) and target.attr == "array" for target in written):
            found.append("a write through `.array` cannot be restored")
        return found
    return []


@cache
def _install_hook() -> None:
    sys.addaudithook(_on_audit_event)


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _recorders or event not in _WATCHED or (event == "open" and not arguments[2] & _WRITE_FLAGS):
        return
    if _is_importing():
        return
    if event in _OTHER_EVENTS:
        _recorders[-1][_OTHER_EVENTS[event]] = None
    elif not isinstance(arguments[0], int) and _is_users_file(path := os.fsdecode(arguments[0])):
        _recorders[-1][f"{_FILE_EVENTS.get(event, 'wrote')} {path}"] = None


def _is_importing() -> bool:
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_name != "run_code":
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False


def _is_users_file(path: str) -> bool:
    full = os.path.abspath(path)
    if {"__pycache__", ".cache", "Caches"} & set(full.split(os.sep)) or full.startswith(("/dev/", "/proc/")):
        return False
    is_scratch = os.path.dirname(full) == tempfile.tempdir and os.getcwd() != tempfile.tempdir
    return not is_scratch
