"""Sorts cells by their shape, in which every digit is 1 but for a zero that leads a number.

Cells of one shape are read alike. So a column of any length comes down to a few examples for Python to look at.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

MOST_SHAPES = 5000  # More than any column of numbers or dates has.
_CELLS_AT_ONCE, _COLUMNS_AT_ONCE = 50_000, 100


class Shapes(NamedTuple):
    """Those of one column."""

    examples: dict[str, tuple[str, int]]
    """For each shape, its first cell and its count."""
    numbers: Any
    """Of those shapes."""
    kinds: Any
    """The number of each cell's shape."""


def shapes_in(columns: Sequence[Any]) -> Iterator[Shapes]:
    """Short columns go together, as the calls would cost more than their cells. None may be empty."""
    step = min(_COLUMNS_AT_ONCE, 1 + _CELLS_AT_ONCE // len(columns[0])) if columns else 1
    for start in range(0, len(columns), step):
        yield from _of_group(columns[start : start + step])


def _of_group(columns: Sequence[Any]) -> Iterator[Shapes]:
    cells = pa.concat_arrays(columns) if columns[1:] else columns[0]
    encoded = _levelled(cells).dictionary_encode()
    kinds, size = encoded.indices.to_numpy().reshape(len(columns), -1), len(encoded.dictionary)
    pairs = (kinds + size * np.arange(len(columns))[:, None] if columns[1:] else kinds).ravel()  # Column and shape.
    counts = np.bincount(pairs)
    found = np.flatnonzero(counts)
    firsts = np.full(len(counts), len(pairs))
    np.minimum.at(firsts, pairs, np.arange(len(pairs)))
    found = found[firsts[found].argsort()]
    bounds = firsts[found].searchsorted(np.arange(len(columns) + 1) * kinds.shape[1]).tolist()
    found = found[: bounds[-2] + MOST_SHAPES]
    numbers, shapes = found % size, encoded.dictionary.to_numpy(zero_copy_only=False)
    examples = zip(
        cells.take(firsts[found]).to_numpy(zero_copy_only=False).tolist(), counts[found].tolist(), strict=True
    )
    named = list(zip(shapes[numbers].tolist(), examples, strict=True))
    for its_kinds, start, end in zip(kinds.astype(np.min_scalar_type(size)), bounds, bounds[1:], strict=False):
        its = slice(start, min(end, start + MOST_SHAPES))
        yield Shapes(dict(named[its]), numbers[its], its_kinds)


def bytes_of(column: Any) -> tuple[Any, Any]:
    """Where each cell starts, and the bytes of all."""
    _, offsets, data = column.buffers()
    starts = np.frombuffer(offsets, np.int32, len(column) + 1, column.offset * 4)
    return starts - starts[0] if starts[0] else starts, np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]]


def _levelled(column: Any) -> Any:
    starts, data = bytes_of(column)
    digits = data - np.uint8(ord("."))
    becomes_one = np.empty(len(data) + 1, bool)
    np.less(digits, 12, out=becomes_one[1:])  # After a point, a slash or a digit.
    becomes_one[starts.astype(np.intp)] = False
    becomes_one = becomes_one[:-1]
    digits -= 2
    becomes_one |= digits > 0
    becomes_one &= digits < 10
    digits -= 1
    digits *= becomes_one.view(np.uint8)
    shaped = np.subtract(data, digits, out=digits)
    return pa.Array.from_buffers(pa.string(), len(column), [None, pa.py_buffer(starts), pa.py_buffer(shaped)])
