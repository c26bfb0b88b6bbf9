"""The notebook as it is on screen."""

import difflib
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

REFERENCE_LENGTH = 8
Op = Literal["replace", "insert", "move", "delete", "run", "file"]


@dataclass(frozen=True)
class NotebookCell:
    id: str
    kind: str
    source: str
    distance: int = 0
    """How many cells lie between it and the request."""
    output: str = ""
    """Filled only when the cell is read on request."""


class SeenCell(NamedTuple):
    digest: str
    opening: str
    placed: bool = True
    """False for a cell that the agent has just written, until we have seen where it stands."""


@dataclass(frozen=True)
class CellChange:
    cell: str
    before: str
    after: str

    @property
    def diff(self) -> str:
        lines = difflib.unified_diff(self.before.split("\n"), self.after.split("\n"), lineterm="")
        return "\n".join("…" if line.startswith("@@") else line for line in list(lines)[3:])


def seen(source: str, placed: bool = True) -> SeenCell:
    digest = hashlib.blake2b(source.encode(errors="replace"), digest_size=8).hexdigest()
    return SeenCell(digest, source.lstrip()[:200].partition("\n")[0], placed)


def references(cells: Sequence[NotebookCell]) -> dict[str, str]:
    """Each cell's id, shortened where that stays unambiguous."""
    short = {cell.id: cell.id[:REFERENCE_LENGTH] for cell in cells}
    return short if len(set(short.values())) == len(short) else {cell.id: cell.id for cell in cells}
