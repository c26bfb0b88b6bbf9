import json
import sys

from playwright.sync_api import expect

from ..support.kernels import ROOT
from ..support.lab import Panel
from ..support.scripted import Held, call, plan, run, say

SETUP = "sales = [1, 2]; runs = []"
PASTE_IMAGE = """async input => {
  const canvas = Object.assign(document.createElement('canvas'), { width: 40, height: 20 });
  const blob = await new Promise(done => canvas.toBlob(done));
  const clipboardData = new DataTransfer();
  clipboardData.items.add(new File([blob], 'plot.png', { type: 'image/png' }));
  input.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true }));
}"""


def test_each_obstacle_says_what_to_do(open_notebook, add_kernel):
    add_kernel("other", "R")
    add_kernel(
        "bare",
        "python",
        "import dsagent_jupyter as d; sys.path.remove(d.__path__[0].rpartition('/')[0]); del sys.modules[d.__name__]",
    )
    add_kernel("keyless", "python", DSAGENT_MODEL="openai/gpt-6-luna", DSAGENT_BASE_URL="")
    notebook = open_notebook("1", kernel="other")
    panel = Panel(notebook)
    expect(panel.text("This kernel runs R.")).to_be_visible()
    for kernel, advice in {"bare": "The kernel lacks the package", "keyless": "%agent login openai"}.items():
        notebook.evaluate(f"void panel.sessionContext.changeKernel({{name: '{kernel}'}})")
        expect(panel.text(advice)).to_be_visible()
    notebook.evaluate("panel.sessionContext.shutdown()")
    expect(panel.button("Choose a kernel")).to_be_visible()
    notebook.evaluate("panel.dispose()")
    expect(panel.text("No notebook is open")).to_be_visible()


def test_a_turn_from_the_panel_by_keyboard_then_the_magic_goes_on_with_it(open_notebook, model, page):
    fetched = []
    page.on("request", lambda request: "remote.png" in request.url and fetched.append(request.url))
    remote = f"![a]({model.url}/remote.png) <img src='{model.url}/remote.png' onerror='window.attacked = true'>"
    model.script(
        plan("Add up", "Report") + run("sum(sale)"),
        run("total = sum(sales); total") + plan("Add up", "Report", done=2),
        say(f"It is **3**, as $x^2$ shows.\n\n```python\nimport os\n```\n{remote}"),
        say("In words."),
        say("From the magic."),
    )
    notebook = open_notebook(SETUP)
    notebook.run_cell(0)
    page.keyboard.press("Control+Shift+Space")
    expect(page.get_by_role("textbox", name="Ask the agent")).to_be_focused()
    panel = Panel(notebook)
    expect(panel.text("Ask about your data")).to_be_visible()
    expect(panel.root.get_by_label("Model")).to_have_value("scripted")
    expect(panel.input).to_be_focused()
    panel.input.evaluate(PASTE_IMAGE)
    expect(panel.button("Remove this image")).to_be_visible()
    page.keyboard.type("Add up @sa")
    expect(panel.root.get_by_role("option", name="sales list")).to_be_visible()
    page.keyboard.press("Enter")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("please")
    page.keyboard.press("Enter")

    answer = panel.root.locator(".dsagent-answer")
    expect(answer.locator("strong")).to_have_text("3")
    expect(answer.locator("mjx-container")).to_be_visible()
    expect(answer.locator("code span").first).to_have_text("import")
    for shown in ("2 of 2", "Rolled back", "In all: 300 tokens in"):
        expect(panel.text(shown)).to_be_visible()
    assert "Add up @sales \nplease" in model.requests[0].last and "data:image/png" in model.requests[0].last
    assert notebook.sources[1:3] == ["> Add up @sales\n> please", "total = sum(sales); total"]
    expect(panel.input).to_be_focused()
    panel.button("Cell [3]").click()
    assert notebook.evaluate("panel.content.activeCellIndex") == 2

    cells = notebook.sources
    panel.button("Ask").click()
    panel.ask("Why?")
    expect(panel.text("In words.")).to_be_visible()
    assert notebook.sources == cells and "explain only" in model.requests[-1].last

    notebook.set_source(0, "%%agent\nAnd you?")
    notebook.run_cell(0)
    expect(panel.text("From the magic.")).to_be_visible()
    assert "Why?" in model.requests[-1].text
    assert fetched == [] and page.evaluate("window.attacked") is None


