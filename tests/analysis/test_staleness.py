import pytest

from dsagent_jupyter.analysis.staleness import cells_to_run
from dsagent_jupyter.domain.cells import NotebookCell
from dsagent_jupyter.domain.staleness import Cause
from dsagent_jupyter.kernels.live import LiveKernel

SMALL, LARGE = (
    "import pandas as pd; df = pd.DataFrame({'a': [1, 2]})",
    "import pandas as pd; df = pd.DataFrame({'a': range(99_000)})",
)


class Notebook(dict):
    """Sources by cell id."""

    def __init__(self, agent, *sources):
        super().__init__((str(number), source) for number, source in enumerate(sources))
        self.agent = agent
        self.run(*self)

    def run(self, *ids):
        for cell_id in ids:
            assert self.agent.user_runs(self[cell_id], cell_id).success

    @property
    def cells(self):
        return [NotebookCell(cell_id, "code", source) for cell_id, source in self.items()]

    @property
    def stale(self):
        return {item.cell: item.cause for item in self.agent.kernel.recorder.stale(self.cells) if item.is_outdated}


@pytest.mark.parametrize(
    ("setup", "change", "shown"),
    [
        ("x = [1]; alias = x", "alias.append(2)", "x"),
        ("x = [1]; box = {'k': x}", "box['k'].append(2)", "x"),
        ("x = list(range(9000)); alias = x", "alias[5000] = 0", "x"),
        ("import numpy as np; x = np.zeros(10**6); view = x[5:9]", "view[0] = 1", "x"),
        ("x = iter(range(9))", "n = next(x)", "next(x)"),
        ("import queue; x = queue.Queue(); x.put(1)", "n = x.get()", "x.qsize()"),
        ("import numpy as np; x = np.random.default_rng(0)", "n = x.normal()", "x.normal()"),
        ("import random; random.seed(0)", "n = random.random()", "random.random()"),
        ("x = 1\ndef bump():\n    global x\n    x += 1", "bump()", "x"),
        ("x = 1\ndef get(): return x", "x = 2", "get()"),
        ("x = 1\nclass C:\n    def get(self): return x\nc = C()", "x = 2", "c.get()"),
        ("x = 1; by_name = {'f': lambda: x}", "x = 2", "by_name['f']()"),
        ("x = 1", "%time x = 2", "x"),
        ("x = 1", "%%capture\nx = 2", "x"),
        ("x = 1", "exec('x = 2')", "x"),
        ("x = 1", "x = 2", "%time print(x)"),
        (f"{SMALL}; limit = 1", "limit = 0", "df.query('a > @limit')"),
        (LARGE, "df.loc[5, 'a'] = 0", "df.a.sum()"),
        (LARGE, "df.drop(columns='a', inplace=True)", "df.shape"),
        (f"{LARGE}\ndef zero(frame): frame.iloc[5] = 0", "done = zero(df)", "df.a.sum()"),
        (f"{LARGE}; other = df.copy()", "for each in (df, other): each.iloc[5] = 0", "df.a.sum()"),
        (f"{LARGE}; raw = df", "df.iloc[5] = 0; df = df.head()", "raw.a.sum()"),
        (
            "import sqlite3; db = sqlite3.connect(':memory:')",
            "db.execute('create table t (a)')",
            "db.execute('select 1')",
        ),
    ],
)
def test_a_change_by_any_route_outdates_what_was_shown_before_it(agent, setup, change, shown):
    notebook = Notebook(agent, setup, "pass", shown)
    assert not notebook.stale
    notebook["1"] = change
    notebook.run("1")
    assert "2" in notebook.stale
    notebook.run(
        *cells_to_run(agent.kernel.recorder.history, notebook.cells, agent.kernel.recorder.stale(notebook.cells))
    )
    assert not notebook.stale


