"""Steps as real cells, and running the notebook again."""

import re

import nbclient
import nbformat
import pytest
from playwright.sync_api import expect

from ..support.kernels import PYTHONS
from ..support.scripted import Held, failure, plan, run, say

LOAD = "%load_ext dsagent_jupyter\nruns = []"


def kinds(cell):
    return [output["output_type"] for output in cell["outputs"]]


@pytest.mark.parametrize("kernel", PYTHONS)
def test_steps_become_cells_with_native_output_and_their_own_counts(open_notebook, model, page, kernel):
    streams = "import os, time\nprint('early', flush=True)\nwhile not os.path.exists(flag): time.sleep(0.05)\n6 * 7"
    repair = Held(run("import matplotlib.pyplot as plt\nplt.plot([1]);"))
    model.script(
        plan("Try") + run(streams),
        run("runs.append('undone'); 1 / 0"),
        repair,
        run("os.environ['LEFT'] = '1'\nraise OSError('full')"),
        run("name = input('Name?')") + plan("Try", done=1),
        say("It is **42**. ![x](http://127.0.0.1:1/remote.png)"),
    )
    notebook = open_notebook(f"{LOAD}; flag = '{kernel}.flag'", "%%agent\nTry.", "runs", kernel=kernel)
    notebook.run_all()
    expect(page.locator("[data-dsagent=step] .jp-OutputArea")).to_contain_text("early")
    (notebook.server.root / f"{kernel}.flag").touch()
    expect(page.locator("[data-dsagent=step] .jp-OutputArea").last).to_contain_text("ZeroDivisionError")
    repair.release.set()
    page.locator("[data-dsagent=step] .jp-Stdin-input").fill("Ada")
    page.locator(".jp-Stdin-input").press("Enter")
    assert notebook.value("runs, name") == "([], 'Ada')"

    _, request, first, plot, failed, asked, answer, last = notebook.cells[:8]
    assert re.fullmatch(r"%%agent #done:\w{8}\nTry.", request["source"])
    assert (first["source"], kinds(first), kinds(plot)) == (streams, ["stream", "execute_result"], ["display_data"])
    assert failed["source"].startswith("# This step failed. It was rolled back, except: ")
    assert [cell["execution_count"] for cell in (request, first, plot, failed, asked, last)] == [2, 3, 5, 6, 7, 8]
    assert answer["cell_type"] == "markdown" and "**[42](#cell-id=" in answer["source"]
    assert not any(output["output_type"] in ("stream", "error") for output in request["outputs"])
    expect(page.locator("[data-dsagent=answer] strong")).to_have_text("42")
    expect(page.locator("[data-dsagent=answer] img")).to_have_count(0)


@pytest.mark.parametrize("kernel", PYTHONS)
def test_no_way_of_running_again_repeats_a_step_bills_the_model_or_loses_an_edit(open_notebook, model, page, kernel):
    model.script(run("runs.append('a')"), run("total = 1"), say("First."))
    notebook = open_notebook(LOAD, "%%agent --out total\nFirst.", kernel=kernel)
    notebook.run_all()
    assert notebook.value("runs") == "['a']"
    first = notebook.sources

    notebook.run_all()
    assert (notebook.value("runs"), notebook.sources) == ("['a']", first)
    notebook.restart()
    notebook.run_all()
    assert (notebook.value("runs, total"), notebook.sources) == ("(['a'], 1)", first)
    saved = notebook.save()
    saved.cells.append(nbformat.v4.new_code_cell("assert (runs, total) == (['a'], 1)"))
    nbclient.execute(saved, kernel_name=kernel)
    assert len(model.requests) == 3

    notebook.set_source(3, "total = 100  # mine")
    notebook.set_source(1, first[1].replace("First.", "Second."))
    model.script(failure(401, "no"))
    notebook.run_all()
    notebook.wait_idle()
    assert notebook.sources[2:5] == [first[2], "total = 100  # mine", "First."]

    model.script(run("runs.append('b'); total = 2"), say("Second."))
    notebook.run_all()
    assert notebook.value("runs") == "['b']"
    assert notebook.sources[2:5] == ["runs.append('b'); total = 2", "Second.", "total = 100  # mine"]

    model.script(run("runs.append('c'); total = 3"), say("Third."))
    notebook.button("Regenerate").click()
    expect(page.locator("[data-dsagent=answer]")).to_contain_text("Third.")
    assert notebook.value("runs") == "['c']"

    model.script(run("runs.append('d'); total = 4"), say("Fourth."))
    notebook.set_source(1, notebook.sources[1].replace("%%agent", "%%agent --again"))
    notebook.command("notebook:run-all-cells")
    notebook.command("notebook:run-all-cells")
    expect(page.locator("[data-dsagent=answer]")).to_contain_text("Fourth.")
    notebook.wait_idle()
    notebook.run_all()
    assert notebook.value("runs") == "['d']" and "--again" not in notebook.sources[1]
    assert notebook.sources[2:5] == ["runs.append('d'); total = 4", "Fourth.", "total = 100  # mine"]
    assert len(model.requests) == 10 and "The user deleted" not in model.requests[-1].text


