"""Small facts about the shell, and a way to change one for a while."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_HISTORY_NAME = re.compile(r"_{1,3}|_i{1,3}|_i?\d+")
_ABSENT = object()


@contextmanager
def patched(owner: Any, name: str, value: Any) -> Iterator[None]:
    before = vars(owner).get(name, _ABSENT)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if before is _ABSENT:
            vars(owner).pop(name, None)
        else:
            setattr(owner, name, before)


def has(owner: Any, *names: str) -> bool:
    return all(hasattr(owner, name) for name in names)


def current_request(shell: Any) -> dict[str, Any]:
    """The message that started this cell; empty outside a Jupyter kernel."""
    kernel: Any = getattr(shell, "kernel", None)
    return kernel.get_parent("shell") if hasattr(kernel, "get_parent") else {}


def is_history_name(name: str) -> bool:
    return name.startswith("_") and bool(_HISTORY_NAME.fullmatch(name))


def cell_id(shell: Any) -> str:
    metadata = current_request(shell).get("metadata") or {}
    return str(metadata.get("cellId") or metadata.get("colab", {}).get("cell_id") or "")


def is_in_counted_cell(shell: Any) -> bool:
    """Then the running cell is the last in the shell's history."""
    running = getattr(shell.displayhook, "exec_result", None)
    return running is not None and bool(running.info.store_history and not running.info.silent)


@contextmanager
def without_comm_warnings() -> Iterator[None]:
    """A reloaded page asks for widgets that we have closed, and the kernel would log that into the running step."""
    logger = logging.getLogger("Comm")

    def is_worth_showing(record: logging.LogRecord) -> bool:
        return not str(record.msg).startswith("No such comm")

    logger.addFilter(is_worth_showing)
    try:
        yield
    finally:
        logger.removeFilter(is_worth_showing)
