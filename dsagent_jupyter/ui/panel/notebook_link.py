"""A line to the notebook on screen: it writes a turn's cells there, and reads the user's."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, cast

from ...agent.requests import Permit, RunCode, Running
from ...domain.cells import NotebookCell
from ...domain.charts import described
from ...domain.edits import TOP, Change
from ...domain.outcome import Ending
from ...domain.text import as_shown, commented
from ...domain.transcript import Update
from ...domain.transcript.entries import AnswerEntry, ChangeEntry, EndEntry, Entry, StageEntry, StepEntry
from ...domain.transcript.turns import PastTurn, with_earlier_parts
from ...errors import AgentError
from ...kernels import jupyter_private
from ...kernels.live import LiveKernel
from ...kernels.outputs import images_in
from ...notebook.marks import MarkState
from ...runtime.session import Session
from .bridge import Bridge, Caller, Message, sent_at
from .protocol import Insert, NotebookOp, RemovedCell, RequestCell, Role, ScreenCell, WrittenCell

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
        self.conversation = session.conversation
        """Of whoever writes the cells, to whom they are no news."""
        self.caller = caller
        self.request = request
        self.replaces = list(replaces)
        self.began_at: str | None = None
        """When the notebook first replied after it took a cell, by the browser's clock."""
        self._written: dict[str, WrittenCell | RemovedCell] = {}
        self._marks: dict[str, MarkState] = {}
        self._last_seen: list[ScreenCell] = []
        self._owner = caller.client
        self._revision = caller.fields.get("revision", 1)
        self._is_away = False
        self._is_streamed = False
        self._has_edited = False
        self.unwritten_answer: AnswerEntry | None = None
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
        return tuple(
            NotebookCell(cell["id"], cell["kind"], cell["source"], abs(index - here), count=cell.get("count"))
            for index, cell in enumerate(cells)
        )

    def cells(self) -> tuple[NotebookCell, ...] | None:
        screen = self.screen()
        untold = {*self.replaces, *(cell["id"] for cell in self._last_seen if not _is_worth_telling(cell))}
        return screen and tuple(cell for cell in screen if cell.id not in untold)

    def read(self, ids: tuple[str, ...], with_plots: bool = False) -> tuple[NotebookCell, ...]:
        reply = self._ask({"op": "read", "ids": list(ids), "plots": with_plots})
        return tuple(map(_with_output, reply["content"]["cells"] if reply else ()))

    def make(self, change: Change) -> Change | bool | None:
        if change.op == "replace":
            return self.edit(change) and change
        ids = [cell.id for cell in self.screen() or ()]
        above = ids[ids.index(change.cell) - 1] if change.cell in ids[1:] else TOP
        # A cell that comes back must not be lost with its neighbour.
        below = TOP if change.saved and change.below not in ids else change.below
        message: NotebookOp = {"op": "move", "id": change.cell, "below": below}
        if change.op == "delete":
            message = {"op": "delete", "id": change.cell, "before": change.before}
        elif change.op == "insert":
            message = Insert(
                op="insert", id=change.cell, kind=change.kind, source=change.after, below=below, saved=change.saved
            )
        if self._revision < 3:
            raise AgentError(f"This lab extension cannot {change.op} cells; upgrade it, and reload the page.")
        if (reply := self._ask(message)) is None or not reply["content"]["applied"]:
            return None if reply is None else False
        self.conversation.expect_cell(change.cell, None if change.op == "delete" else change.after)
        return replace(change, was_below=above, saved=reply["content"].get("saved"))

    def edit(self, change: Change, quiet: bool = False) -> bool | None:
        reply = self._ask(
            {"op": "edit", "id": change.cell, "before": change.before, "after": change.after, "quiet": quiet}
        )
        if reply and reply["content"]["applied"] and change.cell in (self.conversation.cells or ()):
            self.conversation.expect_cell(change.cell, change.after)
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
        if step.remark and self._revision > 1:
            self._put(step.remark.id, "words", step.remark.markdown)
        if step.cell:
            listener = self._ask(_run_of(step, running=True))
            self._is_streamed = listener is not None
        else:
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
                self.conversation.expect_cell(cell["id"], cell["source"])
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
            case ChangeEntry():
                self._has_edited = True
            case StepEntry(cell=cell) if cell:
                self._has_edited = True
                if entry.status != "running":
                    outputs = list(entry.outputs)
                    self._tell(_run_of(entry, count=entry.count, outputs=outputs, streamed=self._is_streamed))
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
            case AnswerEntry() if self._has_edited and not (self._has_begun or entry.fields or self._is_recorded):
                self.unwritten_answer = entry  # The changed cells are the result.
            case AnswerEntry():
                self._clear_failures()
                self._put_answer(entry)
            case EndEntry(status=Ending.ANSWERED | Ending.WAITING):
                transcript = self.session.transcript
                for turn in with_earlier_parts(transcript.entries, transcript.last_turn[0].id):
                    if turn.request.cell:
                        self._mark(turn.request.cell, "done")

    @property
    def _is_recorded(self) -> bool:
        return bool(self.request and "mark" in self.request)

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
        self.conversation.expect_cell(cell_id, source)
        if running:
            return self._ask(put)
        self._tell(put)
        return None

    def _cells_so_far(self) -> list[str]:
        """Those of an earlier part too, if this request goes on in the same cell."""
        is_continued = getattr(self.session.transcript.last_turn[0], "continues", False)
        earlier = self.caller.fields.get("turn_cells", ()) if is_continued or "client" in self.caller.fields else ()
        return [*earlier, *(cell_id for cell_id, cell in self._written.items() if "removed" not in cell)]

    def _put_answer(self, answer: AnswerEntry) -> None:
        cites = [
            (receipt.cell, receipt.printed) for receipt in answer.figures if receipt.cell and not receipt.expression
        ]
        if (code := answer.code) and self._revision > 1:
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
        self.conversation.expect_cell(cell_id, None)
        self._tell({"op": "put", "cell": removed})

    def _mark(self, cell_id: str, state: MarkState) -> None:
        with self._lock:
            self._marks[cell_id] = state
        self._tell({"op": "mark", "id": cell_id, "state": state})

    def _begin(self) -> None:
        """Only now, with something to put in their place, do the cells of an earlier run go."""
        self._has_begun = True
        self._tell(self._beginning())  # With no wait, so that the browser draws it and the first cell in one frame.

    def _beginning(self) -> NotebookOp:
        assert self.request
        return {"op": "begin", "request": self.request, "replaces": self.replaces}

    def _with_outputs(self, cells: list[ScreenCell]) -> list[ScreenCell]:
        steps = {entry.id: entry for entry in list(self.session.transcript.entries) if isinstance(entry, StepEntry)}
        return [{**c, "outputs": list(steps[c["id"]].outputs)} if c["id"] in steps else c for c in cells]

    def _tell(self, message: NotebookOp) -> None:
        self.bridge.tell(message, self._owner)

    def _ask(self, message: NotebookOp) -> Message | None:
        reply = self._reply_to(message)
        if self._has_begun and self.began_at is None:
            self.began_at = sent_at(reply) if reply else "never"  # Which sorts after any date.
        return reply

    def _reply_to(self, message: NotebookOp) -> Message | None:
        if self._is_away:
            self._tell(message)  # It may only be slow; but we do not wait again.
            return None
        asked = self._owner
        reply = self.bridge.ask(message, asked)
        with self._lock:
            self._is_away = reply is None and self._owner == asked
        # A reloaded page may have taken over meanwhile.
        return self._reply_to(message) if reply is None and self._owner != asked else reply


def _run_of(step: StepEntry, running: bool = False, **results: Any) -> NotebookOp:
    cell = WrittenCell(id=step.cell, request="", after=[], role="run", source=step.text, running=running, fresh=False)
    return {"op": "put", "cell": {**cell, **results}}  # type: ignore[typeddict-item]


def _with_output(cell: dict[str, Any]) -> NotebookCell:
    bundles = cell.get("bundles", ())
    output = "\n".join(filter(None, (as_shown(cell["output"]), *map(described, bundles))))
    return NotebookCell(cell["id"], cell["kind"], cell["source"], output=output, images=images_in(bundles))


def _is_worth_telling(cell: ScreenCell) -> bool:
    source = cell["source"].strip()
    return bool(source) and not cell["is_request"] and not source.startswith(("%%agent", "%agent", "# %agent"))
