"""Shows a turn in the output area of its own cell, or in a terminal."""

import sys
import time
import uuid
from typing import Any

from IPython.display import publish_display_data

from ...domain.answers import Answer
from ...domain.events import Event, EventType
from ...domain.markdown import unverified_line
from ...domain.outcome import Ending
from ...domain.text import counted, one_line
from . import looks
from .board_look import board
from .frontend import Frontend

REDRAW_SECONDS = 0.1
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


class Slot:
    """A place in the output that can be rewritten."""

    def __init__(self) -> None:
        self._id: str | None = None

    def show(self, bundle: dict[str, Any]) -> None:
        is_update = self._id is not None
        self._id = self._id or uuid.uuid4().hex
        publish_display_data(bundle, transient={"display_id": self._id}, update=is_update)

    def show_widget(self, widget: Any, fallback: str) -> None:
        view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
        self.show({WIDGET_VIEW: view, "text/plain": fallback})


class InlineView:
    def __init__(self, frontend: Frontend, shows_steps: bool = True) -> None:
        """Without `shows_steps`, code and answer become cells of their own, and words only pass through here."""
        self.frontend = frontend
        self._shows_steps = shows_steps
        self._passing: Slot | None = None
        """Holds a status or streamed words, until something lasting takes its place."""
        self._has_run = False
        self._streamed = ""
        self._redrawn = 0.0
        self._printed_status = ""
        self._plan: looks.Bundle | None = None
        """A plan, or a workflow's board."""
        self._plan_slot: Slot | None = None
        self._plan_widget: Any = None
        self._words: Slot | None = None
        self._said = ""

    def take_slot(self) -> Slot:
        slot, self._passing = self._passing or Slot(), None
        return slot

    def handle(self, event: Event) -> None:
        if event.backstage:
            return
        if event.answer and self._shows_steps:
            self._show_as_judged(event.answer)
        match event.type:
            case EventType.LLM_CALL_STARTED | EventType.TEXT_DISCARDED:
                self._streamed, self._words = "", None
                if self.frontend.attended and self.frontend.rich:
                    self._show_passing(looks.progress(event.message or "Thinking", None))
            case EventType.PROGRESS:
                self._show_progress(event)
            case EventType.TEXT_DELTA:
                self._stream(event.message)
            case EventType.LLM_CALL_FINISHED if not self._shows_steps:
                self._show_passing(looks.words(event.message))
            case EventType.HITL_AWAITING_ANSWER_APPROVAL if not self._shows_steps:
                self._words = self._show(looks.words(event.message))
            case EventType.ANSWER_ACCEPTED if self._words and not self._shows_steps:
                self._words.show({"text/plain": ""})
            case EventType.LLM_CALL_FINISHED if event.message.strip():
                self._words, self._said = self._show(looks.words(event.message)), event.message
            case EventType.NOTICE | EventType.STAGE_ROLLED_BACK:
                self._show(looks.note(event.message))
            case EventType.PLAN_UPDATED if event.plan:
                self._show_plan(looks.plan(event.plan))
            case EventType.WORKFLOW_UPDATED if event.board and event.board.stages:
                self._show_plan(board(event.board), is_due=event.board.next in ("approve", "reflect"))
            case EventType.STAGE_STARTED if self._shows_steps:
                self._show(looks.words(f"### {event.message}"))
            case EventType.CODE_EXECUTING if event.code and self._shows_steps:
                self._show(looks.code(event.code))
            case EventType.CODE_FAILED if self._shows_steps:
                print(event.error, file=sys.stderr, flush=True)
                if event.result:
                    self._show(looks.note(event.result.aftermath or "It was rolled back."))
            case EventType.CODE_SUCCESS if event.result and self._shows_steps:
                for line in event.result.changes:
                    self._show(looks.note(line))
            case EventType.TOOL_FINISHED:
                self._show(looks.note(f"Tool `{one_line(event.code or '', 200)}`: {one_line(event.message, 300)}"))
            case EventType.ANSWER_REJECTED:
                self._withdraw_answer(event.message)
            case EventType.AGENT_FINISHED if event.outcome and event.outcome.rounds:
                rounds = counted(event.outcome.rounds, "round")
                self._show(looks.note(f"{rounds} · {event.outcome.usage}"))
        self._offer_undo(event)

    def _show_as_judged(self, answer: Answer) -> None:
        """The model's words are on screen already, but without the marks and what we added."""
        if answer.is_ours:
            self._show(looks.words(answer.shown))
        elif self._words and self.frontend.rich:
            self._words.show(looks.words(answer.shown))
        elif answer.shown != self._said:
            added = answer.text.removeprefix(self._said).strip()
            self._show(looks.note("\n".join(filter(None, (added, unverified_line(answer.unverified))))))
        self._said = answer.shown

    def _offer_undo(self, event: Event) -> None:
        was_stopped = event.outcome and event.outcome.ending is Ending.INTERRUPTED
        self._has_run |= event.result is not None
        if (event.result and event.result.stopped_by == "timeout") or (was_stopped and self._has_run):
            self._show(looks.note("`%agent undo` takes this turn back."))

    def close(self) -> None:
        """Leave plain outputs behind: a saved notebook has no widget state."""
        if self._plan_widget and self._plan_slot and self._plan:
            self._plan_slot.show(self._plan)
            self._plan_widget.close()
        self.clear_status()

    def clear_status(self) -> None:
        if self._passing:
            self.take_slot().show({"text/plain": ""})

    def _show(self, bundle: looks.Bundle) -> Slot:
        slot = self.take_slot()
        if self.frontend.rich:
            slot.show(bundle)
        else:
            print(("\n" if self._printed_status else "") + bundle["text/plain"], flush=True)
            self._printed_status = ""
        return slot

    def _show_passing(self, bundle: looks.Bundle) -> None:
        self._passing = self._passing or Slot()
        self._passing.show(bundle)

    def _show_progress(self, event: Event) -> None:
        bundle = looks.progress(event.message, event.share_done)
        if self.frontend.rich:
            self._show_passing(bundle)
        elif bundle["text/plain"] != self._printed_status:
            print("\r" + bundle["text/plain"].ljust(len(self._printed_status)), end="", flush=True)
            self._printed_status = bundle["text/plain"]

    def _stream(self, text: str) -> None:
        self._streamed += text
        if self.frontend.rich and self.frontend.attended and time.monotonic() - self._redrawn > REDRAW_SECONDS:
            self._show_passing(looks.words(self._streamed))
            self._redrawn = time.monotonic()

    def _show_plan(self, bundle: looks.Bundle, is_due: bool = True) -> None:
        """A terminal cannot redraw it, so there it is printed only when due."""
        self._plan = bundle
        if self._plan_widget:
            self._plan_widget.value = bundle["text/html"]
        elif self.frontend.widgets:
            import ipywidgets

            self._plan_widget, self._plan_slot = ipywidgets.HTML(bundle["text/html"]), self.take_slot()
            self._plan_slot.show_widget(self._plan_widget, bundle["text/plain"])
        elif self._plan_slot and self.frontend.rich:
            self._plan_slot.show(bundle)
        elif is_due or self.frontend.rich:
            self._plan_slot = self._show(bundle)

    def _withdraw_answer(self, why: str) -> None:
        notice = looks.note(f"Sent back: {why}.")
        if self._words and self.frontend.rich:
            self._words.show(notice)
        else:
            self._show(notice)
