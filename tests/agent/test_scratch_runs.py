"""A scratch run shows the model something, and leaves no cell, variable, file or receipt."""

import pytest

from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.domain.transcript.entries import StepEntry, ToolEntry

from ..support.harness import APPROVE, SKIP
from ..support.scripted import call, run, say

LOAD = "import pandas as pd, random\ndf = pd.DataFrame({'a': [100, 25]})\nrandom.seed(1)"


def scratch(code):
    return call("run_cell", {"code": code, "scratch": True})


@pytest.mark.parametrize("ending", ["", "\n1 / 0"])
def test_it_leaves_nothing_behind(agent, model, tmp_path, capsys, ending):
    agent.user_runs(LOAD, "load")
    state = agent["random"].getstate()
    probe = "import json\ndf['a'] *= 2; new = random.random(); open('probe.txt', 'w').close(); print(df.a.sum())"
    model.script(scratch(probe + ending), say("Seen."))
    turn = agent.ask()
    assert "250" in model.requests[-1].last and "'new'" not in model.requests[-1].last and not turn.ran
    assert agent["df"].a.sum() == 125 and "new" not in agent and "json" not in agent
    assert agent["random"].getstate() == state and not (tmp_path / "probe.txt").exists()
    entries = agent.session.transcript.entries
    assert [e.name for e in entries if isinstance(e, ToolEntry | StepEntry)] == ["scratch"]
    assert not agent.kernel.recorder.stale(None)


def test_its_figures_have_no_receipt_in_this_turn_or_the_next(agent, model):
    agent.user_runs(LOAD)
    model.script(scratch("total = df.a.sum() * 7.31; print('total', total)"), *[say("The total is 913.75.")] * 4)
    assert agent.ask().unverified == agent.ask("Again?").unverified == ("913.75",)
    model.script(
        scratch("total = df.a.sum()"), say("It is {{total}}."), run("total = df.a.sum()"), say("It is {{total}}.")
    )
    assert agent.ask().answer == "It is 125."


def test_the_guard_and_the_gates_apply(agent, model, tmp_path):
    (mine := tmp_path / "mine.txt").write_text("mine")
    model.script(scratch("open('mine.txt', 'w').write('x')"), say("No."))
    assert agent.ask(decisions=[SKIP]).gates[0].kind == "risk" and mine.read_text() == "mine"
    model.script(scratch("print(1)"), say("Done."))
    assert [gate.kind for gate in agent.ask(decisions=[APPROVE] * 3, hitl="full").gates] == ["plan", "code", "answer"]


def test_undo_takes_back_the_steps_around_it(agent, model):
    agent.user_runs(LOAD)
    model.script(run("df['a'] *= 2"), scratch("df['a'] += 1"), run("df['a'] *= 3"), say("Done."))
    assert agent.ask() and agent["df"].a.sum() == 750
    assert agent.undo().restored == ("df",) and agent["df"].a.sum() == 125


def test_a_secret_column_of_a_table_that_it_loads_stays_home(agent, model, tmp_path):
    (tmp_path / "users.csv").write_text("name,password\nada,hunter2-Zebra\n")
    model.script(scratch("import pandas as pd\nt = pd.read_csv('users.csv')\nprint(t.iloc[0].tolist())"), say("Seen."))
    agent.ask()
    assert "ada" in model.requests[-1].last and "hunter2" not in model.requests[-1].text


def test_one_that_times_out_is_rolled_back_too(agent, model):
    agent.user_runs(LOAD)
    model.script(scratch("df['a'] *= 2\nwhile True: pass"), say("Too slow."))
    agent.ask(timeout=0.3)
    assert agent["df"].a.sum() == 125 and "not rolled back" not in model.requests[-1].last


def test_it_leaves_no_setting_changed(agent, model):
    agent.user_runs("import os, warnings, pandas as pd, matplotlib as mpl")
    state = (
        "(os.getcwd(), dict(os.environ), pd.options.display.max_rows, mpl.rcParams['axes.grid'], warnings.filters[:])"
    )
    before = agent.shell.ev(state)
    probe = "os.chdir('..'); os.environ['PROBE'] = '1'; pd.set_option('display.max_rows', 3)"
    model.script(scratch(f"{probe}; mpl.rcParams['axes.grid'] = True; warnings.filterwarnings('error')"), say("Seen."))
    turn = agent.ask()
    assert agent.shell.ev(state) == before and not any("left" in event.message for event in turn.events)


def test_what_it_cannot_take_back_is_told(agent, model):
    model.script(scratch("import sqlite3; sqlite3.connect('shop.db').execute('create table t (a)')"), say("Seen."))
    notices = [event.message for event in agent.ask(allow_risky=True).of(EventType.NOTICE)]
    assert any(notice.startswith("A scratch run left something behind.") for notice in notices)
