from ....domain.approvals import Action, Gate, GateKind
from ....domain.cells import CellChange, NotebookCell, seen
from ....domain.events import Event, EventType
from ....domain.text import clip, fenced
from ....domain.tools import Power, ToolResult
from ... import prompts
from ...gates import pass_gate
from ...requests import EditCell, ReadCells, Steps
from .. import built_in_tool
from ..context import ToolContext


@built_in_tool(Power.CHANGES_NOTEBOOK, ("analyst",), when=lambda task: task.notebook == "edit")
def edit_cell(context: ToolContext, cell: str, old: str, new: str) -> Steps[ToolResult]:
    """Propose replacing the text `old` with `new` in an existing cell; use it to fix the user's cells.
    The user accepts or declines. The cell is not run.
    """
    limit = context.window.output_characters
    cells: tuple[NotebookCell, ...] = yield ReadCells(tuple(context.notebook.named(cell)))
    if not cells:
        return ToolResult(prompts.NO_SUCH_CELL.format(cell=cell), failed=True)
    (current,), known = cells, context.conversation.cells or {}
    if current.id not in known or known[current.id].digest != seen(current.source).digest:
        return ToolResult(prompts.EDIT_OVERTAKEN, is_data=False, failed=True)
    if {current.source.count(old), context.sharing.cell(current).source.count(old)} != {1} or old == new:
        source = fenced(clip(context.sharing.cell(current).source, limit))
        return ToolResult(prompts.EDIT_NO_MATCH.format(source=source), failed=True)
    change = CellChange(current.id, current.source, current.source.replace(old, new))
    decision = yield from pass_gate(Gate(GateKind.CHANGE, change.diff, cell=current.id))
    if decision.action is not Action.APPROVE:
        return ToolResult(prompts.EDIT_DECLINED, is_data=False, failed=True, decision=decision)
    applied: bool | None = yield EditCell(change)
    if not applied:
        why = "you changed that cell meanwhile" if applied is False else "the notebook did not answer"
        yield Event(EventType.NOTICE, f"The change was not made, as {why}.")
        return ToolResult(
            prompts.EDIT_OVERTAKEN if applied is False else prompts.EDIT_UNCONFIRMED, is_data=False, failed=True
        )
    context.conversation.expect_cell(current.id, change.after)
    yield Event(EventType.CELL_CHANGED, change=change)
    return ToolResult(prompts.EDIT_APPLIED, is_data=False)
