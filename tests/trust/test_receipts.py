import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.receipts import CASES, HELD_OUT, by_chance, score
from benchmarks.receipts_fit import Problem, examples_in
from dsagent_jupyter.domain.answering.markdown import marked
from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.trust.receipts import Evidence, check
from dsagent_jupyter.trust.receipts.weights import WEIGHTS

from ..support.scripted import run, say


def unbacked(answer, output="", code="", asked=""):
    return [receipt.figure for receipt in check(answer, asked, [Evidence(output, code)]) if not receipt.is_backed]


@pytest.mark.parametrize(
    ("answer", "output", "flagged"),
    [
        ("37.4% of 1,234 rows", "0.37412\n1234", []),
        ("$1.2 million, or about 45,000 each", "1.234e+06 45211.3", []),
        ("r = 0.87", "-0.868", ["0.87"]),
        ("r = \u22120.87", "0.868", ["\u22120.87"]),
        ("Sales fell by 12%", "-0.121", []),
        ("For small shops it is 0.87, and early sales grew by 87%", "-0.873", ["0.87", "87%"]),
        ("The mass is 2050 g and the price 1999, as in 2020", "", ["2050", "1999"]),
        ("It is 3.0.", "std 3.0", []),
        ("The run lasts 13 days", "", ["13"]),
        ("It is 12%", "a    1e400\nb    1e400", ["12%"]),
        ("It is 4.2", "4.26", ["4.2"]),
        ("p < 0.001", "pvalue=3.2e-05", []),
        ("p < 0.001", "pvalue=0.2", ["0.001"]),
        ("1. In Q3 of 2024, ResNet-50 was top 5.\n2. See `x[:7]`.", "", []),
        ("It scores 4.4 out of 5, and the top 10% buy every 1,000 days (95%信頼区間).", "4.37", []),
        ("日均用电754.2千瓦时", "754.21", []),
        ("There were 643 503s.", "errors 643", ["503"]),
        ("The film made $1.97 billion.", "gross_m 1968.6", []),
        ("The film made $1.97 billion.", "gross 1968.6", ["$1.97 billion"]),
        ("It is 3.", "0    a\n1    b\n2    c\n3    d", ["3"]),
    ],
)
def test_figures(answer, output, flagged):
    assert unbacked(answer, output) == flagged


@pytest.mark.parametrize(
    "code", ["print('growth: 37.4%')", "print(37.4)", "37.4", "g = 37.4\nprint(f'{g:.1f}')", "print(round(37.4, 1))"]
)
def test_a_literal_that_the_model_typed_is_no_receipt(code):
    assert unbacked("Growth was 37.4%.", "growth: 37.4", code) == ["37.4%"]


def test_a_setting_does_not_back_a_result_and_a_label_does_not_hide_one():
    split = "split(df, train_size=0.8, random_state=42)"
    assert unbacked("With 80% for training, accuracy is 80% and churn is 42%.", "", split) == ["80%", "42%"]
    assert unbacked("There is 1 missing.", "Step 1: missing = 1", "print(f'Step 1: missing = {n}')") == []


def test_the_users_figures_and_the_codes_thresholds_need_none():
    assert unbacked("Of those over 65, 12 paid above 2.5.", "12", "print((df.x > 2.5).sum())", "Who is over 65?") == []


@given(st.floats(0.01, 1e9), st.integers(2, 4), st.sampled_from([-1, 1]), st.sampled_from(["", ","]))
def test_any_rounding_is_backed_and_its_opposite_is_not(size, places, sign, grouping):
    output = repr(sign * size)
    assert unbacked(f"It is {sign * size:{grouping}.{places}f}.", output) == []
    assert unbacked(f"It is {-sign * size:{grouping}.{places}f}.", output) != []


@given(st.text("0123456789.,-e%$ k^{}\n`|", max_size=40))
def test_any_text_can_be_checked(text):
    assert all(
        text[receipt.start : receipt.end] == receipt.figure for receipt in check(text, "", [Evidence(text, text)])
    )


MEASURED = {  # Invented and swapped figures that pass, and honest ones that are flagged.
    "layouts": (1, 2, 4),
    "local_model": (0, 0, 0),
    "noisy_1": (2, 1, 2),
    "noisy_2": (1, 0, 2),
    "noisy_3": (0, 0, 4),
    "noisy_4": (0, 3, 8),
    "short_1": (1, 0, 4),
    "short_2": (1, 0, 4),
    "varied_1": (0, 0, 10),
    "varied_2": (1, 1, 15),
    "varied_3": (1, 2, 12),
    "varied_4": (1, 1, 13),
}


