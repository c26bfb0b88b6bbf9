import pytest

from dsagent_jupyter.runtime.reproducing.reproduction import reproduction

from ..support.scripted import run, say


def replayed(agent):
    code = [entry.text for entry in reproduction(agent.session).needed() if entry.kind in ("cell", "step")]
    agent.shell.reset()
    assert all(agent.user_runs(cell).success for cell in code)
    return agent["result"], code


@pytest.mark.parametrize(
    ("cells", "step"),
    [
        (["%%time\ndf['a'] *= 2"], "df.a.sum()"),
        (["for d in (df,): d['a'] *= 2"], "df.a.sum()"),
        (
            ["from sklearn.preprocessing import StandardScaler\ns = StandardScaler()", "X = s.fit_transform(df)"],
            "s.mean_[0]",
        ),
        (["def scaled(): return df.a.sum() * k", "k = 2"], "scaled()"),
        (["def double():\n    df['a'] *= 2\n    return 1", "done = double()"], "df.a.sum()"),
        (["import duckdb"], "duckdb.sql('select sum(a) from df').fetchall()"),
    ],
)
def test_the_cells_that_a_step_needs_are_kept_also_after_a_new_conversation(agent, model, cells, step):
    for cell in ["import pandas as pd; df = pd.DataFrame({'a': [1, 2, 3]})", "unrelated = df.head()", *cells]:
        assert agent.user_runs(cell).success
    model.script(say("Hello."), run(f"result = {step}"), say("Done."))
    agent.ask()
    agent.session.start_over()
    agent.ask()
    live = agent["result"]
    again, code = replayed(agent)
    assert again == live and "unrelated = df.head()" not in code


def test_what_a_stopped_step_had_finished_is_kept(agent, model):
    model.script(
        run("xs = [1, 2]"), run("xs.append(100); __import__('time').sleep(99)"), run("result = sum(xs)"), say("Done.")
    )
    agent.ask(timeout=0.3)
    again, code = replayed(agent)
    assert again == 103 and code[1].startswith("# A step was stopped here.")


def test_the_cell_that_wrote_a_file_which_a_step_reads_is_kept(agent, model, tmp_path):
    other = "df.to_csv('other.csv')"
    for cell in ("import pandas as pd; df = pd.DataFrame({'a': [1, 2]})", "df.to_csv('clean.csv')", other):
        assert agent.user_runs(cell).success
    model.script(run("result = int(pd.read_csv('clean.csv').a.sum())"), say("Done."))
    agent.ask()
    (tmp_path / "clean.csv").unlink()
    again, code = replayed(agent)
    assert again == 3 and other not in code
