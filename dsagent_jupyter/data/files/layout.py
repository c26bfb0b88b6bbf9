"""Finds where a table starts, below any title, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ...domain.text import counted
from . import faults
from .dialect import Row
from .numbers import is_number
from .recipe import Recipe

_TOP_ROWS = 200
_YEAR = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True)
class Top:
    row: int
    has_header: bool

    @property
    def first_data_row(self) -> int:
        return self.row + self.has_header


def filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def find_top(rows: Sequence[Row], recipe: Recipe) -> Top:
    used = [index for index, row in enumerate(rows[:_TOP_ROWS]) if filled(row)]
    if used and re.fullmatch(r"sep=.?", "".join(filled(rows[used[0]])), re.IGNORECASE):
        used.pop(0)
    if not used:
        raise faults.empty(recipe.path)
    start = _below_titles(rows, used)
    if start:
        recipe.options["skiprows"] = start
    if titles := [index for index in used if index < start]:
        recipe.note(f"Skipped {counted(len(titles), 'title row')}", "above the header", filled(rows[titles[0]])[0])
    below = [rows[index] for index in used if index > start]
    if not _is_data(rows[start], below):
        recipe.guesses_header = True
        return Top(start, has_header=True)
    recipe.options.update(header=None, names=[f"column_{index + 1}" for index in range(len(rows[start]))])
    recipe.doubt("The first row", "looks like data and is kept as a row, but may be the header", filled(rows[start])[0])
    return Top(start, has_header=False)


def _below_titles(rows: Sequence[Row], used: list[int]) -> int:
    lengths = Counter(len(rows[index]) for index in used)
    length = max((size for size in lengths if size > 1), key=lambda size: (lengths[size], size), default=1)
    full = max(len(filled(rows[index])) for index in used if len(rows[index]) == length)
    for index, following in zip(used, [*used[1:], None], strict=True):
        row, count = rows[index], len(filled(rows[index]))
        is_set_apart = len(row) < length or (following is not None and following > index + 1)
        is_title = count < full and (count * 2 <= full or is_set_apart)
        if len(row) == full == count + 1 and not row[0].strip():
            is_title = False  # A header that leaves its index unnamed.
        if not (is_title or (row[0].startswith("#") and len(row) != length)):
            # Rows are skipped only in favour of a header: a sparse row above data is the header itself.
            is_comment = len(rows[used[0]]) == 1
            return index if is_comment or (following is not None and _is_labels(row)) else used[0]
    return used[0]


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(re.match(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}\b", cell))


def _is_labels(row: Row) -> bool:
    """Words, perhaps with a run of years, dates or column numbers."""
    values = [cell for cell in filled(row) if _is_value(cell)]
    if all(_YEAR.fullmatch(cell) for cell in values):
        return len(set(values)) == len(values)
    if all(cell.isdecimal() for cell in values):
        # pandas numbers unnamed columns from 0; people number months and weeks from 1, after a label.
        first = 1 if len(filled(row)) > len(values) > 2 and values[0] == "1" else 0
        is_run = values == [str(first + index) for index in range(len(values))]
        return is_run and (len(values) > 1 or len(filled(row)) == 1)
    return len(set(values)) == len(values) > 1 and not any(map(is_number, values))


def _is_data(first: Row, below: list[Row]) -> bool:
    if not below:
        return False
    years = [index for index, cell in enumerate(first) if _YEAR.fullmatch(cell)]
    has_years_below = any(all(_YEAR.fullmatch("".join(row[i : i + 1])) for row in below[:20]) for i in years)
    if _is_labels(first) and not has_years_below:
        return False
    for index, cell in enumerate(first):
        column = [row[index].strip() for row in below[:20] if index < len(row) and row[index].strip()]
        for is_kind in (is_number, _is_value):
            if column and cell.strip() and all(map(is_kind, column)) and not is_kind(cell.strip()):
                return False  # A word or a date above numbers, or a word above dates.
    return True
