import pytest

from dsagent_jupyter.agent import prompts
from dsagent_jupyter.data.variables import describe
from dsagent_jupyter.domain.execution import Variable
from dsagent_jupyter.domain.messages import Message
from dsagent_jupyter.models.small_model import drafts, faithful, oversights
from dsagent_jupyter.models.small_model.earlier_turns import without_selection

SALES = {"sales": Variable("pandas DataFrame", (("'units'", "float64"),))}
MEASURES = tuple((repr(label), "float64") for label in ("mass_g", "bill_length_mm", "wing_length_mm", "EggCount"))
BIRDS = {"birds": Variable("pandas DataFrame", (*MEASURES, ("'colony'", "str"), ("'sex'", "str")))}
COUNTS = "island\nBiscoe   168\nDream    124\nName: species, dtype: int64"


def outcome(code, request="What is the mean?", out=None):
    import pandas as pd

    namespace = {"sales": pd.DataFrame({"units": [1.0, None, 3.0]})}
    exec(drafts.finished(code, SALES, request, out), namespace)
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


def test_a_name_that_is_in_use_is_not_taken_over_unless_the_request_names_it():
    variables = {**SALES, "model": Variable("Ridge")}
    code = "model = sales['units'].max()\nprint(model)"
    assert drafts.finished(code, variables, "Drop gaps, give the top.", None) == code.replace("model", "model_2")
    assert drafts.finished(code, variables, "Put the top in model.", None) == code
    assert drafts.finished("print(model.alpha)", variables, "Show its alpha.", None) == "print(model.alpha)"


@pytest.mark.parametrize(
    ("request_text", "code", "noticed"),
    [
        ("Correlate mass with bill length.", "birds['mass_g'].corr(birds['wing_length_mm'])", "use 'bill_length_mm'"),
        ("Correlate mass with bill length.", "birds['mass_g'].corr(birds['bill_length_mm'])", None),
        ("Correlate mass with bill length.", "birds.corr()", None),
        ("Which colonies have most mass?", "birds['mass_g'].max()", "use 'colony'"),
        ("Top egg count?", "birds['mass_g'].max()", "use 'EggCount'"),
        ("Total mass in 2008?", "birds['mass_g'].sum()", "use 2008"),
        ("How many have a mass over 9?", "(birds['mass_g'] >= 10).sum()", None),
        ("How many have a mass over 90?", "(birds['mass_g'] > 50).sum()", "use 90"),
        ("Is over 5% of the mass above 1,000 or under 2.5, as on 2008-01-02?", "birds['mass_g']", None),
        ("Mass of each sex?", "birds.groupby(['colony', 'sex'])['mass_g'].max()", "groups by 'colony'"),
        ("Mass of each sex and site?", "birds.groupby(['colony', 'sex'])['mass_g'].max()", None),
        ("Mass of each sex?", "birds[birds['sex'] != 'f']['mass_g'].max()", "split the rows"),
        ("Show the five heaviest.", "birds[birds['mass_g'] > 50]", "rank"),
        ("Is mass correlated with sex?", "birds.groupby('sex')['mass_g'].mean()", "no correlation"),
        ("How many are there?", "birds['sex'].sum()", "not numeric"),
        ("Split it by sex too.", "birds.groupby(['colony', 'sex'])['mass_g'].max()", None),
    ],
)
def test_code_that_answers_another_question_is_noticed(request_text, code, noticed):
    assert [noticed in found for found in oversights.of(code, request_text, BIRDS)] == [True] * bool(noticed)


def test_a_matrix_is_narrowed_to_the_two_columns_that_were_asked_about():
    matrix = "print(birds.corr(method='spearman', numeric_only=True))"
    pair = "print(birds['bill_length_mm'].corr(birds['mass_g'], method='spearman'))"
    assert oversights.narrowed(matrix, "Is mass related to bill length?", BIRDS) == pair
    for request in (
        "Correlate mass and bill length with all others.",
        "Correlate mass and sex.",
        "Correlate mass.",
        "Correlate mass, bill length and wings.",
    ):
        assert oversights.narrowed(matrix, request, BIRDS) == matrix


def test_a_sentence_rounds_a_long_figure():
    grammar = faithful.grammar("0.8712017673060115 and 0.000001234567891")
    assert '"0.8712"' in grammar and "0.87120" not in grammar and '"0.000001234567891"' in grammar


def test_the_result_is_left_in_the_variable_asked_for():
    assert outcome("print('Mean:', sales['units'].mean())", out="result")["result"] == 2


@pytest.mark.parametrize("code", ["df = pd.read_csv('data.csv')\nprint(df)", "print(", "# nothing"])
def test_unsound_code_is_refused(code):
    with pytest.raises(drafts.UnsoundError):
        outcome(code)


@pytest.mark.parametrize(
    ("answer", "output", "agrees"),
    [
        ("The correlation is -0.87.", "-0.868", True),
        ("The correlation is 0.868.", "-0.868", False),
        ("The count is [species_count].", "29", False),
        ("The mean is 2.00.", "nan", False),
        ("Biscoe and Dream have 168 and 124, respectively.", COUNTS, True),
        ("Dream and Biscoe have 168 and 124, respectively.", COUNTS, False),
        ("There are 168 Adelie and 124 Gentoo.", COUNTS, False),
    ],
)
def test_an_answer_must_agree_with_the_output(answer, output, agrees):
    assert faithful.agrees(answer, "How many?", output) is agrees


