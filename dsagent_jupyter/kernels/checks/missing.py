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
        keys = [(name, *key[1:]) for name, key in zip(shown, keys, strict=False)]
    gaps = [] if "dropna" in call.given else [(name, _gaps(values, codes)) for name, values, codes in keys]
    gaps = [(name, gap) for name, gap in gaps if gap is not None]
    if not gaps:
        names = set(column_names(name for name, _, _ in keys))
        # A sound group-by of some subset says nothing about the whole.
        ledger.mend(Grouping, lambda old: rows >= old.rows_kept and (set(old.keys) <= names if old.keys else not names))
        return
    left_out = int(np.count_nonzero(gaps[0][1] if len(gaps) == 1 else np.logical_or.reduce([gap for _, gap in gaps])))
    attempt = Grouping(column_names(name for name, _ in gaps), rows - left_out)
    named = listed(attempt.keys, "its key")
    text = f"The {_GROUPINGS[call.name]} left out {left_out:,} of {rows:,} rows, which have no value for {named}."
    ledger.report(Finding("missing", text, f"grouping by {named}"), attempt)


def _gaps(values: Any, codes: Any = None) -> Any:
    """A mask of the missing values, or None if there are none. Each type has its cheapest way to tell."""
    dtype = values.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "iub":
        return None
    if getattr(dtype, "storage", None) == "pyarrow":
        if not getattr(values, "array", values).__arrow_array__().null_count:
            return None
    elif codes and len(values) > EXACT_ROWS and dtype.kind == "O" and not isinstance(dtype, pd.CategoricalDtype):
        return codes() < 0 if codes().min() < 0 else None
    mask = np.asarray(pd.isna(values))
    return mask if mask.any() else None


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
    sample = positions[:: len(positions) // 20_000 + 1]
    if isinstance(source, pd.DataFrame):
        held = int(source.take(sample).notna().all(axis=1).sum())
    else:
        values = pd.Series([source[i] for i in sample] if isinstance(source, list | tuple) else source.take(sample))
        held = sum(
            not (isinstance(v, str) and v.strip().lower() in ("", "nan", "nat")) for v in values.dropna().tolist()
        )
    return round(held * len(positions) / len(sample)), len(sample) < len(positions)