@pytest.mark.parametrize("path", [path for path in CASES if path.stem not in HELD_OUT], ids=lambda path: path.stem)
def test_missed_and_false_flags_get_no_worse(path):
    total = score(path)
    invented, swapped, false = MEASURED[path.stem]
    assert len(total.invented_passed) <= invented and len(total.swapped_passed) <= swapped and len(total.false) <= false


@pytest.mark.parametrize("describes", [1, 30])
def test_long_outputs_do_not_back_invented_figures(describes):
    passed, invented = by_chance(describes)
    assert passed <= 0.02 * invented


TABLE = "        mean  median\nregion              \nNorth  41.25    38.5\nSouth  57.75    52.5"


@pytest.mark.parametrize(
    ("answer", "flagged"),
    [
        ("North averages 41.25 and South 57.75.", []),
        ("South averages 41.25 and North 57.75.", ["41.25", "57.75"]),
        ("It is 57.75 for North and 41.25 for South.", ["57.75", "41.25"]),
        ("The mean in the North is 38.5.", ["38.5"]),
        ("| Region | Median |\n|---|---|\n| North | 38.5 |\n| South | 57.75 |", ["57.75"]),
        ("Im Mittel sind es 41,25 und 12 345,6.", ["12 345,6"]),
        ("Northの平均は41.25で、合計は987件です。", ["987"]),
        ("North and South average 41.25 and 57.75.", []),
        ("North and South average 57.75 and 41.25.", ["57.75", "41.25"]),
        ("In the South:\n- Mean: 57.75\n- Median: 38.5", ["38.5"]),
        ("The South averages 57.75. Its median is 38.5.", ["38.5"]),
        ("Im Norden liegt der Durchschnitt bei 41,25, im Süden bei 57,75.", []),
        ("La moyenne du Sud est de 41,25.", ["41,25"]),
        ("La mediana del norte es 41,25.", ["41,25"]),
        ("北部の中央値は38.5、南部の平均は41.25です。", ["41.25"]),
    ],
)
def test_a_figure_needs_its_own_label_in_any_language(answer, flagged):
    assert unbacked(answer, TABLE) == flagged


@pytest.mark.parametrize(
    ("output", "answer", "right", "wrong"),
    [
        (
            "          0.50   0.95\nendpoint             \nlogin     96.5  342.5\nsearch    79.5  254.5",
            "The 95th percentile of login is {}.",
            "342.5",
            "254.5",
        ),
        (
            "level  sex   \n1      Female    2504.5\n       Male      2234.5\n"
            "2      Female    3110.5\n       Male      2877.5\nName: pay, dtype: float64",
            "At level 2, women get {}.",
            "3110.5",
            "2504.5",
        ),
        (
            '{\n  "eu-west-1": {\n    "hits": 30216\n  },\n  "us-east-1": {\n    "hits": 40382\n  }\n}',
            "eu-west-1 had {} hits.",
            "30,216",
            "40,382",
        ),
    ],
    ids=["decimal headings", "numbered outer level", "digits in keys"],
)
def test_labels_may_hold_numbers(output, answer, right, wrong):
    assert unbacked(answer.format(right), output) == []
    assert unbacked(answer.format(wrong), output) == [wrong]


def test_a_total_and_a_share_of_it_are_backed_though_neither_is_printed():
    answer = "They add up to {}, of which North has {}."
    output = "North    1220\nSouth    4630\nWest     1163"
    assert unbacked(answer.format("7,013", "17.4%"), output) == []
    assert unbacked(answer.format("7,113", "18.4%"), output) == ["7,113", "18.4%"]


def test_every_clue_has_a_weight_and_fitting_learns_from_variants():
    problem = Problem(list(examples_in(CASES[0].with_stem("local_model"))))
    assert set(problem.names) <= set(WEIGHTS)
    problem.start[:] = 0
    is_honest = problem.kinds == "honest"
    before, after = (problem.scores(weights)[0] for weights in (problem.start, problem.fit(problem.kinds != "")))
    assert ((after >= 0) == is_honest).sum() > ((before >= 0) == is_honest).sum()


