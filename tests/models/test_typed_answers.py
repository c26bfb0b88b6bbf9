"""The small model's way to an output type, with a script in the model's place and a real kernel."""

import ast
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field, create_model

from dsagent_jupyter import PlannerAgent
from dsagent_jupyter.agent.task import OutputType, Task
from dsagent_jupyter.domain.approvals import Action, Decision
from dsagent_jupyter.models.local import launcher
from dsagent_jupyter.models.small_model import drafts, examples, gaps, values
from dsagent_jupyter.models.small_model.fields import fields_of

from ..support.scripted import say

MEAN = "average = shop['price'].mean()"
SUM = "average = shop['price'].sum()"


class Average(BaseModel):
    average: float


def code(text):
    return say(f"```python\n{text}\n```")


@pytest.fixture
def small(server, monkeypatch):
    async def serving(endpoint, home, emit):
        return replace(endpoint, url=server.url, key="key")

    monkeypatch.setattr(launcher, "serving", serving)
    monkeypatch.setenv("DSAGENT_MODEL", "local")
    return server


@pytest.fixture
def ask(agent, small):
    agent.user_runs("import pandas as pd\nshop = pd.DataFrame({'size': list('SSLL'), 'price': [1, 2, 4, None]})")

    def ask(prompt="Average the price, to two decimals.", kind=Average, note="", decisions=(), **flags):
        task = Task(prompt, note=note, output=OutputType(kind.model_json_schema(), kind.model_validate_json))
        waiting = iter(decisions)
        return list(agent.session.turn(task, agent.session.settings(**flags), lambda _: next(waiting)))[-1].outcome

    return ask


def test_values_come_from_the_kernel_and_are_rounded_as_asked(ask, small):
    small.script(code(f"{MEAN}\nprint('It is 99')"), code("average = round(np.nanmean(shop['Price']), 1)"))
    outcome = ask(note="Prices exclude refunds.")
    assert (outcome.output.average, outcome.warnings, outcome.unverified) == (2.33, (), ())
    assert "shop has the columns size, price\nPrices exclude refunds.\n" in small.requests[0].last


def test_a_description_that_fields_share_is_said_once_and_read_for_each(ask, small):
    shared = Field(description="Give average to one decimal; level is 'low' or 'high'.")
    small.script(*[code(f"{MEAN}\nlevel = 'High' if average > 2 else 'low'")] * 2)
    output = ask("Judge the price.", create_model("Both", average=(str, shared), level=(str, shared))).output
    assert (output.average, output.level) == ("2.3", "high") and small.requests[0].last.count("one decimal") == 1


def test_no_attempt_sees_another_or_its_changes(ask, small, agent):
    small.script(code("average = shop['cost'].mean()"), *[code(f"shop['price'] = shop['price'].fillna(1)\n{MEAN}")] * 2)
    assert ask("Fill the gap with 1, and average the price.").output.average == 2
    assert small.requests[0].messages == small.requests[1].messages == small.requests[2].messages
    assert agent["shop"]["price"].isna().sum() == 1


def test_the_majority_wins_and_the_user_hears_of_the_other(ask, small):
    small.script(code(SUM), code(MEAN), code(MEAN))
    outcome = ask()
    assert outcome.output.average == 2.33 and '{"average": 7.0}' in outcome.warnings[0]


def test_a_field_that_was_left_out_or_guessed_is_asked_for(ask, small):
    class Verdict(Average):
        level: Literal["low", "high"]

    small.script(*[code(f"{MEAN}\nlevel = 'high'"), say(" 'high' if average > 3 else 'low'")] * 2)
    assert ask(kind=Verdict).output.level == "low"
    assert small.requests[1].messages[-1] == {"role": "assistant", "content": f"```python\n{MEAN}\nlevel ="}


def test_values_that_the_type_refuses_lead_to_another_attempt(ask, small):
    class Small(BaseModel):
        average: float = Field(lt=5)

    small.script(code(SUM), code(SUM), code(MEAN), code(MEAN))
    assert ask(kind=Small).output.average == 2.33


def test_with_no_usable_attempt_there_is_no_output(ask, small):
    small.script(*(code(f"average = shop['price'].iloc[3] + {n}") for n in range(9)))
    outcome = ask()
    assert outcome.output is None and "average had no value" in outcome.problem


def test_code_that_writes_a_file_runs_once(ask, small):
    small.script(code(f"shop.to_csv('copy.csv')\n{MEAN}"))
    assert "no second attempt" in ask().warnings[0]


def test_feedback_starts_afresh_and_a_follow_up_sees_the_earlier_code(ask, small):
    small.script(code(SUM), code(SUM), *[code(MEAN)] * 4)
    decisions = [Decision(Action.APPROVE), Decision(Action.FEEDBACK, "Not the sum."), *[Decision(Action.APPROVE)] * 3]
    assert ask(hitl="plan_and_answer", decisions=decisions).output.average == 2.33
    assert "Not the sum." in small.requests[2].last
    assert ask("Again, to one decimal.").output.average == 2.3 and MEAN in small.requests[-1].text


