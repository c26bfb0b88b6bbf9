"""A line to the notebook on screen: it writes a turn's cells there, and reads the user's."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any, cast

from ...agent.requests import Permit, RunCode, Running
from ...domain.cells import CellChange, NotebookCell
from ...domain.outcome import Ending
from ...domain.text import as_shown, commented
from ...domain.transcript import Update
from ...domain.transcript.entries import AnswerEntry, EndEntry, Entry, StageEntry, StepEntry
from ...domain.transcript.turns import PastTurn, with_earlier_parts
from ...kernels import jupyter_private
from ...kernels.live import LiveKernel
from ...notebook.marks import MarkState
from ...runtime.session import Session
from .bridge import Bridge, Caller, Message, sent_at
from .protocol import NotebookOp, RemovedCell, RequestCell, Role, ScreenCell, WrittenCell

PING_SECONDS = 3.0


class NotebookLink:
    """One tab owns the turn, so two tabs never double its cells. Every write can be sent again after a reload."""

    def __init__(
        self,
        bridge: Bridge,
        kernel: LiveKernel,
        session: Session,
        caller: Caller,
        request: RequestCell | None = None,
        replaces: Sequence[str] = (),
    ) -> None:
        """Without `request` no turn is written. The cells that it `replaces` leave when it writes its first."""
        self.bridge = bridge
        self.kernel = kernel
        self.session = session
        self.caller = caller
        self.request = request
        self.replaces = list(replaces)
        self.began_at: str | None = None
        """When the notebook took its first cell, by the browser's clock."""
        self._written: dict[str, WrittenCell | RemovedCell] = {}
        self._marks: dict[str, MarkState] = {}
        self._last_seen: list[ScreenCell] = []
        self._owner = caller.client
        self._is_current = "revision" in caller.fields
        self._is_away = False
        self._has_begun = False
        self._is_delivered = False
        self._failed: list[StepEntry] = []
        self._lock = threading.RLock()
        for cell_id in replaces:
            session.conversation.expect_cell(cell_id, None)

    def screen(self) -> tuple[NotebookCell, ...] | None:
        reply = self._ask({"op": "cells"})
        if reply is None:
            return None
        self._last_seen = cells = reply["content"]["cells"]
        ids = [cell["id"] for cell in cells]
        here = ids.index(self.request["id"]) if self.request and self.request["id"] in ids else len(ids)
        return tuple(NotebookCell(c["id"], c["kind"], c["source"], abs(index - here)) for index, c in enumerate(cells))

    def cells(self) -> tuple[NotebookCell, ...] | None:
        screen = self.screen()
        untold = {*self.replaces, *(cell["id"] for cell in self._last_seen if not _is_worth_telling(cell))}
        return screen and tuple(cell for cell in screen if cell.id not in untold)

    def read(self, ids: tuple[str, ...]) -> tuple[NotebookCell, ...]:
        reply = self._ask({"op": "read", "ids": list(ids)})
        cells = reply["content"]["cells"] if reply else ()
        return tuple(NotebookCell(c["id"], c["kind"], c["source"], output=as_shown(c["output"])) for c in cells)

    def edit(self, change: CellChange, quiet: bool = False) -> bool | None:
        reply = self._ask(
            {"op": "edit", "id": change.cell, "before": change.before, "after": change.after, "quiet": quiet}
        )
        if reply and reply["content"]["applied"] and change.cell in (self.session.conversation.cells or ()):
            self.session.conversation.expect_cell(change.cell, change.after)
        return bool(reply["content"]["applied"]) if reply else None

    def as_saved(self) -> dict[str, Any] | None:
        """The notebook on screen in its file's format, with its outputs."""
        reply = self._ask({"op": "notebook"})
        return reply["content"].get("notebook") if reply else None

    def is_in_batch(self, cell_id: str) -> bool:
        """Whether that cell was sent to run together with others, as by Run All."""
        reply = self._ask({"op": "batch", "id": cell_id})
        return bool(reply and reply["content"].get("is_in_batch"))

    def run(self, request: RunCode, timeout: float | None, permit: Permit) -> Running:
        step = next(entry for entry in reversed(self.session.transcript.entries) if isinstance(entry, StepEntry))
        if step.remark and self._is_current:
            self._put(step.remark.id, "words", step.remark.markdown)
        listener = self._put(step.id, "step", step.text, running=True, edited=step.is_edited)
        cast(WrittenCell, self._written[step.id])["streamed"] = listener is not None
        return self.kernel.run(request, timeout, permit, listener or jupyter_private.unheard_message(self.kernel.shell))

    def __call__(self, update: Update) -> None:
        for entry in update.entries if self.request else ():
            self._draw(entry)

    def reveal(self, cell_id: str) -> None:
        if cell_id or self.request:
            self._tell({"op": "reveal", "id": cell_id or (self.request["id"] if self.request else "")})

    def close(self) -> None:
        self._clear_failures()
        for cell in () if self._has_begun else self._last_seen:
            if cell["id"] in self.replaces:
                self.session.conversation.expect_cell(cell["id"], cell["source"])
        self._is_delivered = self._ask({"op": "ping"}) is not None

    def take_back(self, turns: Iterable[PastTurn]) -> None:
        """Remove their cells, except those that the user has edited."""
        headings = {cell["id"] for cell in self._last_seen if cell["kind"] == "markdown"}
        for turn in turns:
            for cell_id in turn.cells:
                self._remove(cell_id)
            if turn.request.cell in headings:
                self._remove(turn.request.cell)
            elif turn.request.cell:
                self._mark(turn.request.cell, "undone")

    def offer_to(self, client: str) -> None:
        """Another tab has opened this notebook. It takes over only if the owner is gone, as after a reload."""
        if client == self._owner or self._is_delivered or self.bridge.ask({"op": "ping"}, self._owner, PING_SECONDS):
            return
        with self._lock:
            self._owner, self._is_away = client, False
            self._tell({"op": "restore", "cells": self._with_outputs(self._last_seen)})
            if self._has_begun:
                self._tell(self._beginning())
            for cell in self._written.values():
                self._tell({"op": "put", "cell": cell})
            for cell_id, state in self._marks.items():
                self._tell({"op": "mark", "id": cell_id, "state": state})

    def _draw(self, entry: Entry) -> None:
        match entry:
            case StepEntry(status="undone"):
                self._remove_step(entry)
            case StageEntry(status="undone") | AnswerEntry(status="undone"):
                self._remove(entry.id)
            case StageEntry():
                self._put(entry.id, "stage", entry.markdown)
            case StepEntry(status="ok" | "failed" | "stopped"):
                results: dict[str, Any] = {
                    "count": entry.count,
                    "outputs": list(entry.outputs),
                    "changes": list(entry.changes),
                }
                self._put(entry.id, "step", entry.text, findings=list(map(str, entry.findings)), **results)
                if entry.status == "ok":
                    self._clear_failures()
                else:
                    self._failed.append(entry)
            case AnswerEntry():
                self._clear_failures()
                self._put_answer(entry)
            case EndEntry(status=Ending.ANSWERED):
                transcript = self.session.transcript
                for turn in with_earlier_parts(transcript.entries, transcript.last_turn[0].id):
                    if turn.request.cell:
                        self._mark(turn.request.cell, "done")

    def _clear_failures(self) -> None:
        """A failed step leaves. If something of it remains, or it is the user's, it stays as a comment."""
        for step in self._failed:
            if step.aftermath or step.is_edited:
                ending = "was stopped" if step.status == "stopped" else "failed"
                heading = f"This step {ending}. {step.aftermath or 'It was rolled back.'}"
                finished = step.finished or ""
                rest = step.text.removeprefix(finished).lstrip("; \n")
                self._put(step.id, "failed", "\n".join(filter(None, (commented(heading), finished, commented(rest)))))
            else:
                self._remove_step(step)
        self._failed.clear()

    def _put(
        self,
        cell_id: str,
        role: Role,
        source: str,
        running: bool = False,
        **more: Any,
    ) -> Message | None:
        assert self.request
        if not self._has_begun:
            self._begin()
        with self._lock:
            earlier: Any = self._written.get(cell_id) or {"after": self._cells_so_far()}
            cell: WrittenCell = {**earlier, "id": cell_id, "request": self.request["id"], **more}  # type: ignore[typeddict-item]
            cell.update({"role": role, "source": source, "running": running})
            put: NotebookOp = {"op": "put", "cell": {**cell, "fresh": cell_id not in self._written}}
            self._written[cell_id] = cell
        self.session.conversation.expect_cell(cell_id, source)
        if running:
            return self._ask(put)
        self._tell(put)
        return None

    def _cells_so_far(self) -> list[str]:
        """Those of an earlier part too, if this request goes on in the same cell."""
        is_continued = getattr(self.session.transcript.last_turn[0], "continues", False)
        earlier = self.caller.fields.get("turn_cells", ()) if is_continued else ()
        return [*earlier, *(cell_id for cell_id, cell in self._written.items() if "removed" not in cell)]

    def _put_answer(self, answer: AnswerEntry) -> None:
        cites = [
            (receipt.cell, receipt.printed) for receipt in answer.figures if receipt.cell and not receipt.expression
        ]
        if (code := answer.code) and self._is_current:
            self._put(answer.id, "answer", code, cites=cites, is_code=True, outputs=answer.outputs)
            self.kernel.recorder.note_as_run(answer.id, code)
        else:
            self._put(answer.id, "answer", answer.markdown, cites=cites, attachments=answer.attachments)

    def _remove_step(self, step: StepEntry) -> None:
        for entry in filter(None, (step.remark, step)):
            self._remove(entry.id)

    def _remove(self, cell_id: str) -> None:
        with self._lock:
            self._written[cell_id] = removed = RemovedCell(id=cell_id, removed=True)
        self.session.conversation.expect_cell(cell_id, None)
        self._tell({"op": "put", "cell": removed})

    def _mark(self, cell_id: str, state: MarkState) -> None:
        with self._lock:
            self._marks[cell_id] = state
        self._tell({"op": "mark", "id": cell_id, "state": state})

    def _begin(self) -> None:
        """Only now, with something to put in their place, do the cells of an earlier run go."""
        self._has_begun = True
        reply = self._ask(self._beginning())
        self.began_at = sent_at(reply) if reply else "never"  # Which sorts after any date.

    def _beginning(self) -> NotebookOp:
        assert self.request
        return {"op": "begin", "request": self.request, "replaces": self.replaces}

    def _with_outputs(self, cells: list[ScreenCell]) -> list[ScreenCell]:
        steps = {entry.id: entry for entry in list(self.session.transcript.entries) if isinstance(entry, StepEntry)}
        return [{**c, "outputs": list(steps[c["id"]].outputs)} if c["id"] in steps else c for c in cells]

    def _tell(self, message: NotebookOp) -> None:
        self.bridge.tell(message, self._owner)

    def _ask(self, message: NotebookOp) -> Message | None:
        if self._is_away:
            self._tell(message)  # It may only be slow; but we do not wait again.
            return None
        asked = self._owner
        reply = self.bridge.ask(message, asked)
        with self._lock:
            self._is_away = reply is None and self._owner == asked
        return reply


def _is_worth_telling(cell: ScreenCell) -> bool:
    source = cell["source"].strip()
    return bool(source) and not cell["is_request"] and not source.startswith(("%%agent", "%agent", "# %agent"))
