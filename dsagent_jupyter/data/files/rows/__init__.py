"""Every row of a table as text, a batch at a time, examined with Arrow and NumPy."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from .. import source, values
from .batch import Batch, Row, Rule, Test, Words
from .shapes import MOST_SHAPES, Shapes, bytes_of

__all__ = ["FIRST_ROWS", "Batch", "Row", "Rows", "Rule", "Survey", "Test"]

FIRST_ROWS, LAST_ROWS = 20, 12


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
        batches, words = iter(self), Words([*values.MISSING, *looked_for])
        if not (top := next(batches, None)):
            return Survey(0, [], [], [Counter() for _ in range(self.width)], [False] * self.width)
        first = top.rows(0, FIRST_ROWS)
        is_text = list(map(_is_text, by_column := list(zip(*first, strict=True))))
        cells = [Counter(cells * text) for cells, text in zip(by_column, is_text, strict=True)]
        texts = [index for index in range(self.width) if is_text[index]]
        examples: dict[int, dict[str, str]] = {index: {} for index in range(self.width) if not is_text[index]}
        count, first = 0, first[:3]
        latest: list[Batch] = []

        def examined(batch: Batch) -> tuple[Batch, list[list[str]], list[Shapes]]:
            return batch, [batch.notable(index, words) for index in texts], batch.shapes(list(examples))

        for batch, notable, shapes in source.side_by_side(examined, chain([top], batches)):
            first += batch.rows(0, 3 - count) if 0 < count < 3 else []
            count += len(batch)
            latest.append(batch)
            while sum(map(len, latest[1:])) >= LAST_ROWS:
                latest.pop(0)
            for index, found in zip(texts, notable, strict=True):
                cells[index].update(found)
            for (index, known), its in zip(examples.items(), shapes, strict=True):
                counts = cells[index]
                for shape, (cell, more) in its.examples.items() if len(known) < MOST_SHAPES else ():
                    cell = known.setdefault(shape, cell)
                    counts[cell] = counts.get(cell, 0) + more
        last: list[Row] = []
        for batch in reversed(latest):
            last[:0] = batch.rows(len(batch) - (LAST_ROWS - len(last)), LAST_ROWS)
        return Survey(count, first, last, cells, is_text)

    def days(self, index: int) -> list[str]:
        """A cell for each day in a column of dates."""
        cells = pa.array([], pa.string())
        for batch in self:
            cells = pc.utf8_trim_whitespace(pc.unique(pa.concat_arrays([cells, batch.columns[index]])))
            if ord(":") in bytes_of(cells)[1]:
                days = pc.replace_substring_regex(cells, r"[ T]\d\d?:.*", "")
                cells = cells.take(pc.index_in(pc.unique(days), days))
        return [cell for cell in cells.to_pylist() if len(cell) > 8 or not values.is_missing(cell)]

    def _without(self, rules: list[Rule], batch: Batch) -> Batch:
        for rule in rules:
            if len(batch) and len(positions := batch.matching(rule)):
                batch, dropped = batch.split(positions)
                self.counts[rule] += len(dropped)
                for cells, shapes in zip(self.dropped_cells, dropped.shapes(range(self.width)), strict=True):
                    cells.update(cell for cell, _ in shapes.examples.values())
        return batch


def _is_text(cells: Sequence[str]) -> bool:
    present = [cell.strip() for cell in dict.fromkeys(cells[:12]) if not values.is_missing(cell)]
    words = sum(not (values.is_number(c) or values.is_date(c) or c.lower() in ("true", "false")) for c in present)
    return words * 2 > len(present) and words > 1
