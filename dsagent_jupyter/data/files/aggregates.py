"""Finds rows that nothing but their figures sets apart as sums of others, such as a region among its countries.

Each label has a series: its figures in every column and period. Likely sets of parts are tried, and one counts
if more digits agree than so many trials explain.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .layout import YEAR
from .rows import Batch, Rows, Survey
from .totals import Figure
from .values import is_date, is_missing, is_number

MOST_LABELS, MOST_PANEL_ROWS = 2000, 200_000
MOST_FOR_EVERY_SET, MOST_SOLVED, MOST_TRIALS = 14, 400, 40
BEYOND_CHANCE = 2.0  # In digits.

Trial = tuple[int, Any, float]
"""A row, its parts, and how many such sets there were to choose from."""


def find(rows: Rows, survey: Survey, figures: Sequence[Figure], hidden: set[int]) -> list[str]:
    """Their labels."""
    periods = [index for index in range(rows.width) if all(_is_period(row[index]) for row in survey.first)]
    figures = [figure for figure in figures if figure.column not in periods]
    texts = [
        index
        for index, cells in enumerate(zip(*survey.first, strict=True))
        if index not in (*hidden, *periods) and not all(is_number(cell) or is_missing(cell) for cell in cells)
    ]
    if not (texts and figures and survey.count > 2):
        return []
    first = next(iter(rows))
    label = max(texts, key=lambda index: len(pc.unique(first.columns[index][:200])))
    keys = [index for index in {*periods, *texts} if index != label][:6]
    may_be_panel = survey.count <= MOST_PANEL_ROWS and _panel([first], label, keys, MOST_LABELS)
    panel = _panel(list(rows), label, keys, survey.count) if may_be_panel else None
    batches = list(rows) if panel or survey.count <= MOST_LABELS else [first]
    labels, down, across = panel or (_cells(batches, label, MOST_LABELS), np.arange(MOST_LABELS), 0)
    series = np.zeros((len(labels), len(figures), np.max(across) + 1))
    for number, figure in enumerate(figures):
        cells = np.concatenate([batch.figures(figure.column, figure.decimal) for batch in batches])[: len(down)]
        series[down[: len(cells)], number, across] = np.where(np.isfinite(cells), cells, 0) * 10.0**figure.places
    series, is_rounded = series.round(), np.array([[figure.places > 0] for figure in figures])
    found = {
        row
        for number in range(min(len(figures), 3))
        for row, parts, choices in _trials(series[:, number], is_rounded[number, 0])
        if len(parts) > 1 and _is_sum(series, row, parts, is_rounded, math.log10(choices) + BEYOND_CHANCE)
    }
    return list(dict.fromkeys(labels[row].as_py() for row in sorted(found)))


def _is_period(cell: str) -> bool:
    return bool(YEAR.match(cell) and (len(cell) == 4 or cell[4] in "-/ QM")) or is_date(cell)


def _cells(batches: Sequence[Batch], index: int, count: int) -> Any:
    return pa.concat_arrays([batch.columns[index][:count] for batch in batches])[:count]


def _panel(batches: Sequence[Batch], label: int, keys: Sequence[int], count: int) -> tuple[Any, Any, Any] | None:
    """Where labels recur, once for each period: the labels, and each row's label and period as numbers."""
    labels = _cells(batches, label, count).dictionary_encode()
    down, size = labels.indices.to_numpy().astype(np.int64), len(labels.dictionary)
    if size > min(len(down) / 1.5, MOST_LABELS):
        return None
    across = np.zeros_like(down)
    for key in keys:
        codes = _cells(batches, key, count).dictionary_encode().indices.to_numpy().astype(np.int64)
        if len(pd.unique(codes * size + down)) > size:  # Otherwise it goes with the label, as a country's code does.
            across = pd.factorize(across * len(down) + codes)[0]
    is_panel = size * (across.max() + 1) / 10 < len(down) == len(pd.unique(across * size + down))
    return (labels.dictionary, down, across) if is_panel else None


