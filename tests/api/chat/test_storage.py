"""What every storage backend must do, ours and the custom ones alike."""

import asyncio
import time
from datetime import date

import pytest

from dsagent_jupyter import (
    Agent,
    MemoryStorageBase,
    MemoryStorageBasic,
    Message,
    MessageStorageBase,
    MessageStorageLocal,
)

from ...support.scripted import say

run = asyncio.run


class ListOfMessages(MessageStorageBase):
    def __init__(self):
        self.messages = []

    async def add_messages(self, messages, **kwargs):
        for message in messages if isinstance(messages, list) else [messages]:
            await asyncio.sleep(0)
            self.messages.append(message)

    async def get_messages(self, count=100):
        return self.messages[-count:] if count else []

    async def clear_messages(self):
        self.messages.clear()

    async def pop_message(self):
        return self.messages.pop() if self.messages else None


class DictOfDays(MemoryStorageBase):
    def __init__(self):
        self.entries = {}

    async def add(self, memory_key, messages):
        for message in messages:
            self._append(memory_key, date.fromtimestamp(message.get("timestamp", time.time())), message["content"])

    async def store(self, memory_key, content):
        return self._append(memory_key, date.today(), content) if content.strip() else None

    async def retrieve(self, memory_key, query="", limit=5, journal_date=None):
        return [
            entry
            for entry in sorted(self.entries.values(), key=lambda entry: entry["journal_date"], reverse=True)
            if entry["key"] == memory_key
            and journal_date in (None, entry["journal_date"])
            and any(word in entry["content"] for word in query.split() or [""])
        ][:limit]

    async def clear(self, memory_key):
        await self.delete([name for name, entry in self.entries.items() if entry["key"] == memory_key])

    async def delete(self, memory_ids):
        self.entries = {name: entry for name, entry in self.entries.items() if name not in memory_ids}

    def _append(self, key, day, text):
        name = f"{key} {day}"
        entry = self.entries.setdefault(name, {"id": name, "key": key, "journal_date": str(day), "content": ""})
        entry["content"] += text + "\n"
        return name


@pytest.fixture(params=[MessageStorageLocal, ListOfMessages])
def messages(request):
    return request.param()


@pytest.fixture(params=[MemoryStorageBasic, DictOfDays])
def memory(request):
    return request.param()


def test_messages(messages):
    assert (run(messages.has_messages()), run(messages.pop_message()), run(messages.get_messages())) == (
        False,
        None,
        [],
    )
    first = Message.create("收入'; DROP TABLE x; --\0", sender_id="alice")
    more = [Message(role="assistant", content="two", metadata={"n": [1]}), Message(content="three")]
    run(messages.add_messages(first))
    run(messages.add_messages(more, ignored=True))
    assert run(messages.get_messages()) == [first, *more] and run(messages.get_messages(2)) == more
    assert run(messages.get_messages(0)) == [] and run(messages.has_messages())
    assert run(messages.pop_message()) == more[1] and run(messages.get_message_count()) == 2
    assert {type(value) for value in messages.get_stream_info().values()} == {str}
    run(messages.clear_messages())
    assert not run(messages.has_messages())


def test_memory(memory):
    def days(**search):
        return [entry["journal_date"] for entry in run(memory.retrieve("a", **search)) or []]

    today, earlier = str(date.today()), "2026-03-01"
    run(
        memory.add(
            "a", [{"role": "user", "content": "tea and jam", "timestamp": time.mktime((2026, 3, 1, 12, *[0] * 5))}]
        )
    )
    entry = run(memory.store("a", "tea is green"))
    assert run(memory.store("a", "收入不包括退款")) == entry and run(memory.store("a", " ")) is None
    run(memory.store("b", "coffee"))
    assert days() == days(query="tea") == [today, earlier] and days(limit=1) == [today]
    assert days(query="green") == days(query="退款") == [today] and days(query="coffee") == []
    assert days(journal_date=earlier) == days(query="tea", journal_date=earlier) == [earlier]
    assert days(query="green", journal_date=earlier) == []
    run(memory.delete([entry, "unknown"]))
    assert days() == [earlier]
    run(memory.clear("a"))
    assert days() == [] and run(memory.retrieve("b", "coffee"))


def test_an_agent_works_on_them(messages, memory, model):
    agent = Agent("a", message_storage=messages, memory_storage=memory)
    model.script(*[say("Noted.")] * 6)

    async def together():
        await asyncio.gather(*(agent.chat(f"The safe opens with {n}{n}{n}") for n in range(4)))

    run(together())
    assert [message.role for message in run(messages.get_messages())] == ["user", "assistant"] * 4
    run(messages.clear_messages())
    run(agent.chat("What opens the safe?", enable_memory=False, history_count=0))
    run(agent.chat("What opens the safe?", history_count=0))
    assert "222" not in model.requests[4].text and "222" in model.requests[5].text
    assert run(memory.retrieve("a"))[0]["content"].count("What opens") == 1
