import ast
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.casual.grading import Comparison, Labels, Number, YesOrNo
from benchmarks.casual.questions import ASIDE, DEVELOPMENT, KINDS

DAYS = {"Thur": ["Thursday"], "Sat": ["Saturday"], "Sun": ["Sunday"], "Fri": ["Friday"], "Mon": ["Monday"]}
# A truth, its question, right answers, wrong answers.
CASES = [
    (
        Number([2.8334483]),
        "what do women tip",
        ["Women tip **$2.83** on average.", "About 2.8.", "## Top 1\n\nOf 87 women, the mean is 2.833448."],
        [
            *("It is 2.84.", "It is 3.", "It is -2.83.", "It is 2.83%.", "", "```\nprint(2.83)\n```"),
            "sex\nFemale    2.833448\nMale      3.089618\nName: tip, dtype: float64",
            "Here:\n\n| sex | tip |\n|---|---|\n| Female | 2.83 |\n| Male | 3.09 |",
            "- Thur: 2.5\n- Fri: 2.83\n- Sat: 3.1",
            "The tips are 1.5, 2.0, 2.83, 3.5 and 4.0.",
            "It is {'Female': 2.83, 'Male': 3.09}.",
            "It is 3.09.\n\nComputed from 2.83 and others.",
            "The attempts did not agree. They gave 2.83 and 3.09.",
        ],
    ),
    (
        Number([4867]),
        "how many in 2017",
        ["4,867", "In 2017:\n\nThere were 4867.0.", "About 4,900.", "4.9K", "⚠ join: 12 rows were lost.\n\n4867."],
        ["4,900", "4,868", "14867", "A4867", "4867.5"],
    ),
    (Number([2]), "how many", ["Two people were.", "2 of 98"], ["Twelve.", "There were 0."]),
    (Number([49481550]), "how much", ["$49.5 million", "49.48M", "4.948155e+07"], ["49.5", "$49.4 million"]),
    (
        Number([0.1414], "share"),
        "what share",
        ["14%", "14.1 percent", "0.14", "707 of 5,000 (14.14%)"],
        ["0.14%", "707"],
    ),
    (Number([4679.7], "g"), "weight", ["4,680 g", "4.68 kg", "4679.7 on average"], ["4679.7 pounds", "4680 mm"]),
    (Number([6.58], either_sign=True), "gap", ["-6.58", "6.6 more"], ["6.5"]),
    (Number([166.2, 164.6]), "price", ["$166", "$165"], ["$167"]),
    (
        Labels(["Sat"], DAYS),
        "which day brings in the most?",
        [
            *("Sat", "**Saturday**, with $1,778. Sunday follows.", "Saturdays bring in the most, ahead of Sundays."),
            "Friday is lowest, and Saturday is highest.",
            "Sunday has 1,627 and Saturday 1,778, so Saturday earns the most.",
        ],
        [
            *("Sunday brings in the most, ahead of Saturday.", "We sat down.", "Sat, Sun, Thur and Fri."),
            "day\nSat    1778.40\nSun    1627.16",
            "Sat has 1778 and Sun has 1627.",
        ],
    ),
    (
        Labels(["7"], {"7": ["July"], "5": ["May"]}),
        "worst month",
        ["It may be July.", "Month 7, at 20.5."],
        ["May, at 7.5."],
    ),
    (
        Labels(["Good_Cut"], {"Good_Cut": [], "Very_Good_Cut": []}),
        "which",
        ["A good cut.", "`Good_Cut`"],
        ["A very good cut."],
    ),
    (
        Labels(["Sat", "Sun"], DAYS),
        "top two days",
        ["Saturday and Sunday.", "1. Sat\n2. Sun", "Sunday and Saturday, with Friday next."],
        ["Saturday.", "Saturday and Friday, then Sunday.", "Sat 4\nSun 3\nFri 2\nMon 1"],
    ),
    (
        Comparison((20.756, 19.188), [["smoker"], ["non-smoker"]]),
        "do smokers pay more?",
        [
            *("Yes.", "Yes, slightly: $20.76 against $19.19.", "Smokers pay more than non-smokers."),
            *("Non-smokers pay less.", "Smokers average 20.76 and non-smokers 19.19."),
            "Non-smokers average 19.19 vs. 20.76, so smokers have higher bills.",
            "Yes, smokers pay more than those who do not smoke.",
        ],
        [
            *("No.", "No, they don't.", "Non-smokers pay more.", "Smokers do not pay more.", "do smokers pay more?"),
            *("Yes, smokers pay less than non-smokers.", "Smokers pay 20.76.", ""),
            "Smokers average 19.19 and non-smokers 20.76.",
            "smoker\nNo     19.188\nYes    20.756",
        ],
    ),
    (
        Comparison((3000, 2700), [["smoker"], ["non-smoker"]]),
        "do smokers have lighter babies?",
        ["No, smokers have heavier babies.", "Smokers don't have lighter babies.", "False"],
        ["Yes.", "Smokers' babies are lighter."],
    ),
    (
        YesOrNo(False),
        "any goats?",
        ["No.", "There are no goats.", "There are 0 goats."],
        ["Yes, one.", "There are 3.", ""],
    ),
    (YesOrNo(True), "any goats?", ["Yes, but not many.", "There are 3."], ["None.", "I could not tell."]),
]


@pytest.mark.parametrize(
    ("truth", "question", "answer", "is_right"),
    [(truth, question, a, a in right) for truth, question, right, wrong in CASES for a in (*right, *wrong)],
)
def test_an_answer_is_graded(truth, question, answer, is_right):
    assert truth.is_told_by(answer, question) is is_right


@given(st.floats(20, 1e9), st.integers(0, 4))
def test_a_rounding_is_right_and_two_steps_further_is_wrong(value, places):
    truth = Number([value])
    assert truth.is_told_by(f"It is {value:,.{places}f}.", "")
    assert not truth.is_told_by(f"It is {value * 1.001 + 2 * 10**-places:,.{places}f}.", "")


def test_a_third_of_the_tables_is_aside_and_both_parts_cover_every_kind():
    development, aside = (tomllib.loads(path.read_text(encoding="utf-8")) for path in (DEVELOPMENT, ASIDE))
    tables = [*development.values(), *aside.values()]
    assert len({table["source"] for table in tables}) == len(tables) == 3 * len(aside) >= 15
    assert sum(len(table["questions"]) for table in tables) >= 150
    assert all(table["credit"] and "follow-up" not in table["questions"][0]["kinds"] for table in tables)
    for part in (development, aside):
        questions = [question for table in part.values() for question in table["questions"]]
        assert {kind for question in questions for kind in question["kinds"]} | {"plain"} == set(KINDS)
        assert all("'df'" in ast.dump(ast.parse(question["truth"], mode="eval")) for question in questions)
