"""What an attempt at a request has computed, and whether another has computed the same."""

import json
import math
from dataclasses import dataclass
from typing import Any, Literal

RESULT = "answer"
"""The variable for a result, with a number if that is taken."""
SIDES = "{}_sides"
"""The variable for the two figures that a result compares."""
MARK = "\x1eresult "


@dataclass(frozen=True)
class Result:
    shape: Literal["scalar", "tuple", "mapping", "list", "series", "table", "other"]
    rows: list[list[Any]]
    """The first few. A missing value is None."""
    size: int
    """How many rows there are."""
    named: dict[str, Any] | None = None
    """All of a mapping."""
    shown: str = ""
    counts: tuple[int | None, ...] = ()
    """The rows of the tables that were to be counted."""
    width: int = 0
    """The number of columns, if it is a pandas table whose labels and first rows are single values."""

    @classmethod
    def in_output(cls, output: str) -> "Result | None":
        try:
            return cls(**json.loads(output.rpartition(MARK)[2]))
        except (ValueError, TypeError):
            return None

    @property
    def is_missing(self) -> bool:
        return bool(self.rows) and all(None in row and len(row) <= 3 for row in self.rows)

    def agrees_with(self, other: "Result") -> bool:
        """One may hold one value more in each row, such as a count beside a name."""
        ours, theirs = self._labelled_rows(), other._labelled_rows()
        if "other" in (self.shape, other.shape):
            return False
        if self.is_counted_by(other) or other.is_counted_by(self):
            return True
        if {len(ours), len(theirs)} == {1, 2}:  # Two groups, and a comparison of their figures.
            (comparison,), groups = sorted((ours, theirs), key=len)
            figures = [row[-1] for row in groups]
            is_comparison = len(comparison) == 3 and type(comparison[0]) is bool
            return is_comparison and (same(comparison[1:], figures) or same(comparison[1:], figures[::-1]))
        if len(ours) != len(theirs) or self.size - len(self.rows) != other.size - len(other.rows):
            return False
        if all(map(_overlap, ours, theirs)):
            return True
        # Groups come in any order, but names alone would agree on nothing.
        return all(any(min(len(row), len(o)) > 1 and _overlap(row, o) for o in theirs) for row in ours)

    def is_counted_by(self, other: "Result") -> bool:
        """These are whole rows, and the other says how many they are, or whether there are any.

        A single row is likelier to have been looked up for what it holds.
        """
        match other.rows:
            case [[int() | float() as figure]] if self.shape == "table" and all(len(row) > 2 for row in self.rows):
                return figure == (self.size > 0) if type(figure) is bool else figure == self.size != 1
        return False

    def _labelled_rows(self) -> list[list[Any]]:
        """SQL makes a group of the rows with no label, and pandas leaves them out."""
        return [row for row in self.rows if len(row) != 2 or row[0] is not None]


def same(ours: Any, theirs: Any) -> bool:
    """Two ways to one figure may differ in the last bits, and an engine may give a number as text."""
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    try:
        return math.isclose(float(ours), float(theirs), rel_tol=1e-9)
    except (TypeError, ValueError, OverflowError):
        return str(ours).strip().removesuffix(" 00:00:00") == str(theirs).strip().removesuffix(" 00:00:00")


def _overlap(ours: list[Any], theirs: list[Any]) -> bool:
    fewer, more = sorted((ours, theirs), key=len)
    is_found = (any(same(cell, other) or _is_in_percent(cell, other) for other in more) for cell in fewer)
    return bool(fewer) and len(more) - len(fewer) <= 1 and all(is_found)


def _is_in_percent(*pair: Any) -> bool:
    if not all(type(number) is float and number > 0 for number in pair):
        return False
    return min(pair) < 1 and same(min(pair) * 100, max(pair))
