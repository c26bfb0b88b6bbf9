"""Getting a word in, being asked, pointing, and signing in."""

import json

from playwright.sync_api import expect

from ..support.lab import Panel
from ..support.scripted import Held, call, plan, run, say

WAIT = "import os, time\nwhile not os.path.exists({!r}): time.sleep(0.05)"


def test_a_first_time_user_picks_a_provider_and_enters_a_key(open_notebook, model, page, add_kernel, tmp_path):
    key, logged = "sk-canary-0123456789abcdef", []
    page.on("console", lambda message: logged.append(message.text))
    settings = {
        "DSAGENT_MODEL": "",
        "DSAGENT_BASE_URL": "",
        "DSAGENT_HOME": str(tmp_path),
        "OPENAI_BASE_URL": model.url,
    }
    add_kernel("new", "python", "sys.modules['xllamacpp'] = None", **settings)
    notebook = open_notebook("1", kernel="new")
    panel = Panel(notebook)
    panel.root.get_by_label("Provider").select_option("openai")
    panel.root.get_by_label("API key").fill("not a key")
    panel.button("Save").click()
    expect(panel.text("That is not a key")).to_be_visible()
    panel.root.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")
    expect(panel.text("Ask about your data")).to_be_visible()
    notebook.restart()
    model.script(say("Hello."))
    panel.ask("Hi.")
    assert model.requests[0].headers["authorization"] == f"Bearer {key}"
    kept = page.evaluate("[{...localStorage}, {...sessionStorage}, document.body.innerHTML]")
    assert key not in json.dumps([kept, logged, notebook.save()])


def test_steering_queueing_questions_and_asking_while_busy(open_notebook, model, page, lab):
    held = Held(call("ask_user", {"question": "Net or gross?", "options": ["Net", "Gross"]}))
    model.script(
        held,
        call("run_cell", {"code": "6 * 7", "scratch": True}),
        say("Net it is.", thinking="Taxes are no revenue."),
        plan("Split"),
        say("Which year?"),
    )
    notebook = open_notebook(WAIT.format("free") + "\nended = True")
    panel = Panel(notebook)
    panel.send("Revenue?")
    assert held.reached.wait(60)
    panel.send("In dollars.")
    expect(panel.pending).to_contain_text("Goes with the next round")
    panel.input.press("ArrowUp")
    expect(panel.input).to_have_value("In dollars.")
    panel.send("In euros.")
    panel.input.fill("Then by year.")
    panel.input.press("Alt+Enter")
    expect(panel.pending.locator("p")).to_have_text(["In euros.", "Then by year."])
    held.release.set()
    panel.button("Net").click()
    expect(panel.text("Waiting for your reply")).to_be_visible()
    assert "In euros." in model.requests[1].text and "says: Net" in model.requests[1].text
    assert "Then by year." in model.requests[3].last and "In dollars." not in model.requests[3].text
    expect(panel.root.locator(".dsagent-output, .dsagent-problem")).to_have_count(0)
    expect(panel.line("Thought")).to_have_attribute("aria-expanded", "false")
    panel.line("Scratch").press("Enter")
    expect(panel.root.locator(".dsagent-output")).to_have_text("42")

    model.script(held := Held(say("Never.")), say("It waits for a file."))
    panel.send("The last one.")
    assert held.reached.wait(60)
    panel.send("Unheard.")
    expect(panel.pending).to_contain_text("Goes with the next round")
    panel.button("Stop").click()
    expect(panel.input).to_have_value("Unheard.")
    held.release.set()
    panel.wait_done()

    notebook.run_cell(0)
    panel.send("Not now.")
    expect(panel.text("Waiting for the kernel")).to_be_visible()
    panel.button("Stop").click()
    expect(panel.input).to_have_value("Not now.")
    panel.button("Ask").click()
    panel.send("What is it doing?")
    expect(panel.text("It waits for a file.")).to_be_visible()
    (lab.root / "free").touch()
    assert notebook.value("ended") == "True" and "Not now." not in model.requests[-1].text


def test_chips_mentions_plots_and_where_new_cells_go(open_notebook, model, page, lab):
    (lab.root / "my data").mkdir()
    (lab.root / "my data/notes.txt").write_text("Hello.")
    plot = "import PIL.Image; PIL.Image.new('RGB', (9, 9))"
    notebook = open_notebook("first = 'Oslo'", plot, "last = 1")
    notebook.run_all()
    panel = Panel(notebook)
    expect(panel.root.get_by_label("Model")).to_be_visible()
    notebook.select(1)
    notebook.command("notebook:extend-marked-cells-below")
    expect(panel.chips).to_have_count(2)
    panel.button("Remove [3] last = 1").click()
    expect(panel.chips).to_have_count(1)
    notebook.select_text(0, letters=6)
    panel.input.click()
    expect(panel.chips).to_have_text(["“'Oslo'”"])
    panel.root.get_by_role("button", name="Put new cells below").click()
    panel.input.click()
    for typed, offered in [("Compare @PIL.Im", "cell"), ("@my", "my data/"), ("", "notes.txt")]:
        page.keyboard.type(typed)
        expect(panel.root.get_by_role("listbox").get_by_role("option")).to_contain_text([offered])
        page.keyboard.press("Tab")
    expect(panel.input).to_have_value('Compare @"my data/notes.txt" ')
    model.script(run("new = 2"), say("Done."))
    page.keyboard.press("Enter")
    expect(panel.text("Done.")).to_be_visible()
    assert all(text in model.requests[0].text for text in ("Selected in it", "data:image/png", "notes.txt"))
    assert notebook.sources[2:6] == ["new = 2", "Done.", plot, "last = 1"]
    panel.root.locator(".dsagent-request").get_by_role("button", name="PIL").click()
    assert notebook.evaluate("panel.content.activeCellIndex") == 4
