"""Changes to the notebook's cells and the project's files."""

import difflib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from .cells import NotebookCell, label

Op = Literal["replace", "insert", "move", "delete", "run", "file"]
TOP = ""
_VERBS = {"replace": "Change", "insert": "Insert", "move": "Move", "delete": "Delete", "run": "Run", "file": "Change"}


@dataclass(frozen=True)
class Change:
    cell: str
    """For a file, its path."""
    before: str
    after: str
    op: Op = "replace"
    kind: str = "code"
    below: str = TOP
    """The cell above it afterwards, if it is inserted or moved."""
    was_below: str = TOP
    saved: dict[str, Any] | None = None
    """A deleted cell with its outputs, as the notebook had it."""
    review: str = ""
    """The same for changes that were accepted together, which may only make sense together."""

    @property
    def title(self) -> str:
        return f"{_VERBS[self.op]} `{self.cell if self.op == 'file' else label(self.before or self.after)}`"

    @property
    def diff(self) -> str:
        lines = difflib.unified_diff(self.before.splitlines(), self.after.splitlines(), lineterm="")
        return "\n".join("…" if line.startswith("@@") else line for line in list(lines)[3:])

    @property
    def inverse(self) -> "Change":
        opposites: dict[Op, Op] = {"insert": "delete", "delete": "insert"}
        op = opposites.get(self.op, self.op)
        return replace(self, op=op, before=self.after, after=self.before, below=self.was_below, was_below=self.below)


def applied(cells: Sequence[NotebookCell], changes: Sequence[Change]) -> list[NotebookCell]:
    """The notebook after these changes."""
    now = list(cells)
    for change in changes:
        at = next((n for n, cell in enumerate(now) if cell.id == change.cell), None)
        if change.op == "replace" and at is not None:
            now[at] = replace(now[at], source=change.after)
        elif change.op in ("insert", "move", "delete"):
            cell = NotebookCell(change.cell, change.kind, change.after) if at is None else now.pop(at)
            if change.op != "delete":
                now.insert(next((n + 1 for n, other in enumerate(now) if other.id == change.below), 0), cell)
    return now


def accepted(changes: Sequence[Change], declined: Collection[int]) -> list[Change]:
    """What was to go below a declined new cell takes its place, and a cell whose text was declined is not run."""
    places: dict[str, str] = {}
    unwritten = {
        change.cell for n, change in enumerate(changes) if n in declined and change.op in ("insert", "replace")
    }
    taken = []
    for n, change in enumerate(changes):
        change = replace(change, below=places.get(change.below, change.below))
        if n in declined and change.op == "insert":
            places[change.cell] = change.below
        elif not (n in declined or change.cell in places or (change.op == "run" and change.cell in unwritten)):
            taken.append(change)
    return taken
