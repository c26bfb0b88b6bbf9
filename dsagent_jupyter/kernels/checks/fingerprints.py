"""Recognises rows met before, in a table of any library, by hashes of a bounded sample."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

SAMPLE_ROWS = 20_000
SAMPLE_COLUMNS = 32
BY_CHANCE = 1e-4
_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Rows:
    count: int
    width: int
    cells: Any
    """A hash for each sampled row and column."""
    names: tuple[Any, ...] | None
    """Of the sampled columns."""
    labels: Any = None
    """A hash of each sampled row's index label."""

    def hashes(self, columns: Any = slice(None)) -> Any:
        hashes = np.zeros(len(self.cells), np.uint64)
        for column in self.cells[:, columns].T:
            hashes = _mixed(hashes + column)
        return hashes

    def digest(self) -> tuple[int, int]:
        return self.count, hash(self.cells.tobytes())

    def are_among(self, other: "Rows") -> bool:
        """Whether all these rows are taken from `other`. Looking alike is not enough: few distinct rows always do."""
        if self.width != other.width or self.count > other.count:
            return False
        mine, theirs = self.hashes(), other.hashes()
        if self.count == other.count and np.array_equal(np.sort(mine), np.sort(theirs)):
            return True
        if not is_part(mine, theirs, other.count):
            return False
        # The share of rows that occur once estimates how often a new row looks like none of them.
        unlike = np.count_nonzero(np.unique(theirs, return_counts=True)[1] == 1) / (len(theirs) + 1)
        if (1 - unlike) ** len(mine) < BY_CHANCE:
            return True
        has_labels = self.labels is not None and other.labels is not None
        is_telling = len(mine) >= 20 and len(np.unique(mine)) > 1
        return has_labels and is_telling and is_part(mine + self.labels, theirs + other.labels, other.count)


def is_part(part: Any, whole: Any, rows: int) -> bool:
    """Whether the hashes `part` are all in a table of so many `rows`, of which `whole` may be a sample."""
    values, counts = np.unique(whole, return_counts=True)
    wanted, needed = np.unique(part, return_counts=True)
    at = np.searchsorted(values, wanted).clip(max=len(values) - 1)
    hits = int(np.minimum(needed, counts[at] * (values[at] == wanted)).sum())
    if len(whole) == rows:
        return hits == len(part)
    if len(part) == len(whole) == hits:
        return True
    share = len(whole) / rows
    expected, look_alikes = len(part) * share, len(whole) - len(values)
    return bool(hits >= max(3, expected - 3.5 * (expected * (1 - share)) ** 0.5) and look_alikes <= hits / 10)


def rows_of(table: Any) -> Rows:
    count, width = shape_of(table)
    positions = sample_positions(count, SAMPLE_ROWS)
    columns, names = sample_of(table, positions, SAMPLE_COLUMNS)
    cells = np.array([(_hashed(column) >> np.uint64(32)).astype(np.uint32) for column in columns]).T
    labels = _hashed(table.index.take(positions).to_numpy()) if hasattr(table, "iloc") else None
    return Rows(count, width, cells, names, labels)


def shape_of(table: Any) -> tuple[int, int]:
    shape = table.shape if hasattr(table, "shape") else (len(table), *np.shape(table[0]))
    return int(shape[0]), int(shape[1]) if len(shape) > 1 else 1


@lru_cache(maxsize=8)
def sample_positions(count: int, size: int) -> Any:
    """One at random from each stretch: a fixed stride would never meet another table's."""
    if count <= size:
        return np.arange(count)
    return np.arange(size) * count // size + np.random.default_rng(count).integers(count // size, size=size)


def sample_of(table: Any, positions: Any, limit: int) -> tuple[list[Any], tuple[Any, ...] | None]:
    """Some rows of at most `limit` columns, as an array for each column, and the names of these."""
    width = shape_of(table)[1]
    picked = list(range(width)) if width <= limit else [i * (width - 1) // (limit - 1) for i in range(limit)]
    library = type(table).__module__.partition(".")[0]
    if library == "scipy":
        # Most single columns of a sparse matrix are empty, so one weighted sum stands for them all.
        return [table.tocsr()[positions] @ np.random.default_rng(0).random(width)], None
    if hasattr(table, "columns") and (library == "polars" or hasattr(table, "iloc")):
        columns = [table.to_series(i) if library == "polars" else table.iloc[:, i] for i in picked]
        return [_taken(column, positions) for column in columns], tuple(column.name for column in columns)
    sample = _taken(table, positions).reshape(len(positions), -1)
    return [sample[:, i] for i in picked], None


def _taken(values: Any, positions: Any) -> Any:
    if hasattr(values, "iloc"):
        return np.asarray(values.array.take(positions))
    if isinstance(values, list | tuple | range):
        return np.array([values[i] for i in positions], dtype=object)
    return np.asarray(values[positions])


def as_numbers(column: Any) -> Any:
    """None unless all are numbers."""
    try:
        return column.astype(np.float64) if column.dtype.kind in "biufO" else None
    except (TypeError, ValueError):
        return None


def _hashed(column: Any) -> Any:
    """The same for a number whatever type holds it, as tables are converted on the way to a model."""
    numbers = as_numbers(column.view(np.int64) if column.dtype.kind in "mM" else column)
    if numbers is None:
        return _mixed(np.array([hash(str(value)) for value in column.tolist()], np.int64).view(np.uint64))
    return _mixed(np.where(np.isnan(numbers), np.nan, numbers + 0.0).view(np.uint64))


def _mixed(bits: Any) -> Any:
    bits = (bits ^ (bits >> np.uint64(32))) * _ODD
    return (bits ^ (bits >> np.uint64(29))) * _ODD
