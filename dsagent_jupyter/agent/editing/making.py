"""Making changes that the user has accepted."""

import uuid
from collections.abc import Sequence

from ...domain.cells import NotebookCell
from ...domain.edits import Change
from ...domain.events import Event, EventType
from ..requests import MakeChange, Steps
from ..rewinding import rerun

_RELOAD = '__import__("dsagent_jupyter.kernels.modules", fromlist=["_"]).reload({path!r}, globals())'


def make(change: Change) -> Steps[Change | bool | None]:
    """As `MakeChange`, and a changed module is reloaded."""
    made: Change | bool | None = yield MakeChange(change)
    if made and change.op == "file" and change.cell.endswith(".py") and change.after:
        reloading = NotebookCell(str(uuid.uuid4()), "code", _RELOAD.format(path=change.cell))
        if not (result := (yield from rerun.run_again(reloading, allow_risky=False))).success:
            cause = result.error.rpartition("\n")[2]
            yield Event(EventType.NOTICE, f"`{change.cell}` did not reload, so the kernel has its old code: {cause}")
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
