"""Saves and finds conversations. Each save writes only what has changed."""

import json
import os
import sqlite3
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from ..agent import prompts
from ..agent.conversation import Conversation
from ..domain.board import Board
from ..domain.cells import SeenCell
from ..domain.execution import variables_from_json
from ..domain.messages import Message, ToolCall
from ..domain.plain import plain
from ..domain.plan import Plan
from ..domain.text import one_line
from ..domain.transcript import RECENT_ENTRIES, Entry, Transcript, changed_positions
from .database import transaction

_STATE = ("variables", "plan", "plan_approved", "unfinished", "cells", "shares_values", "workflow", "flags")
_BULK = ("outputs", "images")


def _new_id() -> str:
    return uuid.uuid4().hex[:10]


@dataclass(frozen=True)
class Place:
    """Where a conversation happens. Without the lab extension only the folder is known."""

    notebook: str = ""
    path: str = ""
    jupyter_session: str = ""
    folder: str = field(default_factory=os.getcwd)


@dataclass(frozen=True)
class Summary:
    id: str
    title: str
    path: str
    updated: float


@dataclass
class Record:
    place: Place = field(default_factory=Place)
    conversation: Conversation = field(default_factory=Conversation)
    transcript: Transcript = field(default_factory=Transcript)
    id: str = field(default_factory=_new_id)
    name: str = ""
    revision: int = 0
    saved: dict[str, list[Any]] = field(default_factory=dict)
    lightened: int = 0
    """So many of the first entries are without their bulk, which is stored under `bulk_id`."""
    bulk_id: str = ""

    def branch(self) -> None:
        """Go on as a copy, and leave what is stored under the old id as it is."""
        self.id, self.revision, self.saved = _new_id(), 0, {}


