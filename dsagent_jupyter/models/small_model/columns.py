"""The columns that code can name by a text."""

from collections.abc import Iterable

from ...domain.execution import Variable


def column_kinds(tables: Iterable[Variable]) -> dict[str, str]:
    """The type of each, by its label."""
    return {label[1:-1]: kind for table in tables for label, kind in table.columns if label[0] in "'\""}


def is_text(kind: str) -> bool:
    return kind.startswith(("str", "object"))