def test_only_rows_with_one_label_each_are_put_into_words():
    import pandas as pd

    birds = pd.DataFrame({"kind": list("aabb"), "sex": list("fmfm"), "mass": [1.5, 2.5, 3.5, 4.5]})
    by_two = birds.groupby(["kind", "sex"])["mass"].max()
    assert all(faithful.is_table(str(shown)) for shown in (by_two, by_two.reset_index(), birds.describe().assign(b=1)))
    assert not any(faithful.is_table(str(shown)) for shown in (COUNTS, birds.head(1), "4.5\n12", "r2: 0.5\nmse: 3"))


def test_a_sentence_names_no_currency_that_was_not_shown():
    assert "[^0-9`\\n$£¥]" in faithful.grammar("Give the total in €.\n12")


def test_the_output_stands_in_for_an_answer_that_does_not_agree():
    assert faithful.as_answer(COUNTS) == "- Biscoe: 168\n- Dream: 124"
    assert faithful.as_answer("   a  b\nx  1  2\ny  3  4").startswith("```text")


@pytest.mark.parametrize(
    ("slip", "request_text", "value"),
    [
        ("x = shop['unit_price'].max()", "", 9),
        ("x = shop['day'].dt.month.max()", "", 4),
        ("shop['day'] = shop['sold'] * pd.Timedelta('1D')\nx = shop['day'].dt.days.max()", "", 8),
        ("x = mean_squared_error([0, 0, 0], [1, 0, 0]).round(2)", "", 0.33),
        ("x = (shop['sold'] > middle).sum()\nmiddle = shop['sold'].mean()", "", 2),
        ("X = shop[['Unit Price', 'sold']]\ntrain_test_split(X, shop['sold'])\nx = X.shape[1]", "", 1),
        ("df = df[df['sold'] < 8]\nx = df['sold'].max()", "", 4),
        ("df = shop.head(2)\nx = df['sold'].max() + len(shop)", "", 5),
        ("x = shop.groupby('Kind')['Unit Prize'].sum()['a']", "", 3),
        ("shop['Sold'] = 1\nx = shop['sold'].sum() + shop['Sold'].sum()", "", 17),
        ("def skew(values): return 5\nx = skew(shop['sold'])", "", 5),
        ("x = len(shop.dropna()['sold'])", "Drop the rows with missing values.", 3),
        ("x = len(shop[shop['sold'] == '4'])", "", 1),
        ("x = shop['sold'].str.replace(',', '').sum()", "", 13),
        ("x = len(shop.dropna()['sold'])", "", 4),
        ("x = len(shop.dropna()['sold'])", "Skip rows with a gap in any column.", 3),
        ("shop['Unit Price'].fillna(8, inplace=True)\nx = shop['Unit Price'].sum()", "Fill the gap.", 20),
        ("x = pearsonr(shop['sold'], shop['Unit Price'].dropna())[0]", "", 1),
        ("x = shop.corr('sold', 'Unit Price', method='pearson')", "", 1),
        ("x = shop.corr().iloc[0, 1]", "", 1),
        ("x = (zscore(shop['Unit Price']) > 1).sum()", "", 1),
        ("x = shop['sold'].var()", "Give the population variance.", 38.75 / 4),
        ("x = shop['sold'].var()", "Give the variance of the population.", 38.75 / 3),
        ("x = mean_squared_error([0, 0], [3, 3], squared=False)", "", 3),
    ],
)
def test_a_usual_slip_is_mended(slip, request_text, value):
    import pandas as pd

    shop = pd.DataFrame({"kind": list("aabb"), "Unit Price": [1, 2, 9, None], "sold": [0, 1, 8, 4]})
    shop["day"] = [f"2024-0{month}-15" for month in (1, 2, 3, 4)]
    namespace = {"shop": shop}
    exec(drafts.finished(slip, {"shop": describe(shop)}, request_text, None), namespace)
    assert namespace["x"] == pytest.approx(value)


def test_an_assignment_is_not_moved_above_a_change_to_what_it_reads():
    with pytest.raises(NameError):
        outcome("gap = 9 - middle\nsales['units'] = 0\nmiddle = sales['units'].mean()")


def test_a_label_of_another_year_is_not_taken_for_a_slip():
    sales = {"sales": Variable("pandas DataFrame", (("'revenue_2020'", "float64"),))}
    assert "revenue_2021" in drafts.finished("sales['revenue_2021'].sum()", sales, "", None)


def test_the_active_cell_is_shown_only_when_the_request_points():
    note = f"<data>\nVariables</data>\n\n<data>\n{prompts.SELECTED} Cell 1: heavy\n</data>"
    shown = [without_selection(Message("user", text, note)) for text in ("How many are female?", "Plot this.")]
    assert ["heavy" in text for text in shown] == [False, True] and all("Variables" in text for text in shown)
