"""Receipts for figures that a model typed as digits, where it should have used fields.

Each is weighed against every number that its words could mean. It is backed if it is likelier to be copied or derived
from those than to be made up or taken from under another label.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import product

from ...domain.answering.receipt import Receipt
from ..figures import Figure, figures_in, numbers_in
from .clues import Clues, Readings
from .evidence import Evidence, Outputs
from .labels import Company
from .printed import Printed
from .search import Search
from .words import Reading

__all__ = ["Evidence", "check", "without_fields"]

QUOTED, BACKED, SURE = 0.4, 0.5, 0.8
"""From these beliefs on, a figure offers its number as an operand, has a receipt, and needs no arithmetic."""
NEIGHBOURS = 10
_IS_A_RESULT = re.compile(r"(?i)\b(?:is|was|are|were|reached|equals)[\s*]*$")
_NAMES_A_SETTING = re.compile(r"(?i)threshold|cut-?off|limit|seed|split|window|size|alpha|level|rate of|set\b|used")


def check(answer: str, asked: str, evidence: Sequence[Evidence], fields: Sequence[Receipt] = ()) -> tuple[Receipt, ...]:
    """`asked` is all that the user has written. Later evidence is preferred. `fields` have their receipts already."""
    given = {abs(value) for number in numbers_in(asked) for value in _readings(number)}
    parameters = {value for source in evidence for value in source.parameters}
    figures, outputs, receipts = list(figures_in(without_fields(answer, fields))), Outputs(evidence, asked), []
    for figure, readings in zip(figures, readings_of(figures, answer, asked, outputs), strict=True):
        before = re.split(r"[.!?]\s|\n", answer[max(0, figure.start - 60) : figure.start])[-1]
        is_result = _IS_A_RESULT.search(before) and not _NAMES_A_SETTING.search(before)
        number, _, belief = readings.best()
        found = (outputs.source_of(number.block).cell, number.token) if number and belief >= BACKED else None
        if found := found or _quoted(answer, figure, evidence):
            receipts.append(Receipt(figure.text, figure.start, figure.end, True, *found))
        elif not set(map(abs, _readings(figure))) & (given if is_result else given | parameters):
            receipts.append(Receipt(figure.text, figure.start, figure.end, False))
    return tuple(receipts)


def readings_of(figures: Sequence[Figure], answer: str, asked: str, outputs: Outputs) -> Iterator[Readings]:
    """Each figure is read in the light of those before it, then of all around it."""
    reading = Reading(answer, figures, asked[-500:].rpartition("\n")[2] or asked[-500:])
    searches = [Search(reading.words_of(figure), outputs) for figure in figures]
    quotes: dict[int, tuple[Printed, float]] = {}
    for is_final, at in product((False, True), range(len(searches))):
        around = {n: quotes[n] for n in range(at - NEIGHBOURS, at + NEIGHBOURS) if n != at and n in quotes}
        search, company = searches[at], Company({n - at: quote for n, quote in around.items()})
        if evident := search.evident(company):
            quotes.pop(at, None)
            yield from [Readings([(evident, Clues())], [])] * is_final
            continue
        readings = search.copied(company) if search.matches else Readings([], [])
        number, in_number, belief = readings.best()
        quotes |= {at: (number, in_number)} if number else {}
        if is_final and belief < SURE:
            quoted = {
                its: (searches[n].matches[its], searches[n].words) for n, (its, b) in around.items() if b > QUOTED
            }
            if (derived := search.derived(company, quoted)).honest and not search.matches:
                readings = search.copied(company)
            readings = Readings(readings.honest + derived.honest, readings.wrong + derived.wrong)
        yield from [readings] * is_final


def without_fields(answer: str, fields: Sequence[Receipt]) -> str:
    for field in fields:
        answer = answer[: field.start] + "_" * (field.end - field.start) + answer[field.end :]
    return answer


def _quoted(answer: str, figure: Figure, evidence: Sequence[Evidence]) -> tuple[str, str] | None:
    """A whole row of an output, copied as it is, brings its labels along."""
    line = answer[answer.rfind("\n", 0, figure.start) + 1 :].partition("\n")[0].strip()
    sources = reversed(evidence) if "  " in line else ()
    return next(((s.cell, figure.text) for s in sources if line in s.output and line not in s.code), None)


def _readings(figure: Figure) -> set[float]:
    return {figure.value * figure.scale, *([round(figure.value / 100, 10)] if figure.is_percent else [])}
