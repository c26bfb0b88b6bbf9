"""A notebook as one self-contained page, for somebody who does not read code."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...errors import AgentError
from ...private_files import write_atomically

_SIGNATURE = "<!doctype html>\n<!-- A dsagent report. The next report of this name replaces it. -->\n"


def write_report(notebook: dict[str, Any], path: Path, redact: Callable[[str], str], title: str) -> None:
    from .page import page  # Its libraries are slow to import, and most kernels never need them.

    check_destination(path)
    text = _SIGNATURE + page(notebook, redact, title)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text)
    except OSError as error:
        raise _unwritable(path, error) from None


def check_destination(path: Path) -> None:
    if path.suffix.lower() != ".html":
        raise AgentError(f"{path} is not a report's name; end it in .html.")
    try:
        if path.exists() and not _is_report(path):
            raise AgentError(f"{path} exists and is not an earlier report; choose another name, or remove it.")
    except OSError as error:
        raise _unwritable(path, error) from None


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def _unwritable(path: Path, error: OSError) -> AgentError:
    return AgentError(f"{path} cannot be written ({error.strerror}); choose another place, or free some space.")
