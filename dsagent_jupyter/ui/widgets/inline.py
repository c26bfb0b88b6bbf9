"""Shows a turn in the output area of its own cell, or in a terminal."""

import sys
import time
import uuid
from typing import Any

from IPython.display import publish_display_data

from ...domain.answering.markdown import marked, safe_answer, unverified_line
from ...domain.outcome import Ending
from ...domain.plan import Plan
from ...domain.text import counted, one_line
from ...domain.tools import SCRATCH
from ...domain.transcript import Update
from ...domain.transcript.activity import Activity
from ...domain.transcript.entries import (
    AnswerEntry,
    BoardEntry,
    EndEntry,
    Entry,
    NoteEntry,
    PlanEntry,
    StageEntry,
    StepEntry,
    ThoughtEntry,
    ToolEntry,
    WordsEntry,
)
from ...trust.fields import PENDING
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
        self._steps: set[str] = set()
        """How this turn's steps have ended."""
        self._redrawn = 0.0
        self._printed_status = ""
        self._plan: looks.Bundle | None = None
        """A plan, or a workflow's board."""
        self._plan_slot: Slot | None = None
        self._plan_widget: Any = None
        self._words: dict[str, tuple[Slot, str]] = {}
        """Where the model's words stand, and how they read, until they are judged."""

    def take_slot(self) -> Slot:
        slot, self._passing = self._passing or Slot(), None
        return slot

    def __call__(self, update: Update) -> None:
        for entry in update.entries:
            self._draw(entry)
        if update.activity:
            self._show_activity(update.activity)

    def _draw(self, entry: Entry) -> None:
        match entry:
            case WordsEntry(status="") if not self._shows_steps:
                self._show_passing({"text/markdown": entry.markdown, "text/plain": entry.text})
            case AnswerEntry() if not self._shows_steps:
                if entry.id in self._words:
                    self._words.pop(entry.id)[0].show({"text/plain": ""})
            case WordsEntry(status="") if PENDING in entry.text and not entry.figures and not self.frontend.rich:
                pass  # A terminal cannot fill it in afterwards.
            case WordsEntry() | AnswerEntry(status=""):
                self.show_words(entry)
            case NoteEntry(status="") if entry.id in self._words and self.frontend.rich:
                self._words[entry.id][0].show(looks.note(entry.text))
            case NoteEntry(status="" | "stale"):  # The gate has shown feedback already.
                self._show(looks.note(entry.text))
            case NoteEntry(status="steer"):
                self._show(looks.note(f"You added: {entry.text}"))
            case ThoughtEntry() if self.frontend.rich and self._shows_steps:  # A terminal cannot fold it.
                self._show(looks.folded("Reasoning", entry.text))
            case PlanEntry():
                self._show_plan(looks.plan(Plan(entry.steps)))
            case BoardEntry():
                self._show_plan(board(entry.board), is_due=entry.board.next in ("approve", "reflect"))
            case StageEntry(status="") if self._shows_steps:
                self._show(looks.words(f"### {entry.text}"))
            case StepEntry():
                self._steps.add(entry.status)
                if self._shows_steps:
                    self._show_step(entry)
            case ToolEntry() if entry.name == SCRATCH:
                self._show(
                    looks.folded(f"Scratch run: {one_line(entry.text, 80)}", f"{entry.text}\n\n{entry.output}", True)
                )
            case ToolEntry():
                self._show(looks.note(f"Tool `{one_line(entry.text, 200)}`: {one_line(entry.output, 300)}"))
            case EndEntry():
                if entry.rounds:
                    self._show(looks.note(f"{counted(entry.rounds, 'round')} · {entry.usage}"))
                if "stopped" in self._steps or (entry.status == Ending.INTERRUPTED and self._steps):
                    self._show(looks.note("`%agent undo` takes this turn back."))

    def _show_step(self, step: StepEntry) -> None:
        if step.status == "running":
            self._show(looks.code(step.text))
        elif step.status == "ok":
            for line in (*step.changes, *(f"⚠ {finding}" for finding in step.findings)):
                self._show(looks.note(line))
        elif step.status != "undone":
            print(step.error, file=sys.stderr, flush=True)
            self._show(looks.note(step.aftermath or "It was rolled back."))

    def show_words(self, entry: WordsEntry | AnswerEntry) -> None:
        """Once judged, they gain their marks and what we add. A terminal can only print that below."""
        shown = marked(entry.text, entry.figures)
        # Steps shown here are no cells, so only a field's link, which names its expression, leads anywhere.
        figures = [receipt for receipt in entry.figures if receipt.expression or not receipt.is_backed]
        plots = entry.plots if isinstance(entry, AnswerEntry) else {}
        bundle = {"text/markdown": safe_answer(entry.text, figures, plots), "text/plain": shown}
        slot, said = self._words.get(entry.id, (None, ""))
        if slot is None:
            slot = self._show(bundle)
        elif self.frontend.rich:
            slot.show(bundle)
        elif shown != said:
            unverified = list(dict.fromkeys(receipt.figure for receipt in entry.figures if not receipt.is_backed))
            added = entry.text.removeprefix(said).strip()
            self._show(looks.note("\n".join(filter(None, (added, unverified_line(unverified))))))
        self._words[entry.id] = (slot, shown)

    def _show_activity(self, activity: Activity) -> None:
        is_watched = self.frontend.attended and self.frontend.rich
        if activity.kind == "waiting":
            self._show_progress(looks.progress(activity.text, activity.share))
        elif activity.kind == "asking" and is_watched:
            self._show_passing(looks.progress(activity.text, None))
        elif activity.kind == "writing" and is_watched and time.monotonic() - self._redrawn > REDRAW_SECONDS:
            self._show_passing(looks.words(activity.streamed))
            self._redrawn = time.monotonic()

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

    def _show_progress(self, bundle: looks.Bundle) -> None:
        if self.frontend.rich:
            self._show_passing(bundle)
        elif bundle["text/plain"] != self._printed_status:
            print("\r" + bundle["text/plain"].ljust(len(self._printed_status)), end="", flush=True)
            self._printed_status = bundle["text/plain"]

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
