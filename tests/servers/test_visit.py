"""A client's calls in this process, with a user at the gates."""

import pytest

from dsagent_jupyter.servers.mcp.visit import Seat, Visit

from ..support.harness import APPROVE, REJECT, feedback


@pytest.fixture
def call(agent):
    visit = Visit(agent.session, "Colleague")

    def perform(tool, decision=None, **arguments):
        if not visit.is_open:
            visit.begin_anew("")
        return visit.call(tool, arguments, agent.session.settings(), Seat(lambda _: decision, None, [], lambda _: None))

    return perform


def test_an_edit_and_a_step_are_undone_one_at_a_time(call, agent, tmp_path):
    (notes := tmp_path / "notes.sql").write_text("old")
    call("run_cell", code="x = 1")
    assert not call("edit_file", APPROVE, path="notes.sql", old="old", new="new").failed and notes.read_text() == "new"
    call("undo")
    assert notes.read_text() == "old" and "x" in agent
    call("undo")
    assert "x" not in agent and call("undo").failed


def test_the_client_hears_the_users_answers_and_may_go_on_after_a_rejection(call, tmp_path):
    (tmp_path / "kept.txt").touch()
    assert "By month" in call("ask_user", feedback("By month"), question="How?").text
    assert call("run_cell", REJECT, code="import os; os.remove('kept.txt')").failed and (tmp_path / "kept.txt").exists()
    assert "7" in call("run_cell", code="print(3 + 4)").text
