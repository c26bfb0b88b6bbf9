"""The plan: a checklist that the model sets and the user may edit."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

Status = Literal["pending", "done", "skipped"]

_MARKS: dict[Status, str] = {"pending": " ", "done": "x", "skipped": "-"}
_STATUS_OF_MARK = {mark: status for status, mark in _MARKS.items()}
_LINE = re.compile(r"\s*(?:(?:\d+[.)]|[-*•])(?:\s+|$))?(?:\[(?P<mark>[ xX-]?)\](?:\s+|$))?(?P<title>.*)")


@dataclass(frozen=True)
class PlanStep:
    title: str
    status: Status = "pending"


@dataclass(frozen=True)
class Plan:
    steps: tuple[PlanStep, ...]

    @classmethod
    def from_text(cls, text: str) -> "Plan":
        """One step a line; numbers, bullets and tick boxes are optional."""
        lines = (match for line in text.splitlines() if (match := _LINE.match(line)) and match["title"].strip())
        steps = [PlanStep(m["title"].strip(), _STATUS_OF_MARK[(m["mark"] or " ").lower()]) for m in lines]
        if not steps:
            raise ValueError("A plan needs at least one step.")
        return cls(tuple(steps))

    @classmethod
    def from_json(cls, steps: Any) -> "Plan":
        if not isinstance(steps, list) or not steps:
            raise ValueError("`steps` must be a list with at least one step.")
        return cls(tuple(_step_from_json(step) for step in steps))

    @property
    def raw_text(self) -> str:
        return "\n".join(f"{n}. [{_MARKS[step.status]}] {step.title}" for n, step in enumerate(self.steps, 1))

    @property
    def pending(self) -> list[str]:
        return [step.title for step in self.steps if step.status == "pending"]

    def adds_to(self, other: "Plan") -> bool:
        return bool({step.title for step in self.steps} - {step.title for step in other.steps})

    def completed(self) -> "Plan":
        return Plan(tuple(replace(s, status="done") if s.status == "pending" else s for s in self.steps))


def _step_from_json(step: Any) -> PlanStep:
    fields = step if isinstance(step, dict) else {"title": step}
    title, status = fields.get("title"), fields.get("status", "pending")
    if not isinstance(title, str) or not title.strip() or status not in get_args(Status):
        raise ValueError("Each step needs a `title`, and a `status` of pending, done or skipped.")
    return PlanStep(" ".join(title.split()), status)
