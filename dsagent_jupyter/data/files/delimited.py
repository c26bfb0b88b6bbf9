"""CSV, TSV and other text tables: finds what divides the cells, and splits the whole file that way."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ...errors import AgentError
from . import layout, source, suffixes, table
from .card import FileCard
from .recipe import Code, Recipe
from .rows import Batch, Row, Rows
from .source import Text
from .values import is_number

_SEPARATORS = ("\t", ";", "|", "::", ",")  # In a tie the comma loses: it is the likeliest to be part of a value.
_SPACES, _GAPS = r"\s+", r"\s{2,}"
_SAMPLE_ROWS = 50


def describe(text: Text, recipe: Recipe) -> FileCard:
    if re.match(r"\s*<(!doctype|html|\?xml|table)", text.head, re.IGNORECASE):
        raise AgentError(f"{recipe.path!r} holds HTML or XML, so download or export its data again as CSV.")
    csv.field_size_limit(2**31 - 1)  # The limit is the whole process's, and lower than a cell that pandas reads.
    options, recipe.is_chunked = recipe.options, text.size > source.LOAD_BYTES
    options.update(_dialect(text))
    _set_text_options(text, recipe)
    reader = "read_fwf" if "colspecs" in options else "read_csv"
    first = list(islice(_split(text.head, options), layout.TOP_ROWS))
    top = layout.find_top(first, reader, recipe)
    names = _names(first, top, reader, recipe)
    rows = Rows(lambda: _batches(text, top.first_data_row, len(names), options), len(names), text.size)
    count = table.plan_eurostat(names, rows, recipe) or table.plan(names, rows, recipe)
    kind = "TSV" if options.get("sep") == "\t" else "CSV" if len(options.get("sep", ",")) < 3 else "aligned text"
    code = recipe.at_once(recipe.call(reader))
    frame = recipe.run(code if text.is_whole else recipe.at_once(recipe.call(reader, nrows=_SAMPLE_ROWS)))
    if text.is_whole and len(frame) < count:
        raise source.corrupt(recipe.path, f"pandas finds only {len(frame):,} of its {count:,} rows")
    if recipe.is_chunked:
        code = recipe.read_in_chunks(reader, source.chunk_rows(frame.shape[1]))
    return recipe.card(
        "aligned text" if reader == "read_fwf" else kind, code, frame, len(frame) if text.is_whole else count
    )


def _set_text_options(text: Text, recipe: Recipe) -> None:
    if not text.encoding.startswith("utf-8"):  # pandas drops UTF-8's byte-order mark by itself.
        recipe.options["encoding"] = text.encoding
    if text.letters:
        recipe.note("Its letters", f"are read as {text.encoding}; if they look wrong, change `encoding`", text.letters)
    if text.compression != suffixes.COMPRESSIONS.get(PurePath(recipe.path).suffix.lower()):
        recipe.options["compression"] = text.compression
    # After a lone carriage return, pandas' fast parser loses a leading separator and trips over a leading blank.
    separator = recipe.options.get("sep", ",")
    trouble = re.compile(rb"\r(?:[ \t\r]|%b)" % re.escape(separator).encode())
    has_lone_returns = "\r" in text.head and re.search(r"\r(?!\n)", text.head)
    blocks = text.blocks(source.BLOCK_BYTES) if has_lone_returns and "colspecs" not in recipe.options else ()
    if separator in ("::", _GAPS) or any(trouble.search(b"\r" + block) for block in blocks):
        recipe.options["engine"] = "python"


def _dialect(text: Text) -> dict[str, Any]:
    """Options for pandas. Unlike `csv.Sniffer`, this is not misled by titles and decimal commas."""
    head = "".join(islice(io.StringIO(text.head[: 20 * text.head.find("\n") + 30_000], newline=""), 100))
    hint = re.match(r'"?sep=([^\r\n])"?[,;\t]*[\r\n]', head, re.IGNORECASE)
    hint = hint or re.search(r"\w\\(?:time|geo)[\w ]*([\t;])", head, re.IGNORECASE)  # Eurostat's keys hold commas.
    tables = {sep: _filled_rows(head, sep) for sep in (hint[1] if hint else _SEPARATORS) if sep in head or sep == ","}
    separator = max(tables, key=lambda sep: _regularity(tables[sep]))
    if not hint and (score := _regularity(tables[separator])) < 2:
        if aligned := _aligned(text, head, score):
            return aligned
        separator = separator if score else ","
    rows = tables[separator]
    if not hint and separator == "," and _is_one_column_of_numbers(rows):
        return {"sep": ";"}
    options: dict[str, Any] = {} if separator == "," else {"sep": separator}
    widest = max(rows, key=len, default=[])
    if len(widest) > 1 and len(separator) == 1 and all(cell.startswith(" ") for cell in widest[1:]):
        options["skipinitialspace"] = True
    return options


def _aligned(text: Text, head: str, to_beat: float) -> dict[str, Any] | None:
    """For columns that only spaces divide. Positions are the last resort, as a later file may have others."""
    by_gaps, by_spaces = _filled_rows(head, _GAPS), _filled_rows(head, _SPACES)
    has_gaps = sum(len(row) > 1 for row in by_gaps) > len(by_gaps) / 2
    usual = Counter(map(len, by_spaces)).most_common(1)[0][0] if by_spaces else 0
    body = [row for row in by_spaces if len(row) == usual][1:]
    has_numbers = any(all(map(is_number, column)) for column in zip(*body, strict=True)) and usual > 1
    if ".csv" in text.file.name.lower():  # Then it is likelier to be one column.
        are_numbers = all(all(map(is_number, row)) and not is_number(" ".join(row)) for row in body)
        has_numbers = has_numbers and are_numbers and len(by_spaces[0]) == usual
    is_spaced = has_numbers and len(body) > 0.7 * (len(by_spaces) - 1)
    if not (has_gaps or is_spaced) or max(map(_regularity, (by_gaps, by_spaces))) <= to_beat:
        return None

    def lines() -> Iterator[str]:
        found = (line for block in text.blocks(source.BLOCK_BYTES) for line in block.splitlines() if line.strip())
        return map(bytes.decode, islice(found, titles, None))

    titles = next(n for n, row in enumerate(by_gaps) if len(row) > 1 or len(by_spaces[n]) == usual)
    if not has_gaps or len({len(row) for row in _split(lines(), {"sep": _SPACES})}) == 1:
        return {"sep": _SPACES}
    if len({len(row) for row in _split(lines(), {"sep": _GAPS})}) == 1 and len(by_gaps[-1]) >= usual - 2:
        return {"sep": _GAPS}
    used, header = np.zeros(0, bool), next(lines())
    for line in lines():
        marks = np.frombuffer(line.encode("utf-32-le"), np.uint32) > 32
        used = np.pad(used, (0, len(marks) - len(used))) if len(marks) > len(used) else used
        used[: len(marks)] |= marks
    starts = np.flatnonzero(used & ~np.append(False, used[:-1])).tolist()
    # A word with no heading, one space after another, belongs to it.
    pairs = zip(starts, [*starts[1:], None], strict=True)
    starts = [0, *[at for at, end in pairs if header[at:end].strip() or not used[at - 2]][1:]]
    return {"colspecs": list(zip(starts, [*starts[1:], None], strict=True))} if len(starts) > 1 else None


def _split(text: str | Iterator[str], options: dict[str, Any]) -> Iterator[Row]:
    lines = io.StringIO(text, newline="") if isinstance(text, str) else text
    separator = options.get("sep", ",")
    if "colspecs" in options:
        return ([line[a:b].strip() for a, b in options["colspecs"]] if line.strip() else [] for line in lines)
    if separator == _SPACES:
        return csv.reader((line.strip().replace("\t", " ") for line in lines), delimiter=" ", skipinitialspace=True)
    if len(separator) > 1:
        return (re.split(separator, line.strip()) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=options.get("skipinitialspace", False))


def _filled_rows(text: str, separator: str) -> list[Row]:
    return [row for row in _split(text, {"sep": separator}) if "".join(row).strip()]


def _regularity(rows: list[Row]) -> float:
    """The share of rows that have the usual number of cells, if that is more than one."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    if len(rows[0]) == 1 and widths.total() < max(2, len(rows) / 4):
        return 0  # One column of text, with the odd separator in it.
    first = next(row for row in rows if len(row) > 1)
    # A character that splits the values but not the header is part of the values.
    return (count + widths.total()) / len(rows) + (len(first) == width and not is_number(first[-1]))


