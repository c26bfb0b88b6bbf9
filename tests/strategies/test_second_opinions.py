import re
from pathlib import Path
from typing import Literal
from unittest.mock import patch

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from pydantic import BaseModel, Field, create_model

from dsagent_jupyter import PlannerAgent
from dsagent_jupyter.agent.task import OutputType, Task
from dsagent_jupyter.domain.answering.answer_cell import answer_code
from dsagent_jupyter.domain.events import EventType

from ..support.harness import APPROVE, feedback
from ..support.scripted import run, say

SHOP = "pd.DataFrame({'size': ['Small', 'Small', 'Large', 'Large'], 'price': [1, 2, 4, None]})"
MEAN = "average = shop['price'].mean()"
SUM = "average = shop['price'].sum()"
SMALL_MEAN = "shop[shop['size'] == 'Small']['price'].mean()"


class Average(BaseModel):
    average: float


def code(*texts):
    return [say(f"```python\n{text}\n") for text in texts]


def sql(text):
    return say(f"```sql\n{text}\n")


@pytest.fixture(autouse=True)
def shop(agent):
    agent.user_runs(f"import pandas as pd\nshop = {SHOP}")


@pytest.fixture
def typed(agent, small):
    def ask(prompt="Average the price, to two decimals.", kind=Average, note="", decisions=(), **flags):
        task = Task(prompt, note=note, output=OutputType(kind.model_json_schema(), kind.model_validate_json))
        waiting = iter(decisions)
        return list(agent.session.turn(task, agent.session.settings(**flags), lambda _: next(waiting)))[-1].outcome

    return ask


def test_pandas_and_sql_agree_and_the_answer_says_what_was_computed(agent, small):
    small.script(*code(SMALL_MEAN), sql("SELECT avg(price) FROM shop WHERE size = 'Small'"))
    turn = agent.ask("What do the small ones cost?")
    assert turn.answer == (
        "**1.50**\n\nComputed: the mean of `price` where `size` is `'Small'`, on 2 of the 4 rows of `shop`. "
        "Two attempts agreed."
    )
    assert turn.ran == [f"answer = {SMALL_MEAN}\nprint(answer)"] and not turn.warnings
    assert turn.of(EventType.ANSWER_ACCEPTED)[0].answer.receipts[0].expression == "answer"
    first, second = (request.messages for request in small.requests)
    assert first[:-1] == second[:-1] and turn.usage.output_tokens == 40
    assert first[-2]["content"] == (
        "Table shop\nsize: 'Small', 'Large'\nprice: 1 to 4\n\n(shop['size'] has 'Small')\nWhat do the small ones cost?"
    )


def test_the_counts_of_rows_follow_new_data_as_the_result_does(agent, small, capsys):
    small.script(*code(SMALL_MEAN), sql("SELECT avg(price) FROM shop WHERE size = 'Small'"))
    turn = agent.ask("What do the small ones cost?")
    answer = turn.of(EventType.ANSWER_ACCEPTED)[0].answer
    shop = pd.DataFrame({"size": ["Small"] * 1200 + ["Large"] * 34, "price": 8.0})
    exec("\n".join([*turn.ran, answer_code(answer.text, answer.receipts, {})]), {"shop": shop})
    shown = capsys.readouterr().out
    assert "**8.00**" in shown and "on 1,200 of the 1,234 rows of `shop`" in shown


def test_a_small_table_follows_new_data_and_its_values_stay_text(agent, small):
    small.script(*code("shop.head(1)"), sql("SELECT * FROM shop LIMIT 1"))
    answer = agent.ask("The first row's share and price?").of(EventType.ANSWER_ACCEPTED)[0].answer
    shop = pd.DataFrame({"size": ["a|<b>"], "price": 8.25})
    with patch("IPython.display.display") as display:
        exec(answer_code(answer.text, answer.receipts, {}), {"shop": shop, "answer": shop})
    page = MarkdownIt("gfm-like", {"linkify": False}).render(display.call_args[0][0]["text/markdown"])
    assert re.findall(r"<td><a[^>]*>(.*?)</a></td>", page) == ["a|&lt;b&gt;", "8.25"]


