"""Fits the weights of the receipt check's clues, and writes them to its `weights.py`.

Beside each answer it learns from variants in which figures are made up, or taken from a sibling row or column.
Run from the project's root, after any change to a clue: `.venv/bin/python -m benchmarks.receipts_fit [--folds]`.
With `--folds` it writes nothing, and scores each third of the files with weights that were fitted on the others.
The weights in place choose operands and neighbours, so a second run moves them a little further.
"""

import random
import re
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import exp, log
from pathlib import Path

import numpy as np
from scipy import optimize, sparse, special

from benchmarks.receipts import CASES, HELD_OUT, Case, cases_in
from dsagent_jupyter.trust.figures import Figure, figures_in
from dsagent_jupyter.trust.receipts import readings_of, weights
from dsagent_jupyter.trust.receipts.clues import Clues, Readings
from dsagent_jupyter.trust.receipts.evidence import Evidence, Outputs
from dsagent_jupyter.trust.receipts.printed import Printed

VARIANTS = 5
ECHOED = 0.2
SHUFFLED = 0.25
"""The shares of answers whose outputs are repeated on other data, and put in another order."""
SHARES = {"honest": 1.0, "invented": 0.9, "swapped": 0.17}
"""What all figures of a kind weigh together. It sets the balance between missed and false flags."""
SHRINKAGE = 0.4
KEPT = 20
FOLDS = 3


@dataclass
class Example:
    file: str
    kind: str
    is_variant: bool
    honest: list[Clues]
    wrong: list[Clues]
    text: str


def rewritten(figure: Figure, value: float) -> str:
    """Another value in the figure's style, or "" if that style is too unusual."""
    digits = re.search(r"\d(?:[\d.,]*\d)?", figure.text)
    places = max(0, round(-log(2 * figure.margin, 10)))
    for style in (f",.{places}f", f".{places}f"):
        for signs in ({}, str.maketrans(",.", ".,")):
            if digits and format(abs(figure.value), style).translate(signs) == digits[0]:
                rounded = round(abs(value) / figure.margin / 2) * figure.margin * 2
                return figure.text.replace(digits[0], format(rounded, style).translate(signs))
    return ""


def variant(case: Case, copied: dict[Figure, Printed], chance: random.Random) -> Case:
    changes: dict[Figure, tuple[str, str]] = {}

    def change(figure: Figure, value: float, kind: str) -> None:
        is_other = not figure.stands_for(value) and abs(value - figure.value) > 1.5 * figure.margin
        if is_other and not figure.bound and (text := rewritten(figure, value)):
            changes[figure] = text, kind

    for figure in figures_in(case.answer):
        kind, roll, number = case.kind_of(figure.start, figure.end), chance.random(), copied.get(figure)
        if kind == "invented" or (kind == "honest" and roll < (0.1 if number else 0.5)):
            change(figure, figure.value * exp(chance.gauss(0, 0.25)), "invented")
        elif number and roll > 0.8:
            is_elsewhere = chance.random() < 0.2
            others = _namesakes(number, case) if is_elsewhere else (n for line in number.lines for n in line)
            siblings = [n for n in others if 1 / 3 < n.value / number.value < 3 and n.labels != number.labels]
            if sibling := siblings and chance.choice(siblings):
                change(figure, sibling.value * _unit(figure, number), "swapped")
                for other in (other for other in copied if copied[other] is sibling and chance.random() < 0.6):
                    change(other, number.value * _unit(other, sibling), "swapped")
    answer, spans, done = "", [], 0
    for figure in sorted(changes, key=lambda figure: figure.start):
        text, kind = changes[figure]
        answer += case.answer[done : figure.start] + text
        spans.append((len(answer) - len(text), len(answer), kind))
        done = figure.end
    return Case(case.question, case.evidence, answer + case.answer[done:], spans)


def among_echoes(case: Case, chance: random.Random) -> Case:
    """With one of its long outputs repeated on other data, as a loop over groups prints it."""

    def moved(found: re.Match[str]) -> str:
        text = f"{float(found[0]) * exp(chance.gauss(0, 0.1)):.{len(found[1])}f}"
        return text if len(text) == len(found[0]) else found[0]

    source = max(case.evidence, key=lambda source: len(source.computed))
    echoes = [Evidence(re.sub(r"\d+\.(\d+)", moved, source.output), source.code) for _ in range(chance.randint(2, 20))]
    later = chance.randint(1, 2) * (chance.random() < 0.2)
    return replace(case, evidence=[*echoes[later:], *case.evidence, *echoes[:later]])


def _namesakes(number: Printed, case: Case) -> Iterator[Printed]:
    """The numbers of other tables that share a label with it, and are no mere spread."""
    for other in (
        n for source in case.evidence if ".head(" not in source.code for n in source.computed if not n.is_label
    ):
        is_usual = not other.is_statistic or "mean" in other.labels
        if other.block is not number.block and is_usual and {*other.labels} & {*number.labels} - {"", "mean"}:
            yield other


def _unit(figure: Figure, number: Printed) -> float:
    ratio = figure.value / number.value
    return float(np.sign(ratio)) * 10 ** round(log(abs(ratio), 10))


