"""The catalogues of SQLite and DuckDB."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import groupby
from typing import Any

from .tables import Column, ForeignKey, Reader, Table, all_quoted, path_of, quoted

LOCK_MILLISECONDS = 200
_DUCKDB_TABLES = """
    SELECT database_name, schema_name, table_name, comment, estimated_size, false
    FROM duckdb_tables() WHERE NOT internal UNION ALL
    SELECT database_name, schema_name, view_name, comment, NULL, true FROM duckdb_views() WHERE NOT internal"""
_DUCKDB_COLUMNS = """
    SELECT database_name, schema_name, table_name, column_name, data_type, comment
    FROM duckdb_columns() WHERE NOT internal ORDER BY column_index"""
_DUCKDB_KEYS = """
    SELECT database_name, schema_name, table_name, constraint_column_names, referenced_table, referenced_column_names
    FROM duckdb_constraints() WHERE constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY') ORDER BY constraint_index"""


class SqliteReader(Reader):
    def __init__(self, connection: Any) -> None:
        self._connection = connection

    @classmethod
    @contextmanager
    def on(cls, connection: Any) -> Iterator[Reader]:
        """The user's own connection, which must not wait long for another's lock."""
        reader, texts = cls(connection), connection.text_factory
        [(waits,)] = reader._rows("PRAGMA busy_timeout")
        reader._rows(f"PRAGMA busy_timeout = {min(waits, LOCK_MILLISECONDS)}")
        connection.text_factory = str
        try:
            yield reader
        finally:
            connection.text_factory = texts
            reader._rows(f"PRAGMA busy_timeout = {waits}")

    def signature(self) -> object:
        return hash(
            tuple((schema, *self._definitions(schema), *self._estimates(schema).items()) for schema in self._schemas())
        )

    def tables(self) -> list[Table]:
        found = []
        for schema in self._schemas():
            estimates, shown = self._estimates(schema), "" if schema in ("main", "temp") else quoted(schema)
            for name, kind, _ in self._definitions(schema):
                columns = self._columns(schema, name)
                found.append(
                    Table(
                        shown,
                        quoted(name),
                        tuple(Column(quoted(label), declared) for label, declared, _ in columns),
                        primary_key=all_quoted(c[0] for c in sorted(columns, key=lambda column: column[2]) if c[2]),
                        foreign_keys=tuple(self._foreign_keys(schema, shown, name)),
                        rows=estimates.get(name),
                        is_view=kind == "view",
                    )
                )
        return found

    def _schemas(self) -> list[str]:
        return [name for _, name, _ in self._rows("PRAGMA database_list")]

    def _definitions(self, schema: str) -> list[Any]:
        listing = f"SELECT name, type, sql FROM {_always_quoted(schema)}.sqlite_master"
        return self._rows(f"{listing} WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'")

    def _estimates(self, schema: str) -> dict[str, int]:
        with suppress(self._connection.OperationalError):  # Only ANALYZE makes this table.
            counts = f"SELECT tbl, max(CAST(stat AS INTEGER)) FROM {_always_quoted(schema)}.sqlite_stat1 GROUP BY tbl"
            return dict(self._rows(counts))
        return {}

    def _columns(self, schema: str, table: str) -> list[Any]:
        with suppress(self._connection.OperationalError):  # A broken view, or a virtual table without its module.
            return self._rows("SELECT name, type, pk FROM pragma_table_xinfo(?, ?) WHERE hidden != 1", table, schema)
        return []

    def _foreign_keys(self, schema: str, shown: str, table: str) -> Iterator[ForeignKey]:
        listing = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?, ?) ORDER BY id DESC, seq'
        for (_, target), group in groupby(self._rows(listing, table, schema), lambda row: row[:2]):
            *_, own, theirs = zip(*group, strict=True)
            yield ForeignKey(all_quoted(own), path_of(shown, quoted(target)), all_quoted(filter(None, theirs)))

    def _rows(self, statement: str, *parameters: str) -> list[Any]:
        with closing(self._connection.cursor()) as cursor:
            cursor.row_factory = None
            return list(cursor.execute(statement, parameters))


def _always_quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


class DuckdbReader(Reader):
    def __init__(self, connection: Any) -> None:
        self._query = connection.execute

    def tables(self) -> list[Table]:
        [current] = self._query("SELECT current_database()").fetchone()

        def schema_of(database: str, schema: str) -> str:
            return ".".join(all_quoted([database] * (database != current) + [schema] * (schema != "main")))

        columns, primary, foreign = defaultdict(list), {}, defaultdict(list)
        for *place, name, kind, comment in self._query(_DUCKDB_COLUMNS).fetchall():
            columns[*place].append(Column(quoted(name), kind, comment or ""))
        for *place, own, target, theirs in self._query(_DUCKDB_KEYS).fetchall():
            if target:
                path = path_of(schema_of(*place[:2]), quoted(target))
                foreign[*place].append(ForeignKey(all_quoted(own), path, all_quoted(theirs)))
            else:
                primary[*place] = all_quoted(own)
        return [
            Table(
                schema_of(*place[:2]),
                quoted(place[2]),
                tuple(columns[*place]),
                comment or "",
                primary.get(tuple(place), ()),
                tuple(foreign[*place]),
                estimate,
                is_view,
            )
            for *place, comment, estimate, is_view in self._query(_DUCKDB_TABLES).fetchall()
        ]
