"""How a kernel gets back to before some cells, and what came of it."""

from dataclasses import dataclass

from .cells import NotebookCell
from .text import listed

SLOW_SECONDS = 10


@dataclass(frozen=True)
class WayBack:
    cells: tuple[str, ...] = ()
    restore: tuple[str, ...] = ()
    """From the checkpoint."""
    unbind: tuple[str, ...] = ()
    remake: tuple[str, ...] = ()
    """By running `replay`."""
    replay: tuple[NotebookCell, ...] = ()
    later: tuple[str, ...] = ()
    """Those of `replay` that stand below the cells."""
    seconds: float = 0.0
    discards: tuple[str, ...] = ()
    """They would lose what other code has done to them."""
    obstacles: tuple[str, ...] = ()
    """They would have to be made anew, and no cell does that."""
    remains: tuple[str, ...] = ()

    @property
    def is_slow(self) -> bool:
        return self.seconds > SLOW_SECONDS

    @property
    def needs_consent(self) -> bool:
        return self.is_slow or bool(self.discards)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(sorted({*self.restore, *self.unbind, *self.remake}))


@dataclass(frozen=True)
class Undone:
    restored: tuple[str, ...] = ()
    remains: tuple[str, ...] = ()

    def __str__(self) -> str:
        text = f"Undone: {listed(self.restored)} went back." if self.restored else "Undone; no variable had to go back."
        return f"{text} Not undone: {'; '.join(self.remains)}." if self.remains else text
