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
    changed = set(number.labels) - set(previous.labels) if previous and previous.block is number.block else ()
    is_open_contrast = words.is_contrast and not any(words.names(terms_of(label)) >= BETWEEN for label in changed)
    for level, label in enumerate(number.labels):
        siblings = {sibling: terms_of(sibling.labels[level]) for sibling in number.block.siblings(number, level)}
        uses = Counter(term for terms in set(siblings.values()) for term in terms)
        if words.listed and (meant := _by_order(siblings, uses, words.listed)):
            if meant.value != number.value:
                return True
            continue
        is_settled = is_open_contrast or (previous is not None and label in previous.labels)
        for rival, terms in siblings.items():
            theirs, ours = terms - held, terms_of(label) - terms
            if rival.value == number.value:
                continue
            if rival not in quoted and _goes_without_saying(terms, ours, words) and (alike(number, rival) or "not" in ours):
                return True
            if not (named := _named(theirs, uses, words)):
                continue
            own = words.names(ours, but=uses)
            is_used_up = rival in quoted and (named <= BETWEEN or own >= LEAD)
            if named > own + CLEARLY and not is_used_up:
                is_one_column = level < len(number.row) and bool(number.column) and named >= NEAR * LIKE and not theirs <= STATISTICS
                if _outweighs(named, own, theirs, ours, alike(number, rival) or (is_one_column and not own), is_settled):
                    return True
    return False


def fits_better(other: Printed, its_subject: frozenset[str], number: Printed, subject: frozenset[str], words: Words) -> bool:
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


def _goes_without_saying(theirs: frozenset[str], ours: frozenset[str], words: Words) -> bool:
    """With no other word a figure is the mean and not a quartile, and "churned" is not "not churned"."""
    if ours == {"not"}:
        return min(map(words.sure_tie, theirs)) >= BETWEEN and not words.tie("not") > TOPIC
    return bool(ours) and ours <= STATISTICS - PLAIN and theirs in ({"mean"}, {"coef"}) and not words.names(ours)


def _named(terms: frozenset[str], uses: Counter[str], words: Words) -> float:
    """By all of its terms, or a little less by one that no other label has."""
    ties = {term: words.sure_tie(term, but=uses) for term in terms}
    telling = [tie * BETWEEN for term, tie in ties.items() if uses[term] == 1 and term not in PLAIN - {"mean"}]
    return max([min(ties.values(), default=0), *telling])


def _outweighs(named: float, own: float, theirs: frozenset[str], ours: frozenset[str], is_alike: bool, is_settled: bool) -> bool:
    """The further off the rival's name, the more else must speak for a mix-up."""
    if theirs <= PLAIN - {"mean"} or (not ours and named < BETWEEN):
        return False
    if named >= BETWEEN:
        return is_alike or (named > BETWEEN and own <= LEAD and not ours <= PLAIN and not is_settled)
    if named > HINT:
        return is_alike and own <= TOPIC
    if theirs <= STATISTICS | PLAIN:
        return is_alike and not own and not is_settled and named in (LEAD, NEAR)
    return is_alike and not is_settled and named >= TOPIC * BETWEEN * LIKE and own < 0.7 * named


def alike(one: Printed, other: Printed) -> bool:
    return abs(one.value) <= ALIKE * abs(other.value) and abs(other.value) <= ALIKE * abs(one.value)


def _by_order(siblings: dict[Printed, frozenset[str]], uses: Counter[str], listed: Listed) -> Printed | None:
    """In "A and B have 3 and 4", the second figure goes with the second name."""
    telling = {term: sibling for sibling, terms in siblings.items() for term in terms if uses[term] == 1}
    for side in listed.beside:
        said = [*dict.fromkeys(telling[term] for word in side for term in telling if likeness(term, word) > HINT)]
        if len(said) == listed.length:
            return said[listed.place]
    return None
