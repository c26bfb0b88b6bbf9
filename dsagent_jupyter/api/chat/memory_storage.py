"""Where an agent's long-term memory is kept."""

import asyncio
import os
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from datetime import date
from itertools import groupby
from typing import Any

from ...errors import BadArgument
from ...runtime import credentials
from ...store import daily, journal
from . import speakers
from .message import Message
from .message_storage import checked_count, database_path


class MemoryStorageBase(ABC):
    """`memory_key` is an agent's name. What lies under one key is never found under another."""

    @abstractmethod
    async def add(self, memory_key: str, messages: list[dict[str, Any]]) -> None:
        """New messages of the stream, each with `role` and `content`, and perhaps `sender_id` and `timestamp`."""

    @abstractmethod
    async def store(self, memory_key: str, content: str) -> str | None:
        """Adds to what is remembered. Returns the memory's id, or None if `content` is empty."""

    @abstractmethod
    async def retrieve(
        self, memory_key: str, query: str = "", limit: int = 5, journal_date: str | None = None
    ) -> list[Any] | None:
        """Best first. Each is a text, or a dict with `content` and perhaps `id` and `journal_date`."""

    @abstractmethod
    async def clear(self, memory_key: str) -> None: ...

    @abstractmethod
    async def delete(self, memory_ids: list[str]) -> None: ...


class MemoryStorageBasic(MemoryStorageBase):
    """One journal entry for each key and day. Only `rewrite` involves a model."""

    def __init__(self, path: str | os.PathLike[str] | None = None, memory_threshold: int = 20) -> None:
        """Today's entry is due for rewriting once `memory_threshold` messages wait in it."""
        self.path = database_path(path)
        self.memory_threshold = checked_count("memory_threshold", memory_threshold, 1)
        self._journal = journal.Journal(self.path.parent, self.path.name)

    async def add(self, memory_key: str, messages: list[dict[str, Any]]) -> None:
        redact = credentials.redaction()
        said = [Message.model_validate(m) for m in map(dict, messages) if _is_said(m)]
        for day, group in groupby(said, lambda message: date.fromtimestamp(message.timestamp).isoformat()):
            lines = [speakers.journal_line(m.role, redact(m.sender_id or ""), redact(m.content)) for m in group]
            await asyncio.to_thread(daily.append, self._journal, memory_key, "message", lines, day)

    async def store(self, memory_key: str, content: str) -> str | None:
        if not content.strip():
            return None
        text = credentials.redaction()(content.strip())
        return str(await asyncio.to_thread(daily.append, self._journal, memory_key, "stored", [text], journal.today()))

    async def retrieve(
        self, memory_key: str, query: str = "", limit: int = 5, journal_date: str | None = None
    ) -> list[dict[str, str]]:
        day, limit = _checked_day(journal_date), checked_count("limit", limit, 0)
        entries = await asyncio.to_thread(self._journal.search, memory_key, query or "", daily.KIND, day, limit)
        return [{"id": str(entry.id), "journal_date": entry.day, "content": entry.text} for entry in entries]

    async def clear(self, memory_key: str) -> None:
        await asyncio.to_thread(self._journal.clear, memory_key, daily.KIND)

    async def delete(self, memory_ids: list[str]) -> None:
        if isinstance(memory_ids, str):
            raise BadArgument("`memory_ids` takes a list of ids; put this one in a list.")
        ids = [int(text) for text in map(str, memory_ids) if text.isdecimal() and len(text) < 19]
        await asyncio.to_thread(self._journal.delete, ids, kind=daily.KIND)

    async def rewrite(self, memory_key: str, write: Callable[[str], Awaitable[str]], characters: int) -> None:
        """If an entry is due, has `write` fold up to `characters` of its messages into its summary."""
        due = await asyncio.to_thread(daily.backlog, self._journal, memory_key, self.memory_threshold, characters)
        if due and (summary := (await write(speakers.journal_request(due.day, due.summary, due.messages))).strip()):
            await asyncio.to_thread(daily.summarise, self._journal, due, credentials.redaction()(summary))


def _is_said(message: dict[str, Any]) -> bool:
    return bool(message.get("content")) and message.get("role", "user") in ("user", "assistant")


def _checked_day(day: str | None) -> str | None:
    try:
        return date.fromisoformat(str(day)).isoformat() if day else None
    except ValueError:
        raise BadArgument(f"`journal_date` cannot be {day!r}; write it as YYYY-MM-DD.") from None
