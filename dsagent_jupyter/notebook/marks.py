"""The mark that turns a `%%agent` cell into a record of what was asked, and of how that ended."""

import hashlib
import re
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

if TYPE_CHECKING:  # The extension loads this module, and not yet the engine.
    from ..agent.task import Task

MarkState = Literal["done", "unfinished", "undone"]
_MARK = re.compile(r"\s*#(done|unfinished|undone):([0-9a-f]{8})\b")


class Mark(NamedTuple):
    state: MarkState
    fingerprint: str


def fingerprint(task: "Task") -> str:
    """Of what was asked for. The model, the approvals and stray white space are no part of that."""
    asked = repr((task.prompt.split(), task.ask_only, task.out, *["workflow"] * task.is_workflow))
    return hashlib.sha256(asked.encode()).hexdigest()[:8]


def split_mark(line: str) -> tuple[str, Mark | None]:
    """The magic line without its mark, and the mark."""
    found = _MARK.search(line)
    return _MARK.sub("", line), Mark(cast(MarkState, found[1]), found[2]) if found else None
