"""Catalogues that list their tables' names cheaply, and their columns only table by table."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any

from .tables import Column, ForeignKey, Reader, Table, path_of, quoted

_SYSTEM_SCHEMAS = {"information_schema", "performance_schema", "pg_catalog", "mysql", "sys"}


class SparkReader(Reader):
    """Not `catalog.listTables()`, which runs jobs."""

    lists_only_names = True

    def __init__(self, session: Any) -> None:
        self._session = session

    def signature(self) -> object:
        return self._rows("SHOW TABLES")

    def tables(self) -> list[Table]:
        found = [Table("", quoted(name, "`")) for _, name, _ in self._rows("SHOW TABLES")]
        current = self._session.catalog.currentDatabase()
        for (schema,) in self._rows("SHOW SCHEMAS"):  # Quoted already, where that is needed.
            if schema not in (current, quoted(current, "`"), *_SYSTEM_SCHEMAS):
                with suppress(Exception):  # It may be closed to this user.
                    listed = self._rows(f"SHOW TABLES IN {schema}")
                    found += [Table(schema, quoted(name, "`")) for _, name, is_temporary in listed if not is_temporary]
        return found

    def in_full(self, table: Table) -> Table:
        rows = self._rows(f"DESCRIBE TABLE EXTENDED {table.path}")
        own = takewhile(lambda row: row[1] and not row[0].startswith("# "), rows)
        columns = tuple(Column(quoted(name, "`"), kind, comment or "") for name, kind, comment in own)
        facts = {name: value for name, value, _ in rows[len(columns) :]}
        estimate = re.search(r"(\d+) rows", facts.get("Statistics", ""))
        return Table(
            table.schema,
            table.name,
            columns,
            facts.get("Comment", ""),
            rows=int(estimate[1]) if estimate else None,
            is_view=facts.get("Type") == "VIEW",
        )

    def _rows(self, command: str) -> list[Any]:
        return [tuple(row) for row in self._session.sql(command).collect()]


class DaskReader(Reader):
    lists_only_names = True

    def __init__(self, client: Any, columns_of: Callable[[Any], list[tuple[Any, Any]]]) -> None:
        self._client = client
        self._columns_of = columns_of
        self._published = {f"datasets[{name!r}]": name for name in client.list_datasets()}

    def signature(self) -> object:
        return sorted(self._published)

    def tables(self) -> list[Table]:
        return [Table("", name) for name in self._published]

    def in_full(self, table: Table) -> Table:
        columns = self._columns_of(self._client.get_dataset(self._published[table.name]))
        return replace(table, columns=tuple(Column(str(label), str(kind)) for label, kind in columns))


class ReflectingReader(Reader):
    """Any other dialect of SQLAlchemy."""

    lists_only_names = True

    def __init__(self, inspector: Any) -> None:
        self._inspector = inspector
        self._preparer = inspector.dialect.identifier_preparer

    def signature(self) -> object:
        return self._in(None)

    def tables(self) -> list[Table]:
        found = self._in(None)
        for schema in self._inspector.get_schema_names():
            if schema != self._inspector.default_schema_name and schema.lower() not in _SYSTEM_SCHEMAS:
                with suppress(Exception):  # It may be closed to this user.
                    found += self._in(schema)
        return found

    def in_full(self, table: Table) -> Table:
        inspector, quote = self._inspector, self._preparer.quote
        place = (self._unquoted(table.name), self._unquoted(table.schema) or None)
        columns = [
            Column(quote(c["name"]), str(c["type"]), c.get("comment") or "") for c in inspector.get_columns(*place)
        ]
        table = replace(table, columns=tuple(columns))
        with suppress(NotImplementedError):
            table = replace(table, comment=inspector.get_table_comment(*place).get("text") or "")
        with suppress(NotImplementedError):
            primary = tuple(map(quote, inspector.get_pk_constraint(*place).get("constrained_columns") or ()))
            foreign = tuple(map(self._foreign_key, inspector.get_foreign_keys(*place)))
            table = replace(table, primary_key=primary, foreign_keys=foreign)
        return table

    def _in(self, schema: str | None) -> list[Table]:
        quote, shown = self._preparer.quote, self._shown(schema)
        tables = [Table(shown, quote(name)) for name in self._inspector.get_table_names(schema)]
        return tables + [Table(shown, quote(name), is_view=True) for name in self._inspector.get_view_names(schema)]

    def _foreign_key(self, key: dict[str, Any]) -> ForeignKey:
        quote = self._preparer.quote
        target = path_of(self._shown(key["referred_schema"]), quote(key["referred_table"]))
        return ForeignKey(
            tuple(map(quote, key["constrained_columns"])), target, tuple(map(quote, key["referred_columns"]))
        )

    def _shown(self, schema: str | None) -> str:
        return "" if schema in (None, self._inspector.default_schema_name) else str(self._preparer.quote(schema))

    def _unquoted(self, name: str) -> str:
        return ".".join(self._preparer.unformat_identifiers(name))
