"""What large frames in the kernel cost. Exits 1 if a budget is missed.

Run from the project's root: `.venv/bin/python -m benchmarks.large_data`
"""

import sys
from contextlib import closing
from pathlib import Path
from statistics import median

from tests.support.kernels import Kernel
from tests.support.scripted import ScriptedModel, run, say

from .harness import isolated, milliseconds, report

ROUNDS = 20
REPEATS = 15
PAIRS = 5
"""Of kernels, since two that do the same differ by a few per cent."""
LARGE = """
import numpy as np, pandas as pd
rows = 10_000_000
df = pd.DataFrame(np.random.default_rng(0).random((rows, 11)), copy=False).add_prefix("x")
df["city"] = pd.Series(["Oslo", "Rome", "Lima", "Pune"] * (rows // 4))
df["day"] = pd.date_range("2000-01-01", periods=rows, freq="s")
"""
TOOLS = """
from dsagent_jupyter.analysis.reader import effects_of
from dsagent_jupyter.data.profiles import profile
from dsagent_jupyter.kernels.state.checkpoint import Checkpoint
"""


def measure_pair(folder: Path, model: ScriptedModel) -> tuple[float, ...]:
    def per_round(kernel: Kernel) -> float:
        kernel.run("%agent new")
        model.script(*(run(f"x = {number}\nlen(df) + x") for number in range(ROUNDS - 1)), say("Done."))
        return milliseconds(kernel, "get_ipython().run_cell_magic('agent', '', 'Go.')") / ROUNDS

    with closing(Kernel("latest", folder)) as empty, closing(Kernel("latest", folder)) as full:
        empty.run("%load_ext dsagent_jupyter\ndf = []")
        full.run(f"%load_ext dsagent_jupyter\n{LARGE}{TOOLS}")
        gigabytes = float(full.run("int(df.memory_usage().sum()) / 1e9").text)
        first_profile = milliseconds(full, "assert profile(df, '', 3000)")
        saving = "Checkpoint(globals(), {'df': df}, effects_of('df'))"
        checkpoint = median(milliseconds(full, saving) for _ in range(REPEATS))
        rounds = [(per_round(empty), per_round(full)) for _ in range(REPEATS + 1)][1:]
    ratio = median(beside / without for without, beside in rounds)
    return gigabytes, first_profile, checkpoint, *map(median, zip(*rounds, strict=True)), ratio


def measure(folder: Path, model: ScriptedModel) -> dict[str, bool]:
    *figures, ratios = zip(*(measure_pair(folder, model) for _ in range(PAIRS)), strict=True)
    gigabytes, first_profile, checkpoint, without, beside = map(median, figures)
    ratio = f"{median(ratios):.3f}, from {min(ratios):.2f} to {max(ratios):.2f}"
    return {
        f"first profile of 10 million rows {first_profile:.0f} ms (budget 300)": first_profile < 300,
        f"checkpoint of a {gigabytes:.1f} GB frame {checkpoint:.1f} ms (budget 5)": checkpoint < 5,
        f"a round beside it {beside:.1f} ms, without {without:.1f} ms: {ratio} (budget 1.1)": median(ratios) <= 1.1,
    }


if __name__ == "__main__":
    with isolated() as (scratch, scripted):
        sys.exit(report(measure(scratch, scripted)))
