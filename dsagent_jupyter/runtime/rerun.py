"""Runs a conversation's code again with no model: to rebuild its variables, or to see whether it reproduces."""

import difflib
import os
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from IPython.core.inputtransformer2 import TransformerManager

from ..analysis import slices
from ..domain.execution import ExecutionResult
from ..domain.text import clip, counted, one_line
from ..domain.transcript import SHOWN_OUTPUT, Entry
from ..kernels.live import Permit
from ..kernels.managed import ManagedKernel
from ..models.providers import OWN_KEY, PROVIDERS
from . import credentials
from .driver import Kernel
from .session import Session

_CAUSES = {
    r"\b(random|default_rng|sample|shuffle|permutation|train_test_split)\b": "it draws random numbers with no seed",
    r"\b(now|today|time|perf_counter|uuid4|getpid)\(": "it depends on the time or the process",
}
_SEEDED = re.compile(r"seed\(|random_state\s*=|default_rng\(\w|seed\s*=")
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")


def managed_kernel(folder: Path) -> ManagedKernel:
    ours = {OWN_KEY, "DSAGENT_TOKEN", "OPENAI_ADMIN_KEY", "OPENAI_CUSTOM_HEADERS"}
    withheld = ours | {name for provider in PROVIDERS.values() for name in provider.key_variables}
    environment = {name: value for name, value in os.environ.items() if name not in withheld}
    return ManagedKernel(folder, {**environment, "MPLBACKEND": "module://matplotlib_inline.backend_inline"})


def reproducible(session: Session) -> list[Entry]:
    return slices.reproducible(session.whole_entries(), TransformerManager().transform_cell)


def missing_variables(session: Session) -> list[str]:
    present = session.kernel.variable_names()
    return [name for name in session.conversation.variables if name not in present]


def rebuild(session: Session, timeout: float | None, permit: Permit) -> list[str]:
    """Returns what went wrong."""
    session.kernel.begin_turn()
    ran = _run_all(session.kernel, reproducible(session), timeout, permit)
    return [f"{_name(entry)} did not run: {_last_line(result.error)}" for entry, result in ran if not result.success]


def verify(session: Session, timeout: float | None, permit: Permit) -> list[str]:
    """One line for each difference, then a verdict."""
    entries, redact = reproducible(session), credentials.redaction()
    lines: list[str] = []
    code_so_far, matching = "", 0
    with closing(managed_kernel(Path.cwd())) as kernel:
        for entry, result in _run_all(kernel, entries, timeout, permit):
            code_so_far += entry.text + "\n"
            if not result.success:
                hidden = "; it relies on hidden state that no recorded cell creates" * ("NameError" in result.error)
                lines.append(f"{_name(entry)} did not run: {_last_line(result.error)}{hidden}")
            elif entry.status == "ok":
                then, now = (
                    _ADDRESS.sub("0x", redact(t)) for t in (entry.details["output"], clip(result.output, SHOWN_OUTPUT))
                )
                matching += then == now
                if then != now:
                    lines.append(f"{_name(entry)} differs, probably because {_cause(code_so_far)}:\n{_diff(then, now)}")
    steps = sum(entry.status == "ok" for entry in entries)
    return [*lines, f"In a fresh kernel, {matching} of {counted(steps, 'step')} gave the same output."]


def _run_all(
    kernel: Kernel, entries: list[Entry], timeout: float | None, permit: Permit
) -> Iterator[tuple[Entry, ExecutionResult]]:
    for entry in entries:
        if entry.kind in ("cell", "step"):
            result = kernel.run(entry.text, timeout, permit)
            while isinstance(result, str):
                result = kernel.proceed(permit(result))
            yield entry, result
            if result.stopped_by == "user":
                return


def _name(entry: Entry) -> str:
    return f"{'The step' if entry.kind == 'step' else 'Your cell'} `{one_line(entry.text, 50)}`"


def _last_line(error: str) -> str:
    return one_line(error.rpartition("\n")[2], 200).rstrip(".")


def _cause(code: str) -> str:
    for pattern, cause in _CAUSES.items():
        if re.search(pattern, code) and not ("seed" in cause and _SEEDED.search(code)):
            return cause
    return "its files changed, or it relied on hidden state such as a cell that failed halfway"


def _diff(then: str, now: str) -> str:
    lines = list(difflib.unified_diff(then.splitlines(), now.splitlines(), n=0, lineterm=""))[3:]
    return "\n".join(f"    {line[:120]}" for line in lines[:8])
