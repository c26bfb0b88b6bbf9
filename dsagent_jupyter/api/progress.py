"""A turn as lines of text, for `verbose` and the command line."""

import textwrap
from typing import TextIO

from ..domain.answering.markdown import marked
from ..domain.plan import Plan
from ..domain.text import as_shown, clip
from ..domain.transcript import Update
from ..domain.transcript.entries import AnswerEntry, EndEntry, Entry, NoteEntry, PlanEntry, StepEntry, ToolEntry


class Progress:
    def __init__(self, stream: TextIO, shows_ending: bool = True) -> None:
        self._stream = stream
        self._shows_ending = shows_ending
        self._last = ""

    def __call__(self, update: Update) -> None:
        for entry in update.entries:
            self._print(self._text(entry))
        if (doing := update.activity) and doing.kind == "waiting":
            self._print(doing.text + ("" if doing.share is None else f": {doing.share * 10 // 1 / 10:.0%}"))

    def _print(self, text: str) -> None:
        if (text := as_shown(text)) and text != self._last:
            self._last = text
            encoding = self._stream.encoding or "utf-8"
            print(text.encode(encoding, "replace").decode(encoding), file=self._stream, flush=True)

    def _text(self, entry: Entry) -> str:
        match entry:
            case NoteEntry():
                return entry.text
            case PlanEntry():
                return f"Plan:\n{Plan(entry.steps).raw_text}"
            case StepEntry(status="running"):
                return textwrap.indent(entry.text, ">>> ")
            case StepEntry(status="ok" | "failed" | "stopped"):
                return _lines(
                    clip(entry.output, 1500),
                    *entry.changes,
                    *(f"⚠ {finding}" for finding in entry.findings),
                    entry.error,
                    entry.aftermath,
                )
            case ToolEntry():
                return _lines(textwrap.indent(entry.text, ">>> "), clip(entry.output, 1500))
            case AnswerEntry(status="") if self._shows_ending:
                return marked(entry.text, entry.figures)
            case EndEntry():
                return _lines(entry.text * self._shows_ending, str(entry.usage))
        return ""


def _lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))
