"""Export, verify and rebuild."""

import nbclient
import nbformat

from ..support.scripted import run, say

SQL = 'query = """\nselect 1\nfrom t\n"""\nfrom math import (\n    floor,\n)\nfloor(scaled(frame).a.sum())'


def test_an_export_holds_the_cells_that_it_needs_and_runs_by_itself(kernel, model, tmp_path):
    (tmp_path / "a.csv").write_text("a\n1\n2\n")
    needed = [
        "import pandas as pd",
        "frame = pd.read_csv('a.csv'); alias = frame",
        "alias['a'] *= 10",
        "factor = 2\ndef scaled(f): return f * factor",
    ]
    for cell in ["frame = 'old'", *needed[:2], "unrelated = 1", "frame.head()", "frame['nope']", *needed[2:]]:
        kernel.run(cell)
    model.script(run("oops"), run(SQL), say("It is 60."), run("frame = None"), say("Gone."))
    kernel.run("%%agent\nAdd up.")
    kernel.run("%%agent\nRuin it.")
    kernel.run("%agent undo")
    assert kernel.run("%agent export out/report.ipynb").ok

    notebook = nbformat.read(tmp_path / "out/report.ipynb", 4)
    nbformat.validate(notebook)
    assert [cell.source for cell in notebook.cells[1:-1]] == [*needed, "> Add up.", SQL]
    nbclient.execute(notebook, cwd=tmp_path / "out", kernel_name="latest")
    assert notebook.cells[-2].outputs[0].data["text/plain"] == "60"

    assert kernel.run("%agent export out/report.ipynb").ok
    notebook.cells[-1].source = "My own conclusion."
    nbformat.write(notebook, tmp_path / "out/report.ipynb")
    assert "not ours to overwrite" in kernel.run("%agent export out/report.ipynb").text


def test_verify_names_what_differs_and_why_and_repeats_no_risk_unasked(kernel, model, tmp_path):
    kernel.run("base = 40")
    kernel.run("hidden = 1; oops")
    steps = ["base + 2", "import random; random.random()", "hidden + 1", "!echo x >> log.txt"]
    model.script(*map(run, steps), say("Done."))
    kernel.run("%%agent --allow-risky\nGo.")
    report = kernel.run("%agent verify").text
    for finding in ("with no seed", "hidden state", "Refused: it runs a shell command", "1 of 4 steps gave the same"):
        assert finding in report
    assert (tmp_path / "log.txt").read_text() == "x\n" and len(model.requests) == 5


def test_resume_offers_to_rebuild_with_no_model(start_kernel, model, tmp_path):
    first = start_kernel()
    first.run("base = 40")
    model.script(run("total = base + 2"), run("!echo x >> log.txt\nlogged = True"), say("Done."))
    first.run("%%agent --allow-risky\nGo.")
    second = start_kernel()
    assert "Still missing: logged" in second.run("%agent resume", answers=["y", "skip"]).text
    assert second.run("total").text == "42" and len(model.requests) == 3
    assert (tmp_path / "log.txt").read_text() == "x\n"
