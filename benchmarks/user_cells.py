"""What recording costs the user's own cells, in a kernel with 5,000 variables over 2,000 cells.

Run from the project's root: `.venv/bin/python -m benchmarks.user_cells`. It exits 1 if the budget is missed.
"""

import json
import sys
from contextlib import closing
from statistics import mean, median, quantiles

from tests.support.kernels import Kernel
from tests.support.scripted import run, say

from .harness import isolated, milliseconds, report

CELLS, VARIABLES, BUDGET = 2000, 5000, 2.0
SETUP = f"""
import numpy as np, pandas as pd
for n in range({VARIABLES}):
    globals()[f"v{{n}}"] = [n, [n], {{"k": n}}, np.arange(100), f"text {{n}}"][n % 5]
small = pd.DataFrame({{"a": range(300), "b": list(map(str, range(300))), "c": pd.date_range("2020", periods=300)}})
large = pd.DataFrame(np.zeros((2_000_000, 10))).add_prefix("c").assign(name="x")
wide = pd.DataFrame({{f"c{{n}}": ["a", "b"] * 50 for n in range(200)}})
records = [{{"id": n, "tags": ["a", "b"]}} for n in range(100_000)]
def helper(frame): return len(frame) + v0
"""
KINDS = {
    "A number": "x{n} = v{m}0 + 1",
    "A list, in place": "v{m}1.append({n})",
    "A small frame": "small['d'] = small['a'] + {n}",
    "A frame of 2 million rows": "n = len(large)",
    "A frame of 200 text columns": "n = len(wide)",
    "100,000 records": "n = len(records)",
    "A function and three frames": "n = helper(small) + helper(large) + helper(wide)",
    "Forty variables": "n = len(["
    + ", ".join(f"v{{m}}{k}" for k in range(10))
    + ", "
    + ", ".join(f"v{k}" for k in range(30))
    + "])",
}
# Only our own hooks are timed: a round trip to the kernel varies by more than the budget.
TIMER = """
import time as _time
_spent, _events = [0], get_ipython().events.callbacks
def _timed(hook, begins):
    def timed(argument):
        started = _time.perf_counter()
        hook(argument)
        _spent.extend([0] * begins)
        _spent[-1] += (_time.perf_counter() - started) * 1000
    return timed
for _name in ("pre_run_cell", "post_run_cell"):
    _events[_name][:] = [_timed(f, _name[:3] == "pre") if "dsagent" in f.__module__ else f for f in _events[_name]]
"""
STALE = "get_ipython().magics_manager.registry['AgentMagics']._cells.recorder.stale(None)"


def main() -> int:
    sources = list(KINDS.values())
    with isolated() as (folder, model), closing(Kernel("latest", folder)) as kernel:
        model.script(run("small['e'] = 1; made = [1]"), say("Done."))
        for cell in ("%load_ext dsagent_jupyter", SETUP, "%%agent\nGo.", TIMER):
            assert kernel.run(cell).ok
        for n in range(CELLS):
            assert kernel.run(sources[n % len(sources)].format(n=n, m=n % 400 + 1), cell_id=f"cell-{n}").ok
        added = json.loads(kernel.run("print(_spent)").text)[1:-1]
        first, later = milliseconds(kernel, STALE), milliseconds(kernel, STALE)
    assert len(added) == CELLS
    print("| The cell uses | Median, ms | 99th percentile, ms |\n|---|---|---|")
    worst = {}
    for position, kind in enumerate(KINDS):
        own = added[position :: len(KINDS)]
        worst[kind] = quantiles(own, n=100)[-1]
        print(f"| {kind} | {median(own):.2f} | {worst[kind]:.2f} |")
    print(f"First and last 200 cells: {mean(added[:200]):.2f} and {mean(added[-200:]):.2f} ms")
    print(f"Finding stale cells: {first:.0f} ms the first time, which reads all the code, and then {later:.0f} ms")
    return report({f"99 in 100 cells slower by at most {BUDGET:g} ms": max(worst.values()) <= BUDGET})


if __name__ == "__main__":
    sys.exit(main())
