import pandas as pd
import pytest

from dsagent_jupyter.data.profiles import profile, vocabulary

from ..support.scripted import say

BREEDS = ["Retriever, Golden", "Retriever, Labrador", "Poodle", "Chihuahua"]
PETS = pd.DataFrame({"breed": BREEDS, "api_key": ["poodle-4f9a8b7c6d5e"] * 4, "kilos": [30, 31, 20, 2]})


@pytest.mark.parametrize(
    ("request_text", "meant"),
    [
        ("how many golden retrievers", BREEDS[:1]),
        ("labradors or retrievers", BREEDS[1:2]),
        ("the golden years", []),
        ("POODLES?", ["Poodle"]),
        ("which breed has the most kilos", []),
    ],
)
def test_the_values_like_a_request_are_found_but_no_secret(request_text, meant):
    assert vocabulary(PETS).meant_by(request_text) == ({"'breed'": meant} if meant else {})


def test_a_word_that_only_looks_like_a_value_means_none_and_the_commoner_of_two_is_meant():
    columns = {"name": ["Cat", "Medical", "Houston"], "kind": ["Cat"] * 3, "to": "SAN", "at": "1997-01-08"}
    meant_by = vocabulary(pd.DataFrame(columns)).meant_by
    assert meant_by("median price of houses in San Francisco in 1997") == {}
    assert meant_by("cats flown to SAN") == {"'kind'": ["Cat"], "'to'": ["SAN"]}


def test_a_word_that_is_said_twice_may_mean_two_values_of_one_column():
    meant_by = vocabulary(pd.DataFrame({"state": ["Married", "Never married"]})).meant_by
    assert meant_by("the age of the never married") == {"'state'": ["Never married"]}
    assert meant_by("are the married older than the never married?") == {"'state'": ["Never married", "Married"]}


def test_any_model_is_told_them_within_share_and_as_they_are_now(agent, model):
    agent.user_runs(f"import pandas as pd\npets = pd.DataFrame({{'breed': {BREEDS}}})")
    model.script(*[say("Yes.")] * 3)
    agent.ask("Any poodles?")
    assert "pets['breed'] has 'Poodle'" in model.requests[0].last
    agent.user_runs("pets.loc[2, 'breed'] = 'POODLE'")
    agent.ask("Any poodles?")
    assert "pets['breed'] has 'POODLE'" in model.requests[1].last
    agent.ask("Any poodles?", share="schema")
    assert "POODLE" not in model.requests[2].text


def test_a_profile_gives_the_span_of_dates_in_text_and_all_of_a_dozen_short_values():
    months = pd.date_range("2020-01-01", periods=24, freq="MS")
    text = profile(pd.DataFrame({"at": months.astype(str), "name": months.strftime("%b")}), "", 2000)
    assert "'at': '2020-01-01' to '2021-12-01'; all distinct" in text and "'Nov', 'Dec'" in text
