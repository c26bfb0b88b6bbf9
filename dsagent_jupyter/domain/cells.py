"""The notebook as it is on screen."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .text import one_line

REFERENCE_LENGTH = 8


@dataclass(frozen=True)
class NotebookCell:
    id: str
    kind: str
    source: str
    distance: int = 0
    """How many cells lie between it and the request."""
    output: str = ""
    """Filled only when the cell is read on request."""
    images: tuple[str, ...] = ()
    count: int | None = None


@dataclass(frozen=True)
class Pointer:
    """A cell that the user points at, with the text that is selected in it."""

    cell: str
    text: str = ""
    label: str = ""


class SeenCell(NamedTuple):
    digest: str
    opening: str
    placed: bool = True
    """False for a cell that the agent has just written, until we have seen where it stands."""


def seen(source: str, placed: bool = True) -> SeenCell:
    digest = hashlib.blake2b(source.encode(errors="replace"), digest_size=8).hexdigest()
    return SeenCell(digest, source.lstrip()[:200].partition("\n")[0], placed)


def label(source: str, length: int = 50) -> str:
    """How people know a cell: by its opening comment or heading, or its first line that is no import."""
    lines = [line for line in source[:2000].splitlines() if line.strip("# ")] or ["an empty cell"]
    telling = next((line for line in lines if not line.startswith(("import ", "from "))), lines[0])
    return one_line(telling.lstrip("# "), length)


def references(cells: Sequence[NotebookCell]) -> dict[str, str]:
    """Each cell's id, shortened where that stays unambiguous."""
    short = {cell.id: cell.id[:REFERENCE_LENGTH] for cell in cells}
    return short if len(set(short.values())) == len(short) else {cell.id: cell.id for cell in cells}