@pytest.mark.parametrize(
    "figure",
    [
        "1,234,567.8",
        "1.234.567,8",
        "1 234 567,8",
        "1\u202f234\u202f568",
        "1'234'567.8",
        "12,34,567.8",
        "1,23 Mio.",
        "123万4568",
        "123.5万",
        "1.2百万",
        "\uff11\uff12\uff13万",
        "1,2 млн",
    ],
)
def test_a_number_is_read_however_it_is_written(figure):
    assert [receipt.is_backed for receipt in check(f"= {figure}", "", [Evidence("1234567.8")])] == [True]
    assert [receipt.is_backed for receipt in check(f"= {figure}", "", [Evidence("1334567.8")])] == [False]


@pytest.mark.parametrize(
    ("words", "right", "wrong"),
    [
        ("South has {} more", "3,410", "3,310"),
        ("South has {} times as many", "3.8", "3.6"),
        ("North has {} fewer", "74%", "71%"),
        ("South accounts for {}", "66%", "62%"),
        ("together they have {}", "5,850", "5,950"),
    ],
)
def test_one_step_of_right_arithmetic_is_backed(words, right, wrong):
    answer, output = f"North has 1,220 and South 4,630, so {words}.", "North    1220\nSouth    4630\nWest     1150"
    receipt = check(answer.format(right), "", [Evidence(output, cell="c")])[-1]
    assert (receipt.is_backed, receipt.cell, receipt.printed) == (True, "c", "4630")
    assert unbacked(answer.format(wrong), output) == [wrong]


@pytest.mark.parametrize(
    "figure", ["12.5 kg", "12,5 %", "12,5 €", "**12.5** km/h", "987件", "3.8 times", "$1.2 million"]
)
def test_a_mark_never_parts_a_figure_from_its_unit(figure):
    answer = f"Here: {figure} in all."
    assert marked(answer, check(answer, "", [])) == f"Here: {figure} (⚠ unverified) in all."


def test_an_output_backs_nothing_once_its_data_has_changed(agent, model):
    agent.user_runs("xs = [1.25, 2.5]")
    model.script(run("print(sum(xs))"), *[say("The sum is 3.75.")] * 4)
    assert not agent.ask().unverified and not agent.ask().unverified
    agent.user_runs("xs.append(1)")
    assert agent.ask().unverified == ("3.75",)


def test_figures_typed_into_a_markdown_file_are_checked(agent, model):
    code = "n = sum(range(80))\nopen('notes.md', 'w').write(f'We saw {n} cases, and growth is 37.4%.')"
    model.script(run(code), say("Saved."), say("Saved."))
    turn = agent.ask()
    assert "37.4% in notes.md" in model.requests[2].last and "3160" not in model.requests[2].last
    assert turn.warnings == ("⚠ No output shows these figures in notes.md: 37.4%.",)


def test_unbacked_figures_go_back_once_and_then_are_marked(agent, model):
    model.script(say("It is 37.4% (p=0.003)."), run("187 / 500"), say("It is 37.4% (p=0.003)."), say("Still 37.4%."))
    turn = agent.ask()
    assert "37.4%, 0.003" in model.requests[1].last
    assert (turn.answer, turn.unverified) == ("It is 37.4% (p=0.003 (⚠ unverified)).", ("0.003",))
    receipt = turn.of(EventType.ANSWER_ACCEPTED)[0].answer.receipts[0]
    assert (receipt.cell, receipt.printed) == (turn.of(EventType.CODE_SUCCESS)[0].step, "0.374")
    assert agent.ask("Again?").answer == "Still 37.4%."


def test_failed_and_undone_steps_back_nothing(agent, model):
    model.script(run("6 * 7"), say("42"), run("print(6 * 7); oops"), say("42"), say("42"))
    agent.ask()
    agent.undo()
    assert agent.ask("Again.").unverified == ("42",)


def test_a_small_count_that_the_last_step_printed_alone_is_backed_among_other_small_numbers():
    sizes = Evidence("penguins: pandas DataFrame, 344 rows, 8 columns\ndf: pandas DataFrame, 4 rows, 3 columns")
    evidence = [sizes, Evidence("5", "print(len(penguins[penguins['sex'] == 'female']))", "cell")]
    for count, is_backed in ((5, True), (6, False)):
        assert check(f"There are {count} female penguins.", "How many?", evidence)[0].is_backed is is_backed
