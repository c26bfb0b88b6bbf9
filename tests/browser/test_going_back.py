"""Stale marks, and going back, as far as they rest on the extension."""

import json
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from dsagent_jupyter.store.database import transaction

from ..support.kernels import ROOT
from ..support.lab import Notebook, Panel
from ..support.screen import Cell
from ..support.scripted import Held, call, failure, run, say
from ..support.wander import SETUP, Wanderer

LOAD = "import pandas as pd\ndf = pd.DataFrame({'a': [100, 25]})"
DOUBLE = run("df['a'] *= 2"), say("Doubled.")
TOTAL = "int(df.a.sum())"


def test_stale_cells_are_marked_with_their_reason_and_can_be_run(open_notebook, page):
    notebook = open_notebook("%load_ext dsagent_jupyter", "rate = 2", "price = rate * 10", "print(price)", "other = 1")
    notebook.run_all()
    notebook.wait_idle()
    notebook.set_source(1, "rate = 3")
    expect(notebook.text("Stale: it was edited since it ran.")).to_be_visible()
    notebook.run_cell(1)
    expect(notebook.text("Stale: rate has changed since it ran.")).to_be_visible()
    expect(page.locator(".dsagent-stale")).to_have_count(2)
    notebook.button("Run stale cells").first.click()
    expect(page.locator(".dsagent-stale")).to_have_count(0)
    notebook.wait_idle()
    assert notebook.cells[3]["outputs"][0]["text"] == "30\n"
    assert [cell["execution_count"] for cell in notebook.cells[:5]] == [1, 6, 7, 8, 5]


def test_marks_follow_the_request_and_commands_act_once(open_notebook, model, page):
    model.script(*DOUBLE, run("copied = 1"), say("Copied."))
    notebook = open_notebook(f"%load_ext dsagent_jupyter\n{LOAD}", "%%agent\nDouble it.", "")
    notebook.run_all()
    assert notebook.value(TOTAL) == "250" and "#done:" in notebook.sources[1]
    expect(page.locator(".jp-Cell.jp-mod-dirty")).to_have_count(0)

    notebook.select(1)
    notebook.command("notebook:duplicate-below")
    notebook.run_cell(2)
    assert notebook.value("copied") == "1"

    notebook.set_source(last := len(notebook.sources) - 1, "%agent undo")
    notebook.run_cell(last)
    assert notebook.value("copied") == "NameError" and "#undone:" in notebook.sources[2]
    assert "# %agent undo" in notebook.sources
    expect(page.locator(".jp-Cell.jp-mod-dirty")).to_have_count(0)

    notebook.set_source(notebook.sources.index("# %agent undo"), "%agent forget --all")
    notebook.run_all()
    expect(notebook.text("does nothing when the whole notebook is run")).to_be_visible()
    assert notebook.value(TOTAL) == "250" and len(model.requests) == 4


def test_regenerate_works_with_no_cell_and_after_a_restart_and_run_all(open_notebook, model, page):
    model.script(failure(401, "wrong key"), *DOUBLE, DOUBLE[0], say("Again."))
    notebook = open_notebook(LOAD)
    notebook.run_all()
    panel = Panel(notebook)
    panel.ask("Double it.")
    panel.button("Regenerate").click()
    expect(panel.text("Doubled.")).to_be_visible()
    notebook.wait_idle()
    notebook.command("application:toggle-right-area")
    notebook.restart()
    notebook.run_all()  # Our package is not in the kernel yet.
    assert notebook.value(f"{TOTAL}, 'dsagent_jupyter' in __import__('sys').modules") == "(250, False)"
    notebook.button("Regenerate").click()
    expect(page.locator("[data-dsagent=answer]").last).to_contain_text("Again.")
    assert notebook.value(TOTAL) == "250"
    panel.button("Undo").click()
    expect(panel.text("went back")).to_be_visible()
    assert notebook.value(TOTAL) == "125" and notebook.sources[0] == LOAD and not any(notebook.sources[1:])


