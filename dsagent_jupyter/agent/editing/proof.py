"""Whether a notebook gives the same results after some changes: both versions run in fresh kernels."""

import uuid
from collections.abc import Sequence

from ...analysis.comparison import Results, Verdict, blocks_shown, verdict_on
from ...analysis.syntax import own_code
from ...domain import edits
from ...domain.approvals import Action, Gate, GateKind
from ...domain.cells import NotebookCell
from ...domain.edits import Change
from ...domain.events import Event, EventType
from ...domain.outcome import TurnEnded
from ...domain.text import counted
from ...domain.way_back import Undone, WayBack
from ..gates import pass_gate
from ..requests import DigestVariables, GoBack, InFreshKernel, Steps, TimeCells
from ..rewinding import rerun

SAME = "Same results"
START_SECONDS = 3
ASKS_FROM_SECONDS = 60
_SEED = """\
__import__("random").seed({seed})
if __import__("importlib.util").util.find_spec("numpy"):
    __import__("numpy").random.seed({seed})"""


def compare(notebook: Sequence[NotebookCell], changes: Sequence[Change]) -> Steps[tuple[str, ...]]:
    """The verdict, then the particulars. Nothing, if the user would rather not wait."""
    old, new = _code(notebook), _code(edits.applied(notebook, changes))
    if [cell.source for cell in old] == [cell.source for cell in new]:
        return (f"{SAME}: the code and its order are unchanged.",)
    if not (yield from _announce(old)):
        return ()
    before: Results = yield InFreshKernel(_results(old, "Running the notebook as it is"))
    after: Results = yield InFreshKernel(_results(new, "Running the changed notebook"))
    verdict = verdict_on(before, after, before)
    if verdict.differences:
        again: Results = yield InFreshKernel(_results(old, "Running it once more, to tell chance from change", seed=1))
        verdict = verdict_on(before, after, again)
    return _in_words(verdict)


def _code(cells: Sequence[NotebookCell]) -> list[NotebookCell]:
    own = (NotebookCell(cell.id, "code", own_code(cell.source)) for cell in cells if cell.kind == "code")
    return [cell for cell in own if cell.source.strip()]


def _announce(cells: list[NotebookCell]) -> Steps[bool]:
    times: list[float] = yield TimeCells(tuple(cell.id for cell in cells))
    seconds, untimed = 2 * (sum(times) + START_SECONDS), len(cells) - len(times)
    duration = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} minutes"
    text = f"To compare their results, both versions are run in fresh kernels. That takes about {duration}"
    text += f", and more for {counted(untimed, 'cell')} that this kernel has not timed." if untimed else "."
    if seconds < ASKS_FROM_SECONDS:
        yield Event(EventType.NOTICE, text)
        return True
    return (
        yield from pass_gate(Gate(GateKind.OVERWRITE, f"{text} Skip shows the changes unchecked."))
    ).action is Action.APPROVE


def _results(cells: list[NotebookCell], doing: str, seed: int = 0) -> Steps[Results]:
    results, files = Results(cells), GoBack(WayBack(cells=tuple(cell.id for cell in cells)), with_files=True)
    try:
        yield from rerun.run_again(NotebookCell(str(uuid.uuid4()), "code", _SEED.format(seed=seed)), allow_risky=False)
        for done, cell in enumerate(cells):
            yield Event(EventType.PROGRESS, doing, share_done=done / len(cells))
            result = yield from rerun.run_again(cell, allow_risky=False, is_replay=False, asks=False)
            results.shown[cell.id] = blocks_shown(result.outputs)
            if not result.success:
                results.failures[cell.id] = rerun.did_not_run(cell, result)
                results.refused |= {cell.id} if result.refused else set()
        results.variables = yield DigestVariables()
    except TurnEnded:
        yield files
        raise
    undone: Undone = yield files
    results.remains = undone.remains
    return results


def _in_words(verdict: Verdict) -> tuple[str, ...]:
    equal = f"{counted(verdict.equal_variables, 'variable')} and the output of {counted(verdict.equal_cells, 'cell')}"
    if verdict.differences:
        headline = "The results differ."
    elif not (verdict.equal_variables or verdict.equal_cells):
        headline = "Nothing could be compared."
    else:
        headline = f"{SAME}{' as far as they could be compared' * bool(verdict.not_compared)}: {equal} are equal."
    not_compared = (f"Not compared: {line}" for line in verdict.not_compared)
    return (headline, *verdict.differences, *verdict.remarks, *not_compared)
