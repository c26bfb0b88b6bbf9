"""What the side panel is sent. It only draws this; the conversation lives in the kernel."""

import threading
import time
import uuid
from collections.abc import Sequence

from ...domain.answering.markdown import safe_markdown
from ...domain.approvals import Action, Decision, Gate
from ...domain.transcript import RECENT_ENTRIES, Update, changed_positions
from ...domain.transcript.activity import Activity
from ...domain.transcript.entries import Entry
from ...domain.transcript.turns import undoable
from ...errors import AgentError
from ...models import local
from ...models.providers import PROVIDERS, key_variable_of
from ...runtime import credentials
from ...runtime.gateway import endpoint_of
from ...runtime.session import Session
from . import protocol, sign_in
from .bridge import Bridge
from .shown_entries import shown

REDRAW_SECONDS = 0.08


class PanelView:
    def __init__(self, bridge: Bridge, session: Session) -> None:
        self.bridge = bridge
        self.session = session
        self.decision: Decision | None = None
        """What the panel has answered at the open gate."""
        self.side: dict[str, protocol.SideQuestion] = {}
        self._gate: tuple[str, Gate] | None = None
        self._gate_problem = ""
        self._activity: Activity | None = None
        self._redrawn = 0.0
        self._sent: list[Entry] = []
        self._lock = threading.RLock()

    def send_all(self) -> None:
        with self._lock:
            self._sent = []
            self._send(self._setup(), reset=True)

    def redraw(self) -> None:
        self._send()

    def start(self) -> None:
        self._activity = Activity()
        self._send()

    def finish(self) -> None:
        self._activity = None
        self._send(self._setup())

    def __call__(self, update: Update) -> None:
        self._activity = update.activity or self._activity
        is_streaming = not update.entries and update.activity and update.activity.kind == "writing"
        if not (is_streaming and time.monotonic() - self._redrawn < REDRAW_SECONDS):
            self._send()

    def show_gate(self, gate: Gate | None) -> None:
        with self._lock:
            self._gate, self._gate_problem, self.decision = (uuid.uuid4().hex, gate) if gate else None, "", None
            self._send()

    def decide(self, gate_id: str, action: str, text: str, aside: str, declined: Sequence[int]) -> None:
        """A late or second click names a gate that has closed, and must not settle the next one."""
        with self._lock:
            if self._gate and self._gate[0] == gate_id and self.decision is None:
                try:
                    self.decision = self._gate[1].checked(Decision(Action(action), text, aside, tuple(declined)))
                except ValueError as problem:
                    self._gate_problem = str(problem)
                    self._send()

    def _send(self, setup: protocol.Setup | None = None, reset: bool = False) -> None:
        with self._lock:
            entries, activity = list(self.session.transcript.entries), self._activity
            changed = changed_positions(self._sent, entries, len(entries) - RECENT_ENTRIES)
            self._sent, self._redrawn = entries, time.monotonic()
            self.bridge.tell(
                {
                    "op": "panel",
                    "session": self.session.record.place.jupyter_session,
                    "reset": reset,
                    "entries": [entry for position in changed if (entry := shown(entries[position], position))],
                    "activity": {"text": activity.text, "share": activity.share} if activity else None,
                    "streamed": safe_markdown(activity.streamed) if activity else "",
                    "gate": self._shown_gate(),
                    "can_undo": not activity and bool(undoable(entries)),
                    "can_continue": self.session.conversation.can_continue,
                    "unheard": [{"id": key, "text": text} for key, text in self.session.inbox.unheard.items()],
                    "side": list(self.side.values()),
                    "setup": setup,
                }
            )

    def _shown_gate(self) -> protocol.Gate | None:
        if self._gate is None:
            return None
        gate_id, gate = self._gate
        return {
            "id": gate_id,
            "kind": gate.kind,
            "question": gate.question,
            "subject": gate.subject,
            "first_code": gate.first_code,
            "actions": list(gate.actions),
            "problem": self._gate_problem,
            "options": list(gate.options),
            "changes": [
                protocol.Proposal(
                    op=c.op, cell=c.cell, kind=c.kind, before=c.before, after=c.after, below=c.below, title=c.title
                )
                for c in gate.changes
            ],
            "proof": list(gate.proof),
        }

    def _setup(self) -> protocol.Setup:
        usage = self.session.usage
        setup = protocol.Setup(
            model="", models=[], providers=[], hitl="none", problem="", usage=str(usage) * bool(usage.total_tokens)
        )
        try:
            chosen, variables = self.session.settings(), credentials.variables()
            offered = [p for p in PROVIDERS.values() if p.default_model and key_variable_of(p, variables)]
            models = [f"{p.name}/{p.default_model}" for p in offered if not chosen.base_url]
            setup["providers"] = sign_in.providers(variables)
            setup["hitl"], setup["model"] = chosen.hitl, chosen.model or ""
            setup["models"] = models + ["local"] * local.is_installed()
            endpoint = endpoint_of(chosen)
            setup["model"] = "local" if endpoint.model == local.DEFAULT_SOURCE else chosen.model or endpoint.name
        except AgentError as problem:
            setup["problem"] = str(problem)
        return setup
