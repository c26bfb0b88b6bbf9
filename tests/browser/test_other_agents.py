"""The SDK's client against a real JupyterLab."""

import json
import re

from playwright.sync_api import expect

from ..support.kernels import ROOT
from ..support.lab import Panel
from ..support.mcp_client import connected, text_of
from ..support.scripted import say


def test_a_client_works_in_the_open_notebook(open_notebook, lab, model, tmp_path):
    notebook = open_notebook("import os; units = [3, 4]")
    notebook.run_all()
    (lab.root / "old.csv").write_text("a\n1\n")
    manual = (ROOT / "docs/other-agents.md").read_text(encoding="utf-8")
    entry = json.loads(re.search(r"```json\n(.*?)```", manual, re.DOTALL)[1])["mcpServers"]["notebook"]
    assert (entry["command"], entry["args"]) == ("jupyter-dsagent", ["mcp"])
    with connected(lab.root.parent) as client:
        assert "7" in client.ok("run_cell", code="total = sum(units)\ntotal")
        client.fails("run_cell", code="total = 0; 1 / 0")
        client.ok("run_cell", code="total *= 2")
        client.ok("undo")
        client.ok("run_cell", code="mean = total / len(units)")
        client.ok("answer", text="The mean is {{mean}}.")
        expect(notebook.text("The mean is 3.5.")).to_be_visible()
        assert notebook.sources[1:4] == [
            "> Steps by Colleague",
            "total = sum(units)\ntotal",
            "mean = total / len(units)",
        ]
        assert notebook.cells[2]["outputs"][0]["data"]["text/plain"] == "7" and notebook.value("total") == "7"

        panel = Panel(notebook)
        expect(panel.text("Steps by Colleague")).to_be_visible()
        risky = client.start("run_cell", code="os.remove('old.csv')")
        expect(panel.button("Approve")).to_be_visible()
        notebook.page.screenshot(path=tmp_path / "gate.png")
        assert not risky.done() and (lab.root / "old.csv").exists()
        panel.button("Approve").click()
        text_of(risky, is_error=False)
        assert not (lab.root / "old.csv").exists()
        panel.wait_done()
        panel.button("Undo").click()
        expect(notebook.text("os.remove")).to_have_count(0)
        assert (lab.root / "old.csv").exists()
        assert "took back your last steps" in client.ok("read_cells", find="units = ")

        model.script(say("They add up."))
        panel.ask("What is my secret plan?")
        assert "mean = total / len(units)" in model.requests[0].text
        assert "secret plan" not in client.ok("run_cell", code="top = max(units)")
        assert [source for source in notebook.sources if source][-2:] == ["> Steps by Colleague", "top = max(units)"]

        other = lab.write(["pass"])
        lab.api("sessions", "POST", {"path": other, "type": "notebook", "kernel": {"name": "latest"}})
        assert "top" in client.ok("describe")

    with connected(lab.root.parent) as client:
        assert other in client.fails("describe") and notebook.name in client.ok("notebooks")
        client.ok("notebooks", use=notebook.name)
        client.ok("undo")
        assert notebook.value("top") == "NameError"

    panel.root.get_by_label("Model").wait_for()
    notebook.set_source(0, "%agent set share schema")
    notebook.run_cell(0)
    notebook.save()
    notebook.restart()
    notebook.page.goto("about:blank")
    with connected(lab.root.parent, "--notebook", lab.root / notebook.name) as client:
        assert "Withheld" in client.ok("run_cell", code="6 * 7")
