import asyncio
import subprocess
import sys
import time

import pytest

from dsagent_jupyter import Agent, MemoryStorageBasic, MessageStorageLocal
from dsagent_jupyter.api.chat import diary

from ...support.scripted import Held, failure, say
from .test_agent import chat


def new_agent():
    return Agent(memory_storage=MemoryStorageBasic(memory_threshold=2))


def entries(agent):
    return [entry["content"] for entry in asyncio.run(agent.memory_storage.retrieve(agent.name))]


def test_the_model_rewrites_the_day_from_the_messages_after_the_cursor(model):
    agent = new_agent()
    asyncio.run(agent.memory_storage.store(agent.name, "Kept as it is."))
    model.script(say("Ok."), say("Alice likes tea."), say("Ok."), say("Alice likes tea, Bob jam."))
    chat(agent, "I like tea.", "alice")
    chat(agent, "I like jam.", "bob")
    second = model.requests[3].text
    assert "Alice likes tea." in second and 'user "bob": I like jam.' in second and "I like tea." not in second
    assert entries(agent) == ["Alice likes tea, Bob jam.\nKept as it is."]


def test_an_earlier_day_is_rewritten_however_short(model):
    agent = Agent()
    asyncio.run(agent.memory_storage.add(agent.name, [{"content": "Old news.", "timestamp": time.time() - 200_000}]))
    model.script(say("Hi."), say("A summary."))
    chat(agent, "Hello.")
    assert entries(agent) == ['user "default_user": Hello.\nassistant: Hi.', "A summary."]


@pytest.mark.parametrize(
    "bad", [failure(400, "no"), say("Half a sum", cut_off=True), Held()], ids=["fault", "cut", "slow"]
)
def test_a_failed_rewrite_loses_nothing_and_is_not_tried_again_at_once(model, caplog, monkeypatch, bad):
    agent = new_agent()
    model.script(say("One."), bad, say("Two."), say("Three."), say("All of it."))
    with monkeypatch.context() as patch:
        patch.setattr(diary, "REWRITE_SECONDS", 1 if isinstance(bad, Held) else 60)
        assert [chat(agent, "I like tea."), chat(agent, "And jam.")] == ["One.", "Two."]
    assert "I like tea." in entries(agent)[0] and "The journal keeps its messages" in caplog.text
    chat(new_agent(), "And toast.")
    assert entries(agent) == ["All of it."] and all(word in model.requests[-1].text for word in ("tea", "jam", "toast"))


def test_a_killed_rewrite_loses_nothing(model):
    model.script(say("Noted."), held := Held())
    script = """import asyncio, dsagent_jupyter as d
asyncio.run(d.Agent(memory_storage=d.MemoryStorageBasic(memory_threshold=2)).chat('I like tea.'))"""
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        reached = held.reached.wait(60)
        process.kill()
    assert reached and entries(Agent()) == ['user "default_user": I like tea.\nassistant: Noted.']


def test_recall_is_short_relevant_and_no_repeat_of_the_history(model):
    agent = Agent()
    filler = "\n".join(f"Line {n} is about nothing much." for n in range(2000))
    asyncio.run(agent.memory_storage.store(agent.name, f"Revenue excludes refunds.\n{filler}"))
    model.script(say("Hi."), say("No."))
    chat(agent, "Greetings.")
    chat(agent, "Greetings. Does revenue have refunds?")
    assert "journal:" not in model.requests[0].text
    sent = model.requests[1].last
    assert "Revenue excludes refunds." in sent and len(sent) < 3000 and sent.count("Greetings.") == 1


def test_the_journal_is_in_the_file_of_the_messages(model, tmp_path, home):
    model.script(say("Ok."))
    chat(Agent("a", message_storage=MessageStorageLocal(tmp_path / "mine.sqlite")), "I like tea.")
    assert asyncio.run(MemoryStorageBasic(tmp_path / "mine.sqlite").retrieve("a", "tea")) and not home.exists()
    with pytest.raises(ValueError, match="YYYY-MM-DD"):
        asyncio.run(MemoryStorageBasic().retrieve("a", journal_date="1/3/2026"))
