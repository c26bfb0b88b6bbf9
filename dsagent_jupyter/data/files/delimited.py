"""CSV, TSV and other delimited text."""

import re
from collections.abc import Sequence
from pathlib import PurePath

import pandas as pd

from ...errors import AgentError
from . import dialect, faults, layout, limits, suffixes, table
from .card import FileCard
from .dialect import Row
from .recipe import Recipe, indented
from .sample import Sample


def describe(sample: Sample, recipe: Recipe) -> FileCard:
    if re.match(r"\s*<(!doctype|html|\?xml|table)", sample.head, re.IGNORECASE):
        raise AgentError(f"{recipe.path!r} holds HTML or XML, so download or export its data again as CSV.")
    _set_text_options(sample, recipe)
    rows = list(dialect.split(sample.head, recipe.options))
    if not sample.is_whole and len(rows) > 2:
        rows.pop()  # It may end inside a quoted cell.
    top = layout.find_top(rows, recipe)
    names = _names(rows, top, recipe)
    body = rows[top.first_data_row :]
    # pandas skips lines of mere blanks by itself, but not lines of separators.
    body = [row for row in body + _last_rows(sample, recipe, len(names)) if len(row) > 1 or "".join(row).strip()]
    kept = table.plan(names, body, sample.is_whole, recipe)
    kind = "TSV" if recipe.options.get("sep") == "\t" else "CSV"
    code = recipe.at_once(recipe.call("read_csv"))
    if sample.is_whole:
        frame = recipe.run(code)
        if len(frame) < kept:
            raise faults.corrupt(recipe.path, f"pandas finds only {len(frame):,} of its {kept:,} rows")
        return recipe.card(kind, code, frame, len(frame))
    frame = recipe.run(recipe.at_once(recipe.call("read_csv", nrows=min(len(rows), limits.SAMPLE_ROWS))))
    if not sample.tail:
        recipe.note("The end of the file was not examined, so check it for a total row")
    if sample.size > limits.LOAD_BYTES:
        code = _in_chunks(recipe, limits.chunk_rows(len(names)))
    estimate = len(rows) * sample.size / len(sample.head.encode(sample.encoding))
    return recipe.card(kind, code, frame, None, estimate)


def _set_text_options(sample: Sample, recipe: Recipe) -> None:
    recipe.options.update(dialect.detect(sample.head))
    if not sample.encoding.startswith("utf-8"):  # pandas drops UTF-8's byte-order mark by itself.
        recipe.options["encoding"] = sample.encoding
    if sample.encoding == "cp1252":
        recipe.note("Read as Windows-1252; if letters look wrong, the file needs another `encoding`")
    if sample.compression != suffixes.COMPRESSIONS.get(PurePath(recipe.path).suffix.lower()):
        recipe.options["compression"] = sample.compression
    # After a lone carriage return, pandas' fast parser loses a leading separator and trips over a leading blank.
    separator = re.escape(recipe.options.get("sep", ","))
    if re.search(rf"\r(?:[ \t\r]|{separator})", sample.head.replace("\r\n", "\n")):
        recipe.options["engine"] = "python"


def _names(rows: Sequence[Row], top: layout.Top, recipe: Recipe) -> list[str]:
    """The columns' names as pandas will give them."""
    width = len(rows[top.row])
    longer = [(number, row) for number, row in enumerate(rows, 1) if number > top.row and len(row) > width]
    if top.has_header:
        options = {key: value for key, value in recipe.options.items() if key != "engine"}
        names = list(pd.read_csv(recipe.file, nrows=0, index_col=False, engine="python", **options).columns)
    else:
        names = recipe.options["names"]
    if not longer:
        return names
    overflowing = [(number, row) for number, row in longer if "".join(row[width:]).strip()]
    if not overflowing:  # Without names for them, pandas would shift every column.
        names = names + [f"Unnamed: {index}" for index in range(width, max(len(row) for _, row in longer))]
    elif "sep" in recipe.options and {len(row) for row in rows[top.first_data_row :] if row} == {width + 1}:
        names = ["Unnamed: 0", *names]
        recipe.note("The header is one name short, so the first column is taken to hold row labels")
    else:
        number, row = overflowing[0]
        raise AgentError(
            f"Row {number:,} of {recipe.path!r} has {len(row)} cells where the table has {width}, "
            "so repair that row or put quotes around the value that holds the separator."
        )
    recipe.options.update(skiprows=top.first_data_row, header=None, names=names)
    return names


def _last_rows(sample: Sample, recipe: Recipe, width: int) -> list[Row]:
    """The tail may start inside a quoted cell, so the reading that gives more full rows is taken."""
    readings = [list(dialect.split(start + sample.tail, recipe.options))[1:] for start in ("", '"')]
    rows = max(readings, key=lambda rows: sum(len(row) == width for row in rows))
    return [row for row in rows if len(row) <= width]


def _in_chunks(recipe: Recipe, rows: int) -> str:
    each = "\n".join([*recipe.steps, f"yield {recipe.name}"])
    loop = f"for {recipe.name} in reader:\n{indented(each)}"
    return recipe.in_chunks(f"with {recipe.call('read_csv', chunksize=rows)} as reader:\n{indented(loop)}", rows)
