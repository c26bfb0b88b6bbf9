"""Changing the user's cells, on a real kernel: one review, one undo, and the user's newer text wins."""

import base64
import io
import json

import pytest
from PIL import Image

from ..support.screen import Screen
from ..support.scripted import Held, call, failure, run, say

LOAD = "import pandas as pd\ndf = pd.DataFrame({'a': [100, 25]})"
TOTAL = "int(df.a.sum())"


@pytest.fixture
def kernel(reused_kernel):
    return reused_kernel


def edits(*changes, **more):
    return call("edit_notebook", {"changes": list(changes), **more})


def op(name, cell=None, after=None, **fields):
    ids = {"cell": getattr(cell, "id", cell), "after": getattr(after, "id", after)}
    return {"op": name, **{key: value and value[:8] for key, value in ids.items()}, **fields}


def ran(kernel, *sources):
    notebook = Screen(kernel, *sources)
    assert notebook.run_all()
    return notebook


def test_a_set_of_changes_is_reviewed_once_and_one_undo_takes_it_back(kernel, model):
    notebook = ran(kernel, "a = 1", "print('dead')", "b = a + 1", "c = 0")
    a, dead, b, c = before = list(notebook.cells)
    sources = notebook.sources
    changes = edits(
        op("insert", "title", "top", source="# Sums ![x](http://127.0.0.1:1/x.png)", type="markdown"),
        op("move", c, "title"),
        op("delete", dead),
        op("replace", b, old="+ 1", new="+ 2"),
        op("replace", b, old="b =", new="b = 10 *"),
        op("insert", "show", b, source="d = b * 2; print(d)"),
        op("run", "show"),
        op("run", b),
    )
    model.script(changes, say("Changed."))
    assert not notebook.ask("Rework it.") and notebook.gates == ["Make 7 changes to your notebook?"]
    assert notebook.sources[1:] == ["c = 0", "a = 1", "b = 10 * a + 2", "d = b * 2; print(d)"]
    assert (
        "![x](" not in notebook.sources[0] and notebook.cells[-1].output == "24\n" and "24" in model.requests[-1].last
    )
    assert not notebook.stale_reasons() and "The user " + "changed" not in model.requests[-1].text
    assert len(json.dumps(model.requests[0].body)) < 6000

    assert (
        not notebook.undo() and notebook.sources == sources and [c.id for c in notebook.cells] == [c.id for c in before]
    )
    assert notebook.value("(b, 'd' in dir())") == "(2, False)" and notebook.cells[1].output == "dead\n"
    assert list(notebook.stale_reasons()) == [b.id]

    notebook.declined = (0, 3)
    model.script(changes, say("Changed."))
    notebook.ask("Rework it.")
    assert notebook.sources == ["c = 0", "a = 1", "b = a + 1", "d = b * 2; print(d)"]
    assert "The user left out" in model.requests[-1].last and a in notebook.cells


def test_the_users_newer_text_wins_and_then_no_part_of_the_set_is_made(kernel, model):
    notebook = ran(kernel, "a = 1", "b = 2")
    a, b = notebook.cells
    model.script(edits(op("delete", a), op("replace", b, source="a = 1\nb = 2")), say("Left alone."))
    notebook.at_gate = lambda: notebook.set_source(-1, "b = 3")
    notebook.ask("Merge them.")
    assert notebook.sources[:2] == ["a = 1", "b = 3"] and "their text stands" in model.requests[-1].text

    wrong = [op("delete", "nowhere"), op("move", a), op("replace", a, old="9", new="8"), op("insert")]
    wrong += [op("replace", a, source="a = '[redacted]'"), {"op": "explode"}]
    model.script(*map(edits, wrong), say("I could not."))
    notebook.ask("Try.")
    assert len(notebook.gates) == 1 and notebook.sources[:2] == ["a = 1", "b = 3"]


