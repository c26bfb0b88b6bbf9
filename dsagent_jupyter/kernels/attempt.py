"""Runs one step's code under all that watches it, and tells what came of it. It rolls nothing back."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, Literal

from ..analysis.reader import effects_of
from ..analysis.syntax import first_statements
from ..domain.execution import ExecutionResult
from . import guard, interrupts, jupyter_private, memory_watch
from .cancel import StepJobs
from .outputs import OutputLog
from .state import slow_work
from .state.checkpoint import Checkpoint
from .state.namespace import Namespace
from .state.slow_work import Milestones, SlowWork
from .tracebacks import short_traceback

_UNFINISHED = "`{name}` comes from the part of a stopped step that the notebook does not run; make it anew"


class Attempt:
    def __init__(
        self,
        shell: Any,
        namespace: Namespace,
        guarding: guard.Guard,
        code: str,
        kept: SlowWork | None,
        largest_output: int,
        is_shown: bool,
    ) -> None:
        self.code = code
        self.error: BaseException | None = None
        self.has_started = False
        """Whether any of the code ran."""
        self.seconds = 0.0
        self.seen: Any = None
        """What the analysis checks saw."""
        self._shell = shell
        self._namespace = namespace
        self._guard = guarding
        self._log = OutputLog(largest_output)
        self._is_shown = is_shown
        self._shortage = ""
        checkpoint = partial(_checkpoint, namespace, code)
        self.before = checkpoint()
        self.milestones = Milestones(self.before, checkpoint, self._log, kept)

    def run(
        self,
        timeout: float | None,
        permit: Callable[[str], bool],
        checking: AbstractContextManager[Any],
        cell: dict[str, Any] | None,
        is_cell: bool,
        unfinished: list[str],
        step: str | None,
    ) -> ExecutionResult:
        """`unfinished` are the names that it reads and must not. Its files can be taken back under the id `step`."""
        shell, log = self._shell, self._log
        capture = jupyter_private.StepCapture(shell, log, self.code, not is_cell, interrupts.hold, not self._is_shown)
        permit = partial(_ask_mid_step, shell, permit, capture, cell and jupyter_private.current_request(shell))
        jobs, began = StepJobs(self._namespace.bindings), time.monotonic()
        with jupyter_private.showing_in(shell, cell), jobs.marking():
            count = shell.execution_count if is_cell else None
            with self._transforming(), capture.active(), self._guard.watching(permit, step), checking as self.seen:
                self.error = self._objection(unfinished) or self._execute(timeout, is_cell)
            if (tail := log.release_tail()) and self._is_shown:  # Even an empty text would have to be flushed.
                sys.stdout.write(tail)
        self.seconds = time.monotonic() - began + self.milestones.seconds_saved
        stopped_by = self._stopped_by()
        if stopped_by or self._shortage:
            jobs.cancel()
        return ExecutionResult(
            log.text(),
            self._problem(stopped_by, timeout),
            stopped_by,
            log.images(),
            tuple(log.outputs),
            count,
            refused=self._guard.refused,
            finished_code=first_statements(self.code, self.milestones.finished) if stopped_by else "",
            ran_out_of_memory=not stopped_by and (bool(self._shortage) or isinstance(self.error, MemoryError)),
        )

    def _objection(self, unfinished: list[str]) -> BaseException | None:
        if unfinished:
            return NameError(_UNFINISHED.format(name=unfinished[0]))
        try:
            for risk in guard.risks_in_functions(self.before.functions, effects_of(self.code)):
                self._guard.check(risk)
        except guard.Refused as refusal:
            return refusal
        return None

    def _execute(self, timeout: float | None, is_cell: bool) -> BaseException | None:
        watch, self.has_started = memory_watch.MemoryWatch(), True
        error: BaseException | None
        try:
            with watch.watching(), interrupts.time_limit(timeout), interrupts.allowed():
                result = self._shell.run_cell(self.code, store_history=is_cell)
            error = result.error_in_exec if result.error_before_exec is None else result.error_before_exec
            # To IPython, an interrupt or a compiler's error between two statements also comes "before" the code.
            if result.error_before_exec is not None and not isinstance(error, KeyboardInterrupt):
                self.has_started = self.milestones.finished > 0
        except KeyboardInterrupt as interrupt:
            error = interrupt
        self._shortage = "" if error is None else watch.problem
        return error

    def _stopped_by(self) -> Literal["user", "timeout"] | None:
        if interrupts.state.stop_requested:
            return "user"
        if self._shortage:
            return None  # It counts as a failure, since only a rollback frees the memory.
        if interrupts.state.timed_out:
            return "timeout"
        return "user" if isinstance(self.error, KeyboardInterrupt) else None

    def _problem(self, stopped_by: str | None, timeout: float | None) -> str:
        if stopped_by == "timeout":
            return f"TimeoutError: the step was stopped after {timeout:g} seconds."
        if stopped_by == "user":
            return "KeyboardInterrupt: the user stopped this step."
        if self._guard.refused:
            return f"Refused: it {self._guard.refused}, which was not allowed."
        text = "" if self.error is None else short_traceback(self.error)
        lines = [line for line in text.splitlines() if line.startswith("Line ")]
        return "\n".join([*lines, self._shortage]) if self._shortage else text

    @contextmanager
    def _transforming(self) -> Iterator[None]:
        shell, transformers = self._shell, [guard.Rewriter(), self.milestones]
        shell.ast_transformers += transformers
        try:
            yield
        finally:
            shell.ast_transformers = [t for t in shell.ast_transformers if t not in transformers]
            slow_work.forget()


# These two are no methods, since what keeps them would then keep the checkpoint's copies alive.


def _ask_mid_step(
    shell: Any,
    permit: Callable[[str], bool],
    capture: jupyter_private.StepCapture,
    request: dict[str, Any] | None,
    risk: str,
) -> bool:
    """The question is no part of the step: not of its output, its cell or its time."""
    with interrupts.suspended(), capture.suspended(), jupyter_private.showing_in(shell, request):
        return permit(risk)


def _checkpoint(namespace: Namespace, code: str) -> Checkpoint:
    return Checkpoint(namespace.values, namespace.bindings(), effects_of(code))
