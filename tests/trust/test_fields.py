import io
import json
import subprocess
import sys

import nbformat
import pandas as pd
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from IPython.utils.capture import capture_output
from markdown_it import MarkdownIt

from dsagent_jupyter import PlannerAgent
from dsagent_jupyter.domain.answering.answer_cell import CHANGED
from dsagent_jupyter.domain.answering.receipt import Filled
from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.domain.transcript.entries import AnswerEntry
from dsagent_jupyter.store.entry_rows import as_row, from_row
from dsagent_jupyter.trust import fields

from ..domain.answering.test_markdown import PIECES, rendered_tags
from ..support.roles import approve, checked, planned
from ..support.screen import Screen
from ..support.scripted import run, say

DATA = "import pandas as pd\ndf = pd.DataFrame({'region': ['North', 'South', 'South', 'South'], 'left': [1, 0, 0, 0]})"
RATES = "rate = df.left.mean()\nby_region = df.groupby('region').left.mean().sort_values(ascending=False)"
CHURN = "Churn is {{rate:.1%}}, highest in {{by_region.index[0]}}."


def answer_of(agent):
    return next(entry for entry in reversed(agent.session.transcript.entries) if isinstance(entry, AnswerEntry))


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (CHURN, "Churn is 25.0%, highest in North."),
        ("{{by_region['North'] / rate:.1f}} times, of {{len(df)}}", "4.0 times, of 4"),
        ("**${{rate * 100:,.2f}}** and **${{ df.left[0:2][0] }}**", "**$25.00** and **$1**"),
        ("`{{rate}}`, $x^{{n}}$ and {{round(rate, 1)}}", "`{{rate}}`, $x^{{n}}$ and 0.2"),
    ],
)
def test_the_kernel_fills_in_the_figures_and_nobody_sees_braces(agent, model, words, shown):
    agent.user_runs(DATA)
    model.script(run(RATES), say(words))
    turn = agent.ask()
    assert turn.answer == shown and not turn.unverified and turn.rounds == 2
    streamed = "".join(event.message for event in turn.of(EventType.TEXT_DELTA))
    assert "`" in words or "{" not in streamed + "".join(event.message for event in turn.events)
    assert answer_of(agent).fields[-1].cell == turn.of(EventType.CODE_SUCCESS)[0].step or "df" in words


@pytest.mark.parametrize(
    ("field", "told"),
    [
        ("{{nothing}}", "NameError"),
        ("{{df}}", "not a single number"),
        ("{{df.left.mean()}}", "may call only"),
        ("{{df.__class__}}", "underscore"),
        ("{{42}}", "must read a variable"),
        ("{{gap}}", "missing"),
        ("{{sum(lines)}}", "iterator"),
        ("{{[x for x in df]}}", "may hold only"),
        ("{{gap:9999999}}", "format"),
        ("[it](https://example.org/{{len(df)}})", "address"),
    ],
)
def test_a_field_that_fails_goes_back_to_the_model(agent, model, field, told):
    agent.user_runs(f"{DATA}; gap = float('nan'); lines = iter([1, 2])")
    model.script(say(f"It is {field}."), say("It is {{len(df)}}."))
    assert agent.ask(ask_only=True).answer == "It is 4." and told in model.requests[1].last
    assert list(agent["lines"]) == [1, 2]


@pytest.mark.parametrize(
    ("code", "field", "is_computed"),
    [
        ("x = 0.374", "x", False),
        ("y = 0.374; x = float(y)", "x", False),
        ("x = {'n': len(df), 'rate': 0.374}", "x['rate']", False),
        ("x = {}\nx['rate'] = 0.374\nprint(x)", "x['rate']", False),
        ("n, x = len(df), 0.374", "x", False),
        ("x = 0.374\nfor each in df.left: x += each", "x", True),
        ("x = 0.1\nif len(df) > 1: x = 0.374", "x", True),
        ("x = df.left.mean()", "x", True),
        ("x = df.left.mean().round(2)", "x", True),
        ("import numpy as np; x = np.float64(0.3741).round(3)", "x", False),
    ],
)
def test_a_literal_that_the_model_typed_is_no_computed_figure(agent, model, code, field, is_computed):
    agent.user_runs(DATA)
    model.script(run(code), *[say(f"Growth is {{{{{field}:.1%}}}}.")] * 2)
    assert agent.ask().unverified == (() if is_computed else ("37.4%",))


