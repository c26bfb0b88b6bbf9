"""Describing a file and loading it, against a plain `pd.read_csv` of the same file. Exits 1 if a budget is missed.

Run from the project's root: `.venv/bin/python -m benchmarks.files [MEGABYTES ...]`. The default is 5 and 500.
"""

import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dsagent_jupyter import describe_file

from .harness import report

BLOCK_CELLS = 500_000
_GERMAN = str.maketrans(",.", ".,")


class Case(NamedTuple):
    budget: int
    separator: str = ","
    title: str = ""
    amount: Callable[[float], str] = "{:.2f}".format
    day: str = "%Y-%m-%d"
    measures: int = 0  # More columns of numbers.
    texts: int = 0  # More columns of prose.


def _with_comma(amount: float) -> str:
    return f"{amount:.2f}".translate(_GERMAN)


def _in_euros(amount: float) -> str:
    return f"{amount:,.2f} €".translate(_GERMAN)


CASES = {
    "clean": Case(2),
    "clean, 100 more columns of numbers": Case(2, measures=100),
    "clean, 4 more columns of prose": Case(2, texts=4),
    "title, decimal commas, total": Case(4, ";", "Orders\n\n", _with_comma),
    "title, 1.234,50 €, total": Case(4, ";", "Orders\n\n", _in_euros),
    "title, 1.234,50 €, 31.12.2024, total": Case(4, ";", "Orders\n\n", _in_euros, "%d.%m.%Y"),
}


def write(path: Path, case: Case, megabytes: float) -> tuple[int, float]:
    """Returns the number of rows, and the sum of their prices."""
    random = np.random.default_rng(0)
    rows = BLOCK_CELLS // (5 + case.measures + case.texts)
    cents = random.integers(1, 1_000_000, rows)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 2000, rows), "D")
    table = pd.DataFrame(
        {
            "order": [f"A-{number}" for number in random.integers(0, 10**7, rows)],
            "city": random.choice(["Málaga", "Oslo", "Köln", "Lima"], rows),
            "day": days.strftime(case.day),
            "price": [case.amount(amount) for amount in cents / 100],
            "units": random.integers(1, 500, rows),
        }
    )
    measures = pd.DataFrame(random.normal(0, 100, (rows, case.measures)).round(4)).add_prefix("measure ")
    table, words = table.join(measures), ["parcel", "came", "late,", "the", "box", "was", "très", "fine", "thanks"]
    for number in range(case.texts):
        table[f"remark {number}"] = list(map(" ".join, random.choice(words, (rows, 12)).tolist()))
    header, *lines = table.to_csv(index=False, sep=case.separator).encode().splitlines(keepends=True)
    count = int(megabytes * 1e6 / np.mean([len(line) for line in lines]))
    price, units = np.resize(cents, count).sum() / 100, np.resize(table["units"], count).sum()
    with path.open("wb") as file:
        file.write(case.title.encode() + header)
        for start in range(0, count, rows):
            file.writelines(lines[: count - start])
        if case.title:
            file.write(f"Gesamt;;;{case.amount(price)};{units}\n".encode())
    return count, price


def timed(work: Callable[[], Any]) -> tuple[Any, Any]:
    """The result, with the CPU seconds of all threads and the seconds on the clock."""
    start = np.array([time.process_time(), time.perf_counter()])
    result = work()
    return result, np.array([time.process_time(), time.perf_counter()]) - start


def measure(path: Path, name: str, megabytes: float) -> tuple[str, bool]:
    case, runs = CASES[name], []
    count, price = write(path, case, megabytes)
    for _ in range(15 if megabytes < 50 else 1):
        plain = timed(lambda: len(pd.read_csv(path, sep=case.separator, skiprows=case.title.count("\n"))))[1]
        card, describing = timed(lambda: describe_file(path))
        names: dict[str, Any] = {}
        loading = timed(lambda: exec(card.load_code, names))[1]  # noqa: B023
        assert len(names["df"]) == count and np.isclose(names["df"]["price"].sum(), price, rtol=1e-12)
        runs.append([plain, describing, loading])
    plain, describing, loading = np.median(runs, axis=0)
    by_cpu, by_clock = (statistics.median((run[1][n] + run[2][n]) / run[0][n] for run in runs) for n in (0, 1))
    line = (
        f"{megabytes:g} MB, {name}: {by_cpu:.1f} times by CPU, {by_clock:.1f} on the clock (budget {case.budget}); "
        f"CPU seconds: plain {plain[0]:.3f}, describing {describing[0]:.3f}, loading {loading[0]:.3f}"
    )
    return line, by_clock <= case.budget


def main() -> int:
    warnings.simplefilter("ignore", pd.errors.DtypeWarning)
    with tempfile.TemporaryDirectory() as folder:
        path, sizes = Path(folder, "orders.csv"), [float(size) for size in sys.argv[1:]] or [5, 500]
        measure(path, "clean", 0.1)  # Imports are not timed.
        return report(dict(measure(path, name, size) for size in sizes for name in CASES))


if __name__ == "__main__":
    sys.exit(main())
