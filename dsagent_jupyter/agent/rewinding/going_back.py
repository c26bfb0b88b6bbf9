"""The one routine that gets the kernel back to before some cells, for undo, asking anew and a rejected stage.

It restores files, and variables where the checkpoint still holds, and runs cells again for the rest.
Failing that it changes nothing.
"""

from collections.abc import Sequence
from dataclasses import replace

from ...domain.approvals import Gate, GateKind
from ...domain.cells import NotebookCell, label
from ...domain.edits import Change
from ...domain.outcome import Ending, TurnEnded
from ...domain.text import counted, listed, one_line
from ...domain.way_back import Undone, WayBack
from ..editing.making import make
from ..gates import pass_gate
from ..requests import FindWayBack, GoBack, GoForward, ListScreen, ReadCells, Steps
from . import rerun

_BY_HAND = "Restart the kernel and run the cells that you want to keep, or set {names} yourself"


class CannotGoBack(TurnEnded):
    def __init__(self, cause: str, names: Sequence[str]) -> None:
        remedy = _BY_HAND.format(names=listed(names))
        self.reason = f"{cause}. {remedy}; then try again."
        super().__init__(Ending.INCOMPLETE, f"Nothing was changed, as {self.reason}")


def go_back(
    cells: Sequence[str],
    allow_risky: bool,
    host: str = "",
    keeps_later_cells: bool = False,
    may_discard: bool = False,
    with_files: bool = True,
) -> Steps[Undone]:
    """`host` is a `%%agent` cell whose steps count too. With `may_discard`, later cells are about to run again."""
    notebook: tuple[NotebookCell, ...] | None = yield ListScreen()
    way: WayBack = yield FindWayBack(tuple(cells), host, notebook, keeps_later_cells)
    if way.obstacles:
        raise CannotGoBack(f"no cell of the notebook makes {listed(way.obstacles)} as it was", way.obstacles)
    if (asked := replace(way, discards=()) if may_discard else way).needs_consent:
        yield from _ask(asked)
    files: Undone = yield GoBack(way, with_files)  # Before the replay, which may read them.
    try:
        failures = (yield from rerun.remake(way.remake, way.replay, allow_risky, True)) if way.replay else []
    except TurnEnded:
        yield GoForward()
        raise
    if not failures:
        names = (name for name in way.names if name.isidentifier() and name[0] != "_")
        return Undone((*names, *files.restored), files.remains)
    yield GoForward()
    if failures[0][0].id in way.later:  # It cannot do without the cells that go.
        return (yield from go_back(cells, allow_risky, host))
    raise CannotGoBack(f"{listed(way.remake)} must be made anew and {rerun.did_not_run(*failures[0])}", way.remake)


def revert(changes: Sequence[Change]) -> Steps[tuple[list[Change], list[str]]]:
    """What was done to take back these changes to the user's cells and files, and a remark for each that stays."""
    made, remains = [], []
    for change in reversed(changes):
        if isinstance(inverse := (yield from make(change.inverse)), Change):
            made.append(inverse)
        elif change.op == "file":
            remains.append(f"the change to `{change.cell}`, which you have edited since")
        elif (now := (yield ReadCells((change.cell,)))) and change.op == "move":
            remains.append(f"the move of `{label(change.before)}`, as the cell that was above it is gone")
        elif now and now[0].source != change.before:
            remains.append(f"the change to `{one_line(now[0].source, 40)}`, which you have edited since")
        elif inverse is None:
            remains.append(f"the change to `{label(change.before or change.after)}`, as no notebook answered")
    return made, remains


def _ask(way: WayBack) -> Steps[None]:
    costs = []
    if way.is_slow:
        cells = counted(len(way.replay), "cell")
        costs.append(f"runs {cells} again, which took {way.seconds:,.0f} s, to make {listed(way.remake)} anew")
    if way.discards:
        costs.append(f"discards what other code has done to {listed(way.discards)}")
    subject = f"Going back {', and '.join(costs)}."
    try:
        yield from pass_gate(Gate(GateKind.REWIND, subject))
    except TurnEnded as end:
        if end.ending is Ending.UNATTENDED:
            cause = f"going back {', and '.join(costs)}, and there is nobody to ask"
            raise CannotGoBack(cause, way.discards or way.remake) from None
        if end.ending is Ending.REJECTED:
            raise TurnEnded(Ending.REJECTED, "Nothing was changed, as you chose not to go back.") from None
        raise
