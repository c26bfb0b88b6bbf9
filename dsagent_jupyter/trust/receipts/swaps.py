"""Whether a figure's words name another row or column than the one that its number was printed in."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from .glossary import PLAIN, STATISTICS
from .printed import Printed
from .terms import HINT, LIKE, likeness, terms_of
from .words import BETWEEN, LATER, LEAD, NEAR, TOPIC, Listed, Words

CLEARLY = 0.12
ALIKE = 3
"""Numbers within this factor of each other could be taken for each other."""


def is_swapped(number: Printed, words: Words, quoted: Collection[Printed], previous: Printed | None) -> bool:
    """`quoted` holds the numbers of the answer's other figures, and `previous` that of the figure before this one."""
    held = terms_of(*number.labels)
    before = previous.labels if previous else ()
    says_what_differs = any(words.names(terms_of(label)) >= BETWEEN for label in number.labels if label not in before)
    for level, label in enumerate(number.labels):
        siblings, uses = number.block.siblings(number, level)
        said = {term for term in uses if words.reading.alike(term)}
        if words.listed and (meant := _by_order(siblings, uses, words.listed)):
            if meant.value != number.value:
                return True
            continue
        mentioned = ((rival, terms - held) for rival, terms in siblings.items() if said & terms - held)
        named = {rival: tie for rival, terms in mentioned if (tie := _named(terms, uses, said, words))}
        for rival, terms in siblings.items():
            if rival.value == number.value or not (
                rival in named or (terms and (terms < siblings[number] or terms <= PLAIN))
            ):
                continue
            ours = siblings[number] - terms
            rivalry = _Rivalry(
                ours,
                terms - held,
                words.names(ours, said),
                named.get(rival, 0),
                _are_alike(number, rival),
                is_row=level < len(number.row) and bool(number.column) and not terms <= STATISTICS,
                is_quoted=rival in quoted,
                goes_on=rival.labels[level] in before,
                is_alone=len(named) == 1,
                is_settled=label in before or (words.is_contrast and not says_what_differs),
            )
            if rivalry.is_lost() or rivalry.goes_without_saying(terms, words):
                return True
    return False


class _Rivalry(NamedTuple):
    """Between a number's label and a sibling's, for the figure's words."""

    ours: frozenset[str]
    theirs: frozenset[str]
    """The terms in which they differ."""
    own: float
    named: float
    """How closely the words name each."""
    are_alike: bool
    is_row: bool
    is_quoted: bool
    """Another figure is the rival's number, and so explains why it is named."""
    goes_on: bool
    """The figure before stands under the rival's label."""
    is_alone: bool
    """No third sibling is named."""
    is_settled: bool
    """The figure before stands under this label, or this figure is set against it."""

    def is_lost(self) -> bool:
        """The further off the rival's name, the more else must speak for a mix-up."""
        own, named = self.own, self.named
        if self.theirs <= PLAIN - {"mean"} or (self.is_quoted and (named <= BETWEEN or own >= LEAD)):
            return False
        if not self.ours and named < LEAD:
            return False
        if named > HINT and not self.are_alike and not (self.is_row and not own):
            return named > BETWEEN and own <= LEAD and not self.ours <= PLAIN and not self.is_settled
        if named > HINT:
            return named > own + CLEARLY if named >= BETWEEN else own <= TOPIC
        if self.is_settled or not self.are_alike:
            return False
        if self.theirs <= STATISTICS | PLAIN:
            return not own and named >= LEAD
        if self.goes_on and named >= LEAD * LIKE:
            return own <= LEAD
        is_the_subject = named > TOPIC or (named > LATER and (self.is_alone or self.goes_on))
        return is_the_subject and own < min(0.7 * named, named - CLEARLY)

    def goes_without_saying(self, terms: frozenset[str], words: Words) -> bool:
        """With no further word, a figure is a mean and no quartile, and "good" is not "very good"."""
        if self.is_quoted or not self.ours or not (self.are_alike or self.ours == {"non"}):
            return False
        if terms and not self.theirs and not terms <= PLAIN and not self.ours <= PLAIN:
            return (
                max(map(words.sure_tie, terms - PLAIN)) >= (BETWEEN if self.is_settled else LEAD) and self.own <= TOPIC
            )
        return self.ours <= STATISTICS - PLAIN and self.theirs in ({"mean"}, {"coef"}) and not self.own


def fits_better(
    other: Printed, its_subject: frozenset[str], number: Printed, subject: frozenset[str], words: Words
) -> bool:
    """Whether the words speak of a number in another table: the same group's other measure, or a narrower group."""
    ours, theirs = [terms_of(label) for label in number.labels], [terms_of(label) for label in other.labels]
    if other.block is number.block or not any(ours):
        return False
    all_ours, all_theirs = subject.union(*ours), its_subject.union(*theirs)
    if other.row == number.row:
        mine, its = _measure(number, subject), _measure(other, its_subject)
        is_named = min(map(words.sure_tie, its - mine - (all_ours - STATISTICS)), default=0) >= BETWEEN
        return is_named and bool(mine - its) and words.names(mine - its) <= TOPIC and not its - mine <= PLAIN - {"mean"}
    is_said = all(terms <= PLAIN or min(map(words.sure_tie, terms)) >= LEAD for terms in theirs)
    is_narrower = any(words.names(terms) >= NEAR and not terms & (all_ours | PLAIN) for terms in theirs)
    return is_said and is_narrower and frozenset().union(*ours) <= all_theirs | PLAIN


def _measure(number: Printed, subject: frozenset[str]) -> frozenset[str]:
    """A series has no heading, so its name and its code must tell."""
    return terms_of(" ".join(number.column)) or terms_of(number.block.title) | (subject & STATISTICS)


def _named(terms: frozenset[str], uses: Counter[str], said: set[str], words: Words) -> float:
    """By all of its terms, or a little less by one that no other label has."""
    ties = {term: words.sure_tie(term, said) for term in terms}
    telling = [tie * BETWEEN for term, tie in ties.items() if uses[term] == 1 and term not in PLAIN - {"mean"}]
    return max([min(ties.values(), default=0), *telling])


def _are_alike(one: Printed, other: Printed) -> bool:
    return abs(one.value) <= ALIKE * abs(other.value) and abs(other.value) <= ALIKE * abs(one.value)


def _by_order(siblings: dict[Printed, frozenset[str]], uses: Counter[str], listed: Listed) -> Printed | None:
    """In "A and B have 3 and 4", the second figure goes with the second name."""
    telling = {term: sibling for sibling, terms in siblings.items() for term in terms if uses[term] == 1}
    for side in listed.beside:
        said = [*dict.fromkeys(telling[term] for word in side for term in telling if likeness(term, word) > HINT)]
        if len(said) == listed.length:
            return said[listed.place]
    return None
