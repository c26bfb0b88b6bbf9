import os
import tempfile
from pathlib import Path

import pytest

from dsagent_jupyter.agent.rewinding.replacement import Replacement
from dsagent_jupyter.agent.task import Task
from dsagent_jupyter.domain.transcript.turns import undoable
from dsagent_jupyter.errors import AgentError
from dsagent_jupyter.kernels.guard import copies, file_log
from dsagent_jupyter.kernels.state import slow_work

from ..support.roles import approve, checked, planned, turn_down
from ..support.scripted import failure, run, say

SPOILERS = [
    "open('sales.csv', 'w').write('bad')",
    "open('link.csv', 'a').write('bad')",
    "pd.DataFrame({'a': [9]}).to_parquet('sales.csv')",
    "os.rename('sales.csv', 'other.csv'); open('other.csv', 'a').write('bad')",
    "os.replace('sales.csv', 'old/keep.txt')",
    "os.rename('old', 'new')",
    "shutil.rmtree('old')",
    "shutil.rmtree('old'); os.mkdir('old'); open('old/keep.txt', 'w').write('bad'); open('old/more', 'w').close()",
    "shutil.rmtree('old'); open('old', 'w').close()",
    "os.remove('link.csv'); os.remove('sales.csv')",
    "os.makedirs('a/b'); shutil.move('old', 'a/b')",
]


