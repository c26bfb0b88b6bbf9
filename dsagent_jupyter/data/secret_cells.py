"""Finds the values of secret columns in an output that does not say which column they are from."""

import re
from typing import Any

from ..domain.execution import Variable
from ..trust.secret_names import is_secret_cell, may_be_secret
from .variables import is_a

END_ROWS = 5000
"""Of a column that the code does not name, this many rows are searched at each end."""
MOST_TEXT = 60_000

_PIECES = [re.compile(piece) for piece in (r"\S+", r"""[^\s'",;|()\[\]{}]+""", r"'([^'\n]*)'", r'"([^"\n]*)"', r".+")]


def secret_places(described: Variable) -> list[int]:
    return [place for place, (label, _) in enumerate(described.columns) if may_be_secret(label)]


def pieces_of(text: str) -> set[str]:
    """All that could be one cell. A shorter one would be found in too much else."""
    text = text if len(text) < MOST_TEXT else f"{text[: MOST_TEXT // 2]}\n{text[-MOST_TEXT // 2 :]}"
    found = {piece for pattern in _PIECES for piece in pattern.findall(text) if 8 <= len(piece) < 4000}
    return {piece for piece in found if not (piece.isalpha() and may_be_secret(piece))}


def shown(table: Any, described: Variable, code: str, pieces: set[str]) -> list[str]:
    found: list[str] = []
    for place in secret_places(described):
        label = described.columns[place][0].strip("'\"")
        if wanted := [piece for piece in pieces if piece != label and is_secret_cell(label, piece)]:
            found += _among(table, place, wanted, is_named=label in code)
    return found


def _among(table: Any, place: int, wanted: list[str], is_named: bool) -> list[str]:
    if is_a(table, "pandas", "DataFrame"):
        column = table.iloc[:, place]
        parts = [column] if is_named else [column.iloc[:END_ROWS], column.iloc[-END_ROWS:]]
        return [str(value) for part in parts for value in part[part.isin(wanted).to_numpy(bool)].unique()]
    if is_a(table, "polars", "DataFrame") and (column := table.to_series(place)).dtype.to_python() is str:
        parts = [column] if is_named else [column.head(END_ROWS), column.tail(END_ROWS)]
        texts = [part.cast(str) for part in parts]
        return [value for part in texts for value in part.filter(part.is_in(wanted)).unique()]
    if is_a(table, "pyarrow", "Table"):
        column = table.column(place)
        values = [*column[:END_ROWS].to_pylist(), *column[-END_ROWS:].to_pylist()]
        return list({value for value in values if type(value) is str}.intersection(wanted))
    return []
