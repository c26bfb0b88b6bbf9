"""Turns what the model asks of the notebook into one change for each cell and purpose, or says what is wrong."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, ConfigDict

from ...domain.answering.markdown import safe_markdown
from ...domain.cells import NotebookCell, references
from ...domain.edits import TOP, Change
from ...domain.text import clip, fenced
from ...trust.secrets import REDACTED
from ...trust.sharing import Sharing


class Edit(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    op: Literal["replace", "insert", "move", "delete", "run"]
    cell: str | None = None
    after: str | None = None
    old: str | None = None
    new: str | None = None
    source: str | None = None
    type: Literal["code", "markdown"] | None = None


class Mistake(Exception):
    pass


def replaced(text: str, shown: str, old: str, new: str) -> str:
    """`shown` is the text as the model may see it, so that guessing `old` tells it nothing more."""
    if not old or {text.count(old), shown.count(old)} != {1}:
        raise Mistake(f"`old` must occur exactly once. The text is now:\n{fenced(clip(shown, 2000))}")
    return keeping_secrets(text, text.replace(old, new))


def keeping_secrets(before: str, after: str) -> str:
    if after.count(REDACTED) > before.count(REDACTED):
        raise Mistake(f"{REDACTED} stands for text that you cannot see. Leave that part where it is.")
    return after


class Proposal:
    def __init__(self, cells: Sequence[NotebookCell], sharing: Sharing, default_place: str) -> None:
        self.to_run: list[str] = []
        self._changes: list[Change] = []
        self._cells = {cell.id: cell for cell in cells}
        self._ids = {name: cell_id for cell_id, short in references(cells).items() for name in (cell_id, short)}
        self._sharing = sharing
        self._place = default_place

    @property
    def changes(self) -> list[Change]:
        return [change for change in self._changes if change.op != "replace" or change.before != change.after]

    def add(self, edit: Edit) -> None:
        if edit.op == "insert":
            self._insert(edit)
            return
        cell = self._cell(edit.cell)
        if edit.op == "replace":
            self._replace(cell, edit)
        elif edit.op == "run" and cell.kind == "code":
            self.to_run.append(cell.id)
        elif edit.op == "move":
            if not edit.after or (below := self._anchor(edit.after)) == cell.id:
                raise Mistake('A move needs `after`: another cell, or "top".')
            self._changes.append(Change(cell.id, cell.source, cell.source, "move", cell.kind, below))
        elif edit.op == "delete":
            rewritten = self._pop(cell.id, "replace")
            self._changes.append(
                Change(cell.id, rewritten.before if rewritten else cell.source, "", "delete", cell.kind)
            )
            self.to_run = [other for other in self.to_run if other != cell.id]
            del self._cells[cell.id]

    def _insert(self, edit: Edit) -> None:
        kind, source = edit.type or "code", edit.source or edit.new or ""
        if not source.strip():
            raise Mistake("An insert needs `source`.")
        source = keeping_secrets("", safe_markdown(source) if kind == "markdown" else source)
        below = self._anchor(edit.after) if edit.after else self._place
        cell = NotebookCell(str(uuid.uuid4()), kind, source)
        self._changes.append(Change(cell.id, "", source, "insert", kind, below))
        self._cells[cell.id], self._place = cell, cell.id
        self._ids.setdefault(edit.cell or cell.id, cell.id)

    def _replace(self, cell: NotebookCell, edit: Edit) -> None:
        shown, whole = self._sharing.cell(cell).source, edit.source or edit.new
        if edit.old:
            source = replaced(cell.source, shown, edit.old, edit.new or "")
        elif not whole or shown != cell.source:
            raise Mistake("A replace needs `old` and `new`" + ", or the whole `source`" * (shown == cell.source) + ".")
        else:
            source = keeping_secrets(cell.source, whole)
        if cell.kind == "markdown" and safe_markdown(cell.source) == cell.source:
            source = safe_markdown(source)  # The user's own images and HTML must survive, but no more may come.
        self._cells[cell.id] = replace(cell, source=source)
        for position, change in enumerate(self._changes):
            if change.cell == cell.id and change.op in ("insert", "replace"):
                self._changes[position] = replace(change, after=source)
                return
        self._changes.append(Change(cell.id, cell.source, source, "replace", cell.kind))

    def _pop(self, cell_id: str, op: str) -> Change | None:
        found = next((change for change in self._changes if (change.cell, change.op) == (cell_id, op)), None)
        self._changes = [change for change in self._changes if change is not found]
        return found

    def _anchor(self, name: str) -> str:
        return TOP if name == "top" else self._cell(name).id

    def _cell(self, name: str | None) -> NotebookCell:
        if (cell := self._cells.get(self._ids.get(name or "", ""))) is None:
            raise Mistake(f"There is no cell {name!r} at that point of the list.")
        return cell
