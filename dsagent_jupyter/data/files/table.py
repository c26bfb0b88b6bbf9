"""Plans how the rows of a text file or a sheet become a frame."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...domain.text import counted
from . import columns, footer, numbers
from .card import listed
from .dialect import Row
from .recipe import Recipe


def plan(
    names: Sequence[Any], body: list[Row], is_whole: bool, recipe: Recipe, stored: Mapping[Any, str] | None = None
) -> int:
    """Adds options and steps to the recipe, and returns how many of these rows hold data."""
    frame, width = recipe.name, len(names)
    rows = [row if len(row) == width else (row + [""] * width)[:width] for row in body]
    rows = _drop_empty_rows(rows, recipe)
    header = list(map(str, names))
    if width > 1 and header in rows:
        rows = [row for row in rows if row != header]
        recipe.steps.append(f"{frame} = {frame}[{frame}.ne(list({frame}.columns.astype(str))).any(axis=1)]")
        recipe.note("Dropped rows that repeat the header")
    rows = footer.drop(names, rows, is_whole, recipe)
    _doubt_units_row(rows, recipe)
    drops_rows = bool(recipe.steps)
    if drops_rows:
        recipe.steps.append(f"{frame} = {frame}.reset_index(drop=True)")
    transposed = zip(*rows, strict=True) if rows else [()] * width
    cells = {name: list(dict.fromkeys(column)) for name, column in zip(names, transposed, strict=True)}
    unused = [name for name in names if str(name).startswith("Unnamed: ") and not "".join(cells[name]).strip()]
    if unused and is_whole:
        recipe.steps.append(f"{frame} = {frame}.drop(columns={unused!r})")
        recipe.note(f"Dropped empty columns that have no name: {listed(unused)}")
        cells = {name: values for name, values in cells.items() if name not in unused}
    # Rows that are dropped later must not decide the types, so then everything is read as text first.
    columns.plan(cells, stored or {}, drops_rows, recipe)
    return len(rows)


def _doubt_units_row(rows: list[Row], recipe: Recipe) -> None:
    if len(rows) < 3:
        return
    over_numbers = [first for first, *below in zip(*rows[:3], strict=True) if all(map(numbers.is_number, below))]
    words = [cell for cell in over_numbers if not columns.is_missing(cell)]
    if words and not any(map(numbers.is_number, rows[0])):
        rest = "has text above numbers, and may be units, a second header or data; it is kept"
        recipe.doubt("The first row", rest, words[0])


def _drop_empty_rows(rows: list[Row], recipe: Recipe) -> list[Row]:
    frame = recipe.name
    blank = [text for row in rows if not (text := "".join(row)).strip()]
    if not blank:
        return rows
    # Not dropna(), which would also take rows that say "NA" in every cell.
    has_markers = any(all(map(columns.is_missing, row)) and "".join(row).strip() for row in rows)
    if has_markers:
        recipe.note("Rows with no values are kept, as rows of missing values")
        return rows
    if any(blank):
        test = f"{frame}.fillna('').apply(lambda text: text.str.strip()).ne('').any(axis=1)"
        recipe.steps.append(f"{frame} = {frame}[{test}]")
    else:
        recipe.steps.append(f"{frame} = {frame}.dropna(how='all')")
    recipe.note(f"Dropped {counted(len(blank), 'empty row')}")
    return [row for row in rows if "".join(row).strip()]
