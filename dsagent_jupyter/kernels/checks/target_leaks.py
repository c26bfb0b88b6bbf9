"""The target among the features."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...domain.findings import Finding
from . import parts
from .fingerprints import as_numbers, sample_of, sample_positions, shape_of
from .ledger import Ledger, column_names, listed

SAMPLE_ROWS = 500
MIN_ROWS = 20
MAX_COLUMNS = 500


@dataclass(frozen=True)
class Target:
    name: tuple[str, ...]


def check(estimator: Any, features: Any, target: Any, ledger: Ledger) -> None:
    rows, width = shape_of(features)
    if rows < MIN_ROWS or shape_of(target) != (rows, 1) or hasattr(features, "tocsr"):
        return
    positions = sample_positions(rows, SAMPLE_ROWS)
    (wanted,), header = sample_of(target, positions, 1)
    name = column_names(header or [getattr(target, "name", None) or None])
    columns, names = sample_of(features, positions, MAX_COLUMNS)
    numbers = _numbers(wanted)
    for position, column in enumerate(columns):
        label = names[position] if names else None
        is_copy = _gives_away(column, numbers, is_namesake=label in name, is_alone=width == 1)
        is_dummy = bool(name) and str(label).startswith(f"{name[0]}_") and _is_dummy(column, numbers)
        if (is_copy or is_dummy) and parts.uses_column(estimator, position, label):
            which = f"the target {listed(name, '')}".strip()
            place = f"column {position}" if width <= MAX_COLUMNS else "a column"
            # A dummy is named after a value of the target.
            feature = "dummy columns" if is_dummy else listed(column_names([label]), place)
            text = f"{parts.model_name(estimator)} was given {which} among its {width:,} features, as {feature}."
            ledger.report(Finding("leakage", text, f"{which} as a feature"), Target(name))
            return
    ledger.mend(Target, lambda earlier: earlier.name == name or not (earlier.name and name))


def _numbers(column: Any) -> Any:
    """Other values are numbered in the order of their text, as encoders do."""
    numbers = as_numbers(column)
    return np.unique(column.astype(str), return_inverse=True)[1].astype(float) if numbers is None else numbers


def _gives_away(column: Any, numbers: Any, is_namesake: bool, is_alone: bool) -> bool:
    feature = _numbers(column)
    if not (np.isfinite(feature).all() and np.isfinite(numbers).all()) or np.ptp(feature) == 0:
        return False
    # With hardly any rows off the commonest value, a sound feature can agree by chance.
    if np.count_nonzero(numbers != np.median(numbers)) < 3:
        return False
    if np.array_equal(feature, numbers):
        return True
    # Scaled, encoded or logged. Fitting a line through exact points is no mistake, though.
    pairs = [(feature, numbers)]
    if len(np.unique(numbers)) >= MIN_ROWS:
        pairs += [(log(a), b) for log in (np.log, np.log1p) for a, b in ((feature, numbers), (numbers, feature))]
    if not is_alone and any(_are_in_line(a, b) for a, b in pairs):
        return True
    if is_namesake:  # A root of it, say, or a threshold; but not the next day's value.
        steps = np.diff(numbers[np.lexsort((numbers, feature))])
        return bool((steps >= 0).all() or (steps <= 0).all())
    return False


def _are_in_line(a: Any, b: Any) -> bool:
    a, b = a - a.mean(), b - b.mean()
    return bool((a @ b) ** 2 > (1 - 1e-10) * (a @ a) * (b @ b))


def _is_dummy(column: Any, target: Any) -> bool:
    is_set = _numbers(column) == 1
    return bool(3 <= is_set.sum() < len(is_set) and np.array_equal(is_set, target == target[is_set][0]))
