"""An output that an answer may cite, read once."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from ..figures import numbers_in
from .printed import Block, Printed, printed_numbers
from .terms import terms_of
from .typed_numbers import typed_numbers

LONGEST_OUTPUT = 100_000
_SCALE_HINTS = {
    1e3: r"(?i)thousand|_k\b|1e3|1_?000\b",
    1e6: r"(?i)million|_mn?\b|1e6|1_?000_?000\b",
    1e9: r"(?i)billion|_bn?\b|1e9",
}


@dataclass(frozen=True)
class Evidence:
    output: str
    code: str = ""
    cell: str = ""

    @cached_property
    def _literals(self) -> tuple[set[float], set[float], list[str]]:
        return typed_numbers(self.code)

    @property
    def parameters(self) -> set[float]:
        """Numbers that the code works with, such as a threshold. Naming one claims nothing."""
        return self._literals[1]

    def subject_of(self, block: Block) -> frozenset[str]:
        """Its title and the last lines of the code tell what it is about."""
        return terms_of(block.title, self.code[-400:])

    @cached_property
    def scales(self) -> set[float]:
        return _scales_in(f"{self.code} {self.output[:2000]}")

    @cached_property
    def has_percentages(self) -> bool:
        return bool(re.search(r"(?i)\b100\b|pct|percent|rate", self.code))

    @cached_property
    def computed(self) -> list[Printed]:
        typed, _, phrases = self._literals
        text = self.output[:LONGEST_OUTPUT]
        for phrase in phrases:
            if phrase not in text:
                typed = typed | {abs(number.value) for number in numbers_in(phrase)}
            text = text.replace(phrase, re.sub(r"\d", "_", phrase))
        return [number for number in printed_numbers(text) if abs(number.value) not in typed]

    @cached_property
    def blocks(self) -> list[Block]:
        return list(dict.fromkeys(number.block for number in self.computed))

    def between(self, low: float, high: float) -> list[Printed]:
        numbers, value = self._by_value, attrgetter("value")
        return numbers[bisect_left(numbers, low, key=value) : bisect_right(numbers, high, key=value)]

    @cached_property
    def _by_value(self) -> list[Printed]:
        return sorted(self.computed, key=attrgetter("value"))


class Outputs:
    """All that an answer may cite, the latest first."""

    def __init__(self, evidence: Sequence[Evidence], asked: str) -> None:
        self.evidence = [source for source in reversed(evidence) if source.blocks]
        self.ages = {block: age for age, source in reversed([*enumerate(self.evidence)]) for block in source.blocks}
        seen, self.later_copies = Counter[object](), dict[Block, int]()
        for block in sorted(self.ages, key=self.ages.__getitem__):
            self.later_copies[block] = seen[block.form or block]
            seen[block.form or block] += 1
        self.terms = frozenset[str]().union(*(block.terms for block in self.ages))
        self.scales = _scales_in(asked[-2000:])

    def source_of(self, block: Block) -> Evidence:
        return self.evidence[self.ages[block]]


def _scales_in(text: str) -> set[float]:
    """Whether numbers may be in thousands, millions or billions."""
    return {scale for scale, hint in _SCALE_HINTS.items() if re.search(hint, text)}
