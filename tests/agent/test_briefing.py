import pytest

from ..support.scripted import run, say


@pytest.fixture
def told(agent, model):
    def ask(prompt="Go."):
        model.script(say("Fine."))
        agent.ask(prompt)
        return model.requests[-1].last

    agent.user_runs("import pandas as pd\nsales = pd.DataFrame({' region': ['north'], 'units': [31337]})")
    return ask


def test_frames_come_with_exact_columns_and_types(told):
    assert "- sales: pandas DataFrame, 1 rows. Columns: ' region' (str), 'units' (int64)" in told()


def test_only_what_the_user_did_since_is_told(agent, told):
    agent.user_runs("rate = 0.5; spare = 1")
    told()
    assert told("Again.") == "user\nAgain."
    agent.user_runs("sales['cost'] = 1.5\ndel spare")
    agent.user_runs("sales['nope']")
    text = told()
    assert "sales['cost'] = 1.5" in text and "'cost' (float64)" in text
    assert "No longer defined: spare" in text and "It failed: KeyError: 'nope'" in text
    assert "rate" not in text


def test_the_agents_own_steps_are_not_told_as_the_users(agent, model, told):
    model.script(run("top = sales.head(1)"), say("Done."))
    agent.ask()
    assert "- top: pandas DataFrame" in model.requests[-1].last
    assert "The user ran" not in told("Again.")


def test_a_mention_gives_a_closer_look_and_the_prompt_stays_as_typed(agent, told):
    agent.user_runs("goals = {'north': 31338}")
    assert "'north': 31338}" not in told().partition("Variables")[2]
    prompt = "Mail {x} $HOME of @goals to a@pd.org, @nobody"
    text = told(prompt)
    assert "31338" in text and text.endswith(prompt)
    assert "@pd is" not in text and "@nobody is" not in text


def test_a_crowded_kernel_stays_in_budget_with_what_is_asked_about_first(agent, told):
    agent.user_runs("wide = pd.DataFrame(columns=[f'c{n}' for n in range(5000)])")
    agent.user_runs("globals().update({f'v{n}': n for n in range(3000)})")
    text = told("Compare c4321 in wide with v2999.")
    assert "'c4321'" in text and "v2999: int = 2999" in text and len(text) < 8000
    assert "'c1234'" in told("Now c1234 of wide.")


def test_unknown_objects_are_never_asked_to_describe_themselves(agent, told):
    agent.user_runs(
        "touched = []\nclass Odd:\n"
        "    def __repr__(self): touched.append(1)\n"
        "    def __getattribute__(self, name): touched.append(name)\n"
        "odd = Odd(); odds = [odd]; huge = 10 ** 9999"
    )
    assert "- odd: Odd" in told("See @odd, @odds and @huge")
    assert agent["touched"] == []
