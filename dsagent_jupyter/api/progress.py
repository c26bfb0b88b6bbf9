"""A turn as lines of text, for `verbose` and the command line."""

import textwrap
from typing import TextIO

from ..domain.events import Event, EventType
from ..domain.text import as_shown, clip


class Progress:
    def __init__(self, stream: TextIO, shows_ending: bool = True) -> None:
        self._stream = stream
        self._shows_ending = shows_ending
        self._last = ""

    def __call__(self, event: Event) -> None:
        text = as_shown(self._text(event))
        if text and text != self._last:
            self._last = text
            encoding = self._stream.encoding or "utf-8"
            print(text.encode(encoding, "replace").decode(encoding), file=self._stream, flush=True)

    def _text(self, event: Event) -> str:
        match event.type:
            case EventType.NOTICE | EventType.PROGRESS:
                return event.message + ("" if event.share_done is None else f": {event.share_done * 10 // 1 / 10:.0%}")
            case EventType.PLAN_UPDATED if event.plan:
                return f"Plan:\n{event.plan.raw_text}"
            case EventType.CODE_EXECUTING | EventType.TOOL_CALLED:
                return textwrap.indent(event.code or "", ">>> ")
            case EventType.CODE_SUCCESS | EventType.CODE_FAILED if result := event.result:
                return "\n".join(
                    filter(None, (clip(result.output, 1500), *result.changes, result.error, result.aftermath))
                )
            case EventType.TOOL_FINISHED:
                return clip(event.message, 1500)
            case EventType.ANSWER_REJECTED:
                return f"Sent back: {event.message}."
            case EventType.AGENT_FINISHED:
                return f"{event.message}\n{event.usage}" if self._shows_ending else str(event.usage)
        return ""
