"""The kernel's side of `jupyter dsagent mcp`: each call is one silent cell, shown in the tab that has the notebook."""

import json
import re
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython

from ..domain.answering.markdown import quoted
from ..domain.messages import Message
from ..domain.transcript.turns import PastTurn
from ..errors import AgentError
from ..kernels import interrupts, jupyter_private
from ..runtime.session import Session
from ..servers.mcp import tools
from ..servers.mcp.protocol import KEY, Call, Result
from ..servers.mcp.visit import Seat, Visit
from .magics import install
from .notebook_agent import NotebookAgent
from .panel.bridge import PATIENCE_SECONDS
from .panel.protocol import PROTOCOL, RequestCell

PATIENCE_IN_DOUBT = 1.5
PATIENCE_AFTER_SILENCE = 0.1
_THIS_RUN = uuid.uuid4().hex
_WAS_CANCELLED = "Your last call was cancelled. A step that had begun was stopped, and not rolled back."


def serve() -> None:
    shell: Any = get_ipython()
    agent = install(shell).notebook_agent
    call: Call | None = jupyter_private.current_request(shell)["metadata"][KEY]
    is_for_us = call is not None and call["kernel"] == _THIS_RUN
    result = _visitor(agent, call["visitor"], call["session"]).serve(call) if call and is_for_us else None
    shell.payload_manager.write_payload({"source": KEY, "kernel": _THIS_RUN, "result": result})


class _Cancellations:
    """A call may still be queued behind the user's cell, which an interrupt of the kernel would hit instead."""

    def __init__(self) -> None:
        self.cancelled: set[str] = set()
        self._running = ""
        self._lock = threading.Lock()

    def cancel(self, call: str) -> None:
        """On the control thread."""
        with self._lock:
            self.cancelled.add(call)
            if call == self._running:
                interrupts.stop_main_thread()

    @contextmanager
    def running(self, call: str) -> Iterator[None]:
        with self._lock:
            if call in self.cancelled:
                raise AgentError("The call was cancelled.")
            self._running = call
        try:
            yield
        finally:
            with self._lock:
                self._running = ""


cancellations = _Cancellations()


@dataclass
class _Visitor:
    agent: NotebookAgent
    visit: Visit | None = None
    tab: str | None = None
    """The one that answered last; empty if none did."""
    watchers: int | None = None
    notebook: str = ""
    left_as: object = None
    """What must be unchanged for the next call to belong to the same turn."""
    last_call: str = ""

    def serve(self, call: Call) -> Result:
        jupyter_private.current_request(self.agent.shell)["metadata"]["dsagent_caller"] = signed = self._signature(call)
        session, client = self.agent.session, re.sub(r"[^\w .-]", "", call["client"])[:40].strip() or "an MCP client"
        try:
            message = self._perform(call, session, client, signed or {})
        except AgentError as error:
            message = Message("tool", str(error), failed=True)
        if call["id"] in cancellations.cancelled:
            self.last_call = call["id"]
            return Result(text="", images=[], failed=True)
        note, self.last_call = _WAS_CANCELLED * (self.last_call in cancellations.cancelled), call["id"]
        asked = {"tool": call["tool"], "arguments": call["arguments"]}
        text = session.gateway.hand_over(client, asked, f"{message.text}\n\n{note}".strip(), message.images)
        return Result(text=text, images=list(message.images), failed=message.failed)

    def _perform(self, call: Call, session: Session, client: str, signed: dict[str, Any]) -> Message:
        tools.check(call["tool"], call["arguments"], is_on_screen=bool(self.tab))
        if self.visit is None or self.visit.session is not session:
            self.visit = Visit(session, client)
        visit, settings = self.visit, session.settings()
        if not visit.is_open or self.left_as != self._circumstances(session):
            visit.begin_anew(self.notebook if self.tab else "")
        request = visit.request
        signed["turn_cells"] = PastTurn(request, session.transcript.last_turn).cells if visit.is_open else []
        heading = RequestCell(id=request.cell, kind="markdown", source=quoted(request.text)) if request.cell else None
        with self.agent.attending(settings, False, heading) as audience, cancellations.running(call["id"]):
            audience.is_attended, link = bool(self.tab), audience.link
            if link:
                link.conversation = visit.conversation
            seat = Seat(audience.human, link, audience.views, link.take_back if link else lambda _: None)
            message = visit.call(call["tool"], call["arguments"], settings, seat)
        self.left_as = self._circumstances(session)
        return message

    def _circumstances(self, session: Session) -> object:
        """A cell that the user runs in between ends the turn, so that later steps go below it."""
        recorder = self.agent.kernel.recorder
        recorder.catch_up()
        return self.tab, session.settings(), len(recorder.history.runs)

    def _patience(self, watchers: int | None) -> float:
        """A busy browser must not be missed, and calls must stay quick where no tab will ever answer."""
        before, self.watchers = self.watchers, watchers
        if self.tab == "" and watchers == before == 0:
            return 0
        if watchers == 0 or (self.tab == "" and watchers == before):
            return PATIENCE_AFTER_SILENCE
        return PATIENCE_SECONDS if self.tab or watchers else PATIENCE_IN_DOUBT

    def _signature(self, call: Call) -> dict[str, Any] | None:
        """As the tab would sign a request. Without a tab, the notebook's conversation still holds its settings."""
        ask = self.agent.bridge.ask
        reply = ask({"op": "who", "session": call["session"]}, "", self._patience(call["watchers"]))
        if reply and self.tab and reply["header"]["session"] != self.tab:  # Of two tabs, one must get all the cells.
            reply = ask({"op": "who", "session": call["session"]}, self.tab, PATIENCE_IN_DOUBT) or reply
        self.tab = reply["header"]["session"] if reply else ""
        if reply:
            self.notebook = reply["content"]["notebook"]
            return {**reply["content"], "client": self.tab}
        if not call["session"]:
            return None
        self.notebook = self.notebook or _notebook_id(call["file"])
        place = {"notebook": self.notebook, "path": call["path"], "session": call["session"]}
        return {"protocol": PROTOCOL, "client": "", **place}


@lru_cache(maxsize=8)
def _visitor(agent: NotebookAgent, visitor: str, session: str) -> _Visitor:
    return _Visitor(agent)


def _notebook_id(file: str) -> str:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return str(json.loads(Path(file).read_bytes())["metadata"]["dsagent"]["id"])
    return str(uuid.uuid4())
