"""What a table holds, from a bounded sample.

Each library is asked only for a few columns as plain lists, so the statistics are written once.
"""

import datetime
import decimal
import math
import random
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Any

from ..domain.execution import Variable
from ..domain.text import by_mention, clip, one_line
from ..trust.secret_names import REDACTED, holds_secrets
from .grounding import Vocabulary
from .variables import describe, is_a, is_xarray, safe_repr

SAMPLE_ROWS = 5000
MOST_COLUMNS = 40
COUNTED_CELLS = 2_000_000
"""Up to this size, missing values are counted in the whole table."""
FEW_VALUES = 8
LISTED_CHARACTERS = 160
"""More values than a few are still listed, if they fit in this."""
MOST_PROFILES = 3
MOST_KEYS = 3
GRAIN = "One row for each"
RECENT_CELLS = 5

_NUMBER_AS_TEXT = re.compile(r"\s*[-+(]?[$€£]?\s*\d[\d., ]*\s*[%€)]?\s*")
_DATE_AS_TEXT = re.compile(r"\d{4}-\d\d-\d\d.*|\d{1,2}[/.]\d{1,2}[/.]\d{2,4}")
_HOLDS_TEXT = re.compile(r"(?i)(large_)?str|object|categor|enum|dictionary")
_SORTS_AS_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_ORDERED = (datetime.date, datetime.time, datetime.timedelta)


@dataclass(frozen=True)
class _Table:
    rows: int
    labels: list[str]
    values: Callable[[int, list[int] | None], list[Any]]
    """One column at these rows, or at all; None stands for a missing value."""
    missing: Callable[[int], int]


def worth_profiling(described: Mapping[str, Variable], prompt: str, recent: Sequence[str]) -> list[str]:
    """The data that the request names, then tables whose columns it names, then those of `recent`, latest first.

    If the request names none, the newest tables take the places that are left.
    """
    words = set(re.findall(r"\w+", prompt))
    sized = [name for name, v in described.items() if " rows" in v.summary or ", shape" in v.summary][::-1]
    named = [name for name in sized if name in words]
    tables = [name for name in sized if described[name].columns or described[name].summary.startswith("xarray")]
    used = list(filter(set(tables).__contains__, recent))
    if named:
        return list(dict.fromkeys([*named, *used]))[:MOST_PROFILES][::-1]
    lowered = {word.lower() for word in words if len(word) > 2}

    labels = {label for name in tables for label, _ in described[name].columns}
    mentioned = {label for label in labels if label.strip("'").lower() in lowered}

    def mentions(name: str) -> int:
        return sum(label in mentioned for label, _ in described[name].columns) if mentioned else 0

    return sorted(dict.fromkeys([*used, *tables]), key=mentions, reverse=True)[:MOST_PROFILES][::-1]