def _is_one_column_of_numbers(rows: list[Row]) -> bool:
    values = [",".join(row) for row in rows[1:]]
    return any(len(row) > 1 for row in rows) and len(rows[0]) == 1 and all(map(is_number, values))


def _names(rows: Sequence[Row], top: layout.Top, reader: str, recipe: Recipe) -> list[str]:
    """The columns' names as pandas will give them."""
    names, width = top.names or rows[top.row], len(rows[top.row])
    if not top.names and (len(set(names)) < width or "" in names):
        options = recipe.options | {"engine": "python"} if reader == "read_csv" else recipe.options
        names = list(getattr(pd, reader)(recipe.file, nrows=0, index_col=False, **options).columns)
    longer = [row for row in rows[top.first_data_row :] if len(row) > width]
    if longer and not any("".join(row[width:]).strip() for row in longer):
        # Without names for them, pandas would shift every column.
        names = names + [f"Unnamed: {index}" for index in range(width, max(map(len, longer)))]
    elif "sep" in recipe.options and {len(row) for row in rows[top.first_data_row :] if row} == {width + 1}:
        names = ["Unnamed: 0", *names]
        recipe.note("The header is one name short, so the first column is taken to hold row labels")
    if len(names) > width:
        recipe.options.update(skiprows=top.first_data_row, header=None, names=names)
    return names


