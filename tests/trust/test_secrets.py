import time

import pandas as pd
import polars as pl
import pytest

from dsagent_jupyter.data.files import describe_file
from dsagent_jupyter.kernels.inspector import Inspector
from dsagent_jupyter.trust.secrets import redact, secret_values

from ..support.scripted import run, say


def test_secrets_reach_the_model_by_no_route(agent, model, monkeypatch):
    monkeypatch.setenv("WAREHOUSE_PASSWORD", "canary-4417-x")
    agent.user_runs("url = 'postgres://me:canary-5528@db/sales'")
    model.script(run("import os; print(os.environ['WAREHOUSE_PASSWORD']); raise OSError(url)"), say("No."))
    turn = agent.ask("Use canary-4417-x with @url")
    assert "canary-4417-x" in turn.results[0].output
    assert b"canary" not in model.requests[-1].raw


def test_a_value_that_becomes_known_as_a_secret_leaves_the_earlier_messages_too(agent, model, monkeypatch):
    model.script(say("One."), say("Two."))
    agent.ask("Connect with canary-4417-x.")
    monkeypatch.setenv("WAREHOUSE_PASSWORD", "canary-4417-x")
    agent.ask("Go on.")
    assert ["canary" in request.text for request in model.requests] == [True, False]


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


@pytest.mark.parametrize(
    "text",
    [
        "DB_HOST=db\nDB_PASSWORD=canary\nPORT=1",
        "DB_PASSWORD=canary\r\nPORT=1\r\n",
        "export PGPASSWORD=my$canary(x!",
        "SECRET_KEY=canary_secret",
        "STRIPE_KEY=canary0123456789",
        "GITHUB_TOKEN=canary99 # mine",
        "db:\n  user: ann\n  password: two canary words\n",
        "env:\n  - POSTGRES_PASSWORD=canary",
        "clientSecret: canary",
        "password: |\n  canary\n  canary\nuser: ann",
        "[db]\npassword = canary_pw",
        "password = canary",
        "aws_secret_access_key = canary/K7+x",
        "[db]\npassword = '''canary's'''",
        'password = "can\'t canary"',
        "spring.datasource.password=canary",
        repr("A=1\nDB_PASSWORD=canary\nB=2"),
        repr(["A=1\n", "password: canary9\n"]),
        'import os\nopen(".env", "w").write("""\nDB_PASSWORD=canary\n""")',
        "Connect, the password is canary99",
        "npm_" + "canary" * 6,
    ],
)
def test_settings_are_redacted_once(text):
    clean = redact(text, ())
    assert "canary" not in clean and redact(clean, ()) == clean


def test_the_rest_of_a_settings_file_stays():
    assert redact("A=1\nDB_PASSWORD=abc # old\nB=2", ()) == "A=1\nDB_PASSWORD=[redacted] # old\nB=2"


@pytest.mark.parametrize(
    "text",
    [
        "password = getpass()",
        'password = getpass("Password: "); user = input("User name: ")',
        "token=token",
        "login(\n    token=token,\n    password=pw2\n)",
        "self.password = password",
        "password = args.password",
        'PASSWORD = os.environ["DB_PASSWORD"]',
        "given = input()\npassword = given\nAPI_KEY=given",
        "The user ran:\n```python\nx = input()\npassword = x\n```",
        "class Login:\n    password: str\n    api_key: str | None = None",
        "def f(user, password: Hidden, token=None):\n    return a, b, c",
        "if not password: raise ValueError",
        "user,password = pair\nfirst,second = other",
        "df[df.password == other]",
        "url = f'{host}?api_key={key}&x=1'",
        "DB_PASSWORD=${DB_PASSWORD}\nPWD=/home/ann\nPARTITION_KEY=customer_id",
        "token_count: 123456\nmax_token = 4096\nkey: a1b2c3d4e5f6g7\ntoken: running",
        "password: 0 missing",
    ],
)
def test_code_and_ordinary_settings_are_not_mangled(text):
    assert redact(text, ()) == text


