"""Decides whether a reply may stand as the answer."""

import re
from collections import Counter
from dataclasses import dataclass

from ..domain.answers import Answer
from ..domain.outcome import Ending, TurnEnded
from ..domain.plan import Plan
from ..domain.text import one_line
from ..trust import receipts
from ..trust.receipts import Evidence
from . import prompts
from .task import Task

MAX_SENT_BACK = 2
_FENCED_JSON = re.compile(r"^```(?:json)?\s*\n(.*?)\n\s*```", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Objection:
    for_model: str
    for_user: str


class Judge:
    def __init__(self, task: Task) -> None:
        self.task = task
        self._sent_back: Counter[str] = Counter()

    def consider(
        self, text: str, plan: Plan | None, assigned: set[str], asked: str, evidence: list[Evidence]
    ) -> Answer | Objection:
        task, output = self.task, None
        if plan and plan.pending and not task.ask_only:
            titles = ", ".join(f'"{title}"' for title in plan.pending)
            return self._must(
                prompts.STEPS_PENDING.format(titles=titles), f"the model answered with {titles} still to do"
            )
        if task.out and task.out not in assigned:
            return self._must(
                prompts.OUT_MISSING.format(name=task.out), f"the model answered without assigning `{task.out}`"
            )
        if task.output:
            text = found[1] if (found := _FENCED_JSON.search(text)) else text.strip()
            try:
                output = task.output.parse(text)
            except ValueError as error:
                problem = one_line(re.sub(r"For further information.*", "", str(error)), 600)
                return self._must(
                    prompts.OUTPUT_INVALID.format(problem=problem), "the answer did not fit the output type"
                )
        answer = Answer(
            text, receipts.check(text, asked, evidence) if task.role.needs_receipts else (), output, words=text
        )
        if answer.unverified and not task.ask_only and not self._sent_back["figures"]:
            self._sent_back["figures"] += 1
            figures = ", ".join(answer.unverified[:20])
            return Objection(prompts.UNBACKED.format(figures=figures), f"no output shows {figures}")
        return answer

    def _must(self, for_model: str, for_user: str) -> Objection:
        if self._sent_back["rules"] == MAX_SENT_BACK:
            raise TurnEnded(Ending.INCOMPLETE, f"Incomplete: {for_user}; try again, or rephrase.")
        self._sent_back["rules"] += 1
        return Objection(for_model, for_user)
