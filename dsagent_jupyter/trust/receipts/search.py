"""Which printed number one figure was copied from, and the odds that it was copied rather than made up.

Every number of about the figure's size gets a weight: how likely it is that the words speak of it. The odds grow with
the share of that weight which lies on numbers that round to the figure, and with the figure's digits.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from ..figures import Figure
from .derived import best_result
from .evidence import Evidence
from .glossary import PLAIN, STATISTICS
from .printed import Block, Printed
from .swaps import fits_better, is_swapped
from .terms import terms_of
from .words import TOPIC, Words

# Weights, where a number that is printed alone has 1.
UNPRINTED = 0.3
"""Of the words being about something that no output shows."""
NAMED = 4
"""Of a label that the figure's own words name."""
FOLLOWS = 1
"""Of a label that a figure nearby stands under. That needs no knowledge of the answer's language."""
USUAL = 0.7
"""Of a label that goes without saying, such as a mean or a count."""
RARE = 0.1
MIX_UP = 0.25
"""What a number counts against the figure when it is the likeliest to round to it, under the wrong label."""
LIKELIEST = 8
SAMPLE = 60
"""Of more numbers than this in one output, every n-th stands for the others."""
RECENT_OUTPUTS = 8
SMALL_OUTPUT = 300
"""Only recent outputs with no more numbers than this offer operands that the answer does not quote."""


class Match(NamedTuple):
    source: Evidence
    number: Printed
    odds: float
    is_derived: bool = False


class _Candidate(NamedTuple):
    source: Evidence
    number: Printed
    fit: float
    """How well its form fits the figure's."""


