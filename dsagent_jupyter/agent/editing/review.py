"""One review for a set of changes, and what follows from it."""

import uuid
from collections.abc import Sequence
from dataclasses import replace

from ...domain import edits
from ...domain.approvals import Action, Gate, GateKind
from ...domain.cells import REFERENCE_LENGTH, NotebookCell, label
from ...domain.edits import Change
from ...domain.events import Event, EventType
from ...domain.staleness import Stale
from ...domain.text import as_data, counted
from ...domain.tools import ToolResult
from .. import prompts
from ..gates import pass_gate
from ..requests import FindStale, ListScreen, Steps
from ..tools.context import ToolContext
from . import proof
from .making import make_all


def review(
    context: ToolContext, changes: Sequence[Change], to_prove: Sequence[NotebookCell] | None = None
) -> Steps[tuple[list[Change], ToolResult]]:
    """Makes those that the user accepts, except for the runs, which it returns. `to_prove` is the notebook."""
    asked, findings = list(changes), (yield from proof.compare(to_prove, changes)) if to_prove else ()
    while True:
        subject = "\n".join(f"{change.title}\n{change.diff}".strip() for change in asked)
        decision = yield from pass_gate(Gate(GateKind.CHANGE, subject, changes=tuple(asked), proof=findings))
        told = as_data("\n".join(findings if context.sharing.values else ()))
        if decision.action is not Action.APPROVE:
            return [], ToolResult(prompts.EDIT_DECLINED, True, told, is_data=False, decision=decision)
        taken = edits.accepted(asked, decision.declined)
        if not (to_prove and findings) or len(taken) == len(asked):
            break
        # The proof was of the whole set.
        asked, findings = taken, (yield from proof.compare(to_prove, taken))
        if not findings or findings[0].startswith(proof.SAME):
            break
    context.has_edited = True
    together = uuid.uuid4().hex
    made = yield from make_all([replace(change, review=together) for change in taken if change.op != "run"])
    if not isinstance(made, list):
        why = "you changed that text meanwhile" if made is False else "the notebook did not answer"
        yield Event(EventType.NOTICE, f"Nothing was changed, as {why}.")
        return [], ToolResult(
            prompts.EDIT_OVERTAKEN if made is False else prompts.EDIT_UNCONFIRMED, True, is_data=False
        )
    for change in made:
        yield Event(EventType.CELL_CHANGED, change=change)
    if findings:
        yield Event(EventType.NOTICE, " ".join(findings))
    kept = {(change.cell, change.op) for change in taken}
    left_out = "; ".join(f"{c.op} of {_name(c)}" for c in changes if (c.cell, c.op) not in kept)
    notes = [prompts.EDIT_LEFT_OUT.format(titles=left_out) * bool(left_out), told]
    notes += [f"{_name(change)} is cell {change.cell[:REFERENCE_LENGTH]}." for change in made if change.op == "insert"]
    result = ToolResult(
        prompts.EDIT_APPLIED, note="\n".join(filter(None, notes)), is_data=False, ends_reply=bool(left_out)
    )
    return [change for change in taken if change.op == "run"], result


def tell_of_stale_cells(context: ToolContext) -> Steps[None]:
    screen: tuple[NotebookCell, ...] | None = (yield ListScreen()) if context.has_edited else None
    found: list[Stale] = (yield FindStale(screen)) if screen else []
    if count := sum(item.is_outdated for item in found):
        text = f"That leaves {counted(count, 'cell')} stale. Run Stale Cells brings the notebook up to date."
        yield Event(EventType.CELLS_OUTDATED, text)


def _name(change: Change) -> str:
    """The model wrote a new cell itself, so quoting that shares nothing."""
    return f"`{label(change.after)}`" if change.op == "insert" else f"cell {change.cell[:REFERENCE_LENGTH]}"