def test_the_view_follows_until_the_user_types_and_focus_is_never_taken(open_notebook, model, page):
    long_step = Held(run("print('line\\n' * 40)"))
    model.script(*(run(f"print('{n}\\n' * 30)") for n in range(3)), long_step, run("1 / 0"), run("2"), say("Done."))
    notebook = open_notebook(LOAD, "%%agent\nGo.", "")
    notebook.run_cell(0)
    notebook.run_cell(1)
    assert long_step.reached.wait(60)
    expect(page.locator("[data-dsagent=step]").filter(has_text="print('2")).to_be_in_viewport()

    notebook.select(0)
    notebook.evaluate("panel.content.scrollToItem(0)")
    page.locator(".jp-Cell .cm-content").first.click()
    page.keyboard.press("Control+End")
    page.keyboard.type("  # be")
    long_step.release.set()
    page.keyboard.type("fore and during", delay=60)
    notebook.wait_idle()
    page.keyboard.type(" and after")
    assert notebook.sources[0].endswith("  # before and during and after") and notebook.sources[-2] == "Done."
    expect(page.locator(".jp-Cell").first).to_be_in_viewport()


def test_typing_below_the_request_goes_on_while_cells_arrive_above(open_notebook, model, page):
    held = Held(run("1 / 0"))
    model.script(held, run("2"), say("Done."))
    notebook = open_notebook(LOAD, "%%agent\nGo.")
    notebook.run_cell(0)
    page.locator(".jp-Cell .cm-content").nth(1).click()
    page.keyboard.press("Shift+Enter")
    assert held.reached.wait(60)
    page.locator(".jp-Cell .cm-content").nth(2).click()
    held.release.set()
    page.keyboard.type("# typed while the agent works", delay=80)
    notebook.wait_idle()
    assert notebook.sources[2:] == ["2", "Done.", "# typed while the agent works"]


@pytest.mark.parametrize("kernel", PYTHONS)
def test_receipts_changes_staleness_and_the_guard(open_notebook, model, page, kernel):
    answer = say("The mean is 3.5, up 12%.")
    model.script(run("df = df.dropna()\nprint(df.a.mean())"), run("!echo hello"), answer, answer)
    notebook = open_notebook(
        f"{LOAD}\nimport pandas as pd; df = pd.DataFrame({{'a': [3, 4, None]}})", "%%agent\nMean?", kernel=kernel
    )
    notebook.run_all()
    expect(notebook.text("This step runs a shell command: echo hello")).to_be_visible()
    notebook.button("Approve").click()
    shown = page.locator("[data-dsagent=answer]")
    expect(shown).to_contain_text("12% (⚠ unverified)")
    change = page.locator(".dsagent-note", has_text="1 lost")
    expect(change).to_have_text("df: ⚠ 3 → 2 rows (1 lost)")
    assert [output["text"].strip() for output in notebook.cells[3]["outputs"]] == ["hello"]
    shown.get_by_role("link", name="3.5").click()
    assert notebook.evaluate("panel.content.activeCellIndex") == 2

    notebook.set_source(0, notebook.sources[0].replace("[3, 4", "[3, 24"))
    notebook.run_all()
    expect(shown).to_contain_text("Stale")
    notebook.set_source(0, notebook.sources[0].replace("[3, 24", "[3, 4"))
    notebook.run_all()
    expect(shown).not_to_contain_text("Stale")
    expect(change).to_have_text("On its first run: df: ⚠ 3 → 2 rows (1 lost)")
