"""What speaks for one reading of a figure: named clues, each with a fitted weight."""

from dataclasses import dataclass
from math import exp
from typing import NamedTuple

from .printed import Printed
from .weights import WEIGHTS


@dataclass(slots=True)
class Clues:
    score: float = 0
    """The logarithm of the reading's weight."""
    found: tuple[tuple[str, float], ...] = ()

    def __add__(self, more: "Clues") -> "Clues":
        return Clues(self.score + more.score, self.found + more.found)


def clues(**strengths: float) -> Clues:
    found = tuple([clue for clue in strengths.items() if clue[1]])
    return Clues(sum([WEIGHTS.get(name, 0) * strength for name, strength in found]), found)


class Readings(NamedTuple):
    """The ways in which a figure could have come about. The honest ones have a number to cite."""

    honest: list[tuple[Printed, Clues]]
    wrong: list[Clues]

    def best(self) -> tuple[Printed | None, float, float]:
        """The likeliest number, the belief in it, and the belief that the figure is honest."""
        if not self.honest:
            return None, 0, 0
        number, best = max(self.honest, key=lambda reading: reading[1].score)
        honest = sum(exp(found.score - best.score) for _, found in self.honest)
        total = honest + sum(exp(min(50, found.score - best.score)) for found in self.wrong)
        return number, 1 / total, honest / total
