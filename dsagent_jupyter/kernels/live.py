"""Runs the agent's steps in the IPython shell that we are loaded into, on its main thread."""

import ast
import sys
from collections import deque
from contextlib import suppress
from typing import Any, Literal

from ..core.execution import CellRun, ExecutionResult, KernelState
from ..data.variables import describe_all, preview
from . import interrupts
from .jupyter_private import StepCapture
from .outputs import OutputLog
from .tracebacks import error_line, short_traceback

REMEMBERED_CELLS = 50


class LiveKernel:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.last_failure: CellRun | None = None
        """The user's most recent cell, if it failed."""
        self._in_step = False
        self._user_cells: deque[CellRun] = deque(maxlen=REMEMBERED_CELLS)
        self._recall_history()
        shell.events.register("post_run_cell", self._after_cell)

    def close(self) -> None:
        self.shell.events.unregister("post_run_cell", self._after_cell)

    def variables(self) -> dict[str, Any]:
        hidden = self.shell.user_ns_hidden
        return {
            name: value
            for name, value in list(self.shell.user_ns.items())
            if not name.startswith("_") and not (name in hidden and hidden[name] is value)
        }

    def observe(self, previews: tuple[str, ...]) -> KernelState:
        variables, cells = self.variables(), tuple(self._user_cells)
        self._user_cells.clear()
        shown = {name: preview(variables[name]) for name in previews if name in variables}
        return KernelState(describe_all(variables), shown, cells)

    def run(self, code: str, timeout: float | None) -> ExecutionResult:
        log = OutputLog()
        capture = StepCapture(self.shell, log, code, inline=True, on_end=_hold_interrupts)
        error: BaseException | None
        self._in_step = True
        try:
            with capture.active(), interrupts.time_limit(timeout), interrupts.allowed():
                result = self.shell.run_cell(code)
            error = result.error_before_exec or result.error_in_exec
        except KeyboardInterrupt as interrupt:
            error = interrupt
        finally:
            self._in_step = False
        sys.stdout.write(log.release_tail())
        stopped_by = _stopped_by(error)
        if stopped_by == "timeout":
            problem = f"TimeoutError: the step was stopped after {timeout:g} seconds."
        elif stopped_by == "user":
            problem = "KeyboardInterrupt: the user stopped this step. What it had done remains."
        else:
            problem = "" if error is None else short_traceback(error)
        return ExecutionResult(
            log.text(),
            problem,
            stopped_by,
            log.images(),
            tuple(log.outputs),
            assigned=_assigned_names(self.shell.transform_cell(code)) if error is None else (),
            variables=describe_all(self.variables()),
        )

    def _after_cell(self, result: Any) -> None:
        if result is None or self._in_step or not result.info.store_history:
            return
        error = result.error_before_exec or result.error_in_exec
        self._note(result.info.raw_cell, "" if error is None else short_traceback(error))

    def _recall_history(self) -> None:
        """The cells from before we were loaded, and the error that the last of them may have ended in."""
        cells = self.shell.history_manager.input_hist_raw[1:-1][-REMEMBERED_CELLS:]
        for code in cells[:-1]:
            self._note(code, "")
        if cells and (last := self.shell.last_execution_result):
            error = last.error_before_exec or last.error_in_exec
            self._note(cells[-1], "" if error is None else error_line(error))

    def _note(self, code: str, error: str) -> None:
        if code.lstrip().startswith("%%agent"):
            return
        lines = [line for line in code.splitlines() if not _is_for_the_agent(line)]
        if any(line.strip() for line in lines):
            cell = CellRun("\n".join(lines), error)
            self._user_cells.append(cell)
            self.last_failure = cell if error else None


def _is_for_the_agent(line: str) -> bool:
    return line.startswith("%agent") or (line.startswith("%") and line.rstrip().endswith("_ext dsagent_jupyter"))


def _hold_interrupts() -> None:
    interrupts.state.may_raise = False


def _stopped_by(error: BaseException | None) -> Literal["user", "timeout"] | None:
    if interrupts.state.stop_requested:
        return "user"
    if interrupts.state.timed_out:
        return "timeout"
    return "user" if isinstance(error, KeyboardInterrupt) else None


def _assigned_names(code: str) -> tuple[str, ...]:
    names: set[str] = set()
    with suppress(SyntaxError):
        pending: list[ast.AST] = [ast.parse(code)]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                names.add(node.name)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                names.add(node.id)
            elif not isinstance(node, ast.comprehension):
                pending += ast.iter_child_nodes(node)
    return tuple(sorted(names))
