"""Runs a recorded turn again, inline and with no model, where there is no extension to have made cells of it."""

from collections.abc import Callable

from ..domain.board import Board
from ..domain.events import Event, EventType
from ..domain.markdown import marked
from ..domain.plan import Plan
from ..domain.text import clip
from ..domain.transcript import SHOWN_OUTPUT, Entry
from ..errors import AgentError
from ..kernels.live import LiveKernel
from ..runtime import credentials
from .widgets.inline import InlineView

AGAIN = "add `--again` to ask the model anew"


def replay(
    turn: list[Entry], kernel: LiveKernel, view: InlineView, timeout: float | None, permit: Callable[[str], bool]
) -> None:
    redact = credentials.redaction()
    is_stale = False
    for entry in turn:
        if entry.kind == "plan":
            view.handle(Event(EventType.PLAN_UPDATED, plan=Plan.from_json(entry.details["steps"])))
        elif entry.kind == "board":
            view.handle(Event(EventType.WORKFLOW_UPDATED, board=Board.from_json(entry.details)))
        elif entry.kind == "stage" and not entry.status:
            view.handle(Event(EventType.STAGE_STARTED, entry.text))
        elif entry.kind == "step" and entry.status == "ok":
            view.handle(Event(EventType.CODE_EXECUTING, code=entry.text))
            result = kernel.run(entry.text, timeout, permit)
            if not result.success:
                view.handle(Event(EventType.CODE_FAILED, error=result.error))
                raise AgentError(f"A recorded step no longer runs; run the cells that it needs, or {AGAIN}.")
            is_stale |= redact(clip(result.output, SHOWN_OUTPUT)) != entry.details["output"]
        elif entry.kind == "answer" and not entry.status:
            if is_stale:
                stale = f"The outputs have changed, so this earlier answer may be out of date; {AGAIN}."
                view.handle(Event(EventType.NOTICE, stale))
            view.handle(Event(EventType.LLM_CALL_FINISHED, marked(entry.text, entry.details["figures"])))
    view.handle(Event(EventType.NOTICE, f"Replayed with no model; {AGAIN}."))