def test_regenerate_keeps_a_gates_edit_and_a_fix_its_cell(open_notebook, model, page):
    notebook = open_notebook("1 / zero")
    notebook.run_all()
    change = call("edit_notebook", {"changes": [{"op": "replace", "cell": notebook.cells[0]["id"], "source": "1 / 2"}]})
    model.script(run("x = 1"), change, say("Fixed."), say("Fixed anew."))
    panel = Panel(notebook)
    panel.root.get_by_label("Approvals").select_option("full")
    expect(panel.root.get_by_label("Approvals")).to_have_value("full")
    notebook.button("Fix").click()
    for question in (
        "Go ahead with this plan?",
        "Run this code?",
        "Make 2 changes to your notebook?",
        "Accept this answer?",
    ):
        gate = panel.root.get_by_label(question)
        if question == "Run this code?":
            gate.get_by_role("textbox").first.fill("x = 'mine'")
        gate.locator(".dsagent-primary").click()
    panel.button("Regenerate").click()
    panel.button("Approve").click()
    expect(page.locator("[data-dsagent=answer]").last).to_contain_text("Fixed anew.")
    assert "1 / zero" in model.requests[-1].last and "NameError" in model.requests[-1].last
    assert notebook.sources[:4] == ["1 / zero", "> Fix the cell above.", "Fixed anew.", "x = 'mine'"]


@pytest.mark.parametrize("end", ["import os; os.kill(os.getpid(), 9)", "print('in', flush=True)\nwhile True: pass"])
def test_a_step_that_the_kernel_did_not_outlive_lets_run_all_pass(open_notebook, model, page, end):
    model.script(run("kept = 1"), run(end))
    notebook = open_notebook("%load_ext dsagent_jupyter", "%%agent\nGo.", "reached = kept")
    notebook.run_all()
    if "kill" in end:
        page.get_by_role("dialog").get_by_role("button").first.click()
    else:
        expect(page.locator("[data-dsagent=step] .jp-OutputArea").last).to_contain_text("in")
        notebook.restart()
    expect(page.locator("[data-dsagent=failed]")).to_have_count(1)
    notebook.wait_idle()
    said = json.dumps(notebook.cells)
    assert "#unfinished:" in said and "remain" not in said and "variables are" not in said
    notebook.run_all()
    assert notebook.value("reached") == "1" and len(model.requests) == 2


def test_a_reload_before_any_save_brings_back_all_that_the_turn_needs(open_notebook, model, page):
    waits = "import os, time\nprint('waiting', flush=True)\nwhile not os.path.exists('go'): time.sleep(0.05)\nprint(mine + made)"
    model.script(
        run("made = 2; print(made)"), say("Made."), call("update_plan", {"steps": ["Add"]}) + run(waits), Held()
    )
    notebook = open_notebook("%load_ext dsagent_jupyter", "saved = 0", "", "%%agent\nMake.", "%%agent\nAdd.")
    notebook.set_source(1, "saved = 1")
    notebook.evaluate("void panel.model.sharedModel.insertCell(2, {cell_type: 'code', source: 'mine = saved'})")
    notebook.run_all()
    expect(page.locator("[data-dsagent=step] .jp-OutputArea").last).to_contain_text("waiting")
    before = notebook.sources
    page.reload()
    notebook.wait_for_kernel()
    expect(page.locator("[data-dsagent=step]")).to_have_count(2)
    model.script(call("update_plan", {"steps": [{"title": "Add", "status": "done"}]}), say("Added."))
    (notebook.server.root / "go").touch()
    expect(page.locator("[data-dsagent=answer]").last).to_contain_text("Added.")
    outputs = [
        output["text"] for cell in notebook.cells if "made" in cell["source"] for output in cell.get("outputs", ())
    ]
    assert notebook.sources[:7] == before[:7] and "".join(outputs) == "2\nwaiting\n3\n"


