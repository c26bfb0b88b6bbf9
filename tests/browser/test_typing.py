"""What people type or click is never lost."""

from playwright.sync_api import expect

from ..support.lab import Panel
from ..support.scripted import Held, plan, run, say


def test_at_the_panels_gates(open_notebook, model, page, lab):
    model.script(plan("A", done=1) + run("x = 1"), run("x = 3"), say("Done."))
    notebook = open_notebook("1")
    panel = Panel(notebook)
    panel.root.get_by_label("Approvals").select_option("full")
    expect(panel.root.get_by_label("Approvals")).to_have_value("full")
    panel.input.fill("Go.")
    panel.button("Send").dblclick(delay=120)
    panel.root.get_by_label("Feedback").fill("Use euros.")
    panel.button("Approve").click()
    expect(panel.input).to_be_focused()

    editor = panel.root.get_by_label("The code, which you can edit")
    editor.fill("x = 2")
    notebook.command("docmanager:open", path=lab.write(["'other'"]))
    page.locator(".jp-toast-button", has_text="Show").click()
    expect(editor).to_have_value("x = 2")
    panel.root.get_by_label("Feedback").fill("Like this, but better.")
    panel.button("Send feedback").click()
    expect(editor).to_have_value("x = 3")
    assert all(text in model.requests[1].text for text in ("Use euros.", "x = 2", "Like this, but better."))


def test_a_draft_outlasts_a_reload_and_a_click_during_a_turn_waits(open_notebook, model, page):
    held = Held(say("First."))
    model.script(held, say("It is one."))
    notebook = open_notebook("1")
    Panel(notebook).input.fill("Half a thought")
    page.reload()
    notebook.wait_for_kernel()
    panel = Panel(notebook)
    expect(panel.input).to_have_value("Half a thought")
    expect(panel.root.get_by_label("Model")).to_be_visible()
    panel.input.press("Enter")
    assert held.reached.wait(60)
    notebook.command("dsagent:explain")
    expect(panel.pending).to_contain_text("Explain 1")
    held.release.set()
    expect(panel.text("It is one.")).to_be_visible()


def test_in_the_notebook(open_notebook, model, page):
    repair, answer = Held(run("2")), Held(say("Done."))
    model.script(run("1 / 0"), repair, answer)
    notebook = open_notebook("%load_ext dsagent_jupyter", "%agent login openai", "%%agent --hitl on_error\nGo.")
    notebook.run_all()
    gate = page.locator(".dsagent-gate-widget")
    expect(gate).to_contain_text("ZeroDivisionError")
    gate.get_by_placeholder("Feedback for the agent").fill("Mind the zero.")
    notebook.button("Approve").click()
    assert repair.reached.wait(60) and "Mind the zero." in model.requests[1].last
    notebook.wait_for("panel.node.contains(document.activeElement)")

    notebook.select(3)
    notebook.command("notebook:insert-cell-below")
    page.locator(".jp-Cell.jp-mod-active .cm-content").click()
    page.keyboard.type("mi")
    repair.release.set()
    assert answer.reached.wait(60)
    expect(page.locator("[data-dsagent=step]")).to_have_count(1)
    page.keyboard.type("ne")
    answer.release.set()
    notebook.wait_idle()
    assert "mine" in notebook.sources and notebook.sources[2].endswith("\nGo.")
