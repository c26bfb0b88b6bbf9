"""Where an agent's stream of messages is kept."""

import asyncio
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...domain.plain import plain
from ...domain.text import encodable
from ...errors import BadArgument
from ...runtime import credentials, settings
from ...store.database import FILE_NAME
from ...store.streams import Stream
from .message import Message

DEFAULT_NAME = "default_agent"
MOST = 2**31 - 1
Messages = Message | dict[str, Any] | Sequence[Message | dict[str, Any]]


class MessageStorageBase(ABC):
    """One stream, in the order of adding. A backend needs the first four methods."""

    @abstractmethod
    async def add_messages(self, messages: Messages, **kwargs: Any) -> None:
        """One message, or several that stay next to each other."""

    @abstractmethod
    async def get_messages(self, count: int = 100) -> list[Message]:
        """The last `count`, oldest first."""

    @abstractmethod
    async def clear_messages(self) -> None: ...

    @abstractmethod
    async def pop_message(self) -> Message | None:
        """Removes the last one."""

    async def get_message_count(self) -> int:
        return len(await self.get_messages(MOST))

    async def has_messages(self) -> bool:
        return await self.get_message_count() > 0

    def get_stream_info(self) -> dict[str, str]:
        return {"backend": type(self).__name__}


class MessageStorageLocal(MessageStorageBase):
    def __init__(self, path: str | os.PathLike[str] | None = None, stream: str = DEFAULT_NAME) -> None:
        """`path` is an SQLite file, by default the one in DSAGENT_HOME. A file holds any number of streams."""
        self.path = database_path(path)
        self._stream = Stream(self.path, encodable(stream))

    async def add_messages(self, messages: Messages, **kwargs: Any) -> None:
        listed = [messages] if isinstance(messages, Message | dict) else messages
        redact = credentials.redaction()
        bodies = [json.dumps(plain(dict(Message.model_validate(message)), redact)) for message in listed]
        await asyncio.to_thread(self._stream.append, bodies)

    async def get_messages(self, count: int = 100) -> list[Message]:
        return [_parsed(body) for body in await asyncio.to_thread(self._stream.last, checked_count("count", count, 0))]

    async def clear_messages(self) -> None:
        await asyncio.to_thread(self._stream.clear)

    async def pop_message(self) -> Message | None:
        body = await asyncio.to_thread(self._stream.pop)
        return _parsed(body) if body else None

    async def get_message_count(self) -> int:
        return await asyncio.to_thread(self._stream.count)

    def get_stream_info(self) -> dict[str, str]:
        return {**super().get_stream_info(), "stream": self._stream.name, "path": str(self.path)}


def database_path(path: str | os.PathLike[str] | None) -> Path:
    chosen = settings.home() / FILE_NAME if path is None else Path(path).expanduser().absolute()
    return chosen / FILE_NAME if chosen.is_dir() else chosen


def checked_count(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise BadArgument(f"`{name}` cannot be {value!r}; it takes a whole number from {least}.")
    return min(value, MOST)


def _parsed(body: str) -> Message:
    return Message.model_validate(json.loads(body))
