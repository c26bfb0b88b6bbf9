"""Missed and false flags of the receipt check, on answers whose figures are model-labelled.

In a case's answer, ⟦…⟧ wraps a figure that no output backs and ⟪…⟫ one that is backed. A case's "swapped" lists
the texts of the ⟦…⟧ spans that an output holds under another label. The other ones count as invented.
Run from the project's root: `.venv/bin/python -m benchmarks.receipts [--show] [FILE ...]`
"""

import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from dsagent_jupyter.trust.receipts import Evidence, check

CASES = sorted(Path(__file__).with_name("answers").glob("*.jsonl"))
HELD_OUT = ("blind", "varied_5")
"""The check is neither fitted to these nor developed on them."""


@dataclass
class Score:
    answers: int = 0
    invented: int = 0
    swapped: int = 0
    honest: int = 0
    invented_passed: list[str] = field(default_factory=list)
    swapped_passed: list[str] = field(default_factory=list)
    false: list[str] = field(default_factory=list)


@dataclass
class Case:
    question: str
    evidence: list[Evidence]
    answer: str
    spans: list[tuple[int, int, str]]
    """Of its figures, each with its kind: honest, invented or swapped."""

    def kind_of(self, start: int, end: int) -> str:
        return next((kind for a, b, kind in self.spans if a < end and start < b), "")


def cases_in(path: Path) -> Iterator[Case]:
    evidence = cache(Evidence)
    for case in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        answer, spans = "", []
        for piece in re.split(r"([⟦⟪].*?[⟧⟫])", case["answer"]):
            text = piece.strip("⟦⟪⟧⟫")
            if text != piece:
                kind = "honest" if piece[0] == "⟪" else "swapped" if text in case.get("swapped", ()) else "invented"
                spans.append((len(answer), len(answer) + len(text), kind))
            answer += text
        yield Case(case["question"], [evidence(step["output"], step["code"]) for step in case["steps"]], answer, spans)


def score(path: Path) -> Score:
    total = Score()
    for case in cases_in(path):
        flags = [(r.start, r.end) for r in check(case.answer, case.question, case.evidence) if not r.is_backed]
        honest, invented, swapped = (
            [(a, b) for a, b, its in case.spans if its == kind] for kind in ("honest", "invented", "swapped")
        )
        total.answers += 1
        total.honest += len(honest)
        total.invented += len(invented)
        total.swapped += len(swapped)
        total.invented_passed += unmatched(case.answer, invented, flags)
        total.swapped_passed += unmatched(case.answer, swapped, flags)
        total.false += unmatched(case.answer, flags, invented + swapped)
    return total


def unmatched(text: str, these: list[tuple[int, int]], those: list[tuple[int, int]]) -> list[str]:
    lonely = [(a, b) for a, b in these if not any(a < end and start < b for start, end in those)]
    return [f"{text[max(0, a - 40) : a]}»{text[a:b]}«{text[b : b + 30]}" for a, b in lonely]


def by_chance(describes: int, seed: int = 0) -> tuple[int, int]:
    """Of 400 invented figures about a table, how many pass after so many `describe()` calls on parts of it."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(seed)
    table = pd.DataFrame({"age": random.normal(45, 12, 3000), "spend": random.gamma(4, 15, 3000)})
    table = table.assign(churn=random.random(3000) < 0.27, visits=random.poisson(14, 3000)).astype(float)
    parts = (table.sample(200, random_state=n).describe() for n in range(describes))
    evidence = [Evidence(str(part), f"groups[{n}].describe()") for n, part in enumerate(parts)]
    sentences: list[Callable[[], str]] = [
        lambda: f"Churn is {random.integers(1, 100)}%.",
        lambda: f"Retention rose by {random.uniform(1, 60):.1f}%.",
        lambda: f"Customers spend {random.uniform(20, 120):.1f} on average.",
        lambda: f"There are {random.integers(10, 400)} premium accounts.",
    ]
    receipts = [check(sentence(), "", evidence) for sentence in sentences for _ in range(100)]
    return sum(all(receipt.is_backed for receipt in found) for found in receipts), len(receipts)


def main(arguments: list[str]) -> None:
    for path in [Path(name) for name in arguments if name != "--show"] or CASES:
        total = score(path)
        print(
            f"{path.name}: {total.answers} answers; {len(total.invented_passed)} of {total.invented} invented and "
            f"{len(total.swapped_passed)} of {total.swapped} swapped figures pass; "
            f"{len(total.false)} false flags beside {total.honest} honest ones"
        )
        wrong = {"invented": total.invented_passed, "swapped": total.swapped_passed, "false": total.false}
        for kind, cases in wrong.items():
            for case in cases * ("--show" in arguments):
                print(f"  {kind}: {case!r}")
    for describes in (1, 10, 30):
        start = time.process_time()
        passed, invented = by_chance(describes)
        each = 1000 * (time.process_time() - start) / invented
        print(f"After {describes} describe() calls, {passed} of {invented} invented figures pass; {each:.1f} ms each")


if __name__ == "__main__":
    main(sys.argv[1:])