def test_only_the_agreed_attempt_leaves_a_cell_or_a_variable(agent, small):
    top = sql("SELECT max(price) FROM shop")
    small.script(*code("total = shop['price'].sum()"), top, *code("shop['price'].max()"), top)
    turn = agent.ask("The top price?")
    assert turn.answer.startswith("**4**") and turn.answer.endswith("3 of 4 attempts agreed.") and not turn.warnings
    assert (
        turn.ran == ["answer = shop['price'].max()\nprint(answer)"] and "total" not in agent and "_query" not in agent
    )


def test_a_narrow_majority_names_its_rival(agent, small):
    total, top = code("shop['price'].sum()")[0], sql("SELECT max(price) FROM shop")
    small.script(total, top, total, top, total, sql("SELECT nothing FROM shop"))
    turn = agent.ask("The price?")
    assert turn.answer.startswith("**7**") and "another attempt gave `4`, as `SELECT max(price)" in turn.warnings[0]


def test_two_queries_can_agree_where_pandas_fails(agent, small):
    wrong, top = code("shop['cost'].max()")[0], sql("SELECT max(price) FROM shop")
    small.script(wrong, wrong, top, wrong, top)
    assert agent.ask().answer.startswith("**4**\n\nComputed: `SELECT max(price) FROM shop`, from the 4 rows of `shop`.")


def test_if_none_agree_the_answer_says_so_first_and_nothing_is_left(agent, small):
    pairs = zip(("sum", "max", "min"), (5, 6, 8), strict=True)
    small.script(
        *(r for how, n in pairs for r in (*code(f"shop['price'].{how}()"), sql(f"SELECT {n} FROM shop LIMIT 1")))
    )
    turn = agent.ask("The price?")
    assert turn.answer.startswith("⚠ The attempts did not agree") and turn.answer.count("agree") == 1 and turn.warnings
    assert "- `7`, as the total of `price`\n- `5`, as `SELECT 5 FROM shop LIMIT 1`" in turn.answer
    assert not turn.ran and "answer" not in agent and "**" not in turn.answer
    assert all("total of" not in message.content for message in agent.session.conversation.messages)


def test_a_filter_that_matches_nothing_is_repaired_with_the_real_values(agent, small):
    count = "len(shop[shop['size'] == {!r}])".format
    small.script(*code(count("S"), count("Small")), sql("SELECT count(*) FROM shop WHERE size = 'Small'"))
    assert agent.ask("How many are little?").answer.startswith("**2**")
    assert "'size' holds: 'Small', 'Large'" in small.requests[1].text and "holds" not in small.requests[2].text


def test_a_value_that_is_truly_absent_gives_none_with_its_finding(agent, small):
    none = "len(shop[shop['size'] == 'Huge'])"
    small.script(*code(none, none), *[sql("SELECT nothing FROM shop"), *code(none)] * 2)
    turn = agent.ask("How many are huge?")
    assert turn.answer.startswith("**0**") and turn.warnings[0].startswith("filter:")


@pytest.mark.parametrize(
    ("source", "query", "start"),
    [
        (f"{SMALL_MEAN} > shop['price'].max()", "SELECT 1.5, max(price) FROM shop", "**No**: 1.50 against 4."),
        ("shop['size'].eq('Small').mean()", "SELECT 50.0::double FROM shop LIMIT 1", "**50.0%**"),
        ("shop.groupby('size')['price'].sum().idxmax()", "SELECT 'Large', 4 FROM shop LIMIT 1", "**Large**"),
        (
            "shop.groupby('size')['price'].sum()",
            "SELECT size, sum(price) FROM shop GROUP BY 1 ORDER BY 2",
            "- Large: 4\n- Small: 3",
        ),
        (
            "shop.head(1)",
            "SELECT * FROM shop LIMIT 1",
            "| size | price |\n| --- | --- |\n| Small | 1 |\n",
        ),
        (
            "shop.groupby('size')['price'].agg(['min', 'max'])",
            "SELECT size, min(price), max(price) FROM shop GROUP BY 1",
            "|  | min | max |\n| --- | --- | --- |\n| Large | 4 | 4 |\n| Small | 1 | 2 |\n",
        ),
        (
            "shop.head(4)",
            "SELECT * FROM shop",
            "The result is in `answer`. As first computed:\n\n```text\n    size  price\n0  Small",
        ),
    ],
)
def test_each_shape_of_result_is_compared_and_told(agent, small, source, query, start):
    small.script(*code(source), sql(query))
    turn = agent.ask()
    assert turn.answer.startswith(start) and not turn.unverified


