"""Whether a figure's words name another row or column than the one that its number was printed in."""

from collections import Counter
from collections.abc import Collection

from .glossary import PLAIN, STATISTICS
from .printed import Printed
from .terms import HINT, LIKE, likeness, terms_of
from .words import BETWEEN, LEAD, NEAR, TOPIC, Listed, Words

CLEARLY = 0.12
ALIKE = 3
"""Numbers within this factor of each other could be taken for each other."""


def is_swapped(number: Printed, words: Words, quoted: Collection[Printed], previous: Printed | None) -> bool:
    """`quoted` holds the numbers of the answer's other figures, and `previous` that of the figure before this one."""
    held = frozenset().union(*map(terms_of, number.labels))
    for level, label in enumerate(number.labels):
        siblings = {sibling: terms_of(sibling.labels[level]) for sibling in number.block.siblings(number, level)}
        uses = Counter(term for terms in set(siblings.values()) for term in terms)
        if words.listed and (meant := _by_order(siblings, uses, words.listed)):
            if meant.value != number.value:
                return True
            continue
        is_settled = words.is_contrast or (previous is not None and label in previous.labels)
        for rival, terms in siblings.items():
            theirs, ours = terms - held, terms_of(label) - terms
            if rival.value == number.value or not (named := _named(theirs, uses, words)):
                continue
            own = max((words.tie(term, but=theirs) for term in ours), default=0)
            is_used_up = rival in quoted and (named <= BETWEEN or own >= LEAD)
            if named > own + CLEARLY and not is_used_up:
                if _outweighs(named, own, theirs, ours, are_alike(number, rival), is_settled):
                    return True
    return False


def _named(terms: frozenset[str], uses: Counter[str], words: Words) -> float:
    """By all of its terms, or a little less by one that no other label has."""
    ties = {term: words.sure_tie(term) for term in terms}
    telling = [tie * BETWEEN for term, tie in ties.items() if uses[term] == 1 and term not in PLAIN - {"mean"}]
    return max([min(ties.values(), default=0), *telling])


def _outweighs(named: float, own: float, theirs: frozenset[str], ours: frozenset[str], alike: bool, is_settled: bool) -> bool:
    """The further off the rival's name, the more else must speak for a mix-up."""
    if theirs <= PLAIN - {"mean"} or (not ours and named < BETWEEN):
        return False
    if named >= BETWEEN:
        return alike or (named > BETWEEN and own <= TOPIC and not ours <= PLAIN and not is_settled)
    if named > HINT:
        return alike and own < LEAD * LIKE
    if theirs <= STATISTICS | PLAIN:
        return alike and not own and not is_settled and named in (LEAD, NEAR)
    return alike and not is_settled and named >= TOPIC * BETWEEN * LIKE and (not own or (named >= LEAD * LIKE and own <= TOPIC))


def are_alike(one: Printed, other: Printed) -> bool:
    return abs(one.value) <= ALIKE * abs(other.value) and abs(other.value) <= ALIKE * abs(one.value)


def _by_order(siblings: dict[Printed, frozenset[str]], uses: Counter[str], listed: Listed) -> Printed | None:
    """In "A and B have 3 and 4", the second figure goes with the second name."""
    telling = {term: sibling for sibling, terms in siblings.items() for term in terms if uses[term] == 1}
    for side in listed.beside:
        said = [*dict.fromkeys(telling[term] for word in side for term in telling if likeness(term, word) > HINT)]
        if len(said) == listed.length:
            return said[listed.place]
    return None
