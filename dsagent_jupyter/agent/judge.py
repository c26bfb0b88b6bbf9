"""Turns the model's words into an answer, and decides whether that may stand."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from ..analysis.reader import effects_of
from ..domain.answering.answers import Answer
from ..domain.answering.markdown import image_targets
from ..domain.answering.receipt import Filled, Receipt
from ..domain.outcome import Ending, TurnEnded
from ..domain.text import one_line
from ..trust import fields, receipts
from ..trust.figures import figures_in
from ..trust.receipts import Evidence
from . import prompts
from .requests import FillFields, FindOutdated, FindPlots, ReadText, Steps
from .tools.context import ToolContext

MAX_SENT_BACK = 2
_ASKS = re.compile(r"[?\uff1f\u061f][\s*_)]*$")
_FENCED_JSON = re.compile(r"^```(?:json)?\s*\n(.*?)\n\s*```", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Objection:
    for_model: str
    for_user: str


class Judge:
    def __init__(self, context: ToolContext) -> None:
        self._context = context
        self._task = context.task
        self._sent_back: Counter[str] = Counter()

    def remark(self, words: str) -> Steps[Answer]:
        """What the model says between steps. It is filled in and marked like an answer, but never sent back."""
        if not self._task.role.needs_receipts:
            return Answer(words)
        found = fields.fields_in(words)
        text, computed = fields.filled_in(words, found, (yield from self._values(found)))
        return Answer(text, (yield from self._receipts(text, computed)), words=words)

    def consider(self, words: str) -> Steps[Answer | Objection]:
        task, plan = self._task, self._context.conversation.plan
        is_pending = bool(plan and plan.pending) and not task.ask_only
        lacks_out = task.out and task.out not in self._context.assigned
        if (is_pending or lacks_out or task.output) and task.role.job == "analyst" and _ASKS.search(words[-20:]):
            return replace((yield from self.remark(words)), is_question=True)
        if plan and is_pending:
            titles = ", ".join(f'"{title}"' for title in plan.pending)
            return self._must(
                prompts.STEPS_PENDING.format(titles=titles), f"the model answered with {titles} still to do"
            )
        if lacks_out:
            return self._must(
                prompts.OUT_MISSING.format(name=task.out), f"the model answered without assigning `{task.out}`"
            )
        if task.output:
            words = fenced[1] if (fenced := _FENCED_JSON.search(words)) else words.strip()
        found = fields.fields_in(words, is_json=bool(task.output)) if task.role.needs_receipts else []
        values = yield from self._values(found)
        if any(value.error for value in values):
            return self._must(self._about_faults(found, values), "a figure of the answer could not be filled in")
        answer = yield from (self._typed if task.output else self._in_words)(words, found, values)
        if isinstance(answer, Objection) or not task.role.needs_receipts:
            return answer
        in_files = yield from self._unbacked_in_files()
        if (answer.unverified or in_files) and not task.ask_only and not self._sent_back["figures"]:
            self._sent_back["figures"] += 1
            named = [*answer.unverified, *(f"{figure} in {path}" for path in in_files for figure in in_files[path])]
            figures = ", ".join(named[:20])
            return Objection(prompts.UNBACKED.format(figures=figures), f"no output shows {figures}")
        warnings = (f"⚠ No output shows these figures in {path}: {', '.join(in_files[path])}." for path in in_files)
        return replace(answer, warnings=tuple(warnings))

    def _in_words(self, words: str, found: list[fields.Field], values: list[Filled]) -> Steps[Answer | Objection]:
        if not self._task.role.needs_receipts:
            return Answer(words, words=words)
        text, computed = fields.filled_in(words, found, values)
        targets = image_targets(words)
        images: list[str] = (yield FindPlots(tuple(targets))) if targets else []
        plots = {target: image for target, image in zip(targets, images, strict=True) if image}
        return Answer(text, (yield from self._receipts(text, computed)), words=words, plots=plots)

    def _typed(self, words: str, found: list[fields.Field], values: list[Filled]) -> Steps[Answer | Objection]:
        assert self._task.output
        problems: list[str] = []
        for text in fields.filled_json(words, found, values):
            try:
                output: Any = self._task.output.parse(text)
            except ValueError as error:
                problems.append(str(error))
                continue
            # Only the digits that the model typed are in doubt, and their places in JSON are never marked.
            typed, computed = fields.filled_in(words, found, values)
            checked = (yield from self._receipts(typed, computed)) if self._task.role.needs_receipts else ()
            return Answer(text, checked, output, words=words)
        problem = re.sub(r"For further information.*", "", problems[0])
        if found and not self._task.shares_values:
            problem = "A field's value does not fit."
        return self._must(
            prompts.OUTPUT_INVALID.format(problem=one_line(problem, 600)), "the answer did not fit the output type"
        )

    def _values(self, found: list[fields.Field]) -> Steps[list[Filled]]:
        sound = tuple((field.expression, field.spec) for field in found if not field.fault)
        values = iter((yield FillFields(sound)) if sound else ())
        return [Filled(error=field.fault) if field.fault else next(values) for field in found]

    def _about_faults(self, found: list[fields.Field], values: list[Filled]) -> str:
        faults = {
            f"{{{{{field.text}}}}}: {field.fault or self._context.sharing.error(one_line(value.error, 200))}": None
            for field, value in zip(found, values, strict=True)
            if value.error
        }
        return prompts.FIELDS_FAILED.format(faults="\n".join(list(faults)[:10]))

    def _receipts(self, text: str, computed: list[Receipt]) -> Steps[tuple[Receipt, ...]]:
        """Those of the fields, and of the digits that the model typed beside them."""
        if not any(figures_in(receipts.without_fields(text, computed))):
            return tuple(computed)
        typed = receipts.check(text, self._asked(), (yield from self._evidence()), computed)
        return tuple(sorted([*computed, *typed], key=lambda receipt: receipt.start))

    def _unbacked_in_files(self) -> Steps[dict[str, list[str]]]:
        """In the Markdown files that the steps wrote. What their code filled in needs no receipt."""
        context, found = self._context, {}
        for path in context.markdown_files:
            typed = "\n".join(text for source in context.evidence for text in effects_of(source.code).texts)
            checked = yield from self._receipts((yield ReadText(path)), [])
            unbacked = (receipt.figure for receipt in checked if not receipt.is_backed)
            if figures := [
                f for f in dict.fromkeys(unbacked) if re.search(rf"(?<![\d.]){re.escape(f)}(?!\.?\d)", typed)
            ]:
                found[path] = figures
        return found

    def _asked(self) -> str:
        task = self._task
        said = (m.text or m.note for m in self._context.conversation.messages if m.is_request or m.is_feedback)
        return "\n".join([*task.facts, *(said if task.users_words is None else [task.users_words])])

    def _evidence(self) -> Steps[list[Evidence]]:
        """Of earlier turns, only the outputs whose variables are still as they were."""
        context = self._context
        earlier = tuple(source.cell for source in self._task.evidence if source.cell)
        is_one_piece_of_work = self._task.role.job != "analyst"
        outdated = set((yield FindOutdated(earlier, is_one_piece_of_work)) if earlier else ())
        sizes = [
            f"{name}: {variable.summary}" + f", {len(variable.columns)} columns" * bool(variable.columns)
            for name, variable in context.conversation.variables.items()
            if "rows" in variable.summary or "shape" in variable.summary
        ]
        past = len(self._task.evidence)
        standing = [source for source in context.evidence[:past] if source.cell not in outdated]
        return [Evidence("\n".join(sizes)), *standing, *context.evidence[past:]]

    def _must(self, for_model: str, for_user: str) -> Objection:
        if self._sent_back["rules"] == MAX_SENT_BACK:
            raise TurnEnded(Ending.INCOMPLETE, f"Incomplete: {for_user}; try again, or rephrase.")
        self._sent_back["rules"] += 1
        return Objection(for_model, for_user)