@pytest.mark.parametrize("share", ["samples", "schema"])
def test_values_go_back_to_the_model_only_if_they_may(agent, model, share):
    agent.user_runs(DATA)
    model.script(run(RATES), say("{{df.region[by_region.index[0]]}}"), say(CHURN), say("Yes."))
    assert agent.ask(share=share).answer == "Churn is 25.0%, highest in North."
    agent.ask("Sure?", share=share)
    assert all((value in model.requests[-1].text) == (share == "samples") for value in ("25.0%", "North"))


def test_a_workflows_report_takes_fields(agent, model):
    agent.user_runs(DATA)
    work = run(f"{RATES}\nprint('rate', rate)"), say("It is {{rate}}."), approve()
    model.script(planned("Count"), approve(), *work, checked((1, "rate 0.25")), say(CHURN))
    assert "met.\n\nChurn is 25.0%, highest in North." in agent.ask(workflow=True).answer


def test_typed_results_and_the_apis_notebook_follow_the_data(model, tmp_path):
    class Result(pydantic.BaseModel):
        rate: float
        top: str
        rows: str
        note: str

    data = tmp_path / "data.csv"
    data.write_text('region,left\n"No""rth",1\nSouth,0\n')
    load = f"import pandas as pd\ndf = pd.read_csv({str(data)!r})\n{RATES}"
    typed = '{"rate": {{rate}}, "top": "{{by_region.index[0]}}", "rows": "{{len(df)}}", "note": "of {{len(df)}}"}'
    model.script(run(load), say(typed), say(CHURN))
    with PlannerAgent(workspace=tmp_path, verbose=False) as agent:
        assert agent.run("Go.", Result).output == Result(rate=0.5, top='No"rth', rows="2", note="of 2")
        path = agent.run("In words.").notebook_path
    assert "dsagent_jupyter" not in path.read_text()
    data.write_text("region,left\nNorth,0\nSouth,1\nSouth,1\nSouth,1\n")
    subprocess.run([sys.executable, "-m", "papermill", "-k", "latest", "--cwd", path.parent, path, path], check=True)
    cell = nbformat.read(path, 4).cells[-1]
    assert cell.metadata.jupyter.source_hidden
    assert cell.outputs[0].data["text/plain"] == f"Churn is 75.0%, highest in South.\n\n{CHANGED}"


@given(st.lists(st.sampled_from([*PIECES, "'", '"', "{", "}", "*", "_", "www.a.b", "\ue000"]), max_size=8).map("".join))
def test_a_value_stays_text_in_the_cell_and_on_the_page(shell, value):
    words = "Top {x}: {{name}}!{{name}} | done"
    found = fields.fields_in(words)
    text, receipts = fields.filled_in(words, found, [Filled(value, cell="c")] * 2)
    entry = AnswerEntry(text, figures=tuple(receipts))
    with capture_output() as shown:
        exec(entry.code, {"name": value})
    (output,) = shown.outputs
    assert output.data == entry.outputs[0]["data"]
    markdown = output.data["text/markdown"]
    assert [tag for tag, _ in rendered_tags(markdown) if tag != "span"] == ["p", "a", "a"]
    tokens = MarkdownIt().parseInline(markdown)[0].children
    assert "".join(token.content for token in tokens if token.type == "text") == text


@given(st.lists(st.sampled_from(["{", "}", "{{a}}", "`", "x", " ", "\n"]), max_size=12).map("".join), st.integers(1, 5))
def test_the_stream_is_masked_alike_however_it_is_cut(text, size):
    def streamed(pieces):
        mask = fields.StreamMask()
        return "".join(map(mask.feed, pieces)) + mask.rest()

    assert streamed(text[n : n + size] for n in range(0, len(text), size)) == streamed([text])
    assert "`" in text or "{{a}}" not in streamed([text])


