"""One request, with the rules for its turn."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..domain.answering.answers import Postscript
from ..domain.approvals import GATES, GateKind, HITLMode
from ..domain.cells import Pointer
from ..domain.execution import CellRun, DataFile
from ..domain.findings import Finding
from ..domain.messages import Message
from ..trust.receipts import Evidence
from . import prompts
from .inbox import Inbox
from .memory import notes
from .role import ANALYST, Role


@dataclass(frozen=True)
class OutputType:
    schema: dict[str, Any]
    parse: Callable[[str], Any]
    """From JSON. Raises ValueError."""


@dataclass(frozen=True)
class Task:
    prompt: str
    images: tuple[str, ...] = ()
    about: CellRun | None = None
    """A cell of the user's that the request is about, with its error or output."""
    pointed: tuple[Pointer, ...] = ()
    in_place: bool = False
    """It is to change the first cell that it points at."""
    is_tidy: bool = False
    note: str = ""
    """Something more that the model should know about this request."""
    ask_only: bool = False
    out: str | None = None
    output: OutputType | None = None
    allow_risky: bool = False
    role: Role = ANALYST
    is_workflow: bool = False
    users_words: str | None = None
    """All that the user has said, where the requests in the conversation are a model's."""
    headline: str = ""
    """The answer's first line, whatever the model says."""
    postscript: Postscript | None = None
    # The session fills in the rest.
    hitl: HITLMode = HITLMode.NONE
    inbox: Inbox = field(default_factory=Inbox, compare=False)
    is_attended: bool = False
    second_opinions: bool = False
    writes_one_cell: bool = False
    """The model is too small for more: it writes no plan and no words."""
    max_rounds: int = 30
    max_cost: float | None = None
    shares_values: bool = True
    notebook: Literal["read", "edit"] | None = None
    files: tuple[DataFile, ...] = ()
    facts: tuple[str, ...] = ()
    """What the user asked this project to remember."""
    past_work: tuple[str, ...] = ()
    surroundings: tuple[str, ...] = ()
    """The date, the libraries and the project's rules."""
    findings: tuple[Finding, ...] = ()
    """Those that earlier parts of this request have left open."""
    evidence: tuple[Evidence, ...] = ()
    """The outputs of earlier turns."""

    def stops_at(self, kind: GateKind) -> bool:
        return kind in GATES[self.inbox.hitl or self.hitl] & self.role.gates

    @property
    def cell_to_change(self) -> str:
        if self.notebook != "edit" or self.ask_only:
            return ""
        return self.about.id if self.about else self.pointed[0].cell if self.in_place and self.pointed else ""

    def without_what_was_told(self, messages: Sequence[Message]) -> "Task":
        told = notes.told(messages)
        news = tuple(text for text in self.surroundings if not _was_told_last(text, messages))
        facts, past_work = (tuple(text for text in texts if text not in told) for texts in (self.facts, self.past_work))
        return replace(self, facts=facts, past_work=past_work, surroundings=news)

    @property
    def instructions(self) -> str:
        """Sent with the request: in the system prompt they would spoil the cache."""
        as_json = prompts.OUTPUT_TYPE if self.role.runs_code else prompts.JSON_ONLY
        lines = [
            *(self.surroundings if self.role.runs_code else ()),
            notes.as_note(self.facts, self.past_work),
            self.note,
            "" if self.shares_values or not self.role.runs_code else prompts.SCHEMA_ONLY,
            prompts.ASK_ONLY if self.ask_only else prompts.PLAN_FIRST if self.stops_at(GateKind.PLAN) else "",
            prompts.TIDY_RULES * self.is_tidy,
            prompts.IN_PLACE * bool(self.cell_to_change),
            prompts.OUT.format(name=self.out) if self.out else "",
            as_json + json.dumps(self.output.schema) if self.output else "",
        ]
        return "\n".join(line for line in lines if line)


def tidying(wish: str) -> Task:
    return Task(f"{prompts.TIDY} {wish}".strip(), is_tidy=True)


def _was_told_last(text: str, messages: Sequence[Message]) -> bool:
    """Texts of one kind begin alike, and a later one takes the place of an earlier one."""
    opening = text[:9]
    return text in next((m.note for m in reversed(messages) if m.role == "user" and opening in m.note), "")