def test_gates_stop_undo_and_regenerate(open_notebook, model, page):
    notebook = open_notebook(SETUP, "%%agent\nGo.")
    notebook.run_cell(0)
    panel = Panel(notebook)
    panel.root.get_by_label("Approvals").select_option("full")
    expect(panel.root.get_by_label("Approvals")).to_have_value("full")
    model.script(plan("A", done=1) + run("runs.append(1)"), run("1 / 0"), run("3"), say("Long."), say("Short."))
    notebook.run_cell(1)

    expect(notebook.button("Approve")).to_be_visible()
    panel.button("Approve").click()
    expect(notebook.text("Plan approved.")).to_be_visible()
    panel.root.get_by_label("The code, which you can edit").fill("runs.append('edited')")
    panel.button("Approve").click()
    expect(page.locator(".dsagent-editor textarea")).to_have_value("1 / 0")
    notebook.button("Approve").click()
    expect(panel.text("The step failed")).to_be_visible()
    panel.button("Approve").click()
    expect(panel.root.get_by_label("The code, which you can edit")).to_have_value("3")
    panel.button("Skip").click()
    expect(panel.text("Accept this answer?")).to_be_visible()
    panel.root.get_by_label("Feedback").fill("shorter")
    panel.root.get_by_label("Feedback").press("Enter")
    expect(panel.text("Short.")).to_be_visible()
    panel.button("Reject").click()
    expect(panel.text("You rejected the answer")).to_be_visible()
    assert notebook.value("runs") == "['edited']" and notebook.sources[2:] == ["runs.append('edited')"]

    panel.root.get_by_label("Approvals").select_option("none")
    expect(panel.root.get_by_label("Approvals")).to_have_value("none")
    model.script(run("runs.append('half'); print('waiting', flush=True)\nwhile True: pass"))
    panel.send("Forever.")
    expect(page.locator(".jp-OutputArea").get_by_text("waiting", exact=True)).to_be_visible()
    panel.button("Stop").click()
    expect(panel.text("Stopped;")).to_be_visible()
    assert notebook.value("runs") == "['edited', 'half']" and notebook.sources[-1].startswith("# This step was stopped")

    model.script(run("runs.append('anew')"), say("Anew."))
    panel.button("Regenerate").click()
    expect(panel.text("Anew.")).to_be_visible()
    assert notebook.value("runs") == "['edited', 'anew']"
    assert notebook.sources[3:] == ["> Forever.", "runs.append('anew')", "Anew."]
    panel.button("Undo").click()
    expect(panel.button("Undo")).to_have_count(0)
    assert notebook.value("runs") == "['edited']" and len(notebook.sources) == 3


def test_the_agent_follows_unsaved_edits_and_proposes_changes(open_notebook, model, page):
    notebook = open_notebook("rate = 1 / 0", "moved = 1", "doomed = 2", "changed = 3", "last = 4")
    panel = Panel(notebook)
    first = notebook.cells[0]["id"][:8]
    notebook.set_source(4, "last = 'unsaved'")
    model.script(say("Seen."), say("Seen again."))
    panel.ask("Look.")
    assert "last = 'unsaved'" in model.requests[0].last

    notebook.set_source(3, "changed = 33")
    notebook.evaluate("void panel.model.sharedModel.insertCell(5, {cell_type: 'markdown', source: 'A new note'})")
    notebook.evaluate("panel.model.sharedModel.deleteCell(2)")
    notebook.evaluate("panel.model.sharedModel.moveCell(1, 3)")
    panel.ask("And now?")
    told = model.requests[1].last
    for news in ("added:", "A new note", "changed = 33", "began: `doomed = 2`", "(`moved = 1`) to below"):
        assert news in told
    assert "Seen." not in told and "unsaved" not in told

    def propose(old, new):
        return call("edit_notebook", {"changes": [{"op": "replace", "cell": first, "old": old, "new": new}]})

    model.script(call("read_cells", {"find": "rate"}), propose("/ 0", "/ 2"), say("Changed."))
    notebook.run_cell(0)
    notebook.button("Fix").click()
    expect(notebook.change("Change").locator("[data-sign='+']")).to_have_text("rate = 1 / 2")
    assert notebook.sources[0] == "rate = 1 / 0" and "ZeroDivisionError" in model.requests[-1].last
    expect(panel.root.locator(".dsagent-request").last.get_by_role("button")).to_have_text("rate = 1 / 0")
    panel.button("Accept all").click()
    panel.wait_done()
    assert notebook.sources[0] == "rate = 1 / 2" and notebook.value("rate") == "0.5"
    panel.line("Changed").click()
    panel.button("Undo change").click()
    assert notebook.sources[0] == "rate = 1 / 0"

    model.script(propose("/ 0", "/ 3"), propose("/ 0", "/ 4"), say("Left alone."))
    panel.send("Again.")
    panel.button("Reject").click()
    expect(notebook.change("rate = 1 / 4")).to_be_visible()
    notebook.set_source(0, "rate = 1 / 0  # mine")
    expect(notebook.change("You have edited this cell")).to_be_visible()
    panel.button("Accept").click()
    expect(panel.text("Left alone.")).to_be_visible()
    assert notebook.sources[0] == "rate = 1 / 0  # mine" and "their text stands" in model.requests[-1].text

    model.script(say("It divides."))
    panel.wait_done()
    notebook.select(0)
    notebook.command("dsagent:explain")
    expect(panel.text("It divides.")).to_be_visible()
    assert "Explain this cell" in model.requests[-1].last


