"""Keeps a conversation as it goes: folds each event into the transcript, draws it, and saves at the right moments."""

import gc
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack
from functools import cache, partial

from ..domain.events import Event, EventType
from ..domain.transcript import Update, View
from ..errors import AgentError
from ..store.conversations import ConversationStore
from ..store.database import kept_open
from ..store.record import Record

# A step may kill the kernel, so the conversation is jotted down before each. It is saved while the model thinks.
_JOT_AT = {EventType.CODE_EXECUTING, EventType.TOOL_CALLED}


class Recording:
    def __init__(self, store: ConversationStore, redaction: Callable[[], Callable[[str], str]]) -> None:
        self.unread = ""
        """Why the notebook's last conversation could not be read. The next save tells it."""
        self._store, self._redaction = store, redaction
        self._problem = ""
        self._undrawn: Callable[[], None] | None = None
        """Shows that the model is thinking. That waits until the request has left, and is spared if it is quick."""

    def save(self, record: Record, in_haste: bool = False) -> str:
        """Returns a problem that the user has not been told yet. The analysis goes on without the store."""
        try:
            keep = self._store.jot if in_haste and not self._problem else self._store.save
            keep(record, self._redaction())
        except AgentError as error:
            self.unread = ""
            is_new, self._problem = str(error) != self._problem, str(error)
            return self._problem if is_new else ""
        unread, self.unread, self._problem = self.unread, "", ""
        return unread

    def while_the_model_thinks(self, record: Record) -> list[Event]:
        if self._undrawn:
            self._undrawn()
        _collect_after_imports()
        return self._save_and_tell(record)

    def follow(
        self, record: Record, events: Generator[Event, None, None], views: Sequence[View], on_end: Callable[[], None]
    ) -> Generator[Event, None, None]:
        """A turn's events, with notices of the store's problems. `on_end` is called once its outcome is folded in."""

        def draw(update: Update) -> None:
            self._undrawn = None if update.activity else self._undrawn
            for view in views if update.entries or update.activity else ():
                view(update)

        def fold(event: Event) -> None:
            update = record.transcript.apply(event)
            if event.type is EventType.LLM_CALL_STARTED and not update.entries:
                self._undrawn = partial(draw, update)
            else:
                draw(update)

        is_saved = False
        (cleanup := ExitStack()).enter_context(kept_open(self._store.home))
        try:
            for event in events:
                fold(event)
                if event.outcome:
                    on_end()
                is_first_call = event.type is EventType.LLM_CALL_STARTED and not is_saved
                is_at_rest = event.type is EventType.AGENT_FINISHED or event.gate
                if is_at_rest or is_first_call or event.type in _JOT_AT:
                    is_saved = True
                    for notice in self._save_and_tell(record, in_haste=not is_at_rest):
                        fold(notice)
                        yield notice
                yield event
        finally:
            self._undrawn = None
            cleanup.close()
            events.close()
            if record.transcript.close_broken_turn("This turn was cut short; ask to continue."):
                record.conversation.close_open_calls()
                self.save(record)

    def _save_and_tell(self, record: Record, in_haste: bool = False) -> list[Event]:
        return [Event(EventType.NOTICE, problem)] if (problem := self.save(record, in_haste)) else []


@cache
def _collect_after_imports() -> None:
    """Importing an SDK makes a full collection due, which takes 0.1 s and would otherwise hold up the first step."""
    gc.collect()