@pytest.fixture
def files(agent, monkeypatch, tmp_path_factory):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("copies")))
    Path("sales.csv").write_text("a\n1\n")
    Path("old/empty").mkdir(parents=True)
    Path("old/keep.txt").write_text("kept")
    Path("old/keep.txt").chmod(0o600)
    Path("link.csv").symlink_to("sales.csv")
    agent.user_runs("import os, shutil, pandas as pd")
    return lambda: {
        str(path): (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in Path().rglob("*")
        if path.parts[0] != "home"
    }


def copied():
    return list(Path(tempfile.gettempdir()).glob("dsagent*/*"))


def ask(agent, model, *steps):
    model.script(*map(run, steps), say("Done."))
    return agent.ask(allow_risky=True)


@pytest.mark.parametrize("code", SPOILERS)
def test_undo_brings_files_back(agent, model, files, code):
    before = files()
    ask(agent, model, code)
    assert files() != before
    undone = agent.undo()
    assert files() == before and undone.restored and not undone.remains
    assert agent.step("open('old/keep.txt', 'w')").refused, "it is the user's again"
    assert not copied()


@pytest.mark.parametrize("code", SPOILERS)
def test_a_failed_step_leaves_files_as_they_were(agent, model, files, code):
    before = files()
    assert ask(agent, model, f"{code}\n1 / 0").results[0].aftermath == ""
    assert files() == before and not copied()


def test_a_retry_appends_once_and_can_be_undone(agent, model, files):
    add = "with open('sales.csv', 'a') as file: file.write('{}')".format
    ask(agent, model, add("b"), f"{add('c')}\n1 / 0", add("c"))
    assert Path("sales.csv").read_text() == "a\n1\nbc"
    assert not agent.undo().remains and Path("sales.csv").read_text() == "a\n1\n"


@pytest.mark.parametrize(("name", "text", "runs"), [("new.csv", "b", 1), ("sales.csv", "a\n1\nb", 2)])
def test_slow_work_and_its_files_stay_or_go_together(agent, model, files, monkeypatch, name, text, runs):
    monkeypatch.setattr(slow_work, "SLOW_SECONDS", 0)
    calls = []
    monkeypatch.setattr(os, "note_call", lambda: calls.append(1), raising=False)
    slow = f"done = os.note_call(), open('{name}', 'a').write('b')"
    ask(agent, model, f"{slow}\n1 / 0", f"{slow}\n1 / 1")
    assert (Path(name).read_text(), len(calls)) == (text, runs)


def test_a_failed_step_spares_what_may_be_the_only_copy(agent, model, files):
    turn = ask(agent, model, "shutil.copy('sales.csv', 'backup.csv'); os.system('rm sales.csv'); 1 / 0")
    assert "`backup.csv`, which may hold" in turn.results[0].aftermath
    agent.undo()
    assert Path("backup.csv").read_text() == "a\n1\n"


def test_a_rejected_stage_gives_files_back(agent, model, files):
    before = files()
    spoil = run(SPOILERS[0]), run("os.rename('sales.csv', 'b.csv')"), run("shutil.rmtree('old')"), say("Done.")
    redo = run("print('total', 3 + 4)"), say("It is 7."), approve(), checked((4, "total 7")), say("It is 7.")
    model.script(planned("Add up"), approve(), *spoil, turn_down("No."), *redo)
    turn = agent.ask(workflow=True, allow_risky=True)
    assert turn.success and files() == before and "turned down" not in turn.answer


@pytest.mark.parametrize(
    ("replies", "text"),
    [((run("open('sales.csv', 'a').write('c')"), say("Done.")), "a\n1\nc"), ((failure(401, "no"),), "a\n1\nb")],
)
def test_asking_anew_starts_from_the_old_file_unless_it_comes_to_nothing(agent, model, files, replies, text):
    ask(agent, model, "open('sales.csv', 'a').write('b')")
    session, turns = agent.session, undoable(agent.session.transcript.entries)
    model.script(*replies)
    replacement = Replacement(turns, list(turns[0].steps), "")
    list(session.turn(Task("Again.", allow_risky=True), session.settings(), None, replacement=replacement))
    assert Path("sales.csv").read_text() == text


def test_what_somebody_changed_since_is_left_and_named(agent, model, files):
    ask(agent, model, f"{SPOILERS[0]}; shutil.rmtree('old'); os.mkdir('out'); open('out/a', 'w').close()")
    for name in ("sales.csv", "out/a", "out/b"):
        Path(name).write_text("mine")
    assert "`out/a`, `sales.csv`, changed since" in agent.undo().remains
    assert {Path(name).read_text() for name in ("sales.csv", "out/a", "out/b")} == {"mine"}
    assert Path("old/keep.txt").read_text() == "kept"


def test_a_change_between_two_steps_is_kept(agent, model, files):
    model.script(run(SPOILERS[0]), failure(401, "no"))
    agent.ask(allow_risky=True)
    Path("sales.csv").write_text("mine")
    model.script(run("os.remove('sales.csv')"), say("Done."))
    agent.ask("continue", allow_risky=True)
    assert agent.undo().remains == ("`sales.csv`, changed since",) and Path("sales.csv").read_text() == "mine"


def test_a_file_too_large_to_copy_is_named_and_not_lost(agent, model, files, monkeypatch):
    monkeypatch.setattr(copies, "MOST_COPIED", 20_000)
    Path("big").write_text("x" * 30_000)
    ask(agent, model, f"os.replace('big', 'old/keep.txt'); {SPOILERS[0]}")
    assert "`big`, of which no copy could be kept" in agent.undo().remains
    assert Path("old/keep.txt").stat().st_size == 30_000 and Path("sales.csv").read_text() == "a\n1\n"


def test_a_backup_stays_if_a_command_may_have_removed_its_original(agent, model, files):
    ask(agent, model, "shutil.copy('sales.csv', 'backup.csv'); os.system('rm sales.csv')")
    assert "`backup.csv`, which may hold" in str(agent.undo()) and Path("backup.csv").read_text() == "a\n1\n"


def test_cells_that_run_again_read_the_restored_file_and_if_they_fail_nothing_changes(agent, model, files):
    Path("needed").touch()
    agent.user_runs("rows = open('sales.csv').readlines(); os.stat('needed')")
    ask(agent, model, f"rows.append('x'); {SPOILERS[0]}; os.rename('old', 'new')")
    agent.user_runs("rows.append('y')")
    os.remove("needed")
    spoilt = files()
    with pytest.raises(AgentError, match="Nothing was changed"):
        agent.undo()
    assert files() == spoilt
    Path("needed").touch()
    agent.undo()
    assert agent["rows"] == ["a\n", "1\n", "y"] and Path("old/keep.txt").exists() and not Path("new").exists()


def test_copies_are_made_only_of_what_changes_and_old_ones_make_room(agent, model, files, monkeypatch):
    ask(agent, model, "open('sales.csv').read(); open('sales.csv', 'a').close()")
    assert agent.step("os.remove('sales.csv')").refused and not copied()
    monkeypatch.setattr(file_log, "REQUESTS_KEPT", 2)
    for _ in range(5):
        ask(agent, model, "open('sales.csv', 'a').write('b')")
    assert len(copied()) == 3
    monkeypatch.setattr(copies, "MOST_COPIED", 5000)
    ask(agent, model, "os.remove('sales.csv')")
    assert len(copied()) == 1 and agent.undo().restored == ("sales.csv",)
