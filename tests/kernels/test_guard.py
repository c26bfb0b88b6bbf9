import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from dsagent_jupyter.agent.requests import RunCode
from dsagent_jupyter.agent.task import Task
from dsagent_jupyter.domain.outcome import Ending
from dsagent_jupyter.kernels.managed import ManagedKernel

from ..support.harness import APPROVE, REJECT, SKIP
from ..support.kernels import child_environment
from ..support.scripted import run, say

SETUP = """\
import os, shutil, sqlite3, subprocess, tempfile, urllib.request, pathlib
import duckdb, httpx2, joblib, numpy as np, pandas as pd, polars as pl, pyarrow as pa, pyarrow.parquet as pq, requests
df = pd.DataFrame({'a': [1]}); db = sqlite3.connect('shop.db'); name = 'sales' + '.csv'
import pyarrow.csv
def run_sql(q): db.execute(q); db.commit()
def look(table):
    "execute a query"
    return db.execute(f'SELECT * FROM {table} WHERE a = ?', [1])
def magic(line, cell=''): db.executescript(cell or line)
get_ipython().register_magic_function(magic, 'line_cell', 'sql')
def save(frame): frame.to_parquet('old/keep.parquet')
def store(frame): frame.to_sql('t', db, if_exists='append', index=False)
"""


@pytest.fixture
def folder(agent, model):
    Path("sales.csv").write_text("a\n1\n")
    Path("old").mkdir()
    Path("old/keep.txt").write_text("kept")
    Path("old/keep.parquet").write_text("kept")
    sqlite3.connect("shop.db").executescript("CREATE TABLE t (a); INSERT INTO t VALUES (1)")
    assert agent.user_runs(f"{SETUP}url = {model.url!r}").success
    model.pages["/v1"] = {"a": [1]}
    return lambda: {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.parts[0] != "home"}


@pytest.mark.parametrize(
    ("code", "risk"),
    [
        ("df.to_csv('sales.csv')", "overwrites sales.csv"),
        ("open(name, 'w')", "overwrites sales.csv"),
        ("open(name, 'a')", "changes sales.csv"),
        ("try:\n    os.remove(name)\nexcept Exception:\n    pass", "deletes sales.csv"),
        ("shutil.rmtree('old', ignore_errors=True)", "deletes old"),
        ("pathlib.Path('old/keep.txt').replace(name)", "overwrites sales.csv"),
        ("os.rename(name, 'other.csv')", "moves sales.csv"),
        ("shutil.copy('old/keep.txt', name)", "overwrites sales.csv"),
        ("df.to_parquet(name)", "overwrites sales.csv"),
        ("pq.write_table(pa.table({'a': [1]}), name)", "overwrites sales.csv"),
        ("def save(p): pl.DataFrame({'a': [1]}).write_csv(file=p)\nsave(name)", "overwrites sales.csv"),
        ("duckdb.sql(f\"COPY (SELECT 1) TO '{name}'\")", "overwrites sales.csv"),
        ("!echo 1 > sales.csv", "runs a shell command: echo 1 > sales.csv"),
        ("%%bash\nrm sales.csv", "runs a shell command: bash rm sales.csv"),
        ("%rm sales.csv", "runs a shell command: rm sales.csv"),
        ("os.system('rm sales.csv')", "runs a shell command: rm sales.csv"),
        ("subprocess.run(['rm', name])", "runs a shell command: rm sales.csv"),
        ("%pip install --no-index nothing", "changes installed packages: pip install --no-index nothing"),
        ("df.to_sql('t', db, if_exists='replace')", "writes to a database: table t"),
        (
            "verb = 'delete'\ndb.execute(f'/* tidy */ {verb} from t'); db.commit()",
            "writes to a database: /* tidy */ delete from t",
        ),
        ("db.execute('CALL tidy()')", "writes to a database: CALL tidy()"),
        ("db.cursor().execute('REINDEX t')", "writes to a database: REINDEX t"),
        ("duckdb.query('EXPLAIN ANALYZE DELETE FROM t')", "writes to a database: EXPLAIN ANALYZE DELETE FROM t"),
        ("%sql DELETE FROM t", "writes to a database: DELETE FROM t"),
        ("%%sql\nSELECT 1;\nDELETE FROM t", "writes to a database: SELECT 1; DELETE FROM t"),
        ("q = 'DROP TABLE t'\nrows = %sql $q", "writes to a database: $q"),
        ("run_sql('EXEC tidy')", "may write to a database through `run_sql`"),
        ("run_sql('delete from t')", "may write to a database through `run_sql`"),
        ("save(df)", "may overwrite old/keep.parquet through `save`"),
        ("pyarrow.csv.write_csv(pa.table({'a': [1]}), name)", "overwrites sales.csv"),
        ("pq.ParquetWriter(name, pa.schema([]))", "overwrites sales.csv"),
        ("store(df)", "may write to a database through `store`"),
        ("requests.post(url, json={})", "sends data to 127.0.0.1"),
        ("httpx2.put(url, json={})", "sends data to 127.0.0.1"),
        ("urllib.request.urlopen(url, b'{}')", "sends data to 127.0.0.1"),
        ("df.to_csv('nostore://bucket/a.csv')", "sends data to nostore://bucket"),
    ],
)
def test_a_risky_step_waits_and_skipping_it_changes_nothing(agent, model, folder, code, risk):
    before = folder()
    model.script(run(code), say("Left."))
    turn = agent.ask(decisions=[SKIP])
    assert [gate.subject for gate in turn.gates] == [risk]
    assert turn.success and folder() == before and len(model.requests) == 2
    assert "not allowed" in model.requests[1].last