def examples_in(path: Path) -> Iterator[Example]:
    chance = random.Random(path.stem)
    for case in cases_in(path):
        copied: dict[Figure, Printed] = {}
        noisy = case
        if chance.random() < SHUFFLED:
            noisy = replace(noisy, evidence=chance.sample(noisy.evidence, len(noisy.evidence)))
        if chance.random() < ECHOED and case.evidence:
            noisy = among_echoes(noisy, chance)
        for n in range(1 + VARIANTS):
            shown = variant(noisy, copied, chance) if n else noisy
            figures = list(figures_in(shown.answer))
            found = readings_of(figures, shown.answer, shown.question, Outputs(shown.evidence, shown.question))
            for figure, readings in zip(figures, found, strict=True) if shown.spans else ():
                kind = shown.kind_of(figure.start, figure.end)
                number = readings.best()[0] if kind == "honest" and figure.value and not n else None
                if (
                    number
                    and number.value
                    and not number.is_label
                    and figure.stands_for(number.value * _unit(figure, number))
                ):
                    copied[figure] = number
                if kind and (readings.wrong or not readings.honest):
                    text = f"{shown.answer[: figure.start][-70:]}»{figure.text}«{shown.answer[figure.end :][:30]}"
                    yield Example(path.stem, kind, bool(n), *_thinned(readings, chance), text)


def _thinned(readings: Readings, chance: random.Random) -> tuple[list[Clues], list[Clues]]:
    """The likeliest readings, and a sample that stands for the others."""

    def thinned(found: list[Clues]) -> list[Clues]:
        found = sorted(found, key=lambda clues: -clues.score)
        if len(rest := found[KEPT:]) <= KEPT:
            return found
        return found[:KEPT] + [clues + Clues(log(len(rest) / KEPT)) for clues in chance.sample(rest, KEPT)]

    return thinned([clues for _, clues in readings.honest]), thinned(readings.wrong) if readings.honest else []


class Problem:
    """Logistic regression, where the odds are a ratio of two sums over readings."""

    def __init__(self, examples: list[Example]) -> None:
        self.examples = examples
        self.is_matched = np.array([bool(example.honest) for example in examples])
        groups = [group for example in examples if example.honest for group in (example.honest, example.wrong)]
        rows = [clues for group in groups for clues in group]
        self.names = sorted({name for clues in rows for name, _ in clues.found})
        columns = {name: n for n, name in enumerate(self.names)}
        self.clues = sparse.csr_array(
            (
                np.fromiter((strength for clues in rows for _, strength in clues.found), float),
                np.fromiter((columns[name] for clues in rows for name, _ in clues.found), np.int32),
                np.cumsum([0, *(len(clues.found) for clues in rows)]),
            )
        )
        self.clues.sum_duplicates()
        self.start = np.array([weights.WEIGHTS.get(name, 0.0) for name in self.names])
        self.offsets = np.array([clues.score for clues in rows]) - self.clues @ self.start
        self.sizes = np.array([len(group) for group in groups])
        self.firsts = np.cumsum(self.sizes) - self.sizes
        self.kinds = np.array([example.kind for example in examples])

    def scores(self, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each example, and each reading's share of its sum."""
        each = np.exp(np.clip(self.clues @ fitted + self.offsets, -200, 200))
        sums = np.add.reduceat(each, self.firsts)
        scores = np.full(len(self.examples), -50.0)
        scores[self.is_matched] = np.log(sums[::2] / sums[1::2])
        return scores, each / np.repeat(sums, self.sizes)

    def fit(self, chosen: np.ndarray) -> np.ndarray:
        signs = np.where(self.kinds == "honest", 1, -1)
        counts = {kind: (self.kinds[chosen] == kind).sum() for kind in SHARES}
        cost = chosen * self.is_matched * np.array([SHARES[k] * counts["honest"] / counts[k] for k in self.kinds])

        def loss(fitted: np.ndarray) -> tuple[float, np.ndarray]:
            scores, shares = self.scores(fitted)
            slopes = (-signs * cost * special.expit(-signs * scores))[self.is_matched]
            by_reading = np.repeat(np.column_stack([slopes, -slopes]).ravel(), self.sizes) * shares
            total = cost @ np.logaddexp(0, -signs * scores) + SHRINKAGE * fitted @ fitted
            return total, by_reading @ self.clues + 2 * SHRINKAGE * fitted

        return optimize.minimize(loss, self.start, jac=True, method="L-BFGS-B", options={"maxiter": 120}).x

    def report(self, scores: np.ndarray, backed: float = 0) -> str:
        is_wrong = (scores >= backed) != (self.kinds == "honest")
        is_variant = np.array([example.is_variant for example in self.examples])
        groups = {
            f"{kind}{' variants' * v}": (self.kinds == kind) & (is_variant == v) for v in (0, 1) for kind in SHARES
        }
        return "; ".join(f"{name} {is_wrong[g].sum()} of {g.sum()}" for name, g in groups.items() if g.any())


def main(arguments: list[str]) -> None:
    problem = Problem([example for path in CASES if path.stem not in HELD_OUT for example in examples_in(path)])
    files = np.array([example.file for example in problem.examples])
    if "--folds" in arguments:
        scores = np.zeros(len(files))
        for fold in range(FOLDS):
            is_left_out = np.isin(files, sorted(set(files))[fold::FOLDS])
            scores[is_left_out] = problem.scores(problem.fit(~is_left_out))[0][is_left_out]
    else:
        fitted = problem.fit(np.full(len(files), True))
        scores = problem.scores(fitted)[0]
        write(dict(zip(problem.names, fitted, strict=True)))
    print("Misjudged:", problem.report(scores))


def write(fitted: dict[str, float]) -> None:
    items = " ".join(f'"{name}":{weight:.2f},' for name, weight in fitted.items())
    lines = textwrap.fill(items, 108, initial_indent="    ", subsequent_indent="    ").replace(":", ": ")
    head = '"""What each clue adds to the score of a reading. `python -m benchmarks.receipts_fit` writes this file."""'
    Path(weights.__file__).write_text(f"{head}\n\nWEIGHTS = {{\n{lines}\n}}  # fmt: skip\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
