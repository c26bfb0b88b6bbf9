"""The values in a table that a request most likely means, by their words."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice

from .catalogue import words

MOST_COLUMNS = 4
MOST_VALUES = 5000
MOST_WEIGHED = 100
LONGEST_REQUEST = 600
LONGEST_VALUE = 60
SHORTEST_STEM = 4
LONGEST_CODE = 3


class Vocabulary:
    """The texts in each column of a table, commonest first."""

    def __init__(self, columns: Mapping[str, Iterable[object]], labels: Iterable[str] = ()) -> None:
        self._of_labels = {word.removesuffix("s") for label in labels for word in words.words(label)}
        self._columns: dict[str, tuple[dict[str, int], str]] = {}
        for label, values in columns.items():
            counts = Counter(value for value in values if type(value) is str and len(value) <= LONGEST_VALUE)
            texts = dict(counts.most_common(MOST_VALUES))
            self._columns[label] = (texts, " ".join(texts).lower())

    def meant_by(self, request: str) -> dict[str, list[str]]:
        """By column. A word counts only as often as it is said: a model makes a filter of whatever it is shown."""
        request = request[:LONGEST_REQUEST]
        asked = {
            word for word in words.asked(request) if len(word) > 2 and word.removesuffix("s") not in self._of_labels
        }
        stems = {word.removesuffix("s")[:SHORTEST_STEM] for word in asked}
        fits = []
        for label, (texts, joined) in self._columns.items():
            near = {text for stem in stems if stem in joined for text in texts if stem in text.lower()}
            # The code SAN is not the start of San Francisco.
            near -= {text for text in near if text.isupper() and len(text) <= LONGEST_CODE and text not in request}
            weighed = islice(filter(near.__contains__, texts), MOST_WEIGHED)
            fits += [(*_fit(text, asked), texts[text], label, text) for text in weighed]
        found: dict[str, list[str]] = {}
        said, used = Counter(words.words(request)), dict[str, list[str]]()
        for fit, met, _, label, text in sorted(fits, key=lambda entry: (-entry[0], -entry[2])):
            # A word that is said twice may mean two values of one column: the married, and the never married.
            is_free = all(word not in used or 0 < used[word].count(label) < said[word] for word in met)
            if fit and is_free and len(found) < MOST_COLUMNS:
                found.setdefault(label, []).append(text)
                used |= {word: [*used.get(word, ()), label] for word in met}
        return found


def _fit(value: str, asked: set[str]) -> tuple[float, set[str]]:
    """And the asked words that it meets. None, unless most of its own are met."""
    own = set(words.words(re.sub(r"^\d\d?[.)] ", "", value)))  # Without its number in a list.
    likeness = {word: max((words.fit(word, ours) for ours in own), default=0) for word in asked}
    met = {word for word in asked if likeness[word]}
    return sum(likeness.values()) * len(met) / len(own) if 2 * len(met) > len(own) else 0, met
