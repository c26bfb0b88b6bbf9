"""Making changes that the user has accepted."""

from collections.abc import Sequence
from itertools import groupby

from ...domain.cells import NotebookCell, label
from ...domain.edits import Change
from ...domain.events import Event, EventType
from ..requests import MakeChange, ReadCells, ReloadModule, Steps


def make(change: Change) -> Steps[Change | bool | None]:
    """As `MakeChange`, and a changed module is reloaded."""
    made: Change | bool | None = yield MakeChange(change)
    is_module = made and change.op == "file" and change.cell.endswith(".py") and change.after
    if is_module and (error := (yield ReloadModule(change.cell))):
        yield Event(EventType.NOTICE, f"`{change.cell}` did not reload, so the kernel has its old code: {error}")
    return made


def make_all(changes: Sequence[Change]) -> Steps[list[Change] | bool | None]:
    """All or none, since half of a merge would lose code. What `make` gave, if one could not be made."""
    done: list[Change] = []
    for change in changes:
        made = yield from make(change)
        if not isinstance(made, Change):
            for earlier in reversed(done):
                yield from make(earlier.inverse)
            return made
        done.append(made)
    return done


def revert(changes: Sequence[Change]) -> Steps[tuple[list[Change], list[str]]]:
    """What was done to take these back, and a remark for each that stays.

    If the user has edited a cell since, all that was accepted with it stays: code may have moved between them.
    """
    made, remains = [], []
    for _, group in groupby(reversed(changes), lambda change: change.review or id(change)):
        together = list(group)
        cells: tuple[NotebookCell, ...] = (yield ReadCells(tuple(change.cell for change in together))) or ()
        now = {cell.id: cell.source for cell in cells}
        written = (change for change in together if change.op in ("replace", "insert") and change.cell in now)
        if edited := [now[c.cell] for c in written if now[c.cell] not in (c.after, c.before)]:
            others = ", nor those that came with it" * (len(together) > 1)
            remains.append(f"the change to `{label(edited[0])}`, which you have edited since{others}")
            continue
        for change in together:
            if isinstance(inverse := (yield from make(change.inverse)), Change):
                made.append(inverse)
            elif change.op == "file":
                remains.append(f"the change to `{change.cell}`, which you have edited since")
            elif inverse is None or (change.op == "move" and change.cell in now):
                why = "no notebook answered" if inverse is None else "the cell that was above it is gone"
                remains.append(f"the change to `{label(change.before or change.after)}`, as {why}")
    return made, remains
