"""Plans how the rows of a text file or a sheet become a frame: first which rows go, then what each column holds."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow.compute as pc

from ...domain.text import counted
from ...trust.secret_names import may_be_secret
from . import aggregates, columns, totals, values
from .card import Remark, listed
from .layout import filled
from .recipe import Recipe
from .rows import FIRST_ROWS, Batch, Row, Rows, Rule, Survey, Test

_FOOTNOTE = re.compile(
    r"[*©\x1a]|```|# |"
    r"(sources?|notes?|quelle|fuente) ?:|(generated|exported|printed|created)(:| on | at | by | (?=\d))",
    re.IGNORECASE,
)
_EUROSTAT = re.compile(r"(\w+(?:,\w+)*)\\(?:time|geo)[\w ]*", re.IGNORECASE)
_FLAGGED = r"^\s*(:|[-+]?\d*\.?\d+([eE][-+]?\d+)?)?( +[a-z]*)?\s*$"
_MOST_LEVELS = 5


def plan(
    names: Sequence[Any], rows: Rows, recipe: Recipe, sheet: columns.Sheet | None = None, fills: Sequence[str] = ()
) -> int:
    """Adds options and steps to the recipe, and returns how many rows hold data. `fills` are steps for merged cells."""
    frame, width = recipe.name, len(names)
    blank = tuple(Test(index, "blank") for index in range(width))
    header = tuple(Test(index, "eq", str(name)) for index, name in enumerate(names))
    for rule in (blank, header) if width > 1 else (blank,) * bool(sheet):
        rows.drop(rule)
    survey = rows.survey(totals.LABELS)
    has_spaces = any(cell.isspace() for cells in rows.dropped_cells for cell in cells)
    kept_blanks = _drop_empty_rows(rows, rows.counts.get(blank, 0), has_spaces, recipe)
    if repeats := rows.counts.get(header):
        recipe.steps.append(f"{frame} = {frame}[{frame}.ne(list({frame}.columns.astype(str))).any(axis=1)]")
        recipe.note("Dropped rows that repeat the header")
    drops_rows = bool(recipe.steps)
    recipe.steps += fills
    survey, rules = _drop_footer_and_totals(names, rows, survey, sheet, recipe)
    _doubt_odd_rows(survey, recipe)
    _doubt_labels_written_once(names, rows, recipe)
    if drops_rows or rules:
        recipe.steps.append(f"{frame} = {frame}.reset_index(drop=True)")
    is_long = survey.count * width > 100_000
    found = {
        name: columns.Column(survey.cells[index], rows.dropped_cells[index], partial(rows.days, index), is_long)
        for index, name in enumerate(names)
    }
    for column in found.values() if kept_blanks else ():
        column.cells[""] += kept_blanks
    if unused := [n for n in names if str(n).startswith("Unnamed: ") and not "".join(found[n].cells).strip()]:
        recipe.steps.append(f"{frame} = {frame}.drop(columns={unused!r})")
        recipe.note(f"Dropped empty columns that have no name: {listed(unused)}")
    for name in (names[test.column] for rule in rules for test in rule if test.text):
        found[name].must_be_text = True
    found = {name: column for name, column in found.items() if name not in unused}
    columns.plan(found, sheet, bool(repeats or has_spaces), recipe)
    return survey.count + kept_blanks


def plan_eurostat(names: Sequence[str], rows: Rows, recipe: Recipe) -> int:
    """Like `plan`, for tables whose first column holds several keys and whose figures carry flags. 0 for others."""
    if not (heading := _EUROSTAT.fullmatch(names[0])):
        return 0
    frame, keys = recipe.name, heading[1].split(",")
    rows.drop(tuple(Test(index, "blank") for index in range(1, len(names))))
    count, sums, texts = 0, set[str](), dict[str, None]()
    for batch in rows:
        count += len(batch)
        sums.update(re.findall(r"\b(?:TOTAL|E[UA]\d\d\w*)\b", ",".join(batch.columns[0].to_pylist())))
        are_figures = (pc.match_substring_regex(cells, _FLAGGED).false_count == 0 for cells in batch.columns[1:])
        texts |= {name.strip(): None for name, is_figures in zip(names[1:], are_figures, strict=True) if not is_figures}
    if not count:
        return 0
    recipe.options.update(dtype=str, na_filter=False)
    recipe.steps.append(f"{frame} = {frame}.rename(columns=str.strip).apply(lambda text: text.str.strip())")
    if unused := [name for name in names if name.startswith("Unnamed: ")]:
        recipe.steps.append(f"{frame} = {frame}.drop(columns={unused!r})")
    if any(rows.counts.values()):
        recipe.steps.append(f"{frame} = {frame}[{frame}.iloc[:, 1:].ne('').any(axis=1)].reset_index(drop=True)")
    recipe.steps.append(f"{frame}_keys = {frame}.iloc[:, 0].str.split(',', expand=True).set_axis({keys!r}, axis=1)")
    for name in texts:
        recipe.steps.append(f"{frame}_keys[{name!r}] = {frame}.pop({name!r})")
        recipe.doubt(f"Column {listed([name])}", "holds more than figures with flags, so it is left as text")
    recipe.steps += [
        f"{frame}_flags = {frame}.iloc[:, 1:].apply(lambda text: text.str.partition(' ')[2]).add_suffix(' flag')",
        f"{frame} = {frame}.iloc[:, 1:].apply(lambda text: text.str.partition(' ')[0])",
        f"{frame} = {frame}.mask({frame}.isin([':', ''])).astype(float)",
        f"{frame} = pd.concat([{frame}_keys, {frame}, {frame}_flags], axis=1)",
        f"del {frame}_keys, {frame}_flags",
    ]
    recipe.note(f"Eurostat's layout: the first column is split into {listed(keys)}, and `:` is read as missing")
    recipe.note("The flag after a figure is kept in a column of its own")
    if sums:
        recipe.doubt("Some codes", "stand for sums of other rows; they are kept, so select before summing", min(sums))
    return count


def _drop_empty_rows(rows: Rows, count: int, has_spaces: bool, recipe: Recipe) -> int:
    """Returns how many stay."""
    frame, missing = recipe.name, tuple(Test(index, "missing") for index in range(rows.width))
    if not count:
        return 0
    if any(len(batch.matching(missing)) for batch in rows):  # dropna() would take rows that say "NA" throughout too.
        recipe.note("Rows with no values are kept, as rows of missing values")
        return count
    if has_spaces:
        test = f"{frame}.fillna('').apply(lambda text: text.str.strip()).ne('').any(axis=1)"
        recipe.steps.append(f"{frame} = {frame}[{test}]")
    else:
        recipe.steps.append(f"{frame} = {frame}.dropna(how='all')")
    recipe.note(f"Dropped {counted(count, 'empty row')}")
    return 0


def _drop_footer_and_totals(
    names: Sequence[Any], rows: Rows, survey: Survey, sheet: columns.Sheet | None, recipe: Recipe
) -> tuple[Survey, list[Rule]]:
    """The code picks these rows by content: a position would hit data once the file grows."""
    rules: list[Rule] = []
    hidden = {index for index, name in enumerate(names) if may_be_secret(str(name))}

    def drop(rule: Rule) -> None:
        if rule not in rules:
            rules.append(rule)
            rows.drop(rule)
            recipe.steps.append(f"{recipe.name} = {recipe.name}[~{_code(rule, names, recipe.name)}]")

    for row in reversed(survey.last[1:] if len(names) > 1 and 0 not in hidden else []):
        if not (start := _footnote_start(row)):
            break
        drop((Test(0, "startswith", start), *(Test(index, "eq") for index in range(1, len(row)) if not row[index])))
        recipe.note("Dropped a footnote", "below the table", row[0])
    survey = rows.survey(totals.LABELS) if rules else survey
    below: list[Row] = []
    for _ in range(_MOST_LEVELS):
        marks = columns.decimal_marks(dict(zip(names, survey.cells, strict=True)), sheet, recipe)
        figures = totals.figure_columns(survey, [{"."} if sheet and sheet.stored[n] else marks for n in names])
        found = totals.find(rows, survey, figures, hidden)
        if found and not found.is_sure:
            subject = "A row" if found.count == 1 else f"Each of {found.count:,} rows"
            rest = "may be a total of other rows or may be data; it is kept, so check it before summing"
            recipe.doubt(subject, rest, found.label)
        if not (found and found.is_sure):
            break
        drop(found.rule)
        last = Batch.of(survey.last, len(names)).matching(found.rule)
        if found.is_below_its_parts and len(last):
            below = survey.last[last[-1] + 1 :]
        subject = "the total row" if found.count == 1 else f"{found.count:,} rows of totals"
        recipe.note(f"Dropped {subject}", "whose figures are sums of other rows", found.label)
        survey = rows.survey(totals.LABELS)
    if sums := [label for label in aggregates.find(rows, survey, figures, hidden) if not found or label != found.label]:
        rest = "may be a total of other rows, as its figures are their sums; it is kept, so leave it out before summing"
        recipe.doubts.append(Remark("A row" if len(sums) == 1 else "Each of some rows", rest, "; ".join(sums), 200))
    if below := [row for row in below if not rows.is_dropped(row)]:
        rest = "may be data or may summarise it, as an average does; it is kept, so check it before summing"
        recipe.doubt("What follows the last total", rest, None if 0 in hidden else below[0][0])
    return survey, rules


def _footnote_start(row: Row) -> str:
    """What a later file's footnote starts with too."""
    if filled(row) != [row[0].strip()]:
        return ""
    if (
        row[0].strip() in totals.LABELS and totals.is_label(row[0]) and len(row) > 2
    ):  # A total whose figures are missing.
        return row[0]
    match = _FOOTNOTE.match(row[0])
    return match[0] if match and (" " in row[0].strip() or match[0] in ("\x1a", "```")) else ""  # DOS, Markdown.