def test_a_notebook_and_conversation_of_the_released_commit_go_on(page, lab, model):
    stored = ROOT / "tests/store"
    (lab.root / "released.ipynb").write_bytes((stored / "released.ipynb").read_bytes())
    rows = [
        line for line in (stored / "released.sql").read_text(encoding="utf-8").splitlines() if line.startswith("INSERT")
    ]
    with transaction(lab.root.parent / "home", write=True) as database:
        for row in rows:
            database.execute(row)
    notebook = Notebook(page, lab, "released.ipynb")
    notebook.run_all()
    assert notebook.value(TOTAL) == "252" and not model.requests
    panel = Panel(notebook)
    expect(panel.root.locator(".dsagent-request")).to_have_count(4)
    expect(panel.root.get_by_label("Workflow", exact=True)).to_contain_text("total 252")
    panel.button("Undo").click()
    expect(panel.text("df went back")).to_be_visible()
    assert notebook.value(TOTAL) == "250" and not any("+= 1" in source for source in notebook.sources)
    model.script(DOUBLE[0], say("Anew."))
    notebook.button("Regenerate").first.click()
    expect(page.locator("[data-dsagent=answer]").first).to_contain_text("Anew.")
    assert notebook.value(TOTAL) == "250" and "The sum is 250." in model.requests[0].text


class InChromium:
    """The same moves as a Screen's, made in JupyterLab."""

    def __init__(self, notebook):
        self.notebook, self.panel = notebook, Panel(notebook)
        expect(self.panel.root.get_by_label("Model")).to_be_visible()

    @property
    def cells(self):
        cells = []
        for cell in self.notebook.cells:
            tag, outputs = cell["metadata"].get("dsagent", {}), cell.get("outputs", ())
            shown = "".join(output.get("text") or output.get("ename", "") for output in outputs)
            plain = Cell(cell["id"], cell["source"], cell["cell_type"], shown)
            cells.append(replace(plain, role=tag.get("role", ""), request=tag.get("request", "")))
        return cells[: max(n for n, cell in enumerate(cells) if cell.source) + 1]

    def insert(self, index, source):
        cell = json.dumps({"cell_type": "code", "source": source})
        self.notebook.evaluate(f"void panel.model.sharedModel.insertCell({index}, {cell})")

    def set_source(self, index, source):
        self.notebook.set_source(index, source)

    def delete(self, index):
        self.notebook.evaluate(f"panel.model.sharedModel.deleteCell({index})")

    def move(self, index, to):
        self.notebook.evaluate(f"panel.content.moveCell({index}, {to})")

    def run_cell(self, index):
        self.notebook.run_cell(index)
        self.notebook.wait_idle()

    def run_all(self):
        self.notebook.run_all()
        self.notebook.wait_idle()
        return not any("Error" in cell.output for cell in self.cells)

    def run_stale(self):
        self.notebook.page.wait_for_timeout(800)
        self._command("dsagent:run-stale")

    def ask(self, prompt, ask_only=False):
        self.panel.button("Ask" if ask_only else "Agent").click()
        self.panel.ask(prompt)
        self.notebook.wait_idle()

    def undo(self):
        self._command("dsagent:undo")

    def regenerate(self, index):
        self.notebook.select(index)
        self._command("dsagent:regenerate")

    def magic(self, line):
        request = f"panel.sessionContext.session.kernel.requestExecute({{code: {json.dumps(line)}, store_history: false}}, true, {{cellId: 'none'}})"
        return self.notebook.evaluate(
            f"(f => {{ let text = ''; f.onIOPub = m => text += m.content.text ?? ''; return f.done.then(() => text); }})({request})"
        )

    def value(self, expression):
        return self.magic(f"print(repr({expression}))")

    def _command(self, name):
        page = self.notebook.page
        page.evaluate(
            "name => { window.done = false; jupyterapp.commands.execute(name).then(() => done = true); }", name
        )
        while not page.evaluate("done"):
            if self.panel.button("Approve").count():
                self.panel.button("Approve").dispatch_event("click")
            page.wait_for_timeout(100)
        self.notebook.wait_idle()


def test_a_days_work(open_notebook, model):
    notebook = InChromium(open_notebook(*SETUP))
    assert notebook.run_all()
    wanderer = Wanderer(notebook, model, seed=3)
    wanderer.wander(20)
    assert {"turn", "undo", "regenerate", "run_all"} <= set(wanderer.log)