@pytest.mark.parametrize("meanwhile", ["nothing", "run all"])
def test_a_cell_never_runs_on_its_own_result_and_undo_finds_its_earlier_one(kernel, model, meanwhile):
    notebook = ran(kernel, LOAD, "other = 1", "df['a'] *= 2")
    model.script(edits(op("replace", notebook.cells[2], old="2", new="3"), op("run", notebook.cells[2])), say("Done."))
    notebook.ask("Triple it instead.")
    assert [change["title"] for change in notebook.last_gate["changes"]][1:] == [
        "Run `df = pd.DataFrame({'a': [100, 25]})`",
        "Run `df['a'] *= 3`",
    ]
    assert notebook.value(TOTAL) == "375" and not notebook.stale_reasons()
    assert meanwhile == "nothing" or notebook.run_all()
    assert not notebook.undo() and notebook.value(TOTAL) == "250" and notebook.sources[2] == "df['a'] *= 2"


def test_fix_changes_the_cell_runs_it_with_rollback_and_guard_and_names_what_went_stale(kernel, model, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    notebook = ran(kernel, LOAD, "df['b'] = df.a * 2", "print(df.b.sum())")
    notebook.set_source(1, "df['b'] = df.A * 3")
    assert not notebook.run_cell(1)
    cell = notebook.cells[1]
    about = {"id": cell.id, "source": cell.source, "output": cell.output}
    tries = ["df['b'] = 0; open('mine.txt', 'w')", "df['b'] = df.a * 3"]
    notebook.at_gate = lambda: setattr(
        notebook, "decision", "skip" if notebook.last_gate["kind"] == "risk" else "approve"
    )
    model.script(*(edits(op("replace", cell, source=source)) for source in tries), say("It was the capital."))
    notebook.ask("", about=about)
    assert f"That is cell {cell.id[:8]}" in model.requests[0].last and (tmp_path / "mine.txt").read_text() == "mine"
    assert notebook.sources == [LOAD, tries[1], "print(df.b.sum())"] and notebook.value("int(df.b.sum())") == "375"
    assert notebook.entries[0]["about"] == [{"cell": cell.id, "label": "df['b'] = df.A * 3"}]
    assert "leaves 1 cell stale" in notebook.notes()[-1] and list(notebook.stale_reasons()) == [notebook.cells[2].id]


def test_pointing_shows_the_model_cells_selections_plots_and_charts(kernel, model):
    notebook = ran(kernel, "plot()  if 0 else 0", "chart = 'Oslo'", "last = 1")
    plot, chart, _ = notebook.cells
    Image.new("RGB", (4, 4)).save(png := io.BytesIO(), "PNG")
    plot.bundles, chart.count = [{"image/png": base64.b64encode(png.getvalue()).decode()}], 7
    chart.bundles = [{"application/vnd.plotly.v1+json": {"data": [{"y": [27182818]}], "layout": {}}}]
    pointed = [{"cell": plot.id, "text": "if 0 else"}]
    model.script(run("new = 1"), say("Done."))
    notebook.ask("Compare with @[7].", pointed=pointed, after=plot.id)
    first = model.requests[0]
    assert all(text in first.text for text in ("Selected in it", "data:image/png", '"y": [27182818]', "as @[7]"))
    assert notebook.sources[2] == "new = 1" and notebook.sources[-1] == "last = 1"

    notebook.magic("%agent set share schema")
    model.script(call("read_cells", {"find": plot.id}), say("Done."))
    notebook.ask("Compare with @[7].", pointed=[*pointed, {"cell": chart.id, "text": "Oslo"}])
    assert not any(text in model.requests[-1].text for text in ("data:image/png", "27182818", "Oslo"))


def test_tidy_proves_the_same_results_or_says_what_differs(kernel, model, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    files = "import sqlite3; db = sqlite3.connect(':memory:')\nopen('mine.txt', 'a').write('!')"
    sources = [LOAD, "print(df.a.sum())", "unused = 1", "df['b'] = df.a.sample(2).values", "print(len(df))", files]
    notebook = ran(kernel, *sources, "import sqlite3; conn = sqlite3.connect(':memory:'); open('new.txt', 'w').close()")
    (tmp_path / "new.txt").unlink()
    notebook.value("__import__('os').chdir('..')")  # The proof starts where the kernel did.
    load, total, unused, column, *_ = notebook.cells
    merge = op("replace", load, source=f"{LOAD}\nprint(df.a.sum())"), op("delete", total), op("delete", unused)
    model.script(edits(*merge), say("Tidied."))
    assert not notebook.ask("keep it short", tidy=True)
    verdict, *particulars = notebook.last_gate["proof"]
    assert verdict == "Same results as far as they could be compared: 1 variable and the output of 2 cells are equal."
    assert "No longer made: `unused`." in particulars and "keep it short" in model.requests[0].last
    assert all(any(text in line for line in particulars) for text in ("mine.txt", "`conn`, as a Connection")), (
        particulars
    )
    assert any("That takes about" in note for note in notebook.notes()) and len(notebook.cells) == 5
    assert (tmp_path / "mine.txt").read_text() == "mine!" and not (tmp_path / "new.txt").exists()

    notebook.decision = "skip"
    other = (
        op("replace", notebook.cells[-1], old=".close()", new=".write('x')"),
        op("replace", load, old="25", new="26"),
    )
    model.script(edits(*other, op("replace", column, old="(2)", new="(frac=1)"), same_results=True), say("No."))
    notebook.ask("Tidy again.")
    verdict, *particulars = notebook.last_gate["proof"]
    assert verdict == "The results differ." and "`new.txt`" in particulars[0] + particulars[1]
    assert any("showed `125`" in line for line in particulars)


def test_the_panel_steers_and_asks_while_a_step_runs(kernel, model, tmp_path):
    notebook = ran(kernel, "a = 1")
    wait = "import os, time\nwhile not os.path.exists('flag'): time.sleep(0.01)"
    model.script(run(wait), say("It waits for a file."), held := Held(say("Done.")), say("Yes."))
    held.release.set()
    moves = iter(
        [("steer", {"id": "s", "text": "Be brief."}), ("ask_aside", {"id": "q", "prompt": "What is it doing?"})]
    )

    def meanwhile():
        if any(entry["status"] == "running" for entry in notebook.entries.values()) and (move := next(moves, None)):
            notebook.control(move[0], **move[1])
        if any(question["is_done"] for question in notebook.panel["side"]):
            (tmp_path / "flag").touch()

    notebook.meanwhile = meanwhile
    assert not notebook.ask("Wait.") and notebook.answers == {"steer": True, "ask_aside": True}
    assert "What is it doing?" in model.requests[1].last and "Be brief." in model.requests[2].last
    shown = [(entry["kind"], entry["text"]) for entry in notebook.entries.values()]
    assert shown.index(("answer", "Done.")) < shown.index(("answer", "It waits for a file."))
    assert not notebook.panel["side"] and not notebook.panel["unheard"]
    notebook.ask("Remember?", ask_only=True)
    assert "You answered: It waits for a file." in model.requests[-1].text


def test_a_model_without_tools_fixes_the_cell_itself_and_says_that_it_cannot_tidy(kernel, model):
    notebook = Screen(kernel, LOAD, "total = df.A.sum()")
    assert not notebook.run_all()
    cell = notebook.cells[1]
    tries = (say(f"Here:\n```python\ntotal = df.{name}.sum()\n```") for name in "Aba")
    model.script(failure(400, "This model does not support tools"), *tries)
    notebook.ask("", about={"id": cell.id, "source": cell.source, "output": cell.output})
    assert notebook.sources == [LOAD, "total = df.a.sum()"] and notebook.value("int(total)") == "125"
    assert "attribute 'b'" in model.requests[-1].last and len(notebook.gates) == 2
    notebook.ask("", tidy=True)
    assert "cannot tidy" in notebook.entries[max(notebook.entries)]["text"]


def test_the_tidy_magic_leaves_only_its_own_line_as_a_comment_and_copes_with_a_step(kernel, model):
    notebook = ran(kernel, "a = 1")
    notebook.is_attended, (a,) = True, notebook.cells
    model.script(edits(op("insert", after="top", source="# Title", type="markdown"), op("run", a)), say("Tidied."))
    assert notebook.add_and_run("%agent tidy") and notebook.sources == ["# Title", "a = 1", "# %agent tidy"]
    assert notebook.last_gate["proof"] == ["Same results: the code and its order are unchanged."]
    model.script(run("b = 2"), say("Nothing to tidy."))
    assert notebook.add_and_run("%agent tidy") and notebook.sources[-2:] == ["b = 2", "Nothing to tidy."]


def test_asking_anew_and_undoing_twice_keep_the_variables_of_the_users_cells(kernel, model):
    notebook = ran(kernel, LOAD, "df['a'] *= 2")
    notebook.is_attended, cell = True, notebook.cells[1]
    triple = edits(op("replace", cell, old="2", new="3"), op("run", cell)), say("Done.")
    model.script(*triple, run("seen = int(df.a.sum())"), say("Done."))
    assert notebook.add_and_run("%%agent\nTriple it.") and notebook.regenerate(2) and notebook.value("seen") == "250"
    for runs_all in (False, True):
        model.script(*triple)
        notebook.ask("Triple it.")
        assert notebook.value(TOTAL) == "375" and (not runs_all or notebook.run_all())
        assert not notebook.undo() and notebook.value(TOTAL) == "250"


def test_undo_keeps_a_whole_set_if_the_user_has_edited_part_of_it(kernel, model):
    notebook = ran(kernel, "a = 1", "rate = 0.07\nb = 2")
    a, b = notebook.cells
    model.script(edits(op("replace", a, source="a = 1\nrate = 0.07"), op("replace", b, source="b = 2")), say("Moved."))
    notebook.ask("Move the rate.")
    notebook.set_source(1, "b = 2  # Mine")
    assert "nor those that came with it" in notebook.magic("%agent undo") and "rate" in notebook.sources[0]


def test_a_changed_module_reaches_its_importers_marks_its_users_and_goes_back_before_a_replay(
    start_kernel, model, tmp_path
):
    kernel = start_kernel()
    (tmp_path / "cfg.py").write_text("N = 5\n")
    (tmp_path / "uses.py").write_text("from cfg import N\ndef twice():\n    return 2 * N\n")
    notebook = ran(
        kernel, "import cfg, uses\nfrom cfg import N as alias", "N = 5", "y = cfg.N * 10", "z = uses.twice()"
    )
    change = call("edit_file", {"path": "cfg.py", "old": "5", "new": "7"})
    model.script(change, edits(op("run", notebook.cells[2])), say("Done."))
    notebook.ask("Make it seven.")
    assert notebook.value("(N, alias, y, uses.twice())") == "(5, 7, 70, 14)"
    assert notebook.stale_reasons()[notebook.cells[3].id] == "`uses` has changed since it ran"
    assert notebook.run_all() and not notebook.undo() and notebook.value("(alias, y)") == "(5, 50)"


def test_after_a_compaction_the_model_knows_the_notebook_and_the_selection_again(kernel, model):
    notebook = ran(kernel, LOAD, "limit = 1", "%load_ext dsagent_jupyter\n%agent set context_window 4000")
    model.script(say("Noted. " * 2000), edits(op("replace", cell := notebook.cells[1], source="limit = 2")), say("Ok."))
    notebook.ask("Say a lot.", ask_only=True)
    notebook.ask("Double it in df.", pointed=[{"cell": cell.id, "text": "limit"}])
    heard = model.requests[1].text
    assert "Noted. " * 100 not in heard and "Selected in it" in heard and "'a': 25 to 100" in heard
    assert cell.source == "limit = 2"
