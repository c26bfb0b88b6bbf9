"""Runs one step after another, and lets each stand or rolls it back."""

import re
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from ..agent.requests import Rewind
from ..analysis.flow import Kind
from ..analysis.history import Origin, Run
from ..analysis.reader import effects_of
from ..analysis.syntax import parse
from ..domain.execution import ExecutionResult, Outline
from . import guard, jupyter_private, memory_watch
from .attempt import Attempt
from .checks import Checks
from .hints import hint
from .inspector import Inspector
from .state import altered
from .state.frame_changes import frame_changes
from .state.namespace import SHELF
from .state.rewinder import Rewinder
from .state.settings import Settings
from .state.slow_work import SlowWork
from .state.undo import UndoLog
from .state.user_cells import UserCells
from .step import Step

MOST_HINTS = 4
_LOADS = re.compile(r"\b(read|load)_\w+$")


class StepRunner:
    def __init__(
        self, shell: Any, cells: UserCells, inspector: Inspector, largest_output: int, on_run: Callable[[Run], None]
    ) -> None:
        """`on_run` hears of each run whose result the model is told."""
        self.guard = guard.Guard()
        self.undo_log = UndoLog()
        self.asked = ("", 0)
        """The request and the budget for which the tables that a step loads are profiled."""
        self._shell = shell
        self._cells = cells
        self._namespace, self._bindings, self._recorder = cells.namespace, cells.namespace.bindings, cells.recorder
        self._inspector = inspector
        self._largest_output = largest_output
        self._on_run = on_run
        self._rewinder = Rewinder(cells.namespace, cells.recorder, self.undo_log)
        self._checks = Checks()
        self._continues = False
        self._outlined: set[str] = set()
        """The tables that have come into this turn."""
        self._slow_work: SlowWork | None = None
        cells.on_end = self._after_users_cell

    def begin_turn(self, continues: bool) -> None:
        self._continues, self._outlined = continues, set()
        self.undo_log.begin_turn(continues)
        self._rewinder.settle()
        self._keep(None)
        self.guard.files.begin_request()

    def rewind(self, request: Rewind) -> Any:
        self._keep(None)
        return self._rewinder.serve(request) or self.guard.files.serve(request)

    def run(
        self, step: Step, timeout: float | None, permit: Callable[[str], bool], cell: dict[str, Any] | None = None
    ) -> ExecutionResult:
        """With `cell`, the message that a notebook cell listens to, the step shows there and gets its own count."""
        shell, code = self._shell, step.code
        origin = Origin(
            step.cell, "" if step.is_replay else jupyter_private.cell_id(shell), step.is_replay, step.own_id
        )
        is_shown = not (step.is_replay or step.is_scratch)
        is_cell = cell is not None and is_shown
        if is_shown:
            self._rewinder.settle()
        elif hasattr(shell, "kernel"):
            cell = jupyter_private.unheard_message(shell)
        attempt = Attempt(shell, self._namespace, self.guard, code, self._slow_work, self._largest_output, is_shown)
        unfinished = self._recorder.history.left_by_a_stop(effects_of(code).reads) if is_cell or self._continues else []
        checking = nullcontext() if step.is_replay else self._checks.watching()
        settings = Settings(code) if step.is_scratch else None
        files_under = None if step.is_replay else step.own_id or step.cell
        self._cells.in_step = True
        try:
            result = attempt.run(timeout, permit, checking, cell, is_cell, unfinished, files_under)
        finally:
            self._cells.in_step = False
        result = self._with_hint(result, attempt)
        stands = (result.success or result.stopped_by) and not step.is_scratch
        if attempt.has_started:
            self._note_effects(code)
            if settings:
                self.guard.effects = settings.restore(self.guard.effects)
                self._inspector.forget(attempt.before.reached)
                result = replace(result, findings=tuple(attempt.seen.findings) if attempt.seen else ())
                result = self._with_variables(result, code)  # While its tables are there to show their secrets.
            if stands:
                result = self._let_stand(result, attempt, origin)
            else:
                result = self._roll_back(result, attempt, origin, step.is_scratch)
        if attempt.seen and not stands:
            self._checks.forget_last_step()
        return self._with_variables(result, code)

    def _with_hint(self, result: ExecutionResult, attempt: Attempt) -> ExecutionResult:
        if attempt.error:
            names = [*attempt.before.reached, *effects_of(attempt.code).may_bind]
            return replace(result, hint=hint(attempt.error, self._namespace.variables(), names))
        hints = list(dict.fromkeys(filter(None, attempt.seen.hints))) if attempt.seen else []
        return replace(result, hint="\n".join(hints[:MOST_HINTS])) if hints else result

    def _note_effects(self, code: str) -> None:
        if self.guard.effects:
            self._slow_work = None  # This step may have changed a file that the slow one read.
        self.guard.effects |= dict.fromkeys(guard.unseen_effects(effects_of(code), parse(code)), "")

    def _let_stand(self, result: ExecutionResult, attempt: Attempt, origin: Origin) -> ExecutionResult:
        changes = tuple(frame_changes(attempt.before, self._bindings(), attempt.code))
        result = replace(result, changes=changes, remains=() if result.success else tuple(self.guard.effects))
        run, holders = self._record(result, attempt, origin, attempt.before.compared())
        if not origin.is_replay:
            self.undo_log.add_step(run, attempt.before, self._namespace.values, holders)
        if (seen := attempt.seen) and result.success:
            files = tuple(filter(None, self.guard.effects.values()))
            result = replace(result, findings=tuple(seen.findings), sound=tuple(seen.sound), files=files)
            result = replace(result, inputs=self._new_inputs(run))
        return result

    def _roll_back(
        self, result: ExecutionResult, attempt: Attempt, origin: Origin, is_scratch: bool
    ) -> ExecutionResult:
        before, history, work = attempt.before, self._recorder.history, None if is_scratch else attempt.milestones.work
        finished, was_interrupted = attempt.milestones.finished, isinstance(attempt.error, KeyboardInterrupt)
        verdicts = altered.by_code(before, self._bindings(), history.scope, attempt.code, finished, was_interrupted)
        before.restore(self._bindings())
        if result.ran_out_of_memory:
            work = attempt.milestones.work = None  # It may be what fills the memory.
            memory_watch.release(attempt.error)
        # Slow work is not done again, so the new files that it made must stay with it.
        if not (work and self.guard.files.has_only_added):
            files = self.guard.files.roll_back(self.guard.effects)
            self.guard.effects = dict.fromkeys(files.remains, "")
            work = None if files.restored else work
        sights = {name: history.sights.get(name) for name in before.unsaved}
        run, holders = self._record(result, attempt, origin, before.compared() | verdicts, is_rolled_back=True)
        run.altered = frozenset({*filter(verdicts.get, verdicts), *altered.by_sight(sights, history.sights)})
        if run.altered:  # It goes back by itself, which must not cost the turn's other steps their undo.
            work = None
        elif not (origin.is_replay or is_scratch):
            self.undo_log.add_step(run, before, self._namespace.values, holders)
        if work:
            self._keep(work)
        doubts = (
            f"`{name}` may have changed ({why})" for name, why in before.unsaved.items() if name not in run.altered
        )
        return replace(
            result,
            remains=(*self.guard.effects, *doubts),
            altered={name: before.unsaved[name] for name in sorted(run.altered)},
            kept_lines=work.lines if work else 0,
        )

    def _record(
        self,
        result: ExecutionResult,
        attempt: Attempt,
        origin: Origin,
        compared: dict[str, bool],
        is_rolled_back: bool = False,
    ) -> tuple[Run, Mapping[str, set[str]]]:
        """The run, and the other names that held each of its variables' objects."""
        run, execution = self._recorder.after_step(
            attempt.code,
            compared,
            origin=origin,
            failed=not result.success,
            is_rolled_back=is_rolled_back,
            finished=result.finished_code if result.stopped_by and not is_rolled_back else None,
            seconds=attempt.seconds,
            effects=self.guard.effects,
        )
        only_read = {name for name, has_changed in execution.compared.items() if not (has_changed or is_rolled_back)}
        self._inspector.forget(run.read.keys() - only_read | run.wrote.keys())
        if not origin.is_replay:
            self._on_run(run)
        if not (origin.is_replay or (is_rolled_back and origin.step)):
            self._recorder.history.steps[run.cell] = run
        return run, execution.former_shares

    def _new_inputs(self, run: Run) -> dict[str, Outline]:
        """The tables that the user's cells made, and those that this step loaded."""
        history = self._recorder.history
        makers = {name: history.run_of(version) for name, version in run.read.items()}
        names = {name for name, maker in makers.items() if not (maker and maker.cell in history.steps)}
        if any(_LOADS.search(call) for call in effects_of(run.source).calls):
            names |= run.wrote.keys()
        names = {name for name in names - self._outlined if history.scope.kinds.get(name) is Kind.TABLE}
        self._outlined |= names
        return self._inspector.outlines({name: self._namespace.values[name] for name in sorted(names)}, history)

    def _with_variables(self, result: ExecutionResult, code: str) -> ExecutionResult:
        variables, assigned = (
            self._namespace.variables(),
            tuple(sorted(effects_of(code).may_bind)) if result.success else (),
        )
        described = self._inspector.describe(variables)
        self._inspector.note_secrets(variables, described, code, f"{result.output}\n{result.error}")
        loaded = {name: described[name] for name in assigned if name in described and "read_" in code}
        profiles = self._inspector.profiles(variables, loaded, *self.asked)
        meant = self._inspector.meant(variables, profiles, self.asked[0])
        return replace(result, assigned=assigned, variables=described, profiles=profiles, meant=meant)

    def _keep(self, work: SlowWork | None) -> None:
        self._slow_work = work
        self._namespace.values.pop(SHELF, None)
        if work:
            self._namespace.values[SHELF] = work.variables

    def _after_users_cell(self, source: str) -> None:
        self._rewinder.settle()
        self.undo_log.release(self._namespace.values)
        if not source.lstrip().startswith(("%%agent", "%agent")):
            self._slow_work = None  # It holds the variables as they were; the shelf alone stays.