def profile(value: Any, prompt: str, budget: int) -> str:
    """Empty for what is not a table in memory. Columns that `prompt` mentions come first."""
    if is_xarray(value):
        return clip("\n".join(_xarray(value)), budget)
    table = _as_table(value)
    if table is None or not table.rows:
        return ""
    rows = sorted(random.Random(0).sample(range(table.rows), SAMPLE_ROWS)) if table.rows > SAMPLE_ROWS else None
    chosen = mentioned_first(table.labels, prompt)[:MOST_COLUMNS]
    is_counted = table.rows * len(chosen) <= COUNTED_CELLS
    lines = [f"(from a sample of {SAMPLE_ROWS:,} rows)"] if rows else []
    shown: list[list[str]] = []
    if is_a(value, "pandas", "DataFrame") or is_a(value, "pandas", "Series"):
        lines += [one_line(f"Index: {facts}", 400) for facts in [_index(value.index, rows)] if facts]
    lines += _grain(table, rows)
    room = budget * 3 // 4 - sum(len(line) for line in lines if line.startswith("Index"))
    for position in chosen:
        values = table.values(position, rows)
        missing = table.missing(position) if is_counted else None
        is_secret = holds_secrets(table.labels[position], values)
        shapes = _geometries(value, position, rows)
        line = f"{table.labels[position]}: {_column(values, missing, is_secret, shapes)}"
        room -= len(line) + 1
        if room < 0:
            break
        lines.append(line)
        shown.append([REDACTED if is_secret else _cell(value) for value in values[:2]])
    if len(shown) < len(table.labels):
        lines.append(f"({len(table.labels) - len(shown):,} more columns)")
    lines += [one_line(f"A row: {', '.join(row)}", budget // 8) for row in zip(*shown, strict=True)]
    return "\n".join(lines)


def vocabulary(value: Any) -> Vocabulary:
    """Of the columns that hold text, unless that is secret."""
    table, columns = _as_table(value), dict[str, list[Any]]()
    if table:
        rows = list(range(0, table.rows, table.rows // SAMPLE_ROWS + 1))
        for position, (label, kind) in enumerate(describe(value).columns):
            if _HOLDS_TEXT.match(kind) and len(columns) < MOST_COLUMNS:
                values = table.values(position, rows)
                columns[label] = [] if holds_secrets(label, values) else values
    return Vocabulary(columns, table.labels if table else ())


def mentioned_first(labels: list[str], prompt: str) -> list[int]:
    return by_mention(labels, prompt) if len(labels) > FEW_VALUES else list(range(len(labels)))


def _grain(table: _Table, rows: list[int] | None) -> list[str]:
    """The first columns, if nearly every combination of their values occurs, and once. Rows then count nothing."""
    first = {label: table.values(place, rows) for place, label in enumerate(table.labels[: MOST_KEYS + 1])}
    keys = {
        label: len(set(values))
        for label, values in first.items()
        if table.rows > FEW_VALUES and all(issubclass(kind, (str, int, *_ORDERED)) for kind in set(map(type, values)))
    }
    seen = len(rows) if rows else table.rows
    for labels in (some for count in range(MOST_KEYS) for some in combinations(keys, count + 1)):
        is_full = seen <= math.prod(map(keys.__getitem__, labels)) <= 1.5 * table.rows
        if is_full and len(set(zip(*map(first.__getitem__, labels), strict=True))) == seen:
            return [f"{GRAIN} {' and '.join(labels)}"]
    return []


def _column(values: list[Any], missing: int | None, is_secret: bool, known: Sequence[str] = ()) -> str:
    present = [value for value in values if value is not None]
    if missing is None:
        gaps = [f"about {1 - len(present) / len(values):.1%} missing"] * (len(present) < len(values))
    else:
        gaps = [f"{missing:,} missing"] * bool(missing)
    kinds = set(map(type, present))
    if known or not present:
        facts = list(known)
    elif is_secret:
        facts = [REDACTED]
    elif kinds <= {int, float, decimal.Decimal}:
        facts = _numbers(present, is_whole=kinds == {int})
    elif kinds <= {str, bool}:
        facts = _categories(present)
    elif (
        len(kinds) == 1
        and issubclass(kind := next(iter(kinds)), _ORDERED)
        and kind.__module__.startswith(("datetime", "pandas"))
    ):
        facts = [f"{min(present)} to {max(present)}"]
    else:
        facts = [
            f"{'⚠ mixed types' if len(kinds) > 1 else 'holds'} {', '.join(sorted(kind.__name__ for kind in kinds)[:5])}"
        ]
    return "; ".join([*facts, *gaps])


def _index(index: Any, rows: list[int] | None) -> str:
    """Empty for rows that are merely numbered."""
    if index.names == [None] and index.dtype.kind == "i" and index[:SAMPLE_ROWS].is_monotonic_increasing:
        return ""
    if index.nlevels > 1:
        sample = index if rows is None else index.take(rows)
        levels = (sample.get_level_values(level) for level in range(index.nlevels))
        return " | ".join(
            _level(level.unique().sort_values() if level.dtype.kind == "M" else level) for level in levels
        )
    return _level(index, rows)


def _level(index: Any, rows: list[int] | None = None) -> str:
    name = "" if index.name is None else f"{safe_repr(index.name, 60)} "
    if is_a(index, "pandas", "DatetimeIndex") or is_a(index, "pandas", "PeriodIndex"):
        ends = (str(end).removesuffix(" 00:00:00") for end in (index.min(), index.max()))
        return f"{name}({index.dtype}) {' to '.join(ends)}; {_rhythm(index)}"
    sample = index if rows is None else index.take(rows)
    values = [None if gap else item for item, gap in zip(sample.tolist(), sample.isna().tolist(), strict=True)]
    return f"{name}({index.dtype}) {_column(values, None, holds_secrets(name.strip(), values))}"


def _rhythm(dates: Any) -> str:
    is_sorted = dates.is_monotonic_increasing
    head = dates[:SAMPLE_ROWS].dropna()
    distinct = head.unique().sort_values()
    facts = ["⚠ not sorted"] * (not is_sorted) + ["some repeat"] * (len(distinct) < len(head))
    if is_a(dates, "pandas", "PeriodIndex") or len(distinct) < 3:
        return "; ".join(facts or ["sorted"])
    whole = dates if is_sorted and len(head) == len(distinct) and len(dates) <= COUNTED_CELLS else distinct
    with warnings.catch_warnings(action="ignore"):  # pandas 3.1 announces an offset in place of the text.
        frequency = dates.freqstr or whole.inferred_freq
    if frequency := getattr(frequency, "freqstr", frequency):
        where = "" if dates.freqstr or whole is dates or len(dates) <= SAMPLE_ROWS else " in the first rows"
        return "; ".join([f"frequency {frequency}{where}", *facts])
    step = Counter((distinct[1:] - distinct[:-1]).tolist()).most_common(1)[0][0]
    return "; ".join([f"no fixed frequency, most often {str(step).removesuffix(' 00:00:00')} apart", *facts])


def _geometries(table: Any, position: int, rows: list[int] | None) -> list[str]:
    if "geopandas" not in sys.modules or not (is_a(table, "pandas", "DataFrame") or is_a(table, "pandas", "Series")):
        return []
    shapes = (table if table.ndim == 1 else table.iloc[:, position]).array
    if shapes.dtype.name != "geometry":
        return []
    shapes, crs = shapes if rows is None else shapes.take(rows), shapes.crs
    kinds = ", ".join(kind for kind, _ in Counter(filter(None, shapes.geom_type)).most_common())
    system = "⚠ no CRS"
    if crs is not None:
        code = f"{crs.srs}, " if len(crs.srs) < 30 else ""
        system = f"CRS {code}{one_line(crs.name, 60)}" + "".join(f", unit {a.unit_name}" for a in crs.axis_info[:1])
    return [kinds or "no shapes", system, f"bounds {', '.join(map(_cell, shapes.total_bounds.tolist()))}"]


def _xarray(value: Any) -> list[str]:
    """Only the indexes are read: the arrays may be on disk."""
    lines = []
    for name, index in list(value.indexes.items())[:FEW_VALUES]:
        if len(index) and index.nlevels == 1:
            rows = sorted({*range(0, len(index), len(index) // SAMPLE_ROWS + 1), len(index) - 1})
            lines.append(f"Coordinate {_level(index.rename(name), rows)}")
    arrays = value.data_vars if is_a(value, "xarray", "Dataset") else {value.name or "values": value}
    for name, array in list(arrays.items())[:MOST_COLUMNS]:
        notes = [f"; {key} {_cell(array.attrs[key])}" for key in ("long_name", "units") if key in array.attrs]
        lines.append(f"{safe_repr(name, 60)}: {array.dtype} over {safe_repr(array.dims, 40)}{''.join(notes)}")
    return lines


def _numbers(values: list[Any], is_whole: bool) -> list[str]:
    distinct = set(values)
    if len(distinct) <= 3 < len(values):
        return [f"only {', '.join(map(_cell, sorted(distinct)))}"]
    is_key = is_whole and len(distinct) == len(values) > FEW_VALUES
    return [f"{_cell(min(distinct))} to {_cell(max(distinct))}", *["all distinct, a likely key"] * is_key]


def _categories(values: list[Any]) -> list[str]:
    counts = Counter(values)
    lists_all = len(counts) <= FEW_VALUES or (
        len(counts) < len(values) and sum(len(str(value)) + 4 for value in islice(counts, 50)) <= LISTED_CHARACTERS
    )
    top = ", ".join(_cell(value) for value, _ in counts.most_common(None if lists_all else 3))
    if lists_all:
        facts = [top]
    elif all(type(value) is str and _SORTS_AS_DATE.match(value) for value in counts):
        facts = [f"{_cell(min(counts))} to {_cell(max(counts))}", *["all distinct"] * (len(counts) == len(values))]
    elif len(counts) == len(values):
        facts = [f"all distinct, a likely key, like {_cell(values[0])}"]
    else:
        facts = [f"{len(counts):,} values, most often {top}"]
    texts = [value[:100] for value in counts if type(value) is str]
    if texts and sum(map(bool, map(_DATE_AS_TEXT.fullmatch, texts))) >= 0.9 * len(texts):
        facts.append("⚠ dates stored as text")
    elif texts and sum(map(bool, map(_NUMBER_AS_TEXT.fullmatch, texts))) >= 0.6 * len(texts):
        has_zeros = any(re.match(r"0\d", text) for text in texts)
        facts.append("codes with leading zeros" if has_zeros else "⚠ numbers stored as text")
    if len({text.strip().lower() for text in texts}) < len(set(texts)):
        facts.append("⚠ values that differ only in case or spaces")
    return facts


def _cell(value: Any) -> str:
    return f"{value:.6g}" if type(value) is float else safe_repr(value, 30)


def _as_table(value: Any) -> _Table | None:
    labels = [label for label, _ in describe(value).columns]
    if is_a(value, "pandas", "Series"):
        return _as_table(value.to_frame("values"))
    if is_a(value, "pandas", "DataFrame"):

        def from_pandas(position: int, rows: list[int] | None) -> list[Any]:
            column = value.iloc[:, position] if rows is None else value.iloc[:, position].take(rows)
            return [None if gap else item for item, gap in zip(column.tolist(), column.isna().tolist(), strict=True)]

        return _Table(len(value), labels, from_pandas, lambda position: int(value.iloc[:, position].isna().sum()))
    if is_a(value, "polars", "DataFrame"):

        def from_polars(position: int, rows: list[int] | None) -> list[Any]:
            column = value.to_series(position)
            return _without_nan((column if rows is None else column.gather(rows)).to_list())

        return _Table(value.height, labels, from_polars, lambda position: value.to_series(position).null_count())
    if is_a(value, "pyarrow", "Table"):

        def from_arrow(position: int, rows: list[int] | None) -> list[Any]:
            column = value.column(position)  # Row by row: `take` would import pyarrow.compute, and pandas.
            return _without_nan(column.to_pylist() if rows is None else [column[row].as_py() for row in rows])

        return _Table(value.num_rows, labels, from_arrow, lambda position: value.column(position).null_count)
    if is_a(value, "numpy", "ndarray") and value.ndim in (1, 2) and value.size > FEW_VALUES:
        grid = value[:, None] if value.ndim == 1 else value

        def from_numpy(position: int, rows: list[int] | None) -> list[Any]:
            return _without_nan(grid[slice(None) if rows is None else rows, position].tolist())

        def nans(position: int) -> int:
            return int(sys.modules["numpy"].isnan(grid[:, position]).sum()) if grid.dtype.kind == "f" else 0

        return _Table(len(grid), [f"column {n}" for n in range(grid.shape[1])], from_numpy, nans)
    return None


def _without_nan(values: list[Any]) -> list[Any]:
    return [None if type(value) is float and value != value else value for value in values]