def _trials(series: Any, is_rounded: bool) -> Iterator[Trial]:
    """From one column's figures, with a row for each label and a column for each period."""
    sizes = series[:, np.count_nonzero(series, axis=0).argmax()]
    everyone, slack = np.arange(len(sizes)), 2 * is_rounded
    for order in (everyone, everyone[::-1]):  # The rows directly above, and below.
        cells = np.maximum(sizes[order], 0)
        before = cells.cumsum() - cells
        starts = np.searchsorted(before, before - cells - slack)
        is_large = everyone - starts > 1
        fits = np.flatnonzero(is_large & (np.abs(before - before[starts] - cells) <= slack))
        for at in fits[np.argsort(-cells[fits])[:MOST_TRIALS]]:
            yield order[at], order[starts[at] : at], 2 * is_large.sum()
    yield sizes.argmax(), np.delete(everyone, sizes.argmax()), 1
    rising = np.argsort(np.abs(series).sum(axis=1))
    if len(sizes) <= MOST_FOR_EVERY_SET:
        sums = np.zeros(1)
        for count, row in enumerate(rising):
            for bits in np.flatnonzero(np.abs(sums - sizes[row]) <= slack)[:MOST_TRIALS]:
                yield row, rising[:count][bits >> np.arange(count) & 1 > 0], 2 ** len(sizes)
            sums = np.concatenate([sums, sums + sizes[row]])
    elif len(sizes) <= MOST_SOLVED and series.shape[1] > 2:
        yield from _solved(series, rising[series[rising].any(axis=1)])


def _solved(series: Any, rising: Any) -> Iterator[Trial]:
    """With enough periods, least squares tells which smaller rows make up a row."""
    for _ in range(MOST_TRIALS):
        triangle: Any = np.linalg.qr(series[rising[: series.shape[1]]].T, mode="r")
        # What the smaller rows leave unexplained is within rounding.
        explained = np.flatnonzero(np.abs(triangle.diagonal()) < np.sqrt(series.shape[1]))
        if not len(explained):
            return
        at = explained[0]
        weights = np.linalg.solve(triangle[:at, :at], triangle[:at, at])
        yield rising[at], rising[:at][weights > 0.5], 2.0 ** min(at, 30)
        rising = np.delete(rising, at)


def _is_sum(series: Any, row: int, parts: Any, is_rounded: Any, needed: float) -> bool:
    """Whether enough digits agree. A column that does not add up, such as a rate, counts against it."""
    claims, cells = series[row], series[parts]
    counts = (cells != 0).sum(axis=0)
    slack = np.sqrt(counts) * is_rounded
    agrees = (np.abs(cells.sum(axis=0) - claims) <= slack + np.abs(claims) * 1e-12) & (claims != 0)
    misses = agrees.sum(axis=1) < 0.8 * (claims != 0).sum(axis=1)
    agrees &= (counts > 1) & ~misses[:, None]
    needed += misses.sum()
    if np.log10(np.abs(claims[agrees])).sum() <= needed:
        return False
    digits: dict[float, float] = {}
    for figure, period in np.argwhere(agrees)[:50]:
        sizes, column = np.sort(np.abs(cells[:, figure, period])), series[:, figure, period]
        repeats = np.unique(column[column != 0], return_counts=True)[1]
        # Round figures, and those that recur as prices do, agree by chance more often.
        step = np.gcd.reduce(sizes.clip(max=2**53).astype(np.int64)) + 2 * slack[figure, period]
        chance = max(step / sizes[-2], (repeats * (repeats - 1)).sum() / repeats.sum() ** 2)
        # Figures in proportion, such as net and gross, agree together and count once.
        digits[round(sizes[-2] / sizes[-1], 2)] = max(0, -math.log10(chance))
    return bool(sum(digits.values()) > needed)
