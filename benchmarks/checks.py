"""How much the analysis checks find, and what they cost: `python -m benchmarks.checks [development|held_out|time]`."""

import contextlib
import io
import statistics
import sys
import time
import tomllib
import warnings
from collections.abc import Callable
from pathlib import Path

from dsagent_jupyter.domain.findings import Finding
from dsagent_jupyter.kernels.checks import Checks

from .harness import report

ROWS = 10_000_000
ROUNDS = 6

LARGE = f"""
import numpy as np, pandas as pd, polars as pl
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler
rng = np.random.default_rng(0)
facts = pd.DataFrame({{"key": rng.integers(100_000, size={ROWS}), "a": rng.random({ROWS}), "b": rng.random({ROWS})}})
facts["y"] = facts.a + rng.random({ROWS})
facts["gappy"] = (facts.key % 1000).where(facts.a > 0.01)
lookup = pd.DataFrame({{"key": rng.permutation(100_000)[:99_000], "weight": 1.0}})
polars_facts, polars_lookup = pl.from_pandas(facts), pl.from_pandas(lookup)
text = pd.Series(["?", *map(str, range(99))]).take(facts.key % 100).reset_index(drop=True)
train, test = facts[: {ROWS * 4 // 5}], facts[{ROWS * 4 // 5} :]
"""
# All but the last have a fault, as counting its rows is the most that a check does.
STEPS = {
    "pandas join": "facts.merge(lookup, on='key')",
    "Polars join": "polars_facts.join(polars_lookup, on='key')",
    "group-by": "facts.groupby('gappy').a.mean()",
    "coercion": "pd.to_numeric(text, errors='coerce')",
    "fit and score": "LinearRegression().fit(train[['a', 'b']], train.y).score(test[['a', 'b']], test.y)",
}


def standing(setup: str, steps: list[str]) -> list[Finding]:
    checks, namespace, findings = Checks(), {"__name__": "__main__"}, {}
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        exec(setup, namespace)
        for step in steps:
            with checks.watching() as seen:
                exec(step, namespace)
            findings = {subject: finding for subject, finding in findings.items() if subject not in seen.sound}
            findings |= {finding.subject: finding for finding in seen.findings}
    return list(findings.values())


def accuracy(name: str) -> dict[str, bool]:
    """Names the cases that go wrong only for the development set, so that nothing is tuned on the other."""
    analyses = tomllib.loads((Path(__file__).parent / f"analyses/{name}.toml").read_text(encoding="utf-8"))
    found, alarms = [], []
    for case in analyses["case"]:
        findings = standing(analyses["setup"], case["steps"])
        is_right = any(finding.kind == case["expect"] for finding in findings) if case["expect"] else not findings
        (found if case["expect"] else alarms).append(is_right)
        if not is_right and name == "development":
            print("wrong:", case["name"], *findings)
    return {
        f"{name}: found {sum(found)} of {len(found)} faults (90%)": sum(found) >= 0.9 * len(found),
        f"{name}: false alarms on {alarms.count(False)} of {len(alarms)} sound analyses (1 in 50)": (
            alarms.count(False) <= len(alarms) / 50
        ),
    }


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def cost() -> dict[str, bool]:
    checks, namespace, budgets = Checks(), {"__name__": "__main__"}, {}
    exec(LARGE, namespace)

    def watched(code: str) -> None:
        with checks.watching():
            exec(code, namespace)

    for name, code in STEPS.items():
        watched(code)
        work = [lambda code=code: exec(code, namespace), lambda code=code: watched(code)]
        # In turns, and each first as often as the other, so that a busy machine slows both alike.
        rounds = [{i: cpu_seconds(work[i]) for i in order} for order in [(0, 1), (1, 0)] * ROUNDS]
        plain, added = statistics.median(r[0] for r in rounds), statistics.median(r[1] - r[0] for r in rounds)
        line = f"{name}, {ROWS:,} rows: {plain * 1000:.0f} ms {added * 1000:+.0f} ms, {added / plain:+.1%} (5%)"
        budgets[line] = added < 0.05 * plain
    empty = cpu_seconds(lambda: [watched("") for _ in range(1000)])
    return budgets | {f"a step that does nothing: {empty:.2f} ms (0.3 ms)": empty < 0.3}


def main() -> int:
    budgets = {}
    for part in sys.argv[1:] or ["development", "held_out", "time"]:
        budgets |= cost() if part == "time" else accuracy(part)
    return report(budgets)


if __name__ == "__main__":
    sys.exit(main())
