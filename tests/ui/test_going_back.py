"""Undo, Regenerate and asking anew, on a real kernel: nothing is ever applied twice, and nothing is claimed falsely."""

import nbformat
import pytest

from ..support.screen import Screen
from ..support.scripted import call, failure, run, say

LOAD = "import pandas as pd\ndf = pd.DataFrame({'a': [100, 25]})"
DOUBLE = run("df['a'] *= 2\nprint(df.a.sum())"), say("Doubled.")
TOTAL = "int(df.a.sum())"


@pytest.fixture
def kernel(reused_kernel):
    return reused_kernel


@pytest.fixture
def notebook(kernel, model):
    """Its one turn has doubled a column, from 125 to 250."""
    notebook = Screen(kernel, LOAD, "%%agent\nDouble it.")
    model.script(*DOUBLE)
    assert notebook.run_all() and notebook.value(TOTAL) == "250"
    return notebook


def explain(notebook, model):
    model.script(say("It doubles."))
    notebook.ask("Why?", ask_only=True)


def another_turn(notebook, model):
    model.script(run("other = 1"), say("Done."))
    notebook.ask("Something else.")


MEANWHILE = {
    "nothing": lambda notebook, model: None,
    "run all": lambda notebook, model: notebook.run_all(),
    "the step again": lambda notebook, model: notebook.run_cell(2),
    "the load again": lambda notebook, model: notebook.run_cell(0),
    "a look": lambda notebook, model: notebook.add_and_run("df.describe()"),
    "explain": explain,
}


@pytest.mark.parametrize("meanwhile", [*MEANWHILE.values(), another_turn], ids=[*MEANWHILE, "another turn"])
def test_regenerate_never_applies_a_change_twice(notebook, model, meanwhile):
    meanwhile(notebook, model)
    model.script(*DOUBLE)
    assert notebook.regenerate(1) and notebook.value(TOTAL) == "250" and not notebook.gates
    assert notebook.sources.count("df['a'] *= 2\nprint(df.a.sum())") == 1 and not notebook.stale_reasons()
    assert "deleted" not in model.requests[-1].text


@pytest.mark.parametrize("meanwhile", MEANWHILE.values(), ids=MEANWHILE)
def test_undo_holds_whoever_ran_the_turn(notebook, model, meanwhile):
    meanwhile(notebook, model)
    assert not notebook.undo() and notebook.value(TOTAL) == "125"
    assert notebook.sources[1].startswith("%%agent #undone:") and not any("*=" in s for s in notebook.sources)
    another_turn(notebook, model)
    assert "deleted" not in model.requests[-1].text


def test_a_changed_request_starts_from_before_its_earlier_turn_also_under_run_all(notebook, model):
    for factor, start in ((3, lambda: notebook.run_cell(1)), (4, notebook.run_all)):
        assert notebook.run_all()
        notebook.set_source(1, notebook.sources[1].partition("\n")[0] + f"\nMultiply it by {factor}.")
        model.script(run(f"df['a'] *= {factor}"), say("Done."))
        assert start() and notebook.value(TOTAL) == str(125 * factor)


def test_a_cell_that_is_reused_for_another_request_keeps_the_first_ones_files(kernel, model, tmp_path):
    notebook = Screen(kernel, "%%agent\nSave it.")
    model.script(*[run("open('out.txt', 'a').write('x')"), say("Saved.")] * 2, say("Hello."))
    assert notebook.run_all() and notebook.regenerate(0)
    notebook.set_source(0, "%%agent\nSay hello.")
    assert notebook.run_cell(0) and (tmp_path / "out.txt").read_text() == "x"


def test_undo_keeps_what_later_cells_did(notebook):
    notebook.add_and_run("df['a'] += 1")
    assert "`df` went back" in notebook.magic("%agent undo") and notebook.value(TOTAL) == "127"


@pytest.mark.parametrize(("decision", "total", "stale"), [("approve", "250", 1), ("reject", "252", 0)])
def test_the_user_is_asked_before_their_later_work_is_discarded(kernel, model, decision, total, stale):
    notebook = Screen(kernel, LOAD)
    notebook.run_all()
    model.script(*DOUBLE, *DOUBLE)
    notebook.ask("Double it.")
    notebook.add_and_run("df['a'] += 1")
    notebook.decision = decision
    notebook.regenerate(1)
    assert notebook.gates == ["Going back discards what other code has done to `df`. Go ahead?"]
    assert notebook.value(TOTAL) == total and len(notebook.stale_reasons()) == stale and len(notebook.cells) == 5


def test_a_slow_way_back_needs_consent(start_kernel, model):
    kernel = start_kernel()
    kernel.run("import dsagent_jupyter.domain.way_back as _w; _w.SLOW_SECONDS = 0.2")
    notebook = Screen(kernel, f"{LOAD}\n__import__('time').sleep(0.3)", "%%agent\nDouble it.")
    model.script(*DOUBLE)
    assert notebook.run_all() and notebook.run_all()
    assert "Nothing was changed" in notebook.magic("%agent undo") and notebook.value(TOTAL) == "250"
    assert not notebook.undo() and "runs 1 cell again" in notebook.gates[0] and notebook.value(TOTAL) == "125"


