from dataclasses import replace
from typing import Annotated, get_args

from pydantic import Field, WithJsonSchema

from ....analysis.syntax import own_code
from ....domain import edits
from ....domain.cells import REFERENCE_LENGTH, NotebookCell, seen
from ....domain.edits import Change
from ....domain.text import clip
from ....domain.tools import Power, ToolResult
from ... import prompts
from ...editing.proposal import Edit, Mistake, Proposal
from ...editing.review import review
from ...requests import FindInputs, ListScreen, Steps
from .. import built_in_tool
from ..context import NOT_RUN, ToolContext
from ..running import run_step

_EDIT = {
    "type": "object",
    "properties": {
        "op": {"type": "string", "enum": list(get_args(Edit.model_fields["op"].annotation))},
        **{name: {"type": "string"} for name in ("cell", "after", "old", "new", "source")},
        "type": {"type": "string", "enum": ["code", "markdown"]},
    },
    "required": ["op"],
}
_Edits = Annotated[list[Edit], Field(min_length=1), WithJsonSchema({"type": "array", "items": _EDIT})]


@built_in_tool(Power.CHANGES_NOTEBOOK, ("analyst",), when=lambda task: task.notebook == "edit")
def edit_notebook(context: ToolContext, changes: _Edits, same_results: bool = False) -> Steps[ToolResult]:
    """Change the notebook's code or Markdown cells; the user reviews the list at once, so send all in one call.
    replace: `cell`, and `old` and `new` or the whole `source`. insert: `source`, `type`, `after`, and as `cell` a
    name for later changes to use. move: `cell`, `after`. delete, run: `cell`. `after` is a cell id or "top". Runs come
    last. Set `same_results` when you only tidy: both versions are then run and compared.
    """
    screen: tuple[NotebookCell, ...] | None = yield ListScreen()
    if screen is None:
        return replace(NOT_RUN, text=prompts.EDIT_UNCONFIRMED)
    try:
        proposal = _proposal(context, screen, changes)
    except Mistake as mistake:
        return ToolResult(f"Nothing was changed. {mistake}", failed=True)
    known, now = context.conversation.cells or {}, {cell.id: seen(cell.source).digest for cell in screen}
    touched = now.keys() & {*(change.cell for change in proposal.changes), *proposal.to_run}
    if any(cell not in known or known[cell].digest != now[cell] for cell in touched):
        return replace(NOT_RUN, text=prompts.EDIT_OVERTAKEN)
    proposed = [*proposal.changes, *(yield from _runs(context, screen, proposal))]
    if not proposed:
        return replace(NOT_RUN, text="That changes nothing.")
    if not (yield from context.planning.clear_the_way("")):
        return NOT_RUN
    runs, result = yield from review(context, proposed, screen if same_results or context.task.is_tidy else None)
    return (yield from _run_all(context, runs, result))


def _proposal(context: ToolContext, screen: tuple[NotebookCell, ...], asked: list[Edit]) -> Proposal:
    told = [cell for cell in screen if cell.id in (context.conversation.cells or ())]
    pointed = [pointer.cell for pointer in context.task.pointed if any(pointer.cell == cell.id for cell in screen)]
    filled = [cell.id for cell in screen if cell.source.strip()]
    proposal = Proposal(told, context.sharing, [edits.TOP, *filled, *pointed][-1])
    for edit in asked:
        proposal.add(edit)
    return proposal


def _runs(context: ToolContext, screen: tuple[NotebookCell, ...], proposal: Proposal) -> Steps[list[Change]]:
    """A cell that was to be fixed runs whether the model thought of it or not."""
    after = {cell.id: cell for cell in edits.applied(screen, proposal.changes)}
    about = context.task.about
    fixed = [c.cell for c in proposal.changes if about and (c.cell, c.op, c.kind) == (about.id, "replace", "code")]
    wanted = (*proposal.to_run, *fixed)
    ids: list[str] = (yield FindInputs(wanted, tuple(after.values()))) if wanted else []
    return [Change(cell, after[cell].source, after[cell].source, "run") for cell in ids]


def _run_all(context: ToolContext, runs: list[Change], result: ToolResult) -> Steps[ToolResult]:
    """Only what the user has reviewed is run."""
    screen: tuple[NotebookCell, ...] | None = (yield ListScreen()) if runs else None
    sources = {cell.id: cell.source for cell in screen or ()}
    outputs, notes = [], [result.text, result.note]
    for run in runs:
        if sources.get(run.cell) != run.after:
            notes.append(f"Cell {run.cell[:REFERENCE_LENGTH]} was not run, as the user has changed it.")
            result = replace(result, ends_reply=True)
            break
        ran = yield from run_step(context, own_code(run.after), "", run.cell)
        outputs.append(f"Cell {run.cell[:REFERENCE_LENGTH]}:\n{ran.text}")
        notes.append(ran.note)
        result = replace(result, failed=ran.failed, images=(*result.images, *ran.images)[-4:])
        if ran.failed or ran.ends_reply:
            break
    if not runs:
        return result
    text = clip("\n".join(outputs), context.window.output_characters)
    return replace(result, text=text or prompts.NOT_RUN, note="\n".join(filter(None, notes)), is_data=True)
