import pytest

from dsagent_jupyter.trust.secrets import redact, secret_values

from ..support.scripted import run, say


def test_secrets_reach_the_model_by_no_route(agent, model, monkeypatch):
    monkeypatch.setenv("WAREHOUSE_PASSWORD", "canary-4417-x")
    agent.user_runs("url = 'postgres://me:canary-5528@db/sales'")
    model.script(run("import os; print(os.environ['WAREHOUSE_PASSWORD']); raise OSError(url)"), say("No."))
    turn = agent.ask("Use canary-4417-x with @url")
    assert "canary-4417-x" in turn.results[0].output
    assert b"canary" not in model.requests[-1].raw


@pytest.mark.parametrize(
    "text",
    ["sk-proj-" + "a1" * 20, "AKIA" + "A" * 16, "ghp_" + "x" * 36, "password='hunter22'", '{"api_key": "abcdef123"}'],
)
def test_known_shapes_are_redacted(text):
    assert "[redacted]" in redact(f"see {text} here", ())


@pytest.mark.parametrize("text", ["risk-adjusted-return-over-12-months", "http://host:8000/a@b", "key='customer_id'"])
def test_ordinary_text_is_left_alone(text):
    assert redact(text, ()) == text


def test_short_values_paths_and_booleans_are_not_secrets():
    variables = {"PWD": "/home/me/project", "TOKENIZERS_PARALLELISM": "false", "A_KEY": "abc", "B_KEY": "abcdefgh1"}
    assert secret_values(variables) == ("abcdefgh1",)


def test_a_secret_that_a_table_cut_short_is_redacted_too():
    secret = "q8Zr2LmX0vB7nK4tY1cW9eH5"
    assert redact(f"0  {secret[:17]}...  ...{secret[-14:]}", (secret,)) == "0  [redacted]...  ...[redacted]"


@pytest.mark.parametrize(
    "text",
    [
        "'DSN=x;UID=me;PWD=canary99;'",
        "'host=db password=canary99'",
        "token='canary99'",
        "DB_PASS = 'canary!!'",
        "password: str = 'canary!!'",
        "{'Authorization': 'Bearer canary99'}",
        "'https://h/v1?api_key=canary99&x=1'",
        "'AccountName=a;AccountKey=canary99=='",
    ],
)
def test_credentials_as_people_write_them(text):
    assert "canary" not in redact(text, ())


@pytest.mark.parametrize(
    "text", ["connect(host=h, password=password)", "token = 'hello world'", "compass = 'northwest'"]
)
def test_code_about_credentials_is_left_alone(text):
    assert redact(text, ()) == text


def test_a_variable_named_like_a_secret_is_redacted_wherever_it_shows(agent, model):
    agent.shell.push({"db_password": "canary-typed-unseen", "key": "customer_id"})
    model.script(run("print(db_password, key)"), say("Done."))
    agent.ask()
    assert model.requests[1].results == ["[redacted] customer_id"]
