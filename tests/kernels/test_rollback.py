import gc
import time
import types
import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsagent_jupyter.analysis.reader import effects_of
from dsagent_jupyter.errors import AgentError
from dsagent_jupyter.kernels.state import budget, checkpoint, slow_work

from ..support.scripted import run, say

SETUP = """
import random, numpy as np, pandas as pd
df = pd.DataFrame({'p': [300.0, None, 100.0], 'k': ['a', 'b', 'c']}); alias = df
series = pd.Series([1, 2, 3], name='s')
array = np.arange(6.0); view = array[2:]
nested = {'rows': [[1], {2}], 'frame': df}
rng = np.random.default_rng(0); np.random.seed(0); random.seed(0)
class Box:
    def grow(self): self.size += 1; nested['rows'].append(0)
box = Box(); box.size = 0
def halve(): df['p'] /= 2
"""
MUTATIONS = [
    "df['p'] /= 100",
    "alias.loc[0, 'p'] = 7",
    "df['n'] = len(df.columns)",
    "df.loc[len(df) + 5, 'p'] = 1.0",
    "df.index.name = 'row'",
    "df.columns = list(df.columns[:-1]) + ['z']",
    "df.attrs['unit'] = 'kg'",
    "df = df.iloc[::-1].copy()",
    "series.iloc[0] += 5; series.name = 't'",
    "view *= 2",
    "array[0] = np.nan",
    "nested['rows'][0].append(len(nested))",
    "nested['rows'][1].add(9); nested['x'] = 1",
    "nested['frame'].loc[2, 'p'] = -1",
    "draw = rng.random() + np.random.rand() + random.random()",
    "box.grow()",
    "halve()",
    "globals()['array'][1] += 1",
    "fresh = 1; del fresh",
    "_private = len(df)",
]
STATE = """repr((
    [(f.to_csv(), f.attrs) for f in (df, alias, nested['frame'])], df is alias, series.to_dict(), series.name,
    array, view, nested['rows'], list(nested), vars(box), globals().get('draw'), globals().get('_private'),
))"""


@settings(max_examples=40)
@given(
    steps=st.lists(st.tuples(st.lists(st.sampled_from(MUTATIONS), min_size=1, max_size=3), st.booleans()), max_size=6)
)
def test_live_state_equals_a_clean_replay_of_the_steps_that_succeeded(agent, steps):
    agent.shell.reset()
    agent.user_runs(SETUP)
    succeeded = []
    for lines, fails in steps:
        code = "\n".join([*lines, *["raise ValueError"] * fails])
        result = agent.step(code)
        assert not result.remains
        succeeded += [code] * result.success
    replayed = {}
    exec("\n".join([SETUP, *succeeded]), replayed)
    assert eval(STATE, agent.shell.user_ns) == eval(STATE, replayed)


def test_a_retry_does_not_divide_twice_on_either_pandas(each_kernel, model):
    each_kernel.run("import pandas as pd; df = alias = pd.DataFrame({'p': [300.0, 1.0]})")
    model.script(run("df['p'] /= 100; df.loc[1, 'p'] = 5; oops"), run("df['p'] /= 100"), say("Done."))
    assert each_kernel.run("%%agent\nGo.").ok
    assert each_kernel.run("alias is df, df['p'].tolist()").text == "(True, [3.0, 0.01])"
    assert "rolled back" in model.requests[1].last


def test_a_step_that_stops_compiling_halfway_is_rolled_back(agent):
    agent.user_runs("rows = []")
    assert "SyntaxError" in agent.step("rows.append(1)\nreturn").error and agent["rows"] == []


