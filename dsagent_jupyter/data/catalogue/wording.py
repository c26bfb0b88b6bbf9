"""Tables as a model is told of them."""

import re
from collections import Counter
from collections.abc import Iterable

from ...domain.text import counted, one_line
from . import Catalogue
from .tables import Column, Table
from .words import asked, fit, words

MOST_LISTED = 20
MOST_COLUMNS = 25
LISTING_LIMIT = 1200
BRIEFED = 5
FOUND = 8
ALSO_NAMED = 30


def overview(catalogue: Catalogue) -> str:
    """The same for every request, and free of comments, which may quote values."""
    tables = catalogue.tables
    # In a summary, " = " marks the start of a value.
    return re.sub(r" ?= ?", "=", _listing(tables) or _outline(tables)) if tables else "No tables"


def briefing(catalogue: Catalogue, request: str, with_comments: bool, budget: int) -> str:
    """Empty if the overview says it all."""
    is_listed = bool(_listing(catalogue.tables))
    if is_listed and not any(table.rows or (with_comments and _has_comments(table)) for table in catalogue.tables):
        return ""
    best = catalogue.ranker.rank(request, BRIEFED)
    return "\n".join(_lines(best, request, with_comments, budget))


def found(catalogue: Catalogue, query: str, with_comments: bool, budget: int) -> str:
    best = catalogue.ranker.rank(query, FOUND + ALSO_NAMED)
    lines = _lines(best[:FOUND], query, with_comments, budget * 4 // 5)
    if not best:
        lines.append(f"Nothing matches; try other words. {one_line(_outline(catalogue.tables), budget)}")
    elif rest := best[len(lines) :]:
        lines.append(f"Less likely: {one_line(', '.join(table.path for table in rest), budget // 6)}")
    if catalogue.unread:
        lines.append(f"{counted(catalogue.unread, 'table')} could be searched only by name; each search reads more.")
    return "\n".join(lines)


def _listing(tables: list[Table]) -> str:
    """Empty unless all fit."""
    if len(tables) > MOST_LISTED:
        return ""
    listing = "; ".join(_line(table, (table.columns or ())[:MOST_COLUMNS], False) for table in tables)
    return f"Tables: {listing}" if len(listing) <= LISTING_LIMIT else ""


def _outline(tables: list[Table]) -> str:
    names = ", ".join(table.path for table in tables)
    schemas = Counter(table.schema or "the default schema" for table in tables)
    if len(names) > LISTING_LIMIT * 2 // 3 and len(schemas) > 1:
        sizes = ", ".join(f"{schema} ({size:,})" for schema, size in schemas.most_common())
        return f"{counted(len(tables), 'table')} in {len(schemas):,} schemas: {one_line(sizes, LISTING_LIMIT // 2)}"
    return f"{counted(len(tables), 'table')}: {one_line(names, LISTING_LIMIT * 2 // 3)}"


def _lines(tables: list[Table], query: str, with_comments: bool, budget: int) -> list[str]:
    """The best table may take half of the room, and each later one twice its share of what is left."""
    lines: list[str] = []
    for place, table in enumerate(tables):
        room = budget // 2 if not lines and len(tables) > 1 else min(budget, 2 * budget // (len(tables) - place))
        line = _fitted(table, query, with_comments, room - 3)
        if len(line) + 3 > budget:
            break
        lines.append(f"- {line}")
        budget -= len(line) + 3
    return lines


def _fitted(table: Table, query: str, with_comments: bool, room: int) -> str:
    """A wide table keeps its keys and the columns that the query mentions."""
    facts = [f"about {counted(table.rows, 'row')}"] if table.rows is not None else ["a view"] * table.is_view
    facts += [one_line(table.comment, 300)] if table.comment and with_comments else []
    tail, columns = f": {'; '.join(facts)}" if facts else "", table.columns or ()
    if len(line := _line(table, columns, with_comments) + tail) <= room:
        return line
    keys, wanted = {*table.primary_key, *(name for key in table.foreign_keys for name in key.columns)}, asked(query)

    def need(column: Column) -> tuple[bool, float]:
        own = words(f"{column.name} {column.comment}")
        return column.name in keys, sum(max((fit(word, known) for known in own), default=0) for word in wanted)

    room -= len(_line(table, (), with_comments) + tail) + 2
    kept = set()
    for column in sorted(columns, key=need, reverse=True):
        room -= len(_column(table, column, with_comments)) + 2
        if room < 0:
            break
        kept.add(column)
    return _line(table, [column for column in columns if column in kept], with_comments) + tail


def _line(table: Table, columns: Iterable[Column], with_comments: bool) -> str:
    parts = [_column(table, column, with_comments) for column in columns]
    if more := len(table.columns or ()) - len(parts):
        parts.append(f"and {more:,} more")
    parts += [f"PK ({', '.join(table.primary_key)})"] * (len(table.primary_key) > 1)
    parts += [
        f"({', '.join(key.columns)}) -> {key.table}" + f" ({', '.join(key.targets)})" * bool(key.targets)
        for key in table.foreign_keys
        if len(key.columns) > 1
    ]
    return f"{table.path}({', '.join(parts)})" if parts else table.path


def _column(table: Table, column: Column, with_comments: bool) -> str:
    # The brackets of a type such as ENUM('a', 'b') hold values.
    kind = one_line(column.type, 80) if with_comments else re.split(r"[(<]", column.type)[0]
    parts = [column.name, kind, "PK" * (table.primary_key == (column.name,))]
    parts += [
        f"-> {'.'.join((key.table, *key.targets))}" for key in table.foreign_keys if key.columns == (column.name,)
    ]
    parts += [f"/* {one_line(column.comment, 200)} */"] if column.comment and with_comments else []
    return " ".join(filter(None, parts))


def _has_comments(table: Table) -> bool:
    return bool(table.comment) or any(column.comment for column in table.columns or ())
