"""Reloads, restarts, renames and second tabs."""

from playwright.sync_api import expect

from ..support.lab import Notebook, Panel
from ..support.scripted import Held, plan, run, say


def test_a_reload_mid_run_gets_the_cells_and_the_open_gate_back(open_notebook, model, page):
    model.script(run("print('before')"), run("1 / 0"), run("print('after')"), say("Whole."))
    notebook = open_notebook("%load_ext dsagent_jupyter", "%%agent --hitl on_error\nGo.")
    notebook.run_all()
    expect(notebook.button("Approve")).to_be_visible()
    page.reload()
    notebook.wait_for_kernel()
    expect(page.locator("[data-dsagent=step] .jp-OutputArea").first).to_contain_text("before")
    panel = Panel(notebook)
    panel.button("Approve").click()
    expect(panel.text("Whole.")).to_be_visible()
    notebook.wait_idle()
    assert notebook.sources[2:5] == ["print('before')", "print('after')", "Whole."]
    assert "#done:" in notebook.sources[1] and notebook.cells[3]["outputs"][0]["text"] == "after\n"


def test_a_turn_that_ends_while_the_page_is_gone_is_delivered(open_notebook, model, page):
    held = Held(run("print('unseen')"))
    model.script(held, say("Finished alone."))
    notebook = open_notebook("1")
    Panel(notebook).send("Go.")
    assert held.reached.wait(60)
    address = page.url
    page.goto("about:blank")
    held.release.set()
    while len(model.requests) < 2:
        page.wait_for_timeout(200)
    page.goto(address)
    expect(page.locator("[data-dsagent=answer]")).to_contain_text("Finished alone.")
    assert notebook.sources[1:] == ["> Go.", "print('unseen')", "Finished alone."]
    assert notebook.cells[2]["outputs"][0]["text"] == "unseen\n"


def test_a_conversation_outlives_a_restart_a_kill_a_rename_and_its_session(open_notebook, model, page, lab):
    model.script(
        run("kept = 1"), say("Remember me."), run("import os; os.kill(os.getpid(), 9)"), *[say("Still here.")] * 2
    )
    notebook = open_notebook("1")
    panel = Panel(notebook)
    panel.ask("First.")
    notebook.restart()
    panel.send("Die.")
    page.get_by_role("dialog").get_by_role("button").first.click()
    expect(panel.text("The kernel stopped during this turn")).to_be_visible()
    assert "Remember me." in model.requests[-1].text and "No longer defined: kept" in model.requests[-1].last

    notebook.evaluate("panel.context.rename('renamed.ipynb')")
    panel.ask("Second.")
    assert "The kernel stopped before this finished" in model.requests[-1].text
    notebook.evaluate("panel.context.save()")
    page.goto("about:blank")
    lab.end_sessions()

    notebook = Notebook(page, lab, "renamed.ipynb")
    panel = Panel(notebook)
    expect(panel.text("Second.")).to_be_visible()
    panel.button("New conversation").click()
    expect(panel.text("Ask about your data")).to_be_visible()
    panel.button("Past conversations").click()
    panel.root.get_by_role("button", name="First.").click()
    expect(panel.text("Remember me.")).to_be_visible()


def test_cells_go_to_the_notebook_that_asked(open_notebook, model, page, lab):
    held = Held(run("here = 1"))
    model.script(held, say("For the first."))
    notebook = open_notebook("'first'")
    panel = Panel(notebook)
    panel.send("Go.")
    assert held.reached.wait(60)
    other = lab.write(["'second'"])
    notebook.command("docmanager:open", path=other)
    expect(panel.text("Ask about your data")).to_be_visible()
    held.release.set()
    while len(model.requests) < 2:
        page.wait_for_timeout(100)
    notebook.wait_for_kernel()
    notebook.wait_idle()
    assert notebook.sources == ["'second'"]
    notebook.command("docmanager:open", path=notebook.name)
    expect(panel.text("For the first.")).to_be_visible()
    assert notebook.sources == ["'first'", "> Go.", "here = 1", "For the first."]


def two_tabs_on_one_notebook(open_notebook, model, page, lab):
    model.script(plan("Count") + run("runs = [1]; runs"), plan("Count", done=1), say("Once."))
    first = open_notebook("1")
    panel = Panel(first)
    panel.root.get_by_label("Approvals").select_option("plan_only")
    expect(panel.root.get_by_label("Approvals")).to_have_value("plan_only")
    panel.send("Go.")
    expect(panel.button("Approve")).to_be_visible()
    second = Notebook(page.context.new_page(), lab, first.name, wait_idle=False)
    Panel(second).button("Approve").click()
    expect(panel.text("Once.")).to_be_visible()
    second.wait_idle()
    assert first.sources == ["1", "> Go.", "runs = [1]; runs", "Once."]
    return second


def test_a_second_tab_shares_the_conversation_but_gets_no_cells_of_its_own(open_notebook, model, page, lab):
    assert two_tabs_on_one_notebook(open_notebook, model, page, lab).sources == ["1"]
