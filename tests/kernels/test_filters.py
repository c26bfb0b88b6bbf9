"""A filter that matches nothing is said to the model, with the values that are there."""

import pytest

from ..support.scripted import call, run, say

TABLE = """import pandas as pd
df = pd.DataFrame({"sex": [" Female", " Male"] * 10, "town": [f"Town {n}" for n in range(19)] + ["São Paulo"],
                   "age": range(20), "password": ["arbeZ-2retnuh"[::-1], "x9!aardvark7"] * 10})"""


@pytest.mark.parametrize(
    "code, told, is_finding",
    [
        ("(df.sex == 'Female').sum()", "' Female'", True),
        ("len(df[df['sex'] != 'women'])", "' Male'", True),
        ("df.loc[df.town.isin(['sao paulo'])]", "'São Paulo'", True),
        ("df[df.sex.astype('category') == 'F']", "' Female'", True),
        ("df[(df.sex == ' Female') & (df.age > 50)]", "No row meets all", False),
    ],
)
def test_it_is_told(agent, code, told, is_finding):
    agent.user_runs(TABLE)
    result = agent.step(code)
    assert told in result.hint and [finding.kind for finding in result.findings] == ["filter"] * is_finding


@pytest.mark.parametrize(
    "code", ["df[df.sex == ' Male']", "(df.age == 99).sum()", "(df.town == '').sum()", "df.sex == df.town", "df == 'x'"]
)
def test_sound_comparisons_pass(agent, code):
    agent.user_runs(TABLE)
    result = agent.step(code)
    assert result.success and not (result.hint or result.findings)


def test_the_finding_stays_beside_the_answer_unless_a_later_step_mends_it(agent, model):
    agent.user_runs(TABLE)
    wrong = run("n = (df.sex == 'Female').sum() + (df.sex == ' Male').sum()")
    model.script(wrong, say("{{n}}."), wrong, run("n = (df.sex == ' Female').sum()"), say("{{n}}."))
    assert agent.ask().warnings == ("filter: 'sex' was compared with a value that it does not hold.",)
    assert not agent.ask("Again.").warnings


def test_values_are_told_in_scratch_runs_too_but_only_within_share_and_never_secret_ones(agent, model):
    agent.user_runs(TABLE)
    probe = call("run_cell", {"code": "df.town == 'sao paulo'; df.password == 'guess'", "scratch": True})
    model.script(probe, say("No."), probe, run("df.town == 'sao paulo'"), say("No."))
    assert (
        not agent.ask().warnings and "São Paulo" in model.requests[-1].last and "hunter2" not in model.requests[-1].text
    )
    agent.ask(share="schema")
    assert "São Paulo" not in model.requests[-1].text and "does not hold" in model.requests[-1].last
