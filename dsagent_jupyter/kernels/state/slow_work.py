"""Keeps the slow part of a step that failed later on, so that a typo does not cost an hour's training.

The failed step is still rolled back. If the next attempt begins with the same statements, and what they
read is unchanged, their results are put in place and they are skipped. The cell stays whole, so it re-runs.
"""

import ast
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..outputs import OutputLog
from .checkpoint import Checkpoint

SLOW_SECONDS = 3.0

_running: list["Milestones"] = []


@dataclass(frozen=True)
class SlowWork:
    statements: list[str]
    lines: int
    before: Checkpoint
    after: Checkpoint
    printed: str
    seconds: float

    @property
    def variables(self) -> dict[str, Any]:
        before = self.before.bindings
        return {
            name: value
            for name, value in self.after.bindings.items()
            if name not in before or before[name] is not value
        }


class Milestones(ast.NodeTransformer):
    """Puts a call before each top-level statement of one step."""

    def __init__(
        self, before: Checkpoint, checkpoint: Callable[[], Checkpoint], log: OutputLog, kept: SlowWork | None
    ) -> None:
        self.work: SlowWork | None = None
        self.finished = 0
        """How many of the statements have run to their end."""
        self.seconds_saved = 0.0
        self._before = before
        self._checkpoint = checkpoint
        self._log = log
        self._kept = kept
        self._body: list[ast.stmt] = []
        self._began = self._since = time.monotonic()

    def visit_Module(self, node: ast.Module) -> ast.Module:
        if self._body or any(isinstance(s, ast.ImportFrom) and s.module == "__future__" for s in node.body):
            return node  # A magic such as %time is transforming its own part.
        self._body = node.body
        _running[:] = [self]
        kept, start = self._kept, 0
        if kept and kept.statements == self._dumps(len(kept.statements)) and kept.before.matches(self._before.bindings):
            start = len(kept.statements)
        self._kept = kept if start else None
        body: list[ast.stmt] = []
        for index in range(start, max(len(node.body), start + 1)):
            if index:
                body += ast.parse(f"__import__('sys').modules[{__name__!r}].reach({index})").body
            body += node.body[index : index + 1]
        return ast.Module(body, [])

    def reach(self, index: int) -> None:
        self.finished = index
        if kept := self._kept:
            self._kept, self.seconds_saved = None, kept.seconds
            kept.after.put_in_place(kept.variables, kept.before.bindings.keys() - kept.after.bindings.keys())
            print(kept.printed, end="\n" if kept.printed else "")
        elif time.monotonic() - self._since < SLOW_SECONDS:
            return
        lines = self._body[index - 1].end_lineno or 0
        seconds = time.monotonic() - self._began + self.seconds_saved
        self.work = SlowWork(self._dumps(index), lines, self._before, self._checkpoint(), self._log.text(), seconds)
        self._since = time.monotonic()

    def _dumps(self, count: int) -> list[str]:
        return [ast.dump(statement) for statement in self._body[:count]]


def reach(index: int) -> None:
    _running[0].reach(index)


def forget() -> None:
    _running.clear()
