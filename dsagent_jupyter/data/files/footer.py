"""Finds a total row and footnotes. A row that may be data is kept, and named as a doubt."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from . import numbers
from .dialect import Row
from .layout import filled
from .recipe import Recipe

_TOTAL = re.compile(
    r"\W*(grand |sub-? ?|zwischen|gesamt)?"
    r"(totals?|totale|totaal|totalt|totaux|sum|summe|suma|summa|somme|gesamt|insgesamt|gesamtergebnis|razem|итого|合計|合计)"
    r"( général| general| geral)?\W*",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(
    r"[*©]|# |(sources?|notes?|quelle|fuente) ?:|(generated|exported|printed|created)(:| on | at | by | \d)",
    re.IGNORECASE,
)
_TEXT_SAMPLE = 50


def drop(names: Sequence[Any], rows: list[Row], is_whole: bool, recipe: Recipe) -> list[Row]:
    """The rows without the footer. The code matches it by content: a position would hit data once the file grows."""
    end = len(rows)
    while end > max(1, len(rows) - 10) and _is_footnote(rows[end - 1]):
        end -= 1
    for row in rows[end:]:
        _drop_rows_like(row, names, range(len(names)), recipe)
        recipe.note("Dropped a footnote", "below the table", filled(row)[0])
    rows = rows[:end]
    if len(rows) < 2:
        return rows
    above, last = rows[:-1], rows[-1]
    texts = [index for index in range(len(names)) if not _holds_numbers(above, index)]
    keys = _total_keys(above, last, texts, is_whole)
    if keys:
        _drop_rows_like(last, names, keys, recipe)
        recipe.note("Dropped the total row", "at the end", filled(last)[0])
        return above
    suspects = [row for row in rows if _TOTAL.fullmatch(_label(row))]
    if suspects:
        rest = "may be a total of other rows or may be data; it is kept, so check it before summing"
        recipe.doubt("A row labelled as a total", rest, _label(suspects[-1]))
    elif len(names) > 2 and filled(last) == [last[0].strip()] and len(filled(above[-1])) > 2:
        recipe.doubt("The last row", "has only one cell, and may be a footnote or data; it is kept", last[0])
    return rows


def _label(row: Row) -> str:
    return next((cell.strip() for cell in row if cell.strip()), "")


def _is_footnote(row: Row) -> bool:
    return len(row) > 1 and len(filled(row)) == 1 and " " in row[0].strip() and bool(_FOOTNOTE.match(row[0]))


def _holds_numbers(rows: list[Row], index: int) -> bool:
    cells = filled([row[index] for row in rows[:_TEXT_SAMPLE]])
    return sum(map(numbers.is_number, cells)) > len(cells) / 2


def _total_keys(above: list[Row], last: Row, texts: list[int], is_whole: bool) -> list[int]:
    """The columns that tell a total row from every other row, or none if `last` is not known to be one."""
    labels = [index for index, cell in enumerate(last) if _TOTAL.fullmatch(cell.strip())][:1]
    others = [index for index in texts if index not in labels]
    figures = [index for index, cell in enumerate(last) if index not in texts and numbers.is_number(cell)]
    is_bare = bool(others) and not any(last[index].strip(" -") for index in others)
    if not labels and not (is_bare and is_whole and len(above) > 2 and len(figures) > 1):
        return []
    if is_whole:
        sums = [_is_sum(last[index], [row[index] for row in above]) for index in figures]
        # A labelled total may also hold averages. A firm called Total matches a sum in one column at most.
        enough = all(sums) if not labels else sum(sums) >= (1 if is_bare else len(sums) / 2)
        is_total = (any(sums) and enough and (len(above) > 1 or is_bare)) or (is_bare and not figures)
    else:
        is_total = is_bare
    for keys in ([labels] if is_whole and labels else []) + [labels + others]:
        if is_total and not any(all(row[index] == last[index] for index in keys) for row in above):
            return keys
    return []


def _is_sum(total: str, cells: list[str]) -> bool:
    for decimal in ".,":
        claimed = numbers.value(total, decimal)
        if not claimed:
            continue
        parts = [(numbers.value(cell, decimal) or 0) * count for cell, count in Counter(cells).items()]
        # Figures with decimals were rounded after they were added up.
        fraction = re.search(re.escape(decimal) + r"(\d+)", total)
        slack = 10.0 ** -len(fraction[1]) * math.sqrt(len(cells)) if fraction else 0
        if math.isclose(math.fsum(parts), claimed, abs_tol=min(slack, abs(claimed) / 100)):
            return True
    return False


def _drop_rows_like(row: Row, names: Sequence[Any], keys: Sequence[int], recipe: Recipe) -> None:
    frame = recipe.name
    keys = sorted(keys, key=lambda index: not row[index])
    tests = [f"{frame}[{names[index]!r}].eq({row[index]!r})" for index in keys if row[index]]
    if blanks := [names[index] for index in keys if not row[index]]:
        tests.append(f"{frame}[{blanks!r}].isna().all(axis=1)")
    test = tests[0] if len(tests) == 1 else f"({' & '.join(tests)})"
    recipe.steps.append(f"{frame} = {frame}[~{test}]")
