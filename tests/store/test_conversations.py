import json
import sqlite3
import stat
from dataclasses import replace
from pathlib import Path

import pytest

from dsagent_jupyter.agent import prompts
from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.domain.transcript.entries import KINDS
from dsagent_jupyter.runtime.session import Session
from dsagent_jupyter.store import database
from dsagent_jupyter.store.conversations import ConversationStore
from dsagent_jupyter.store.place import Place

from ..support.scripted import plan, run, say

PLACE = Place("notebook-id", "a.ipynb", "session-1", "/folder")


def test_a_conversation_comes_back_whole_from_a_private_versioned_file(agent, model, home):
    steps = [run(f"import pandas as pd; df = pd.DataFrame({{'é': [{n}]}}); print('{n} ' * 3000)") for n in range(9)]
    model.script(plan("A", "B", done=1), *steps)
    assert agent.ask(model="openai/m", max_rounds=10).of(EventType.NOTICE)[1:], "it was compacted"
    loaded = ConversationStore(home).load(agent.session.record.id)
    assert loaded.conversation == agent.session.conversation
    assert loaded.transcript == agent.session.transcript
    assert stat.S_IMODE((home / "dsagent.db").stat().st_mode) == 0o600 and stat.S_IMODE(home.stat().st_mode) == 0o700
    assert sqlite3.connect(home / "dsagent.db").execute("PRAGMA user_version").fetchone() == (len(database.MIGRATIONS),)


def test_a_database_of_format_1_opens_and_goes_on(agent, model, home):
    home.mkdir()
    sqlite3.connect(home / "dsagent.db").executescript(Path(__file__).with_name("format_1.sql").read_text())
    agent.session = Session(agent.kernel, PLACE)
    assert [entry.kind for entry in agent.session.transcript.entries] == [
        "request",
        "note",
        "cell",
        "plan",
        "step",
        "answer",
        "end",
    ]
    model.script(say("Still 3."))
    assert agent.ask().success and "It is 3." in model.requests[0].text


def test_secrets_are_not_stored(agent, model, home, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "canary-99887766")
    model.script(run("import os; print(os.environ['SOME_TOKEN'])"), say("Done."))
    agent.ask("Use canary-99887766.")
    assert b"Done." in (home / "dsagent.db").read_bytes() and b"canary" not in (home / "dsagent.db").read_bytes()


def test_a_notebook_finds_its_conversation_and_a_copy_gets_its_own(agent, model):
    def requests_at(place):
        return [entry.text for entry in Session(agent.kernel, place).transcript.entries if entry.kind == "request"]

    model.script(say("One."), say("Two."))
    agent.session = Session(agent.kernel, PLACE)
    agent.ask("Original.")
    copy = replace(PLACE, path="copy.ipynb", jupyter_session="session-2")
    agent.session = Session(agent.kernel, copy)
    agent.ask("Copy.")
    assert requests_at(replace(PLACE, jupyter_session="later")) == ["Original."]
    assert requests_at(replace(PLACE, notebook="unsaved", path="renamed.ipynb")) == ["Original."]
    assert requests_at(replace(copy, jupyter_session="later")) == ["Original.", "Copy."]
    assert requests_at(replace(PLACE, notebook="another", jupyter_session="later")) == []


def test_two_kernels_on_one_conversation_both_keep_their_turns(agent, model):
    model.script(*[say("Fine.")] * 3)
    agent.ask("Shared.")
    first, second = agent.session, Session(agent.kernel)
    second.resume(None)
    for agent.session, prompt in ((first, "Left."), (second, "Right.")):
        agent.ask(prompt)
    for session, prompt in ((first, "Left."), (second, "Right.")):
        stored = session.store.load(session.record.id).conversation.messages
        assert [message.text for message in stored if message.is_request] == ["Shared.", prompt]


def test_several_kernels_write_at_once(start_kernel, model, home, tmp_path):
    kernels = [start_kernel(), start_kernel("ipykernel6"), start_kernel()]
    model.script(*[say("Fine.")] * 90)
    ask = "for n in range(30): get_ipython().run_cell_magic('agent', '', f'Request {n}')"
    for kernel, request in [(kernel, kernel.start(ask)) for kernel in kernels]:
        cell = kernel.finish(request)
        assert cell.ok and "cannot be stored" not in cell.text
    store = ConversationStore(home)
    lengths = [
        len(store.load(summary.id).conversation.messages) for summary in store.recent(Place(folder=str(tmp_path)))
    ]
    assert lengths == [60, 60, 60]


@pytest.mark.parametrize(
    ("damage", "told"), [("garbage", "is damaged"), ("newer", "newer"), ("folder", "cannot be stored")]
)
def test_an_unusable_database_is_named_once_and_the_analysis_goes_on(agent, model, home, damage, told):
    path = home / "dsagent.db"
    home.mkdir()
    if damage == "garbage":
        path.write_text("not a database " * 100)
    elif damage == "newer":
        sqlite3.connect(path).execute("PRAGMA user_version = 99")
    else:
        path.mkdir()
    model.script(run("x = 1"), say("Done."))
    turn = agent.ask()
    assert turn.success and sum(told in event.message for event in turn.of(EventType.NOTICE)) == 1


def test_what_the_released_commit_stored_opens_whole_and_is_written_back_unchanged(home):
    home.mkdir()
    connection = sqlite3.connect(home / "dsagent.db")
    connection.executescript(Path(__file__).with_name("released.sql").read_text(encoding="utf-8"))
    (conversation,) = connection.execute("SELECT id FROM conversations").fetchone()
    query = "SELECT body FROM items WHERE conversation = ? ORDER BY list, position"
    stored = [json.loads(body) for (body,) in connection.execute(query, (conversation,))]
    record = (store := ConversationStore(home)).load(conversation)
    assert {entry.kind for entry in record.transcript.entries} == KINDS.keys() - {"words", "thought"}
    record.branch()
    store.save(record, str)
    rewritten = connection.execute(query, (record.id,)).fetchall()  # It ends with any state that is new.
    for then, (body,) in zip(stored, rewritten[: len(stored)], strict=True):
        assert without_additions(json.loads(body), then) == then


def without_additions(now, then):
    if isinstance(then, dict):
        return {name: without_additions(now[name], value) for name, value in then.items()}
    return [without_additions(*pair) for pair in zip(now, then, strict=True)] if isinstance(then, list) else now


def test_a_step_is_kept_before_it_runs_and_a_cut_line_costs_only_itself(agent, model, home, tmp_path):
    crashed = tmp_path / "crashed"
    copying = f"import shutil; shutil.copytree({str(home)!r}, {str(crashed)!r})"
    model.script(run("x = 1"), run(copying), say("Done."))
    assert agent.ask(allow_risky=True).success
    assert not list((home / "dsagent.db-pending").iterdir())
    (waiting,) = (crashed / "dsagent.db-pending").iterdir()
    assert stat.S_IMODE(waiting.stat().st_mode) == 0o600
    waiting.write_bytes(waiting.read_bytes() + b'[["entries", 0, nu')

    store = ConversationStore(crashed)
    for _ in range(2):  # From the pending rows, then from the database alone.
        record = store.load(agent.session.record.id)
        assert [entry.text for entry in record.transcript.entries if entry.kind == "step"] == ["x = 1", copying]
        assert record.conversation.messages[-1].text == prompts.KERNEL_DIED
        store.save(record, str)
        assert not waiting.exists()

    waiting.write_text("[]")
    (crashed / "dsagent.db").unlink()
    assert store.load(record.id) is None and not waiting.exists()
