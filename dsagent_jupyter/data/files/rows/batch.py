"""Some rows of a table, as Arrow's columns of text."""

import math
import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import values
from .shapes import MOST_SHAPES, Shapes, bytes_of, shapes_in

Row = list[str]

_NOT_DIGITS = bytes(byte for byte in range(256) if not 48 <= byte <= 57)
_ZERO = pa.scalar(0, pa.int32())
_MISSING = pa.array(sorted(values.MISSING))


class Test(NamedTuple):
    column: int
    how: Literal["eq", "startswith", "endswith", "blank", "missing"]
    text: str = ""


Rule = tuple[Test, ...]
"""Picks the rows that pass every test."""


class Words:
    """Cells to look for. Most others are ruled out by their length and first byte, which is quicker than hashing."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words, spelt = pa.array(words, pa.string()), [word.encode() for word in words]
        self._possible = np.zeros((max(map(len, spelt)) + 2, 256), bool)
        for word in spelt:
            self._possible[len(word), word[0] if word else slice(None)] = True

    def found_in(self, column: Any) -> list[str]:
        starts, data = bytes_of(column)
        places = np.minimum(starts[1:] - starts[:-1], len(self._possible) - 1) * 256
        places += data.take(starts[:-1], mode="clip") if len(data) else 0
        if not len(rows := np.flatnonzero(self._possible.take(places))):
            return []
        cells = pc.unique(column.take(rows))
        return list(cells.filter(pc.is_in(cells, self._words)).to_pylist())


class Batch:
    def __init__(self, columns: Sequence[Any]) -> None:
        self.columns = columns
        self._shapes: dict[int, Shapes] = {}
        self._notable: dict[int, list[str]] = {}
        self._figures: dict[tuple[int, str], Any] = {}

    @classmethod
    def of(cls, rows: Sequence[Row], width: int) -> "Batch":
        even = (row if len(row) == width else (row + [""] * width)[:width] for row in rows)
        return cls([pa.array(column, pa.string()) for column in (zip(*even, strict=True) if rows else [()] * width)])

    def __len__(self) -> int:
        return len(self.columns[0])

    def rows(self, start: int, count: int) -> list[Row]:
        parts = (column.slice(max(start, 0), count).to_pylist() for column in self.columns)
        return list(map(list, zip(*parts, strict=True)))

    def matching(self, rule: Rule) -> Any:
        """The positions of the rows that the rule picks."""
        found = None
        for test in rule:
            column = self.columns[test.column]
            passed = _passing(column if found is None else column.take(found), test)
            found = passed if found is None else found[passed]
            if not len(found):
                break
        return found

    def split(self, positions: Any) -> tuple["Batch", "Batch"]:
        """The other rows, and these."""
        others = np.ones(len(self), bool)
        others[positions] = False
        mask = pa.array(others)
        return Batch([c.filter(mask) for c in self.columns]), Batch([c.take(positions) for c in self.columns])

    def shapes(self, indices: Sequence[int]) -> list[Shapes]:
        new = [index for index in indices if index not in self._shapes]
        self._shapes.update(zip(new, shapes_in([self.columns[index] for index in new]), strict=True))
        return [self._shapes[index] for index in indices]

    def notable(self, index: int, words: Words) -> list[str]:
        """Of a column of text, the cells that bear on how it is read."""
        if index not in self._notable:
            column = self.columns[index]
            found = words.found_in(column)
            if "NA" in found:  # Whether it is a code depends on the other values.
                found += pc.unique(column)[:300].to_pylist()
            # pandas types a long file piece by piece, so a run of numbers among words matters.
            self._notable[index] = [*found, column[0].as_py(), column[-1].as_py()]
        return self._notable[index]

    def figures(self, index: int, decimal: str) -> Any:
        """NaN where a cell is no number."""
        if (index, decimal) not in self._figures:
            self._figures[index, decimal] = self._to_figures(index, decimal)
        return self._figures[index, decimal]

    def _to_figures(self, index: int, decimal: str) -> Any:
        column, (shapes, numbers, kinds) = self.columns[index], self.shapes([index])[0]
        if len(shapes) == MOST_SHAPES:
            return np.full(len(column), np.nan)
        if decimal == "." and all(map(values.is_plain, shapes)):
            return column.cast(pa.float64()).to_numpy()
        # The digits of a cell are read as a whole number, and its shape gives the sign and the scale.
        places = np.zeros(numbers.max() + 1, np.intp)
        places[numbers] = np.arange(len(numbers))
        kinds = places.take(kinds)
        lengths = np.array([len(shape.encode().translate(None, _NOT_DIGITS)) for shape in shapes], np.int32)[kinds]
        scales = np.array([_scale(shape, decimal) for shape in shapes])[kinds]
        ends = np.zeros(len(column) + 1, np.int32)
        lengths.cumsum(out=ends[1:])
        digits = bytes_of(column)[1].tobytes().translate(None, _NOT_DIGITS)
        is_number = pa.py_buffer(np.packbits(~np.isnan(scales), bitorder="little"))
        whole = pa.Array.from_buffers(pa.string(), len(column), [is_number, pa.py_buffer(ends), pa.py_buffer(digits)])
        figures = whole.cast(pa.float64()).to_numpy(zero_copy_only=False) / scales
        for position in np.flatnonzero(np.isinf(scales)):
            figures[position] = values.value(column[position].as_py(), decimal)
        return figures


def _scale(shape: str, decimal: str) -> float:
    """What the digits are divided by: NaN for no number, and infinity for one with an exponent."""
    if (number := values.value(shape, decimal)) is None:
        return math.nan
    if re.search(r"\d[eE][-+]?\d", shape):
        return math.inf
    return math.copysign(10.0 ** values.places(shape, decimal), number)


def _passing(column: Any, test: Test) -> Any:
    if test.how == "blank":
        passed = pc.or_(pc.equal(pc.binary_length(column), _ZERO), pc.ascii_is_space(column))
    elif test.how == "missing":
        passed = pc.is_in(column, _MISSING)
    elif test.how == "eq":
        passed = pc.equal(column, pa.scalar(test.text, pa.string()))
    else:
        passed = (pc.starts_with if test.how == "startswith" else pc.ends_with)(column, test.text)
    return pc.indices_nonzero(passed).to_numpy().astype(np.intp)
