"""Ties the words of an answer to its figures: the nearer in the sentence's structure, the closer the tie."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from ..figures import Figure
from .printed import Axis
from .terms import HINT, likeness, terms_in, terms_of

CLOSENESS = {
    "before": 1.0,  # In its clause, or in its row's and column's heading.
    "after": 0.99,
    "between": 0.85,  # Between it and the figure before, with no comma to say whose they are.
    "near": 0.71,  # In the clauses that lead up to it.
    "onward": 0.7,  # Between it and the next figure.
    "above": 0.56,  # What its list or table hangs from.
    "lead": 0.55,  # With an earlier figure of its sentence.
    "topic": 0.31,  # In an earlier sentence.
    "question": 0.3,
    "later": 0.2,
}
"""The zones in which a word may stand, as seen from a figure."""
REACH = 600
_BREAK = re.compile(
    r"(?P<sentence>(?<!\bvs)(?<!\b[A-Z][a-z]\.)[.!?][*_]*(?=\s)|[\n。\uff01\uff1f])"
    r"|[,;→、\uff0c\uff1b—]|[(\uff08](?![^\w()]*\0|[^\0()]{1,20}\))|(?<=\0)[^\0()]{0,12}(?P<closing>[)\uff09])"
    r"|\b(?:and|but|while|whereas|versus|vs|against|than|compared|relative"
    r"|ahead|behind|after|followed|(?:below|above|under)(?= [a-z])"
    r"|und|aber|gegenüber|als|et|mais|contre|y|pero|frente)\b"
)
_RANGE = re.compile(r"\0+(?: ?[^\s\0,]{1,8})? ?(?:[-\u2013~〜±]|to|and|und|bis|et|à|y|a) ?")
_OUT_OF = re.compile(r"\0+[* ]*(?:(?:out )?of(?: the| its| all)?|von|sur|de|/)[* ]*")
_BARE_LIST = re.compile(r"\0+(?:(?: ?[^\s\0,]{1,8})?(?:,? (?:and|und|et|y|e|vs\.?|bzw\.) |, |[、和と/])[*$]*\0+)+")
_LIST_ITEM = re.compile(r" *(?:[-*+•] |\||\d+[.)] )")


class Mention(NamedTuple):
    place: int
    label: str
    sure: float
    is_clear: bool
    """It fits no other label of the axis as well, and is more than a hint."""


class Words:
    """Those of one figure."""

    def __init__(self, reading: "Reading", figure: Figure, sentence: range, spans: list[tuple[int, int, str]]) -> None:
        self.reading, self.figure, self.sentence = reading, figure, sentence
        self.zones: dict[int, str] = {}
        self.ties: dict[str, float] = {}
        self._hints: dict[str, float] = {}
        for first, last, zone in sorted(spans, key=lambda span: CLOSENESS[span[2]]):
            for place, term, sure in reading.terms_between(first, last):
                if place != figure.start:
                    ties = self.ties if sure > HINT else self._hints
                    self.zones[place], ties[term] = zone, CLOSENESS[zone] * sure
        self.own = {term for term, tie in self.ties.items() if tie >= CLOSENESS["between"]}
        self.tie = cache(self._tie)

    def _tie(self, term: str) -> float:
        """How closely they hold a term."""
        near = (self.ties.get(word, 0) * how for word, how in self.reading.alike(term).items())
        return max([self._hints.get(term, 0), *near])

    def names(self, label: str) -> float:
        """How closely they name it. One of its terms counts for half, and the rest make up the other half."""
        ties = [self.tie(term) for term in terms_of(label)]
        return (max(ties) + sum(ties) / len(ties)) / 2 if ties else 0

    @cached_property
    def speak_of_a_fall(self) -> bool:
        """Then a figure with no sign may stand for a negative number."""
        fall = max(self.tie("downward"), self.figure.is_change * CLOSENESS["near"] * HINT)
        return fall >= max(CLOSENESS["lead"] * HINT, self.tie("upward"))

    @cached_property
    def place_among_peers(self) -> tuple[int, int, bool]:
        """Among how many, and whether they are a bare list, as in "A and B have 3 and 4", or only look alike."""
        figure, text = self.figure, self.reading.text
        first, last = max(self.sentence.start, figure.start - REACH), min(self.sentence.stop, figure.end + REACH)
        listed = next((f for f in _BARE_LIST.finditer(text, first, last) if f.start() <= figure.start < f.end()), None)
        first, last = listed.span() if listed else (first, last)
        peers = [other for other in self.reading.figures if first <= other.start < last]
        peers = [other for other in peers if listed or other is figure or _look_alike(figure, other)]
        return peers.index(figure), len(peers), bool(listed)


class Reading:
    def __init__(self, answer: str, figures: Sequence[Figure], question: str) -> None:
        letters = list(re.sub(r"(?m)^ *\d+[.)] ", lambda number: "-".ljust(len(number[0])), answer))
        for figure in figures:
            letters[figure.start : figure.end] = "\0" * len(figure.text)
        self.text, self.figures = "".join(letters), figures
        as_labels = [
            (figure.start, f"{p}{figure.value:g}", HINT) for figure in figures for p in {"", "p" * figure.is_percent}
        ]
        asked = [(place - len(question) - 1, term, sure) for place, term, sure in terms_in(question)]
        self._terms = sorted([*asked, *terms_in(self.text), *as_labels])
        self._places = defaultdict(list)
        for place, term, sure in self._terms:
            self._places[term].append((place, sure))
        self.alike = cache(lambda term: {word: how for word in self._places if (how := likeness(term, word))})
        self.mentions = cache(self._mentions)
        breaks = [(found.end(), "sentence" if found["sentence"] else "clause") for found in _BREAK.finditer(self.text)]
        ends = [(0, "sentence"), (len(answer) + 1, "sentence")]
        self._marks = sorted([*breaks, *((figure.start, "figure") for figure in figures), *ends], key=_in_order)

    def terms_between(self, start: int, end: int) -> list[tuple[int, str, float]]:
        return self._terms[bisect_left(self._terms, (start,)) : bisect_left(self._terms, (end,))]

    def _mentions(self, axis: Axis) -> list[Mention]:
        """A word mentions the label that its clause says most of: "very good" is not "good"."""
        said: dict[tuple[int, str], dict[str, tuple[float, int]]] = defaultdict(dict)
        for label, term in ((name, its) for name in axis for its in terms_of(name)):
            for word, how in self.alike(term).items():
                for place, sure in self._places[word]:
                    if how == 1 or sure > HINT:
                        terms = said[bisect_left(self._marks, (place + 1,)), label]
                        terms[term] = max(terms.get(term, (0, 0)), (sure * how, place))
        rivals = defaultdict(list)
        for (_, label), terms in said.items():
            sures, length = [sure for sure, _ in terms.values()], len(terms_of(label))
            for _, place in terms.values():
                rivals[place].append((3 * sum(sures) - length, label, (max(sures) + sum(sures) / length) / 2))
        mentions = []
        for place, fits in sorted(rivals.items()):
            most = max(fits)[0]
            best = sorted(fit for fit in fits if fit[0] == most)
            mentions += [Mention(place, label, sure, len(best) == 1 and sure > HINT) for _, label, sure in best]
        return mentions

    def words_of(self, figure: Figure) -> Words:
        at = bisect_left(self._marks, (figure.start, True), key=_in_order)
        start = next(self._marks[n][0] for n in range(at, -1, -1) if self._marks[n][1] == "sentence")
        end = next(self._marks[n][0] for n in range(at, len(self._marks)) if self._marks[n][1] == "sentence")
        line = self.text.rfind("\n", 0, figure.start) + 1
        is_cell = self.text[line : figure.start].lstrip().startswith("|")
        spans = self._in_table(figure, line) if is_cell else self._in_sentence(at, start, end)
        earlier = [(max(0, figure.start - REACH), start, "topic"), (-REACH, 0, "question")]
        return Words(self, figure, range(start, end), [*spans, *self._above(line), *earlier])

    def _in_sentence(self, at: int, start: int, end: int) -> Iterator[tuple[int, int, str]]:
        (before, opener), (here, _), (after, closer) = self._marks[at - 1 : at + 2]
        yield before + (opener == "figure"), here, "between" if opener == "figure" else "before"
        yield here, after, "onward" if closer == "figure" else "after"
        if closer == "figure" and _OUT_OF.fullmatch(self.text, here, after):
            yield after, self._marks[at + 2][0], "after"
        yield after, min(end, after + REACH), "later"
        zone = "near"
        for n in range(at - 1, max(0, at - 20), -1):
            if self._marks[n][0] <= start:
                break
            if self._marks[n][1] == "figure" and not _RANGE.fullmatch(self.text, self._marks[n][0], here):
                zone = "lead"
            yield self._marks[n - 1][0], self._marks[n][0], "lead" if self._marks[n - 1][1] == "figure" else zone

    def _in_table(self, figure: Figure, line: int) -> Iterator[tuple[int, int, str]]:
        top = line
        while top and self.text[(above := self.text.rfind("\n", 0, top - 1) + 1) : top].lstrip().startswith("|"):
            top = above
        column = self.text.count("|", line, figure.start) - 1
        for n, cell in enumerate(self._cells(line)):
            if n in (0, column) or "\0" not in cell[0]:
                yield *cell.span(), "before"
        for n, cell in enumerate(self._cells(top)):
            if n in (0, column):
                yield *cell.span(), "before" if n == column else "above"

    def _cells(self, line: int) -> Iterator[re.Match[str]]:
        return re.compile(r"(?<=\|)[^|]*").finditer(self.text, line, (self.text + "\n").index("\n", line))

    def _above(self, line: int) -> Iterator[tuple[int, int, str]]:
        """The lines that a list or a table hangs from."""
        lines = self.text[max(0, line - REACH) : line + 20].split("\n")
        lines = lines[: self.text.count("\n", max(0, line - REACH), line) + 1]
        depth, end = _depth(lines.pop()), line
        for text in reversed(lines):
            end -= len(text) + 1
            if text.strip() and _depth(text) < depth:
                depth = _depth(text)
                is_remark = depth == -1 and text.rstrip().endswith(".")
                yield end + text.rfind(". ") + 1, end + len(text), "topic" if is_remark else "above"


def _look_alike(one: Figure, other: Figure) -> bool:
    return one.is_percent == other.is_percent and abs(other.value) / 8 <= abs(one.value) <= 8 * abs(other.value)


def _in_order(mark: tuple[int, str]) -> tuple[int, bool]:
    return mark[0], mark[1] == "figure"


def _depth(line: str) -> int:
    if re.match(r"#+ |\*\*[^*]+\*\*:?$", line):
        return -2
    return len(line) - len(line.lstrip()) if _LIST_ITEM.match(line) else -1
