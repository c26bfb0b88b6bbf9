"""What is remembered: entries under a key, each of a kind and a day, found by day and by keyword."""

import hashlib
import json
import math
import sqlite3
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

from ..agent.memory import keywords
from ..domain.text import encodable
from .database import FILE_NAME, transaction

COMMON = 500
"""A search reads at most this many entries for a term, the newest, so its time does not grow with the journal."""
READ_IN_ALL = 5000
TERMS_CROSSED = 3


@dataclass(frozen=True)
class JournalEntry:
    id: int
    key: str
    kind: str
    day: str
    text: str
    matched: float = 0.0
    """In a search by keyword: the share of the query's keywords that it holds."""


class Journal:
    """Text is stored as it is given, so redact it first. Days are YYYY-MM-DD."""

    def __init__(self, home: Path, name: str = FILE_NAME) -> None:
        self.home = home
        self.name = name

    def add(self, key: str, kind: str, text: str, day: str | None = None) -> JournalEntry:
        with self.transaction(write=True) as database:
            return insert(database, key, kind, text, day or today())

    def search(
        self,
        key: str,
        query: str = "",
        kind: str | None = None,
        day: str | None = None,
        limit: int = 5,
        depth: int = COMMON,
    ) -> list[JournalEntry]:
        """Best first: those that hold most of the query's words, and its rarest. With no query, newest first."""
        scope = {name: value for name, value in (("key", encodable(key)), ("kind", kind), ("day", day)) if value}
        scope.setdefault("key", "")
        where = " AND ".join(f"{column} = :{column}" for column in scope)
        with self.transaction() as database:
            if not query.strip():
                newest = f"SELECT * FROM journal WHERE {where} ORDER BY day DESC, id DESC LIMIT :limit"
                return [JournalEntry(*row) for row in database.execute(newest, {**scope, "limit": limit})]
            one = f"SELECT * FROM journal WHERE id = :id AND {where}"
            return [
                replace(JournalEntry(*row), matched=matched)
                for entry, matched in _ranked(database, _labels(**scope), keywords.keywords(query), limit, depth)
                for row in database.execute(one, {**scope, "id": entry})
            ]

    def held(self, key: str, texts: Collection[str]) -> set[str]:
        """Those of the texts that an entry still has."""
        if not texts:
            return set()
        with self.transaction() as database:
            found = "SELECT text FROM journal WHERE key = ? AND text IN (SELECT value FROM json_each(?))"
            return {row[0] for row in database.execute(found, (encodable(key), json.dumps(list(texts))))}

    def losses(self) -> tuple[Any, ...]:
        """A value that changes whenever an entry is deleted, or the whole file. It is quicker than `held`."""
        with self.transaction() as database:
            gone = "SELECT seq - (SELECT count(*) FROM journal) FROM sqlite_sequence WHERE name = 'journal'"
            return tuple(
                database.execute(f"SELECT ({gone}), (SELECT text FROM journal ORDER BY id LIMIT 1)").fetchone()
            )

    def delete(self, ids: Iterable[int], key: str | None = None, kind: str | None = None) -> int:
        """Returns how many there were. With `key` or `kind`, other entries are out of reach."""
        one = "SELECT id FROM journal WHERE id = ? AND key = coalesce(?, key) AND kind = coalesce(?, kind)"
        with self.transaction(write=True) as database:
            rows = [row for n in set(ids) for row in database.execute(one, (n, key and encodable(key), kind))]
            return _remove(database, [row["id"] for row in rows])

    def clear(self, key: str, kind: str | None = None) -> int:
        with self.transaction(write=True) as database:
            rows = database.execute("SELECT id, kind FROM journal WHERE key = ?", (encodable(key),))
            return _remove(database, [row["id"] for row in rows if kind in (None, row["kind"])])

    def transaction(self, write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
        return transaction(self.home, write, self.name)


def today() -> str:
    return date.today().isoformat()


def insert(database: sqlite3.Connection, key: str, kind: str, text: str, day: str) -> JournalEntry:
    values = (encodable(key), kind, day, encodable(text))
    added = database.execute("INSERT INTO journal (key, kind, day, text) VALUES (?, ?, ?, ?)", values)
    entry = JournalEntry(added.lastrowid or 0, *values)
    _index(database, entry)
    return entry


def set_text(database: sqlite3.Connection, entry: int, text: str) -> None:
    database.execute("UPDATE journal SET text = ? WHERE id = ?", (text, entry))
    _index(database, JournalEntry(*database.execute("SELECT * FROM journal WHERE id = ?", (entry,)).fetchone()))


def _index(database: sqlite3.Connection, entry: JournalEntry) -> None:
    terms = [*_labels(key=entry.key, kind=entry.kind, day=entry.day), *keywords.terms(entry.text)]
    database.execute("REPLACE INTO journal_terms (rowid, terms) VALUES (?, ?)", (entry.id, " ".join(terms)))


def _labels(**columns: str) -> list[str]:
    """Terms that no text yields. With them the index itself passes over other keys, kinds and days."""
    return [f"_{hashlib.sha256(f'{name} {value}'.encode()).hexdigest()[:16]}_" for name, value in columns.items()]


def _ranked(
    database: sqlite3.Connection, labels: list[str], wanted: list[str], limit: int, depth: int
) -> list[tuple[int, float]]:
    most = min(depth, READ_IN_ALL // max(1, len(wanted)))

    def holding(all_of: list[str], any_of: Iterable[str] = ()) -> set[int]:
        groups = [*([term] for term in [*all_of, *labels]), any_of]
        match = " AND ".join("(" + " OR ".join(f'"{term}"' for term in group) + ")" for group in groups if group)
        newest = "SELECT rowid FROM journal_terms WHERE journal_terms MATCH ? ORDER BY rowid DESC LIMIT ?"
        # As one value, which is quicker than a row for each.
        listed = database.execute(f"SELECT group_concat(rowid) FROM ({newest})", (match, most)).fetchone()[0]
        return set(map(int, listed.split(","))) if listed else set()

    holders = {term: found for term in wanted if (found := holding([term]))}
    weights = {term: math.log(1 + COMMON / len(found)) for term, found in holders.items()}
    # The further back a term's entries reach, the less common it is.
    common = sorted((term for term, found in holders.items() if len(found) == most), key=lambda t: min(holders[t]))
    rarest = sorted(holders.keys() - common, key=lambda term: (-weights[term], term))[:TERMS_CROSSED]
    common = common[:TERMS_CROSSED]
    # An older entry still gets credit for the least common of these if it has them all, or has a rare one too.
    with_all = holding(common) if common[1:] else set()
    for term in common:
        holders[term] |= with_all | (holding([term], rarest) if rarest else set())
    scores: dict[int, float] = {}
    for term, found in holders.items():
        scores |= dict.fromkeys(found, weights[term]) | {e: scores[e] + weights[term] for e in found & scores.keys()}
    best = sorted(zip(scores.values(), scores, strict=True), reverse=True)[: min(limit, COMMON)]
    return [(entry, sum(entry in found for found in holders.values()) / len(wanted)) for _, entry in best]


def _remove(database: sqlite3.Connection, ids: list[int]) -> int:
    for table, column in (("journal", "id"), ("journal_terms", "rowid"), ("journal_parts", "entry")):
        database.executemany(f"DELETE FROM {table} WHERE {column} = ?", [(entry,) for entry in ids])
    if ids:  # The index would keep their words until its next merge.
        database.execute("INSERT INTO journal_terms (journal_terms) VALUES ('optimize')")
    return len(ids)
