"""Runs the agent's steps in the IPython shell that we are loaded into, on its main thread."""

import ast
import sys
from contextlib import suppress
from typing import Any, Literal

from ..core.execution import ExecutionResult, KernelState, Undone
from ..data.variables import describe_all, preview
from . import effects, interrupts, jupyter_private
from .checkpoint import Checkpoint
from .outputs import OutputLog
from .tracebacks import short_traceback
from .undo import TurnChanges
from .user_cells import UserCells


class LiveKernel:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.user_cells = UserCells(shell)
        self.in_step = False
        self._changes = TurnChanges()
        shell.events.register("post_run_cell", self._after_cell)

    def close(self) -> None:
        self.shell.events.unregister("post_run_cell", self._after_cell)

    def variables(self) -> dict[str, Any]:
        return {name: value for name, value in self._bindings().items() if not name.startswith("_")}

    def observe(self, previews: tuple[str, ...]) -> KernelState:
        variables = self.variables()
        shown = {name: preview(variables[name]) for name in previews if name in variables}
        return KernelState(describe_all(variables), shown, self.user_cells.take())

    def begin_turn(self) -> None:
        self._changes = TurnChanges()

    def undo(self) -> Undone:
        changes, self._changes = self._changes, TurnChanges()
        restored, remains = changes.take_back(self.shell.user_ns, self._bindings())
        return Undone(tuple(name for name in restored if not name.startswith("_")), tuple(remains))

    def run(self, code: str, timeout: float | None, cell: dict[str, Any] | None = None) -> ExecutionResult:
        """With `cell`, the message that a notebook cell listens to, the step shows there and gets its own count."""
        python = self._as_python(code)
        checkpoint = Checkpoint(self.shell.user_ns, self._bindings(), code)
        log = OutputLog()
        with jupyter_private.showing_in(self.shell, cell):
            count = self.shell.execution_count if cell else None
            with effects.recording() as seen:
                error, started = self._execute(code, timeout, log, is_cell=cell is not None)
            sys.stdout.write(log.release_tail())
        stopped_by = _stopped_by(error)
        remains = [*seen, *effects.unseen_effects(python)] if started else []
        if error is None or stopped_by:
            self._changes.add_step(checkpoint, self._bindings(), remains)
        elif started:
            remains += checkpoint.restore(self._bindings())
            self._changes.add_effects(remains)
        problem = _problem(error, stopped_by, timeout)
        return ExecutionResult(
            log.text(),
            problem,
            stopped_by,
            log.images(),
            tuple(log.outputs),
            count,
            assigned=() if problem else _assigned_names(python),
            variables=describe_all(self.variables()),
            remains=tuple(remains) if problem else (),
        )

    def _execute(
        self, code: str, timeout: float | None, log: OutputLog, is_cell: bool
    ) -> tuple[BaseException | None, bool]:
        """The error, if any, and whether any of the code ran."""
        capture = jupyter_private.StepCapture(self.shell, log, code, inline=not is_cell, on_end=_hold_interrupts)
        self.in_step = True
        try:
            with capture.active(), interrupts.time_limit(timeout), interrupts.allowed():
                result = self.shell.run_cell(code, store_history=is_cell)
        except KeyboardInterrupt as interrupt:
            return interrupt, True
        finally:
            self.in_step = False
        if result.error_before_exec is not None:
            return result.error_before_exec, False
        return result.error_in_exec, True

    def _as_python(self, code: str) -> str:
        try:
            return str(self.shell.input_transformer_manager.transform_cell(code))
        except Exception:  # Running it will report the same error properly.
            return ""

    def _bindings(self) -> dict[str, Any]:
        hidden = self.shell.user_ns_hidden
        return {
            name: value
            for name, value in list(self.shell.user_ns.items())
            if not (name in hidden and hidden[name] is value) and not jupyter_private.is_history_name(name)
        }

    def _after_cell(self, result: Any) -> None:
        if result is not None and not self.in_step and result.info.store_history:
            self.user_cells.note(result)
            self._changes.release(self._bindings())


def _hold_interrupts() -> None:
    interrupts.state.may_raise = False


def _stopped_by(error: BaseException | None) -> Literal["user", "timeout"] | None:
    if interrupts.state.stop_requested:
        return "user"
    if interrupts.state.timed_out:
        return "timeout"
    return "user" if isinstance(error, KeyboardInterrupt) else None


def _problem(error: BaseException | None, stopped_by: str | None, timeout: float | None) -> str:
    if stopped_by == "timeout":
        return f"TimeoutError: the step was stopped after {timeout:g} seconds."
    if stopped_by == "user":
        return "KeyboardInterrupt: the user stopped this step."
    return "" if error is None else short_traceback(error)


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
