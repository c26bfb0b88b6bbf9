"""Ties the words of an answer to its figures: the nearer in the sentence's structure, the closer the tie."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from ..figures import Figure
from .terms import HINT, likeness, terms_in

OWN = 1.0
"""In its clause, or in its row's and column's heading."""
BETWEEN = 0.85
"""Between it and the figure before, with no comma to say whose they are."""
NEAR = 0.7
"""In the clauses that lead up to it."""
LEAD = 0.55
"""With an earlier figure of its sentence, or above its list."""
TOPIC = 0.3
"""In the question or in an earlier sentence."""
LATER = 0.2
REACH = 600
_BREAK = re.compile(
    r"(?P<sentence>(?<!\bvs)(?<!\b[A-Z][a-z]\.)[.!?][*_]*(?=\s)|[\n。\uff01\uff1f])"
    r"|[,;→、\uff0c\uff1b—]|[(\uff08](?![^\w()]*\0|[^\0()]{1,20}\))|(?<=\0)[^\0()]{0,12}(?P<closing>[)\uff09])"
    r"|\b(?:and|but|while|whereas|versus|vs|against|than|compared|relative"
    r"|ahead|behind|after|followed|(?:below|above|under)(?= [a-z])"
    r"|und|aber|gegenüber|als|et|mais|contre|y|pero|frente)\b"
)
_CONTRAST = re.compile(
    r"(?i)\b(?:while|whereas|versus|vs|against|than|compared|(?:up|down) from|gegenüber|als|contre|frente)\b[^\0,;]*$"
)
_RANGE = re.compile(r"\0+(?: ?[^\s\0,]{1,8})? ?(?:[-\u2013~〜±]|to|and|und|bis|et|à|y|a) ?")
_UNIT = re.compile(r"\0+\** \w+(?= (?:at|with|on|in|for)\b \w)")
_ASIDE = re.compile(r"\0+[^\0(),]{0,12}\(\0+\)")
_OUT_OF = re.compile(r"\0+[* ]*(?:(?:out )?of(?: the| its| all)?|von|sur|de|/)[* ]*")
_BARE_LIST = re.compile(r"\0+(?:(?: ?[^\s\0,]{1,8})?(?:,? (?:and|und|et|y|e|vs\.?|bzw\.) |, |[、和と/])[*$]*\0+)+")
_LIST_ITEM = re.compile(r" *(?:[-*+•|]|\d+[.)]) ?")


@dataclass
class Listed:
    """A figure in a bare list, as in "A, B and C have 3, 4 and 5"."""

    place: int
    length: int
    beside: tuple[list[str], list[str]]
    """The terms before the list and those after it, in their order."""


@dataclass
class Words:
    """Those of one figure."""

    reading: "Reading"
    ties: dict[tuple[str, bool], float]
    """Of each term, where it is surely meant and where it only may be."""
    is_contrast: bool
    """Its clause starts with "than", "versus" or the like, and so is about something else than the one before."""
    listed: Listed | None

    def tie(self, term: str, among: Collection[str] = ()) -> float:
        """How closely they hold a term. A word that is more like another one `among` those does not count."""
        near = (self.ties.get((word, True), 0) * how for word, how in self._like(term, among))
        return max([self.ties.get((term, False), 0), *near])

    def sure_tie(self, term: str, among: Collection[str] = ()) -> float:
        near = (self.ties.get((word, True), 0) * how for word, how in self._like(term, among) if how > HINT)
        return max(near, default=0)

    def names(self, terms: Collection[str], among: Collection[str] = ()) -> float:
        """How closely they name a label. One of its terms counts for half, and the rest make up the other half."""
        ties = [self.tie(term, among) for term in terms]
        return (max(ties) + sum(ties) / len(ties)) / 2 if ties else 0

    def speak_of_a_fall(self, is_change: bool) -> bool:
        """Then a figure with no sign may stand for a negative number."""
        return max(self.tie("downward"), is_change * NEAR * HINT) >= max(LEAD * HINT, self.tie("upward"))

    def _like(self, term: str, among: Collection[str]) -> Iterator[tuple[str, float]]:
        alike = self.reading.alike
        for word, how in alike(term).items():
            if how == 1 or all(alike(other).get(word, 0) <= how for other in among):
                yield word, how


class Reading:
    def __init__(self, answer: str, figures: Sequence[Figure], question: str) -> None:
        self._question = {(term, sure > HINT): TOPIC * sure for _, term, sure in terms_in(question)}
        letters = list(re.sub(r"(?m)^ *\d+[.)] ", lambda number: "-".ljust(len(number[0])), answer))
        for figure in figures:
            letters[figure.start : figure.end] = "\0" * len(figure.text)
        self._text = "".join(letters)
        as_labels = [(figure.start, f"{figure.value:g}", HINT) for figure in figures]
        self._terms = sorted([*terms_in(self._text), *as_labels])
        vocabulary = {term for _, term, _ in self._terms} | {term for term, _ in self._question}
        self.alike = cache(lambda term: {word: how for word in vocabulary if (how := likeness(term, word))})
        breaks = [(found.end(), "sentence" if found["sentence"] else "clause") for found in _BREAK.finditer(self._text)]
        ends = [(0, "sentence"), (len(answer) + 1, "sentence")]
        self._marks = sorted([*breaks, *((figure.start, "figure") for figure in figures), *ends], key=_in_order)

    def terms_between(self, start: int, end: int) -> list[tuple[int, str, float]]:
        return self._terms[bisect_left(self._terms, (start,)) : bisect_left(self._terms, (end,))]

    def words_of(self, figure: Figure) -> Words:
        at = bisect_left(self._marks, (figure.start, True), key=_in_order)
        start = next(self._marks[n][0] for n in range(at, -1, -1) if self._marks[n][1] == "sentence")
        end = next(self._marks[n][0] for n in range(at, len(self._marks)) if self._marks[n][1] == "sentence")
        line = self._text.rfind("\n", 0, figure.start) + 1
        is_cell = self._text[line : figure.start].lstrip().startswith("|")
        spans = self._in_table(figure, line) if is_cell else self._in_sentence(at, start, end)
        ties = dict(self._question)
        for first, last, tie in [*spans, *self._above(line), (figure.start - REACH, start, TOPIC)]:
            for place, term, sure in self.terms_between(first, last):
                if place != figure.start:
                    ties[term, sure > HINT] = max(ties.get((term, sure > HINT), 0), tie * sure)
        is_contrast = bool(_CONTRAST.search(self._text, max(start, figure.start - 60), figure.start))
        return Words(self, ties, is_contrast, self._listed(figure, start, end))

    def _in_sentence(self, at: int, start: int, end: int) -> Iterator[tuple[int, int, float]]:
        (before, opener), (here, _), (after, closer) = self._marks[at - 1 : at + 2]
        theirs = _UNIT.match(self._text, before, here) if opener == "figure" else None
        yield before, here, NEAR
        yield theirs.end() if theirs else before + (opener == "figure"), here, BETWEEN if opener == "figure" else OWN
        yield here, after, NEAR if closer == "figure" else OWN
        if ours := _UNIT.match(self._text, here, after):
            yield here, ours.end(), BETWEEN
        if past_aside := _ASIDE.match(self._text, here, end):
            yield past_aside.end(), self._marks[bisect_left(self._marks, (past_aside.end() + 1,))][0], NEAR
        if closer == "figure" and _OUT_OF.fullmatch(self._text, here, after):
            yield after, self._marks[at + 2][0], OWN
        yield after, min(end, after + REACH), LATER
        tie = NEAR
        for n in range(at - 1, max(0, at - 20), -1):
            if self._marks[n][0] <= start:
                break
            if self._marks[n][1] == "figure" and not _RANGE.fullmatch(self._text, self._marks[n][0], here):
                tie = LEAD
            yield self._marks[n - 1][0], self._marks[n][0], LEAD if self._marks[n - 1][1] == "figure" else tie

    def _in_table(self, figure: Figure, line: int) -> Iterator[tuple[int, int, float]]:
        top = line
        while top and self._text[(above := self._text.rfind("\n", 0, top - 1) + 1) : top].lstrip().startswith("|"):
            top = above
        column = self._text.count("|", line, figure.start) - 1
        for n, cell in enumerate(self._cells(line)):
            if n in (0, column) or "\0" not in cell[0]:
                yield *cell.span(), OWN
        for n, cell in enumerate(self._cells(top)):
            if n in (0, column):
                yield *cell.span(), OWN if n == column else LEAD

    def _cells(self, line: int) -> Iterator[re.Match[str]]:
        return re.compile(r"(?<=\|)[^|]*").finditer(self._text, line, (self._text + "\n").index("\n", line))

    def _above(self, line: int) -> Iterator[tuple[int, int, float]]:
        """The lines that a list or a table hangs from."""
        lines = self._text[max(0, line - REACH) : line + 20].split("\n")
        lines = lines[: self._text.count("\n", max(0, line - REACH), line) + 1]
        depth, end = _depth(lines.pop()), line
        for text in reversed(lines):
            end -= len(text) + 1
            if text.strip() and _depth(text) < depth:
                depth = _depth(text)
                is_remark = depth == -1 and text.rstrip().endswith(".")
                yield end + text.rfind(". ") + 1, end + len(text), TOPIC if is_remark else LEAD

    def _listed(self, figure: Figure, start: int, end: int) -> Listed | None:
        text = self._text
        for found in _BARE_LIST.finditer(text, max(start, figure.start - REACH), min(end, figure.end + REACH)):
            if found.start() <= figure.start < found.end():
                first = max(start, text.rfind("\0", start, found.start()))
                last = following if (following := text.find("\0", found.end(), end)) > 0 else end
                before, after = (
                    [term for _, term, sure in self.terms_between(*span) if sure > HINT]
                    for span in ((first, found.start()), (found.end(), last))
                )
                place = len(re.findall("\0+", text[found.start() : figure.start]))
                return Listed(place, len(re.findall("\0+", found[0])), (before, after))
        return None


def _in_order(mark: tuple[int, str]) -> tuple[int, bool]:
    return mark[0], mark[1] == "figure"


def _depth(line: str) -> int:
    if re.match(r"#+ |\*\*[^*]+\*\*:?$", line):
        return -2
    return len(line) - len(line.lstrip()) if _LIST_ITEM.match(line) else -1
