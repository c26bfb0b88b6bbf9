"""Changes to the user's cells, reviewed in the notebook itself."""

import pytest
from playwright.sync_api import expect

from ..support.lab import Panel
from ..support.scripted import call, say


@pytest.fixture(scope="module")
def server_options():
    return {"settings": {"@jupyterlab/notebook-extension:tracker": {"windowingMode": "full"}}}


def edits(*changes):
    return call("edit_notebook", {"changes": list(changes)})


def ids(notebook):
    return [cell["id"] for cell in notebook.cells]


def test_one_review_of_every_kind_of_change_in_a_long_windowed_notebook(open_notebook, model, page):
    filler = [f"# filler {n}" + "\n" * 12 for n in range(16)]
    notebook = open_notebook(
        "a = 1", "print('dead')", "b = a + 1; b", *filler, "print('far')", "%load_ext dsagent_jupyter"
    )
    notebook.evaluate("[1, 19].forEach(n => panel.model.cells.get(n).setMetadata('tags', ['mine']))")
    notebook.run_all()
    notebook.wait_idle()
    before = notebook.cells
    a, dead, b, *_, far, _ = ids(notebook)[:21]
    changes = edits(
        {"op": "insert", "cell": "title", "after": "top", "type": "markdown", "source": "# Sums"},
        {"op": "replace", "cell": a, "source": "a = 100"},
        {"op": "delete", "cell": dead},
        {"op": "replace", "cell": b, "old": "+ 1", "new": "+ 2"},
        {"op": "run", "cell": b},
        {"op": "move", "cell": far, "after": b},
    )
    model.script(changes, say("Changed."))
    panel = Panel(notebook)
    panel.send("Rework it.")
    bar = page.get_by_role("region", name="Review", exact=True)
    expect(bar).to_contain_text("changes to review")
    expect(notebook.change("Insert")).to_be_in_viewport()
    expect(notebook.change("Delete").locator("[data-sign='-']")).to_have_text("print('dead')")
    expect(notebook.change("Move")).to_contain_text("print('far')")
    expect(notebook.change("b = a + 2").locator("[data-marked]")).to_have_text(["1", "2"])

    notebook.change("a = 100").get_by_role("button", name="Reject").click()
    expect(notebook.change("Delete").get_by_role("button", name="Accept")).to_be_focused()
    page.keyboard.press("Enter")
    expect(panel.root.locator(".dsagent-changes [aria-pressed=true]")).to_have_text(["✕", "✓"])
    notebook.evaluate("panel.content.scrollToItem(19)")
    notebook.text("Moves below").get_by_role("button").click()
    expect(notebook.change("Move")).to_be_in_viewport()
    assert notebook.cells == before
    bar.get_by_role("button", name="Accept the rest").click()
    expect(panel.text("Changed.")).to_be_visible()
    panel.wait_done()
    title, _, ran, moved = notebook.cells[:4]
    assert notebook.sources[:4] == ["# Sums", "a = 1", "b = a + 2; b", "print('far')"] and moved == before[19]
    assert ran["outputs"][0]["data"]["text/plain"] == "3" and ran["execution_count"] > before[2]["execution_count"]
    assert "dsagent" not in {**title["metadata"], **ran["metadata"]} and not page.locator(".dsagent-in-cell").count()

    panel.button("Undo").click()
    expect(panel.button("Undo")).to_have_count(0)
    panel.wait_done()
    assert ids(notebook) == [cell["id"] for cell in before] and notebook.cells[1] == before[1]


def test_a_line_in_a_cell_then_a_file_then_tidy_from_the_magic_across_a_reload(open_notebook, model, page, lab):
    (lab.root / "rules.py").write_text("LIMIT = 1\n")
    notebook = open_notebook("rate = 10 + 5", "print(rate)", "unused = 0", "%load_ext dsagent_jupyter")
    notebook.run_all()
    rate, _, unused, *_ = ids(notebook)
    model.script(edits({"op": "replace", "cell": rate, "old": "5", "new": "7"}), say("It is seven."))
    notebook.select_text(0, letters=1)
    page.keyboard.press("Control+k")
    expect(page.get_by_label("What to change in this cell")).to_be_focused()
    page.keyboard.type("add a bad dose")  # Each of a, b and dd is a shortcut of the notebook.
    page.keyboard.press("Enter")
    expect(notebook.change("rate = 10 + 7").get_by_role("button", name="Accept")).to_be_focused()
    assert all(text in model.requests[0].last for text in ("add a bad dose", "Selected in it"))
    page.keyboard.press("Enter")
    notebook.wait_for("panel.model.cells.get(0).sharedModel.getSource() === 'rate = 10 + 7'")
    notebook.wait_for("panel.node.contains(document.activeElement)")
    panel = Panel(notebook)
    panel.button("Run stale cells").click()
    expect(page.locator(".jp-OutputArea").get_by_text("17", exact=True)).to_be_visible()

    model.script(call("edit_file", {"path": "rules.py", "old": "1", "new": "2"}), say("Raised."))
    panel.send("Raise the limit.")
    expect(panel.root.locator(".dsagent-gate [data-sign='+']")).to_have_text("LIMIT = 2")
    page.keyboard.press("Control+Shift+Space")
    expect(panel.root.locator(".dsagent-gate")).to_be_focused()
    page.keyboard.press("Control+Enter")
    expect(panel.text("Raised.")).to_be_visible()
    assert (lab.root / "rules.py").read_text() == "LIMIT = 2\n"

    model.script(edits({"op": "delete", "cell": unused}), say("Tidied."))
    notebook.save()
    notebook.set_source(3, "%agent tidy")
    notebook.run_cell(3)
    proof = page.get_by_role("region", name="Review", exact=True).get_by_role("group", name="Proof")
    expect(proof).to_contain_text("Same results", timeout=90_000)
    expect(page.locator(".dsagent-gate-widget")).to_be_hidden()
    page.reload()
    notebook.wait_for_kernel()
    expect(proof).to_contain_text("No longer made: unused")
    expect(notebook.text("%agent tidy")).to_be_visible()  # Unsaved, and back once this page has taken over.
    notebook.change("Delete").get_by_role("button", name="Accept").click()
    notebook.wait_idle()
    assert notebook.sources[:2] == ["rate = 10 + 7", "print(rate)"] and unused not in ids(notebook)
