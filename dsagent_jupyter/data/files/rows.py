"""Every row of a table as columns of text, examined with Arrow and NumPy.

Cells that differ only in their digits are read alike. So a column of any length comes down to a few examples,
one for each shape, and only those are looked at in Python.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import source, values

Row = list[str]

MOST_SHAPES = 5000  # More than any column of numbers or dates has.
FIRST_ROWS, LAST_ROWS = 20, 12
_NOT_DIGITS = bytes(byte for byte in range(256) if not 48 <= byte <= 57)
_ZERO = pa.scalar(0, pa.int32())
_MISSING = pa.array(sorted(values.MISSING))


class Test(NamedTuple):
    column: int
    how: Literal["eq", "startswith", "endswith", "blank", "missing"]
    text: str = ""


Rule = tuple[Test, ...]
"""Picks the rows that pass every test."""


class Batch:
    def __init__(self, columns: Sequence[Any]) -> None:
        self.columns = columns
        self._examples: dict[int, dict[str, tuple[str, int]]] = {}
        self._kinds: dict[int, Any] = {}  # The number of each cell's shape.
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

    def examples(self, index: int) -> dict[str, tuple[str, int]]:
        """For each shape, its first cell and its count."""
        if index not in self._examples:
            shapes, kinds = _shapes(self.columns[index])
            self._kinds[index], shapes = kinds.astype(np.int16), shapes[:MOST_SHAPES]
            # Shapes are numbered as they first appear, so none is new after the last one's first cell.
            start = kinds[: (kinds == len(shapes) - 1).argmax() + 1] if len(kinds) else kinds
            firsts = np.searchsorted(np.maximum.accumulate(start), np.arange(len(shapes)))
            cells = zip(self.columns[index].take(firsts).to_pylist(), np.bincount(kinds).tolist(), strict=False)
            self._examples[index] = dict(zip(shapes.to_pylist(), cells, strict=True))
        return self._examples[index]

    def notable(self, index: int, words: Any) -> list[str]:
        """Of a column of text, the cells that bear on how it is read."""
        if index not in self._notable:
            column = self.columns[index]
            is_word = pc.is_in(column, words)
            found = pc.unique(column.filter(is_word)).to_pylist() if is_word.true_count else []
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
        column, shapes = self.columns[index], list(self.examples(index))
        if len(shapes) == MOST_SHAPES:
            return np.full(len(column), np.nan)
        if decimal == "." and all(map(values.is_plain, shapes)):
            return column.cast(pa.float64()).to_numpy()
        # The digits of a cell are read as a whole number, and its shape gives the sign and the scale.
        kinds = self._kinds[index].astype(np.intp)
        lengths = np.array([len(shape.encode().translate(None, _NOT_DIGITS)) for shape in shapes], np.int32)[kinds]
        scales = np.array([_scale(shape, decimal) for shape in shapes])[kinds]
        ends = np.zeros(len(column) + 1, np.int32)
        lengths.cumsum(out=ends[1:])
        digits = _bytes(column)[1].tobytes().translate(None, _NOT_DIGITS)
        is_number = pa.py_buffer(np.packbits(~np.isnan(scales), bitorder="little"))
        whole = pa.Array.from_buffers(pa.string(), len(column), [is_number, pa.py_buffer(ends), pa.py_buffer(digits)])
        figures = whole.cast(pa.float64()).to_numpy(zero_copy_only=False) / scales
        for position in np.flatnonzero(np.isinf(scales)):
            figures[position] = values.value(column[position].as_py(), decimal)
        return figures


@dataclass
class Survey:
    count: int
    first: list[Row]
    last: list[Row]
    cells: list[Counter[str]]  # For each column, examples and how many cells each stands for.
    is_text: list[bool]  # Then the examples are its first cells, and those that were looked for.


class Rows:
    def __init__(self, read: Callable[[], Iterable[Batch]], width: int, size: float = 0) -> None:
        self.width = width
        self.counts: dict[Rule, int] = {}  # Of the rows that each rule drops, once they have been read.
        self.dropped_cells: list[set[str]] = [set() for _ in range(width)]
        self._read = read
        self._is_held = size <= source.LOAD_BYTES  # Otherwise each pass reads the file again.
        self._held: list[Batch] | None = None

    def __iter__(self) -> Iterator[Batch]:
        if self._held is not None:
            return filter(len, self._held)
        self.counts = dict.fromkeys(self.counts, 0)
        batches = (self._without(list(self.counts), batch) for batch in self._read())
        if self._is_held:
            self._held = list(batches)
        return filter(len, batches if self._held is None else self._held)

    def drop(self, rule: Rule) -> None:
        self.counts.setdefault(rule, 0)
        if self._held is not None:
            self._held = [self._without([rule], batch) for batch in self._held]

    def is_dropped(self, row: Row) -> bool:
        batch = Batch.of([row], self.width)
        return any(len(batch.matching(rule)) for rule in self.counts)

    def survey(self, looked_for: Iterable[str]) -> Survey:
        found = Survey(0, [], [], [Counter() for _ in range(self.width)], [])
        examples: list[dict[str, str]] = [{} for _ in range(self.width)]
        words = pa.array([*values.MISSING, *looked_for])
        latest: list[Batch] = []
        batches = iter(self)
        for top in (tops := list(islice(batches, 1))):
            first = list(zip(*top.rows(0, FIRST_ROWS), strict=True))
            found.is_text = list(map(_is_text, first))
            found.cells = [Counter(cells * is_text) for cells, is_text in zip(first, found.is_text, strict=True)]

        def examined(batch: Batch) -> Batch:
            for index, is_text in enumerate(found.is_text):
                _ = batch.notable(index, words) if is_text else batch.examples(index)  # The batch keeps them.
            return batch

        for batch in source.side_by_side(examined, chain(tops, batches)):
            found.first += batch.rows(0, 3 - len(found.first)) if found.count < 3 else []
            found.count += len(batch)
            latest.append(batch)
            while sum(map(len, latest[1:])) >= LAST_ROWS:
                latest.pop(0)
            for index, cells in enumerate(found.cells):
                if found.is_text[index]:
                    cells.update(batch.notable(index, words))
                elif len(cells) < MOST_SHAPES:
                    for shape, (cell, count) in batch.examples(index).items():
                        cells[examples[index].setdefault(shape, cell)] += count
        found.last = [row for batch in latest for row in batch.rows(len(batch) - LAST_ROWS, LAST_ROWS)][-LAST_ROWS:]
        found.is_text = found.is_text or [False] * self.width
        return found

    def days(self, index: int) -> list[str]:
        """A cell for each day in a column of dates."""
        cells = pa.array([], pa.string())
        for batch in self:
            cells = pc.utf8_trim_whitespace(pc.unique(pa.concat_arrays([cells, batch.columns[index]])))
            if ord(":") in _bytes(cells)[1]:
                days = pc.replace_substring_regex(cells, r"[ T]\d\d?:.*", "")
                cells = cells.take(pc.index_in(pc.unique(days), days))
        return [cell for cell in cells.to_pylist() if len(cell) > 8 or not values.is_missing(cell)]

    def _without(self, rules: list[Rule], batch: Batch) -> Batch:
        for rule in rules:
            if len(batch) and len(positions := batch.matching(rule)):
                batch, dropped = batch.split(positions)
                self.counts[rule] += len(dropped)
                for index, cells in enumerate(self.dropped_cells):
                    cells.update(cell for cell, _ in dropped.examples(index).values())
        return batch


def _is_text(cells: Sequence[str]) -> bool:
    present = [cell.strip() for cell in dict.fromkeys(cells[:12]) if not values.is_missing(cell)]
    words = sum(not (values.is_number(c) or values.is_date(c) or c.lower() in ("true", "false")) for c in present)
    return words * 2 > len(present) and words > 1


def _bytes(column: Any) -> tuple[Any, Any]:
    """Where each cell starts, and the bytes of all."""
    _, offsets, data = column.buffers()
    starts = np.frombuffer(offsets, np.int32, len(column) + 1, column.offset * 4)
    return starts - starts[0] if starts[0] else starts, np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]]


def _shapes(column: Any) -> tuple[Any, Any]:
    """The distinct shapes, and each cell's. In a shape every digit is 1, but for a zero that leads a number."""
    starts, data = _bytes(column)
    digits = data - np.uint8(ord("0"))
    is_digit = digits < 10
    becomes_one = np.zeros(len(data) + 1, bool)
    becomes_one[1:] = data - np.uint8(ord(".")) < 12  # After a digit, a point or a slash.
    becomes_one[starts.astype(np.intp)] = False
    becomes_one = becomes_one[:-1]
    becomes_one |= digits > 0
    becomes_one &= is_digit
    digits -= 1
    digits *= becomes_one.view(np.uint8)
    shaped = data - digits
    cells = pa.Array.from_buffers(pa.string(), len(column), [None, pa.py_buffer(starts), pa.py_buffer(shaped)])
    encoded = cells.dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy()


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
