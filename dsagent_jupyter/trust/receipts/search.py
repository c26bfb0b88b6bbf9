"""Which printed number one figure was copied from, and the odds that it was copied rather than made up.

Every number of about the figure's size gets a weight: how likely it is that the words speak of it. The odds grow with
the share of that weight which lies on numbers that round to the figure, and with the figure's digits.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from ..figures import Figure
from .derived import best_result
from .evidence import Evidence
from .glossary import PLAIN, STATISTICS
from .printed import Block, Printed
from .swaps import fits_better, is_swapped
from .terms import HINT, terms_of
from .words import LEAD, NEAR, TOPIC, Words

UNPRINTED = 0.3
"""The weight of the words being about something that no output shows. A number printed alone has 1."""
NAMED = 4
"""What a label adds to the weight when the figure's own words name it."""
FOLLOWS = 1.0
"""What it adds when a figure nearby stands under it. That needs no knowledge of the answer's language."""
USUAL = 0.7
RARELY = 0.1
SMALL, RECENT, UNQUOTED = 300, 8, 0.7
MIX_UP = 0.25
"""What a number counts against the figure when it rounds to it under the wrong label."""
_SCALE_HINTS = {
    1e3: r"(?i)thousand|_k\b|1e3|1_?000\b",
    1e6: r"(?i)million|_mn?\b|1e6|1_?000_?000\b",
    1e9: r"(?i)billion|_bn?\b|1e9",
}
Candidate = tuple[Evidence, Printed, float]


@dataclass(frozen=True)
class Match:
    source: Evidence
    number: Printed
    odds: float
    formula: str = ""


