"""The daily journal: one entry for a key and a day, made of parts.

Messages go into the entry at once. Later a model's summary takes their place in one transaction, so a summary
that fails or never comes loses nothing. The first message that is still there is the cursor.
"""

import sqlite3
from dataclasses import dataclass
from typing import Literal

from ..domain.text import encodable
from . import journal
from .journal import Journal

KIND = "daily"


@dataclass(frozen=True)
class Backlog:
    entry: int
    day: str
    summary: str
    messages: tuple[str, ...]
    parts: tuple[int, ...]
    """Those that a new summary replaces."""


def append(book: Journal, key: str, source: Literal["message", "stored"], texts: list[str], day: str) -> int:
    """Returns the entry's id. What is `stored` is never rewritten."""
    with book.transaction(write=True) as database:
        row = database.execute(
            "SELECT id FROM journal WHERE key = ? AND kind = ? AND day = ?", (encodable(key), KIND, day)
        ).fetchone()
        entry: int = row["id"] if row else journal.insert(database, key, KIND, "", day).id
        _add_parts(database, entry, source, texts)
        return entry


def backlog(book: Journal, key: str, least: int, characters: int) -> Backlog | None:
    """The oldest messages that wait for a summary: today's once there are `least`, an earlier day's at once."""
    with book.transaction() as database:
        due = database.execute(
            """SELECT entry, day FROM journal_parts CROSS JOIN journal ON journal.id = entry
            WHERE source = 'message' AND key = ? GROUP BY entry HAVING count(*) >= ? OR day < ? ORDER BY day""",
            (encodable(key), least, journal.today()),
        ).fetchone()
        if due is None:
            return None
        parts = database.execute("SELECT * FROM journal_parts WHERE entry = ? ORDER BY id", (due["entry"],)).fetchall()
    summaries = [part for part in parts if part["source"] == "summary"]
    messages: list[sqlite3.Row] = []
    for part in (part for part in parts if part["source"] == "message"):
        characters -= len(part["text"])
        if characters < 0 and messages:
            break
        messages.append(part)
    return Backlog(
        due["entry"],
        due["day"],
        "\n".join(part["text"] for part in summaries),
        tuple(part["text"] for part in messages),
        tuple(part["id"] for part in [*summaries, *messages]),
    )


def summarise(book: Journal, done: Backlog, summary: str) -> None:
    """Does nothing if the entry was deleted meanwhile, or another writer came first."""
    with book.transaction(write=True) as database:
        standing = {row[0] for row in database.execute("SELECT id FROM journal_parts WHERE entry = ?", (done.entry,))}
        if standing.issuperset(done.parts):
            database.executemany("DELETE FROM journal_parts WHERE id = ?", [(part,) for part in done.parts])
            _add_parts(database, done.entry, "summary", [summary])


def _add_parts(database: sqlite3.Connection, entry: int, source: str, texts: list[str]) -> None:
    rows = [(entry, source, encodable(text)) for text in texts]
    database.executemany("INSERT INTO journal_parts (entry, source, text) VALUES (?, ?, ?)", rows)
    parts = database.execute(
        "SELECT text FROM journal_parts WHERE entry = ? ORDER BY source != 'summary', id", (entry,)
    )
    journal.set_text(database, entry, "\n".join(part["text"] for part in parts))
