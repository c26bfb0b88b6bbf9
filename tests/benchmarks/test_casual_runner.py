from benchmarks.casual.__main__ import main

from ..support.scripted import failure, run, say

QUESTIONS = """
[pets]
source = "pets.csv"
padded = ["kind"]
questions = [
    { ask = "how many cats", kinds = ["padded"], truth = "(df.kind == 'cat').sum()" },
    { ask = "and dogs?", kinds = ["follow-up"], truth = "(df.kind == 'dog').sum()" },
    { ask = "their weight?", kinds = ["follow-up"], truth = "df[df.kind == 'dog'].kg.mean()" },
]
"""


def test_answers_are_graded_and_only_a_model_that_never_replied_is_asked_again(server, tmp_path, capsys):
    (tmp_path / "pets.csv").write_text("kind,kg\ncat,4\ncat,5\ndog,31.25\n")
    (tmp_path / "pets.toml").write_text(QUESTIONS)
    arguments = ["--model", "scripted", "--base-url", server.url, "--questions", str(tmp_path / "pets.toml")]
    arguments += ["--results", str(tmp_path / "results.jsonl")]

    server.script(*[failure(401, "no")] * 3)
    main(arguments)
    assert "3 failed before the model replied" in capsys.readouterr().out

    server.script(
        run("cats = int((df.kind == ' cat').sum())"),
        say("There are {{cats}} cats."),
        run("dogs = int((df.kind.str.len() == 3).sum())"),
        say("There are {{dogs}} dogs."),
        *[say("They weigh 31.25 kg, and live for 14.37 years.")] * 2,
    )
    main(arguments)
    printed, asked = capsys.readouterr().out, len(server.requests)
    assert "pets-1: right, " in printed and "pets-2: wrong" in printed and "pets-3: right, with a warning" in printed
    assert "| all | 2 of 3 (67%) | 1 of 3 (33%) | 1 of 3 (33%) |" in printed and "| padded | 1 of 1" in printed
    assert "how many cats" in server.requests[-1].text and "outcomes" not in server.requests[-1].text

    main([*arguments, "--aside"])
    printed = capsys.readouterr().out
    assert "| all | 2 of 3" in printed and "pets-" not in printed and "padded" not in printed
    assert len(server.requests) == asked
