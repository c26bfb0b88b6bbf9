"""Figures that no output holds, but that one step of arithmetic makes from numbers which the answer speaks of.

They are weighed like printed ones: the more results could be meant, the more digits must agree.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

from ..figures import Figure
from .printed import Printed
from .terms import HINT
from .words import LEAD, Words

OPERANDS = 24
LONGEST_SUM = 30
UNSAID = 0.1
"""The weight of an operation that no word points to."""
UNDERIVED = 0.6
"""The weight of the figure being none of these results."""


class Result(NamedTuple):
    operation: str
    """The glossary's entry for the words that point to it."""
    value: float
    operands: list[Printed]


def best_result(
    figure: Figure, words: Words, present: Mapping[Printed, float], written: Mapping[Printed, float]
) -> tuple[Result, float] | None:
    """With its odds. `present` is how surely each number is spoken of; `written` has the quoted ones as rounded."""
    ties = {name: words.tie(name) for name in ("upward", "downward", "gap", "ratio", "sum", "proportion")}
    ties["gap"] = max(ties["gap"], ties["upward"], ties["downward"])
    ties["proportion"] = max(ties["proportion"], LEAD * HINT * figure.is_percent)
    cues = {name: max(UNSAID, (tie / max(LEAD * HINT, *ties.values())) ** 2) for name, tie in ties.items()}
    operands = sorted((number for number in present if number.value), key=present.__getitem__, reverse=True)[:OPERANDS]
    near: dict[float, float] = defaultdict(float)
    best: tuple[float, Result | None] = 0, None
    for result in [*_of_pairs(operands, written, figure), *_of_lines(operands, figure)]:
        surest, *others = sorted((present.get(operand, 0) for operand in result.operands), reverse=True)
        weight = cues[result.operation] * (surest * min(others, default=1)) ** 2
        distance = abs(result.value / figure.scale - abs(figure.value))
        if distance <= figure.reach:
            step = (result.value / figure.scale + figure.margin) // (2 * figure.margin)
            near[step] = max(near[step], weight)
        if distance <= figure.margin * (1 + 1e-9) and weight > best[0]:
            best = weight, result
    weight, found = best
    return (found, weight / (sum(near.values()) + UNDERIVED) * figure.reach / figure.margin) if found else None


def _of_pairs(operands: list[Printed], written: Mapping[Printed, float], figure: Figure) -> Iterator[Result]:
    """Two numbers go together if they share a row or a column, or if the answer quotes both."""
    for pair in combinations(operands, 2):
        high, low = sorted(pair, key=lambda number: -abs(number.value))
        is_pair = high.block is low.block and sum(a != b for a, b in zip(high.labels, low.labels, strict=True)) <= 1
        if not is_pair and not (high in written and low in written):
            continue
        is_one_kind = high.column == low.column or (is_pair and abs(high.value) < 3 * abs(low.value))
        both = [high, low]
        for a, b in {(high.value, low.value), (written.get(high, high.value), written.get(low, low.value))}:
            if not figure.is_percent:
                yield Result("ratio", a / b, both)
            elif _is_amount(high) and _is_amount(low):
                yield Result("proportion", 100 * b / a, both)
            if figure.is_percent and not figure.is_points and is_one_kind:
                yield Result("upward", 100 * (a / b - 1), both)
                yield Result("downward", 100 * (1 - b / a), both)
            if is_one_kind:
                yield Result("gap", abs(a - b) * _unit(high, figure), both)
                yield Result("sum", abs(a + b) * _unit(high, figure), both)


def _of_lines(operands: list[Printed], figure: Figure) -> Iterator[Result]:
    """A number's share of its column, and the column's sum down to it."""
    for number in operands:
        parts = list(number.block.siblings(number, len(number.row) - 1).terms)
        if not 1 < len(parts) <= LONGEST_SUM or any(part.is_statistic or part.value < 0 for part in parts):
            continue
        whole = sum(part.value for part in parts)
        if figure.is_percent and _is_amount(number) and abs(whole - 100) > 0.5:
            yield Result("proportion", 100 * number.value / whole, [number])
        if len(summed := parts[: parts.index(number) + 1]) > 2:
            total = sum(part.value for part in summed) * _unit(number, figure)
            yield Result("sum", total, summed)


def _is_amount(number: Printed) -> bool:
    return number.value >= 1 and not number.is_statistic and not number.token.endswith("%")


def _unit(operand: Printed, figure: Figure) -> float:
    """What turns a sum or a difference of its like into the figure's unit; 0 if nothing does."""
    if not figure.is_percent and not figure.is_points:
        return 1
    if abs(operand.value) <= 1 and not operand.token.endswith("%"):
        return 100
    return figure.is_points or (abs(operand.value) <= 100 and not operand.token.isdigit())
