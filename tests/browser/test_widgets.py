"""The magic in JupyterLab without our extension: inline steps, and gates as widgets."""

import json

import pytest
from playwright.sync_api import expect

from ..support.kernels import PYTHONS
from ..support.scripted import Held, call, plan, run, say

LOAD = "%load_ext dsagent_jupyter\norder = []"


@pytest.fixture(scope="module")
def server_options():
    return {"disabled": ["dsagent-jupyter"]}


@pytest.mark.parametrize("kernel", PYTHONS)
def test_gates_answer_while_the_cell_runs_and_run_all_keeps_its_order(open_notebook, model, page, kernel):
    model.script(
        plan("Guess"),
        run("order.append('proposed')"),
        run("order.append('skipped')"),
        run("1 / 0"),
        plan("Count", done=1),
        say("All **counted**. <img src=x onerror='window.attacked = true'>"),
    )
    notebook = open_notebook(LOAD, "%%agent --hitl full\nCount.", "order.append('after')", kernel=kernel)
    notebook.run_all()
    editor = page.locator(".dsagent-editor textarea")

    expect(editor).to_have_value("1. [ ] Guess")
    editor.fill("")
    notebook.button("Approve").click()
    expect(notebook.text("The plan is empty")).to_be_visible()
    editor.press_sequentially("Count")
    notebook.button("Approve").click()

    expect(editor).to_have_value("order.append('proposed')")
    expect(page.locator(".widget-html").filter(has_text="0 of 1")).to_contain_text("Count")
    editor.fill("order.append('edited')")
    notebook.button("Approve").click()

    expect(editor).to_have_value("order.append('skipped')")
    notebook.button("Skip").click()
    expect(editor).to_have_value("1 / 0")
    notebook.button("Approve").click()

    expect(notebook.text("The step failed")).to_be_visible()
    page.get_by_placeholder("Feedback for the agent").press_sequentially("leave it")
    notebook.button("Send feedback").click()
    expect(notebook.text("Accept this answer?")).to_be_visible()
    expect(page.locator(".widget-html").filter(has_text="1 of 1")).to_be_visible()
    notebook.button("Approve").click()

    assert notebook.value("order") == "['edited', 'after']"
    assert "The user says: leave it" in model.requests[-1].text
    assert page.evaluate("window.attacked") is None
    saved = notebook.save()
    assert [cell.execution_count for cell in saved.cells[:3]] == [1, 2, 3]
    outputs = json.dumps(saved.cells[1].outputs)
    assert "1. [x] Count" in outputs and "**counted**" in outputs and "widget-view" not in outputs


@pytest.mark.parametrize("kernel", PYTHONS)
def test_reject_and_interrupt_stop_run_all_and_the_next_turn_works(open_notebook, model, kernel):
    model.script(*[plan("Go", done=1) + run("order.append('step')")] * 3, say("Went."))
    notebook = open_notebook(LOAD, "%%agent --hitl plan_only\nGo.", "order.append('after')", kernel=kernel)
    notebook.run_all()
    notebook.button("Reject").click()
    expect(notebook.text("You rejected the plan")).to_be_visible()
    assert notebook.value("order") == "[]"

    notebook.run_all()
    expect(notebook.button("Approve")).to_be_visible()
    notebook.command("notebook:interrupt-kernel")
    expect(notebook.text("Stopped;")).to_be_visible()
    expect(notebook.button("Approve")).to_have_count(0)
    assert notebook.value("order") == "[]"

    notebook.run_all()
    notebook.button("Approve").click()
    assert notebook.value("order") == "['step', 'after']"


@pytest.mark.parametrize("kernel", PYTHONS)
def test_the_user_gets_a_word_in_and_answers_a_question(open_notebook, model, page, kernel):
    held = Held(call("ask_user", {"question": "Net or gross?", "options": ["Net", "Gross"]}))
    model.script(run("import time; time.sleep(2)"), held, say("Gross, in euros."))
    notebook = open_notebook(LOAD, "%%agent\nRevenue?", kernel=kernel)
    notebook.run_all()
    box = page.get_by_placeholder("Add to this request")
    box.press_sequentially("In euros.")
    box.press("Enter")
    held.release.set()
    notebook.button("Gross").click()
    expect(notebook.text("Gross, in euros.")).to_be_visible()
    assert "In euros." in model.requests[2].text and "says: Gross" in model.requests[2].text