def test_an_answer_goes_stale_refreshes_and_is_verified_figure_by_figure(kernel, model, tmp_path):
    data = tmp_path / "data.csv"
    data.write_text("region,left,age\n" + "North,1,30\nSouth,0,40\n" * 2)
    notebook = Screen(kernel, "import pandas as pd\ndf = pd.read_csv('data.csv')", "%%agent\nChurn?")
    model.script(say("First the rates.") + run(RATES), say(CHURN))
    assert notebook.run_all() and [cell.kind for cell in notebook.cells[2:]] == ["markdown", "code", "code"]
    assert "2 of 2 figures the same value" in notebook.magic("%agent verify")

    data.write_text("region,left,plan\n" + "West,1,a\nSouth,,a\nSouth,1,a\nSouth,0,a\n" * 2)
    said = notebook.magic("%agent verify")
    for expected in (
        *("`rate` was 50.0%, and is now 66.7%", "`by_region.index[0]` was North, and is now West"),
        *("new columns: 'plan'", "lost columns: 'age'", "4 → 8 rows", "'left': int64 → float64"),
        *("missing in 'left': 0% → 25%", "new categories of 'region': 'West'"),
    ):
        assert expected in said
    notebook.run_cell(0)
    assert notebook.cells[-1].id in notebook.stale_reasons()
    assert notebook.run_all() and not notebook.stale_reasons() and len(model.requests) == 2
    notebook.magic("%agent export out.ipynb")
    exported = json.loads((tmp_path / "out.ipynb").read_text())["cells"]
    assert [cell["metadata"].get("dsagent", {}).get("role") for cell in exported] == [
        None,
        "request",
        "words",
        "step",
        "answer",
    ]
    assert not notebook.undo() and len(notebook.cells) == 2


BY_PLACE = "- {{by_region.index[0]}}: {{by_region.iloc[0]}}\n- {{by_region.index[1]}}: {{by_region.iloc[1]}}"
BY_LABEL = "North {{by_region['North']}}, South {{by_region['South']}}"
TWO_REGIONS = "region,left\nNorth,1\nSouth,0\n"


@pytest.mark.parametrize(
    ("making", "words", "rows", "last_line"),
    [
        ("", BY_PLACE, "North,1\nSouth,0\nWest,-1", "West    -1.0"),
        ("", BY_PLACE, "South,0", "South    0.0"),
        ("", BY_LABEL, "North,1\n```<b>,0", "```<b>    0.0"),
        (".to_dict()", BY_LABEL, "North,1\nSouth,0\nWest,-1", "{'North': 1.0, 'South': 0.0, 'West': -1.0}"),
        (
            ".to_frame()",
            "{{by_region.iloc[0, 0]}}, {{by_region.iloc[1, 0]}}",
            "North,1\nSouth,0\nWest,-1",
            "West    -1.0",
        ),
        ("", BY_PLACE, "East,5\nWest,4", None),
        ("", CHURN, "North,1\nSouth,0\nWest,-1", None),
    ],
)
def test_an_answer_that_lists_every_group_shows_them_all_on_new_data(agent, model, making, words, rows, last_line):
    agent.user_runs(f"import io, pandas as pd\ndf = pd.read_csv(io.StringIO({TWO_REGIONS!r}))")
    model.script(run(RATES + making), say(words))
    agent.ask()
    stored = from_row(json.loads(json.dumps(as_row(answer_of(agent), str))))
    with capture_output() as shown:
        exec(f"{RATES}{making}\n{stored.code}", {"df": pd.read_csv(io.StringIO(f"region,left\n{rows}"))})
    page = shown.outputs[0].data["text/markdown"]
    blocks = [token.content for token in MarkdownIt().parse(page) if token.type == "fence"]
    assert [last_line in block for block in blocks] == [True] * bool(last_line) and page.endswith(CHANGED)


def test_verify_and_replay_tell_of_a_group_that_the_answer_does_not_list(kernel, model, tmp_path):
    data, load = tmp_path / "data.csv", "import pandas as pd\ndf = pd.read_csv('data.csv')"
    told = "The answer lists all of `by_region`, whose size was 2 and is now 3."
    model.script(run(RATES), say(BY_PLACE))
    for rows, is_told in (("", False), ("", False), ("West,-1\n", True)):
        data.write_text(TWO_REGIONS + rows)
        kernel.run(load, cell_id="load")
        assert (told in kernel.run("%%agent\nChurn?", cell_id="ask").text) == is_told
        assert ("whose size was 2 and is now 3" in kernel.run("%agent verify").text) == is_told


def test_a_replayed_answer_follows_the_data_and_has_a_report(kernel, model, tmp_path):
    model.script(run(RATES), say(CHURN))
    for left, rate in (("[1, 0, 0, 0]", "25.0%"), ("[1, 1, 0, 0]", "50.0%")):
        kernel.run(DATA.replace("[1, 0, 0, 0]", left), cell_id="load")
        shown = kernel.run("%%agent\nChurn?", cell_id="ask").text
        assert f"Churn is {rate}" in shown and (CHANGED in shown) == (rate == "50.0%")
    assert kernel.run("%agent report out.html").ok and "25.0%" in (tmp_path / "out.html").read_text()
