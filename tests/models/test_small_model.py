import re

import pandas as pd
import pytest

from dsagent_jupyter.agent import prompts
from dsagent_jupyter.agent.requests import AskModel
from dsagent_jupyter.data.profiles import profile
from dsagent_jupyter.domain.execution import Variable
from dsagent_jupyter.domain.messages import Message
from dsagent_jupyter.models.small_model import cell, openings, prompt

SALES = {"sales": Variable("pandas DataFrame", (("'units'", "float64"),))}


def finished(code, request="What is the mean?", variables=SALES):
    return cell.finished(code, variables, request, "answer", (), False)


def outcome(code, request="What is the mean?"):
    namespace = {"sales": pd.DataFrame({"units": [1.0, None, 3.0]})}
    exec(finished(code, request), namespace)
    return namespace


@pytest.mark.parametrize(
    "opening",
    [
        "sales = pd.read_csv('data.csv')",
        "sales = pd.DataFrame({'units': [10, 20]})",
        "sales = sales.dropna()",
        "sales.dropna(inplace=True)",
        "sales['units'] = sales['units'].fillna(2)",
        "sales.loc[1, 'units'] = 2",
    ],
)
def test_a_question_leaves_the_users_table_alone(opening, capsys):
    namespace = outcome(f"{opening}\nmean = np.mean(sales['units'])")
    assert capsys.readouterr().out == "2.0\n"
    assert namespace["sales"]["units"].isna().tolist() == [False, True, False]


def test_a_change_that_was_asked_for_is_made():
    assert len(outcome("sales = sales.dropna()", "Drop the empty rows.")["sales"]) == 2
    assert "twice" in outcome("sales['twice'] = sales['units'] * 2", "Add a column.")["sales"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("code", "units"),
    [("sales.dropna(inplace=True)", [1, 3]), ("sales['units'].fillna(0, inplace=True)", [1, 0, 3])],
)
def test_a_change_in_place_takes_effect_without_a_warning(code, units):
    assert outcome(code, "Clean the table.")["sales"]["units"].tolist() == units


@pytest.mark.parametrize(
    ("request_", "code", "units"),
    [
        ("Fill the gaps with 0.", "sales['units'].fillna(0)", [1, 0, 3]),
        ("Please drop empty rows", "sales.dropna()", [1, 3]),
        ("Remove the rows under 2.", "sales[sales['units'] >= 2]", [3]),
        ("Drop the empty rows and count the rest.", "len(sales.dropna())", None),
        ("Drop the empty rows and show the rest.", "sales.dropna()", None),
        ("Drop the empty rows into a table called full.", "sales.dropna()", None),
        ("Which rows remain if we drop the empty ones", "sales.dropna()", None),
        ("Drop the empty units.", "sales['units'].dropna()", None),
        ("Replace the units under 2.", "sales[sales['units'] < 2]", None),
    ],
)
def test_a_changed_copy_is_kept_only_where_that_change_alone_was_ordered(request_, code, units):
    found = outcome(code, request_)["sales"]["units"]
    assert found.tolist() == units if units else found.isna().tolist() == [False, True, False]


def test_a_name_that_is_in_use_is_not_taken_over_unless_the_request_names_it():
    variables, code = {**SALES, "model": Variable("Ridge")}, "model = sales['units'].max()"
    assert finished(code, "Give the top.", variables).startswith(code.replace("model", "model_2"))
    assert finished(code, "Put the top in model.", variables).startswith(code)


@pytest.mark.parametrize(
    "code", ["sales['units'].dropna().mean()", "sales['units'].min() > sales['units'].max()", "n = len(sales)\nn + 1"]
)
def test_the_code_keeps_its_meaning_and_can_be_shown_to_the_model_again(code):
    namespace = outcome(code)
    assert (
        namespace["answer"] == eval(code.splitlines()[-1], namespace)
        and cell.as_written(finished(code)) == f"```python\n{code}\n```"
    )


@pytest.mark.parametrize("code", ["sales.plot()", "sales.to_csv('x')", "print(1)\nprint(2)", "sales.info()"])
def test_what_acts_or_prints_is_given_no_result(code):
    assert finished(code) == code


@pytest.mark.parametrize("code", ["df = pd.read_csv('data.csv')\nprint(df)", "print(", "# nothing"])
def test_unsound_code_is_refused(code):
    with pytest.raises(cell.UnsoundError):
        outcome(code)


