"""Finds where a table starts, below any title, and which rows name its columns."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest

from ...domain.text import counted
from . import source
from .recipe import Code, Recipe
from .rows import Row
from .values import is_missing, is_number

TOP_ROWS = 200
_MOST_HEADER_ROWS = 3
YEAR = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True)
class Top:
    row: int
    first_data_row: int
    names: list[str] | None = None  # Where they are not what pandas makes of `row`.


def filled(row: Row) -> list[str]:
    return list(filter(None, map(str.strip, row)))


def find_top(rows: Sequence[Row], reader: str, recipe: Recipe, spans: Mapping[int, int] | None = None) -> Top:
    """`spans` has, for the rows of a sheet whose cells are merged across columns, the width of the widest."""
    used = [index for index, row in enumerate(rows[:TOP_ROWS]) if filled(row)]
    if used and re.fullmatch(r"sep=.?", "".join(filled(rows[used[0]])), re.IGNORECASE):
        used.pop(0)
    if not used:
        raise source.empty(recipe.path)
    header = _header_rows(rows, used, _below_titles(rows, used), spans or {})
    start, end = header[0], header[-1] + 1
    if start:
        recipe.options["skiprows"] = start
    if titles := [index for index in used if index < start]:
        recipe.note(f"Skipped {counted(len(titles), 'title row')}", "above the header", filled(rows[titles[0]])[0])
    if end == start + 1 and _is_data(rows[start], [rows[index] for index in used if index > start]):
        names = [f"column_{index + 1}" for index in range(len(rows[start]))]
        recipe.options.update(header=None, names=names)
        rest = "looks like data and is kept as a row, but may be the header"
        recipe.doubt("The first row", rest, filled(rows[start])[0])
        return Top(start, start, names)
    recipe.guesses_header = True
    if end > start + 1:
        span = max((spans or {}).get(index, 0) for index in header)
        return Top(start, end, _join_header([rows[index] for index in header], header, span, reader, recipe))
    below = used[used.index(start) :]
    if skipped := below[_rows_under_header([rows[index] for index in below], recipe)] - start:
        recipe.options["skiprows"] = [*range(start), *range(end, end + skipped)]
    return Top(start, end + skipped)


def _header_rows(lines: Sequence[Row], used: list[int], first: int, spans: Mapping[int, int]) -> list[int]:
    """Their positions. Empty lines may lie between them."""
    rows, start = [lines[index] for index in used], used.index(first)
    end = start + 1
    while start and end - start < _MOST_HEADER_ROWS:
        is_apart = used[start - 1] + 1 < used[start]  # Then it is a title, unless the row below is not names alone.
        if is_apart and not (
            _repeats(_joined(rows[start:end])) or _has_gaps(rows[start], rows[min(start + 1, len(rows) - 1)])
        ):
            break
        if not _names_groups(rows[start - 1], rows[start], used[start - 1] in spans):
            break
        start -= 1
    while end - start < _MOST_HEADER_ROWS and end < len(rows) and len(rows[end]) == len(rows[start]):
        upper, lower, names = rows[end - 1], rows[end], _joined(rows[start:end])
        if not (below := rows[end + 1 : end + 21]):
            break
        # pandas writes the name of the index on a row of its own.
        names_index = end > start + 1 and _is_index_name(lower, below[0])
        names_corner = (
            not names[0] and lower[0].strip() and (end > start + 1 or all(map(YEAR.fullmatch, filled(upper))))
        )
        is_needed = _has_gaps(upper, lower) or names_corner or _repeats(names)
        is_needed = is_needed or (len(below) > 1 and _is_index_name(*below[:2]))
        if not (names_index or (is_needed and _is_over_values(lower, below))):
            break
        end += 1
    return [used[start]] if _repeats(_joined(rows[start:end])) else used[start:end]


def _has_gaps(upper: Row, lower: Row) -> bool:
    pairs = enumerate(zip(upper, lower, strict=False))
    return any(not above.strip() and cell.strip() and filled(upper[:n]) for n, (above, cell) in pairs)


def _repeats(row: Row) -> bool:
    return len(set(filled(row))) < len(filled(row))


def _joined(header: Sequence[Row]) -> Row:
    def spread(left: str, cell: str) -> str:
        return cell if cell.strip() else left

    groups = [list(accumulate(row[: _width(header)], spread)) for row in header[:-1]]
    return [" ".join(filled(list(cells))) for cells in zip_longest(*groups, header[-1], fillvalue="")]


def _width(header: Sequence[Row]) -> int:
    """Without the empty cells that trailing separators make."""
    return max((index + 1 for row in header for index, cell in enumerate(row) if cell.strip()), default=0)


def _names_groups(upper: Row, lower: Row, is_merged: bool) -> bool:
    if len(upper) != len(lower) or not filled(upper) or filled(upper) == [upper[0].strip()]:
        return False
    interlocks = len(filled(upper)) > 1 and any(a.strip() and not b.strip() for a, b in zip(upper, lower, strict=True))
    return is_merged or interlocks or (_repeats(lower) and not _repeats(_joined([upper, lower])))


def _is_index_name(row: Row, following: Row) -> bool:
    is_alone = len(row) > 1 and filled(row) == [row[0].strip()] and not _is_value(row[0])
    return is_alone and len(filled(following)) > 1 and (_is_value(following[0]) or len(filled(following)) > 2)


def _is_over_values(row: Row, below: Sequence[Row]) -> bool:
    """Wherever numbers or dates follow, it has a word or a year."""
    tops = []
    for index, cell in enumerate(row):
        column = [other[index] for other in below if len(filled(other)) > 1 and index < len(other)]
        column = [value for value in column if not is_missing(value)]
        if column and not is_missing(cell) and sum(map(_is_value, column)) > len(column) / 2:
            tops.append(not _is_value(cell) or bool(YEAR.fullmatch(cell) and not YEAR.fullmatch(column[0])))
    return bool(tops) and all(tops)


def _join_header(header: Sequence[Row], places: list[int], span: int, reader: str, recipe: Recipe) -> list[str]:
    """The code reads the names from the file, as a later one may have other years."""
    cells, names, height = f"{recipe.name}_header", f"{recipe.name}_names", len(header)
    has_index = filled(header[-1]) == [header[-1][0].strip()]
    groups, limit = height - 1 - has_index, f", limit={span - 1}" * (span > 1)
    area = f":{groups}" + (
        f", :{-extra}" if (extra := len(header[0]) - _width(header)) and reader == "read_csv" else ""
    )
    if places[-1] - places[0] >= height:
        recipe.options["skiprows"] = [index for index in range(places[-1]) if index not in places]
    call = recipe.call(reader, header=None, nrows=height, dtype=str, keep_default_na=False, na_values=[""])
    recipe.setup += [
        f"{cells} = {call}",
        f"{cells}.iloc[{area}] = {cells}.iloc[{area}].ffill(axis=1{limit})",
        f"{names} = [' '.join({cells}[n].dropna().str.strip()) or f'Unnamed: {{n}}' for n in {cells}]",
        *[f"{names}[0] = {cells}.iloc[-1, 0]"] * has_index,
        f"del {cells}",
    ]
    recipe.options.update(skiprows=places[-1] + 1, header=None, names=Code(names))
    recipe.note(f"The header has {height} rows, which are joined into one name for each column")
    return list(recipe.run(f"{recipe.name} = {names}"))


def _rows_under_header(rows: Sequence[Row], recipe: Recipe) -> int:
    """How many rows underline the header, or give a survey's questions and their ids."""
    header, second, third = [*rows[:3], [], []][:3]
    if (
        filled(second)
        and all(re.fullmatch(r"[-=+ ]{3,}|-+", cell) for cell in filled(second))
        and "---" in "".join(second)
    ):
        return 1
    has_ids = bool(filled(third)) and all(cell.startswith('{"ImportId"') for cell in filled(third))
    asks = len(set(filled(second))) == len(header) > 1 and any(re.search(r"\w.* .*[?\uff1f]", cell) for cell in second)
    if not (has_ids or (asks and _is_over_values(second, rows[2:22]))):
        return 0
    recipe.note(f"Skipped the survey's questions{' and their ids' * has_ids} under the header")
    for name, question in zip(header, second, strict=False):
        recipe.label(name, "asks", question)
    return 1 + has_ids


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
    if all(YEAR.fullmatch(cell) for cell in values):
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
    years = [index for index, cell in enumerate(first) if YEAR.fullmatch(cell)]
    has_years_below = any(all(YEAR.fullmatch("".join(row[i : i + 1])) for row in below[:20]) for i in years)
    if _is_labels(first) and not has_years_below:
        return False
    for index, cell in enumerate(first):
        column = [row[index].strip() for row in below[:20] if index < len(row) and row[index].strip()]
        for is_kind in (is_number, _is_value):
            if column and cell.strip() and all(map(is_kind, column)) and not is_kind(cell.strip()):
                return False  # A word or a date above numbers, or a word above dates.
    return True
