"""How much a figure's words, and the figures around it, speak of a printed number."""

from collections.abc import Mapping
from functools import cache, lru_cache
from math import log

from .clues import Clues, clues
from .evidence import Outputs
from .glossary import PLAIN, STATISTICS
from .printed import Axis, Block, Printed
from .terms import terms_of
from .words import CLOSENESS, Words

Quotes = Mapping[int, tuple[Printed, float]]
"""By how many figures away another figure is: the number that it seems to be copied from, and the belief in that."""


class Aboutness:
    """A number is spoken of if its table is, and each of its labels rather than their siblings."""

    def __init__(self, words: Words, outputs: Outputs) -> None:
        self._words, self._outputs = words, outputs
        self._own = words.own & (outputs.terms | STATISTICS) - (PLAIN - {"mean"})
        self._block, self._axis, self._labels = cache(self._of_block), cache(self._of_axis), cache(self._of_labels)

    def __call__(self, number: Printed) -> Clues:
        found = self._block(number.block) + self._labels(number.block.axes, number.labels)
        return found + clues(extreme=1, extreme_said=self._words.tie(number.extreme)) if number.extreme else found

    def _of_block(self, block: Block) -> Clues:
        subject = self._outputs.source_of(block).subject_of(block)
        unmet = self._own - subject - block.terms
        return clues(
            subject=sum(sorted(map(self._words.tie, subject))[-3:]),
            title=self._words.names(block.title),
            foreign_label=min(2, len(unmet - STATISTICS)),
            foreign_statistic=bool(unmet & STATISTICS),
            age=log(1 + self._outputs.ages[block]),
            later_copies=log(1 + self._outputs.later_copies[block]),
        )

    def _of_labels(self, axes: tuple[Axis, ...], labels: tuple[str, ...]) -> Clues:
        terms = terms_of(*labels)
        found = clues(other_statistic_said=1) if terms & STATISTICS and self._own & STATISTICS - terms else Clues()
        for axis, label in zip(axes, labels, strict=False):
            mentioned, closest = self._axis(axis)
            found += _of_label(label, len(axis), closest, *mentioned.get(label, ()))
        return found

    def _of_axis(self, axis: Axis) -> tuple[dict[str, tuple[float, str, bool]], float]:
        """For each label that is mentioned: how closely, in which zone, and whether in the figure's turn."""
        words, (place, peers, is_list) = self._words, self._words.place_among_peers
        zones = {m: words.zones[m.place] for m in words.reading.mentions(axis) if m.place in words.zones}
        in_sentence = [m for m in zones if m.is_clear and m.place in words.sentence]
        before = [m for m in zones if m.is_clear and m.place < words.figure.start]
        sides = [[m for m in in_sentence if (m in before) == way] for way in (True, False)] + [before[-peers:]]
        orders = (list({m.label: m for m in side}.values()) for side in (sides if is_list else [in_sentence]))
        in_turn = next((order[place] for order in orders if len(order) == peers > 1), None)
        if in_turn and is_list:
            zones |= dict.fromkeys(in_sentence, "lead") | {in_turn: "before"}
        ties = sorted((CLOSENESS[zone] * mention.sure, zone, mention.label) for mention, zone in zones.items())
        mentioned = {label: (tie, zone, bool(in_turn and in_turn.label == label)) for tie, zone, label in ties}
        return mentioned, ties[-1][0] if ties else 0


@lru_cache(16384)
def _of_label(label: str, among: int, closest: float, named: float = 0, zone: str = "", in_turn: bool = False) -> Clues:
    """Some labels go without saying, such as a count. A quartile does not."""
    terms = terms_of(label)
    kind = "wordless" if not terms else "plain" if terms <= PLAIN else "statistic" if terms <= STATISTICS else "name"
    return clues(
        **{f"named_{zone}": named and named / CLOSENESS[zone], f"{kind}_said": named, f"{kind}_unsaid": 1 - named},
        labels=log(among),
        labels_named=log(among) * named,
        outdone=closest - named,
        in_turn=in_turn,
        centre_unsaid=bool(terms & {"median", "coef"}) * (1 - named),
    )


class Company:
    """Neighbouring figures tend to share a row or a column, in any language, and seldom a number."""

    def __init__(self, quotes: Quotes) -> None:
        self.taken = dict(quotes.values())
        self._near = [(away, *quote) for away, quote in quotes.items() if abs(away) <= 4]
        self._side = cache(self._of_side)

    def __call__(self, number: Printed) -> Clues:
        found = self._side("row", number.row) + self._side("column", number.column)
        if not (beside := [near for near in self._near if near[1].block is number.block]):
            return found
        return found + clues(
            same_table=max([belief / abs(away) for away, _, belief in beside], default=0),
            in_line=sum([belief for away, other, belief in beside if abs(away) == 1 == number.differs_from(other)]),
        )

    def _of_side(self, side: str, labels: tuple[str, ...]) -> Clues:
        found: dict[str, float] = {}
        for away, other, belief in self._near if any(labels) else ():
            name = f"{side}_{'before' if away == -1 else 'after' if away == 1 else 'nearby'}"
            found[name] = max(found.get(name, 0), belief * len({*labels} & {*other.labels}) / len(labels))
        return clues(**found)