def test_a_follow_up_sees_the_earlier_code_and_spares_its_variable(agent, small):
    small.script(*code(SMALL_MEAN, "shop['price'].max()"))
    agent.ask("What do the small ones cost?", second_opinions="off")
    turn = agent.ask("And the top?", second_opinions="off")
    assert (agent["answer"], agent["answer_2"]) == (1.5, 4) and not turn.warnings and "agreed" not in turn.answer
    assert small.requests[1].messages[-3]["content"] == f"```python\n{SMALL_MEAN}\n```\n= 1.5"


def test_a_query_reaches_no_file(agent, small):
    Path("more.csv").write_text("price\n4\n")
    query = sql("SELECT (SELECT price FROM 'more.csv') FROM shop LIMIT 1")
    small.script(*code("shop['price'].max()"), query, *code("shop['price'].max()"))
    assert "disabled" in agent.ask().of(EventType.TOOL_FINISHED)[1].error


def test_a_step_with_effects_outside_the_kernel_runs_once(agent, small):
    small.script(*code("open('log.txt', 'a').write('x')\nshop['price'].max()"))
    turn = agent.ask()
    assert Path("log.txt").read_text() == "x" and "No second attempt" in turn.warnings[0]


def test_nothing_runs_before_its_approval(agent, small):
    small.script(*code("shop['price'].max()"))
    turn = agent.ask(hitl="full", decisions=[APPROVE] * 3)
    assert not turn.of(EventType.TOOL_CALLED) and "No second attempt" in turn.warnings[0] and agent["answer"] == 4


def test_a_plot_and_a_change_are_plain_steps(agent, small):
    small.script(
        *code(
            "shop['price'].plot()\nplt.show()", "import sys\nsys.stderr.write('Old')\nshop['twice'] = shop['price'] * 2"
        )
    )
    assert not agent.ask("Plot it.").of(EventType.TOOL_CALLED)
    assert agent.ask("Add a column.").answer == "The step has run." and "twice" in agent["shop"]


def test_under_share_schema_the_user_gets_the_figure_and_the_model_no_value(agent, small, typed):
    small.script(*code("shop['price'].mean()"), sql("SELECT avg(price) FROM shop"), *code(MEAN, MEAN, "len(shop)"))
    assert agent.ask("What do small ones cost?", share="schema").answer.startswith("**2.33**")
    assert typed(share="schema").output.average == 2.33
    agent.ask(share="schema", second_opinions="off")
    told = small.requests[-1].text + str(agent.session.conversation.messages)
    assert "2.33" not in told and "Small" not in told


def test_when_no_attempt_works_the_last_error_is_named(agent, small):
    wrong = [sql("SELECT cost FROM shop"), *code("print('Warning')\nshop['dues'].max()")]
    small.script(*code("shop['cost'].max()") * 2, *wrong * 2)
    assert "it failed with KeyError: 'dues'" in agent.ask().problem


def test_a_failed_step_that_the_user_answers_stays_in_view(agent, small):
    small.script(*code("shop['cost'].max()", "shop['price'].max()"))
    turn = agent.ask(hitl="on_error", second_opinions="off", decisions=[feedback("It is called price.")])
    assert turn.answer.startswith("**4**")
    assert "KeyError" in small.requests[1].text and "called price" in small.requests[1].text


def test_a_file_is_loaded_for_it_and_is_described_beside_the_other_tables(agent, small):
    Path("sizes.csv").write_text("size,litres\nSmall,1\nLarge,3\n")
    small.script(*code("len(shop.merge(df))"))
    assert agent.ask("Join sizes.csv to shop, and count the rows.", second_opinions="off").answer.startswith("**4**")
    told = small.requests[0].messages[-2]["content"]
    assert "Table shop\n" in told and "Table df\nsize: 'Small', 'Large'" in told and "sizes.csv" not in told


def test_a_file_that_fails_to_load_ends_the_turn_with_its_error(agent, small):
    Path("sizes.csv").write_text("size,litres\nS,1\nL,3\n")
    events = agent.session.turn(Task("Count the rows of sizes.csv."), agent.session.settings(), None)
    Path("sizes.csv").unlink()
    assert "sizes.csv did not load (FileNotFoundError" in list(events)[-1].outcome.problem and not small.requests


