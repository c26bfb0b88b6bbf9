"""Holds the checker to its evidence: a criterion is met only if what it points to is really there."""

import ast
import re
from dataclasses import replace

from ...agent.requests import FileTime, Steps
from ...domain.answering.answers import Postscript
from ...domain.answering.receipt import Receipt
from ...domain.board import Board, Criterion
from ...domain.text import one_line
from ...domain.transcript.entries import StepEntry
from ...trust.receipts import Evidence
from .material import output_of
from .replies import Finding

_LINK = "output"


def judged(
    board: Board, findings: list[Finding], cells: dict[int, StepEntry], with_values: bool
) -> Steps[tuple[tuple[Criterion, ...], list[str]]]:
    """The criteria as far as the evidence bears them out, and what is wrong with the rest of it."""
    by_number = {finding.criterion: finding for finding in findings}
    criteria, faults = [], []
    for number, criterion in enumerate(board.criteria, 1):
        finding = by_number.get(number)
        criterion = _claimed(criterion, finding, cells)
        if criterion.is_met or (finding and finding.met):
            criterion, fault = yield from _tested(criterion, cells, with_values, board.started)
            faults += [f"Criterion {number}: {fault}."] * bool(fault)
        criteria.append(criterion)
    return tuple(criteria), faults


def _claimed(criterion: Criterion, finding: Finding | None, cells: dict[int, StepEntry]) -> Criterion:
    """One that the checker passes over keeps its evidence, which is tested again like any other."""
    if finding is None:
        return criterion
    if not finding.met:
        return Criterion(criterion.text, finding.reason)
    cell = cells[finding.cell].id if finding.cell in cells else ""
    quote = " ".join((finding.quote or "").split())
    return Criterion(criterion.text, finding.reason, cell, quote, (finding.file or "").strip())


def _tested(
    criterion: Criterion, cells: dict[int, StepEntry], with_values: bool, since: float
) -> Steps[tuple[Criterion, str]]:
    """The criterion with only the evidence that holds, and what is wrong if none does."""
    fault = "it points to no cell that stands and to no file"
    if criterion.cell:
        step = next((step for step in cells.values() if step.id == criterion.cell), None)
        criterion = replace(criterion, quote=criterion.quote * with_values)
        if fault := _fault_in_quote(criterion.quote, step, with_values) if step else "its cell was rolled back":
            criterion = replace(criterion, cell="")
    if criterion.file:
        written: float | None = yield FileTime(criterion.file)
        if written is None or written < since:
            criterion, fault = replace(criterion, file=""), f"this work has saved nothing in {criterion.file!r}"
    if criterion.is_met:
        return replace(criterion, quote=criterion.quote * bool(criterion.cell)), ""
    return Criterion(criterion.text, f"The evidence does not hold: {fault}."), fault


def _fault_in_quote(quote: str, step: StepEntry, with_values: bool) -> str:
    output = " ".join(output_of(step).split())
    if not output:
        return "that cell shows nothing"
    if not with_values or (not quote and "[plot shown]" in output):
        return ""
    if not quote or not re.search(rf"(?<!\w)(?<!\d\.){re.escape(quote)}(?!\w|\.\d)", output):
        return "the quote is not in that cell's output"
    return "those words are typed in the cell's code; quote what it computed" if _is_typed(quote, step.text) else ""


def _is_typed(quote: str, code: str) -> bool:
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError):
        return False
    prints = [node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "print"]
    texts = [" ".join(str(arg.value) for arg in call.args if isinstance(arg, ast.Constant)) for call in prints]
    texts += [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    return any(quote in " ".join(text.split()) for text in texts)


def account(board: Board) -> Postscript:
    """The end of the report. No model writes it, so it cannot flatter."""
    if not board.criteria:
        return Postscript("No plan was made, and nothing was run.")
    met = len(board.criteria) - len(board.unmet)
    text = f"**Success criteria: {met} of {len(board.criteria)} met**\n"
    receipts = []
    for criterion in board.criteria:
        text += f"\n- {'✓' if criterion.is_met else '✗ Not met:'} {criterion.text}"
        if criterion.cell:
            start = len(text) + len(" (")
            figures = [number.token for number in Evidence(criterion.quote).computed]
            receipts.append(Receipt(_LINK, start, start + len(_LINK), True, criterion.cell, "".join(figures[-1:])))
            text += f" ({_LINK}{': ' + _as_code(criterion.quote) if criterion.quote else ''})"
        if criterion.file:
            text += f" (file {_as_code(criterion.file)})"
    for label, stages in (("not approved", board.unapproved), ("not run", board.stages[len(board.begun) :])):
        if stages:
            text += f"\n\n**Stages {label}:** {'; '.join(stage.title for stage in stages)}"
    if board.leftovers:
        text += f"\n\n**⚠ Left behind by work that review turned down:** {'; '.join(board.leftovers)}"
    return Postscript(text, tuple(receipts))


def _as_code(text: str) -> str:
    return "`" + one_line(text, 120).replace("`", "'") + "`"
