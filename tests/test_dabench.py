import json

from benchmarks.dabench.__main__ import main

from .support.scripted import run, say


def test_both_solvers_are_scored_and_a_second_run_asks_nothing(model, tmp_path, capsys):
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
    )
    for _ in range(2):
        main([str(tmp_path), "--model", "scripted", "--results", str(tmp_path / "results.jsonl")])
        report = capsys.readouterr().out
        assert "| agent | easy | 1 of 1 (100%)" in report
        assert "| baseline | all | 0 of 1 (0%)" in report and report.endswith("| 1 of 1 | 0 of 0 |\n")
    assert len(model.requests) == 5 and "AttributeError" in model.requests[3].last
    assert all("Legs?\nAdd.\n@legs[n]" in request.text for request in model.requests)