@pytest.mark.parametrize("fault", ["its cell is gone", "its file is gone", "it is risky"])
def test_when_there_is_no_way_back_nothing_changes_and_the_variable_is_named(kernel, model, tmp_path, fault):
    (tmp_path / "a.csv").write_text("a\n125\n")
    risk = "\n!echo x >> log.txt" * (fault == "it is risky")
    notebook = Screen(kernel, f"import pandas as pd\ndf = pd.read_csv('a.csv'){risk}", "%%agent\nDouble it.")
    model.script(run("made = 1"), *DOUBLE)
    assert notebook.run_all() and notebook.run_all()
    if fault == "its cell is gone":
        notebook.delete(0)
    elif fault == "its file is gone":
        (tmp_path / "a.csv").unlink()
    before, said = notebook.sources, notebook.magic("%agent undo")
    assert "Nothing was changed" in said and "`df`" in said and "went back" not in said
    assert notebook.value(f"({TOTAL}, made)") == "(250, 1)" and notebook.sources == before


def test_running_cells_again_for_one_variable_leaves_the_others_alone(kernel, model):
    notebook = Screen(kernel, f"{LOAD}\nmine = [1]", "%%agent\nDouble it.")
    model.script(*DOUBLE)
    assert notebook.run_all() and notebook.run_all() and notebook.add_and_run("mine.append(2)")
    assert not notebook.undo() and notebook.value(f"({TOTAL}, mine)") == "(125, [1, 2])"
    assert not notebook.stale_reasons()


@pytest.mark.parametrize("after_run_all", [False, True])
def test_regenerate_that_writes_nothing_changes_nothing(notebook, model, after_run_all):
    assert not after_run_all or notebook.run_all()
    before = notebook.sources
    model.script(failure(401, "wrong key"))
    assert not notebook.regenerate(1) and notebook.sources == before and notebook.value(TOTAL) == "250"
    assert not notebook.stale_reasons()
    assert not notebook.undo() and notebook.value(TOTAL) == "125"


def test_undo_takes_back_accepted_changes_unless_the_user_has_edited_them(kernel, model):
    notebook = Screen(kernel, "a = 1", "b = 1")
    edits = [
        call("edit_notebook", {"changes": [{"op": "replace", "cell": cell.id, "old": "1", "new": "2"}]})
        for cell in notebook.cells
    ]
    model.script(*edits, say("Changed."))
    notebook.ask("Change them.")
    notebook.set_source(1, "b = 3")
    assert "the change to `b = 3`" in notebook.magic("%agent undo") and notebook.sources == ["a = 1", "b = 3"]


def test_regenerate_keeps_code_that_was_edited_at_a_gate(start_kernel, model):
    kernel = start_kernel()
    notebook = Screen(kernel)
    kernel.run("%agent set hitl on_error")
    kernel.run("import dsagent_jupyter.domain.approvals as _a; _a.GATES['on_error'] = {'code'}")
    notebook.decision = "edit x = 'mine'"
    model.script(run("x = 1"), say("Done."), run("y = 2"), say("Done."))
    notebook.ask("Go.")
    notebook.decision = "approve"
    notebook.regenerate(0)
    assert "x = 'mine'" in notebook.sources and "y = 2" in notebook.sources
    assert list(notebook.stale_reasons().values()) == ["what it did was taken back"]


@pytest.mark.parametrize("in_the_same_cell", [False, True])
def test_stop_and_continue_leave_a_notebook_that_runs_and_regenerate_spares_the_first_part(
    kernel, model, in_the_same_cell
):
    notebook = Screen(kernel, LOAD, "%%agent\nDouble it twice.")
    stopped = "done = 1\nfor half in (1, 2): raise KeyboardInterrupt"
    model.script(DOUBLE[0], run(stopped), run("print(half)"), *DOUBLE, *DOUBLE)
    assert not notebook.run_all() and "#unfinished:" in notebook.sources[1]
    if in_the_same_cell:
        notebook.set_source(index := 1, "%%agent\ncontinue")
    else:
        notebook.insert(index := len(notebook.cells), "%%agent\ncontinue")
    assert notebook.run_cell(index) and "make it anew" in model.requests[3].last and "#done:" in notebook.sources[1]
    assert notebook.regenerate(index) and notebook.value(TOTAL) == "500"
    assert "Double it twice." in model.requests[-2].last
    assert notebook.run_all() and notebook.value(TOTAL) == "500" and len(model.requests) == 7
    assert not notebook.undo() and notebook.value(TOTAL) == "125"


def test_regenerate_of_a_fix_knows_its_cell_and_error(kernel, model):
    notebook = Screen(kernel, "1 / zero")
    about = {"id": notebook.cells[0].id, "source": "1 / zero", "output": "NameError: no zero"}
    model.script(say("Define it."), say("Really, define it."))
    notebook.ask("", about=about)
    kernel.run("%agent set max_rounds 5")
    notebook.regenerate(1)
    assert "1 / zero" in model.requests[-1].last and "NameError: no zero" in model.requests[-1].last


