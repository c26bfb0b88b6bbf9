"""Compares what two versions of a notebook left in their kernels and showed, whatever the order of their cells."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..domain.cells import NotebookCell, label
from ..domain.charts import chart_in
from ..domain.execution import FILE, Digest
from ..domain.text import as_shown, listed, one_line
from .flow import RANDOM, Scope
from .reader import effects_of

ADDRESS = re.compile(r"0x[0-9a-f]{6,}")
MOST_LINES = 12
_NAMES_AN_OBJECT = re.compile(r"<[\w.]+[ >:]|$")
_IS_DRAWN = re.compile(r"^image/|plotly|vega")
_BY_CHANCE = re.compile(
    r"<dc:date>[^<]*|\bT_[0-9a-f]{5}|\b[mp][0-9a-f]{10}\b|\b[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b"
)
_OF_A_PLOT = re.compile(r"(array)?[\[(\s]*(<(Axes|matplotlib\.|seaborn\.|Figure|\w+Container)|Text\(-?\d)")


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


def blocks_shown(outputs: Iterable[Mapping[str, Any]]) -> list[str]:
    """Each output as text. Warnings are left out, as they name line numbers."""
    texts = (as_shown(ADDRESS.sub("0x", _as_text(output))) for output in outputs if output.get("name") != "stderr")
    blocks = ("\n".join(line.strip() for line in text.split("\n") if line.strip()) for text in texts)
    return [block for block in blocks if block]


def _as_text(output: Mapping[str, Any]) -> str:
    """What has no text that tells it apart, such as a plot or a styled table, is one line with a digest."""
    data = output.get("data", {})
    plain = str(output.get("text") or data.get("text/markdown") or data.get("text/plain", ""))
    rich = chart_in(data) or {kind: form for kind, form in data.items() if kind != "text/plain"}
    if rich and (_NAMES_AN_OBJECT.match(plain) or any(map(_IS_DRAWN.search, data)) or chart_in(data)):
        digest = hashlib.blake2b(_BY_CHANCE.sub("", json.dumps(rich)).encode(), digest_size=4).hexdigest()
        return f"a plot or rich output ({digest})"
    return "" if data and _OF_A_PLOT.match(plain) else plain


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
    gone, varying, renamed = [], [], []
    added = {digest.value: name for name, digest in new.variables.items() if name not in old.variables and digest.value}
    for name, then in old.variables.items():
        now = new.variables.get(name)
        if name in skipped:
            continue
        if now is None and then.value in added:
            renamed.append(added.pop(then.value))
            verdict.remarks.append(f"`{name}` is gone, and `{renamed[-1]}` has its value.")
        elif now is None and then.summary == FILE:
            (verdict.not_compared if new.failures else verdict.differences).append(f"`{name}` is no longer written.")
        elif now is None:
            gone.append(name)
        elif obstacle := then.obstacle or now.obstacle:
            verdict.not_compared.append(f"`{name}`, as {obstacle}.")
        elif then.value == now.value:
            verdict.equal_variables += then.summary != FILE
        elif again.variables.get(name) != then:
            varying.append(name)
        elif then.summary == now.summary:
            verdict.differences.append(f"`{name}` ({then.summary}) holds other values.")
        else:
            verdict.differences.append(f"`{name}` was {then.summary}, and is now {now.summary}.")
    came = [name for name in new.variables if name not in old.variables and name not in {*skipped, *renamed}]
    if gone and came:  # One may be the other under a new name, with another value.
        verdict.not_compared.append(f"{listed(gone)}, no longer made, and {listed(came)}, newly made.")
    elif gone or came:
        verdict.remarks.append(f"No longer made: {listed(gone)}." if gone else f"Newly made: {listed(came)}.")
    verdict.not_compared += [f"{listed(varying)}, for depending on chance or the time."] * bool(varying)


def _compare_outputs(
    verdict: Verdict, old: Results, new: Results, again: Results, old_skipped: set[str], new_skipped: set[str]
) -> None:
    whole = (
        "".join(f"\n{block}" for cell, blocks in new.shown.items() if cell not in new_skipped for block in blocks)
        + "\n"
    )
    unmatched, kept, code = whole, {cell.id for cell in new.cells}, "\n".join(cell.source for cell in new.cells)
    lost: list[tuple[NotebookCell, str]] = []
    varying = 0
    # The longest first, so that a short one does not take a line out of it.
    blocks = sorted(
        ((cell, block) for cell in old.cells for block in old.shown[cell.id]), key=lambda pair: -len(pair[1])
    )
    missing: dict[NotebookCell, list[str]] = {cell: [] for cell, _ in blocks if cell.id not in old_skipped}
    for cell, block in blocks:
        if f"\n{block}\n" in unmatched:
            unmatched = unmatched.replace(f"\n{block}\n", "\n\n", 1)
        elif cell in missing and (cell.id in kept or f"\n{block}\n" not in whole):
            missing[cell].append(block)
    for cell, absent in missing.items():
        if not absent:
            verdict.equal_cells += 1
        elif again.shown[cell.id] != old.shown[cell.id]:
            varying += sum(block.count("\n") + 1 for block in absent)
            verdict.not_compared.append(f"the output of `{label(cell.source)}`, for depending on chance or the time.")
        else:
            lost.append((cell, absent[0]))
    surplus = [line for line in unmatched.split("\n") if line]
    surplus = surplus if len(surplus) > varying else []
    for cell, block in lost:
        if surplus or cell.id in kept or cell.source.strip().rpartition("\n")[2].strip() in code:
            verdict.differences.append(f"`{label(cell.source)}` showed {_quoted([block])}, which is no longer shown.")
        else:
            verdict.remarks.append(f"The output of `{label(cell.source)}` goes with that cell.")
    if surplus:
        (verdict.differences if lost else verdict.remarks).append(f"Newly shown: {_quoted(surplus)}.")


def _quoted(lines: Sequence[str]) -> str:
    return listed([one_line(line, 60) for line in lines], 3)
