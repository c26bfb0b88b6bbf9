"""The values in a table that a request most likely means, where they are too many to list."""

import re
from collections import Counter
from collections.abc import Iterable
from os.path import commonprefix

MOST_MEANT = 3
LONGEST_VALUE = 60
SHORTEST_STEM = 4
_WORD = re.compile(r"[^\W_]+")
_COMMON = frozenset(
    "the and for are was were has had have how many much what which who most more than that this with from their"
    " there they all any per not out one two top its our did does each".split()
)


def words_of(text: str) -> set[str]:
    return {word for word in _WORD.findall(text.lower()) if len(word) > 2} - _COMMON


def meant(values: Iterable[object], asked: set[str]) -> list[str]:
    """Those with most of their words among the `asked` ones; of equals, the commonest."""
    stems = {word[:SHORTEST_STEM] for word in asked} | {word.removesuffix("s") for word in asked}
    if not stems:
        return []
    may_match = re.compile("|".join(map(re.escape, stems)), re.IGNORECASE).search
    counts = Counter(value for value in values if type(value) is str and len(value) <= LONGEST_VALUE)
    fits = {value: _fit(value, asked) for value, _ in counts.most_common() if may_match(value)}
    best = max(fits.values(), default=0)
    return [value for value, fit in fits.items() if fit == best > 0][:MOST_MEANT]


def _fit(value: str, asked: set[str]) -> float:
    own = words_of(value)
    met = sum(max(_likeness(word, other) for other in asked) for word in own)
    return met * met / len(own) if own and met >= len(own) / 3 else 0


def _likeness(ours: str, theirs: str) -> float:
    """People add endings and shorten names, but seldom change how a word begins."""
    if ours.removesuffix("s") == theirs.removesuffix("s"):
        return 1
    shared = len(commonprefix([ours, theirs]))
    return 0.5 if shared >= max(SHORTEST_STEM, min(len(ours), len(theirs)) - 2) and not ours.isdigit() else 0