def _batches(text: Text, skipped: int, width: int, options: dict[str, Any]) -> Iterator[Batch]:
    """Arrow splits the blocks whose rows are regular, and Python the others."""
    number, rest = skipped, b""
    blocks = _without_top(text.blocks(source.BLOCK_BYTES * min(max(1, width // 50), 20)), skipped, options)
    for block, batch in source.side_by_side(lambda block: (block, _split_by_arrow(block, width, options)), blocks):
        if rest:
            block, rest = rest + block, b""
            batch = _split_by_arrow(block, width, options)
        if batch:
            number += len(batch)
            yield batch
            continue
        taken, rows, start, end = list[str](), [], 0, 0
        for row in _split(_recorded(io.StringIO(block.decode() + "\r\n", newline=""), taken), options):
            start, end = end, len(taken)
            rows.append(row if len(row) > 1 or taken[-1].strip() or end > start + 1 else [])
        if "".join(rows.pop()):  # The extra line went into a quoted cell, which goes on in the next block.
            rest = "".join(taken[start:-1]).encode()
        for row in rows:
            number += 1
            if len(row) > width:
                _note_long_row(row, number, width, text.path, options)
        # pandas skips lines of mere blanks by itself, but not lines of separators.
        yield Batch.of([row for row in rows if row], width)
    if rest:
        raise source.corrupt(text.path, f"a quote in row {number + 1:,} is never closed")


def _without_top(blocks: Iterator[bytes], rows: int, options: dict[str, Any]) -> Iterator[bytes]:
    for block in blocks:
        taken: list[str] = []
        if rows:
            lines = _recorded(io.TextIOWrapper(io.BytesIO(block), "utf-8", newline=""), taken)
            rows -= len(list(islice(_split(lines, options), rows)))
        yield block[len("".join(taken).encode()) :]


def _recorded(lines: Iterator[str], taken: list[str]) -> Iterator[str]:
    for line in lines:
        taken.append(line)
        yield line


def _note_long_row(row: Row, number: int, width: int, path: str, options: dict[str, Any]) -> None:
    if layout.filled(row[width:]):
        raise AgentError(
            f"Row {number:,} of {path!r} has {len(row)} cells where the table has {width}, "
            "so repair that row or put quotes around the value that holds the separator."
        )
    options["usecols"] = Code(f"range({width})")  # Or pandas would stop at its trailing separators.


def _split_by_arrow(block: bytes, width: int, options: dict[str, Any]) -> Batch | None:
    separator, names = options.get("sep", ","), list(map(str, range(width)))
    if len(separator) > 1 or width == 1 or "colspecs" in options or "skipinitialspace" in options:
        return None
    try:
        found = pyarrow.csv.read_csv(
            pa.py_buffer(block),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, quote_char=b'"' in block and '"'),
            pyarrow.csv.ConvertOptions(check_utf8=not block.isascii(), column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    batch = Batch([column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in found.columns])
    is_cut = len(batch) and batch.columns[-1][-1].as_py().endswith(("\n", "\r"))
    return None if is_cut else batch
