"""Receipts for figures that a model typed as digits, where it should have used fields.

One is backed if an output holds it under a label that agrees with its sentence, or if it is too precise to match by
chance, or if one step of arithmetic makes it from such numbers. A label that its sentence contradicts never backs it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from ...domain.answering.receipt import Receipt
from ..figures import Figure, figures_in, numbers_in
from .evidence import Evidence
from .printed import Printed
from .search import Match, Search
from .words import Reading

__all__ = ["Evidence", "check", "without_fields"]

ODDS = 4
"""A backed figure is at least this many times likelier to be copied than made up."""
LIKELY = 2
"""From these odds on, a figure tells which rows and columns its neighbours speak of."""
NEIGHBOURS = 20
_IS_A_RESULT = re.compile(r"(?i)\b(?:is|was|are|were|reached|equals)[\s*]*$")
_NAMES_A_SETTING = re.compile(r"(?i)threshold|cut-?off|limit|seed|split|window|size|alpha|level|rate of|set\b|used")


def check(answer: str, asked: str, evidence: Sequence[Evidence], fields: Sequence[Receipt] = ()) -> tuple[Receipt, ...]:
    """`asked` is all that the user has written. Later evidence is preferred. `fields` have their receipts already."""
    given = {abs(value) for number in numbers_in(asked) for value in _readings(number)}
    parameters = {value for source in evidence for value in source.parameters}
    figures, receipts = list(figures_in(without_fields(answer, fields))), []
    reading = Reading(answer, figures, asked[-500:].rpartition("\n")[2] or asked[-500:])
    matches = _matches([Search(figure, reading.words_of(figure), evidence, asked) for figure in figures])
    for figure, match in zip(figures, matches, strict=True):
        before = re.split(r"[.!?]\s|\n", answer[max(0, figure.start - 60) : figure.start])[-1]
        is_result = _IS_A_RESULT.search(before) and not _NAMES_A_SETTING.search(before)
        found = (match.source.cell, match.number.token) if match and match.odds >= ODDS else None
        if found := found or _quoted(answer, figure, evidence):
            receipts.append(Receipt(figure.text, figure.start, figure.end, True, *found))
        elif not set(map(abs, _readings(figure))) & (given if is_result else given | parameters):
            receipts.append(Receipt(figure.text, figure.start, figure.end, False))
    return tuple(receipts)


def _matches(searches: list[Search]) -> list[Match | None]:
    """Each figure is read in the light of those before it, then of all others. The rest may be derived."""
    found: dict[int, Match] = {}

    def around(at: int, odds: float) -> dict[int, Match]:
        near = (n for n in range(at - NEIGHBOURS, at + NEIGHBOURS) if n != at and n in found)
        return {n - at: found[n] for n in near if found[n].odds >= odds and not found[n].is_derived}

    def in_doubt(order: Iterable[int]) -> Iterator[int]:
        return (at for at in order if at not in found or found[at].odds < ODDS)

    places = range(len(searches))
    for at in in_doubt([*places, *reversed(places)]):
        found.pop(at, None)
        if match := searches[at].copied(around(at, LIKELY)):
            found[at] = match
    for at in in_doubt(places):
        others = {n: match for n, match in around(at, ODDS).items() if not match.number.is_label}
        written = {m.number: _as_written(searches[at + n].figure, m.number) for n, m in others.items()}
        if (match := searches[at].derived(others, written)) and match.odds >= ODDS:
            found[at] = match
    return [found.get(at) for at in places]


def _as_written(figure: Figure, number: Printed) -> float:
    """The figure in the number's unit."""
    readings = (sign * value for value in (figure.value, *_readings(figure)) for sign in (1, -1))
    nearest = min(readings, key=lambda value: abs(value - number.value))
    return nearest if abs(nearest - number.value) <= abs(number.value) / 20 else number.value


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