def test_every_example_runs_on_its_table():
    labels = ["city", "car", "tipped", "branch", "team"]
    table = pd.DataFrame({label: ["a", "b", "c"] for label in labels}).assign(date=pd.Timestamp("2021-05-01"))
    table[["metres", "fee", "visitors", "league", "goals", "Ticket Price"]] = [[1] * 6, [2] * 6, [4] * 6]
    table["Staff Hours"] = 8
    others = {"orders": pd.DataFrame({"Item": [1], "Units": 2}), "items": pd.DataFrame({"Item": [1], "Colour": "red"})}
    for example in (*prompt._examples()["plain"], *prompt._examples()["typed"]):
        language, source = re.fullmatch(r"(?s)```(\w+)\n(.*)\n```", example["reply"]).groups()
        namespace = {"df": table.copy(), **others}
        exec(cell.of_query(source, ["df"], "answer", {}) if language == "sql" else finished(source, "", {}), namespace)
        assert "answer" in namespace


@pytest.mark.parametrize(("text", "is_shown"), [("Total the units.", False), ("What does this cell do?", True)])
def test_the_active_cell_is_shown_only_when_the_request_points(text, is_shown):
    note = f"<data>\nVariables: sales\n</data>\n\n<data>\n{prompts.SELECTED}\nplot(x)\n</data>"
    request = AskModel("", (Message("user", text, note),), (), variables=SALES)
    assert ("plot(x)" in prompt.Prompt(request).continuing("#").messages[-2].note) == is_shown


def test_an_import_that_nothing_uses_is_left_out():
    assert finished("import absent\nimport math\nmath.pi").startswith("import math\nanswer")


@pytest.mark.parametrize(
    ("question", "pandas_has_sides", "query_has_sides"),
    [
        ("Do the large ones sell more?", True, True),
        ("and is tea dearer than coffee", True, True),
        ("how much cheaper is tea than coffee?", True, False),
        ("is the mean higher than $3?", False, False),
        ("does the weather matter?", False, False),
        ("which is cheaper?", False, False),
        ("is any tea dearer than coffee?", False, False),
    ],
)
def test_only_a_comparison_of_two_sides_is_held_to_two_sides(question, pandas_has_sides, query_has_sides):
    assert ('"sales[sales["' in openings.of_pandas(question, ["sales"])) == pandas_has_sides
    assert ("), (SELECT" in openings.of_sql(question, ["sales"])[1]) == query_has_sides


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("sales['Units'].max()", 3),
        ("sales.sort_values(by=['UNITS'])[['_units']].iloc[0, 0]", 1),
        ("sales['Units'] = 7\nsales['Units'].max()", 7),
        ("sales.assign(Units=7)['Units'].max()", 7),
        ("{'Units': 5}.get('Units')", 5),
    ],
)
def test_a_misspelt_column_gets_the_tables_spelling_and_the_codes_own_names_keep_theirs(code, value):
    assert outcome(code)["answer"] == value


@pytest.mark.parametrize(
    ("code", "is_computed"),
    [
        ("x = 5 * 3", False),
        ("y = 5\nx = round(y / 3, 2)", False),
        ("x = len(df)\nx = 3", False),
        ("y = len(df)", False),
        ("x = len(df) * 3", True),
        ("x = 1\nx = x + len(df)", True),
        ("x = 0\nfor n in df.n:\n    x += n", True),
        ("x = 'low'\nif df.n.max() > 3:\n    x = 'high'", True),
        ("x, y = divmod(len(df), 2)", True),
        ("y = df.n.mean()\nx = y.round(2)", True),
    ],
)
def test_a_variable_is_computed_only_if_data_goes_into_it(code, is_computed):
    assert cell.computes(code, "x") == is_computed


@pytest.mark.parametrize("label", ["units", "Q1: units", "it's: units", "a\\': b\"", 2020])
def test_the_facts_of_a_column_are_told_whatever_its_name(label):
    table = pd.DataFrame({label: [17, 4242, 99], "other": "a"})
    variables = {"sales": Variable("pandas DataFrame", ((repr(label), "int64"), ("'other'", "str")))}
    note = f"<data>\nIn sales:\n{profile(table, '', 3000)}\n</data>"
    request = AskModel("", (Message("user", "Total it.", note),), (), variables=variables)
    assert re.search(r"17 to 4,?242", prompt.Prompt(request).continuing("#").messages[-2].note)