def test_no_value_is_sent_under_share_schema(ask, small):
    small.script(code(MEAN))
    assert "share=schema" in ask("Average the price by size.", share="schema").problem
    assert "'S'" not in small.requests[0].last


def test_a_warning_reaches_the_result_of_a_run(small, tmp_path):
    (tmp_path / "shop.csv").write_text("price\n3\n4\n")
    small.script(*(code(f"average = df['price'].{method}()") for method in ("mean", "sum", "max")))
    with PlannerAgent(data=tmp_path / "shop.csv", workspace=tmp_path, verbose=False) as agent:
        result = agent.run("Average the price in shop.csv.", Average)
    assert result.output.average == 3.5 and "disagree" in result.warnings[0]


def test_two_fields_with_the_same_code_are_written_again(ask, small):
    by_size = "s = shop[shop['size'] == 'S']['price'].max()\nl = shop[shop['size'] == 'L']['price'].max()"
    small.script(*[code("s = shop['price'].max()\nl = shop['price'].max()")] * 2, *[code(by_size)] * 2)
    assert ask(kind=create_model("Top", s=(float, ...), l=(float, ...))).output.s == 2


def test_a_field_named_like_a_function_does_not_hide_it(ask, small):
    small.script(*[code("median_value = median([1, 2, len(shop)])")] * 2)
    assert ask(kind=create_model("Middle", median=(int, ...))).output.median == 2


def test_a_request_in_words_gets_the_example_of_its_method_and_then_the_real_table(ask, small, agent):
    small.script(code("print(df['price'].skew())"), say("It is 0.94."))
    assert agent.ask("How skewed is the price?").answer == "It is 0.94."
    *_, example, asked = small.requests[0].messages
    assert "print('wait_skew:', wait_skew)" in example["content"] and "shop has the columns" in asked["content"]


def test_a_table_in_the_kernel_is_still_named_after_a_file_is_loaded(ask, small, agent):
    Path("sizes.csv").write_text("size,litres\nS,1\nL,3\n")
    small.script(code("print(len(shop.merge(df)))"), say("There are 4."))
    assert agent.ask("Join sizes.csv to shop, and count the rows.").answer == "There are 4."
    told = small.requests[0].last
    assert "- shop: pandas" in told and "- df: pandas" in told and "sizes.csv" not in told


def test_a_file_that_fails_to_load_ends_the_turn_with_its_error(ask, small, agent):
    Path("sizes.csv").write_text("size,litres\nS,1\nL,3\n")
    events = agent.session.turn(Task("Count the rows of sizes.csv."), agent.session.settings(), None)
    Path("sizes.csv").unlink()
    assert "sizes.csv did not load, as it failed with FileNotFoundError" in list(events)[-1].outcome.problem
    assert not small.requests


def test_a_table_is_the_answer_and_its_row_numbers_are_not_taken_for_figures(ask, small, agent):
    agent.user_runs("stock = pd.DataFrame({'kind': list('abcabc'), 'kg': [10.5, 60.5, 20.5, 50.5, 30.5, 40.5]})")
    small.script(code("print(stock.sort_values('kg'))"))
    answer = agent.ask("Sort the stock.").answer
    assert "a  10.5" in answer and "unverified" not in answer and len(small.requests) == 1


def test_groups_that_are_numbers_are_named_and_have_receipts(ask, small, agent):
    agent.user_runs("rooms = pd.DataFrame({'beds': [2, 3, 4], 'rent': [10.5, 60.5, 20.5]})")
    small.script(code("print(rooms.groupby('beds')['rent'].max())"))
    assert agent.ask("Top rent by beds?").answer == "- beds 2: 10.5\n- beds 3: 60.5\n- beds 4: 20.5"
    assert "groupby('driver')" in small.requests[0].text and len(small.requests) == 1


def test_code_that_misses_the_question_is_written_again_before_it_runs(ask, small, agent):
    whole, each = "print(shop['price'].max())", "print(shop.groupby('size')['price'].max())"
    small.script(code(whole), code(each), say("L has 4.0 and S has 2.0."))
    assert agent.ask("Top price of each size?").answer == "L has 4.0 and S has 2.0."
    small.script(*[code(whole)] * 3, say("It is 4.0."))
    assert "Check the code: it does not use 'size', which the" in agent.ask("Top price of each size?").answer


def test_the_error_is_named_and_not_a_warning_before_it(ask, small, agent):
    small.script(*(code(f"print('Warning {n}')\nprint(shop['cost'])") for n in range(4)))
    assert "it failed with KeyError: 'cost'" in agent.ask("Show the cost.").problem


def test_every_everyday_example_is_of_its_kind_and_runs(capsys):
    import pandas as pd

    trips = pd.DataFrame({"city": "Riga", "driver": "a", "year": 2019, "km": [1, 5], "fee": [2, 9], "paid": "yes"})
    for kind in examples._everyday():
        for request, source in kind["examples"]:
            assert any(source in message.text for message in examples.printing_example(request))
            exec(source, {"df": trips})
            assert capsys.readouterr().out and re.search(kind.get("needs", ""), source)
    assert not examples.printing_example("And by city?") + examples.printing_example("Join them, and total by city.")


