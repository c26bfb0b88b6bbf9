"""One turn's line to the notebook on screen: it writes the turn's cells there, and reads the user's."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...domain.cells import CellChange, NotebookCell
from ...domain.events import Event, EventType
from ...domain.execution import ExecutionResult
from ...domain.text import as_shown, commented
from ...domain.transcript import Entry
from ...kernels import jupyter_private
from ...kernels.live import LiveKernel
from ...runtime.session import Session
from .bridge import Bridge, Caller, Message, sent_at

PING_SECONDS = 3.0


@dataclass(frozen=True)
class RequestCell:
    id: str
    kind: str
    source: str
    after: str | None = None
    """Where to put it if the notebook lacks it; None for the end."""
    mark: str | None = None
    prompt: str | None = None
    """What Regenerate asks, as long as the cell is not edited."""
    workflow: bool = False


class NotebookLink:
    """One tab owns the turn, so two tabs never double its cells. Every write can be sent again after a reload."""

    def __init__(
        self, bridge: Bridge, kernel: LiveKernel, session: Session, caller: Caller, request: RequestCell | None
    ) -> None:
        """Without `request` the notebook is only read."""
        self.bridge = bridge
        self.kernel = kernel
        self.session = session
        self.caller = caller
        self.request = request
        self.began_at: str | None = None
        """When the notebook took its first cell, by the browser's clock."""
        self.written: dict[str, dict[str, Any]] = {}
        self._owner = caller.client
        self._is_away = False
        self._has_begun = False
        self._is_delivered = False
        self._failed: list[Entry] = []
        self._lock = threading.RLock()
        for cell_id in caller.fields.get("replaces", ()):
            session.conversation.expect_cell(cell_id, None)

    def cells(self) -> tuple[NotebookCell, ...] | None:
        reply = self._ask("cells")
        if reply is None:
            return None
        cells = reply["content"]["cells"]
        ids = [cell["id"] for cell in cells]
        here = ids.index(self.request.id) if self.request and self.request.id in ids else len(ids)
        return tuple(
            NotebookCell(cell["id"], cell["kind"], cell["source"], abs(index - here))
            for index, cell in enumerate(cells)
            if _is_worth_telling(cell) and cell["id"] not in self.caller.fields.get("replaces", ())
        )

    def read(self, ids: tuple[str, ...]) -> tuple[NotebookCell, ...]:
        reply = self._ask("read", ids=ids)
        cells = reply["content"]["cells"] if reply else ()
        return tuple(NotebookCell(c["id"], c["kind"], c["source"], output=as_shown(c["output"])) for c in cells)

    def edit(self, change: CellChange) -> bool | None:
        reply = self._ask("edit", id=change.cell, before=change.before, after=change.after)
        return bool(reply["content"]["applied"]) if reply else None

    def run(self, code: str, timeout: float | None, permit: Callable[[str], bool]) -> ExecutionResult:
        step = next(entry for entry in reversed(self.session.transcript.entries) if entry.kind == "step")
        listener = self._put(step.id, "step", code, running=True)
        self.written[step.id]["streamed"] = listener is not None
        return self.kernel.run(code, timeout, permit, listener or jupyter_private.unheard_message(self.kernel.shell))

    def handle(self, event: Event) -> None:
        if self.request is None or event.backstage:
            return
        turn = self.session.transcript.last_turn
        if event.result:
            step = next(entry for entry in reversed(turn) if entry.kind == "step")
            self._put(step.id, "step", step.text, **{key: step.details[key] for key in ("count", "outputs", "changes")})
            if event.result.success:
                self._clear_failures()
            else:
                self._failed.append(step)
        elif event.type is EventType.ANSWER_ACCEPTED:
            self._clear_failures()
            answer = next(entry for entry in reversed(turn) if entry.kind == "answer")
            cites = [[figure["cell"], figure["printed"]] for figure in answer.details["figures"] if figure["cell"]]
            self._put(answer.id, "answer", answer.markdown, cites=cites)
        elif event.type is EventType.STAGE_STARTED:
            self._put(turn[-1].id, "stage", turn[-1].markdown)
        elif event.type is EventType.STAGE_ROLLED_BACK:
            for entry in self.session.transcript.last_stage:
                if entry.status == "undone":
                    self._remove(entry.id)
        elif event.gate:
            self._tell("reveal", id=event.gate.cell or self.request.id)

    def close(self) -> None:
        self._clear_failures()
        self._is_delivered = self._ask("ping") is not None

    def take_back(self, client: str) -> None:
        """Remove the turn's cells, except those that the user has edited."""
        self._owner, self._is_delivered = client, True
        for cell_id in [*self.written, *([self.request.id] if self.request and self.request.kind != "code" else [])]:
            self._remove(cell_id)

    def offer_to(self, client: str) -> None:
        """Another tab has opened this notebook. It takes over only if the owner is gone, as after a reload."""
        if client == self._owner or self._is_delivered or self.bridge.ask("ping", PING_SECONDS, to=self._owner):
            return
        with self._lock:
            self._owner, self._is_away = client, False
            if self._has_begun:
                self._tell("begin", **self._beginning())
            for cell in self.written.values():
                self._tell("put", cell=cell)

    def _clear_failures(self) -> None:
        """A failed step leaves. If something of it remains it stays, with what did not finish commented out."""
        for step in self._failed:
            if aftermath := step.details["aftermath"]:
                heading = f"This step {'was stopped' if step.status == 'stopped' else 'failed'}. {aftermath}"
                finished = step.details["finished"] or ""
                rest = step.text.removeprefix(finished).lstrip("; \n")
                self._put(step.id, "failed", "\n".join(filter(None, (commented(heading), finished, commented(rest)))))
            else:
                self._remove(step.id)
        self._failed.clear()

    def _put(self, cell_id: str, role: str, source: str, running: bool = False, **result: Any) -> Message | None:
        assert self.request
        if not self._has_begun:
            self._begin()
        with self._lock:
            is_new = cell_id not in self.written
            earlier = [other for other, cell in self.written.items() if not cell.get("removed")]
            cell = self.written.setdefault(cell_id, {"id": cell_id, "request": self.request.id, "after": earlier})
            cell.update(role=role, source=source, running=running, **result)
            cell = {**cell, "fresh": is_new}
        self.session.conversation.expect_cell(cell_id, source)
        if running:
            return self._ask("put", cell=cell)
        self._tell("put", cell=cell)
        return None

    def _remove(self, cell_id: str) -> None:
        with self._lock:
            self.written[cell_id] = {"id": cell_id, "removed": True}
        self.session.conversation.expect_cell(cell_id, None)
        self._tell("put", cell=self.written[cell_id])

    def _begin(self) -> None:
        """Only now, with something to put in their place, do the cells of an earlier run go."""
        self._has_begun = True
        reply = self._ask("begin", **self._beginning())
        self.began_at = sent_at(reply) if reply else "never"  # Which sorts after any date.

    def _beginning(self) -> dict[str, Any]:
        return {"request": vars(self.request), "replaces": self.caller.fields.get("replaces", [])}

    def _tell(self, op: str, **fields: Any) -> None:
        self.bridge.tell(op, to=self._owner, **fields)

    def _ask(self, op: str, **fields: Any) -> Message | None:
        if self._is_away:
            self._tell(op, **fields)  # It may only be slow; but we do not wait again.
            return None
        asked = self._owner
        reply = self.bridge.ask(op, to=asked, **fields)
        with self._lock:
            self._is_away = reply is None and self._owner == asked
        return reply


def _is_worth_telling(cell: dict[str, Any]) -> bool:
    source = cell["source"].strip()
    return bool(source) and not cell["is_request"] and not source.startswith(("%%agent", "%agent"))
