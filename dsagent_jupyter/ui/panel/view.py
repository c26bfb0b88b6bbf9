"""What the side panel is sent. It only draws this; the conversation lives in the kernel."""

import threading
import time
import uuid
from typing import Any

from ...domain.approvals import Action, Decision, Gate
from ...domain.events import Event, EventType
from ...domain.markdown import safe_answer, safe_markdown
from ...domain.messages import Usage
from ...domain.text import counted
from ...domain.transcript import RECENT_ENTRIES, Entry, changed_positions
from ...errors import AgentError
from ...models import local
from ...models.providers import PROVIDERS, key_variable_of
from ...runtime import credentials
from ...runtime.gateway import endpoint_of
from ...runtime.session import Session
from .bridge import Bridge

REDRAW_SECONDS = 0.08


class PanelView:
    def __init__(self, bridge: Bridge, session: Session) -> None:
        self.bridge = bridge
        self.session = session
        self.can_undo = False
        self.decision: Decision | None = None
        """What the panel has answered at the open gate."""
        self._gate: tuple[str, Gate] | None = None
        self._gate_problem = ""
        self._activity: dict[str, Any] | None = None
        self._streamed = ""
        self._redrawn = 0.0
        self._sent: list[Entry] = []
        self._lock = threading.RLock()

    def send_all(self) -> None:
        with self._lock:
            self._sent = []
            self._send(reset=True, setup=self._setup())

    def start(self) -> None:
        self._activity, self.can_undo = {"text": "Starting"}, False
        self._send()

    def finish(self, can_undo: bool) -> None:
        self._activity, self._streamed, self.can_undo = None, "", can_undo
        self._send(setup=self._setup())

    def handle(self, event: Event) -> None:
        match event.type:
            case _ if event.backstage:
                return
            case EventType.TEXT_DELTA:
                self._streamed += event.message
                if time.monotonic() - self._redrawn < REDRAW_SECONDS:
                    return
                self._activity = {"text": "Writing"}
            case EventType.LLM_CALL_STARTED:
                self._activity, self._streamed = {"text": event.message or "Thinking"}, ""
            case EventType.TEXT_DISCARDED | EventType.LLM_CALL_FINISHED:
                self._activity, self._streamed = {"text": "Thinking"}, ""
            case EventType.PROGRESS:
                self._activity = {"text": event.message, "share": event.share_done}
            case EventType.CODE_EXECUTING:
                self._activity = {"text": "Running"}
            case EventType.ROUND_STARTED | EventType.ROUND_FINISHED:
                return
        self._send()

    def show_gate(self, gate: Gate | None) -> None:
        with self._lock:
            self._gate, self._gate_problem, self.decision = (uuid.uuid4().hex, gate) if gate else None, "", None
            self._send()

    def decide(self, gate_id: str, action: str, text: str) -> None:
        """A late or second click names a gate that has closed, and must not settle the next one."""
        with self._lock:
            if self._gate and self._gate[0] == gate_id and self.decision is None:
                try:
                    self.decision = self._gate[1].checked(Decision(Action(action), text))
                except ValueError as problem:
                    self._gate_problem = str(problem)
                    self._send()

    def _send(self, **more: Any) -> None:
        with self._lock:
            entries = list(self.session.transcript.entries)
            changed = changed_positions(self._sent, entries, len(entries) - RECENT_ENTRIES)
            self._sent, self._redrawn = entries, time.monotonic()
            self.bridge.tell(
                "panel",
                session=self.session.record.place.jupyter_session,
                entries=[
                    _shown(entries[position], position) for position in changed if entries[position].kind != "cell"
                ],
                activity=self._activity,
                streamed=safe_markdown(self._streamed),
                gate=self._shown_gate(),
                can_undo=self.can_undo,
                **more,
            )

    def _shown_gate(self) -> dict[str, Any] | None:
        if self._gate is None:
            return None
        gate_id, gate = self._gate
        asked = {"question": gate.question, "actions": list(gate.actions), "problem": self._gate_problem}
        return {"id": gate_id, **vars(gate), **asked}

    def _setup(self) -> dict[str, Any]:
        usage = self.session.usage
        setup = {"model": "", "models": [], "hitl": "none", "problem": ""}
        setup["usage"] = str(usage) if usage.total_tokens else ""
        try:
            chosen, variables = self.session.settings(), credentials.variables()
            offered = [p for p in PROVIDERS.values() if p.default_model and key_variable_of(p, variables)]
            models = [f"{p.name}/{p.default_model}" for p in offered if not chosen.base_url]
            setup.update(hitl=chosen.hitl, model=chosen.model or "", models=models + ["local"] * local.is_installed())
            endpoint = endpoint_of(chosen)
            setup["model"] = "local" if endpoint.model == local.DEFAULT_SOURCE else chosen.model or endpoint.name
        except AgentError as problem:
            setup["problem"] = str(problem)
        return setup


def _shown(entry: Entry, position: int) -> dict[str, Any]:
    details = {name: value for name, value in entry.details.items() if name not in ("outputs", "usage", "key")}
    if "usage" in entry.details:
        details["usage"] = f"{counted(details['rounds'], 'round')} · {Usage(**entry.details['usage'])}"
    if plots := [o["data"]["image/png"] for o in entry.details.get("outputs", ()) if "image/png" in o.get("data", ())]:
        details["images"] = [f"data:image/png;base64,{plots[-1]}"]
    text = safe_answer(entry.text, details.pop("figures", ())) if entry.kind in ("words", "answer") else entry.text
    return {**details, "position": position, "id": entry.id, "kind": entry.kind, "text": text, "status": entry.status}
