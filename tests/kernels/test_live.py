"""Steps in real kernels of both generations."""

import re
import time
import tracemalloc

from dsagent_jupyter.data import profiles

from ..support.scripted import Held, plan, run, say


def test_steps_and_rich_output_appear_inline_and_an_error_that_was_repaired_is_not_one(each_kernel, model):
    each_kernel.run("import pandas as pd; df = pd.DataFrame({'a': [1, 2]})")
    model.script(
        plan("Look") + run("def total(frame):\n    return frame['b'].sum()\ntotal(df)"),
        run("from IPython.display import clear_output; clear_output(); df"),
        run("df.plot();") + plan("Look", done=1),
        say("**Two** rows."),
    )
    cell = each_kernel.run("%%agent\nLook at {df} for $5.")
    assert cell.ok and not cell.of_type("error")
    kinds = {kind for output in cell.outputs for kind in output.get("data", ())}
    assert {"image/png", "text/html", "text/markdown"} <= kinds
    for shown in ("1. [x] Look", "total(df)", "KeyError: 'b'", "**Two** rows.", "400 tokens in, 80 out"):
        assert shown in cell.text
    assert "Axes: " not in cell.text
    assert model.requests[0].last.endswith("Look at {df} for $5.")
    assert "Line 3: total(df)\nLine 2 in total: return frame['b'].sum()\nKeyError: 'b'" in model.requests[1].last
    assert len(model.requests[1].last) < 350
    assert "data:image/png" in model.requests[3].last
    assert each_kernel.run("1").reply["execution_count"] == cell.reply["execution_count"] + 1


def test_await_threads_and_native_output_belong_to_their_step(each_kernel, model):
    steps = [
        "import asyncio, os, threading\nprint(await asyncio.sleep(0.01, 'awaited'))",
        "t = threading.Thread(target=print, args=['threaded']); t.start(); t.join()",
        *(f"_ = os.write(1, b'native {n}')" for n in range(25)),
    ]
    model.script(*map(run, steps), say("Done."))
    assert each_kernel.run("%%agent\nGo.").ok
    assert model.requests[-1].results == ["awaited", "threaded", *(f"native {n}" for n in range(25))]


def test_interrupt_stops_the_turn_and_the_next_one_works(each_kernel, model, tmp_path):
    started = tmp_path / "started"
    swallows = "import time\ntry:\n    open('started', 'w').close(); time.sleep(100)\nexcept BaseException: kept = 1"
    for code in ("import asyncio; open('started', 'w').close(); await asyncio.sleep(100)", swallows):
        model.script(run(code) + run("never = 1"), say("Never."))
        request = each_kernel.start("%%agent\nGo.")
        while not started.exists():
            time.sleep(0.02)
        started.unlink()
        each_kernel.manager.interrupt_kernel()
        cell = each_kernel.finish(request)
        assert not cell.ok and cell.of_type("error")[0]["traceback"][0].startswith("Stopped")

    waiting = Held(say("Never."))
    model.script(waiting, run("print(kept, 'never' in dir())"), say("Fine."))
    request = each_kernel.start("%%agent\nWait.")
    assert waiting.reached.wait(30)
    each_kernel.manager.interrupt_kernel()
    assert not each_kernel.finish(request).ok
    cell = each_kernel.run("%%agent\nAgain.")
    waiting.release.set()
    assert cell.ok and "1 False" in cell.text
    assert "the user stopped this step" in model.requests[-1].text


def test_a_flood_of_output_takes_bounded_memory_and_keeps_head_tail_and_task(agent, model):
    model.script(
        say("Warm."), run("print('head')\nfor n in range(1000): print(str(n) * 35_000)\nprint('tail')"), say(".")
    )
    agent.ask()
    tracemalloc.start()
    agent.ask("The task.")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000_000
    result = model.requests[-1].results[-1]
    assert result.startswith("head") and result.endswith("tail") and len(result) <= 8000
    assert "The task." in model.requests[-1].text


def test_odd_steps_are_survived(kernel, model):
    steps = ["import sys; sys.exit(3)", "x = (", "%nope", "print('\\udc80')", "%%agent\nRecurse.", "exit()", "input()"]
    model.script(*map(run, steps), say("Alive."))
    cell = kernel.run("%%agent\nGo.")
    assert cell.ok and "Alive." in cell.text
    assert not cell.reply["payload"]
    for told in ("SystemExit: 3", "SyntaxError", "%nope", "inside one of its own steps"):
        assert told in model.requests[-1].text
    assert kernel.run("1").ok


def test_a_progress_bar_does_not_use_up_the_output_limit(agent, model):
    model.script(run("for n in range(9000): print(f'\\r{n:50}', end='')\nprint('\\nend')"), say("."))
    assert agent.ask().results[0].output.split() == ["8999", "end"]


def test_there_is_no_time_out_unless_set_and_after_one_undo_is_offered(kernel, model):
    assert re.search(r"(?m)^timeout +none\n(.*\n)*context_window +none", kernel.run("%agent status").text)
    kernel.run("%agent set timeout 0.3")
    model.script(run("kept = 1\nwhile True: pass"), say("Too slow."))
    assert "`%agent undo`" in kernel.run("%%agent\nGo.").text and kernel.run("kept").text == "1"
    kernel.run("%agent undo")
    assert not kernel.run("kept").ok


def test_a_frame_is_profiled_anew_after_a_step_that_changed_it_but_not_after_one_that_read_it(agent, monkeypatch):
    made, profile = [], profiles.profile
    monkeypatch.setattr(profiles, "profile", lambda *given: made.append(profile(*given)) or made[-1])
    steps = ["import pandas as pd; df = pd.DataFrame({'a': [17, 2]})", "df.a.sum()", "df.loc[0, 'a'] = 93", "len(df)"]
    told = []
    for code in steps:
        agent.step(code)
        told.append(agent.kernel.observe("df", 1000).profiles["df"])
    assert len(made) == 2 and ["93" in text for text in told] == [False, False, True, True]