class Search:
    def __init__(self, figure: Figure, words: Words, evidence: Sequence[Evidence], asked: str) -> None:
        self.figure, self._words, self._evidence, self._asked = figure, words, evidence[::-1], asked
        self._naming = cache(lambda label: words.names(terms_of(label)))
        self._is_mixed_up = False
        self._matches = list(self._between(*figure.range))

    def best(self, others: Sequence[Printed], nearby: Sequence[Printed], previous: Printed | None) -> Match | None:
        """Given the numbers that the answer's other figures were copied from, as far as they are known."""
        for source, number, _ in self._matches:
            if number.is_label and self._names_that_row(number, nearby):
                return Match(source, number, float("inf"))
        if not (matches := [match for match in self._matches if not match[1].is_label]):
            return None
        side = cache(lambda block, labels, of_row: self._side(block, labels, of_row, nearby))
        low, high = self.figure.range
        near = list(self._between(min(low, self.figure.value - self.figure.reach), max(high, self.figure.value + self.figure.reach)))
        topics = self._topics({number.block: source for source, number, _ in near})

        def weight(match: Candidate) -> float:
            _, n, fit = match
            return fit * topics[n.block] * side(n.block, n.row, True) * side(n.block, n.column, False)

        matches = sorted(matches, key=weight, reverse=True)[:20]
        sound = [match for match in matches if not is_swapped(match[1], self._words, others, previous)]
        self._is_mixed_up = len(sound) < len(matches)
        if not sound:
            return None
        taken = set(others)
        rivals = {m: weight(m) for m in near if not m[1].is_label and m[1] not in taken and m not in matches}
        if rivals and self._is_outdone(sound[0], max(rivals, key=rivals.__getitem__)):
            return None
        rest = sum(rivals.values()) + sum(map(weight, matches))
        by_luck = (rest + UNPRINTED) * max(high - low, self.figure.margin) / (2 * self.figure.reach)
        by_mix_up = MIX_UP * max((weight(match) for match in matches if match not in sound), default=0)
        return Match(*sound[0][:2], sum(map(weight, sound)) / (by_luck + by_mix_up))

    def derived(self, quoted: dict[Printed, tuple[float, float]], nearby: Sequence[Printed]) -> Match | None:
        """`quoted` has the numbers of the answer's other figures: how present each is here, and how it was rounded."""
        if self._is_mixed_up and self.figure.margin < self.figure.reach / 40:
            return None
        sources: dict[Block, Evidence] = {}
        present: dict[Printed, float] = {}
        blocks = {number.block for number in quoted}
        side = cache(lambda block, labels, of_row: min(1, self._side(block, labels, of_row, nearby) / 2))
        for age, source in enumerate(self._evidence):
            for n in source.computed if len(source.computed) <= SMALL else ():
                if not n.is_label and (n.block in blocks or (age < RECENT and not source.is_a_glimpse)):
                    sources[n.block] = source
                    present[n] = side(n.block, n.row, True) * side(n.block, n.column, False) * UNQUOTED
                    present[n] = max(present[n], quoted[n][0] if n in quoted else 0)
        if not (found := best_result(self.figure, self._words, present, {n: q[1] for n, q in quoted.items()})):
            return None
        result, odds = found
        return Match(sources[result.operands[0].block], result.operands[0], odds, result.formula)

    def _between(self, low: float, high: float) -> Iterator[Candidate]:
        """The numbers in a range of the figure's unit, each with how well its form fits."""
        figure, words = self.figure, self._words
        is_fall = max(words.tie("downward"), figure.is_change * NEAR * HINT) >= max(LEAD * HINT, words.tie("upward"))
        for source in self._evidence:
            for unit in self._units(source):
                for sign in (1, -1) if is_fall and not figure.is_signed else (1,):
                    for number in source.between(*sorted((sign * low * unit, sign * high * unit))):
                        if fit := self._fit(source, number, unit):
                            yield source, number, fit

    def _units(self, source: Evidence) -> set[float]:
        figure, hint = self.figure, _SCALE_HINTS.get(self.figure.scale)
        is_scaled = hint and re.search(hint, f"{self._asked[-2000:]} {source.code} {source.output[:2000]}")
        other = 0.01 if figure.is_percent or figure.is_points else 100 if abs(figure.value) <= 1 else figure.scale
        return {figure.scale, other, 1 if is_scaled else other, figure.scale * figure.or_times}

    def _fit(self, source: Evidence, number: Printed, unit: float) -> float:
        has_percent, has_point = number.token.endswith("%"), not number.token.lstrip("-").isdigit()
        if unit == 100:
            return has_percent
        if unit == 0.01:
            return has_point and not has_percent
        if self.figure.is_percent and not has_percent:
            return 1 if source.has_percentages else RARELY * (1 + has_point)
        return has_point or not self.figure.is_p_bound

    def _side(self, block: Block, labels: tuple[str, ...], of_row: bool, nearby: Sequence[Printed]) -> float:
        """The weight of a row or a column. Unless something speaks for one, they share a weight of 1."""
        if not labels:
            return 1
        terms = frozenset().union(*map(terms_of, labels))
        size = block.shape[not of_row] if any(labels) else len(block.numbers) ** 0.5
        follows = any(labels == (other.row if of_row else other.column) for other in nearby)
        follows |= not block.shape[1] > 1 and any(other.block is block for other in nearby)
        named = sum(map(self._naming, labels)) / len(labels)
        if terms and terms <= STATISTICS - PLAIN:  # Nobody reports one without naming it in that sentence.
            return RARELY * (1 / size + follows) + NAMED * named**2 * (named > TOPIC)
        return (USUAL if terms and terms <= PLAIN else 1 / size) + NAMED * named**2 + FOLLOWS * follows

    def _is_outdone(self, match: Candidate, rival: Candidate) -> bool:
        ours, theirs = (source.subject | terms_of(number.block.title) for source, number, _ in (match, rival))
        return fits_better(rival[1], theirs, match[1], ours, self._words)

    def _topics(self, blocks: dict[Block, Evidence]) -> dict[Block, float]:
        """The weight of each block. Of those with the same labels, most goes to the best named, or else the last."""
        named = {
            block: sum(sorted(map(self._words.tie, source.subject | terms_of(block.title)))[-3:]) / 3
            for block, source in blocks.items()
        }
        seen: Counter[object] = Counter()
        for block in sorted(named, key=named.__getitem__, reverse=True):
            seen[block.form or block] += 1
            named[block] = (1 + 2 * named[block]) / seen[block.form or block] ** 2 / (3 if blocks[block].is_a_glimpse else 1)
        return named

    def _names_that_row(self, number: Printed, nearby: Sequence[Printed]) -> bool:
        label, kind = number.row
        is_meant = label != number.token or len(label) > 2 or self._naming(kind) > TOPIC or any(label in n.row for n in nearby)
        return number.value == self.figure.value and not self.figure.is_percent and is_meant
