"""One request, with the rules for its turn."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, Literal

from ..domain.answering.answers import Postscript
from ..domain.approvals import GATES, GateKind, HITLMode
from ..domain.execution import CellRun, DataFile
from ..domain.findings import Finding
from ..trust.receipts import Evidence
from . import prompts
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
    max_rounds: int = 30
    max_cost: float | None = None
    shares_values: bool = True
    notebook: Literal["read", "edit"] | None = None
    files: tuple[DataFile, ...] = ()
    facts: tuple[str, ...] = ()
    """What the user asked this project to remember."""
    past_work: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    """Those that earlier parts of this request have left open."""
    evidence: tuple[Evidence, ...] = ()
    """The outputs of earlier turns."""

    def stops_at(self, kind: GateKind) -> bool:
        return kind in GATES[self.hitl] & self.role.gates

    def without_memories(self, told: Collection[str]) -> "Task":
        facts, past_work = (tuple(text for text in texts if text not in told) for texts in (self.facts, self.past_work))
        return replace(self, facts=facts, past_work=past_work)

    @property
    def instructions(self) -> str:
        """Sent with the request: in the system prompt they would spoil the cache."""
        as_json = prompts.OUTPUT_TYPE if self.role.runs_code else prompts.JSON_ONLY
        lines = [
            notes.as_note(self.facts, self.past_work),
            self.note,
            "" if self.shares_values or not self.role.runs_code else prompts.SCHEMA_ONLY,
            prompts.ASK_ONLY if self.ask_only else prompts.PLAN_FIRST if self.stops_at(GateKind.PLAN) else "",
            prompts.OUT.format(name=self.out) if self.out else "",
            as_json + json.dumps(self.output.schema) if self.output else "",
        ]
        return "\n".join(line for line in lines if line)
