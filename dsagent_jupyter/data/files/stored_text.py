"""Remarks on text columns in formats that have types of their own, where nothing is converted."""

from typing import Any

from ...domain.text import encodable
from . import columns, dates, limits, numbers
from .reading import KEEP, Reading
from .recipe import Recipe


def remark_on(frame: Any, recipe: Recipe) -> None:
    readings = {}
    for name, column in frame.head(10 * limits.SAMPLE_ROWS).select_dtypes(["object", "string"]).items():
        cells = column.dropna().tolist()
        if not all(isinstance(cell, str) for cell in cells):
            continue
        values = list(dict.fromkeys(encodable(cell.strip()) for cell in cells if cell.strip()))
        if not values:
            continue
        as_date = dates.read(values)
        reading = as_date or numbers.read(values, set())
        if reading and reading.is_doubt:
            readings[name] = reading
        elif reading and reading.code != KEEP:
            readings[name] = Reading(remark=f"holds {'dates' if as_date else 'numbers'} as text", example=values[0])
    columns.report(readings, recipe)
