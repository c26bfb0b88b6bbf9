"""The conversation as people see it: events folded into a list of entries. It is never compacted."""

import uuid
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from .authors import Author
from .events import Event, EventType
from .markdown import quoted, safe_answer, unverified_line
from .plain import plain
from .text import clip, fenced

Kind = Literal["request", "words", "note", "plan", "step", "tool", "change", "answer", "end", "cell", "board", "stage"]
SHOWN_OUTPUT = 4000
RECENT_ENTRIES = 400
"""The panel shows these. Older ones leave their outputs and images in the store."""


@dataclass(frozen=True)
class Entry:
    kind: Kind
    text: str = ""
    """The request, words, code, diff or problem."""
    status: str = ""
    """A step: running, ok, failed or stopped. An end: how the turn ended. A request: undone or replaced.

    What a stage wrote is "undone" once that is rolled back.
    """
    details: dict[str, Any] = field(default_factory=dict)
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    """Also the id of its cell in the notebook, if it gets one."""

    @property
    def markdown(self) -> str:
        """A request, a stage's heading or an answer, as the source of its cell."""
        if self.kind == "request":
            return quoted(self.text)
        heading = "### " if self.kind == "stage" else "### Report\n\n" * self.details.get("is_report", False)
        return heading + safe_answer(self.text, self.details.get("figures", ()))


@dataclass
class Transcript:
    entries: list[Entry] = field(default_factory=list)

    @property
    def turn_start(self) -> int:
        return next((n for n in reversed(range(len(self.entries))) if self.entries[n].kind == "request"), 0)

    @property
    def last_turn(self) -> list[Entry]:
        return self.entries[self.turn_start :]

    @property
    def last_stage(self) -> list[Entry]:
        """From the heading of a workflow's latest stage, which may lie in an earlier turn."""
        return self.entries[next(n for n in reversed(range(len(self.entries))) if self.entries[n].kind == "stage") :]

    def revise(self, entry: Entry, **changes: Any) -> None:
        position = next(n for n in reversed(range(len(self.entries))) if self.entries[n].id == entry.id)
        self.entries[position] = replace(entry, **changes)

    def apply(self, event: Event) -> None:
        entries = self.entries
        match event.type:
            case _ if event.backstage:
                pass
            case EventType.WORKFLOW_UPDATED if event.board and event.board.stages:
                self._set_once("board", plain(event.board))
            case EventType.STAGE_STARTED:
                entries.append(Entry("stage", event.message))
            case EventType.STAGE_ROLLED_BACK:
                for entry in self.last_stage:
                    if entry.kind in ("stage", "answer") or entry.status in ("ok", "stopped"):
                        self.revise(entry, status="undone")
                entries.append(Entry("note", event.message))
            case EventType.LLM_CALL_FINISHED if event.message.strip():
                entries.append(Entry("words", event.message))
            case EventType.NOTICE:
                entries.append(Entry("note", event.message))
            case EventType.HITL_FEEDBACK_RECEIVED:
                entries.append(Entry("note", f"Your feedback: {event.message}"))
            case EventType.PLAN_UPDATED if event.plan:
                self._set_once("plan", {"steps": [asdict(step) for step in event.plan.steps]})
            case EventType.CODE_EXECUTING if event.code:
                entries.append(Entry("step", event.code, "running", id=event.step))
            case EventType.CODE_SUCCESS | EventType.CODE_FAILED if result := event.result:
                status = "ok" if result.success else "stopped" if result.stopped_by else "failed"
                details: dict[str, Any] = {
                    "output": clip(result.output, SHOWN_OUTPUT),
                    "error": result.error,
                    "aftermath": result.aftermath,
                    "changes": list(result.changes),
                    "finished": None if result.lost is not None else result.finished_code,
                    "count": result.execution_count,
                    "outputs": list(result.outputs),
                }
                self.revise(self._last("step"), status=status, details=details)
            case EventType.USER_CELL_SEEN if event.code and not event.error:
                entries.append(Entry("cell", event.code))
            case EventType.TOOL_FINISHED if event.code:
                entries.append(Entry("tool", event.code, "failed" if event.error else "ok", {"output": event.message}))
            case EventType.CELL_CHANGED if event.change:
                entries.append(Entry("change", event.change.diff, details=asdict(event.change)))
            case EventType.ANSWER_REJECTED:
                self.revise(self._last("words"), kind="note", text=f"Sent back: {event.message}.")
            case EventType.ANSWER_ACCEPTED if event.answer:
                text, figures = event.answer.text, [asdict(receipt) for receipt in event.answer.receipts]
                if event.answer.output is not None:
                    text, figures = f"{fenced(text, 'json')}\n\n{unverified_line(event.answer.unverified)}".strip(), []
                if event.answer.is_ours:
                    entries.append(Entry("words"))
                details = {"figures": figures, **({"is_report": True} if event.author == Author.SUMMARY else {})}
                self.revise(self._last("words"), kind="answer", text=text, details=details)
            case EventType.AGENT_FINISHED if outcome := event.outcome:
                details = {"rounds": outcome.rounds, "usage": asdict(outcome.usage)}
                entries.append(Entry("end", outcome.problem, outcome.ending, details))

    def close_broken_turn(self, why: str) -> bool:
        """End a turn that never got its finish event. False if there was none."""
        if not self.entries or any(entry.kind == "end" for entry in self.last_turn):
            return False
        for entry in self.last_turn:
            if entry.status == "running":
                self.revise(entry, status="stopped")
        self.entries.append(Entry("end", why, "interrupted"))
        return True

    def _last(self, kind: Kind) -> Entry:
        return next(entry for entry in reversed(self.entries) if entry.kind == kind)

    def _set_once(self, kind: Kind, details: dict[str, Any]) -> None:
        if any(entry.kind == kind for entry in self.last_turn):
            self.revise(self._last(kind), details=details)
        else:
            self.entries.append(Entry(kind, details=details))


def changed_positions(before: list[Any], now: list[Any], start: int = 0) -> list[int]:
    """Entries and messages are never mutated, so one that is the same object is unchanged."""
    return [n for n in range(max(0, start), len(now)) if n >= len(before) or before[n] is not now[n]]