@pytest.mark.parametrize("load", [SMALL, LARGE])
@pytest.mark.parametrize(
    "harmless",
    [
        "df.describe()",
        "df.set_index('a')",
        "print(df, len(df))",
        "part = df[df.a > 1]; part['b'] = 1",
        "copy = df.copy(); copy['a'] = 0",
        "def total(frame):\n    frame = frame.copy()\n    frame['a'] = 0\n    return frame\ntotal(df)",
        "pd.concat([df, df])",
        "import pandas as pd",
        "[df for df in range(3)]",
    ],
)
def test_looking_outdates_nothing(agent, load, harmless):
    notebook = Notebook(agent, load, "pass", "pd.Series(df.a).sum()")
    notebook["1"] = harmless
    notebook.run("1")
    assert not notebook.stale


@pytest.mark.parametrize("load", [SMALL, LARGE])
@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("df['b'] = df['a'] * 2", None),
        ("df = df.dropna()", None),
        ("df['a'] *= 2", Cause.RAN_TWICE),
        ("df['a'] = df.a + 1", Cause.RAN_TWICE),
    ],
)
def test_running_a_cell_twice_is_stale_only_if_that_makes_a_difference(agent, load, cell, cause):
    notebook = Notebook(agent, load, cell, "df.sum()")
    notebook.run("1")
    assert notebook.stale.get("1") is cause and ("2" in notebook.stale) == bool(cause)


def test_each_cause_is_named(agent):
    notebook = Notebook(agent, "a = 1", "b = a + 1", "b")
    notebook["0"] = "a = 1  # A comment is no edit."
    notebook.run("0")
    assert not notebook.stale
    notebook["0"] = "a = 2"
    assert notebook.stale == {"0": Cause.EDITED, "1": Cause.INPUT_STALE, "2": Cause.INPUT_STALE}
    notebook.run("0")
    assert notebook.stale == {"1": Cause.INPUT_CHANGED, "2": Cause.INPUT_STALE}
    notebook.run("1", "2")
    source = notebook.pop("0")
    assert notebook.stale["1"] is Cause.INPUT_GONE
    notebook["0"] = source
    assert notebook.stale["1"] is Cause.INPUT_LATE


def test_the_kernel_knows_which_run_last_changed_a_variable_whoever_ran_it(agent):
    recorder = agent.kernel.recorder
    agent.user_runs("a = [1]; b = [1]; c = 1", "mine")
    agent.step("a.append(2); len(b)")
    agent.shell.user_ns["c"] = 2  # As a widget's callback would.
    recorder.catch_up()
    assert [recorder.history.last_changed_by(name).source for name in "abc"] == [
        "a.append(2); len(b)",
        "a = [1]; b = [1]; c = 1",
        "",
    ]


def test_cells_that_ran_before_loading_are_matched_by_their_text(shell):
    for code in ("a = 1", "b = a + 1"):
        shell.run_cell(code, store_history=True)
    recorder = LiveKernel(shell).recorder
    assert not recorder.stale([NotebookCell("0", "code", "a = 1"), NotebookCell("1", "code", "b = a + 1")])
    shell.run_cell("a = 2", store_history=True, cell_id="0")
    stale = recorder.stale([NotebookCell("0", "code", "a = 2"), NotebookCell("1", "code", "b = a + 1")])
    assert [(item.cell, item.cause) for item in stale] == [("1", Cause.INPUT_CHANGED)]


@pytest.mark.parametrize("ids", [("x", "y", "x"), (None, None, None)])
def test_without_a_notebook_the_run_history_stands_in(kernel, ids):
    assert kernel.run("%agent stale").text.strip() == "No cell is stale."
    for code, cell_id in zip(["x = 1", "y = x + 1", "x = 2"], ids, strict=True):
        kernel.run(code, cell_id=cell_id)
    assert kernel.run("%agent stale").text.strip() == "Stale:\n- `y = x + 1`: `x` has changed since it ran"


def test_what_follows_from_a_cell_that_must_run_first_is_run_too(agent):
    notebook = Notebook(agent, "xs = [1]; ys = [1]", "ys.append(2)", "other = 1", "xs.append(2)")
    notebook.run("3")
    recorder = agent.kernel.recorder
    to_run = cells_to_run(recorder.history, notebook.cells, recorder.stale(notebook.cells))
    assert list(notebook.stale) == ["3"] and to_run == ["0", "1", "3"]
    notebook.run(*to_run)
    assert agent["xs"] == agent["ys"] == [1, 2] and not notebook.stale
