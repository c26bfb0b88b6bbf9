"""An agent's use of its memory: what it recalls before a reply, and what it writes after one."""

import asyncio
import logging
import time
from functools import partial
from typing import Any

from ...agent.memory import keywords
from ...agent.requests import AskModel
from ...domain import messages
from ...domain.text import as_data
from ...errors import AgentError
from ...runtime.outside_tools.host import Host
from ...store import journal
from . import speakers
from .memory_storage import MemoryStorageBase, MemoryStorageBasic
from .message import Message

RECALLED_ENTRIES = 3
RECALLED_CHARACTERS = 2400
REWRITE_SECONDS = 60
PAUSE_AFTER_FAILURE = 300

log = logging.getLogger("dsagent_jupyter")


class Diary:
    def __init__(self) -> None:
        self.rewrites_behind = False
        """A chat need not wait for a rewrite, because its event loop goes on after it."""
        self._rewriting: asyncio.Task[None] | None = None
        self._next_try = 0.0

    async def recall(self, memory: MemoryStorageBase, key: str, query: str, in_view: list[Message], host: Host) -> str:
        """A note for the model. It leaves out the messages that the model is sent anyway."""
        found = (await memory.retrieve(key, query, RECALLED_ENTRIES) or [])[:RECALLED_ENTRIES]
        known = {speakers.journal_line(m.role, m.sender_id, m.content) for m in in_view}
        redact = host.gateway.redaction()  # Before anything is cut, or half a secret might pass.
        texts = [(day, redact(text)) for day, text in map(_dated, found)]
        entries = [(day, [line for line in text.splitlines() if line not in known]) for day, text in texts]
        entries = [(day, lines) for day, lines in entries if lines]
        if not entries:
            return ""
        share = min(RECALLED_CHARACTERS, host.model.window.briefing_characters // 2) // len(entries)
        excerpts = [f"{day}\n{keywords.excerpt(lines, query, share)}".strip() for day, lines in entries]
        return speakers.RECALLED.format(today=journal.today(), entries=as_data("\n\n".join(excerpts)))

    async def rewrite(self, memory: MemoryStorageBase, key: str, host: Host) -> None:
        # A small model's summary would drop or invent facts; the messages themselves serve better.
        if host.model.is_small or not isinstance(memory, MemoryStorageBasic) or time.monotonic() < self._next_try:
            return
        if self._rewriting is None or self._rewriting.done():
            self._rewriting = asyncio.create_task(self._rewrite(memory, key, host))
            if not self.rewrites_behind:
                await self._rewriting

    async def close(self) -> None:
        if self.rewrites_behind and self._rewriting and self._rewriting.cancel():
            await asyncio.wait([self._rewriting])

    async def _rewrite(self, memory: MemoryStorageBasic, key: str, host: Host) -> None:
        """The messages are in the journal already, so a failure here need not cost the caller the reply."""
        try:
            async with asyncio.timeout(REWRITE_SECONDS):
                await memory.rewrite(key, partial(_write, host), min(40_000, host.model.window.tokens))
        except Exception as error:
            self._next_try = time.monotonic() + PAUSE_AFTER_FAILURE
            log.warning("The journal keeps its messages as they are for now: %s", str(error) or "the model was slow.")


async def _write(host: Host, text: str) -> str:
    request = AskModel(speakers.JOURNAL_SYSTEM, (messages.Message("user", text),), (), may_act=False)
    reply = await host.gateway.ask(host.model, request, lambda _: None)
    if reply.cut_off:
        raise AgentError("the model's summary was cut off.")
    return reply.message.text


def _dated(memory: Any) -> tuple[str, str]:
    if isinstance(memory, dict) and "content" in memory:
        return str(memory.get("journal_date") or ""), str(memory["content"])
    return "", str(getattr(memory, "content", memory))