class Search:
    """`others` are the matches of the figures around this one, as far as known, by how many figures away each is."""

    def __init__(self, figure: Figure, words: Words, evidence: Sequence[Evidence], asked: str) -> None:
        self.figure, self._words, self._evidence, self._asked = figure, words, evidence[::-1], asked
        self._naming = cache(lambda label: words.names(terms_of(label)))
        self._matches = list(self._between(*figure.range))
        self._is_mixed_up = False

    def copied(self, others: Mapping[int, Match]) -> Match | None:
        nearby, quoted = _nearby(others), {match.number for match in others.values()}
        for source, number, _ in self._matches:
            is_the_result = source is self._evidence[0] and source.computed == [number] and not any(number.row)
            if is_the_result or (number.is_label and self._names_that_row(number, nearby)):
                return Match(source, number, float("inf"))
        if not (matches := [match for match in self._matches if not match.number.is_label]):
            return None
        side = cache(lambda block, labels, of_row: self._side(block, labels, of_row, nearby))
        weights = {
            n: fit * self._topics[n.block] * side(n.block, n.row, True) * side(n.block, n.column, False)
            for _, n, fit in self._near
        }
        matches = sorted(matches, key=lambda match: -weights[match.number])[:LIKELIEST]
        previous = others[-1].number if -1 in others else None
        sound = [match for match in matches if not is_swapped(match.number, self._words, quoted, previous)]
        self._is_mixed_up = len(sound) < len(matches)
        if not sound:
            return None
        matched = {match.number for match in self._matches}
        rivals = [near for near in self._near if near.number not in matched and near.number not in quoted]
        if rivals and self._is_outdone(sound[0], max(rivals, key=lambda rival: weights[rival.number])):
            return None
        low, high = self.figure.range
        all_near = sum(weights[near.number] for near in [*rivals, *matches]) + UNPRINTED
        by_luck = all_near * max(high - low, self.figure.margin) / (2 * self.figure.reach)
        by_mix_up = 0 if matches[0] in sound else MIX_UP * weights[matches[0].number]
        return Match(*sound[0][:2], sum(weights[match.number] for match in sound) / (by_luck + by_mix_up))

    def derived(self, others: Mapping[int, Match], written: Mapping[Printed, float]) -> Match | None:
        if self._is_mixed_up and self.figure.reach > 40 * self.figure.margin:  # So many digits were copied.
            return None
        nearby = _nearby(others)
        side = cache(lambda block, labels, of_row: min(1, self._side(block, labels, of_row, nearby) / 2))
        recent = [source for source in self._evidence[:RECENT_OUTPUTS] if not source.is_a_glimpse]
        sources, present = dict[Printed, Evidence](), dict[Printed, float]()
        for source in (source for source in recent if len(source.computed) <= SMALL_OUTPUT):
            for n in (number for number in source.computed if not number.is_label):
                sources[n], present[n] = source, USUAL * side(n.block, n.row, True) * side(n.block, n.column, False)
        for distance, (source, n, *_) in others.items():
            sources[n], present[n] = source, max(present.get(n, 0), 0.5, min(1, 1.2 - abs(distance) / 10))
        if not (found := best_result(self.figure, self._words, present, written)):
            return None
        result, odds = found
        operand = max(result.operands, key=lambda number: present.get(number, 0))
        return Match(sources[operand], operand, odds, is_derived=True)

    @cached_property
    def _near(self) -> list[_Candidate]:
        (low, high), value, reach = self.figure.range, self.figure.value, self.figure.reach
        near = [*self._between(min(low, value - reach), max(high, value + reach), SAMPLE), *self._matches]
        return [candidate for candidate in near if not candidate.number.is_label]

    def _between(self, low: float, high: float, sample: int = 10**9) -> Iterator[_Candidate]:
        """The numbers in a range of the figure's unit."""
        figure = self.figure
        signs = (1, -1) if not figure.is_signed and self._words.speak_of_a_fall(figure.is_change) else (1,)
        other = 0.01 if figure.is_percent or figure.is_points else 100 if abs(figure.value) <= 1 else figure.scale
        for source in self._evidence:
            is_scaled = source.counts_in(figure.scale, self._asked)
            for unit in {figure.scale, figure.scale * figure.or_times, other, 1 if is_scaled else other}:
                for sign in signs:
                    numbers = source.between(*sorted((sign * low * unit, sign * high * unit)))
                    step = 1 + len(numbers) // sample
                    for number in numbers[::step]:
                        if fit := self._fit(source, number, unit):
                            yield _Candidate(source, number, fit * step)

    def _fit(self, source: Evidence, number: Printed, unit: float) -> float:
        has_percent, has_point = number.token.endswith("%"), not number.token.lstrip("-").isdigit()
        if unit == 100:
            return has_percent
        if unit == 0.01:
            return has_point and not has_percent
        if self.figure.is_percent and not has_percent:
            return 1 if source.has_percentages else RARE * (1 + has_point)
        return has_point or not self.figure.is_p_bound

    def _side(self, block: Block, labels: tuple[str, ...], of_row: bool, nearby: Sequence[Printed]) -> float:
        """The weight of a row or a column. Unless something speaks for one, they share a weight of 1."""
        if not labels:
            return 1
        terms = terms_of(*labels)
        size = block.shape[not of_row] if any(labels) else len(block.numbers) ** 0.5
        follows = any(
            labels == (other.row if of_row else other.column) or (other.block is block and block.shape[1] == 1)
            for other in nearby
        )
        named = sum(map(self._naming, labels)) / len(labels)
        if size > 2 and terms and terms <= STATISTICS - PLAIN:  # One of many is named in its sentence, if meant.
            return RARE * (1 / size + follows) + NAMED * named**2 * (named > TOPIC)
        return (USUAL if terms and terms <= PLAIN else 1 / size) + NAMED * named**2 + FOLLOWS * follows

    @cached_property
    def _topics(self) -> dict[Block, float]:
        """The weight of each block. Of those with the same labels, most goes to the best named, or else the last."""
        sources = {number.block: source for source, number, _ in self._near}
        tie = cache(self._words.tie)
        named = {block: sum(sorted(map(tie, source.subject_of(block)))[-3:]) / 3 for block, source in sources.items()}
        seen, weights = Counter[object](), {}
        for block in sorted(named, key=lambda block: -named[block]):
            seen[form := block.form or block] += 1
            weights[block] = (1 + 2 * named[block]) / seen[form] ** 2 / (3 if sources[block].is_a_glimpse else 1)
        return weights

    def _is_outdone(self, match: _Candidate, rival: _Candidate) -> bool:
        ours, theirs = (source.subject_of(number.block) for source, number, _ in (match, rival))
        return fits_better(rival.number, theirs, match.number, ours, self._words)

    def _names_that_row(self, number: Printed, nearby: Sequence[Printed]) -> bool:
        label, kind = number.row
        is_meant = len(label) > 2 or self._naming(kind) > TOPIC or any(label in other.row for other in nearby)
        return number.value == self.figure.value and not self.figure.is_percent and is_meant


def _nearby(others: Mapping[int, Match]) -> list[Printed]:
    return [match.number for distance, match in others.items() if abs(distance) <= 3]
