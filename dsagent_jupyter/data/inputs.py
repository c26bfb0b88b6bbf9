"""The outline of a table that an analysis starts from, and how another one differs from it."""

from typing import Any

from ..domain.execution import Outline
from ..domain.text import one_line
from ..trust.secret_names import holds_secrets
from .variables import describe, is_a, safe_repr

MOST_ROWS = 50_000
"""Beyond this, missing shares and categories come from evenly spaced rows."""
MOST_COLUMNS = 60
MOST_CATEGORIES = 30
ROWS_JUMP = 0.25
MISSING_JUMP = 0.05


def outline(table: Any) -> Outline | None:
    is_pandas = is_a(table, "pandas", "DataFrame")
    if not (is_pandas or is_a(table, "polars", "DataFrame")):
        return None
    types, step = dict(describe(table).columns), len(table) // MOST_ROWS + 1
    missing, categories = {}, {}
    for position, (label, kind) in enumerate(list(types.items())[: MOST_COLUMNS * bool(len(table))]):
        column = table.iloc[::step, position] if is_pandas else table.to_series(position).gather_every(step)
        present = column.dropna() if is_pandas else column.drop_nulls()
        missing[label] = round(1 - len(present) / len(column), 4)
        is_text = kind.lower().startswith(("str", "object", "categor", "enum"))
        if is_text and (values := _categories(present)) and not holds_secrets(label, values):
            categories[label] = values
    return Outline(len(table), types, missing, categories)


def differences(then: Outline, now: Outline) -> list[str]:
    found = _comings_and_goings("columns", list(then.types), list(now.types))
    if abs(now.rows - then.rows) > ROWS_JUMP * then.rows:
        found.append(f"{then.rows:,} → {now.rows:,} rows")
    for label in (label for label in then.types if label in now.types):
        if then.types[label] != now.types[label]:
            found.append(f"the type of {label}: {then.types[label]} → {now.types[label]}")
        before, after = then.missing.get(label), now.missing.get(label)
        if before is not None and after is not None and abs(after - before) >= MISSING_JUMP:
            found.append(f"missing in {label}: {before:.0%} → {after:.0%}")
        if label in then.categories and label in now.categories:
            found += _comings_and_goings(f"categories of {label}", then.categories[label], now.categories[label])
        elif label in then.categories and then.types[label] == now.types[label] and after != 1:
            found.append(f"{label} no longer has a few categories")
    return found


def _categories(column: Any) -> list[str]:
    """None for free text and ids, whose values are expected to differ."""
    try:
        if len(column.head(200).unique()) > MOST_CATEGORIES:
            return []
        values = list(column.unique())
    except TypeError:
        return []
    is_few = len(values) <= MOST_CATEGORIES and len(values) < len(column)
    return sorted(safe_repr(value, 40) for value in values) if is_few else []


def _comings_and_goings(what: str, then: list[str], now: list[str]) -> list[str]:
    changes = {"new": [item for item in now if item not in then], "lost": [item for item in then if item not in now]}
    return [f"{word} {what}: {one_line(', '.join(items), 150)}" for word, items in changes.items() if items]
