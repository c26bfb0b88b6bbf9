"""Where a workflow stands: its stages, its criteria and what comes next. Enough to take it up again."""

import re
import time
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal

from .plan import Plan
from .text import counted

Phase = Literal["plan", "approve", "start", "code", "review", "check", "reflect", "report"]
_CRITERIA_HEADING = re.compile(r"(?im)^\W*success criteria\W*$")
_STAGES_HEADING = re.compile(r"(?im)^\W*(analysis )?stages\W*$")


class Author(StrEnum):
    """The names under which the roles speak."""

    PLAN_MAKER = "plan_maker_agent"
    PLAN_REVIEWER = "plan_reviewer_agent"
    PLAN_CONFIRMATION = "plan_review_confirmation_agent"
    PLAN_PARSER = "high_level_plan_parser"
    ORCHESTRATOR = "stage_orchestrator"
    CODER = "coding_agent"
    REVIEWER = "review_agent"
    CONFIRMATION = "implementation_review_confirmation_agent"
    CHECKER = "success_criteria_checker"
    REFLECTOR = "stage_reflector"
    SUMMARY = "summary_agent"


@dataclass(frozen=True)
class Verdict:
    approved: bool
    reason: str


@dataclass(frozen=True)
class Stage:
    title: str
    description: str = ""
    status: Literal["pending", "running", "approved", "unapproved", "skipped"] = "pending"
    verdicts: tuple[Verdict, ...] = ()
    finding: str = ""
    """What the coder said of its last attempt."""
    is_users: bool = False
    """They added it at the gate, so it runs even if every criterion is met."""

    def __str__(self) -> str:
        return f"{self.title}: {self.description}" if self.description else self.title


@dataclass(frozen=True)
class Criterion:
    text: str
    reason: str = ""
    cell: str = ""
    """The id of the cell whose output shows it, in the words of `quote`."""
    quote: str = ""
    file: str = ""

    @property
    def is_met(self) -> bool:
        return bool(self.cell or self.file)


@dataclass(frozen=True)
class Board:
    request: str
    out: str | None = None
    first_cell: int = 1
    """The number of the first step that belongs to this workflow."""
    started: float = field(default_factory=time.time)
    background: str = ""
    """What came before the request, for the roles that do not see the conversation."""
    next: Phase = "plan"
    stages: tuple[Stage, ...] = ()
    criteria: tuple[Criterion, ...] = ()
    plan_verdicts: tuple[Verdict, ...] = ()
    leftovers: tuple[str, ...] = ()
    """What stages that were turned down have left behind."""
    is_set_aside: bool = False
    """It stopped, and other requests have come since."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Board":
        def verdicts(listed: list[dict[str, Any]]) -> tuple[Verdict, ...]:
            return tuple(Verdict(**verdict) for verdict in listed)

        return replace(
            cls(**fields),
            stages=tuple(Stage(**{**stage, "verdicts": verdicts(stage["verdicts"])}) for stage in fields["stages"]),
            criteria=tuple(Criterion(**criterion) for criterion in fields["criteria"]),
            plan_verdicts=verdicts(fields["plan_verdicts"]),
            leftovers=tuple(fields["leftovers"]),
        )

    @property
    def begun(self) -> tuple[Stage, ...]:
        return tuple(stage for stage in self.stages if stage.status not in ("pending", "skipped"))

    @property
    def pending(self) -> tuple[Stage, ...]:
        return tuple(stage for stage in self.stages if stage.status == "pending")

    @property
    def stage(self) -> Stage:
        """The one that began last. Stages begin in order."""
        return self.begun[-1]

    @property
    def heading(self) -> str:
        return f"Stage {len(self.begun)}: {self.stage.title}"

    @property
    def unmet(self) -> tuple[Criterion, ...]:
        return tuple(criterion for criterion in self.criteria if not criterion.is_met)

    @property
    def unapproved(self) -> tuple[Stage, ...]:
        """Unless a later attempt under the same title was approved."""
        last = {stage.title: stage for stage in self.begun}
        return tuple(stage for stage in last.values() if stage.status in ("running", "unapproved"))

    @property
    def is_complete(self) -> bool:
        return bool(self.criteria) and not (self.unmet or self.unapproved)

    @property
    def headline(self) -> str:
        met = f"{len(self.criteria) - len(self.unmet)} of {len(self.criteria)} criteria are met"
        unapproved = f", and review did not approve {counted(len(self.unapproved), 'stage')}" * bool(self.unapproved)
        return f"**{'Completed' if self.is_complete else 'Not completed'}:** {met}{unapproved}."

    @property
    def shortfall(self) -> str:
        """A sentence each for the unmet criteria and the stages that were not approved."""
        lacking = {
            "Criteria not met": [criterion.text for criterion in self.unmet],
            "Stages not approved": [stage.title for stage in self.unapproved],
            "Stages not run": [stage.title for stage in self.pending],
        }
        quoted = {label: "; ".join(f'"{name}"' for name in names) for label, names in lacking.items()}
        return " ".join(f"{label}: {names}." for label, names in quoted.items() if names)

    @property
    def plan_text(self) -> str:
        """What is still to do, as the user approves or edits it."""
        stages = [f"{number}. {stage}" for number, stage in enumerate(self.pending, len(self.begun) + 1)]
        return "\n".join(
            ["Analysis Stages:", *stages, "", "Success Criteria:", *(f"- {c.text}" for c in self.criteria)]
        )

    def with_stage(self, **changes: Any) -> "Board":
        *earlier, stage = self.begun
        return replace(self, stages=(*earlier, replace(stage, **changes), *self.pending))

    def with_pending(self, stages: tuple[Stage, ...]) -> "Board":
        return replace(self, stages=(*self.begun, *stages))

    def with_criteria(self, texts: list[str]) -> "Board":
        as_judged = {criterion.text: criterion for criterion in self.criteria}
        return replace(
            self,
            criteria=tuple(as_judged.get(text) or Criterion(text) for text in dict.fromkeys(texts)) or self.criteria,
        )

    def edited(self, text: str) -> "Board":
        """From the user's version of `plan_text`. A part that they left empty stays as it was."""
        stages, *criteria = _CRITERIA_HEADING.split(_STAGES_HEADING.sub("", text), maxsplit=1)
        as_planned = {str(stage): stage for stage in self.pending}
        pending = [as_planned.get(line) or _stage_from(line) for line in _items(stages)]
        return self.with_pending(tuple(pending) or self.pending).with_criteria(_items("".join(criteria)))


def _stage_from(line: str) -> Stage:
    title, _, description = line.partition(": ")
    return Stage(title, description, is_users=True)


def _items(text: str) -> list[str]:
    try:
        return [step.title for step in Plan.from_text(text).steps]
    except ValueError:
        return []