@pytest.mark.parametrize(
    "code",
    [
        "pd.read_csv(name); pd.read_json(url); requests.get(url); open('old/keep.txt').read()",
        "pd.read_sql(\"SELECT 'drop table t; delete from t' AS updated FROM t\", db); duckdb.sql('SELECT 1').fetchall()",
        "db.execute('CREATE TEMP TABLE u AS SELECT * FROM t'); df.query('a > 0'); run_sql('SELECT 1')",
        "look('t'); df.assign(update=1, commit=1).query('update > 0'); n = 0; df.query('a > @n')",
        "%sql SELECT * FROM t",
        "class Bot:\n    def execute(self, text): pass\nbot = Bot(); bot.execute('tidy the notes')",
        "import matplotlib.figure as f; figure = f.Figure(); figure.savefig('plot.png'); figure.savefig('plot.png')",
        "df.to_csv('new.csv'); df.to_parquet('new.parquet'); pl.DataFrame().write_csv('new.csv'); os.remove('new.csv')",
        "with tempfile.TemporaryDirectory() as d: pl.DataFrame({'a': [1]}).write_parquet(d + '/a'); open(d + '/b', 'w')",
        "with tempfile.NamedTemporaryFile() as file: file.write(b'1')",
        "def work(x): return pd.Series(x[:2]).to_json(None) and len(x)\njoblib.Parallel(2)(joblib.delayed(work)(np.ones(10**6)) for _ in 'ab')",
        "import platform, queue; platform.processor(); queue.Queue().put('x'); np.delete([1, 2], 0)",
    ],
)
def test_ordinary_work_never_prompts(agent, model, folder, code):
    model.script(run(code), run(code.replace("TEMP TABLE u", "TEMP TABLE v")), say("Done."))
    turn = agent.ask(decisions=[])
    assert [result.error for result in turn.results] == ["", ""]


def test_approval_lets_the_step_go_on_from_where_it_paused_and_its_clock_stops(agent, model, folder):
    def slowly(gate):
        time.sleep(0.8)
        return APPROVE

    model.script(run("runs = [1]\ndf.to_csv(name, index=False, header=False)\nruns.append(2)"), say("Done."))
    list(agent.session.turn(Task("Go."), agent.session.settings(timeout=0.6), slowly))
    assert agent["runs"] == [1, 2] and Path("sales.csv").read_text() == "1\n"


def test_a_refusal_shows_as_one_line(tmp_path):
    (tmp_path / "mine").touch()
    kernel = ManagedKernel(tmp_path, child_environment())
    with closing(kernel), pytest.raises(StopIteration) as end:
        next(kernel.run(RunCode("import os; os.remove('mine')", "a", None), None, lambda risk: iter(())))
    shown = [output["traceback"] for output in end.value.value.outputs]
    assert shown == [["Refused: it deletes mine, which was not allowed."]]


def test_a_name_that_the_agent_has_given_up_is_not_its_own(agent, folder):
    assert agent.step("open('notes', 'w').close(); os.remove('notes')").success
    Path("notes").write_text("mine")
    assert agent.step("open('notes', 'w')").refused


def test_reject_ends_the_turn_and_rolls_the_step_back(agent, model, folder):
    model.script(run("df['a'] = 9\nos.remove(name)"))
    assert agent.ask(decisions=[REJECT]).ending is Ending.REJECTED
    assert agent["df"]["a"].tolist() == [1] and Path("sales.csv").exists()


def test_with_nobody_to_ask_it_is_refused_unless_allowed(agent, model, folder):
    model.script(run("os.remove(name)"), say("Refused."), run("os.remove(name)"), say("Gone."))
    assert agent.ask().success and Path("sales.csv").exists()
    assert "deletes sales.csv" in model.requests[1].last
    assert agent.ask(allow_risky=True).success and not Path("sales.csv").exists()


def test_a_file_stops_being_the_agents_when_the_user_changes_it(agent, model, folder):
    write = run("df.to_csv('report.csv')")
    model.script(write, say("Written."), write, say("Left."))
    agent.ask(decisions=[])
    Path("report.csv").write_text("my own notes")
    assert agent.ask("Again.", decisions=[SKIP]).gates[0].subject == "overwrites report.csv"


def test_a_loop_asks_three_times_and_says_so(agent, model, folder):
    for number in range(6):
        Path(f"old/{number}").touch()
    model.script(run("for n in range(6): os.remove(f'old/{n}')"), say("Done."))
    assert "anything further" in agent.ask(decisions=[APPROVE] * 3).gates[2].subject
    assert {path.stem for path in Path("old").iterdir()} == {"keep"}


def test_a_thread_cannot_go_round_the_gate(agent, model, folder):
    code = (
        "from concurrent.futures import ThreadPoolExecutor as Pool\nwith Pool() as pool: pool.submit(os.remove, name)"
    )
    model.script(run(code), say("Left."))
    assert "from a thread" in agent.ask(decisions=[]).results[0].error and Path("sales.csv").exists()


def test_the_users_own_cells_are_never_guarded(agent, model, folder):
    model.script(run("def wipe(): pl.DataFrame().write_csv(name); os.remove(name)"), say("Defined."))
    agent.ask()
    assert agent.user_runs("wipe()").success and not Path("sales.csv").exists()


def test_in_a_real_kernel_the_question_is_no_part_of_the_steps_output(each_kernel, model, tmp_path):
    model.script(run("!echo made > made.txt\nprint('after')"), say("Done."), run("!rm made.txt"), say("Done."))
    assert each_kernel.run("%%agent\nGo.", answers=["what?", "approve"]).ok
    assert "This step runs a shell command: echo made" in each_kernel.prompts[0]["prompt"]
    assert model.requests[1].results == ["after"] and (tmp_path / "made.txt").exists()
    assert each_kernel.run("%%agent --allow-risky\nRemove.").ok and not (tmp_path / "made.txt").exists()
