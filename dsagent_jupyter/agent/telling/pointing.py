"""What a request points at: cells, selected text and project files."""

import re

from ...domain.cells import NotebookCell, Pointer, references
from ...domain.text import clip, fenced
from ...domain.tools import ToolResult
from ...trust.receipts import Evidence
from .. import prompts
from ..requests import ReadCells, Steps
from ..tools.context import ToolContext
from ..tools.inspection import SOURCE_SUFFIXES, project_file
from . import notebook_news

MOST_CELLS = 20
MOST_FILES = 3
_CELL = re.compile(r"(?<![\w@.])@\[(\d+)\]")
_FILE = re.compile(r'(?<![\w@.])@(?:"([^"\n]+)"|([^\s"]+\.\w+))')


def told(context: ToolContext) -> Steps[ToolResult]:
    if context.task.role.job != "analyst":
        return ToolResult("")
    cells, texts = yield from _cells(context)
    paths = (quoted or bare for quoted, bare in _FILE.findall(context.task.prompt[:20_000]))
    for path in [path for path in dict.fromkeys(paths) if path.lower().endswith(SOURCE_SUFFIXES)][:MOST_FILES]:
        if not (file := (yield from project_file(context, path))).failed:
            texts.append(f"@{path} is this file:\n{file.text}\n{file.note}".strip())
    return ToolResult("\n".join(texts), images=notebook_news.plots(map(context.sharing.cell, cells)))


def _cells(context: ToolContext) -> Steps[tuple[tuple[NotebookCell, ...], list[str]]]:
    task, sharing, known = context.task, context.sharing, context.notebook.cells
    counts = {int(count) for count in _CELL.findall(task.prompt)}
    pointers = [*task.pointed, *(Pointer(cell.id) for cell in known if cell.count in counts)][:MOST_CELLS]
    about = [task.about.id] if task.about and task.about.id else []
    ids = tuple(dict.fromkeys([*about, *(pointer.cell for pointer in pointers)]))
    names = references(known) if ids else {}
    ids = tuple(cell for cell in ids if cell in names)
    cells: tuple[NotebookCell, ...] = (yield ReadCells(ids, sharing.values)) if ids else ()
    limit, numbers = context.window.briefing_characters // max(2, len(cells)), {cell.id: cell.count for cell in known}
    texts = [f"That is cell {names[cell]}." for cell in about if cell in names]
    for cell in (cell for cell in cells if cell.id not in about):
        how = f"The user refers to this as @[{numbers[cell.id]}]." if numbers[cell.id] in counts else prompts.SELECTED
        texts.append(f"{how} {notebook_news.shown(sharing.cell(cell), names[cell.id], limit)}")
        selections = (pointer.text for pointer in pointers if pointer.cell == cell.id and sharing.values)
        texts += [f"Selected in it:\n{fenced(clip(text, limit), '')}" for text in selections if text.strip()]
        context.evidence.append(Evidence(cell.output, cell.source, cell.id))
    return cells, texts
