import re
import stat
import sys

import nbformat
import papermill
import pexpect
import pytest

from ..support.kernels import child_environment
from ..support.scripted import call, failure, plan, run, say


def test_loading_imports_nothing_heavy(kernel):
    heavy = {"openai", "pydantic", "ipywidgets", "nbformat", "pandas", "numpy", "PIL"}
    heavy |= {f"dsagent_jupyter.{name}" for name in ("agent.requests", "kernels.live", "trust.receipts")}
    assert kernel.run("from dsagent_jupyter import ConversationalAgent").ok
    assert kernel.run(f"import sys; print({heavy} & set(sys.modules))").text.strip() == "set()"


def test_help(kernel, model):
    for code in ("%agent", "%agent help", "%%agent", "%%agent\n  \n", "%%agent --help\nx"):
        cell = kernel.run(code)
        assert cell.ok and "--hitl MODE" in cell.text
    assert "--hitl MODE" in kernel.run("%agent?").reply["payload"][0]["data"]["text/plain"]
    assert not model.requests


def test_mistakes_get_one_sentence_and_error_status(kernel, model):
    model.script(failure(401, "no"))
    for code, remedy in {
        "%%agent --modle x\nHi": "did you mean `--model`?",
        "%%agent --model\nHi": "expected one argument",
        "%%agent --hitl often\nHi": "plan_only",
        "%%agent --out 2x\nHi": "--out result",
        "%%agent --ask --out x\nHi": "drop one",
        "%%agent what is this": "lines below",
        "%%agent what's this\nHi": "unclosed quote",
        "%agent stats": "did you mean `status`?",
        "%agent how many rows?x": "%%agent",
        "%agent set model": "%agent set KEY VALUE",
        "%agent set max_rounds -1": "whole number",
        "%agent set base_url localhost:80": "http://",
        "%agent set api_key abc": "%agent login",
        "%%agent\nHi": "DSAGENT_API_KEY",
    }.items():
        cell = kernel.run(code)
        (sentence,) = cell.of_type("error")[0]["traceback"]
        assert not cell.ok and remedy in sentence and "\n" not in sentence, code


def test_set_status_new_and_doctor(kernel, model):
    model.script(say("One."), say("Two."), say("OK"), failure(404, "no such model"))
    kernel.run("%agent set model other\nx = 5")
    assert "other answers. Your requests" in kernel.run("%%agent\nFirst.").text
    status = kernel.run("%agent status").text
    assert "1 request · 100 tokens in" in status and "other  (%agent set)" in status
    kernel.run("%agent new")
    kernel.run("%%agent --model flagged\nSecond.")
    assert model.requests[1].body["model"] == "flagged"
    assert "First." not in model.requests[1].text and "x: int = 5" in model.requests[1].text
    assert "PROBLEM" not in kernel.run("%agent doctor").text
    assert "PROBLEM Model: 127.0.0.1" in kernel.run("%agent doctor").text


def test_login_keeps_the_key_in_a_private_file(kernel, model, home):
    cell = kernel.run("%agent login base_url", answers=["typed-key-123"])
    assert kernel.prompts[0]["password"] and "typed-key-123" not in cell.text
    assert stat.S_IMODE((home / "credentials.json").stat().st_mode) == 0o600
    model.script(say("Hi."))
    kernel.run("%%agent\nHi.")
    assert model.requests[0].headers["authorization"] == "Bearer typed-key-123"
    assert kernel.run("%agent login base_url").ok and kernel.run("%agent login base_url", answers=[""]).ok
    assert "typed-key-123" in (home / "credentials.json").read_text()
    kernel.run("%agent login base_url", answers=["forget"])
    assert "typed-key-123" not in (home / "credentials.json").read_text()


def test_fix_repairs_the_last_failed_cell_even_from_before_loading(each_kernel, model):
    assert "nothing to fix" in each_kernel.run("%agent fix").text
    each_kernel.run("%unload_ext dsagent_jupyter")
    assert not each_kernel.run("%agent").ok
    each_kernel.run("half = 1 / 0")
    each_kernel.run("%load_ext dsagent_jupyter")
    model.script(run("half = 1 / 2"), say("Fixed."))
    assert each_kernel.run("%agent fix").ok
    assert "Fix this cell" in model.requests[0].last and "ZeroDivisionError" in model.requests[0].last
    assert each_kernel.run("half").text == "0.5"


def test_tab_completion(each_kernel):
    each_kernel.run("sales = 1")
    for typed, completed in {
        "%agent st": ["%agent stale", "%agent status"],
        "%agent set max_r": ["%agent set max_rounds"],
        "%agent set hitl f": ["%agent set hitl full"],
        "%%agent --h": ["%%agent --help", "%%agent --hitl"],
        "%%agent --model deepseek/d": ["%%agent --model deepseek/deepseek-v4-pro"],
        "%%agent\nSum @sa": ["%%agent\nSum @sales"],
    }.items():
        assert sorted(each_kernel.complete(typed)) == completed


@pytest.mark.parametrize("cell_id", [None, "vscode-notebook-cell:/a.ipynb#1"])
def test_gates_use_input_where_widgets_cannot_work(kernel, model, cell_id):
    model.script(plan("A", done=1) + run("x = 1"), run("x = 2"), say("Done."))
    answers = ["", "a different plan", "y", "f use two", "edit", "x = 3", "x += 1", ".", "a"]
    assert kernel.run("%%agent --hitl full\nGo.", answers, cell_id).ok
    assert len(kernel.prompts) == len(answers)
    assert "use two" in model.requests[1].last
    assert kernel.run("x").text == "4"


