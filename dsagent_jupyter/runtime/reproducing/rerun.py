"""Runs a conversation's code again with no model: to rebuild its variables, or to see whether it reproduces."""

import difflib
import re
from collections.abc import Callable

from ...agent.gates import pass_gate
from ...agent.requests import FillFields, OutlineTables, ReadCells, Steps
from ...agent.rewinding import rerun
from ...analysis import slices
from ...analysis.comparison import ADDRESS
from ...analysis.reader import effects_of
from ...data.folded import unfolded
from ...data.inputs import differences
from ...domain.answering.receipt import Filled, reshaped
from ...domain.approvals import Action, Gate, GateKind
from ...domain.cells import NotebookCell
from ...domain.execution import Outline
from ...domain.plain import plain
from ...domain.text import clip, counted, listed, one_line
from ...domain.transcript import SHOWN_OUTPUT
from ...domain.transcript.entries import AnswerEntry, CellEntry, StepEntry
from ..driver import LocalKernel
from ..session import Session
from .reproduction import Reproduction

_CAUSES = {
    r"\b(random|default_rng|sample|shuffle|permutation|train_test_split)\b": "it draws random numbers with no seed",
    r"\b(now|today|time|perf_counter|uuid4|getpid)\(": "it depends on the time or the process",
}
_SEEDED = re.compile(r"seed\(|random_state\s*=|default_rng\(\w|seed\s*=")


def missing_variables(session: Session) -> list[str]:
    present = session.kernel.variable_names()
    return [name for name in session.conversation.variables if name not in present]


def rebuild(session: Session, code: Reproduction, allow_risky: bool) -> Steps[tuple[list[str], list[str]]]:
    """What went wrong, and the variables that were left as they are although steps that never ran here change them."""
    kernel, present = session.kernel, set(session.kernel.variable_names())
    history = kernel.recorder.history if isinstance(kernel, LocalKernel) else None
    unrun = [step for step in code.steps if history and not history.standing_run(step)]
    in_the_way = sorted(present & {name for step in unrun for name in code.flows[step].writes - _imports(code, step)})
    names = {name for step in code.steps for name in code.flows[step].writes}.union(
        missing_variables(session)
    ) - present
    kept, replaced = set[str](), list[str]()
    if in_the_way:
        question = f"This kernel has its own {listed(in_the_way)}, which the conversation's steps would replace."
        if (yield from pass_gate(Gate(GateKind.OVERWRITE, question))).action is Action.APPROVE:
            last = max(number for number, cell in enumerate(code.cells) if cell.id in code.steps)
            kept = {cell.id for cell in slices.needed_cells(code.cells[: last + 1], code.flows, names=in_the_way)}
            replaced, in_the_way = in_the_way, []
    cells = slices.needed_cells(code.cells, code.flows, kept, names)
    failures = yield from rerun.remake({*names, *replaced}, cells, allow_risky, all_or_none=False)
    return [f"{_whose(cell, code)} {rerun.did_not_run(cell, result)}" for cell, result in failures], in_the_way


def verify(code: Reproduction, redact: Callable[[str], str], allow_risky: bool = False) -> Steps[list[str]]:
    """To be driven on a fresh kernel. One line for each difference, then a verdict."""
    lines: list[str] = []
    changed: list[str] = []
    drift: dict[str, None] = {}
    code_so_far, compared, matching, figures = "", 0, 0, 0
    for entry in code.needed():
        if isinstance(entry, AnswerEntry) and entry.fields:
            figures += len(entry.fields)
            values: list[Filled] = yield FillFields(tuple((field.expression, field.spec) for field in entry.fields))
            changed += _changed_figures(entry, values, redact)
            lines += reshaped(entry.fields, values)
        if not isinstance(entry, CellEntry | StepEntry):
            continue
        cell = NotebookCell(entry.id, "code", entry.text)
        result = yield from rerun.run_again(cell, allow_risky)
        code_so_far += entry.text + "\n"
        then = (yield from _output_of(entry)) if isinstance(entry, StepEntry) and entry.status == "ok" else None
        compared += then is not None
        if isinstance(entry, StepEntry) and entry.inputs:
            drift |= dict.fromkeys((yield from _changed_inputs(entry, redact)))
        if not result.success:
            hidden = "; it relies on hidden state that no recorded cell creates" * ("NameError" in result.error)
            lines.append(f"{_whose(cell, code)} {rerun.did_not_run(cell, result)}{hidden}")
        elif then is not None:
            then = unfolded(then)
            then, now = (ADDRESS.sub("0x", redact(text)) for text in (then, clip(result.output, SHOWN_OUTPUT)))
            matching += then.split() == now.split()
            if then.split() != now.split():
                why = f"probably because {_cause(code_so_far)}"
                lines.append(f"The step `{one_line(entry.text, 50)}` differs, {why}:\n{_diff(then, now)}")
    verdict = f"In a fresh kernel, {matching} of {counted(compared, 'step')} gave the same output"
    verdict += f", and {figures - len(changed)} of {counted(figures, 'figure')} the same value" * bool(figures)
    return [*drift, *lines, *changed, f"{verdict}."]


def _changed_figures(answer: AnswerEntry, values: list[Filled], redact: Callable[[str], str]) -> list[str]:
    return [
        f"The figure `{field.expression}` was {field.figure}, and "
        + (f"now fails: {now.error}" if now.error else f"is now {now.text}.")
        for field, now in zip(answer.fields, values, strict=True)
        if now.error or redact(now.text) != redact(field.figure)
    ]


def _changed_inputs(step: StepEntry, redact: Callable[[str], str]) -> Steps[list[str]]:
    outlines: dict[str, Outline] = yield OutlineTables(tuple(step.inputs))
    found = {
        name: differences(*(Outline(**plain(outline, redact)) for outline in (step.inputs[name], now)))
        for name, now in outlines.items()
    }
    return [f"The input `{name}` has changed: {'; '.join(changes)}." for name, changes in found.items() if changes]


def _output_of(step: StepEntry) -> Steps[str | None]:
    """Of a step that the user has edited, only the notebook has one."""
    if step.count is not None or step.outputs or step.output or not step.is_edited:
        return step.output
    cells: tuple[NotebookCell, ...] | None = yield ReadCells((step.id,))
    return clip(cells[0].output, SHOWN_OUTPUT) if cells else None


def _imports(code: Reproduction, step: str) -> set[str]:
    return set(effects_of(code.steps[step].text).imports)


def _whose(cell: NotebookCell, code: Reproduction) -> str:
    return "The step" if cell.id in code.steps else "Your cell"


def _cause(code: str) -> str:
    for pattern, cause in _CAUSES.items():
        if re.search(pattern, code) and not ("seed" in cause and _SEEDED.search(code)):
            return cause
    return "its files changed, or it relied on hidden state such as a cell that failed halfway"


def _diff(then: str, now: str) -> str:
    lines = list(difflib.unified_diff(then.splitlines(), now.splitlines(), n=0, lineterm=""))[3:]
    return "\n".join(f"    {line[:120]}" for line in lines[:8])