def test_polars_frames_and_estimators_go_back(agent):
    agent.user_runs(
        "import polars as pl, sklearn.linear_model as lm\nframe = pl.DataFrame({'a': [1]}); fit = lm.LinearRegression()"
    )
    result = agent.step("frame.extend(frame); fit.fit([[1], [2]], [1, 2]); oops")
    assert "oops" in result.error and not result.remains
    assert agent["frame"].height == 1 and not hasattr(agent["fit"], "coef_")


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("next(lines)", "`lines` may have changed (a list_iterator cannot be restored)"),
        ("big.sum()", "`big` may have changed (it is too large to copy)"),
        ("cells['b'] = 1", "inside its cells"),
        ("plain['a'].array[0] = 5", "`.array`"),
        ("import os; os.system('true')", "it runs a shell command: true"),
    ],
)
def test_what_cannot_go_back_is_named_to_the_model(agent, model, monkeypatch, code, named):
    monkeypatch.setattr(budget, "MOST_BYTES", 1000)
    agent.shell.push({"lines": iter([1]), "big": np.zeros(1000), "cells": pd.DataFrame({"a": [[]]})})
    agent.shell.push({"plain": pd.DataFrame({"a": [1]})})
    model.script(run(f"{code}\noops"), say("Sorry."))
    assert named in agent.ask(allow_risky=True).results[0].aftermath and named in model.requests[1].last


def test_a_checkpoint_copies_no_frame(agent):
    agent.shell.push({"df": pd.DataFrame({"a": np.zeros(1000)})})
    before = checkpoint.Checkpoint(agent.shell.user_ns, agent.kernel.variables(), effects_of("df"))
    saved = next(snapshot.saved for _, snapshot in before.snapshots if snapshot.target is agent["df"])
    assert np.shares_memory(saved["a"].to_numpy(), agent["df"]["a"].to_numpy())


def test_undo_takes_back_the_turn_but_not_what_the_user_did_since(agent, model):
    agent.user_runs("import pandas as pd\ndf = alias = pd.DataFrame({'a': [1]}); gone = 1; mine = [1]; rebound = 1")
    model.script(run("df['a'] *= 2; new = 1; del gone"), run("df['b'] = 1; mine.append(2); rebound = 2"), say("Done."))
    agent.ask()
    agent.user_runs("mine.append(3); later = 4")
    agent.user_runs("rebound = 3")
    undone = agent.undo()
    assert agent["alias"].to_dict("list") == {"a": [1]} and agent["gone"] == 1 and "new" not in agent
    assert (agent["mine"], agent["rebound"], agent["later"]) == ([1, 3], 3, 4)
    assert undone.restored == ("alias", "df", "gone", "mine", "new") and not undone.remains
    model.script(say("Noted."))
    agent.ask()
    assert "undid the last request" in model.requests[-1].text


def test_memory_that_the_user_frees_is_not_held_for_undo(agent, model):
    agent.user_runs("import numpy as np; edited = np.zeros(9); replaced = np.zeros(9)")
    references = [weakref.ref(agent[name]) for name in ("edited", "replaced")]
    model.script(run("edited += 1; replaced = replaced + 1"), say("Done."))
    agent.ask()
    agent.user_runs("del edited, replaced")
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def test_slow_work_survives_a_typo_and_is_not_computed_again(agent, model, monkeypatch):
    monkeypatch.setattr(slow_work, "SLOW_SECONDS", 0.05)
    fits = []
    agent.shell.push({"np": types.SimpleNamespace(fit=lambda: fits.append(time.sleep(0.1)) or [7])})
    agent.user_runs("log = []")
    slow = "fitted = np.fit(); log.append(1)\nprint('trained')\n"
    model.script(
        run(slow + "fitted.append(8); log.append(2); oops"),
        run("print('fitted' in dir(), _failed_step)"),
        run(slow + "fitted"),
        say("Done."),
    )
    _, look, retry = agent.ask().results
    assert "_failed_step" in model.requests[1].last and look.output.startswith("False {'fitted': [7")
    assert (retry.output, len(fits), agent["log"]) == ("trained\n[7]", 1, [1])
    model.script(say("Next."))
    agent.ask()
    assert "_failed_step" not in agent