def test_terminal_ipython(model, tmp_path):
    probe = call("run_cell", {"code": "print('looked', 'once')", "scratch": True})
    model.script(plan("Add") + run("print('sum', 20 + 22); 6 * 9") + plan("Add", done=1), probe, say("Forty-two."))
    command = ["-m", "IPython", "--simple-prompt", "--no-banner", "--ext", "dsagent_jupyter"]
    terminal = pexpect.spawn(
        sys.executable, command, cwd=tmp_path, env=child_environment(), encoding="utf-8", timeout=60
    )
    try:
        terminal.expect_exact("In [1]")
        terminal.send("%%agent --hitl plan_only\nAdd.\n\n\n")
        terminal.expect_exact("[a]pprove")
        terminal.sendline("a")
        for shown in ("sum 42", "54", "1. [x] Add", "Forty-two.", "In [2]"):
            terminal.expect_exact(shown)
            assert "looked once" not in terminal.before
    finally:
        terminal.close(force=True)
    assert "sum 42\n54" in model.requests[1].results and "looked once" in model.requests[2].results


def run_headless(tmp_path, *sources):
    cells = [nbformat.v4.new_code_cell(source) for source in ("%load_ext dsagent_jupyter", *sources)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "in.ipynb")
    options = {"kernel_name": "latest", "language": "python", "progress_bar": False}
    return papermill.execute_notebook(tmp_path / "in.ipynb", tmp_path / "out.ipynb", **options)


def test_papermill_passes_a_repaired_error_and_saves_plan_and_answer_without_widgets(model, tmp_path):
    model.script(plan("Halve") + run("1 / 0"), run("half = 1 / 2") + plan("Halve", done=1), say("A half."))
    notebook = run_headless(tmp_path, "%%agent --out half\nHalve.", "assert half == 0.5")
    nbformat.validate(notebook)
    saved = (tmp_path / "out.ipynb").read_text()
    assert "1. [x] Halve" in saved and "A half." in saved and "widget-view" not in saved


def test_papermill_stops_at_a_gate_instead_of_hanging(model, tmp_path):
    model.script(run("1"))
    with pytest.raises(papermill.PapermillExecutionError, match="nobody to ask"):
        run_headless(tmp_path, "%%agent --hitl plan_only\nGo.")


def test_without_the_extension_the_same_cell_replays_with_no_model(start_kernel, model):
    model.script(run("1 / 0"), run("total = sum(sales); total"), say("It is 3."))
    ask = "%%agent --out total\nAdd up."
    kernel = start_kernel()
    kernel.run("sales = [1, 2]")
    kernel.run(ask, [], "cell-1")

    restarted = start_kernel()
    assert "no longer runs" in restarted.run(ask, [], "cell-1").text
    restarted.run("sales = [1, 2]")
    replayed = restarted.run(ask, [], "cell-1").text
    assert "It is 3." in replayed and "out of date" not in replayed and "1 / 0" not in replayed
    restarted.run("sales = [5]")
    assert "out of date" in restarted.run(ask, [], "cell-1").text
    assert restarted.run("total").text == "5" and len(model.requests) == 3

    model.script(*[run("sales.append(1); total = 0"), say("Anew.")] * 2)
    for changed in (ask.replace("\n", " --again\n"), ask + " Please."):
        assert "Anew." in restarted.run(changed, [], "cell-1").text
    assert restarted.run("sales").text == "[5, 1]"


def test_sessions_resume_and_undo(start_kernel, model):
    model.script(run("kept = 1"), say("One."), run("other = 2"), say("Two."))
    start_kernel().run("%%agent\nThe first question.")
    kernel = start_kernel()
    listed = kernel.run("%agent sessions").text
    assert "The first question." in listed and not kernel.run("%agent resume nope").ok
    assert "lacks its variables kept" in kernel.run(f"%agent resume {listed.split()[0]}").text
    kernel.run("%%agent\nThe second.")
    assert "One." in model.requests[-1].text and "No longer defined: kept" in model.requests[-1].text
    assert "`other` went back" in kernel.run("%agent undo").text and not kernel.run("other").ok
    assert "nothing to undo" in kernel.run("%agent undo").text


def test_a_panel_of_another_version_is_told_what_to_do(kernel):
    serve = '__import__("dsagent_jupyter.ui.magics", fromlist=["_"]).serve_panel()'
    cell = kernel.finish(kernel.start(serve, metadata={"dsagent_caller": {"protocol": 99}}))
    assert "install the same version in both environments" in cell.reply["evalue"]


def test_a_huge_rich_output_is_shown_but_not_stored_and_a_vast_one_is_cut(kernel, model, home):
    show = "from IPython.display import HTML, display\ndisplay(HTML('<p>' + 'x' * 2_000_000)); HTML('y' * 21_000_000)"
    model.script(run(show), say("Shown."))
    cell = kernel.run("%%agent\nShow it.")
    pages = [message["data"].get("text/html", "") for message in cell.of_type("display_data")]
    assert cell.ok and max(map(len, pages)) == 2_000_003 and "the limit is 20,000,000" in cell.text
    assert (home / "dsagent.db").stat().st_size < 500_000 and "the limit is 1,000,000" in model.requests[-1].last


def test_text_and_displays_keep_their_order_although_idle_streams_are_not_flushed(kernel, model):
    step = "import time\nfor n in range(3):\n    display(f'shown {n}'); print('said', n); time.sleep(0.2 * (n == 1))"
    model.script(run(f"{step}\ndisplay('shown 3')"), say("Done."))
    order = re.findall(r"(?:shown|said) \d", kernel.run("%%agent\nGo.").text)[1:]
    assert order == ["shown 0", "said 0", "shown 1", "said 1", "shown 2", "said 2", "shown 3"]
    assert kernel.run("import sys; 'flush' in vars(sys.stdout)").text == "False"
