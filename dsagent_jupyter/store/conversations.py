"""Saves and finds conversations. Each save writes only what has changed."""

import json
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from ..domain.outcome import Ending
from ..domain.text import one_line
from ..domain.transcript import RECENT_ENTRIES
from ..domain.transcript.entries import EndEntry, Entry, RequestEntry
from .database import FILE_NAME, transaction
from .entry_rows import from_row, with_bulk_of, without_bulk
from .pending import Pending
from .place import Place
from .record import Record, from_rows, unsaved_rows


@dataclass(frozen=True)
class Summary:
    id: str
    title: str
    path: str
    updated: float


class ConversationStore:
    def __init__(self, home: Path) -> None:
        self.home = home

    def save(self, record: Record, redact: Callable[[str], str]) -> None:
        entries, place, pending = record.transcript.entries, record.place, self._pending(record.id, record.revision)
        with transaction(self.home, write=True) as database:
            row = database.execute("SELECT revision FROM conversations WHERE id = ?", (record.id,)).fetchone()
            if (row[0] if row else 0) != record.revision:
                record.branch()  # Another kernel has continued it; neither may overwrite the other.
            if record.lightened and record.bulk_id != record.id:
                entries[:], record.lightened = _with_bulk(database, record), 0
            title = one_line(redact(entries[0].text), 80) if entries else ""
            where = (place.folder, place.notebook, place.path, place.jupyter_session)
            database.execute(
                "REPLACE INTO conversations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (record.id, record.revision + 1, time.time(), title, record.name, *where),
            )
            tails, changes = unsaved_rows(record, redact)
            for change in (*record.pending, *changes):
                if change.body is None:
                    database.execute(
                        "DELETE FROM items WHERE conversation = ? AND list = ? AND position >= ?",
                        (record.id, change.list, change.position),
                    )
                else:
                    database.execute("REPLACE INTO items VALUES (?, ?, ?, ?, ?)", (record.id, *change))
        record.revision, record.pending, record.is_claimed = record.revision + 1, [], True
        record.note_as_saved(tails)
        pending.drop()
        _lighten(record)

    def jot(self, record: Record, redact: Callable[[str], str]) -> None:
        """Quicker than a save, and as safe unless the machine goes down."""
        with suppress(OSError):  # The save says what is wrong.
            if record.is_claimed:
                tails, changes = unsaved_rows(record, redact)
                self._pending(record.id, record.revision).add(changes)
                record.note_as_saved(tails)
                record.pending += changes
                return
        self.save(record, redact)

    def whole_entries(self, record: Record) -> list[Entry]:
        if not record.lightened:
            return record.transcript.entries
        with transaction(self.home) as database:
            return _with_bulk(database, record)

    def open_for_revision(self, record: Record, ids: Collection[str]) -> None:
        """Old entries are not saved again while they lack their bulk."""
        entries = record.transcript.entries
        if any(entry.id in ids for entry in entries[: record.lightened]):
            entries[:] = self.whole_entries(record)
            record.saved.get("entries", [])[: record.lightened] = entries[: record.lightened]
            record.lightened = 0

    def load(self, conversation_id: str) -> Record | None:
        with transaction(self.home) as database:
            row = database.execute("SELECT * FROM conversations WHERE id = ?", (conversation_id,)).fetchone()
            return self._read(database, row) if row else None

    def for_place(self, place: Place) -> Record | None:
        """A Jupyter session outlasts renames and restarts; the notebook's own id outlasts the server."""
        with transaction(self.home) as database:
            row = database.execute(
                """SELECT * FROM conversations WHERE jupyter_session = :jupyter_session OR notebook = :notebook
                ORDER BY jupyter_session = :jupyter_session DESC, path = :path DESC, updated DESC LIMIT 1""",
                asdict(place),
            ).fetchone()
            if row is None:
                return None
            record = self._read(database, row)
        if row["jupyter_session"] != place.jupyter_session and row["path"] != place.path:
            record.branch()  # Renamed while closed, or a copy whose original must keep its own conversation.
        record.place = place
        return record

    def recent(self, place: Place, limit: int = 30, only_its_own: bool = False) -> list[Summary]:
        """This notebook's and this folder's conversations, newest first.

        With `only_its_own`, none that is known to belong to another notebook.
        """
        with transaction(self.home) as database:
            rows = database.execute(
                """SELECT id, title, path, updated FROM conversations WHERE title != '' AND (
                    (notebook = :notebook AND notebook != '')
                    OR (folder = :folder AND (NOT :own OR (notebook = '' AND :notebook = '' AND path IN ('', :path))))
                ) ORDER BY updated DESC LIMIT :limit""",
                {**asdict(place), "own": only_its_own, "limit": limit},
            )
            return [Summary(*row) for row in rows]

    def ids_in(self, folder: Path) -> list[str]:
        with transaction(self.home) as database:
            return [
                row["id"]
                for row in database.execute(
                    "SELECT id FROM conversations WHERE folder = ? ORDER BY updated DESC", (str(folder),)
                )
            ]

    def turn_with_key(self, key: str) -> list[Entry]:
        """The entries of the latest request under this key, in all its parts. Empty unless it reached an answer.

        That answer may have come under another key, when "continue" was asked in another cell.
        """
        with transaction(self.home) as database:
            starts = database.execute(
                """SELECT conversation, position FROM items JOIN conversations ON id = conversation
                WHERE key = ? ORDER BY updated DESC, position DESC""",
                (key,),
            ).fetchall()
            parts: list[Entry] = []
            for conversation, position in starts:
                turns = _turns(_bodies(database, conversation, "entries", position))
                request, rest = next(turns)
                if request.status == "replaced" or (parts and conversation != starts[0][0]):
                    continue
                if not (parts or request.status or _is_answered(rest) or _is_answered_later(turns)):
                    return []
                parts[:0] = [request, *rest]
                if not request.continues:
                    break
            return parts

    def _pending(self, conversation: str, revision: int) -> Pending:
        return Pending(self.home / FILE_NAME, conversation, revision)

    def _read(self, database: sqlite3.Connection, row: sqlite3.Row) -> Record:
        lists = {name: list(_bodies(database, row["id"], name)) for name in ("messages", "entries", "state")}
        pending = self._pending(row["id"], row["revision"]).read()
        for name, position, _, body in pending:
            if body is None:
                del lists[name][position:]
            else:
                lists[name][position : position + 1] = [json.loads(body)]
        return replace(from_rows(row, lists), pending=pending)


