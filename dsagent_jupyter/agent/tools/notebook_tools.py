"""What the model can do with the notebook on screen: read it, and propose a change to a cell."""

from ...domain.approvals import Action, Gate, GateKind
from ...domain.cells import CellChange, NotebookCell, references, seen
from ...domain.events import Event, EventType
from ...domain.text import clip, fenced
from ...domain.tools import ToolResult
from ...trust.receipts import Evidence
from ...trust.sharing import Sharing
from .. import notebook_news, prompts
from ..conversation import Conversation
from ..gates import pass_gate
from ..requests import EditCell, ListCells, ReadCells, Steps

MOST_CELLS_READ = 5


class NotebookTools:
    def __init__(self, conversation: Conversation, limit: int, sharing: Sharing, evidence: list[Evidence]) -> None:
        self.conversation = conversation
        self.limit = limit
        self.sharing = sharing
        self.evidence = evidence
        self.cells: tuple[NotebookCell, ...] = ()

    def catch_up(self, budget: int) -> Steps[str]:
        """What the model has not heard yet."""
        cells: tuple[NotebookCell, ...] | None = yield ListCells()
        if cells is None:
            return ""
        known = self.conversation.cells
        news = notebook_news.news(cells, known, budget, self.sharing.cell)
        self.cells, now = cells, {cell.id: seen(cell.source) for cell in cells}
        if known is None or list(now.items()) != list(known.items()):
            self.conversation.cells = now  # Only when it differs: the store writes whatever is a new object.
        return news

    def read(self, find: str) -> Steps[ToolResult]:
        names = references(self.cells)
        found = self._named(find) or [
            cell.id for cell in self.cells if find.lower() in self.sharing.cell(cell).source.lower()
        ]
        cells: tuple[NotebookCell, ...] = yield ReadCells(tuple(found[-MOST_CELLS_READ:]))
        if not cells:
            return ToolResult(prompts.NO_SUCH_CELL.format(cell=f"with the id or text {find!r}"), failed=True)
        self.evidence += [Evidence(cell.output, cell.source, cell.id) for cell in cells]
        texts = [
            notebook_news.shown(self.sharing.cell(cell), names[cell.id], self.limit // (2 * len(cells)))
            for cell in cells
        ]
        if earlier := found[:-MOST_CELLS_READ]:
            texts.append(clip(f"Also in: {', '.join(names[cell_id] for cell_id in earlier)}", 400))
        return ToolResult("\n".join(texts))

    def edit(self, cell: str, old: str, new: str) -> Steps[ToolResult]:
        cells: tuple[NotebookCell, ...] = yield ReadCells(tuple(self._named(cell)))
        if not cells:
            return ToolResult(prompts.NO_SUCH_CELL.format(cell=cell), failed=True)
        (current,), known = cells, self.conversation.cells or {}
        if current.id not in known or known[current.id].digest != seen(current.source).digest:
            return ToolResult(prompts.EDIT_OVERTAKEN, is_data=False, failed=True)
        if {current.source.count(old), self.sharing.cell(current).source.count(old)} != {1} or old == new:
            source = fenced(clip(self.sharing.cell(current).source, self.limit))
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
        self.conversation.expect_cell(current.id, change.after)
        yield Event(EventType.CELL_CHANGED, change=change)
        return ToolResult(prompts.EDIT_APPLIED, is_data=False)

    def _named(self, reference: str) -> list[str]:
        return [cell_id for cell_id, name in references(self.cells).items() if reference in (name, cell_id)]
