"""An output that an answer may cite, read once."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property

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

    def counts_in(self, scale: float, asked: str) -> bool:
        """Whether its numbers may be in thousands, millions or billions."""
        hint = _SCALE_HINTS.get(scale)
        return bool(hint and re.search(hint, f"{asked[-2000:]} {self.code} {self.output[:2000]}"))

    @cached_property
    def is_a_glimpse(self) -> bool:
        """Its rows are there by chance."""
        return bool(re.search(r"(?m)^(?:print\()?\w+\.(?:head|tail|sample)\(", self.code))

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

    def between(self, low: float, high: float) -> list[Printed]:
        values, numbers = self._by_value
        return numbers[bisect_left(values, low) : bisect_right(values, high)]

    @cached_property
    def _by_value(self) -> tuple[list[float], list[Printed]]:
        numbers = sorted(self.computed, key=lambda number: number.value)
        return [number.value for number in numbers], numbers
