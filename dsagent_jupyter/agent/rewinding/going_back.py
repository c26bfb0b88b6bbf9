"""The one routine that gets the kernel back to before some cells, for undo, asking anew and a rejected stage.

It restores files, and variables where the checkpoint still holds, and runs cells again for the rest.
Failing that it changes nothing.
"""

from collections.abc import Sequence
from dataclasses import replace

from ...domain.approvals import Gate, GateKind
from ...domain.cells import NotebookCell
from ...domain.edits import Change
from ...domain.outcome import Ending, TurnEnded
from ...domain.text import counted, listed
from ...domain.way_back import Undone, WayBack
from ..editing.making import make_all, revert
from ..gates import pass_gate
from ..requests import FindWayBack, GoBack, GoForward, ListScreen, Steps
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


def with_changes(variables: Steps[Undone], changes: Sequence[Change]) -> Steps[tuple[Undone, list[Change]]]:
    """Goes back, with a turn's changes to the user's files and cells. Also returns what was done to those.

    Files go first, since cells that run again may import them.
    """
    files, kept_files = yield from revert([change for change in changes if change.op == "file"])
    try:
        undone = yield from variables
    except TurnEnded:
        yield from make_all([change.inverse for change in reversed(files)])
        raise
    cells, kept_cells = yield from revert([change for change in changes if change.op != "file"])
    return replace(undone, remains=(*undone.remains, *kept_files, *kept_cells)), [*files, *cells]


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
