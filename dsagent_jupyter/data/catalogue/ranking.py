"""Orders tables by how much a question needs them.

A table scores for each word of the question that it has, by where it has it and by how rare the word is. The tables
are then picked one by one. A word that a picked table accounts for is worth less to the rest, so the first few cover
the whole question instead of one part of it many times. Tables that join the picked ones gain, even with no word.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from heapq import nlargest
from itertools import islice

from .joins import Joins
from .tables import Table
from .words import asked, fit, stem, words

IN_NAME, IN_COMMENT, IN_COLUMN, IN_REFERENCE, IN_SCHEMA = 1.0, 0.8, 0.6, 0.3, 0.4
COVERED, JOINED, LOOKED_UP, BRIDGING = 0.85, 0.3, 0.2, 0.5
CANDIDATES = 200
LEADERS = 3
"""The first picks, whose neighbours gain."""
_MARKERS = {"dim", "fct", "fact", "tbl", "vw", "t", "v"}
"""These say what kind of table it is, not what it holds."""


class Ranker:
    def __init__(self, tables: list[Table]) -> None:
        self.tables = tables
        self._names = [_telling(words(table.name)) for table in tables]
        self._places: defaultdict[str, dict[int, float]] = defaultdict(dict)
        """For each word, the tables that have it and the best place in each."""
        self._by_name: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        for number, table in enumerate(tables):
            for word, weight in _weights(table, self._names[number]).items():
                self._places[word][number] = weight
            self._by_name[self._names[number]].append(number)
        self._joins = Joins(tables)

    def rank(self, question: str, most: int) -> list[Table]:
        """Only tables that have something to do with it."""
        rarity: dict[str, float] = {}
        matches: defaultdict[int, dict[str, float]] = defaultdict(dict)
        mentioned: set[str] = set()
        for word in {stem(word): word for word in asked(question)}.values():
            fitting = {known: quality for known in self._places if (quality := fit(word, known))}
            mentioned |= fitting.keys()
            best: dict[int, float] = {}
            for known, quality in fitting.items():
                for number, weight in self._places[known].items():
                    best[number] = max(best.get(number, 0), weight * quality)
            rarity[word] = math.log(1 + len(self.tables) / (1 + sum(best.values())))
            for number, weight in best.items():
                matches[number][word] = weight
        standing = cache(partial(self._standing, mentioned=mentioned))
        spelt = self._spelt_out(question, list(matches))
        return [self.tables[number] for number in islice(self._picks(spelt, matches, rarity, standing), most)]

    def _picks(
        self,
        first: list[int],
        matches: defaultdict[int, dict[str, float]],
        rarity: dict[str, float],
        standing: Callable[[int], float],
    ) -> Iterator[int]:
        covered: defaultdict[str, float] = defaultdict(float)
        lent: defaultdict[int, float] = defaultdict(float)
        leaders: dict[int, float] = {}

        def worth(number: int) -> float:
            own = sum(rarity[word] * weight * (1 - COVERED * covered[word]) for word, weight in matches[number].items())
            is_joined = not self._joins.around(number).isdisjoint(leaders)
            return (own * (1 + JOINED * is_joined) + lent[number]) * standing(number)

        left = {*first, *nlargest(CANDIDATES, list(matches), key=worth)}
        while left:
            chosen = first.pop(0) if first else max(sorted(left), key=worth)
            yield chosen
            if len(leaders) < LEADERS:
                gains = dict.fromkeys(self._joins.targets[chosen], LOOKED_UP * (value := worth(chosen)))
                for leader, theirs in leaders.items():
                    gains |= dict.fromkeys(self._joins.between(leader, chosen), BRIDGING * min(value, theirs))
                leaders[chosen] = value
                for number in gains.keys() - leaders.keys():
                    lent[number] = max(lent[number], gains[number])
                    left.add(number)
            left.remove(chosen)
            for word, weight in matches[chosen].items():
                covered[word] = max(covered[word], weight)

    def _spelt_out(self, question: str, numbers: list[int]) -> list[int]:
        """The tables that the question names as code would, or that are all that it says."""
        tokens = [token.strip(",;:?!.()'@").lower() for token in question.replace('"', "").replace("`", "").split()]
        names = {token for token in tokens if len(tokens) == 1 or not token.isalpha()}

        def is_in_names(name: str) -> bool:
            return name.replace('"', "").replace("`", "").lower() in names

        whole = [number for number in numbers if is_in_names(self.tables[number].path)]
        return sorted(whole) + sorted(n for n in numbers if n not in whole and is_in_names(self.tables[n].name))[:3]

    def _standing(self, number: int, mentioned: set[str]) -> float:
        """What speaks for a table whatever the words: less if its name says more than the question does."""
        table, name = self.tables[number], self._names[number]
        unasked = sum(word not in mentioned for word in name)
        standing = (1 - 0.4 * unasked / max(len(name), 1)) * (0.8 if table.rows == 0 else 1)
        if unasked:
            standing *= self._as_offshoot(number, mentioned)
        return standing * (1 + 0.05 * min(len(self._joins.sources[number]), 4))

    def _as_offshoot(self, number: int, mentioned: set[str]) -> float:
        """A name that only adds to another table's, in words that were not asked for, is a copy's or a side table's."""
        name, factor = self._names[number], 1.0
        for start in range(len(name)):
            for end in range(start + 1, len(name) + (start > 0)):
                others = self._by_name.get(name[start:end], ())
                if others and not mentioned.issuperset(name[:start] + name[end:]):
                    is_copy = any(_has_columns_of(self.tables[number], self.tables[other]) for other in others[:5])
                    factor = min(factor, 0.3 if is_copy else 0.7)
        return factor


def _telling(name: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(word for word in name if word not in _MARKERS) or name


def _has_columns_of(table: Table, other: Table) -> bool:
    theirs = {column.name for column in other.columns or ()}
    return 2 * sum(column.name in theirs for column in table.columns or ()) > len(theirs)


def _weights(table: Table, name: tuple[str, ...]) -> dict[str, float]:
    """From the weakest place to the strongest, so that the strongest stays."""
    references = {column for key in table.foreign_keys for column in key.columns}
    columns = table.columns or ()
    weights = {word: IN_REFERENCE for column in references for word in words(column)}
    weights |= dict.fromkeys(words(table.schema), IN_SCHEMA)
    weights |= {word: IN_COLUMN for column in columns if column.name not in references for word in words(column.name)}
    weights |= {word: IN_COLUMN for column in columns if column.comment for word in words(column.comment)}
    weights |= dict.fromkeys(words(table.comment), IN_COMMENT)
    return weights | dict.fromkeys(name, IN_NAME)
