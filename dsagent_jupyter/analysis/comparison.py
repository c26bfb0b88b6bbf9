"""Compares what two versions of a notebook left in their kernels and showed, whatever the order of their cells."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..domain.cells import NotebookCell, label
from ..domain.charts import chart_in
from ..domain.execution import Digest
from ..domain.text import as_shown, listed, one_line
from .flow import RANDOM, Scope
from .reader import effects_of

ADDRESS = re.compile(r"0x[0-9a-f]{6,}")
MOST_LINES = 12


@dataclass
class Results:
    cells: list[NotebookCell]
    variables: dict[str, Digest] = field(default_factory=dict)
    shown: dict[str, list[str]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    refused: set[str] = field(default_factory=set)
    remains: tuple[str, ...] = ()
    """What the run has left on disk."""


@dataclass
class Verdict:
    differences: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """What was removed, renamed or added."""
    not_compared: list[str] = field(default_factory=list)
    equal_variables: int = 0
    equal_cells: int = 0


def lines_shown(outputs: Iterable[Mapping[str, Any]]) -> list[str]:
    """Warnings are left out, as they name line numbers. A plot is one line, with a digest of it."""
    texts = []
    for output in outputs:
        data = output.get("data", {})
        if plot := chart_in(data) or next((data[kind] for kind in data if kind in ("image/png", "image/jpeg")), None):
            texts.append(f"a plot ({hashlib.blake2b(json.dumps(plot).encode(), digest_size=4).hexdigest()})")
        elif output.get("name") != "stderr":
            texts.append(str(output.get("text") or data.get("text/markdown") or data.get("text/plain", "")))
    return [line.strip() for line in ADDRESS.sub("0x", as_shown("\n".join(texts))).split("\n") if line.strip()]


def verdict_on(old: Results, new: Results, old_again: Results) -> Verdict:
    """What differs between two runs of the old version cannot be compared."""
    verdict = Verdict()
    causes = {failure.partition(" did not run: ")[2] for failure in old.failures.values()}
    for cell, failure in new.failures.items():
        is_new = cell not in new.refused and failure.partition(" did not run: ")[2] not in causes
        (verdict.differences if is_new else verdict.not_compared).append(f"{failure}.")
    verdict.not_compared += [f"{text}." for text in old.failures.values() if text not in new.failures.values()]
    names, old_cells, new_cells = _downstream_of_failures(old, new)
    if lacking := sorted(names & (old.variables.keys() | new.variables.keys())):
        verdict.not_compared.append(f"{listed(lacking)}, for want of a cell that did not run.")
    _compare_variables(verdict, old, new, old_again, names)
    _compare_outputs(verdict, old, new, old_again, old_cells, new_cells)
    if remains := list(dict.fromkeys((*old.remains, *new.remains))):
        verdict.remarks.append(f"The runs left traces: {'; '.join(remains)}.")
    if len(verdict.differences) > MOST_LINES:
        verdict.differences[MOST_LINES:] = [f"And {len(verdict.differences) - MOST_LINES} more differences."]
    return verdict


def _downstream_of_failures(old: Results, new: Results) -> tuple[set[str], set[str], set[str]]:
    """The variables that a cell which did not run should have made or led to, and each version's cells concerned."""
    names, affected = set[str](), (set(old.failures), set(new.failures))
    while True:
        known = len(names)
        for results, cells in zip((old, new), affected, strict=True):
            scope = Scope({})
            for cell in results.cells:
                flow, imports = scope.flow(cell.source), effects_of(cell.source).imports
                scope.learn(cell.source)
                if cell.id in cells or (flow.needs | flow.writes) & names:
                    cells.add(cell.id)
                    names |= (flow.binds | flow.may_bind | flow.changes) - {RANDOM, *imports}
        if len(names) == known:
            return names, *affected


def _compare_variables(verdict: Verdict, old: Results, new: Results, again: Results, skipped: Collection[str]) -> None:
    gone, varying = [], []
    added = {digest.value: name for name, digest in new.variables.items() if name not in old.variables and digest.value}
    for name, then in old.variables.items():
        now = new.variables.get(name)
        if name in skipped:
            continue
        if now is None and then.value in added:
            verdict.remarks.append(f"`{name}` is gone, and `{added.pop(then.value)}` has its value.")
        elif now is None:
            gone.append(name)
        elif obstacle := then.obstacle or now.obstacle:
            verdict.not_compared.append(f"`{name}`, as {obstacle}.")
        elif then.value == now.value:
            verdict.equal_variables += 1
        elif again.variables.get(name) != then:
            varying.append(name)
        elif then.summary == now.summary:
            verdict.differences.append(f"`{name}` ({then.summary}) holds other values.")
        else:
            verdict.differences.append(f"`{name}` was {then.summary}, and is now {now.summary}.")
    verdict.remarks += [f"No longer made: {listed(gone)}."] * bool(gone)
    verdict.not_compared += [f"{listed(varying)}, which the unchanged notebook makes differently each time."] * bool(
        varying
    )


def _compare_outputs(
    verdict: Verdict, old: Results, new: Results, again: Results, old_skipped: set[str], new_skipped: set[str]
) -> None:
    unmatched = Counter(line for cell, lines in new.shown.items() if cell not in new_skipped for line in lines)
    kept, ever_shown = {cell.id for cell in new.cells}, {line for lines in new.shown.values() for line in lines}
    lost: list[tuple[NotebookCell, str]] = []
    varying = 0
    for cell in sorted(old.cells, key=lambda cell: cell.id not in kept):
        lines = Counter(old.shown[cell.id])
        missing, unmatched = lines - unmatched, unmatched - lines
        if cell.id in old_skipped or not lines:
            continue
        if not missing:
            verdict.equal_cells += 1
        elif again.shown[cell.id] != old.shown[cell.id]:
            varying += missing.total()
            verdict.not_compared.append(f"the output of `{label(cell.source)}`, which is different each time.")
        elif absent := [line for line in missing if cell.id in kept or line not in ever_shown]:
            lost.append((cell, absent[0]))
    surplus = list(unmatched) if unmatched.total() > varying else []
    for cell, line in lost:
        if surplus or cell.id in kept:
            verdict.differences.append(f"`{label(cell.source)}` showed {_quoted([line])}, which is no longer shown.")
        else:
            verdict.remarks.append(f"The output of `{label(cell.source)}` goes with that cell.")
    if surplus:
        (verdict.differences if lost else verdict.remarks).append(f"Newly shown: {_quoted(surplus)}.")


def _quoted(lines: Sequence[str]) -> str:
    return listed([one_line(line, 60) for line in lines], 3)