def test_only_an_answered_request_is_marked_done(kernel, model):
    notebook = Screen(kernel, "%%agent\nGo.")
    model.script(failure(401, "no"), run("x = 1"), failure(401, "no"), run("x = 2"), say("Done."))
    assert not notebook.run_cell(0) and notebook.sources == ["%%agent\nGo."]
    assert not notebook.run_cell(0) and "#unfinished:" in notebook.sources[0]
    assert notebook.run_all() and len(model.requests) == 3
    assert notebook.run_cell(0) and "#done:" in notebook.sources[0] and notebook.sources[1:] == ["x = 2", "Done."]


@pytest.mark.parametrize("command", ["undo", "forget --all", "rebuild"])
def test_a_command_left_in_a_cell_does_not_act_again(notebook, model, command):
    assert notebook.add_and_run(f"%agent {command}") and notebook.sources[-1] == f"# %agent {command}"
    notebook.magic("%agent remember sums are in euros")
    another_turn(notebook, model)
    notebook.insert(len(notebook.cells), f"%agent {command}")  # As an earlier release saved it.
    assert notebook.run_all() and "does nothing" in notebook.cells[-1].output
    assert notebook.value("other") == "1" and "euros" in notebook.magic("%agent memory")


def test_export_and_verify_go_by_the_notebook_on_screen(kernel, model, tmp_path):
    queue = "class Queue:\n    left = 3\n    def take(self):\n        self.left -= 1\n        return 7\nqueue = Queue()"
    notebook = Screen(kernel, queue, "n = queue.take()", "unrelated = 1", "%%agent\nHow many are left?")
    model.script(run("print(queue.left)"), say("Two."))
    assert notebook.run_all() and notebook.run_all()
    notebook.set_source(4, "print(queue.left * 10)")
    notebook.run_cell(4)
    notebook.magic("%agent export out.ipynb")
    exported = [cell.source for cell in nbformat.read(tmp_path / "out.ipynb", 4).cells]
    assert exported == [queue, "n = queue.take()", "> How many are left?", "print(queue.left * 10)", "Two."]
    assert notebook.magic("%agent verify").strip() == "In a fresh kernel, 1 of 1 step gave the same output."
    notebook.run_cell(1)
    assert "`n = queue.take()`: it ran again on its own result in `queue`" in notebook.magic("%agent verify")


def test_bare_resume_stays_with_this_notebook(notebook, kernel, model):
    other = Screen(kernel)
    model.script(say("Hello."))
    other.ask("Another notebook's question.")
    assert "no earlier conversation of this notebook" in notebook.magic("%agent resume")
    notebook.magic("%agent new")
    assert "Resumed: Double it." in notebook.magic("%agent resume")


def test_the_model_hears_of_stale_cells_and_changed_frames(notebook, model):
    notebook.set_source(0, LOAD.replace("100", "900"))
    notebook.run_cell(0)
    model.script(say("Noted."))
    notebook.ask("And now?")
    told = model.requests[-1].last
    assert "`df` has changed since it ran" in told and "look again: df" in told and "25 to 900" in told


# Without the lab extension


def test_a_cell_that_is_run_or_asked_again_applies_its_change_once(kernel, model):
    model.script(*DOUBLE, *DOUBLE)
    kernel.run(LOAD, cell_id="load")
    for flags in ("", "", " --again", ""):
        assert kernel.run(f"%%agent{flags}\nDouble it.", cell_id="ask").ok and kernel.run(TOTAL).text == "250"
    undo = kernel.run("%agent undo", cell_id="undo")
    assert kernel.run(TOTAL).text == "125" and undo.reply["payload"][0]["text"] == "# %agent undo"
    assert "was undone" in kernel.run("%%agent\nDouble it.", cell_id="ask").text and len(model.requests) == 4


def test_a_request_that_was_continued_in_another_cell_replays(start_kernel, model):
    model.script(DOUBLE[0], run("raise KeyboardInterrupt"), *DOUBLE)
    cells = {"load": LOAD, "ask": "%%agent\nDouble it twice.", "more": "%%agent\ncontinue"}
    for passes in ([True, False, True], [True, True, True]):
        kernel = start_kernel()
        assert [kernel.run(code, cell_id=name).ok for name, code in cells.items()] == passes
        assert kernel.run(TOTAL).text == "500" and len(model.requests) == 4


@pytest.mark.parametrize(("answers", "kept"), [(None, "99"), (["skip"], "99"), (["approve"], "42")])
def test_rebuild_overwrites_nothing_unasked(start_kernel, model, answers, kept):
    first, second = start_kernel(), start_kernel()
    first.run("base = 40", cell_id="base")
    for _ in range(2):
        first.run("base += 1", cell_id="twice")
    model.script(run("total = base + 1; half = total // 2"), say("Done."))
    first.run("%%agent\nGo.")
    second.run("%agent resume")
    second.run("total = 99")
    said = second.run("%agent rebuild", answers).text
    assert second.run("total, half").text == f"({kept}, 21)" and ("`total`" in said.rpartition("back.")[2]) == (
        kept == "99"
    )