class ConversationStore:
    def __init__(self, home: Path) -> None:
        self.home = home

    def save(self, record: Record, redact: Callable[[str], str]) -> None:
        conversation, entries = record.conversation, record.transcript.entries
        with transaction(self.home, write=True) as database:
            row = database.execute("SELECT revision FROM conversations WHERE id = ?", (record.id,)).fetchone()
            if (row[0] if row else 0) != record.revision:
                record.branch()  # Another kernel has continued it; neither may overwrite the other.
            if record.lightened and record.bulk_id != record.id:
                entries[:], record.lightened = _with_bulk(database, record), 0
            lists: dict[str, list[Any]] = {
                "messages": list(conversation.messages),
                "entries": list(entries),
                "state": [getattr(conversation, name) for name in _STATE],
            }
            title = one_line(redact(entries[0].text), 80) if entries else ""
            place = record.place
            database.execute(
                "REPLACE INTO conversations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    record.id,
                    record.revision + 1,
                    time.time(),
                    title,
                    record.name,
                    place.folder,
                    place.notebook,
                    place.path,
                    place.jupyter_session,
                ),
            )
            for name, items in lists.items():
                saved = record.saved.get(name, [])
                for position in changed_positions(saved, items, record.lightened if name == "entries" else 0):
                    item = items[position]
                    key = item.details.get("key") if isinstance(item, Entry) else None
                    body = json.dumps(plain(item, redact))
                    database.execute(
                        "REPLACE INTO items VALUES (?, ?, ?, ?, ?)", (record.id, name, position, key, body)
                    )
                if len(items) < len(saved):
                    database.execute(
                        "DELETE FROM items WHERE conversation = ? AND list = ? AND position >= ?",
                        (record.id, name, len(items)),
                    )
        record.revision, record.saved = record.revision + 1, lists
        _lighten(record)

    def whole_entries(self, record: Record) -> list[Entry]:
        if not record.lightened:
            return record.transcript.entries
        with transaction(self.home) as database:
            return _with_bulk(database, record)

    def load(self, conversation_id: str) -> Record | None:
        with transaction(self.home) as database:
            row = database.execute("SELECT * FROM conversations WHERE id = ?", (conversation_id,)).fetchone()
            return _record(database, row) if row else None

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
            record = _record(database, row)
        if row["jupyter_session"] != place.jupyter_session and row["path"] != place.path:
            record.branch()  # Renamed while closed, or a copy whose original must keep its own conversation.
        record.place = place
        return record

    def recent(self, place: Place, limit: int = 30) -> list[Summary]:
        """This notebook's and this folder's conversations, newest first."""
        with transaction(self.home) as database:
            rows = database.execute(
                """SELECT id, title, path, updated FROM conversations
                WHERE title != '' AND (folder = ? OR (notebook = ? AND notebook != ''))
                ORDER BY updated DESC LIMIT ?""",
                (place.folder, place.notebook, limit),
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
        """The entries of the latest turn that was asked under this key, after those that it went on from.

        Empty if it went on from a turn with another key, since half of a request cannot be run again.
        """
        with transaction(self.home) as database:
            starts = database.execute(
                """SELECT conversation, position FROM items JOIN conversations ON id = conversation
                WHERE key = ? ORDER BY updated DESC, position DESC""",
                (key,),
            ).fetchall()
            turns: list[Entry] = []
            for conversation, position in starts:
                request, *rest = _turn(_bodies(database, conversation, "entries", position))
                turns[:0] = [request, *rest]
                if not request.details.get("continues"):
                    return turns
            return []


def _turn(bodies: Iterator[dict[str, Any]]) -> list[Entry]:
    return [Entry(**body) for body in (next(bodies), *takewhile(lambda body: body["kind"] != "request", bodies))]


def _lighten(record: Record) -> None:
    """So that a long conversation does not fill the kernel's memory. Entries that may yet be revised are spared."""
    entries = record.transcript.entries
    if entries and entries[-1].kind == "end" and not (record.conversation.workflow and record.conversation.unfinished):
        end = min(len(entries) - RECENT_ENTRIES, record.transcript.turn_start)
        for position in range(record.lightened, end):
            light = {name: value for name, value in entries[position].details.items() if name not in _BULK}
            entries[position] = replace(entries[position], details=light)
        record.lightened, record.bulk_id = max(record.lightened, end), record.id


def _with_bulk(database: sqlite3.Connection, record: Record) -> list[Entry]:
    stored = islice(_bodies(database, record.bulk_id, "entries"), record.lightened)
    details = {body["id"]: body["details"] for body in stored}
    return [replace(e, details=details[e.id] | e.details) if e.id in details else e for e in record.transcript.entries]


def _bodies(database: sqlite3.Connection, conversation: str, name: str, start: int = 0) -> Any:
    rows = database.execute(
        "SELECT body FROM items WHERE conversation = ? AND list = ? AND position >= ? ORDER BY position",
        (conversation, name, start),
    )
    return (json.loads(body) for (body,) in rows)


def _record(database: sqlite3.Connection, row: sqlite3.Row) -> Record:
    messages = [
        Message(**{**body, "images": tuple(body["images"]), "calls": tuple(ToolCall(**c) for c in body["calls"])})
        for body in _bodies(database, row["id"], "messages")
    ]
    entries = [Entry(**body) for body in _bodies(database, row["id"], "entries")]
    state = dict(zip(_STATE, _bodies(database, row["id"], "state"), strict=False))  # Format 1 has the first six.
    readers: dict[str, Callable[[Any], Any]] = {
        "variables": variables_from_json,
        "plan": lambda plan: Plan.from_json(plan["steps"]),
        "cells": lambda cells: {cell_id: SeenCell(*cell) for cell_id, cell in cells.items()},
        "workflow": Board.from_json,
    }
    state |= {name: read(state[name]) for name, read in readers.items() if state.get(name)}
    conversation = Conversation(list(messages), **state)
    transcript = Transcript(list(entries))
    if transcript.close_broken_turn("The kernel stopped during this turn; ask to continue."):
        conversation.close_open_calls(prompts.KERNEL_DIED)
    place = Place(row["notebook"], row["path"], row["jupyter_session"], row["folder"])
    return Record(
        place,
        conversation,
        transcript,
        row["id"],
        row["name"],
        row["revision"],
        {"messages": messages, "entries": entries},
    )