def test_slow_work_is_done_again_if_its_inputs_changed(agent, monkeypatch):
    monkeypatch.setattr(slow_work, "SLOW_SECONDS", 0)
    agent.user_runs("rows = [1]")
    assert agent.step("total = sum(rows)\noops").kept_lines == 1
    agent.step("rows.append(2)")
    assert agent.step("total = sum(rows)\ntotal").output == "3"


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("df = df[df.k > 1]", "df: ⚠ 3 → 2 rows (1 lost)"),
        (
            "df['n'] = pd.to_numeric(df.v, errors='coerce'); del df['v']",
            "df: 3 rows; added 'n'; dropped 'v'; new missing values in 'n' (+1)",
        ),
        ("df['k'] = df.k / 2", "df: 3 rows; types 'k' int64 → float64"),
        ("df.loc[0, 'k'] = 9", "df: 3 rows; values changed"),
        (
            "df = df.merge(other, on='k', how='left')",
            "df: ⚠ 3 → 4 rows (the join multiplied rows); added 'w'; new missing values in 'w' (+2)",
        ),
        ("both = df.merge(other, on='k')", "both: 2 rows from a join of df (3) and other (2); ⚠ 1 row lost"),
        (
            "m = other.merge(wide, on='k')",
            "m: 4 rows from a join of other (2) and wide (5); ⚠ the join multiplied rows",
        ),
        ("polar = polar.drop_nulls()", "polar: ⚠ 2 → 1 row (1 lost)"),
        ("print(df.describe()); top = df.head(1)", None),
    ],
)
def test_what_changed_is_told_in_a_line(agent, model, code, line):
    agent.user_runs(
        "import pandas as pd, polars as pl\ndf = alias = pd.DataFrame({'k': [1, 2, 3], 'v': ['1', '2', 'x']})\n"
        "wide = pd.DataFrame({'k': [1, 1, 7, 8, 9]}); other = pd.DataFrame({'k': [1, 1], 'w': [0, 0]}); polar = pl.DataFrame({'a': [1, None]})"
    )
    model.script(run(code), say("Done."))
    assert list(agent.ask().results[0].changes) == ([line] if line else [])
    assert (line or "") in model.requests[1].last


def test_undo_keeps_what_the_user_did_to_a_frame_that_the_agent_made(agent, model):
    agent.user_runs("import pandas as pd; df = pd.DataFrame({'a': [1, 2]})")
    model.script(run("df = df[df.a > 1]; made = df.copy(); spare = df.copy(); lines = iter('ab')"), say("Done."))
    agent.ask()
    agent.user_runs("df['mine'] = 7; made.loc[1, 'a'] = 0; spare.head(); next(lines)")
    with pytest.raises(AgentError, match=r"Nothing was changed.*`lines`, `made`"):
        agent.undo()
    assert len(agent["df"]) == 1 and agent["made"]["a"].tolist() == [0] and "lines" in agent and "spare" in agent


@pytest.mark.parametrize(
    "code",
    [
        "df['c'] = df.c.cat.reorder_categories(['y', 'x'])",
        "df.index = df.index.astype(float)",
        "q.replace_column(0, q['a'].cast(pl.Float64))",
    ],
)
def test_changes_that_equals_overlooks_go_back(agent, code):
    agent.user_runs(
        "import pandas as pd, polars as pl; df = pd.DataFrame({'c': pd.Categorical(['x', 'y'])}); q = pl.DataFrame({'a': [1]})"
    )
    agent.step(f"{code}\noops")
    assert (agent["df"].c.cat.codes.tolist(), str(agent["df"].index.dtype), str(agent["q"].dtypes)) == (
        [0, 1],
        "int64",
        "[Int64]",
    )


def test_slow_work_is_done_again_after_a_step_wrote_a_file(agent, monkeypatch):
    monkeypatch.setattr(slow_work, "SLOW_SECONDS", 0)
    agent.step("_ = open('x', 'w').write('old')")
    agent.step("text = open('x').read()\noops")
    agent.step("_ = open('x', 'w').write('new')")
    assert agent.step("text = open('x').read()\nprint(text)").output == "new"
