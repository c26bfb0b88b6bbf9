"""The conversation as people see it. Events are folded into entries here, once, and every view draws entries."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import compress, count
from operator import is_not
from typing import Any, Literal, TypeVar, cast

from ..answering.answers import Answer
from ..answering.markdown import unverified_line
from ..answering.receipt import Receipt
from ..board import Author
from ..events import Event, EventType
from ..execution import ExecutionResult
from ..text import clip, fenced
from .activity import Activity
from .entries import (
    AnswerEntry,
    BoardEntry,
    CellEntry,
    ChangeEntry,
    EndEntry,
    Entry,
    NoteEntry,
    PlanEntry,
    RequestEntry,
    StageEntry,
    StepEntry,
    ThoughtEntry,
    ToolEntry,
    WordsEntry,
)

SHOWN_OUTPUT = 4000
LONGEST_REMARK = 800
RECENT_ENTRIES = 400
"""The panel shows these. Older ones leave their outputs and images in the store."""
E = TypeVar("E", bound=Entry)


@dataclass(frozen=True)
class Update:
    entries: tuple[Entry, ...] = ()
    """Each is new, or takes the place of the one with its id."""
    activity: Activity | None = None
    """None if it is as before."""


View = Callable[[Update], None]


@dataclass
class Transcript:
    """It is never compacted."""

    entries: list[Entry] = field(default_factory=list)
    activity: Activity = field(default_factory=Activity, compare=False)

    @property
    def turn_start(self) -> int:
        return self._position(RequestEntry)

    @property
    def last_turn(self) -> list[Entry]:
        return self.entries[self.turn_start :]

    @property
    def last_stage(self) -> list[Entry]:
        """From the heading of a workflow's latest stage, without any other requests since."""
        stage, belongs = list[Entry](), True
        for entry in self.entries[self._position(StageEntry) :]:
            belongs = entry.workflow if isinstance(entry, RequestEntry) else belongs
            stage += [entry] * belongs
        return stage

    def apply(self, event: Event) -> Update:
        if event.backstage:
            return Update()
        activity = self.activity.after(event)
        self.activity = activity or self.activity
        return Update(tuple(self._fold(event)), activity)

    def set_status(self, request: RequestEntry, status: Literal["", "undone", "replaced"]) -> None:
        """On the entry as it now is, which may have got its images back from the store."""
        now = next(e for e in reversed(self.entries) if e.id == request.id and isinstance(e, RequestEntry))
        self.revise(replace(now, status=status))

    def revise(self, entry: Entry) -> Entry:
        position = next(n for n in reversed(range(len(self.entries))) if self.entries[n].id == entry.id)
        self.entries[position] = entry
        return entry

    def close_broken_turn(self, why: str) -> bool:
        """End a turn that never got its finish event. False if there was none."""
        if not self.entries or any(isinstance(entry, EndEntry) for entry in self.last_turn):
            return False
        for entry in self.last_turn:
            if entry.status == "running":
                self.revise(replace(entry, status="stopped"))
        self.entries.append(EndEntry(why, "interrupted"))
        return True

    def _fold(self, event: Event) -> list[Entry]:
        match event.type:
            case EventType.WORKFLOW_UPDATED if event.board and event.board.stages:
                return self._set_once(BoardEntry(board=event.board))
            case EventType.PLAN_UPDATED if event.plan:
                return self._set_once(PlanEntry(steps=event.plan.steps))
            case EventType.STAGE_STARTED:
                return self._add(StageEntry(event.message))
            case EventType.STAGE_ROLLED_BACK:
                undone = [self.revise(replace(e, status="undone")) for e in self.last_stage if _is_stage_work(e)]
                return undone + self._add(NoteEntry(event.message))
            case EventType.LLM_CALL_FINISHED:
                words = WordsEntry(event.message, figures=event.answer.receipts if event.answer else ())
                said = (ThoughtEntry(clip(event.thinking.strip(), SHOWN_OUTPUT)), words)
                return [added for entry in said if entry.text.strip() for added in self._add(entry)]
            case EventType.NOTICE:
                return self._add(NoteEntry(event.message))
            case EventType.HITL_FEEDBACK_RECEIVED:
                return self._add(NoteEntry(f"Your feedback: {event.message}", "" if event.is_aside else "feedback"))
            case EventType.CODE_EXECUTING if event.code:
                step = StepEntry(event.code, id=event.step, is_edited=bool(event.is_edited), cell=event.cell)
                return self._add(step if event.cell else replace(step, remark=self._remark()))
            case EventType.CODE_SUCCESS | EventType.CODE_FAILED if event.result:
                return [self.revise(with_result(self._last(StepEntry), event.result))]
            case EventType.USER_CELL_SEEN if (cell := event.user_cell) and not cell.error:
                return self._add(CellEntry(cell.code, cell=cell.id, wrote=cell.wrote))
            case EventType.TOOL_FINISHED if event.code and event.call:
                status: Any = "failed" if event.error else "ok"
                return self._add(ToolEntry(event.code, status, name=event.call.name, output=event.message))
            case EventType.CELL_CHANGED if change := event.change:
                return self._add(ChangeEntry.of(change))
            case EventType.CELLS_OUTDATED:
                return self._add(NoteEntry(event.message, "stale"))
            case EventType.STEERED:
                return self._add(NoteEntry(event.message, "steer"))
            case EventType.ANSWER_REJECTED:
                return [self.revise(NoteEntry(f"Sent back: {event.message}.", id=self._last(WordsEntry).id))]
            case EventType.HITL_AWAITING_ANSWER_APPROVAL if event.answer:
                text, figures = _as_shown(event.answer)
                return [self.revise(WordsEntry(text, "proposed", self._last(WordsEntry).id, figures))]
            case EventType.ANSWER_ACCEPTED if event.answer:
                text, figures = _as_shown(event.answer)
                answer = AnswerEntry(
                    text, figures=figures, is_report=event.author == Author.SUMMARY, plots=event.answer.plots
                )
                if event.answer.is_ours:
                    return self._add(answer)
                return [self.revise(replace(answer, id=self._last(WordsEntry).id))]
            case EventType.AGENT_FINISHED if outcome := event.outcome:
                return self._add(EndEntry(outcome.problem, outcome.ending, rounds=outcome.rounds, usage=outcome.usage))
        return []

    def _remark(self) -> WordsEntry | None:
        """Short words since the last step, unless they follow a failure, of which the notebook keeps nothing."""
        earlier = (e for e in reversed(self.entries) if not isinstance(e, PlanEntry | NoteEntry | ThoughtEntry))
        words, before = next(earlier), next(earlier, None)
        is_fit = isinstance(words, WordsEntry) and not words.status and len(words.text) <= LONGEST_REMARK
        return cast(WordsEntry, words) if is_fit and not (before and before.status == "failed") else None

    def _position(self, kind: type[Entry]) -> int:
        return next((n for n in reversed(range(len(self.entries))) if isinstance(self.entries[n], kind)), 0)

    def _last(self, kind: type[E]) -> E:
        return next(entry for entry in reversed(self.entries) if isinstance(entry, kind))

    def _add(self, entry: Entry) -> list[Entry]:
        self.entries.append(entry)
        return [entry]

    def _set_once(self, entry: Entry) -> list[Entry]:
        earlier = next((other for other in self.last_turn if type(other) is type(entry)), None)
        return [self.revise(replace(entry, id=earlier.id))] if earlier else self._add(entry)


