"""Runs the agent's steps in the IPython shell that we are loaded into, on its main thread."""

import ast
import re
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from ..agent import briefing
from ..domain.execution import ExecutionResult, KernelState, Undone
from ..trust.secrets import is_secret_variable
from . import guard, interrupts, jupyter_private
from .cancel import StepJobs
from .hints import hint
from .inspector import Inspector
from .outputs import OutputLog
from .state import slow_work
from .state.checkpoint import Checkpoint
from .state.frame_changes import frame_changes
from .state.slow_work import SHELF, Milestones, SlowWork
from .state.undo import UndoLog
from .state.user_cells import UserCells
from .step_code import assigned_names, first_statements
from .tracebacks import short_traceback

PEEK_CHARACTERS = 4000
_NOT_VARIABLES = {SHELF, "__warningregistry__"}
Permit = Callable[[str], bool]


class LiveKernel:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.user_cells = UserCells(shell)
        self._history_names: set[str] = set()
        """IPython adds two for each cell, so they are recognised only once."""
        self._in_step = False
        self._inspector = Inspector()
        self._asked = ("", 0)
        self._guard = guard.Guard()
        self._changes = UndoLog()
        self._slow_work: SlowWork | None = None
        shell.events.register("post_run_cell", self._after_cell)

    def close(self) -> None:
        self.shell.events.unregister("post_run_cell", self._after_cell)

    def variables(self) -> dict[str, Any]:
        return {name: value for name, value in self._bindings().items() if not name.startswith("_")}

    def variable_names(self) -> Collection[str]:
        return self.variables().keys()

    def secrets(self) -> dict[str, str]:
        texts = {name: value for name, value in self._bindings().items() if type(value) is str and len(value) < 4000}
        return {f"SECRET_{name}": value for name, value in texts.items() if is_secret_variable(name, value)}

    def observe(self, prompt: str, budget: int) -> KernelState:
        variables, cells, inspector = self.variables(), self.user_cells.take(), self._inspector
        self._asked = (prompt, budget)
        inspector.suspect(variables, {word for cell in cells for word in re.findall(r"\w+", cell.code)})
        described = inspector.describe(variables)
        profiles = inspector.profiles(variables, described, prompt, budget)
        return KernelState(described, inspector.previews(variables, briefing.mentions(prompt)), cells, profiles)

    def peek(self, name: str) -> str:
        """What the model would be told of one variable; empty if there is none."""
        if name not in self.variables():
            return ""
        variables, inspector = {name: self.variables()[name]}, Inspector()
        described = inspector.describe(variables)
        closer = inspector.profiles(variables, described, name, PEEK_CHARACTERS) or inspector.previews(
            variables, [name]
        )
        return f"{briefing.listing(described, '', PEEK_CHARACTERS).removeprefix('- ')}\n{closer[name]}".strip()

    def begin_turn(self) -> None:
        self._changes.begin_turn()
        self._keep(None)

    def undo(self, stage_only: bool = False) -> Undone:
        self._keep(None)
        self._inspector = Inspector()
        return self._changes.take_back(self.shell.user_ns, self._bindings, stage_only)

    def begin_stage(self, resumes: bool) -> None:
        self._changes.begin_stage(resumes)
        if not (resumes and self._guard.stage_files):
            self._guard.stage_files = guard.StageFiles()

    def take_back_stage(self) -> Undone:
        """Its files too, or a later stage could build on work that review turned down."""
        undone, (files, staying) = self.undo(stage_only=True), self._guard.take_back_stage()
        settled = {f"{verb} {name}" for name in files for verb in ("wrote", "removed")}
        remains = [*(text for text in undone.remains if text not in settled), *(f"wrote {name}" for name in staying)]
        return replace(undone, restored=(*undone.restored, *files), remains=tuple(dict.fromkeys(remains)))

    def proceed(self, is_permitted: bool) -> ExecutionResult:
        raise RuntimeError("A live kernel never pauses: it calls `permit`.")

    def run(
        self, code: str, timeout: float | None, permit: Permit, cell: dict[str, Any] | None = None
    ) -> ExecutionResult:
        """With `cell`, the message that a notebook cell listens to, the step shows there and gets its own count."""
        if not self._changes.is_in_stage:
            self._guard.stage_files = None
        tree, log = self._parse(code), OutputLog()
        checkpoint = self._checkpoint(code, tree)
        milestones = Milestones(checkpoint, partial(self._checkpoint, code, tree), log, self._slow_work)
        capture = jupyter_private.StepCapture(self.shell, log, code, inline=cell is None, on_end=interrupts.hold)
        permit = partial(self._ask_mid_step, permit, capture, cell and jupyter_private.current_request(self.shell))
        jobs = StepJobs(self._bindings)
        with jupyter_private.showing_in(self.shell, cell), jobs.marking():
            count = self.shell.execution_count if cell else None
            with self._stepping(milestones), capture.active(), self._guard.watching(permit):
                error, started = self._execute(code, tree, timeout, checkpoint, is_cell=cell is not None)
            sys.stdout.write(log.release_tail())
        stopped_by, refused = _stopped_by(error), self._guard.refused
        if stopped_by:
            jobs.cancel()
        result = ExecutionResult(
            log.text(),
            _problem(error, stopped_by, timeout, refused),
            stopped_by,
            log.images(),
            tuple(log.outputs),
            count,
            hint=hint(error, self.variables(), [*checkpoint.reached, *assigned_names(tree)]) if error else "",
            refused=refused,
            finished_code=first_statements(code, milestones.finished) if stopped_by else "",
        )
        if started:
            result = self._keep_or_roll_back(result, checkpoint, tree, milestones.work)
        return self._with_variables(result, checkpoint, tree, reads_files="read_" in code)

    def _keep_or_roll_back(
        self, result: ExecutionResult, checkpoint: Checkpoint, tree: ast.Module, work: SlowWork | None
    ) -> ExecutionResult:
        remains = [*self._guard.effects, *guard.unseen_effects(tree)]
        if self._guard.effects:
            self._slow_work = None  # This step may have changed a file that the slow one read.
        if result.success or result.stopped_by:
            changes = frame_changes(checkpoint, self._bindings(), tree)
            self._changes.for_step().add_step(checkpoint, self._bindings(), remains)
            return replace(result, changes=tuple(changes), remains=() if result.success else tuple(remains))
        remains += checkpoint.restore(self._bindings())
        self._changes.for_step().add_effects(remains)
        if work:
            self._keep(work)
        return replace(result, remains=tuple(remains), kept_lines=work.lines if work else 0)

    def _with_variables(
        self, result: ExecutionResult, checkpoint: Checkpoint, tree: ast.Module, reads_files: bool
    ) -> ExecutionResult:
        variables, assigned = self.variables(), assigned_names(tree) if result.success else ()
        described = self._inspector.describe(variables)
        self._inspector.suspect(variables, checkpoint.reached)
        loaded = {name: described[name] for name in assigned if name in described and reads_files}
        profiles = self._inspector.profiles(variables, loaded, *self._asked)
        return replace(result, assigned=assigned, variables=described, profiles=profiles)

    def _execute(
        self, code: str, tree: ast.Module, timeout: float | None, checkpoint: Checkpoint, is_cell: bool
    ) -> tuple[BaseException | None, bool]:
        """The error, if any, and whether any of the code ran."""
        try:
            for risk in guard.risks_in_functions(checkpoint.functions, tree):
                self._guard.check(risk)
        except guard.Refused as refusal:
            return refusal, False
        try:
            with interrupts.time_limit(timeout), interrupts.allowed():
                result = self.shell.run_cell(code, store_history=is_cell)
        except KeyboardInterrupt as interrupt:
            return interrupt, True
        if result.error_before_exec is not None:
            return result.error_before_exec, False
        return result.error_in_exec, True

    @contextmanager
    def _stepping(self, milestones: Milestones) -> Iterator[None]:
        transformers = [guard.Rewriter(), milestones]
        self.shell.ast_transformers += transformers
        self._in_step = True
        try:
            yield
        finally:
            self._in_step = False
            self.shell.ast_transformers = [t for t in self.shell.ast_transformers if t not in transformers]
            slow_work.forget()

    def _ask_mid_step(
        self, permit: Permit, capture: jupyter_private.StepCapture, request: dict[str, Any] | None, risk: str
    ) -> bool:
        """The question is no part of the step: not of its output, its cell or its time."""
        with interrupts.suspended(), capture.suspended(), jupyter_private.showing_in(self.shell, request):
            return permit(risk)

    def _checkpoint(self, code: str, tree: ast.Module) -> Checkpoint:
        return Checkpoint(self.shell.user_ns, self._bindings(), code, tree)

    def _keep(self, work: SlowWork | None) -> None:
        self._slow_work = work
        self.shell.user_ns.pop(SHELF, None)
        if work:
            self.shell.user_ns[SHELF] = work.variables

    def _parse(self, code: str) -> ast.Module:
        try:
            return ast.parse(str(self.shell.input_transformer_manager.transform_cell(code)))
        except Exception:  # Running it will report the same error properly.
            return ast.Module([], [])

    def _bindings(self) -> dict[str, Any]:
        namespace, hidden = self.shell.user_ns.copy(), self.shell.user_ns_hidden
        self._history_names.update(filter(jupyter_private.is_history_name, namespace.keys() - self._history_names))
        names = namespace.keys() - self._history_names - _NOT_VARIABLES
        return {
            name: namespace[name]
            for name in filter(names.__contains__, namespace)
            if not (name in hidden and hidden[name] is namespace[name])
        }

    def _after_cell(self, result: Any) -> None:
        if result is not None and not self._in_step and result.info.store_history:
            self.user_cells.note(result)
            is_ours = result.info.raw_cell.lstrip().startswith(("%%agent", "%agent"))
            self._changes.release(self._bindings(), () if is_ours else set(re.findall(r"\w+", result.info.raw_cell)))
            if not is_ours:
                self._slow_work = None  # It holds the variables as they were; the shelf alone stays.


def _stopped_by(error: BaseException | None) -> Literal["user", "timeout"] | None:
    if interrupts.state.stop_requested:
        return "user"
    if interrupts.state.timed_out:
        return "timeout"
    return "user" if isinstance(error, KeyboardInterrupt) else None


def _problem(error: BaseException | None, stopped_by: str | None, timeout: float | None, refused: str) -> str:
    if stopped_by == "timeout":
        return f"TimeoutError: the step was stopped after {timeout:g} seconds."
    if stopped_by == "user":
        return "KeyboardInterrupt: the user stopped this step."
    if refused:
        return f"Refused: it {refused}, which was not allowed."
    return "" if error is None else short_traceback(error)
