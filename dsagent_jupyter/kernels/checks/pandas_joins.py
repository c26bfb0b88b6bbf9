"""Reads what a pandas join did from the pairs of rows that it has already worked out."""

from typing import Any

import numpy as np
import pandas as pd

from . import pandas_private
from .joins import Join, Outcome, Side, judge
from .ledger import Ledger, column_names
from .taps import TAPS, Call

EXACT_ROWS = 200_000
MAX_RUNS = 1_000_000


def tap() -> None:
    for function in (pd.merge, pd.DataFrame.merge, pd.DataFrame.join):
        TAPS.add(function, _check)
    pandas_private.tap_row_pairs()


def _check(call: Call, ledger: Ledger) -> None:
    how = call.given.get("how", "left" if call.name == "join" else "inner")
    if how not in ("inner", "left", "right", "outer") or not (pairs := pandas_private.row_pairs(call)):
        return
    operation, left, right = pairs
    join = Join(*(_side(*pandas_private.merged_side(operation, side)) for side in ("left", "right")))
    outcome = _outcome(join, how, bool(call.given.get("sort")), len(call.result), left, right)
    judge(join, outcome, call.given.get("validate") in ("m:m", "many_to_many"), ledger)


def _side(table: Any, keys: list[Any]) -> Side:
    names = column_names(keys)
    others = {str(name): dtype for name, dtype in table.dtypes.items() if name not in names}
    return Side(len(table), names, frozenset(others), all(dtype.kind in "iuf" for dtype in others.values()))


def _outcome(join: Join, how: str, is_sorted: bool, rows: int, left: Any, right: Any) -> Outcome:
    sizes = join.left.rows, join.right.rows
    if (how, rows) in (("left", sizes[0]), ("right", sizes[1])) or left is None or (right is None and how != "inner"):
        return Outcome(rows)
    if rows > EXACT_ROWS:
        if right is None:
            repeats = rows > sizes[0] or bool((np.diff(left[:EXACT_ROWS]) == 0).any())
            return Outcome(rows, False, (max(0, sizes[0] - rows), 0), (False, repeats), is_lower_bound=True)
        if how != "inner":
            return Outcome(rows, _runs(right, left)[1] if how == "right" else _runs(left, right)[1])
        if is_sorted or (np.diff(left[:: rows // 1000]) >= 0).all():
            extra, is_multiplied = _runs(left, right)
            lost = sizes[0] - (rows - extra), max(0, sizes[1] - rows) if extra else 0
            return Outcome(rows, is_multiplied, lost, (is_multiplied or rows > sizes[1], extra > 0))
    return _counted(sizes, how, left, np.arange(rows) if right is None else right)


def _counted(sizes: tuple[int, int], how: str, left: Any, right: Any) -> Outcome:
    rows = len(left)
    matched = (left >= 0) & (right >= 0) if how != "inner" else slice(None)
    left, right = left[matched], right[matched]
    uses = np.bincount(left, minlength=sizes[0]), np.bincount(right, minlength=sizes[1])
    # A row is used more than once when its key is repeated on the other side.
    repeats = bool((uses[1] > 1).any()), bool((uses[0] > 1).any())
    is_multiplied = all(repeats) and bool(((uses[0] > 1)[left] & (uses[1] > 1)[right]).any())
    lost = (sizes[0] - int(np.count_nonzero(uses[0])), sizes[1] - int(np.count_nonzero(uses[1])))
    return Outcome(rows, is_multiplied, lost if how == "inner" else (0, 0), repeats)


def _runs(leading: Any, other: Any) -> tuple[int, bool]:
    """How many rows of the result repeat a leading row, and whether some key is repeated on both sides.

    One pass is enough, as the matches of each row of the leading table are neighbours.
    """
    is_again = leading[1:] == leading[:-1]
    if not (extra := int(np.count_nonzero(is_again))):
        return 0, False
    ends = np.flatnonzero(is_again > np.append(is_again[1:], False))[:MAX_RUNS] + 1
    # Rows with several matches have the same last one exactly if they have the same key.
    partners = np.sort(other[ends[leading[ends] >= 0]])
    return extra, bool((partners[1:] == partners[:-1]).any())
