"""Polars does not show which rows it paired, so its joins are judged by counting keys."""

import time
from dataclasses import dataclass
from typing import Any

import polars as pl

from .joins import Join, Outcome, Side, judge
from .ledger import Ledger
from .taps import TAPS, Call

EXACT_ROWS = 100_000
QUICK_SECONDS = 0.1
"""A lazy join's keys must be computed again, which is only done when the whole query took less CPU time than this."""
MAX_LAZY = 8


@dataclass(frozen=True)
class Lazy:
    given: dict[str, Any]


def tap() -> None:
    TAPS.add(pl.DataFrame.join, _check_eager)
    TAPS.add(pl.LazyFrame.join, _note_lazy)
    TAPS.add(pl.LazyFrame.collect, _check_lazy, when=lambda _: time.process_time())


def _check_eager(call: Call, ledger: Ledger) -> None:
    _check(call.given, call.given["self"], call.given["other"], call.result.height, ledger)


def _note_lazy(call: Call, ledger: Ledger) -> None:
    if sum(isinstance(note, Lazy) for note in ledger.for_this_step) < MAX_LAZY:
        ledger.for_this_step.append(Lazy(call.given))


def _check_lazy(call: Call, ledger: Ledger) -> None:
    is_quick = time.process_time() - call.note < QUICK_SECONDS
    joins = [note for note in ledger.for_this_step if isinstance(note, Lazy)]
    if not joins or not isinstance(call.result, pl.DataFrame):
        return
    plan = call.args[0].explain(optimized=False).lower()
    if "join" not in plan:
        return
    ledger.for_this_step[:] = [note for note in ledger.for_this_step if not isinstance(note, Lazy)]
    for join in joins if is_quick else ():
        sides = join.given["self"], join.given["other"]
        if all(_can_run_again(side.explain(optimized=False).lower()) for side in sides):
            left, right = (side.head(EXACT_ROWS + 1).collect() for side in sides)
            if max(left.height, right.height) <= EXACT_ROWS:
                _check(join.given, left, right, None, ledger)


def _can_run_again(plan: str) -> bool:
    """Not if it calls the analyst's Python, draws random numbers, or reads from another machine."""
    return not any(sign in plan for sign in ("python", "opaque", "udf", "map", "sample", "shuffle", "random", "://"))


def _check(given: dict[str, Any], left: pl.DataFrame, right: pl.DataFrame, rows: int | None, ledger: Ledger) -> None:
    how = given.get("how", "inner")
    if how not in ("inner", "left", "right", "full"):
        return
    on = [given[name] if given.get(name) is not None else given["on"] for name in ("left_on", "right_on")]
    expressions = [key for keys in on for key in (keys if isinstance(keys, list | tuple) else [keys])]
    if not all(isinstance(key, str) or key.meta.is_column() or _can_run_again(str(key).lower()) for key in expressions):
        return
    keys = left.select(on[0]), right.select(on[1])
    join = Join(_side(left, keys[0]), _side(right, keys[1]))
    nulls_equal = bool(given.get("nulls_equal") or given.get("join_nulls"))
    if rows is not None and (how, rows) in (("left", left.height), ("right", right.height)):
        outcome = Outcome(rows)
    elif rows is None or max(left.height, right.height) <= EXACT_ROWS:
        outcome = _counted(keys[0], keys[1], how, nulls_equal)
    else:
        outcome = _from_sizes(keys[0], keys[1], how, nulls_equal, rows)
    judge(join, outcome, given.get("validate") == "m:m", ledger)


def _side(table: pl.DataFrame, keys: pl.DataFrame) -> Side:
    others = {name: dtype for name, dtype in table.schema.items() if name not in keys.columns}
    return Side(table.height, tuple(keys.columns), frozenset(others), all(t.is_numeric() for t in others.values()))


def _counted(left: pl.DataFrame, right: pl.DataFrame, how: str, nulls_equal: bool) -> Outcome:
    names = [str(position) for position in range(left.width)]
    counts = [
        (keys if nulls_equal else keys.drop_nulls())
        .lazy()
        .rename(dict(zip(keys.columns, names, strict=True)))
        .group_by(names)
        .agg(pl.len().cast(pl.Int64).alias(side))
        for keys, side in ((left, "a"), (right, "b"))
    ]
    a, b = pl.col("a"), pl.col("b")
    options: dict[str, Any] = {"nulls_equal": True} if nulls_equal else {}
    pairs, kept_left, kept_right, is_multiplied, repeats_left, repeats_right = (
        counts[0]
        .join(counts[1], on=names, **options)
        .select(p=(a * b).sum(), a=a.sum(), b=b.sum(), m=((a > 1) & (b > 1)).any(), l=(a > 1).any(), r=(b > 1).any())
        .collect()
        .row(0)
    )
    unmatched = left.height - kept_left, right.height - kept_right
    rows = pairs + unmatched[0] * (how in ("left", "full")) + unmatched[1] * (how in ("right", "full"))
    return Outcome(rows, is_multiplied, unmatched if how == "inner" else (0, 0), (repeats_left, repeats_right))


def _from_sizes(left: pl.DataFrame, right: pl.DataFrame, how: str, nulls_equal: bool, rows: int) -> Outcome:
    """For large tables: what the row counts prove, and what the two ends of each table show."""
    shorter, longer = sorted((left.height, right.height))
    if rows == left.height >= right.height:
        return Outcome(rows)
    ends = _ends(left), _ends(right)
    lost = (max(0, left.height - rows), max(0, right.height - rows)) if how == "inner" else (0, 0)
    is_left_shorter = left.height < right.height
    if shorter <= EXACT_ROWS and ends[not is_left_shorter].n_unique() == shorter:
        repeats = rows > shorter
        return Outcome(rows, False, lost, (repeats and not is_left_shorter, repeats and is_left_shorter))
    seen = _counted(*ends, how, nulls_equal)
    both = seen.repeats[0] or rows > right.height, seen.repeats[1] or rows > left.height
    # Without keys repeated on both sides, each row of the result uses up a row of its own.
    return Outcome(rows, seen.is_multiplied or rows > shorter + longer, lost, both, is_lower_bound=True)


def _ends(keys: pl.DataFrame) -> pl.DataFrame:
    return keys if keys.height <= EXACT_ROWS else pl.concat([keys.head(EXACT_ROWS // 4), keys.tail(EXACT_ROWS // 4)])