def test_the_result_is_left_in_the_variable_asked_for(agent, small):
    small.script(*code("print('Top:', shop['price'].max())", "top = shop['price'].max()"))
    assert agent.ask(out="top").success and agent["top"] == 4


def test_typed_values_come_from_the_kernel_and_are_rounded_as_asked(typed, small):
    small.script(*code(f"{MEAN}\nprint('It is 99')", "average = np.nanmean(shop['price'])"))
    outcome = typed(note="Prices exclude refunds.")
    assert (outcome.output.average, outcome.warnings, outcome.unverified) == (2.33, (), ())
    assert "Prices exclude refunds.\nAverage the price" in small.requests[0].text


def test_a_description_that_fields_share_is_said_once_and_read_for_each(typed, small):
    shared = Field(description="Give average to one decimal; level is 'low' or 'high'.")
    small.script(*code(f"{MEAN}\nlevel = 'High' if average > 2 else 'low'") * 2)
    output = typed("Judge the price.", create_model("Both", average=(str, shared), level=(str, shared))).output
    assert (output.average, output.level) == ("2.3", "high") and small.requests[0].text.count("one decimal") == 1


def test_a_typed_request_leaves_the_table_alone(typed, small, agent):
    small.script(*code(f"shop['price'] = shop['price'].fillna(1)\n{MEAN}") * 2)
    assert typed("Fill the gap with 1, and average the price.").output.average == 2
    assert agent["shop"]["price"].isna().sum() == 1


def test_a_field_that_was_left_out_or_guessed_is_asked_for(typed, small):
    class Verdict(Average):
        level: Literal["low", "high"]

    small.script(*[*code(f"{MEAN}\nlevel = 'high'"), say(" 'high' if average > 3 else 'low'")] * 2)
    assert typed(kind=Verdict).output.level == "low"
    assert small.requests[1].messages[-1]["content"].endswith("\nlevel =")


def guess(value):
    return [*code(f"average = {value}"), say(f" {value}")]


def test_guesses_that_agree_do_not_outvote_what_was_computed(typed, small):
    small.script(*guess(7), *guess(7), *code(MEAN, MEAN))
    outcome = typed()
    assert (outcome.output.average, outcome.warnings) == (2.33, ())
    assert "average was guessed and not computed" in small.requests[2].text


@pytest.mark.parametrize("value", ["7", "5 * 3", "sum([1, 2]) / 2"])
def test_a_value_that_was_only_ever_guessed_is_said_to_be(typed, small, value):
    small.script(*guess(value) * 6)
    assert typed().warnings == ("⚠ The model typed the value of `average`; nothing computed it.",)


def test_values_that_the_type_refuses_lead_to_another_attempt(typed, small):
    class Small(BaseModel):
        average: float = Field(lt=5)

    small.script(*code(SUM, SUM, MEAN, MEAN))
    assert typed(kind=Small).output.average == 2.33


def test_a_nested_type_is_copied_from_the_output(typed, small):
    small.script(*code("shop['price'].max()", "shop['price'].max()"), say('{"inner": {"average": 4.0}}'))
    assert typed(kind=create_model("Outer", inner=(Average, ...))).output.inner.average == 4


def test_feedback_starts_afresh(typed, small):
    small.script(*code(SUM, *[MEAN.replace("average", "average_value")] * 2))
    decisions = [APPROVE, feedback("Not the sum."), APPROVE]
    assert typed(hitl="plan_and_answer", decisions=decisions).output.average == 2.33
    assert "Not the sum." in small.requests[1].text


def test_a_program_gets_the_first_value_with_a_warning_if_none_agree(small, tmp_path):
    (tmp_path / "shop.csv").write_text("price\n3\n4\n")
    small.script(*code(*(f"average = df['price'].{how}()" for how in ("mean", "sum", "max", "min", "std", "prod"))))
    with PlannerAgent(data=tmp_path / "shop.csv", workspace=tmp_path, verbose=False) as planner:
        result = planner.run("Average the price in shop.csv.", Average)
    assert result.output.average == 3.5 and 'another attempt gave `{"average": 7}`' in result.warnings[0]


