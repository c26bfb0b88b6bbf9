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
    outcome = _outcome(join, how, len(call.result), left, right)
    judge(join, outcome, call.given.get("validate") in ("m:m", "many_to_many"), ledger)


def _side(table: Any, keys: list[Any]) -> Side:
    names = column_names(keys)
    others = {str(name): dtype for name, dtype in table.dtypes.items() if name not in names}
    return Side(len(table), names, frozenset(others), all(dtype.kind in "iuf" for dtype in others.values()))


def _outcome(join: Join, how: str, rows: int, left: Any, right: Any) -> Outcome:
    sizes = join.left.rows, join.right.rows
    if (how, rows) in (("left", sizes[0]), ("right", sizes[1])):
        return Outcome(rows)
    if left is None or right is None:
        if how != "inner" or left is None:
            return Outcome(rows)
        if rows > EXACT_ROWS and rows >= 2 * sizes[0]:
            return Outcome(rows, repeats=(False, True))
        right = np.arange(rows)
    if rows > EXACT_ROWS and how in ("inner", "left") and (np.diff(left[:: rows // 1000]) >= 0).all():
        return _from_runs(sizes, how, left, right)
    matched = (left >= 0) & (right >= 0) if how != "inner" else slice(None)
    left, right = left[matched], right[matched]
    uses = np.bincount(left, minlength=sizes[0]), np.bincount(right, minlength=sizes[1])
    # A row is used more than once when its key is repeated on the other side.
    repeats = bool((uses[1] > 1).any()), bool((uses[0] > 1).any())
    is_multiplied = all(repeats) and bool(((uses[0] > 1)[left] & (uses[1] > 1)[right]).any())
    lost = (sizes[0] - int(np.count_nonzero(uses[0])), sizes[1] - int(np.count_nonzero(uses[1])))
    return Outcome(rows, is_multiplied, lost if how == "inner" else (0, 0), repeats)


def _from_runs(sizes: tuple[int, int], how: str, left: Any, right: Any) -> Outcome:
    """One pass over a large result that is in the left table's order, where a row's matches are neighbours."""
    rows = len(left)
    is_again = left[1:] == left[:-1]
    extra = int(np.count_nonzero(is_again))
    # Left rows with several matches have the same last one exactly if they have the same key.
    ends = np.flatnonzero(is_again > np.append(is_again[1:], False))[:MAX_RUNS] + 1 if extra else slice(0)
    partners = np.sort(right[ends])
    is_multiplied = bool((partners[1:] == partners[:-1]).any())
    lost = (sizes[0] - (rows - extra), max(0, sizes[1] - rows) if extra else 0) if how == "inner" else (0, 0)
    return Outcome(rows, is_multiplied, lost, (is_multiplied or rows > sizes[1], extra > 0))
