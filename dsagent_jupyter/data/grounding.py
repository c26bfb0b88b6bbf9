"""The values in a table that a request most likely means, by their words."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice

MOST_MEANT = 3
MOST_COLUMNS = 4
MOST_VALUES = 5000
MOST_WEIGHED = 100
LONGEST_REQUEST = 600
LONGEST_VALUE = 60
SHORTEST_STEM = 4
_WORD = re.compile(r"[^\W_]+")
_COMMON = frozenset(
    _WORD.findall(
        "the and for are was were has had have how many much what which who most more than that this with from their"
        " there they all any per not out one two top its our did does each yes"
    )
)


def words_of(text: str) -> set[str]:
    return {word for word in _WORD.findall(text.lower()) if len(word) > 2} - _COMMON


class Vocabulary:
    """The texts in each column of a table, commonest first."""

    def __init__(self, columns: Mapping[str, Iterable[object]]) -> None:
        self._columns: dict[str, tuple[list[str], str]] = {}
        for label, values in columns.items():
            counts = Counter(value for value in values if type(value) is str and len(value) <= LONGEST_VALUE)
            texts = [text for text, _ in counts.most_common(MOST_VALUES)]
            self._columns[label] = (texts, " ".join(texts).lower())

    def meant_by(self, request: str) -> dict[str, list[str]]:
        """For each column, the values with most of their words in the request."""
        asked, found = words_of(request[:LONGEST_REQUEST]), {}
        for label, (texts, joined) in self._columns.items():
            own = asked - words_of(label)
            stems = [stem for stem in {word.removesuffix("s")[:SHORTEST_STEM] for word in own} if stem in joined]
            near = {text for stem in stems for text in texts if stem in text.lower()}
            fits = {text: _fit(text, own) for text in islice(filter(near.__contains__, texts), MOST_WEIGHED)}
            if best := max(fits.values(), default=0):
                found[label] = (best, [text for text, fit in fits.items() if fit == best][:MOST_MEANT])
        kept = sorted(found, key=lambda label: -found[label][0])[:MOST_COLUMNS]
        return {label: found[label][1] for label in kept}


def _fit(value: str, asked: set[str]) -> float:
    own = words_of(value)
    met = sum(max(_likeness(word, other) for other in asked) for word in own)
    return met * met / len(own) if own and met >= len(own) / 3 else 0


def _likeness(ours: str, theirs: str) -> float:
    """People add endings and shorten names, but seldom change how a word begins."""
    if ours.removesuffix("s") == theirs.removesuffix("s"):
        return 1
    shorter = min(len(ours), len(theirs))
    shared = next((n for n, pair in enumerate(zip(ours, theirs, strict=False)) if pair[0] != pair[1]), shorter)
    return 0.5 if shared >= max(SHORTEST_STEM, shorter - 2) and not ours.isdigit() else 0
