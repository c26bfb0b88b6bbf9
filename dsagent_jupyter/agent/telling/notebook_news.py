"""What to tell the model about the notebook on screen."""

import difflib
from collections.abc import Callable, Iterable, Sequence

from ...domain.cells import NotebookCell, SeenCell, references, seen
from ...domain.text import clip, fenced, one_line

MOST_PLOTS = 4


def shown(cell: NotebookCell, reference: str, limit: int) -> str:
    text = f"Cell {reference}:\n{fenced(clip(cell.source, limit), 'python' if cell.kind == 'code' else cell.kind)}"
    return f"{text}\nIts output:\n{clip(cell.output, limit)}" if cell.output else text


def plots(cells: Iterable[NotebookCell]) -> tuple[str, ...]:
    return tuple(image for cell in cells for image in cell.images)[-MOST_PLOTS:]


def news(
    cells: Sequence[NotebookCell],
    known: dict[str, SeenCell] | None,
    budget: int,
    shared: Callable[[NotebookCell], NotebookCell],
    is_whole: bool = False,
) -> str:
    """The whole notebook the first time, and after that what the user did to it."""
    names = references(cells)
    if known is None:
        return _section("The notebook:", [shared(cell) for cell in cells], names, budget, is_whole)
    added = [shared(cell) for cell in cells if cell.id not in known]
    changed = [shared(cell) for cell in cells if cell.id in known and known[cell.id].digest != seen(cell.source).digest]

    def opening(cell_id: str) -> str:
        return f"`{shared(NotebookCell(cell_id, 'raw', known[cell_id].opening)).source}`"

    deleted = [opening(cell_id) for cell_id in known if cell_id not in names]
    share = budget // 2 if added and changed else budget
    parts = [
        _section("The user added:", added, names, share),
        _section("The user changed these cells, which now read:", changed, names, share),
        one_line(f"The user deleted the cells that began: {', '.join(deleted)}", budget // 2) if deleted else "",
        clip("\n".join(_moves(cells, known, names, opening)), budget // 2),
    ]
    return "\n".join(part for part in parts if part)


def _section(
    heading: str, cells: Sequence[NotebookCell], names: dict[str, str], budget: int, is_whole: bool = False
) -> str:
    texts: dict[str, str] = {}
    room = budget
    for cell in sorted(cells, key=lambda cell: (cell.kind != "code", cell.distance)):
        text = shown(cell, names[cell.id], budget // 2 if is_whole or cell.kind == "code" else min(300, budget // 4))
        room -= len(text)
        if room < 0:
            break
        texts[cell.id] = text
    lines = [texts[cell.id] for cell in cells if cell.id in texts]
    if len(texts) < len(cells):
        lines.append(f"({len(cells) - len(texts)} more cells are not shown)")
    return "\n".join([heading, *lines]) if cells else ""


def _moves(
    cells: Sequence[NotebookCell], known: dict[str, SeenCell], names: dict[str, str], opening: Callable[[str], str]
) -> list[str]:
    before = [cell_id for cell_id, cell in known.items() if cell.placed and cell_id in names]
    now = [cell.id for cell in cells if cell.id in known and known[cell.id].placed]
    if before == now:
        return []
    blocks = difflib.SequenceMatcher(None, before, now, autojunk=False).get_matching_blocks()
    stayed = {now[block.b + offset] for block in blocks for offset in range(block.size)}
    return [
        f"The user moved cell {names[cell_id]} ({opening(cell_id)}) "
        + (f"to below cell {names[now[index - 1]]}." if index else "to the top.")
        for index, cell_id in enumerate(now)
        if cell_id not in stayed
    ]
