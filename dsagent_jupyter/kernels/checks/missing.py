"""Rows that a pandas group-by leaves out, and values that a coercion turns into missing ones."""

from dataclasses import dataclass
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd

from ...domain.findings import Finding
from . import pandas_private
from .ledger import Ledger, column_names, listed
from .taps import TAPS, Call

EXACT_ROWS = 200_000
SAMPLE_ROWS = 20_000
_COERCIONS = ("to_numeric", "to_datetime", "to_timedelta")
_GROUPINGS = {"groupby": "group-by", "pivot_table": "pivot table", "crosstab": "cross-tabulation"}


@dataclass(frozen=True)
class Grouping:
    keys: tuple[str, ...]
    """Those with missing values."""
    rows_kept: int


@dataclass(frozen=True)
class Coercion:
    column: tuple[str, ...]
    values_kept: int


def tap() -> None:
    TAPS.add(pd.DataFrame.groupby, _check_grouping, is_inner=True)
    for grouping in (pd.Series.groupby, pd.DataFrame.pivot_table, pd.pivot_table, pd.crosstab):
        TAPS.add(grouping, _check_grouping)
    for coercion in _COERCIONS:
        TAPS.add(getattr(pd, coercion), _check_coercion)
    TAPS.add(pd.Series.apply, _check_applied, when=_applies_coercion)
    TAPS.add(pd.Series.astype, _check_cast)
    TAPS.add(pd.Categorical.__init__, _check_categorical)


def _check_grouping(call: Call, ledger: Ledger) -> None:
    grouped = call if call.name == "groupby" else next((c for c in call.inner if c.name == "groupby"), None)
    if grouped is None:
        return
    keys, rows = pandas_private.group_keys(grouped.result), len(grouped.args[0])
    if call.name == "crosstab":  # It groups under names of its own.
        shown = [*call.result.index.names, *call.result.columns.names]
        keys = [(name, values) for name, (_, values) in zip(shown, keys, strict=False)]
    positions, stride = ((), 1) if "dropna" in call.given else _left_out(grouped.result, keys, rows)
    if not len(positions):
        names = set(column_names(name for name, _ in keys))
        # A sound group-by of some subset says nothing about the whole.
        ledger.mend(Grouping, lambda old: rows >= old.rows_kept and (set(old.keys) <= names if old.keys else not names))
        return
    gappy = column_names(name for name, values in keys if _gaps(values.take(positions[:SAMPLE_ROWS])) is not None)
    named, left_out = listed(gappy, "its key"), len(positions) * stride
    count = f"{'about ' * (stride > 1)}{left_out:,} of {rows:,} rows"
    text = f"The {_GROUPINGS[call.name]} left out {count}, which have no value for {named}."
    at_most = left_out if stride == 1 else left_out * 3 // 2
    ledger.report(Finding("missing", text, f"grouping by {named}"), Grouping(gappy, rows - at_most))


def _left_out(grouped: Any, keys: list[tuple[Any, Any]], rows: int) -> tuple[Any, int]:
    """Positions of rows with a missing key, and how many rows each stands for."""
    columns = [values for _, values in keys if _can_have_gaps(values)]
    if not columns:
        return (), 1
    if rows > EXACT_ROWS and (groups := pandas_private.group_numbers(grouped)) is not None:
        stride = rows // SAMPLE_ROWS | 1
        sampled = np.flatnonzero(groups[::stride] < 0)
        return (sampled * stride, stride) if len(sampled) >= 100 else (np.flatnonzero(groups < 0), 1)
    return np.flatnonzero(np.logical_or.reduce([np.asarray(pd.isna(values)) for values in columns])), 1


def _can_have_gaps(values: Any) -> bool:
    return not (isinstance(values.dtype, np.dtype) and values.dtype.kind in "iub")


def _gaps(values: Any) -> Any:
    """A mask of the missing values, or None if there are none."""
    return mask if _can_have_gaps(values) and (mask := np.asarray(pd.isna(values))).any() else None


def _check_coercion(call: Call, ledger: Ledger) -> None:
    _judge_coercion(call.name, call.given["arg"], call.result, call.given.get("errors") == "coerce", ledger)


def _applies_coercion(call: Call) -> str:
    """The name of the coercion that is applied to one value at a time, as it is or inside a lambda."""
    function = call.given["func"]
    code = function.__code__
    if call.kwargs.get("errors") != "coerce" and "coerce" not in code.co_consts:
        return ""
    return next((name for name in _COERCIONS if name in (function.__name__, *code.co_names)), "")


def _check_applied(call: Call, ledger: Ledger) -> None:
    if isinstance(call.result, pd.Series):
        _judge_coercion(call.note, call.args[0], call.result, True, ledger)


def _check_cast(call: Call, ledger: Ledger) -> None:
    if getattr(call.given["dtype"], "categories", None) is not None and isinstance(call.result, pd.Series):
        _judge_coercion("astype", call.args[0], call.result, True, ledger)


def _check_categorical(call: Call, ledger: Ledger) -> None:
    if call.given.get("categories") is not None or call.given.get("dtype") is not None:
        _judge_coercion("Categorical", call.given["values"], call.args[0], True, ledger)


def _judge_coercion(function: str, source: Any, result: Any, may_lose: bool, ledger: Ledger) -> None:
    if not isinstance(source, pd.Series | pd.Index | pd.DataFrame | np.ndarray | list | tuple):
        return
    column, rows = column_names([getattr(source, "name", None)]), len(source)
    gaps = _gaps(result) if may_lose else None
    lost, is_estimate = (0, False) if gaps is None else _lost(source, np.flatnonzero(gaps))
    kept = rows - (0 if gaps is None else int(np.count_nonzero(gaps)))
    if not lost:
        # Converting the damaged column once more loses nothing, and brings nothing back.
        dtype = getattr(source, "dtype", None)
        is_converted = getattr(dtype, "kind", "O") in "fMm" or isinstance(dtype, pd.CategoricalDtype)
        ledger.mend(Coercion, lambda old: old.column == column and kept >= old.values_kept and not is_converted)
        return
    # A series labelled with text may be a row, whose name is a value from the index.
    may_be_row = isinstance(source, pd.Series) and isinstance(source.index[0], str)
    named = listed(() if may_be_row else column, "its input")
    count = f"{'about ' if is_estimate else ''}{lost:,} of the {rows:,}"
    text = f"{function} turned {count} values of {named} into missing ones."
    ledger.report(Finding("missing", text, f"coercion of {crc32(ascii(column).encode()):08x}"), Coercion(column, kept))


def _lost(source: Any, positions: Any) -> tuple[int, bool]:
    """How many of these positions held something, and whether that is an estimate."""
    sample = positions[:: len(positions) // SAMPLE_ROWS + 1]
    if isinstance(source, pd.DataFrame):
        held = int(source.take(sample).notna().all(axis=1).sum())
    else:
        values = pd.Series([source[i] for i in sample] if isinstance(source, list | tuple) else source.take(sample))
        held = sum(
            not (isinstance(v, str) and v.strip().lower() in ("", "nan", "nat")) for v in values.dropna().tolist()
        )
    return round(held * len(positions) / len(sample)), len(sample) < len(positions)
