"""Passing a gate: what every gate has in common."""

from dataclasses import dataclass

from ..domain.answering.answers import Answer
from ..domain.approvals import Action, Decision, Gate, GateKind
from ..domain.events import Event, EventType
from ..domain.outcome import Ending, TurnEnded
from ..domain.plan import Plan
from . import prompts
from .requests import AskHuman, Steps

_AWAITING = {
    GateKind.PROVIDER: EventType.HITL_AWAITING_PROVIDER_APPROVAL,
    GateKind.PLAN: EventType.HITL_AWAITING_PLAN_APPROVAL,
    GateKind.CODE: EventType.HITL_AWAITING_CODE_APPROVAL,
    GateKind.ERROR: EventType.HITL_AWAITING_ERROR_GUIDANCE,
    GateKind.RISK: EventType.HITL_AWAITING_CODE_APPROVAL,
    GateKind.REWIND: EventType.HITL_AWAITING_CODE_APPROVAL,
    GateKind.OVERWRITE: EventType.HITL_AWAITING_CODE_APPROVAL,
    GateKind.CHANGE: EventType.HITL_AWAITING_CHANGE_APPROVAL,
    GateKind.QUESTION: EventType.HITL_AWAITING_REPLY,
    GateKind.ANSWER: EventType.HITL_AWAITING_ANSWER_APPROVAL,
}


class Rejected(TurnEnded):
    def __init__(self, kind: GateKind, reason: str) -> None:
        what = {GateKind.ERROR: "repair", GateKind.RISK: "step"}.get(kind, kind)
        remedy = "choose another with `%agent set model local`" if kind is GateKind.PROVIDER else "ask again to go on"
        super().__init__(Ending.REJECTED, f"You rejected the {what}{f' ({reason})' if reason else ''}; {remedy}.")
        self.note = prompts.REJECTED.format(kind=what, reason=reason).strip()


def pass_gate(
    gate: Gate, plan: Plan | None = None, code: str | None = None, answer: Answer | None = None
) -> Steps[Decision]:
    """The user's decision. A rejection, or nobody to ask, ends the turn instead."""
    error = gate.subject if gate.kind is GateKind.ERROR else None
    yield Event(_AWAITING[gate.kind], gate.subject, plan=plan, code=code, error=error, gate=gate, answer=answer)
    decision: Decision | None = yield AskHuman(gate)
    if decision is None and gate.kind in (GateKind.RISK, GateKind.OVERWRITE, GateKind.QUESTION, GateKind.CHANGE):
        return Decision(Action.SKIP)
    if decision is None:
        raise TurnEnded(
            Ending.UNATTENDED,
            f"The {gate.kind} gate was not answered, as there was nobody to ask; answer it, or set `hitl` to `none`.",
        )
    decision = gate.checked(decision)
    if decision.action is Action.REJECT:
        if gate.kind is GateKind.PLAN:
            yield Event(EventType.HITL_PLAN_REJECTED, decision.text, plan=plan)
        yield Event(EventType.HITL_EXECUTION_ABORTED, decision.text)
        raise Rejected(gate.kind, decision.text.strip())
    if gate.kind is GateKind.QUESTION:
        return decision
    if decision.action is Action.FEEDBACK:
        yield Event(EventType.HITL_FEEDBACK_RECEIVED, decision.text)
    elif decision.aside.strip():
        yield Event(EventType.HITL_FEEDBACK_RECEIVED, decision.aside, is_aside=True)
    return decision


@dataclass
class RiskGate:
    """For one piece of code, which pauses just before anything risky."""

    code: str
    allows_all: bool
    asks: bool = True
    ending: TurnEnded | None = None
    """A rejection waits here, since the code must unwind before the turn can end."""

    def permit(self, risk: str) -> Steps[bool]:
        if self.allows_all or not self.asks:
            return self.allows_all
        try:
            decision = yield from pass_gate(Gate(GateKind.RISK, risk), code=self.code)
        except TurnEnded as ending:
            self.ending = ending
            return False
        return decision.action is Action.APPROVE
