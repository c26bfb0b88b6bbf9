"""Finds the separator of delimited text, and splits the text into rows."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from .numbers import is_number

Row = list[str]

# In a tie the comma loses: it is the likeliest to be part of a value.
_SEPARATORS = "\t;|,"


def detect(text: str) -> dict[str, Any]:
    """Options for `pd.read_csv`. Unlike `csv.Sniffer`, this is not misled by titles and decimal commas."""
    hint = re.match(r'"?sep=([^\r\n])"?[,;\t]*[\r\n]', text, re.IGNORECASE)
    tables = {sep: _first_rows(text, sep) for sep in (hint[1] if hint else _SEPARATORS)}
    separator = max(tables, key=lambda sep: _regularity(tables[sep]))
    if not hint and not _regularity(tables[separator]):
        separator = ","
    table = tables[separator]
    if not hint and separator == "," and _is_one_column_of_numbers(table):
        return {"sep": ";"}
    options: dict[str, Any] = {} if separator == "," else {"sep": separator}
    widest = max(table, key=len, default=[])
    if len(widest) > 1 and all(cell.startswith(" ") for cell in widest[1:]):
        options["skipinitialspace"] = True
    return options


def split(text: str, options: dict[str, Any]) -> Iterator[Row]:
    # The limit is the whole process's, and by default lower than a cell that pandas reads.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    return csv.reader(
        io.StringIO(text, newline=""),
        delimiter=options.get("sep", ","),
        skipinitialspace=options.get("skipinitialspace", False),
    )


def _first_rows(text: str, separator: str) -> list[Row]:
    rows = split(text[:400_000], {"sep": separator, "skipinitialspace": False})
    return [row for row in itertools.islice(rows, 200) if "".join(row).strip()]


def _regularity(table: list[Row]) -> float:
    """The share of rows that have the usual number of cells, if that is more than one."""
    widths = Counter(len(row) for row in table if len(row) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    if len(table[0]) == 1 and widths.total() < max(2, len(table) / 4):
        return 0  # One column of text, with the odd separator in it.
    first = next(row for row in table if len(row) > 1)
    # A character that splits the values but not the header is part of the values.
    return (count + widths.total()) / len(table) + (len(first) == width and not is_number(first[-1]))


def _is_one_column_of_numbers(table: list[Row]) -> bool:
    values = [",".join(row) for row in table[1:]]
    return any(len(row) > 1 for row in table) and len(table[0]) == 1 and all(map(is_number, values))