def with_result(step: StepEntry, result: ExecutionResult) -> StepEntry:
    return replace(
        step,
        status="ok" if result.success else "stopped" if result.stopped_by else "failed",
        output=clip(result.output, SHOWN_OUTPUT),
        error=result.error,
        aftermath=result.aftermath,
        changes=result.changes,
        finished=None if result.lost is not None else result.finished_code,
        count=result.execution_count,
        outputs=result.outputs,
        findings=result.findings,
        sound=result.sound,
        inputs=result.inputs,
    )


def _is_stage_work(entry: Entry) -> bool:
    return isinstance(entry, StageEntry | AnswerEntry) or (
        isinstance(entry, StepEntry) and entry.status in ("ok", "stopped")
    )


def _as_shown(answer: Answer) -> tuple[str, tuple[Receipt, ...]]:
    if answer.output is None:
        return answer.text, answer.receipts
    return f"{fenced(answer.text, 'json')}\n\n{unverified_line(answer.unverified)}".strip(), ()


def changed_positions(before: list[Any], now: list[Any], start: int = 0) -> list[int]:
    """Entries and messages are never mutated, so one that is the same object is unchanged."""
    start = max(0, start)
    revised = compress(count(start), map(is_not, before[start:], now[start:]))
    return [*revised, *range(max(start, len(before)), len(now))]
