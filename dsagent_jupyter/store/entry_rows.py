"""Transcript entries as they are stored: what all kinds share, and the rest under `details`."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from ..domain.plain import plain
from ..domain.transcript.entries import KINDS, AnswerEntry, BoardEntry, Entry, RequestEntry, StepEntry

_SHARED = ("text", "status", "id")


def as_row(entry: Entry, redact: Callable[[str], str]) -> dict[str, Any]:
    if isinstance(entry, AnswerEntry):  # So that the places of its figures stay right.
        entry = entry.refilled([redact(field.figure) for field in entry.fields])
    details = plain(entry, redact)
    shared = {name: details.pop(name) for name in _SHARED}
    return {"kind": entry.kind, **shared, "details": details["board"] if isinstance(entry, BoardEntry) else details}


def from_row(row: dict[str, Any]) -> Entry:
    details = {"board": row["details"]} if row["kind"] == BoardEntry.kind else row["details"]
    entry: Entry = _reader(row["kind"])({**details, **{name: row[name] for name in _SHARED}})
    return entry


def without_bulk(entry: Entry) -> Entry:
    if isinstance(entry, StepEntry):
        return replace(entry, outputs=())
    return replace(entry, images=()) if isinstance(entry, RequestEntry) else entry


def with_bulk_of(stored: Entry, entry: Entry) -> Entry:
    if isinstance(entry, StepEntry) and isinstance(stored, StepEntry):
        return replace(entry, outputs=stored.outputs)
    if isinstance(entry, RequestEntry) and isinstance(stored, RequestEntry):
        return replace(entry, images=stored.images)
    return entry


@cache
def _reader(kind: str) -> Callable[[Any], Any]:
    from pydantic import TypeAdapter  # Slow to import, and a new conversation reads nothing.

    return TypeAdapter(KINDS[kind]).validate_python
