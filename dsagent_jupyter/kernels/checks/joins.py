"""Judges a join by what it did to the rows, whichever library ran it."""

from dataclasses import dataclass
from zlib import crc32

from ...domain.findings import Finding
from .ledger import Ledger, listed


@dataclass(frozen=True)
class Side:
    rows: int
    keys: tuple[str, ...]
    others: frozenset[str]
    """The columns that are no keys."""
    is_numeric: bool
    """Whether all of those are numbers, as in a table of totals."""


@dataclass(frozen=True)
class Outcome:
    rows: int
    is_multiplied: bool = False
    """Some key was repeated on both sides."""
    lost: tuple[int, int] = (0, 0)
    """Rows of the left and the right table that an inner join found no match for. 0 where that is not known."""
    repeats: tuple[bool, bool] = (False, False)
    """Whether a matched key occurs more than once in the left and in the right table."""
    is_lower_bound: bool = False
    """More rows than `lost` may be."""


@dataclass(frozen=True)
class Join:
    left: Side
    right: Side

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.left.keys + self.right.keys))

    def is_redone_by(self, later: "Join") -> bool:
        if self.keys and later.keys and set(self.keys).isdisjoint(later.keys):
            return False
        only_left, only_right = self.left.others - self.right.others, self.right.others - self.left.others
        if only_left and only_right and any(only_left | only_right <= s.others for s in (later.left, later.right)):
            return False  # It goes on from the faulty result.
        for left, right in ((later.left, later.right), (later.right, later.left)):
            has_left, has_right = _is_like(self.left, left), _is_like(self.right, right)
            # Summing one side up first gives its columns new names.
            if (has_left and (has_right or _sums_up(right, self.right))) or (has_right and _sums_up(left, self.left)):
                return True
        return False


def _is_like(earlier: Side, later: Side) -> bool:
    return earlier.others == later.others or not earlier.others.isdisjoint([*later.others, *later.keys])


def _sums_up(later: Side, earlier: Side) -> bool:
    return later.is_numeric and later.rows < earlier.rows


def judge(join: Join, outcome: Outcome, allows_many: bool, ledger: Ledger) -> None:
    keys = listed(join.keys, "the index")
    if outcome.is_multiplied and not allows_many:
        text = (
            f"The join on {keys} has keys repeated on both sides, which multiplied rows: "
            f"{join.left.rows:,} and {join.right.rows:,} rows gave {outcome.rows:,}."
        )
    elif loss := _loss(join, outcome):
        text = f"The inner join on {keys} dropped {'at least ' * outcome.is_lower_bound}{loss}, which had no match."
    else:
        ledger.mend(Join, lambda earlier: earlier.is_redone_by(join))
        return
    tables = crc32(ascii(sorted(sorted(side.others) for side in (join.left, join.right))).encode())
    ledger.report(Finding("join", text, f"join on {keys} of {tables:08x}"), join)


def _loss(join: Join, outcome: Outcome) -> str:
    """Rows of a lookup table that nothing refers to are no loss, and a bare list of keys is a filter."""
    if outcome.lost[0] and join.right.others and outcome.repeats != (False, True):
        return f"{outcome.lost[0]:,} of the left table's {join.left.rows:,} rows"
    if outcome.lost[1] and join.left.others and outcome.repeats[1]:
        return f"{outcome.lost[1]:,} of the right table's {join.right.rows:,} rows"
    return ""
