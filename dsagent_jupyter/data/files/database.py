"""SQLite databases, which are only ever opened read-only."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd

from ...errors import AgentError
from . import faults, limits, stored_text
from .card import FileCard, listed, quoted
from .recipe import Recipe

_TABLES = (
    "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND substr(name, 1, 7) != 'sqlite_' "
    "ORDER BY type, rowid"
)
_TABLES_SHOWN = 8


def describe(file: Path, recipe: Recipe) -> FileCard:
    is_large = file.stat().st_size > limits.LOAD_BYTES
    with closing(sqlite3.connect(file.resolve().as_uri() + "?mode=ro", uri=True, timeout=1)) as connection:
        tables = _tables(connection, recipe.path)
        table = next((name for name in tables if connection.execute(_select(name)).fetchone()), tables[0])
        frame = pd.read_sql_query(f"{_select(table)} LIMIT {limits.SAMPLE_ROWS}", connection)
        count = f"SELECT count(*) FROM ({_select(table)}{f' LIMIT {limits.SAMPLE_ROWS}' if is_large else ''})"
        rows = connection.execute(count).fetchone()[0]
        stored_text.remark_on(frame, recipe)
        if others := [name for name in tables if name != table]:
            recipe.leaves_out(f"Only table {quoted(table)} is loaded; the query can also name {listed(others, 250)}")
        for other in others[:_TABLES_SHOWN]:
            names = [name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", [other])]
            recipe.note(f"Table {quoted(other)} has columns {listed(names, 160)}")
    recipe.imports += ["import sqlite3", "from contextlib import closing", "from pathlib import Path"]
    database = f"{recipe.name}_database"  # A plain `connection` might replace the user's own.
    uri = f"Path({recipe.path_code()}).resolve().as_uri() + '?mode=ro'"
    opening = f"with closing(sqlite3.connect({uri}, uri=True)) as {database}:\n"
    query, kind = f"pd.read_sql_query({_select(table)!r}, {database}", f"SQLite, table {quoted(table)}"
    if is_large and rows == limits.SAMPLE_ROWS:
        size = limits.chunk_rows(frame.shape[1])
        code = recipe.in_chunks(f"{opening}    yield from {query}, chunksize={size})", size)
        return recipe.card(kind, code, frame, None)
    return recipe.card(kind, f"{opening}    {recipe.name} = {query})", frame, rows)


def _tables(connection: sqlite3.Connection, path: str) -> list[str]:
    try:
        tables = [name for (name,) in connection.execute(_TABLES)]
    except sqlite3.OperationalError as error:
        raise AgentError(f"{path!r} cannot be read ({error}), so close what is using it or read a copy.") from error
    if not tables:
        raise faults.empty(path)
    return tables


def _select(table: str) -> str:
    return 'SELECT * FROM "{}"'.format(table.replace('"', '""'))
