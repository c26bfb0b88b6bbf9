"""Ask mode while the kernel is busy. It runs on a thread of its own, since the control thread must stay free."""

import time
from collections.abc import Callable
from contextlib import closing, suppress

from ...agent.task import Task
from ...domain.answering.markdown import safe_answer, safe_markdown
from ...domain.events import EventType
from ...domain.transcript import Update
from ...domain.transcript.entries import AnswerEntry, EndEntry
from ...errors import AgentError
from ...runtime.side_question import SideQuestion
from ..notebook_agent import NotebookAgent
from .bridge import Caller
from .notebook_link import NotebookLink
from .protocol import SideQuestion as Shown
from .view import REDRAW_SECONDS


def ask_aside(agent: NotebookAgent, caller: Caller, task: Task, say_if_taken: Callable[[bool], None]) -> None:
    """One that cannot start at once is not taken, and the panel asks it in the usual way."""
    here, key = agent.conversation_of(caller), caller.fields["id"]
    panel = here.panel
    assert panel
    shown, redrawn = Shown(id=key, question=task.prompt, answer="", is_done=False), 0.0

    def draw(update: Update) -> None:
        nonlocal redrawn
        if update.activity and update.activity.streamed:
            shown["answer"] = safe_markdown(update.activity.streamed)
        for entry in update.entries:
            if isinstance(entry, AnswerEntry):
                shown["answer"] = safe_answer(entry.text, entry.figures, entry.plots)
            elif isinstance(entry, EndEntry) and entry.text:
                shown["answer"] = safe_markdown(entry.text)
        if key in panel.side and time.monotonic() - redrawn > REDRAW_SECONDS:
            redrawn = time.monotonic()
            panel.redraw()

    side = SideQuestion(here.session)
    try:
        link = NotebookLink(agent.bridge, agent.kernel, side, caller)
        with suppress(AgentError), closing(side.ask(task, link, draw)) as events:
            for event in events:
                if event.type is EventType.ROUND_STARTED and key not in panel.side:
                    panel.side[key] = shown
                    say_if_taken(True)
                    panel.redraw()
    finally:
        if key in panel.side:
            shown["is_done"] = True
            panel.redraw()
            here.answered_aside[key] = side
        else:
            say_if_taken(False)
