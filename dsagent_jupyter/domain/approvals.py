"""Where a turn waits for the user, and what the user may answer."""

import json
from dataclasses import dataclass
from enum import StrEnum

from .edits import Change
from .plan import Plan
from .text import counted, fenced


class HITLMode(StrEnum):
    NONE = "none"
    PLAN_ONLY = "plan_only"
    ON_ERROR = "on_error"
    PLAN_AND_ANSWER = "plan_and_answer"
    FULL = "full"


class GateKind(StrEnum):
    PROVIDER = "provider"
    PLAN = "plan"
    CODE = "code"
    ERROR = "error"
    ANSWER = "answer"
    CHANGE = "change"
    RISK = "risk"
    REWIND = "rewind"
    OVERWRITE = "overwrite"
    QUESTION = "question"


class Action(StrEnum):
    APPROVE = "approve"
    EDIT = "edit"
    SKIP = "skip"
    FEEDBACK = "feedback"
    REJECT = "reject"


GATES: dict[HITLMode, set[GateKind]] = {
    HITLMode.NONE: set(),
    HITLMode.PLAN_ONLY: {GateKind.PLAN},
    HITLMode.ON_ERROR: {GateKind.ERROR},
    HITLMode.PLAN_AND_ANSWER: {GateKind.PLAN, GateKind.ANSWER},
    HITLMode.FULL: {GateKind.PLAN, GateKind.CODE, GateKind.ERROR, GateKind.ANSWER},
}

_ACTIONS = {
    GateKind.PROVIDER: (Action.APPROVE, Action.REJECT),
    GateKind.PLAN: (Action.APPROVE, Action.EDIT, Action.FEEDBACK, Action.REJECT),
    GateKind.CODE: (Action.APPROVE, Action.EDIT, Action.SKIP, Action.FEEDBACK, Action.REJECT),
    GateKind.ERROR: (Action.APPROVE, Action.SKIP, Action.FEEDBACK, Action.REJECT),
    GateKind.RISK: (Action.APPROVE, Action.SKIP, Action.REJECT),
    GateKind.REWIND: (Action.APPROVE, Action.REJECT),
    GateKind.OVERWRITE: (Action.APPROVE, Action.SKIP, Action.REJECT),
    GateKind.CHANGE: (Action.APPROVE, Action.SKIP, Action.FEEDBACK, Action.REJECT),
    GateKind.ANSWER: (Action.APPROVE, Action.FEEDBACK, Action.REJECT),
    GateKind.QUESTION: (Action.FEEDBACK, Action.SKIP, Action.REJECT),
}

_QUESTIONS = {
    GateKind.PROVIDER: "Use this provider?",
    GateKind.PLAN: "Go ahead with this plan?",
    GateKind.CODE: "Run this code?",
    GateKind.ERROR: "The step failed. Let the agent repair it?",
    GateKind.ANSWER: "Accept this answer?",
}


@dataclass(frozen=True)
class Decision:
    action: Action
    text: str = ""
    """The edited plan or code, the feedback, or the reason for a rejection."""
    aside: str = ""
    """What stood in the gate's other box: the editor's text with feedback, and otherwise the feedback."""
    declined: tuple[int, ...] = ()
    """The positions of the changes that an approval leaves out."""


@dataclass(frozen=True)
class Gate:
    kind: GateKind
    subject: str
    """What is to be judged: the plan, code, error, answer, diff, risk or question."""
    first_code: str = ""
    """The code that waits behind a plan which the model did not write itself."""
    changes: tuple[Change, ...] = ()
    proof: tuple[str, ...] = ()
    """Whether the notebook gives the same results after the changes, the verdict first."""
    options: tuple[str, ...] = ()
    """Answers to a question. Any other text will do too."""
    tool: str = ""
    """The tool that is to be called; the subject is then its arguments."""

    @property
    def question(self) -> str:
        if self.kind is GateKind.RISK:
            return f"This step {self.subject}. Allow it?"
        if self.kind is GateKind.QUESTION:
            return self.subject
        if self.kind is GateKind.CHANGE:
            if len(self.changes) == 1 and self.changes[0].op in ("replace", "file"):
                return f"Change {'your cell' if self.changes[0].op == 'replace' else 'this file'} like this?"
            return f"Make {counted(len(self.changes), 'change')} to your notebook?"
        if self.kind in (GateKind.REWIND, GateKind.OVERWRITE):
            return f"{self.subject} Go ahead?"
        return f"Call {self.tool} with these arguments?" if self.tool else _QUESTIONS[self.kind]

    @property
    def actions(self) -> tuple[Action, ...]:
        return _ACTIONS[self.kind]

    def checked(self, decision: Decision) -> Decision:
        """The decision as the loop takes it. Raises ValueError if it does not fit this gate."""
        if decision.action not in self.actions:
            raise ValueError(f"The {self.kind} gate takes {', '.join(self.actions)}; not {decision.action}.")
        if decision.action is Action.FEEDBACK and not decision.text.strip():
            raise ValueError(f"Write your {'answer' if self.kind is GateKind.QUESTION else 'feedback'} first.")
        if decision.action is Action.APPROVE and self.changes and set(decision.declined) >= {*range(len(self.changes))}:
            return Decision(Action.SKIP, aside=decision.aside)
        if decision.action is Action.FEEDBACK and decision.aside.strip() not in ("", self.subject.strip()):
            return Decision(Action.FEEDBACK, f"{decision.text}\nI had changed it to:\n{fenced(decision.aside, '')}")
        if decision.action is Action.EDIT:
            if decision.text.strip() == self.subject.strip():
                return Decision(Action.APPROVE, aside=decision.aside)
            if not decision.text.strip():
                raise ValueError(f"The {self.kind} is empty; write it, or reject it.")
            if self.kind is GateKind.PLAN:
                Plan.from_text(decision.text)
            if self.tool and not isinstance(json.loads(decision.text), dict):
                raise ValueError("The arguments must be a JSON object.")
        return decision
