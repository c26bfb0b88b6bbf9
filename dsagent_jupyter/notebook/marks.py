"""The mark that turns a `%%agent` cell into a record of what was asked."""

import hashlib
import re

from ..agent.task import Task

_MARK = re.compile(r"\s*#done:([0-9a-f]{8})\b")


def fingerprint(task: Task) -> str:
    """Of what was asked for. The model, the approvals and stray white space are no part of that."""
    asked = repr((task.prompt.split(), task.ask_only, task.out, *["workflow"] * task.is_workflow))
    return hashlib.sha256(asked.encode()).hexdigest()[:8]


def split_mark(line: str) -> tuple[str, str | None]:
    """The magic line without its mark, and the mark's fingerprint."""
    found = _MARK.search(line)
    return _MARK.sub("", line), found[1] if found else None
