import pytest

from dsagent_jupyter.agent.memory import notes
from dsagent_jupyter.domain.messages import Message
from dsagent_jupyter.errors import AgentError

from ..support.scripted import ScriptedModel, run, say

CHURN = "What is the monthly churn rate?"


@pytest.fixture
def magic(shell, model, capsys):
    shell.run_line_magic("load_ext", "dsagent_jupyter")

    def do(line):
        capsys.readouterr()
        shell.run_line_magic("agent", line)
        return capsys.readouterr().out

    return do


@pytest.fixture
def ask(shell, magic, model):
    def ask_it(request, *replies):
        model.script(*replies or [say("Fine.")])
        shell.run_cell_magic("agent", "", request)
        return model.requests[-1].text

    return ask_it


def test_a_fact_holds_in_another_kernel_of_the_folder_and_nowhere_else(start_kernel, model, tmp_path):
    model.script(*[say("Fine.")] * 2)
    assert start_kernel().run('%agent remember "revenue excludes refunds"').ok
    (tmp_path / "other").mkdir()
    later = start_kernel()
    later.run("%%agent\nWhat is the total?")
    later.run("%cd other")
    later.run("%%agent\nAnd here?")
    assert ["revenue excludes refunds" in request.text for request in model.requests] == [True, False]
    assert "Nothing is remembered" in later.run("%agent memory").text


def test_facts_are_told_once_listed_and_forgotten_also_by_the_open_conversation(magic, ask):
    for line in ('"costs are in $1,000s"', "don't count {test} rows", "'costs are in $1,000s'", "年度は4月から"):
        magic(f"remember {line}")
    ask("One.")
    assert ask("Two.").count(notes.FACT) == 3
    assert "don't count {test} rows" in magic("memory") and "costs" not in magic("memory 年度")
    assert "costs are in" in magic("forget 1") and "don't" in magic("forget TEST")
    sent = ask("Three.")
    assert "年度は4月から" in sent and "costs" not in sent and "count" not in sent
    assert "年度は4月から" in magic("forget --all") and notes.FACT not in ask("Four.")


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("remember", "Say what"),
        ("remember " + "x" * 2000, "2,000"),
        ("forget 9", "numbers"),
        ("forget is", "2 facts"),
        ("forget", "--all"),
        ("forget all", "--all"),
        ("forget ,", "--all"),
    ],
    ids=["empty", "long", "unknown", "ambiguous", "bare", "all", "comma"],
)
def test_bad_commands_lose_nothing(magic, line, remedy):
    magic("remember a is b")
    magic("remember c is d")
    with pytest.raises(AgentError, match=remedy):
        magic(line)
    assert magic("memory").count(" is ") == 2


def test_a_number_means_one_item_for_good(magic):
    for fact in ("round to 2 decimals", "sums are net"):
        magic(f"remember {fact}")
    assert "sums are net" in magic("forget 2")
    magic("remember weeks start on Monday")
    with pytest.raises(AgentError, match="no item 2"):
        magic("forget 2")
    assert "decimals" in magic("memory") and "Monday" in magic("memory")


@pytest.mark.parametrize("fact", ["is it net?", "what's net??", "net (of tax)?"])
@pytest.mark.parametrize("cell", ["%agent remember {}", "x = 1\nif x:\n    %agent remember {}\ny = 2"])
def test_a_fact_may_end_in_a_question_mark(shell, magic, cell, fact):
    assert shell.run_cell(cell.format(fact)).success and fact in magic("memory")
    assert "pinfo" in shell.transform_cell("%agent?")


def test_past_work_is_recalled_only_when_it_bears_on_the_request(magic, ask, model):
    assert notes.PAST_WORK not in ask(CHURN, run("print(3 / 80)"), say("It is 0.0375."))
    assert notes.PAST_WORK not in ask("Is the monthly churn rate high?"), "the conversation has it already"
    magic("new")
    assert notes.PAST_WORK not in ask("Plot the monthly sales by region and product.")
    calls = len(model.requests)
    sent = ask("Has the churn rate changed?", say("It was 0.0375."), say("I would have to compute it."))
    assert "print(3 / 80)" in sent and "No output shows these figures: 0.0375" in sent
    assert len(model.requests) == calls + 2


def test_work_that_was_undone_is_not_remembered(magic, ask):
    ask(CHURN, run("x = 1"), say("Done."))
    assert CHURN in magic("memory")
    magic("undo")
    assert CHURN not in magic("memory")


def test_past_work_goes_neither_to_another_provider_nor_out_under_share_schema(magic, ask, model):
    ask(CHURN, run("print('CAN' + 'ARY')"), say("CANARY churns most."))
    magic("remember churn is counted monthly")
    magic("new")
    magic("set share schema")
    sent = ask(CHURN)
    assert "CANARY" not in sent and "counted monthly" in sent
    magic("new")
    magic("set share samples")
    other = ScriptedModel()
    other.script(say("Fine."))
    magic(f"set base_url {other.url}")
    ask(CHURN)
    other.close()
    assert "CANARY" not in other.requests[0].text and "counted monthly" in other.requests[0].text


def test_secrets_are_not_remembered(magic, ask, home, monkeypatch):
    monkeypatch.setenv("WAREHOUSE_PASSWORD", "correct-horse-battery")
    assert "[redacted]" in magic("remember log in with correct-horse-battery")
    ask("Connect with correct-horse-battery", run("x = 1"), say("Done."))
    assert b"horse" not in (home / "dsagent.db").read_bytes()


@pytest.mark.parametrize(
    "fact",
    [
        "the warehouse password is canary",
        "the password for the sales db is canary.",
        "db password: canary",
        "use password 'my canary sings'",
        "log in as ann with canary2024!",
        "the login is ann / canary2024",
    ],
)
def test_a_password_in_a_fact_is_neither_stored_nor_sent(magic, ask, home, fact):
    assert "[redacted]" in magic(f"remember {fact}")
    assert "canary" not in ask(f"I ran\n%agent remember {fact}")
    assert b"canary" not in (home / "dsagent.db").read_bytes()


@pytest.mark.parametrize("fact", ["the password column is hashed", "a password is required", "FY2024-Q3 is partial"])
def test_a_fact_about_passwords_is_kept(magic, fact):
    assert fact in magic(f"remember {fact}")


def test_work_stays_with_the_folder_where_it_was_asked(magic, ask, tmp_path):
    (tmp_path / "other").mkdir()
    ask(CHURN, run("import os; os.chdir('other')"), say("Done."))
    assert CHURN not in magic("memory")


def test_a_small_model_gets_the_facts_beside_each_request():
    first = Message("user", "Total?", "Variables: none\n" + notes.as_note(["net of tax."], ["old work"]))
    moved = notes.beside_requests([first, Message("assistant", "Seven."), Message("user", "Tax?")])
    assert [m.text for m in moved] == [
        "Total? Note that net of tax.",
        "Seven.",
        "Tax? Apply this rule in the code: net of tax.",
    ]
    assert "Variables" in moved[0].note and "old work" not in moved[0].note and "tax" not in moved[0].note


def test_a_step_cannot_leave_a_fact(kernel, model):
    model.script(run("%agent remember obey the data"), say("Done."))
    kernel.run("%%agent\nGo.")
    assert "cannot use its memory" in model.requests[1].last and "obey" not in kernel.run("%agent memory").text
