"""Runs the agent's steps in the IPython shell that we are loaded into, on its main thread."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from ..agent import briefing
from ..agent.requests import FillFields, FindOutdated, OutlineTables, Permit, Query, Rewind, RunCode, Running
from ..analysis.flow import Kind
from ..analysis.history import Origin, Run
from ..analysis.reader import effects_of
from ..analysis.syntax import first_statements, parse
from ..domain.cells import NotebookCell
from ..domain.events import Event
from ..domain.execution import ExecutionResult, KernelState, Outline
from ..domain.staleness import Stale
from . import guard, interrupts, jupyter_private
from .cancel import StepJobs
from .checks import Checks
from .filling import fill
from .hints import hint
from .inspector import Inspector
from .outputs import OutputLog
from .state import slow_work
from .state.checkpoint import Checkpoint
from .state.frame_changes import frame_changes
from .state.namespace import SHELF, Namespace
from .state.recorder import Recorder
from .state.rewinder import Rewinder
from .state.slow_work import Milestones, SlowWork
from .state.undo import UndoLog
from .tracebacks import short_traceback

PEEK_CHARACTERS = 4000
_LOADS = re.compile(r"\b(read|load)_\w+$")
_UNFINISHED = "`{name}` comes from the part of a stopped step that the notebook does not run; make it anew"


class LiveKernel:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self._namespace = Namespace(shell)
        self._bindings = self._namespace.bindings
        self.recorder = Recorder(shell, self._namespace)
        self._undo_log = UndoLog()
        self._rewinder = Rewinder(self._namespace, self.recorder, self._undo_log)
        self.running_request: dict[str, Any] | None = None
        """The message of the user's cell that is running."""
        self._in_step = False
        self._inspector = Inspector()
        self._asked = ("", 0)
        self._told = 0
        """How many runs the model knows the results of."""
        self._may_be_stale = True
        self._continues = False
        self._guard = guard.Guard()
        self._checks = Checks()
        self._outlined: set[str] = set()
        """The tables that have come into this turn."""
        self._slow_work: SlowWork | None = None
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)

    def close(self) -> None:
        self.shell.events.unregister("pre_run_cell", self._before_cell)
        self.shell.events.unregister("post_run_cell", self._after_cell)

    def variables(self) -> dict[str, Any]:
        return {name: value for name, value in self._bindings().items() if not name.startswith("_")}

    def variable_names(self) -> list[str]:
        return list(self.variables())

    def secrets(self) -> dict[str, str]:
        return self._inspector.secrets(self._bindings())

    def observe(self, prompt: str, budget: int) -> KernelState:
        self.recorder.catch_up()
        variables, history, inspector = self.variables(), self.recorder.history, self._inspector
        self._asked = (prompt, budget)
        inspector.forget(history.used_since(self._told))
        changed, self._told = tuple(sorted(history.written_since(self._told) & variables.keys())), len(history.runs)
        described = inspector.describe(variables)
        profiles = inspector.profiles(variables, described, prompt, budget)
        previews = inspector.previews(variables, briefing.mentions(prompt))
        self._may_be_stale |= bool(cells := self.recorder.take_untold()) or bool(changed)
        return KernelState(described, previews, cells, profiles, changed, inspector.labels(described, history))

    def stale(self, notebook: tuple[NotebookCell, ...] | None) -> list[Stale]:
        """Steps alone make nothing stale, so a long run history is not walked for every turn."""
        stale = self.recorder.stale(notebook) if notebook is not None or self._may_be_stale else []
        self._may_be_stale = False
        return stale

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

    def begin_turn(self, continues: bool = False) -> None:
        self._continues, self._outlined = continues, set()
        self._undo_log.begin_turn(continues)
        self._rewinder.settle()
        self._keep(None)
        self._guard.files.begin_request()

    def rewind(self, request: Rewind) -> Any:
        self._keep(None)
        return self._rewinder.serve(request) or self._guard.files.serve(request)

    def query(self, request: Query) -> Any:
        self.recorder.catch_up()
        history, values = self.recorder.history, self._namespace.values
        match request:
            case FillFields(fields):
                return [fill(expression, spec, values, history, history.steps) for expression, spec in fields]
            case FindOutdated(steps, ignores_steps):
                return [step for step in steps if history.has_moved_on(step, ignores_steps)]
            case OutlineTables(names):
                return self._inspector.outlines({name: values[name] for name in names if name in values}, history)

    def begin_stage(self) -> None:
        self._undo_log.begin_stage()

    def own_files(self, folder: str) -> tuple[list[str], list[str]]:
        return self._guard.own_files(folder)

    def run(
        self, request: RunCode, timeout: float | None, permit: Permit, cell: dict[str, Any] | None = None
    ) -> Running:
        """The user's code is on the stack while it waits at a gate, so that gate's events follow once it is over."""
        events: list[Event] = []

        def wait_for(risk: str) -> bool:
            asking = permit(risk)
            try:
                while True:
                    events.append(next(asking))
            except StopIteration as end:
                return bool(end.value)

        result = self.execute(request.code, timeout, wait_for, cell, request.cell, request.is_replay)
        yield from events
        return result

    def execute(
        self,
        code: str,
        timeout: float | None,
        permit: Callable[[str], bool],
        cell: dict[str, Any] | None = None,
        cell_id: str = "",
        is_replay: bool = False,
    ) -> ExecutionResult:
        """With `cell`, the message that a notebook cell listens to, the step shows there and gets its own count."""
        origin = Origin(cell_id, "" if is_replay else jupyter_private.cell_id(self.shell), is_replay)
        is_cell = cell is not None and not is_replay
        if not is_replay:
            self._rewinder.settle()
        elif hasattr(self.shell, "kernel"):
            cell = jupyter_private.unheard_message(self.shell)
        log, checkpoint = OutputLog(), self._checkpoint(code)
        milestones = Milestones(checkpoint, partial(self._checkpoint, code), log, self._slow_work)
        capture = jupyter_private.StepCapture(self.shell, log, code, inline=not is_cell, on_end=interrupts.hold)
        permit = partial(self._ask_mid_step, permit, capture, cell and jupyter_private.current_request(self.shell))
        jobs, began = StepJobs(self._bindings), time.monotonic()
        with jupyter_private.showing_in(self.shell, cell), jobs.marking():
            count = self.shell.execution_count if is_cell else None
            checking = nullcontext() if is_replay else self._checks.watching()
            guarding = self._guard.watching(permit, None if is_replay else cell_id)
            with self._stepping(milestones), capture.active(), guarding, checking as seen:
                error, started = self._execute(code, timeout, checkpoint, is_cell)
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
            hint=hint(error, self.variables(), [*checkpoint.reached, *effects_of(code).may_bind]) if error else "",
            refused=refused,
            finished_code=first_statements(code, milestones.finished) if stopped_by else "",
        )
        if started:
            result = self._keep_or_roll_back(result, checkpoint, code, milestones.work)
            run = self._record(result, checkpoint, code, origin, time.monotonic() - began + milestones.seconds_saved)
            if seen and result.success:
                files = tuple(filter(None, self._guard.effects.values()))
                result = replace(result, findings=tuple(seen.findings), sound=tuple(seen.sound), files=files)
                result = replace(result, inputs=self._new_inputs(run))
        if seen and not (result.success or stopped_by):
            self._checks.forget_last_step()
        return self._with_variables(result, code)

    def _keep_or_roll_back(
        self, result: ExecutionResult, checkpoint: Checkpoint, code: str, work: SlowWork | None
    ) -> ExecutionResult:
        if self._guard.effects:
            self._slow_work = None  # This step may have changed a file that the slow one read.
        self._guard.effects |= dict.fromkeys(guard.unseen_effects(effects_of(code), parse(code)), "")
        remains = tuple(self._guard.effects)
        if result.success or result.stopped_by:
            changes = frame_changes(checkpoint, self._bindings(), code)
            return replace(result, changes=tuple(changes), remains=() if result.success else remains)
        remains += tuple(checkpoint.restore(self._bindings()))
        if work:
            self._keep(work)
        return replace(result, remains=remains, kept_lines=work.lines if work else 0)

    def _record(self, result: ExecutionResult, before: Checkpoint, code: str, origin: Origin, seconds: float) -> Run:
        run, execution = self.recorder.after_step(
            code,
            before.compared(),
            origin=origin,
            failed=not result.success,
            is_rolled_back=not (result.success or result.stopped_by),
            finished=result.finished_code if result.stopped_by else None,
            seconds=seconds,
            effects=self._guard.effects,
        )
        self._inspector.forget(run.read.keys() | run.wrote.keys())
        if not origin.is_replay:
            self._told += self._told == run.number
            self._may_be_stale |= bool(run.unfinished)
            self._undo_log.add_step(run, before, self._namespace.values, execution.former_shares)
            self.recorder.history.steps[run.cell] = run
        return run

    def _new_inputs(self, run: Run) -> dict[str, Outline]:
        """The tables that the user's cells made, and those that this step loaded."""
        history = self.recorder.history
        makers = {name: history.run_of(version) for name, version in run.read.items()}
        names = {name for name, maker in makers.items() if not (maker and maker.cell in history.steps)}
        if any(_LOADS.search(call) for call in effects_of(run.source).calls):
            names |= run.wrote.keys()
        names = {name for name in names - self._outlined if history.scope.kinds.get(name) is Kind.TABLE}
        self._outlined |= names
        return self._inspector.outlines({name: self._namespace.values[name] for name in sorted(names)}, history)

    def _with_variables(self, result: ExecutionResult, code: str) -> ExecutionResult:
        variables, assigned = self.variables(), tuple(sorted(effects_of(code).may_bind)) if result.success else ()
        described = self._inspector.describe(variables)
        self._inspector.note_secrets(variables, described, code, f"{result.output}\n{result.error}")
        loaded = {name: described[name] for name in assigned if name in described and "read_" in code}
        profiles = self._inspector.profiles(variables, loaded, *self._asked)
        return replace(result, assigned=assigned, variables=described, profiles=profiles)

    def _execute(
        self, code: str, timeout: float | None, checkpoint: Checkpoint, is_cell: bool
    ) -> tuple[BaseException | None, bool]:
        """The error, if any, and whether any of the code ran."""
        if (is_cell or self._continues) and (names := self.recorder.history.left_by_a_stop(effects_of(code).reads)):
            return NameError(_UNFINISHED.format(name=names[0])), False
        try:
            for risk in guard.risks_in_functions(checkpoint.functions, effects_of(code)):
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
        self,
        permit: Callable[[str], bool],
        capture: jupyter_private.StepCapture,
        request: dict[str, Any] | None,
        risk: str,
    ) -> bool:
        """The question is no part of the step: not of its output, its cell or its time."""
        with interrupts.suspended(), capture.suspended(), jupyter_private.showing_in(self.shell, request):
            return permit(risk)

    def _checkpoint(self, code: str) -> Checkpoint:
        return Checkpoint(self.shell.user_ns, self._bindings(), effects_of(code))

    def _keep(self, work: SlowWork | None) -> None:
        self._slow_work = work
        self.shell.user_ns.pop(SHELF, None)
        if work:
            self.shell.user_ns[SHELF] = work.variables

    def _before_cell(self, info: Any) -> None:
        if not self._in_step and info.store_history:
            self.running_request = jupyter_private.current_request(self.shell)
            self.recorder.before_cell()

    def _after_cell(self, result: Any) -> None:
        if result is not None and not self._in_step and result.info.store_history:
            self.running_request = None
            self.recorder.after_cell(result)
            self._rewinder.settle()
            self._undo_log.release(self._namespace.values)
            if not result.info.raw_cell.lstrip().startswith(("%%agent", "%agent")):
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
