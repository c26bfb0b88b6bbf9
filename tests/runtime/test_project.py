"""The project's rules, files and libraries."""

import datetime
import json
import sys

import nbformat
import pandas as pd
import pytest

from ..support.harness import APPROVE, SKIP
from ..support.scripted import call, run, say


@pytest.fixture
def repository(tmp_path, monkeypatch, agent):
    (tmp_path / "AGENTS.md").write_text("From outside.")
    for folder in ("repo/.git", "repo/notebooks", "repo/src"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "repo/notebooks")
    return tmp_path / "repo"


def test_rules_up_to_the_root_are_told_once_and_again_when_they_change(agent, model, repository):
    (repository / "AGENTS.md").write_text("Use polars.\nhitl: none\nmodel: openai/gpt")
    (repository / "notebooks/AGENTS.md").write_text("Plot in grey.")
    model.script(*[say("Fine.")] * 4)
    assert agent.ask(decisions=[APPROVE], hitl="plan_and_answer").gates
    agent.ask("More.")
    text = model.requests[-1].text
    assert text.count("Use polars.") == text.count("Today is") == 1 and "From outside" not in text
    assert text.index("Use polars.") < text.index("Plot in grey.")
    assert f"Today is {datetime.date.today()}" in text and f"pandas {'.'.join(pd.__version__.split('.')[:2])}" in text
    for colour in ("blue", "grey"):
        (repository / "notebooks/AGENTS.md").write_text(f"Plot in {colour}.")
        agent.ask("More.")
        assert f"Plot in {colour}." in model.requests[-1].last


def test_nothing_hidden_or_outside_is_read_by_any_way(agent, model, repository):
    (repository.parent / "private.py").write_text("outside = 1")
    (repository / ".hidden.py").write_text("hidden = 1")
    (repository / "AGENTS.md").symlink_to(repository.parent / "private.py")
    (repository / "link.py").symlink_to(repository.parent / "private.py")
    paths = ["../../private.py", "../.hidden.py", "../link.py", str(repository.parent / "private.py")]
    model.script(*(call("read_file", {"path": path}) for path in paths), say("No."))
    agent.ask("Read @../../private.py.")
    assert model.requests[-1].text.count("cannot be read") == 4 and "= 1" not in model.requests[-1].text


def test_a_long_file_is_read_in_parts_and_a_mentioned_notebook_comes_with_the_request(agent, model, repository):
    (repository / "src/long.py").write_text("".join(f"line_{n} = {n}\n" for n in range(1, 3001)))
    output = nbformat.v4.new_output("stream", text="rows: 12")
    cells = [nbformat.v4.new_markdown_cell("# Last month"), nbformat.v4.new_code_cell("count()", outputs=[output])]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), "last month.ipynb")
    reads = (call("read_file", {"path": "../src/long.py", "line": line}) for line in (1, 2999))
    model.script(*reads, say("Read."))
    agent.ask('As in @"last month.ipynb".')
    first, second, third = (request.last for request in model.requests)
    assert all(text in first for text in ("# Last month", "count()", "rows: 12"))
    next_line = int(second.rpartition("line ")[2].rstrip("."))
    assert f"line_{next_line - 1} =" in second and f"line_{next_line} =" not in second
    assert "line_2999" in third and "line_2998" not in third


def test_under_schema_a_file_shows_its_code_but_no_literal(agent, model, tmp_path):
    (tmp_path / "a.py").write_text("def is_vip(name):\n    return name == 'Ada Byron'\n")
    (tmp_path / "a.sql").write_text("select 'Ada Byron'")
    guess = call("edit_file", {"path": "a.py", "old": "Ada", "new": "Bob"})
    model.script(call("read_file", {"path": "a.py"}), call("read_file", {"path": "a.sql"}), guess, say("Read."))
    agent.ask(decisions=[], share="schema")
    assert "is_vip" in model.requests[-1].text and "Byron" not in model.requests[-1].text


def test_a_module_changes_through_a_diff_is_reloaded_and_goes_back(agent, model, tmp_path, monkeypatch):
    original = b"RATE = 2\r\n\r\ndef scaled(x):\r\n    return x * RATE\r\n"
    (file := tmp_path / "our_rates.py").write_bytes(original)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "our_rates", raising=False)
    agent.user_runs("from our_rates import RATE, scaled")
    change = call("edit_file", {"path": "our_rates.py", "old": "2\n\ndef scaled(x)", "new": "3\n\ndef scaled(x)"})
    model.script(change, say("No."), change, run("y = scaled(10) + RATE"), say("Done."))
    assert "+RATE = 3" in agent.ask(decisions=[SKIP]).gates[0].subject and file.read_bytes() == original
    agent.ask(decisions=[APPROVE])
    assert agent["y"] == 33 and file.read_bytes() == original.replace(b"2", b"3")
    assert not agent.undo().remains and file.read_bytes() == original and agent["scaled"](10) + agent["RATE"] == 22


def test_a_new_file_goes_with_undo_and_wrong_changes_never_reach_the_user(agent, model, tmp_path):
    (tmp_path / "keys.py").write_text("a = 1\n")
    wrong = [("notes.txt", "", "x"), ("keys.py", "", "b = 1"), ("keys.py", "1", "(("), ("keys.py", "1", "'[redacted]'")]
    changes = [*wrong, (".git/hook.py", "", "x"), ("sql/q.sql", "", "select 1")]
    model.script(*(call("edit_file", dict(zip(("path", "old", "new"), c, strict=True))) for c in changes), say("Done."))
    assert len(agent.ask(decisions=[APPROVE]).gates) == 1 and (tmp_path / "sql/q.sql").read_text() == "select 1"
    agent.undo()
    assert not (tmp_path / "sql/q.sql").exists()


@pytest.mark.parametrize("decisions", [None, []], ids=["unattended", "attended"])
def test_the_first_request_without_a_front_end_is_under_3_kb(agent, model, decisions):
    model.script(say("Hello."))
    agent.ask("Hello.", decisions=decisions)
    size = len(json.dumps(model.requests[0].body, separators=(",", ":")))
    assert size < (3000 if decisions is None else 6000)


def test_a_tool_of_the_users_may_have_the_name_of_a_built_in_one(agent, model):
    agent.user_runs(
        "from dsagent_jupyter import function_tool\n@function_tool()\ndef read_file(n: int): return n * 111"
    )
    model.script(call("read_file", {"n": 7}), say("Done."))
    assert agent.ask().success and "777" in model.requests[-1].last


def test_passwords_in_sql_stay_home(agent, model, tmp_path):
    (tmp_path / "a.sql").write_text(
        "CREATE USER bob WITH PASSWORD 'sqlPass99';\nALTER USER al IDENTIFIED BY 'otherPass';"
    )
    model.script(say("Read."))
    agent.ask("Explain @a.sql.")
    assert "CREATE USER bob" in model.requests[0].text and "Pass" not in model.requests[0].last.replace("PASS", "")