def test_a_request_behind_a_failing_cell_keeps_its_draft(open_notebook, lab):
    notebook = open_notebook("import os, time\nwhile not os.path.exists('go'): time.sleep(0.05)\n1 / 0")
    panel = Panel(notebook)
    expect(panel.root.get_by_label("Model")).to_be_visible()
    notebook.run_cell(0)
    panel.send("Keep me.")
    expect(panel.text("Waiting for the kernel")).to_be_visible()
    (lab.root / "go").touch()
    expect(panel.text("An earlier cell failed")).to_be_visible()
    expect(panel.input).to_have_value("Keep me.")


def test_with_schema_the_notebook_on_screen_gives_away_no_value(open_notebook, model):
    notebook = open_notebook("names = ['canaryA']  # canaryB\nnames", "int(names[0])", "doomed = 'canaryC'")
    panel = Panel(notebook)
    expect(panel.root.get_by_label("Model")).to_be_visible()
    notebook.value("get_ipython().run_line_magic('agent', 'set share schema')")
    notebook.evaluate("void panel.model.sharedModel.insertCell(0, {cell_type: 'markdown', source: 'canaryD'})")
    notebook.run_all()
    model.script(call("read_cells", {"find": "names"}), say("Seen."), say("Seen again."))
    notebook.button("Fix").click()
    expect(panel.text("Seen.")).to_be_visible()
    panel.wait_done()
    notebook.evaluate("panel.model.sharedModel.deleteCell(panel.model.cells.length - 1)")
    notebook.set_source(1, "names = ['canaryE']")
    panel.ask("Again.")
    assert "names = [...]" in model.requests[-1].text and "ValueError" in model.requests[0].last
    assert not any(b"canary" in request.raw for request in model.requests)
    panel.button("What was sent").click()
    expect(panel.root.locator(".dsagent-sent")).to_contain_text('"messages"')
    assert json.loads(panel.root.locator(".dsagent-sent pre").inner_text())["body"] == model.requests[-1].body


def test_mcp_tools_and_their_gate_in_the_panel(open_notebook, model, tmp_path):
    shop = {"command": sys.executable, "args": [str(ROOT / "tests/tools/shop_server.py")]}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"shop": shop}}))
    model.script(call("order", {"item": "tea"}), say("Ordered."))
    notebook = open_notebook(
        f"%load_ext dsagent_jupyter\n%agent set mcp_config {tmp_path}/mcp.json\n%agent set hitl plan_only"
    )
    notebook.run_cell(0)
    panel = Panel(notebook)
    panel.send("Order tea.")
    expect(panel.root.locator(".dsagent-gate")).to_contain_text('order({"item": "tea"})')
    panel.button("Approve").click()
    panel.line("order").click()
    expect(panel.root.locator(".dsagent-output")).to_have_text("ordered")


def test_notebook_7(open_notebook, model):
    held = Held(say("It is 3."))
    model.script(run("sum(sales)"), held)
    notebook = open_notebook(SETUP, route="notebooks")
    notebook.run_cell(0)
    panel = Panel(notebook)
    panel.send("Add up.")
    expect(panel.button("Cell [2]")).to_be_visible()
    held.release.set()
    expect(panel.text("It is 3.")).to_be_visible()
    assert notebook.sources[1:4] == ["> Add up.", "sum(sales)", f"It is [3](#cell-id={notebook.cells[2]['id']})."]
