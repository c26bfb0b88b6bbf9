"""A step that fails after changing what no checkpoint holds is never applied twice."""

import numpy as np
import pytest

from dsagent_jupyter.domain import way_back
from dsagent_jupyter.domain.outcome import Ending
from dsagent_jupyter.kernels.state import budget

from ..support.harness import APPROVE, REJECT
from ..support.scripted import run, say

SETUP = "import numpy as np; big = alias = np.full(100_000, 100.0)\ndef bump(): big[7] += 1; oops"


@pytest.fixture(autouse=True)
def _small_budget(monkeypatch):
    monkeypatch.setattr(budget, "MOST_BYTES", 10_000)
    monkeypatch.setattr(budget, "MOST_OBJECTS", 10)


@pytest.mark.parametrize(
    "failing",
    [
        "big /= 10; oops",
        "big[7] += 1; oops",
        "%env A=1\nbig[7] += 1\noops",
        "for n in (7, 'x'): big[n] += 1",
        "bump()",
        "view = big[5:9]; view += 1; oops",
        "np.divide(big, 10, out=big); oops",
        "big[7] += 1; big = big * 2; oops",
    ],
)
def test_the_cells_that_made_it_run_again_before_the_retry(agent, model, failing, monkeypatch):
    monkeypatch.setenv("A", "0")
    agent.user_runs(SETUP)
    model.script(run("big += 100"), run(failing), run("big /= 10"), say("Done."))
    turn = agent.ask()
    assert turn.success and set(agent["big"]) == {20} and agent["alias"] is agent["big"]
    assert "run again" in model.requests[2].last and "`big`" not in turn.results[1].aftermath


@pytest.mark.parametrize(
    ("setup", "change", "value"),
    [
        ("rows = [{'p': 100} for _ in range(500)]", "for row in rows: row['p'] /= 10", "rows[300]['p']"),
        ("rows = [{'p': 100} for _ in range(500)]", "rows[300]['p'] /= 10", "rows[300]['p']"),
        ("rows = [{'p': 100} for _ in range(5000)]", "row = rows[300]; row['p'] /= 10", "rows[300]['p']"),
        ("rows = [{'p': 100} for _ in range(5000)]", "for row in rows[9:]: row['p'] /= 10", "rows[300]['p']"),
        ("import pandas as pd; df = pd.DataFrame({'a': [[]]})", "df['a'][0].extend([0] * 10)", "len(df['a'][0])"),
        ("import array; numbers = array.array('i')", "numbers.extend([0] * 10)", "len(numbers)"),
    ],
)
def test_so_it_is_for_all_that_cannot_be_saved(agent, model, setup, change, value):
    agent.user_runs(setup)
    model.script(run(f"{change}\noops"), run(change), say("Done."))
    assert agent.ask().success and eval(value, agent.shell.user_ns) == 10


def test_the_turn_can_still_be_undone(agent, model):
    agent.user_runs(SETUP)
    agent.user_runs("log = []")
    log = agent["log"]
    model.script(run("log.append(1)"), run("big /= 10; oops"), run("big /= 10"), say("Done."))
    agent.ask()
    agent.undo()
    assert set(agent["big"]) == {100} and agent["log"] is log and log == []


def test_the_turn_stops_if_no_cell_makes_it(agent, model):
    agent.shell.push({"big": np.full(100_000, 100.0)})
    model.script(run("big /= 10; oops"))
    turn = agent.ask()
    assert turn.ending is Ending.INCOMPLETE and "twice" in turn.problem and "no cell" in turn.problem
    assert "`big` was changed in place (it is too large to copy)" in turn.results[0].aftermath


@pytest.mark.parametrize(("decisions", "value"), [([APPROVE], 100), ([REJECT], 10), (None, 10)])
def test_slow_cells_run_again_only_with_consent(agent, model, monkeypatch, decisions, value):
    monkeypatch.setattr(way_back, "SLOW_SECONDS", 0)
    agent.user_runs(SETUP)
    model.script(run("big /= 10; oops"), *[say("Done.")] * (value == 100))
    turn = agent.ask(decisions=decisions)
    assert agent["big"][0] == value and (turn.success if value == 100 else "twice" in turn.problem)


@pytest.mark.parametrize(
    "failing",
    [
        "con.execute('select nothing')",
        "cursor.execute('select 1').fetchone(); oops",
        "axes.set_title('t'); axes.plot([1]); oops",
        "print(big.sum()); oops",
        "oops; big += 1",
        "big[0] = oops",
        "big = big.copy(); big += 1; oops",
        "rows.append(1); oops",
        "some = big[big == 0]; some += 1; oops",
    ],
)
def test_merely_using_what_cannot_be_saved_does_not_end_the_turn(agent, model, failing):
    exec(
        "import sqlite3, numpy, matplotlib.figure as f; con = sqlite3.connect(':memory:'); cursor = con.cursor()\n"
        "axes = f.Figure().add_subplot(); big = numpy.zeros(100_000); rows = [[n] for n in range(500)]",
        agent.shell.user_ns,
    )
    agent.user_runs("con, cursor, axes, big, rows;")
    model.script(run(failing), say("Sorry."))
    assert agent.ask().success


def test_a_cursor_does_not_stand_in_the_way_back(agent, model):
    exec("import sqlite3; cursor = sqlite3.connect(':memory:').cursor()", agent.shell.user_ns)
    agent.user_runs(SETUP)
    model.script(run("cursor.execute('select 1'); big /= 10; oops"), say("Sorry."))
    assert agent.ask().success and agent["big"][0] == 100
