"""What a project folder remembers: facts that the user gave, and past work. No model is called for either."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ..agent import prompts
from ..agent.conversation import Conversation
from ..agent.memory import keywords, notes
from ..agent.task import Task
from ..domain.text import one_line
from ..domain.transcript.entries import AnswerEntry, BoardEntry, Entry, StepEntry
from ..errors import AgentError
from ..models.providers import Endpoint
from ..store.database import StoreError, kept_open
from ..store.journal import Journal, JournalEntry
from ..trust.secret_settings import without_said_passwords

FACT = "fact"
FACT_CHARACTERS = 2000
"""Every fact goes into every conversation, so together they must stay small."""
MOST_RECALLED = 2
RECALL_DEPTH = 100
"""Every request is looked up, so for a word that more entries hold, only so many of the newest are read."""
LEAST_MATCHED = 0.4
MOST_LISTED = 20


class ProjectMemory:
    def __init__(self, home: Path, redaction: Callable[[], Callable[[str], str]]) -> None:
        self._journal = Journal(home)
        self._redaction = redaction
        self._noted: dict[str, int] = {}
        """The journal's entry for each request."""
        self._checked: tuple[Conversation | None, object] = (None, None)
        self._asked_under = ""
        """A step may change the folder, and its turn still belongs where it was asked."""

    @property
    def folder(self) -> str:
        """The kernel's current one, so that nothing follows a `%cd` into another project."""
        return os.path.realpath(".")

    @property
    def _key(self) -> str:
        return f"folder:{self.folder}"

    def remember(self, text: str) -> JournalEntry:
        sentence = " ".join(self._redaction()(text[: 10 * FACT_CHARACTERS]).split())
        text, facts = without_said_passwords(sentence), self.facts()
        if not text.strip("\"' "):
            raise AgentError('Say what to remember, as in `%agent remember "revenue excludes refunds"`.')
        if known := next((fact for fact in facts if fact.text == text), None):
            return known
        if len(text) + sum(len(fact.text) for fact in facts) > FACT_CHARACTERS:
            raise AgentError(
                f"A project's facts may hold {FACT_CHARACTERS:,} characters in all; "
                "shorten this one, or make room with `%agent memory` and `%agent forget NUMBER`."
            )
        return self._journal.add(self._key, FACT, text)

    def facts(self) -> list[JournalEntry]:
        return sorted(self._journal.search(self._key, kind=FACT, limit=FACT_CHARACTERS), key=lambda fact: fact.id)

    def listed(self, words: str = "") -> list[JournalEntry]:
        """All facts and the latest work; with `words`, what matches them best."""
        if words:
            return self._journal.search(self._key, words, limit=MOST_LISTED)
        facts = self.facts()
        latest = self._journal.search(self._key, limit=MOST_LISTED + len(facts))
        return [*facts, *[entry for entry in latest if entry.kind != FACT][:MOST_LISTED]]

    def forget(self, ids: Iterable[int] | None = None) -> int:
        """Without `ids`, everything. Returns how many entries went."""
        return self._journal.clear(self._key) if ids is None else self._journal.delete(ids, key=self._key)

    def recall(self, task: Task, conversation: Conversation, endpoints: list[Endpoint]) -> Task:
        """The task with what bears on it. What has been forgotten since leaves the conversation."""
        self._asked_under = self._key
        with suppress(StoreError), kept_open(self._journal.home):  # Saving the conversation reports a fault.
            self._drop_what_is_forgotten(conversation)
            past_work = self._past_work(task, conversation, endpoints) if task.shares_values else ()
            return replace(task, facts=tuple(fact.text for fact in self.facts()), past_work=past_work)
        return task

    def note(self, turn: list[Entry], endpoints: list[Endpoint]) -> None:
        """Keep a turn that computed an answer: the request, the answer and its last step."""
        steps = [entry.text for entry in turn if isinstance(entry, StepEntry) and entry.status == "ok"]
        answers = [entry.text for entry in turn if isinstance(entry, AnswerEntry)]
        if steps and answers and turn[-1].status == "answered":
            redact = self._redaction()
            asked = next((entry.board.request for entry in turn if isinstance(entry, BoardEntry)), turn[0].text)
            request, answer, code = (redact(text) for text in (asked, answers[-1], steps[-1]))
            code = one_line("; ".join(code.splitlines()), 150)
            text = f"{_heading(request)} {one_line(answer, 200)} (last step: {code})"
            with suppress(StoreError):
                self._noted[turn[0].id] = self._journal.add(self._asked_under, _work_seen_by(endpoints), text).id

    def take_back_notes(self, requests: Iterable[str]) -> None:
        with suppress(StoreError):
            self._journal.delete([self._noted.pop(request) for request in requests if request in self._noted])

    def _drop_what_is_forgotten(self, conversation: Conversation) -> None:
        circumstances = (self._key, self._journal.losses())
        if conversation is self._checked[0] and circumstances == self._checked[1]:
            return
        told = notes.told(conversation.messages)
        if gone := told - self._journal.held(self._key, told):
            conversation.messages = notes.without(conversation.messages, gone)
        self._checked = (conversation, circumstances)

    def _past_work(self, task: Task, conversation: Conversation, endpoints: list[Endpoint]) -> tuple[str, ...]:
        wanted = len(keywords.keywords(task.prompt))
        if wanted < 2 or task.about or task.note == prompts.ASKED_AGAIN:
            return ()
        kind = _work_seen_by(endpoints)
        found = self._journal.search(self._key, task.prompt, kind, limit=2 * MOST_RECALLED, depth=RECALL_DEPTH)
        relevant = [entry.text for entry in found if entry.matched >= max(LEAST_MATCHED, 2 / wanted)]
        known = tuple(_heading(message.text) for message in conversation.messages if relevant and message.is_request)
        return tuple(dict.fromkeys(text for text in relevant if not text.startswith(known)))[:MOST_RECALLED]


@lru_cache(maxsize=512)
def _heading(request: str) -> str:
    return f"{one_line(request[:1000], 150)} →"


def _work_seen_by(endpoints: list[Endpoint]) -> str:
    """Work is recalled only where it has been seen already: the local model's never goes to a provider."""
    return "work " + " ".join(sorted({endpoint.host or "local" for endpoint in endpoints}))
