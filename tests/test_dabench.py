import json

import pytest

from benchmarks.dabench.__main__ import main
from benchmarks.dabench.questions import Question

from .support.scripted import run, say


def test_all_solvers_are_scored_and_a_second_run_asks_nothing(model, tmp_path, capsys):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables" / "pets.csv").write_text("legs\n2\n4\n")
    question = {"question": "Legs?", "constraints": "Add.", "format": "@legs[n]", "file_name": "pets.csv"}
    (tmp_path / "questions.jsonl").write_text(json.dumps({"id": 1, "level": "easy", **question}))
    (tmp_path / "labels.jsonl").write_text(json.dumps({"id": 1, "common_answers": [["legs", "6"]]}))
    model.script(
        run("import pandas as pd\nprint(pd.read_csv('data/pets.csv').legs.sum())"),
        say('{"legs": 6}'),
        say("```python\ndf.paws\n```"),
        say("```python\nprint(df.legs.max())\n```"),
        say('{"legs": 4}'),
        run("print(2 + 4)"),
        say("They have 6 legs."),
    )
    for _ in range(2):
        main([str(tmp_path), "--model", "scripted", "--results", str(tmp_path / "results.jsonl")])
        report = capsys.readouterr().out
        assert "| agent | easy | 1 of 1 (100%)" in report
        assert "| baseline | all | 0 of 1 (0%)" in report and "| 1 of 1 | 0 of 0 |\n| words | easy | 1 of 1" in report
    assert len(model.requests) == 7 and "AttributeError" in model.requests[3].last
    assert ["Legs?\nAdd.\n@legs[n]" in request.text for request in model.requests] == [True] * 5 + [False] * 2


@pytest.mark.parametrize(
    ("answer", "label", "is_right"),
    [("It is 1,204.567.", "1204.57", True), ("-0.5", "0.5", False), ("About 6.4", "6", False), ("Q6", "6", False)],
)
def test_an_answer_in_words_must_state_the_figure(answer, label, is_right):
    assert Question(1, "easy", None, "", "", ("x",), {"x": label}).is_answered_by(answer) is is_right
