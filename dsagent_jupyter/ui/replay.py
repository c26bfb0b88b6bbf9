"""Shows a recorded turn again while its steps re-run, where there is no extension to have made cells of it."""

from collections.abc import Callable

from ..agent.requests import FillFields, Steps
from ..agent.rewinding.going_back import go_back
from ..agent.rewinding.rerun import run_again
from ..domain.answering.answer_cell import CHANGED
from ..domain.answering.receipt import Filled, reshaped
from ..domain.cells import NotebookCell
from ..domain.outcome import Ending, TurnEnded
from ..domain.transcript import Update, View, with_result
from ..domain.transcript.entries import AnswerEntry, BoardEntry, Entry, NoteEntry, PlanEntry, StageEntry, StepEntry
from ..trust.fields import PENDING

AGAIN = "add `--again` to ask the model anew"


def replay(turn: list[Entry], host: str, view: View, allow_risky: bool, redact: Callable[[str], str]) -> Steps[None]:
    """It starts from where the cell started before, so that no change is made twice."""

    def show(entry: Entry) -> None:
        view(Update((entry,)))

    yield from go_back([entry.id for entry in turn], allow_risky, host, may_discard=True)
    is_stale = False
    for entry in turn:
        match entry:
            case PlanEntry() | BoardEntry() | StageEntry():
                show(entry)
            case StepEntry(status="ok") | StepEntry(status="stopped", finished=str()):
                if not (code := entry.text if entry.status == "ok" else entry.finished):
                    continue
                show(step := StepEntry(code, id=entry.id))
                result = yield from run_again(NotebookCell(entry.id, "code", code), allow_risky, is_replay=False)
                show(step := with_result(step, result))
                if not result.success:
                    problem = f"A recorded step no longer runs; run the cells that it needs, or {AGAIN}."
                    raise TurnEnded(Ending.FAULT, problem)
                is_stale |= entry.status == "ok" and redact(step.output) != entry.output
            case AnswerEntry(status=""):
                fields = tuple((field.expression, field.spec) for field in entry.fields)
                values: list[Filled] = (yield FillFields(fields)) if fields else []
                now = entry.refilled([value.text or PENDING for value in values])
                if (sizes := reshaped(entry.fields, values)) or redact(now.text) != entry.text:
                    show(NoteEntry(" ".join([CHANGED, *sizes])))
                elif is_stale:
                    show(NoteEntry(f"The outputs have changed, so this earlier answer may be out of date; {AGAIN}."))
                show(now)
    show(NoteEntry(f"Replayed with no model; {AGAIN}."))
