from playwright.sync_api import expect

from ..support.lab import Panel
from ..support.roles import approve, checked, planned, reflected, turn_down
from ..support.scripted import Held, run, say

SETUP = "%load_ext dsagent_jupyter\nprices = [300, 400]"


def script(first_cell=1):
    return (
        planned("Scale <b>", "Add up", criteria=("Prices are in units", "The total is shown")), approve("It covers the request."),
        run("prices[:] = [p / 1000 for p in prices]"), say("Scaled."), turn_down("Prices are in cents, so divide by a hundred."),
        run("prices[:] = [p / 100 for p in prices]; prices"), say("Scaled."), approve(), checked((first_cell + 1, "[3.0, 4.0]"), None), reflected(),
        run("print('total', sum(prices))"), say("It is 7.0."), approve(),
        checked((first_cell + 1, "[3.0, 4.0]"), (first_cell + 2, "total 7.0")), say("The total is 7.0."),
    )  # fmt: skip


def test_the_magic_writes_a_heading_and_cells_for_each_stage_and_runs_again_with_no_model(open_notebook, model, page):
    replies = list(script())
    replies[10] = held = Held(replies[10])
    model.script(*replies)
    notebook = open_notebook(SETUP, "%%agent --workflow --hitl plan_only\nAdd up the prices.")
    notebook.run_all()
    notebook.button("Approve").click()
    board = page.locator(".jp-Notebook .dsagent-board")
    expect(page.locator(".jupyter-widgets .dsagent-board")).to_contain_text("1 of 2 met")
    held.release.set()
    notebook.wait_idle()
    for shown in ("Scale <b>", "turned down: Prices are in cents", "2 of 2 approved", "Evidence: total 7.0"):
        expect(board).to_contain_text(shown)
    written = [source[:24] for source in notebook.sources[2:]]
    assert written[:3] == ["### Stage 1: Scale &lt;b", "prices[:] = [p / 100 for", "Scaled."] and len(written) == 7
    board.get_by_role("link", name="cell").last.click()
    assert notebook.evaluate("panel.content.activeCellIndex") == 6
    notebook.restart()
    notebook.run_all()
    assert notebook.value("prices") == "[3.0, 4.0]" and len(model.requests) == len(replies)
    expect(notebook.text("Stale")).to_have_count(0)


def test_the_panel_has_a_workflow_mode_that_can_be_stopped_and_continued(open_notebook, model, page):
    replies, held = script(), Held()
    model.script(*replies[:3], held, *replies[3:])
    notebook = open_notebook(SETUP)
    notebook.run_cell(0)
    panel = Panel(notebook)
    panel.button("Workflow").click()
    panel.send("Add up the prices.")
    assert held.reached.wait(60)
    panel.button("Stop").click()
    expect(panel.text('Stages not run: "Add up"')).to_be_visible()
    panel.ask("continue")
    board = panel.root.get_by_role("region", name="Workflow").last
    expect(board.get_by_role("img", name="met")).to_have_count(2)
    expect(board).to_contain_text("Review turned down: Prices are in cents")
    assert notebook.value("prices") == "[3.0, 4.0]" and not any("1000" in source for source in notebook.sources)
    assert '"stages"' not in panel.root.inner_text()
    held.release.set()


def test_the_panel_shows_adds_and_removes_memory(open_notebook, model, page):
    model.script(run("x = 1"), say("Done."), say("Fine."))
    notebook = open_notebook("%load_ext dsagent_jupyter\n%agent forget --all\n%agent remember <b>old</b> rule")
    notebook.run_cell(0)
    panel = Panel(notebook)
    panel.ask("Set x.")
    panel.button("Memory").click()
    panel.root.get_by_label("A fact to remember").fill("Revenue excludes refunds")
    panel.button("Remember").click()
    items = panel.root.get_by_role("region", name="Memory").get_by_role("listitem")
    expect(items).to_contain_text(["<b>old</b> rule", "Revenue excludes refunds", "Set x. → Done."])
    panel.button("Forget").first.click()
    expect(items).to_have_count(2)
    panel.button("Memory").click()
    panel.ask("Next.")
    assert "Revenue excludes refunds" in model.requests[-1].text and "remember: <b>old" not in model.requests[-1].text
    panel.button("Memory").click()
    expect(items).to_have_count(2)
