"""What the agent adds to a bare loop: load time, time per round and bytes sent. Exits 1 if a budget is missed.

Run from the project's root: `.venv/bin/python -m benchmarks.overhead`
"""

import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from tests.support.kernels import Kernel, install_kernelspecs
from tests.support.scripted import ScriptedModel, run, say

ROUNDS = 20
REPEATS = 7
BARE_LOOP = """
import json, os, openai
client = openai.OpenAI(base_url=os.environ["DSAGENT_BASE_URL"], api_key="none")
def bare_turn():
    messages = [{"role": "system", "content": "You analyse data."}, {"role": "user", "content": "Go."}]
    tools = [{"type": "function", "function": {"name": "run_cell", "parameters": {"type": "object"}}}]
    while True:
        call_id = arguments = ""
        for chunk in client.chat.completions.create(model="scripted", messages=messages, tools=tools, stream=True):
            for call in (chunk.choices and chunk.choices[0].delta.tool_calls) or ():
                call_id, arguments = call_id or call.id, arguments + (call.function.arguments or "")
        if not call_id:
            return
        result = get_ipython().run_cell(json.loads(arguments)["code"])
        call = {"id": call_id, "type": "function", "function": {"name": "run_cell", "arguments": arguments}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call_id, "content": repr(result.result)})
"""


def milliseconds(kernel: Kernel, statement: str) -> float:
    timed = f"import time as _t; _start = _t.perf_counter()\n{statement}\n_took = _t.perf_counter() - _start"
    cell = kernel.run(timed, answers=[])
    assert cell.ok, cell.text
    return float(kernel.run("_took * 1000").text)


def load_times(folder: Path) -> tuple[float, float]:
    ours, theirs = [], []
    for _ in range(REPEATS):
        kernel = Kernel("latest", folder)
        ours.append(milliseconds(kernel, "%load_ext dsagent_jupyter"))
        theirs.append(milliseconds(kernel, "import openai"))
        kernel.close()
    return statistics.median(ours), statistics.median(theirs)


def round_times(folder: Path, model: ScriptedModel) -> tuple[float, float]:
    def per_round(kernel: Kernel, statement: str) -> float:
        model.script(*(run(f"x = {number}\nx * 2") for number in range(ROUNDS - 1)), say("Done."))
        return milliseconds(kernel, statement) / ROUNDS

    bare_kernel, our_kernel = Kernel("latest", folder), Kernel("latest", folder)
    bare_kernel.run(BARE_LOOP)
    our_kernel.run("%load_ext dsagent_jupyter")
    ours, bare = [], []
    for _ in range(REPEATS + 1):
        bare.append(per_round(bare_kernel, "bare_turn()"))
        our_kernel.run("%agent new")
        ours.append(per_round(our_kernel, "get_ipython().run_cell_magic('agent', '', 'Go.')"))
    bare_kernel.close()
    our_kernel.close()
    return statistics.median(ours[1:]), statistics.median(bare[1:])


def request_sizes(folder: Path, model: ScriptedModel) -> tuple[int, int, bool]:
    kernel = Kernel("latest", folder)
    model.requests.clear()
    model.script(*(run(f"x = {number}\nx * 2") for number in range(9)), say("Done."))
    kernel.run("%load_ext dsagent_jupyter")
    kernel.run("%%agent\nGo.")
    kernel.close()
    appends = all(b.messages[: len(a.messages)] == a.messages for a, b in pairwise(model.requests))
    return len(model.requests[0].raw), len(model.requests[9].raw), appends


@contextmanager
def isolated() -> Iterator[tuple[Path, ScriptedModel]]:
    """An empty folder for all that kernels read and write, and a scripted model."""
    model = ScriptedModel()
    with tempfile.TemporaryDirectory() as name:
        os.environ.update(DSAGENT_MODEL="scripted", DSAGENT_BASE_URL=model.url, DSAGENT_HOME=f"{name}/home")
        os.environ.update(JUPYTER_DATA_DIR=name, JUPYTER_CONFIG_DIR=name, IPYTHONDIR=name)
        install_kernelspecs(name)
        yield Path(name), model


def report(budgets: dict[str, bool]) -> int:
    for line, kept in budgets.items():
        print("ok    " if kept else "MISSED", line)
    return 0 if all(budgets.values()) else 1


def main() -> int:
    with isolated() as (folder, model):
        load, openai = load_times(folder)
        ours, bare = round_times(folder, model)
        first, tenth, appends = request_sizes(folder, model)
    budgets = {
        f"%load_ext {load:.0f} ms, import openai {openai:.0f} ms: {load / openai:.2f} (budget 0.25)": load
        <= openai / 4,
        f"a round {ours:.1f} ms, bare loop {bare:.1f} ms: {ours / bare:.1f} (budget 4)": ours <= 4 * bare,
        f"first request {first} bytes (budget 4096), tenth {tenth}": first <= 4096,
        "each request only appends to the last": appends,
    }
    return report(budgets)


if __name__ == "__main__":
    sys.exit(main())
