"""A long conversation stays light, and nothing of it is lost."""

import json

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsagent_jupyter import ConversationalAgent
from dsagent_jupyter.agent import context
from dsagent_jupyter.domain.transcript.entries import StepEntry
from dsagent_jupyter.notebook.file import NotebookFile
from dsagent_jupyter.runtime.reproducing.reproduction import reproduction
from dsagent_jupyter.runtime.session import Session
from dsagent_jupyter.store import conversations

from ..support.scripted import run, say


@pytest.fixture(autouse=True)
def _low_limits(monkeypatch):
    monkeypatch.setattr(conversations, "RECENT_ENTRIES", 4)
    monkeypatch.setattr(context, "MOST_MESSAGES", 12)


def count_to(last, model, ask):
    for number in range(1, last + 1):
        model.script(run(f"print({number})"), say("Done."))
        ask(f"Print {number}.")


def printed(entries):
    return "".join(
        output["text"] for entry in entries if isinstance(entry, StepEntry) for output in entry.outputs
    ).split()


def test_old_outputs_leave_memory_and_come_back_for_an_export_even_from_a_copy(agent, model):
    count_to(6, model, agent.ask)
    assert printed(agent.session.transcript.entries) == ["6"]
    assert max(len(request.messages) for request in model.requests) < 16 and "Print 5" in model.requests[-1].text
    other = Session(agent.kernel, record=agent.session.store.load(agent.session.record.id))
    other.save()
    count_to(1, model, agent.ask)
    assert agent.session.record.id != other.record.id
    assert printed(reproduction(agent.session).needed()) == list("1234561")
    assert printed(agent.session.store.load(agent.session.record.id).transcript.entries) == list("1234561")


def test_a_notebook_that_was_deleted_comes_back_whole(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ConversationalAgent() as chat:
        count_to(4, model, chat.chat)
        chat.notebook_path.unlink()
        count_to(2, model, chat.chat)
        cells = nbformat.read(chat.notebook_path, 4).cells
    assert "".join(output.text for cell in cells for output in cell.get("outputs", ())).split() == list("123412")


@given(st.lists(st.lists(st.text(max_size=8), max_size=3), min_size=1, max_size=4))
def test_adding_cells_gives_the_same_file_as_writing_it_at_once(tmp_path_factory, batches):
    folder = tmp_path_factory.mktemp("notebooks")
    growing, whole, entries = NotebookFile(folder / "a.ipynb", folder), NotebookFile(folder / "b.ipynb", folder), []
    for batch in batches:
        entries += [StepEntry(text, "ok") for text in batch]
        growing.save(entries, str)
    whole.save(entries, str)
    assert growing.path.read_bytes() == whole.path.read_bytes()
    assert [cell["source"] for cell in json.loads(whole.path.read_bytes())["cells"]] == [e.text for e in entries]
    NotebookFile(growing.path, folder).claim()
