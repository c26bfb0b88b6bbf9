import pytest

from ..support.scripted import failure, run, say

DATA = "import pandas as pd\ndf = pd.DataFrame({'secret_key': ['a', None, 'b'], 'n': [1, 2, 3]})"
FAULTY, SOUND = (run(f"print(df.groupby('secret_key'{more}).n.sum())") for more in ("", ", dropna=False"))


@pytest.fixture(autouse=True)
def _with_data(agent):
    agent.user_runs(DATA)


def test_a_finding_goes_to_the_model_and_stays_beside_the_answer_also_after_continue(agent, model):
    model.script(FAULTY, failure(401, "no"), say("Done."), say("Hello."))
    agent.ask()
    turn = agent.ask("continue")
    (warning,) = turn.warnings
    assert warning.startswith("missing: ") and warning in model.requests[1].last and turn.answer.endswith(warning)
    assert not agent.ask("Something else.").warnings


def test_a_later_step_mends_it(agent, model):
    model.script(FAULTY, SOUND, say("Done."))
    turn = agent.ask()
    assert turn.results[0].findings and not turn.warnings and turn.answer == "Done."


def test_under_share_schema_the_model_hears_only_its_kind(agent, model):
    model.script(FAULTY, say("Done."))
    (warning,) = agent.ask(share="schema").warnings
    assert "Finding, missing" in model.requests[1].last and warning not in model.requests[1].text