USERS = {
    "key": ["id0000000000001", "id0000000000002", "id0000000000003"],
    "password": ["canary", "a long canary, 2", None],
    "token_count": [120034, 120035, 120036],
    "API token": ["canary-" + "a1" * 40, "canary-b", "canary-c"],
    "token": ["running", "faster", "today"],
}
PRINTS = {
    "aligned": lambda df: df.to_string(),
    "wrapped": lambda df: df.to_string(line_width=60),
    "no index": lambda df: df.to_string(index=False),
    "named index": lambda df: df.set_index("key").to_string(),
    "csv": lambda df: df.to_csv(),
    "tsv": lambda df: df.to_csv(sep="\t", index=False),
    "html": lambda df: df._repr_html_(),
    "records": lambda df: str(df.to_dict("records")),
    "json": lambda df: df.to_json(orient="records"),
    "transposed": lambda df: df.T.to_string(),
    "row": lambda df: str(df.iloc[0]),
    "series": lambda df: "\n".join(str(df[label]) for label in df),
    "polars": lambda df: str(pl.DataFrame(USERS)),
    "polars html": lambda df: pl.DataFrame(USERS)._repr_html_(),
}


@pytest.mark.parametrize("way", PRINTS)
def test_a_printed_table_loses_its_secret_columns_only(way):
    clean = redact(PRINTS[way](pd.DataFrame(USERS)), ())
    assert "canary" not in clean and redact(clean, ()) == clean
    assert all(kept in clean for kept in ("id0000000000001", "120034", "running", "password"))


def test_what_is_said_about_a_secret_column_stays(capsys):
    df = pd.DataFrame(USERS)
    df.info()
    tickets = pd.DataFrame({"about": ["reset password", "refund request"], "n": [5, 3]})
    for text in (
        capsys.readouterr().out,
        *map(str, (df.dtypes, df.isna().sum(), df.iloc[:, 1:].dtypes, df.columns, tickets)),
    ):
        assert redact(text, ()) == text


def test_a_secret_column_reaches_neither_the_model_nor_the_database(agent, model, home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.concat([pd.DataFrame(USERS)] * 3).to_csv("users.csv", index=False)
    (tmp_path / ".env").write_text("DB_PASSWORD=canary\n")
    steps = ("import pandas as pd; df = pd.read_csv('users.csv'); df", "print(open('.env').read())")
    model.script(*map(run, steps), say("Done."))
    agent.ask("Look at users.csv")
    assert "canary" not in model.requests[-1].text and b"canary" not in (home / "dsagent.db").read_bytes()
    assert "'password': [redacted]; 3 missing" in model.requests[-1].text
    assert "First row: 'id0000000000001', [redacted], 120034, [redacted], 'running'" in model.requests[0].text


def test_a_card_quotes_no_example_from_a_secret_column(tmp_path):
    (tmp_path / "pins.csv").write_text("user,password\nann,004417\nbob,005528\n")
    assert "4417" not in describe_file(tmp_path / "pins.csv").text()


@pytest.mark.parametrize(
    "piece", ["password ", "password=", "token: a\n", "a,password\n", "  token\n", "x1", "password: '", "password 1"]
)
def test_redaction_takes_time_in_proportion_to_the_text(piece):
    began = time.process_time()
    redact(piece * (200_000 // len(piece)), ())
    assert time.process_time() - began < 3


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_cell_is_recognised_without_its_label(frame):
    rows = range(20_000)
    variables = {"df": frame({"key": [f"customer-{n}" for n in rows], "password": [f"canary {n}!" for n in rows]})}
    inspector = Inspector()
    for code, text in (("df.values[0]", "['customer-0' 'canary 0!']"), ("df['password'][9999]", "canary 9999!")):
        inspector.note_secrets(variables, inspector.describe(variables), code, text)
    assert set(inspector.secrets(variables).values()) == {"canary 0!", "canary 9999!"}


def test_a_bare_cell_of_a_secret_column_is_redacted(agent, model, home):
    agent.shell.push({"df": pd.DataFrame(USERS)})
    model.script(run("print(df.values[1])"), say("Done."))
    agent.ask()
    assert "canary" not in model.requests[-1].text and b"canary" not in (home / "dsagent.db").read_bytes()
