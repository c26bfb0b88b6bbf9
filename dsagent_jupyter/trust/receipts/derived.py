"""What one step of arithmetic makes from the numbers that a figure's words speak of, and from their totals."""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import combinations, islice
from math import copysign
from typing import NamedTuple

from ..figures import Figure
from .clues import Clues, clues
from .printed import Printed
from .words import Words

PAIRED = 12
"""So many unquoted numbers are combined with each other, and three times as many with their rows and columns."""
LONGEST_SUM = 30
_CUES = {"gap": ("gap", "upward", "downward"), "excess": ("upward", "downward"), "rest": ("non", "downward")}
"""The glossary's entries for the words that point to an operation, where it has none of its own."""
_Made = Iterator[tuple[str, str, float]]
"""Results, each after its operation and how its operands are related."""


class _Operand(NamedTuple):
    value: float
    number: Printed
    """Itself, or the likeliest of its parts."""
    clues: Clues
    written: float = 0
    parts: list[Printed] | None = None


def results(
    words: Words, scores: Mapping[Printed, float], quoted: Mapping[Printed, tuple[float, Words]]
) -> Iterator[tuple[float, Printed, Clues]]:
    """Those of about the figure's size, in its unit, each with a number to cite. `scores` is how much each is meant."""
    figure, best = words.figure, max(scores.values(), default=0)

    @cache
    def operand(number: Printed) -> _Operand:
        written, its_words = quoted.get(number, (0, None))
        role = "other" if not its_words else "beside" if its_words.sentence == words.sentence else "quoted"
        found = clues(
            operand_meant=max(-8, scores[number] - best), operand_statistic=number.is_statistic and not written
        )
        return _Operand(number.value, number, found + clues(**{f"operand_{role}": 1}), written)

    @cache
    def step(operation: str, kind: str) -> Clues:
        cue, its_own = max(map(words.tie, _CUES.get(operation, (operation,)))), {operation: 1, operation + kind: 1}
        return clues(derived=1, best_meant=max(-4, min(8, best)), cued=cue, apart=kind == "_apart", **its_own)

    ranked = list(map(operand, sorted(scores, key=lambda n: (n not in quoted, -scores[n]))[: len(quoted) + 3 * PAIRED]))
    likely, totals = ranked[: len(quoted) + PAIRED], list(_totals(ranked))
    unpaired = scores.keys() - {one.number for one in likely}
    groups: list[tuple[_Operand, ...]] = [(one,) for one in ranked + totals]
    groups += combinations([*likely, *islice(totals, PAIRED // 2)], 2)
    groups += [(total, operand(part)) for total in totals for part in total.parts or () if part in scores]
    for one in likely:
        groups += [(one, operand(n)) for line in one.number.lines if len(line) < 7 for n in line if n in unpaired]
    low, high = ((abs(figure.value) + way * figure.reach) * figure.scale for way in (-1, 1))
    for group in groups:
        used = sorted(group, key=lambda one: -abs(one.value))
        for operation, kind, value in _of_two(used[0], used[1], figure) if used[1:] else _of_one(used[0], figure):
            if value and low <= value <= high:
                found = sum([one.clues for one in used], step(operation, kind))
                yield copysign(value / figure.scale, figure.value), used[0].number, found


def _totals(operands: list[_Operand]) -> Iterator[_Operand]:
    """Of their rows and columns. Each is as likely to be meant as the first of its parts."""
    seen = set()
    for one, line in ((operand, its) for operand in operands for its in operand.number.lines):
        if id(line) not in seen and _adds_up(line):
            seen.add(id(line))
            kind = clues(of_total=1, total_of_row=line[0].row == line[1].row, total_of_rates=not _is_amount(one))
            yield _Operand(sum(part.value for part in line), one.number, one.clues + kind, parts=line)


def _of_one(one: _Operand, figure: Figure) -> _Made:
    """A total, a column's sum down to a number, or by how much a ratio or a share differs from 1."""
    unit, column = _unit(one.number, figure), one.number.lines[len(one.number.row) - 1]
    if one.parts:
        yield "sum", "_of_all", one.value * unit
    elif _adds_up(column) and 1 < (place := column.index(one.number)) < len(column) - 1:
        yield "sum", "_so_far", sum(part.value for part in column[: place + 1]) * unit
    if figure.is_percent and not one.parts and 0 < one.value < 3 and not one.value.is_integer():
        yield "excess" if one.value > 1 else "rest", "", 100 * abs(one.value - 1)


def _of_two(high: _Operand, low: _Operand, figure: Figure) -> _Made:
    if not low.parts and low.number in (high.parts or ()):
        kind = "_of_whole"
    elif not high.parts and not low.parts and high.number.differs_from(low.number) == 1:
        kind = "_in_column" if high.number.column == low.number.column else "_in_row"
    elif high.written or low.written:
        kind = "_apart"
    else:
        return
    is_alike, is_quoted = kind == "_in_column" or abs(high.value) < 5 * abs(low.value), high.written and low.written
    for a, b in {(high.value, low.value), *[(high.written, low.written)] * bool(is_quoted)}:
        if not figure.is_percent:
            yield from [("ratio", kind, abs(a / b)), ("fraction", "", abs(b / a) * (kind != "_apart"))]
        elif _is_amount(high) and _is_amount(low):
            yield "proportion", kind, 100 * b / a
            yield from (("proportion", "_of_both", 100 * part / (a + b)) for part in (a, b) if is_quoted)
        if figure.is_percent and not figure.is_points and is_alike:
            yield from [("upward", kind, 100 * (a / b - 1)), ("downward", kind, 100 * (1 - b / a))]
        if (is_alike or is_quoted or kind != "_apart") and (unit := _unit(high.number, figure)):
            yield from [("gap", kind, abs(a - b) * unit), ("sum", kind, abs(a + b) * unit)]


def _adds_up(line: list[Printed]) -> bool:
    return 1 < len(line) <= LONGEST_SUM and all(
        n.value >= 0 and not n.is_statistic and "All" not in n.labels for n in line
    )


def _is_amount(operand: _Operand) -> bool:
    return operand.number.value >= 1 and not operand.number.token.endswith("%")


def _unit(operand: Printed, figure: Figure) -> float:
    """What turns a sum or a difference of its like into the figure's unit; 0 if nothing does."""
    if not figure.is_percent and not figure.is_points:
        return 1
    if abs(operand.value) <= 1 and not operand.token.endswith("%"):
        return 100
    return figure.is_points or (abs(operand.value) <= 100 and not operand.token.isdigit())