def _turns(bodies: Iterator[dict[str, Any]]) -> Iterator[tuple[RequestEntry, list[Entry]]]:
    request, rest = None, list[Entry]()
    for entry in map(from_row, bodies):
        if isinstance(entry, RequestEntry):
            if request:
                yield request, rest
            request, rest = entry, []
        else:
            rest.append(entry)
    if request:
        yield request, rest


def _is_answered(turn: list[Entry]) -> bool:
    return any(isinstance(entry, EndEntry) and entry.status in (Ending.ANSWERED, Ending.WAITING) for entry in turn)


def _is_answered_later(turns: Iterator[tuple[RequestEntry, list[Entry]]]) -> bool:
    standing = (turn for turn in turns if turn[0].status != "replaced")
    return any(_is_answered(rest) for _, rest in takewhile(lambda turn: turn[0].continues, standing))


def _lighten(record: Record) -> None:
    """So that a long conversation does not fill the kernel's memory. Entries that may yet be revised are spared."""
    entries = record.transcript.entries
    if entries and isinstance(entries[-1], EndEntry) and not record.conversation.workflow:
        end = min(len(entries) - RECENT_ENTRIES, record.transcript.turn_start)
        for position in range(record.lightened, end):
            entries[position] = record.saved["entries"][position] = without_bulk(entries[position])
        record.lightened, record.bulk_id = max(record.lightened, end), record.id


def _with_bulk(database: sqlite3.Connection, record: Record) -> list[Entry]:
    stored = islice(_bodies(database, record.bulk_id, "entries"), record.lightened)
    whole = {body["id"]: from_row(body) for body in stored}
    return [with_bulk_of(whole[entry.id], entry) if entry.id in whole else entry for entry in record.transcript.entries]


def _bodies(database: sqlite3.Connection, conversation: str, name: str, start: int = 0) -> Any:
    rows = database.execute(
        "SELECT body FROM items WHERE conversation = ? AND list = ? AND position >= ? ORDER BY position",
        (conversation, name, start),
    )
    return (json.loads(body) for (body,) in rows)
