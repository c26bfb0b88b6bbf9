"""Saves and finds conversations. Each save writes only what has changed."""

import json
import sqlite3
import time
import uuid
from collections.abc import Callable, Collection, Iterator
from dataclasses import asdict, dataclass, field
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from ..agent import prompts
from ..agent.conversation import Conversation
from ..domain.board import Board
from ..domain.cells import SeenCell
from ..domain.execution import Variable, variables_from_json
from ..domain.messages import Message, ToolCall
from ..domain.outcome import Ending
from ..domain.plain import plain
from ..domain.plan import Plan
from ..domain.text import one_line
from ..domain.transcript import RECENT_ENTRIES, Transcript, changed_positions
from ..domain.transcript.entries import EndEntry, Entry, RequestEntry
from .database import transaction
from .entry_rows import as_row, from_row, with_bulk_of, without_bulk
from .place import Place

_STATE: tuple[str, ...] = (
    "variables",
    "plan",
    "plan_approved",
    "unfinished",
    "cells",
    "shares_values",
    "workflow",
    "flags",
)
_STATE += ("settings", "has_stayed_home")


def _new_id() -> str:
    return uuid.uuid4().hex[:10]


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
    encoded: dict[str, tuple[Variable, str]] = field(default_factory=dict)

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
                    key = item.key if isinstance(item, RequestEntry) else None
                    if name == "state" and item is conversation.variables:
                        if saved and saved[position] == item:
                            continue
                        body = _encoded_variables(record, redact)
                    else:
                        body = json.dumps(as_row(item, redact) if isinstance(item, Entry) else plain(item, redact))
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
            entries[position] = without_bulk(entries[position])
        record.lightened, record.bulk_id = max(record.lightened, end), record.id


def _with_bulk(database: sqlite3.Connection, record: Record) -> list[Entry]:
    stored = islice(_bodies(database, record.bulk_id, "entries"), record.lightened)
    whole = {body["id"]: from_row(body) for body in stored}
    return [with_bulk_of(whole[entry.id], entry) if entry.id in whole else entry for entry in record.transcript.entries]


def _encoded_variables(record: Record, redact: Callable[[str], str]) -> str:
    """A step changes a few of what may be thousands."""
    before, record.encoded = record.encoded, {}
    for name, variable in record.conversation.variables.items():
        known = before.get(name)
        is_same = known and (known[0] is variable or known[0] == variable)
        record.encoded[name] = known if known and is_same else (variable, json.dumps({name: plain(variable, redact)}))
    return f"{{{', '.join([text[1:-1] for _, text in record.encoded.values()])}}}"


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
    entries = [from_row(body) for body in _bodies(database, row["id"], "entries")]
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
    if transcript.close_broken_turn("The kernel stopped during this turn, and its variables were lost."):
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
