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
        if is_copy and parts.uses_column(estimator, position, label):
            which = f"the target {listed(name, '')}".strip()
            feature = listed(column_names([label]), f"column {position}" if width <= MAX_COLUMNS else "a column")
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
    # Scaled or encoded. Fitting a line through exact points is no mistake, though.
    if not is_alone and abs(np.corrcoef(feature, numbers)[0, 1]) > 1 - 1e-9:
        return True
    if is_namesake:  # A logarithm of it, say, or a threshold; but not the next day's value.
        steps = np.diff(numbers[np.lexsort((numbers, feature))])
        return bool((steps >= 0).all() or (steps <= 0).all())
    return False
