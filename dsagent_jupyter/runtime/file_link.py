"""Keeps a session's notebook file up to date, and lets the model see what the user did to it."""

from typing import Any

from ..domain.cells import NotebookCell
from ..domain.transcript.entries import EndEntry
from ..domain.transcript.standing import standing
from ..errors import AgentError
from ..notebook.file import NotebookFile, source_of
from .session import Session


class FileLink:
    def __init__(self, session: Session, file: NotebookFile, tells_edits: bool) -> None:
        self.session = session
        self.file = file
        self._settled = (0, 0)
        """How many entries of the transcript, and how many cells of theirs, need no second look."""
        if tells_edits and session.conversation.cells is None and not file.path.exists():
            session.conversation.cells = {}

    def save(self) -> str:
        """Returns the problem, if there is one. A later save catches up."""
        session, entries = self.session, self.session.transcript.entries
        start, given = self._settled if self.file.is_as_left else (0, 0)
        cells = standing(entries[start:] if start else session.whole_entries())
        try:
            for cell in self.file.save(cells, session.redaction(), given):
                session.conversation.expect_cell(cell["id"], source_of(cell))
        except AgentError as error:
            return str(error)
        if entries and isinstance(entries[-1], EndEntry):
            self._settled = (len(entries), given + len(cells))
        return ""

    def cells(self) -> tuple[NotebookCell, ...] | None:
        if self.save():  # First, since Jupyter may have saved a copy that lacks our latest cells.
            return None
        cells = self.file.cells()
        return tuple(
            NotebookCell(
                cell.get("id") or str(index), cell["cell_type"], source_of(cell), len(cells) - index, _output(cell)
            )
            for index, cell in enumerate(cells)
        )

    def read(self, ids: tuple[str, ...], with_plots: bool = False) -> tuple[NotebookCell, ...]:
        return tuple(cell for cell in self.cells() or () if cell.id in ids)


def _output(cell: dict[str, Any]) -> str:
    outputs = cell.get("outputs", ())
    return "\n".join(
        "".join(o.get("text") or o.get("data", {}).get("text/plain") or o.get("ename", "")) for o in outputs
    )
