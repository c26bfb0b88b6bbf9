"""Filters on a pandas table that match no row. Often the value is spelt otherwise in the data."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any
from zlib import crc32

import pandas as pd

from ...domain.findings import Finding
from ...trust.secret_names import holds_secrets
from .ledger import Ledger, column_names, listed
from .taps import TAPS, Call

SAMPLE_ROWS = 100_000
MOST_LISTED = 12


@dataclass(frozen=True)
class Comparison:
    column: tuple[str, ...]
    subject: str


def tap() -> None:
    """Not `query`, which counts stack frames to find its `@` variables."""
    for comparison in (pd.Series.__eq__, pd.Series.__ne__, pd.Series.isin):
        TAPS.add(comparison, _check_comparison, when=_texts_sought)
    TAPS.add(pd.Series.__and__, _check_conjunction, when=lambda call: isinstance(call.args[0], pd.Series))


def _texts_sought(call: Call) -> list[str]:
    column, sought = call.args[0], call.args[1]
    texts = list(sought)[:MOST_LISTED] if isinstance(sought, list | tuple | set) else [sought]
    is_column = isinstance(column, pd.Series) and isinstance(column.name, str) and len(column)
    return texts if is_column and all(isinstance(text, str) and text.strip() for text in texts) else []


def _check_comparison(call: Call, ledger: Ledger) -> None:
    column, is_negated = call.args[0], call.tap.function is pd.Series.__ne__
    name = column_names([column.name])
    if not call.result.all() if is_negated else call.result.any():
        of_this_step = {finding.subject for finding in ledger.seen.findings}
        ledger.mend(Comparison, lambda old: old.column == name and old.subject not in of_this_step)
        return
    subject = f"comparison {crc32(ascii((name, call.note)).encode()):08x}"
    text = f"{listed(name, '')} was compared with a value that it does not hold."
    ledger.report(Finding("filter", text, subject), Comparison(name, subject))
    ledger.seen.hints.append(_what_it_holds(column, call.note))


def _what_it_holds(column: Any, sought: list[str]) -> str:
    values = column.iloc[:: len(column) // SAMPLE_ROWS + 1].value_counts().index[:5000].tolist()
    if holds_secrets(repr(column.name), values[:100]):
        return ""
    if len(values) <= MOST_LISTED:
        return f"{column.name!r} holds: {', '.join(repr(value)[:60] for value in values)}"
    folded = {str(value).strip().lower(): value for value in reversed(values)}
    wanted = [text.strip().lower() for text in sought]
    near = [key for text in wanted for key in get_close_matches(text, folded, 3, 0.5)]
    near += [key for text in wanted for key in folded if text in key][:3]
    shown = dict.fromkeys([*(folded[key] for key in near), *values[:3]])
    return f"The nearest and commonest values of {column.name!r}: {', '.join(repr(value)[:60] for value in shown)}"


def _check_conjunction(call: Call, ledger: Ledger) -> None:
    """That may be the true answer, so only the model hears of it."""
    if call.result.dtype == bool and len(call.result) and not call.result.any():
        ledger.seen.hints.append("No row meets all the conditions of a filter.")
