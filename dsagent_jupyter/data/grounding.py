"""The values in a table that a request most likely means, by their words."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice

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

    def __init__(self, columns: Mapping[str, Iterable[object]], labels: Iterable[str] = ()) -> None:
        self._of_labels = {word.removesuffix("s") for label in labels for word in words_of(label)}
        self._columns: dict[str, tuple[list[str], str]] = {}
        for label, values in columns.items():
            counts = Counter(value for value in values if type(value) is str and len(value) <= LONGEST_VALUE)
            texts = [text for text, _ in counts.most_common(MOST_VALUES)]
            self._columns[label] = (texts, " ".join(texts).lower())

    def meant_by(self, request: str) -> dict[str, list[str]]:
        """By column. Each word counts once, as a model makes a filter of whatever it is shown."""
        asked = {word for word in words_of(request[:LONGEST_REQUEST]) if word.removesuffix("s") not in self._of_labels}
        stems = {word.removesuffix("s")[:SHORTEST_STEM] for word in asked}
        fits = []
        for label, (texts, joined) in self._columns.items():
            near = {text for stem in stems if stem in joined for text in texts if stem in text.lower()}
            fits += [
                (*_fit(text, asked), label, text) for text in islice(filter(near.__contains__, texts), MOST_WEIGHED)
            ]
        found: dict[str, list[str]] = {}
        for fit, words, label, text in sorted(fits, key=lambda entry: -entry[0]):
            if fit and words <= asked and len(found) < MOST_COLUMNS:
                found.setdefault(label, []).append(text)
                asked -= words
        return found


def _fit(value: str, asked: set[str]) -> tuple[float, set[str]]:
    """And the asked words that it meets. None, unless most of its own are met."""
    own = words_of(value)
    likeness = {word: max((_likeness(word, ours) for ours in own), default=0) for word in asked}
    met = {word for word in asked if likeness[word]}
    return sum(likeness.values()) * len(met) / len(own) if 2 * len(met) > len(own) else 0, met


def _likeness(ours: str, theirs: str) -> float:
    """People add endings and shorten names, but seldom change how a word begins."""
    if ours.removesuffix("s") == theirs.removesuffix("s"):
        return 1
    shorter = min(len(ours), len(theirs))
    shared = next((n for n, pair in enumerate(zip(ours, theirs, strict=False)) if pair[0] != pair[1]), shorter)
    return 0.5 if shared >= max(SHORTEST_STEM, shorter - 2) and not ours.isdigit() else 0