def test_any_model_can_have_them_and_its_other_steps_run_as_usual(agent, model):
    attempts = (
        run(f"answer = {how}\nanswer") for how in ("known.sum()", "known.max()", "sorted(known)[-1]", "max(known)")
    )
    model.script(run("known = shop['price'].dropna()"), *attempts, say("The top is {{answer}}."))
    turn = agent.ask(second_opinions="on")
    assert turn.ran == ["known = shop['price'].dropna()", "answer = known.max()\nanswer"]
    assert turn.answer == "The top is 4.0.\n\n3 of 4 attempts agreed." and turn.usage.output_tokens == 120
    assert all("known.sum()" not in str(request.messages) for request in model.requests)


def test_they_are_off_for_other_models_unless_set(agent, model):
    model.script(run("answer = shop['price'].max()"), say("It is {{answer}}."))
    assert agent.ask().answer == "It is 4.0."


def test_a_nought_from_no_rows_is_never_stated_without_a_warning(agent, small):
    none, query = code("shop[shop['price'] > 99]['price'].sum()")[0], sql("SELECT count(*) FROM shop WHERE size = 'S'")
    small.script(none, none, query, none, query, none)
    assert "No row meets" in agent.ask().warnings[0]


def test_a_missing_module_is_named_with_its_remedy(agent, small):
    small.script(*code("import not_installed\nnot_installed.count(shop)") * 6)
    assert "'not_installed'); install it" in agent.ask().problem


def test_a_conversion_is_no_effect_outside_the_kernel(agent, small):
    small.script(*code("pd.to_numeric(shop['price']).max()"), sql("SELECT max(price) FROM shop"))
    assert agent.ask().answer.endswith("Two attempts agreed.")


def test_a_value_that_the_code_did_not_give_is_never_left_to_the_model(typed, small):
    small.script(*code("average = shop['price'].iloc[3]"))
    assert "average had no value" in typed(second_opinions="off").problem


VISITS = "visits = pd.DataFrame({'day': [f'2026-0{n // 4 + 1}-1{n}' for n in range(10)], 'who': [' Al', ' Bo'] * 5})"


@pytest.mark.parametrize(
    ("source", "query", "count"),
    [
        ("(visits['day'].dt.month == 2).sum()", "month(day) = 2", 4),
        ("visits['day'].str.startswith('2026-03').sum()", "day LIKE '2026-03%'", 2),
        ("len(visits[(visits['who'] == 'Al') & (visits['day'] > '2026-01-31')])", "who = 'Al' AND month(day) > 1", 3),
    ],
)
def test_padded_text_and_dates_in_text_are_as_the_model_was_told(agent, small, source, query, count):
    agent.user_runs(VISITS)
    small.script(*code(source), sql(f"SELECT count(*) FROM visits WHERE {query}"))
    turn = agent.ask("How many visits?")
    assert turn.answer.startswith(f"**{count}**") and turn.answer.endswith("Two attempts agreed.")
    assert "day: datetime, 2026-01-10 to 2026-03-19\nwho: 'Al', 'Bo'" in small.requests[0].text
    assert agent["visits"].iloc[0].tolist() == ["2026-01-10", " Al"]


def test_a_request_for_a_change_gets_the_table_as_it_is(agent, small):
    agent.user_runs(VISITS)
    small.script(*code("visits['who'] = visits['who'].replace(' Al', 'Alma')"))
    agent.ask("Replace Al with Alma in visits.")
    assert "' Al', ' Bo'" in small.requests[0].text and agent["visits"]["who"].tolist()[:2] == ["Alma", " Bo"]


def test_rows_agree_with_their_count_and_the_count_is_the_answer(agent, small):
    agent.user_runs("shop['stock'] = 7")
    small.script(*code("shop[shop['price'] < 4]"), sql("SELECT count(*) FROM shop WHERE price < 4"))
    answer = agent.ask("How many are under four?").answer
    assert answer.startswith("**2**") and answer.endswith("Two attempts agreed.")


def test_a_table_gets_the_name_that_the_request_gives_it_and_later_requests_see_it(agent, small):
    cheap = code("shop[shop['price'] < 4]")[0], sql("SELECT * FROM shop WHERE price < 4")
    small.script(*cheap, *code("len(bargains)"), sql("SELECT count(*) FROM bargains"))
    agent.ask("Put the cheap ones into a table called `bargains`.")
    assert len(agent["bargains"]) == 2 and "answer" not in agent
    assert agent.ask("How many?").answer.startswith("**2**") and "Table bargains" in small.requests[2].text
