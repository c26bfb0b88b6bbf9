"""What is known of the tables of one connection, kept up to date at little cost."""

import time
from contextlib import suppress
from dataclasses import replace

from .ranking import Ranker
from .tables import Reader, Table

__all__ = ["Catalogue", "Reader", "Table"]

KEPT_FOR = 30.0
"""The seconds for which tables that were read one by one are believed."""
READ_AT_ONCE = 20
SECONDS_OF_FURTHER_READING = 3.0


class Catalogue:
    """One thread refreshes it while another reads, so the ranker is replaced whole and never changed."""

    def __init__(self) -> None:
        self.ranker = Ranker([])
        self.is_read = False
        self.unread = 0
        """How many tables are known only by name."""
        self._signature: object = None
        self._listed_at = 0.0
        self._read_at: dict[str, float] = {}

    @property
    def tables(self) -> list[Table]:
        return self.ranker.tables

    def refresh(self, reader: Reader, query: str = "", is_thorough: bool = False) -> None:
        signature = reader.signature()
        is_due = reader.lists_only_names and (is_thorough or time.monotonic() - self._listed_at > KEPT_FOR)
        if is_due or signature is None or signature != self._signature:
            tables = sorted(reader.tables(), key=lambda table: table.path)
            known = {table.path: table for table in self.tables} if reader.lists_only_names else {}
            self._keep([known.get(table.path, table) for table in tables])
            self._read_at = self._read_at if signature == self._signature else {}
            self._signature, self._listed_at = signature, time.monotonic()
        if reader.lists_only_names:
            self._read_columns(reader, query, is_thorough)
        self.is_read = True

    def _read_columns(self, reader: Reader, query: str, is_thorough: bool) -> None:
        """Each table costs queries of its own here, so those that matter come first, and the rest only for a while."""
        now = time.monotonic()
        if len(self.tables) <= READ_AT_ONCE:
            wanted = self.tables
        else:
            self.is_read, wanted = True, self.ranker.rank(query, READ_AT_ONCE // 2)
        due = [table for table in wanted if is_thorough or now - self._read_at.get(table.path, -KEPT_FOR) >= KEPT_FOR]
        read = {table.path: self._in_full(reader, table) for table in due}
        for table in sorted(self.tables, key=lambda table: bool(table.schema)) if is_thorough else ():
            if table.columns is None and table.path not in read and time.monotonic() - now < SECONDS_OF_FURTHER_READING:
                read[table.path] = self._in_full(reader, table)
        self._keep([read.get(table.path, table) for table in self.tables])

    def _in_full(self, reader: Reader, table: Table) -> Table:
        self._read_at[table.path] = time.monotonic()
        with suppress(Exception):  # One broken view must not hide the others.
            return reader.in_full(table)
        return replace(table, columns=())

    def _keep(self, tables: list[Table]) -> None:
        if tables != self.tables:
            self.ranker = Ranker(tables)
            self.unread = sum(table.columns is None for table in tables)
