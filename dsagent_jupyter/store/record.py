"""A conversation with what the store knows of it, and the rows that it is kept as."""

import json
import sqlite3
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..agent import prompts
from ..agent.conversation import Conversation
from ..domain.board import Board
from ..domain.cells import SeenCell
from ..domain.execution import Variable, variables_from_json
from ..domain.messages import Message, ToolCall
from ..domain.plain import plain
from ..domain.plan import Plan
from ..domain.transcript import Transcript, changed_positions
from ..domain.transcript.entries import Entry, RequestEntry
from .entry_rows import as_row, from_row
from .pending import RowChange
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


Tail = tuple[int, list[Any]]
"""The part of a list that may have changed, and where it starts."""


def _new_id() -> str:
    return uuid.uuid4().hex[:10]


@dataclass
class Record:
    place: Place = field(default_factory=Place)
    conversation: Conversation = field(default_factory=Conversation)
    transcript: Transcript = field(default_factory=Transcript)
    id: str = field(default_factory=_new_id)
    name: str = ""
    revision: int = 0
    saved: dict[str, list[Any]] = field(default_factory=dict)
    pending: list[RowChange] = field(default_factory=list)
    """What `saved` has beyond the database."""
    is_claimed: bool = False
    """We wrote this revision, so nobody else adds to what is pending for it."""
    lightened: int = 0
    """So many of the first entries are without their bulk, which is stored under `bulk_id`."""
    bulk_id: str = ""
    encoded: dict[str, tuple[Variable, str]] = field(default_factory=dict)

    def note_as_saved(self, tails: dict[str, Tail]) -> None:
        for name, (start, items) in tails.items():
            self.saved.setdefault(name, [])[start:] = items

    def branch(self) -> None:
        """Go on as a copy, and leave what is stored under the old id as it is."""
        self.id, self.revision, self.saved, self.pending, self.is_claimed = _new_id(), 0, {}, [], False


def unsaved_rows(record: Record, redact: Callable[[str], str]) -> tuple[dict[str, Tail], list[RowChange]]:
    """The tails of its lists as they are now, and the rows that have changed since they were last kept."""
    conversation, tails, changes = record.conversation, {}, []
    lists: dict[str, list[Any]] = {
        "messages": conversation.messages,
        "entries": record.transcript.entries,
        "state": [getattr(conversation, name) for name in _STATE],
    }
    for name, items in lists.items():
        saved, start = record.saved.get(name, []), record.lightened if name == "entries" else 0
        tails[name] = start, items[start:]
        for position in changed_positions(saved, items, start):
            item = items[position]
            if name == "state" and item is conversation.variables:
                if saved and saved[position] == item:
                    continue
                body = _encoded_variables(record, redact)
            else:
                body = json.dumps(as_row(item, redact) if isinstance(item, Entry) else plain(item, redact))
            changes.append(RowChange(name, position, item.key if isinstance(item, RequestEntry) else None, body))
        if len(items) < len(saved):
            changes.append(RowChange(name, len(items), None, None))
    return tails, changes


def _encoded_variables(record: Record, redact: Callable[[str], str]) -> str:
    """A step changes a few of what may be thousands."""
    before, record.encoded = record.encoded, {}
    for name, variable in record.conversation.variables.items():
        known = before.get(name)
        is_same = known and (known[0] is variable or known[0] == variable)
        record.encoded[name] = known if known and is_same else (variable, json.dumps({name: plain(variable, redact)}))
    return f"{{{', '.join([text[1:-1] for _, text in record.encoded.values()])}}}"


def from_rows(row: sqlite3.Row, lists: dict[str, list[Any]]) -> Record:
    messages = [
        Message(**{**body, "images": tuple(body["images"]), "calls": tuple(ToolCall(**c) for c in body["calls"])})
        for body in lists["messages"]
    ]
    entries = [from_row(body) for body in lists["entries"]]
    state = dict(zip(_STATE, lists["state"], strict=False))  # Format 1 has the first six.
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
