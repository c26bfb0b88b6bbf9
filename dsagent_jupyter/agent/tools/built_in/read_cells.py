from ....domain.cells import NotebookCell, references
from ....domain.staleness import Stale
from ....domain.text import clip
from ....domain.tools import Power, ToolResult
from ....trust.receipts import Evidence
from ... import prompts
from ...requests import FindStale, ListScreen, ReadCells, Steps
from ...telling import notebook_news
from .. import built_in_tool
from ..context import ToolContext

MOST_CELLS_READ = 5


@built_in_tool(Power.READS, ("analyst", "coder"), when=lambda task: task.notebook is not None)
def read_cells(context: ToolContext, find: str) -> Steps[ToolResult]:
    """Read notebook cells in full, with their outputs and plots. `find` is a cell id, or text to look for."""
    limit = context.window.output_characters
    names = references(context.notebook.cells)
    found = context.notebook.named(find) or [
        cell.id for cell in context.notebook.cells if find.lower() in context.sharing.cell(cell).source.lower()
    ]
    cells: tuple[NotebookCell, ...] = yield ReadCells(tuple(found[-MOST_CELLS_READ:]), context.sharing.values)
    if not cells:
        return ToolResult(prompts.NO_SUCH_CELL.format(cell=f"with the id or text {find!r}"), failed=True)
    context.evidence += [Evidence(cell.output, cell.source, cell.id) for cell in cells]
    texts = [
        notebook_news.shown(context.sharing.cell(cell), names[cell.id], limit // (2 * len(cells))) for cell in cells
    ]
    screen = (yield ListScreen()) or ()
    stale: list[Stale] = (yield FindStale(screen)) if screen else []
    ids = {cell.id for cell in cells}
    texts += [
        f"Cell {names[item.cell]} is stale: {item.reason}." for item in stale if item.is_outdated and item.cell in ids
    ]
    if earlier := found[:-MOST_CELLS_READ]:
        texts.append(clip(f"Also in: {', '.join(names[cell_id] for cell_id in earlier)}", 400))
    return ToolResult("\n".join(texts), images=notebook_news.plots(map(context.sharing.cell, cells)))