FIT = "average = LinearRegression().fit(shop[['price']], shop['price'] * 2).coef_[0]"


def test_a_fit_that_gaps_stop_runs_on_the_complete_rows_and_says_so(ask, small, agent):
    small.script(code(f"{FIT}\nprint(round(average, 2))"), say("The slope is 2.0."))
    answer = agent.ask("Give the slope.").answer
    assert answer == f"The slope is 2.0.\n\n{gaps.WARNING}" and "missing values: 1" in small.requests[1].last
    small.script(*[code(FIT)] * 4)
    outcome = ask("Give the slope, to two decimals.")
    assert outcome.output.average == 2 and gaps.WARNING in outcome.warnings[0] and len(agent["shop"]) == 4


def test_in_words_too_no_attempt_sees_a_failure_and_there_are_few(ask, small, agent):
    small.script(*(code(f"print(shop['cost{n}'])") for n in range(9)))
    assert "it failed with KeyError: 'cost3'" in agent.ask("Show the cost.").problem
    assert [request.messages for request in small.requests] == [small.requests[0].messages] * 4


def test_a_failure_that_the_user_answers_stays_in_view(ask, small, agent):
    small.script(code("print(shop['cost'].max())"), code("print(shop['price'].max())"), say("It is 4.0."))
    feedback = Decision(Action.FEEDBACK, "It is called price.")
    *_, end = agent.session.turn(
        Task("Show the top cost."), agent.session.settings(hitl="on_error"), lambda _: feedback
    )
    assert end.outcome.success and "KeyError" in small.requests[1].text and "called price" in small.requests[1].last


def fields(request, **kinds):
    schema = create_model("Result", **{name: (kind, ...) for name, kind in kinds.items()}).model_json_schema()
    return fields_of(schema, request, ["df"], ["Rent", "Area"])


@pytest.mark.parametrize(
    ("request_text", "places"),
    [
        ("Give both.", [None, None]),
        ("Round to 3 decimal places.", [3, 3]),
        ("Give the slope to one decimal and the p-value to four decimals.", [1, 4]),
        ("p_value needs 5 decimals. Round the rest to the nearest whole number.", [0, 5]),
        ("Give the gradient to one decimal. Give the p-value of the slope_test to four decimals, as p_value.", [1, 4]),
    ],
)
def test_each_field_gets_the_precision_that_is_about_it(request_text, places):
    assert [field.places for field in fields(request_text, slope=float, p_value=float)] == places


@pytest.mark.parametrize(
    ("request_text", "choices"),
    [
        ("Report the trend as 'up', 'down' or 'flat'.", ("up", "down", "flat")),
        ("Is the trend in 'Rent' or 'Area'?", ()),
        ("Give slope and trend, the latter 'up' or 'down'.", ("up", "down")),
        ("Keep the rows of 'Oslo' or 'Rome'.", ()),
        ("For the trend, join 'a' and 'b'.", ()),
    ],
)
def test_choices_are_read_from_the_request(request_text, choices):
    assert [field.choices for field in fields(request_text, slope=str, trend=str)] == [(), choices]


@pytest.mark.parametrize(
    ("kind", "printed", "value"),
    [
        (str, 1.256, "1.26"),
        (str, [1, 2], "1, 2"),
        (str, False, "False"),
        (int, 3.0, 3),
        (float, [1.256], 1.26),
        (float, "1.256", 1.26),
        (bool, "Yes", True),
        (list[float], [1.256], [1.26]),
        (list[str], 7, ["7"]),
        (float | None, float("nan"), None),
        (Literal["yes", "no"], True, "yes"),
    ],
)
def test_a_value_takes_its_fields_type(kind, printed, value):
    assert values.read(json.dumps({"x": printed}), fields("List it, to 2 decimals.", x=kind)) == {"x": value}


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**9), 10**9) | st.floats() | st.text(max_size=5), st.lists, max_leaves=4
)


@settings(max_examples=60)
@given(JSON, st.sampled_from([str, int, float, bool, list[int], list[str], Literal["a", "b"]]), st.text())
def test_any_value_under_any_request_is_refused_or_valid(printed, kind, request_text):
    try:
        found = values.read(json.dumps({"x": printed}), fields(request_text, x=kind))
    except values.UnfitError:
        return
    typed = create_model("Result", x=(kind, ...)).model_validate_json(json.dumps(found))
    assert typed.x == found["x"]
    if kind is int and type(printed) is int and not request_text:
        assert typed.x == printed


def test_every_example_sets_its_variables_and_needs_no_unknown_name():
    for example in examples._examples():
        module = ast.parse(drafts.with_imports(example["code"], {}))
        wanted = {part.split()[0] for part in example["variables"].split(", ")}
        assert wanted <= drafts.stored_names(module)
        assert drafts.names(module) - drafts.stored_names(module) <= {"df", "abs", "len", "sorted"}


def test_a_missing_module_is_named_after_the_second_try(agent, small):
    small.script(*(say(f"```python\nimport not_installed\nprint({n})\n```") for n in range(3)))
    turn = agent.ask()
    assert "needs the module `not_installed`" in turn.problem and len(turn.ran) == 2