def _code(rule: Rule, names: Sequence[Any], frame: str) -> str:
    tests = [
        f"{frame}[{names[index]!r}].{f'eq({text!r})' if how == 'eq' else f'str.{how}({text!r}, na=False)'}"
        for index, how, text in rule
        if text
    ]
    blanks = [names[test.column] for test in rule if not test.text]
    if blanks:
        tests.append(
            f"{frame}[{blanks[0]!r}].isna()" if len(blanks) == 1 else f"{frame}[{blanks!r}].isna().all(axis=1)"
        )
    return tests[0] if len(tests) == 1 else f"({' & '.join(tests)})"


def _doubt_labels_written_once(names: Sequence[Any], rows: Rows, recipe: Recipe) -> None:
    """As a pivot table shows them, and as merged cells are saved in a text file."""
    first = next(iter(rows), None)
    if not first or len(names) < 2 or first.columns[0][0].as_py() == "":
        return
    cells = first.columns[0][:FIRST_ROWS].to_pylist()
    labels = filled(cells)
    if len(set(labels)) == len(labels) <= min(len(cells) - 2, len(cells) * 0.7) and not values.is_number(cells[0]):
        rest = "has gaps that may stand for the label above them; if so, fill them with `.ffill()` before grouping"
        recipe.doubt(f"Column {listed(names[:1])}", rest)


def _doubt_odd_rows(survey: Survey, recipe: Recipe) -> None:
    above, last = [[], [], *survey.last][-2:]
    if len(filled(above)) > 2 and filled(last) == [last[0].strip()]:
        recipe.doubt("The last row", "has only one cell, and may be a footnote or data; it is kept", last[0])
    if len(rows := survey.first[:3]) == 3:
        over_numbers = [first for first, *below in zip(*rows, strict=True) if all(map(values.is_number, below))]
        words = [cell for cell in over_numbers if not values.is_missing(cell)]
        if words and not any(map(values.is_number, rows[0])):
            rest = "has text above numbers, and may be units, a second header or data; it is kept"
            recipe.doubt("The first row", rest, words[0])
