"""Runs the agent's steps in the IPython shell that we are loaded into, on its main thread."""

import re
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..agent.requests import (
    DigestVariables,
    FillFields,
    FindInputs,
    FindOutdated,
    OutlineTables,
    Permit,
    Query,
    ReloadModule,
    Rewind,
    RunCode,
    Running,
    SearchSchema,
    TimeCells,
)
from ..agent.telling import briefing
from ..analysis.flow import Kind
from ..analysis.history import Origin, Run
from ..analysis.reader import effects_of
from ..analysis.staleness import with_inputs
from ..analysis.syntax import parse
from ..data.profiles import RECENT_CELLS
from ..domain.cells import NotebookCell
from ..domain.events import Event
from ..domain.execution import ExecutionResult, KernelState, Outline
from ..domain.staleness import Stale
from . import guard, jupyter_private, memory_watch, modules
from .attempt import Attempt
from .checks import Checks
from .filling import fill
from .hints import hint
from .inspector import Inspector
from .outputs import LARGEST_KEPT
from .state import altered
from .state.digests import digests, file_digests
from .state.frame_changes import frame_changes
from .state.namespace import SHELF, Namespace
from .state.recorder import Recorder
from .state.rewinder import Rewinder
from .state.settings import Settings
from .state.slow_work import SlowWork
from .state.undo import UndoLog

PEEK_CHARACTERS = 4000
MOST_HINTS = 4
_LOADS = re.compile(r"\b(read|load)_\w+$")


class LiveKernel:
    def __init__(self, shell: Any, largest_output: int = LARGEST_KEPT) -> None:
        self.shell = shell
        self.first_folder = Path(shell.starting_dir)
        self._largest_output = largest_output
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
        recent = [name for run in history.runs[: -RECENT_CELLS - 1 : -1] for name in (*run.wrote, *run.read)]
        profiles = inspector.profiles(variables, described, prompt, budget, recent)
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
        described = {name: inspector.describe(variables)[name]}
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
            case FindInputs(cells, notebook):
                history.identify(notebook)
                return with_inputs(history, notebook, cells)
            case TimeCells(cells):
                return [run.seconds for cell in cells if (run := history.latest.get(cell)) and run.was_watched]
            case DigestVariables():
                return digests(self.variables()) | file_digests(self._guard.files.as_left())
            case ReloadModule(path):
                return self._reload(path)
            case SearchSchema():
                return self._inspector.search_schema(self.variables(), request)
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

        result = self.execute(request.code, timeout, wait_for, cell, *request.origin)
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
        is_scratch: bool = False,
        step: str = "",
    ) -> ExecutionResult:
        """With `cell`, the message that a notebook cell listens to, the step shows there and gets its own count."""
        origin = Origin(cell_id, "" if is_replay else jupyter_private.cell_id(self.shell), is_replay, step)
        is_shown = not (is_replay or is_scratch)
        is_cell = cell is not None and is_shown
        if is_shown:
            self._rewinder.settle()
        elif hasattr(self.shell, "kernel"):
            cell = jupyter_private.unheard_message(self.shell)
        attempt = Attempt(self.shell, self._namespace, self._guard, code, self._slow_work, self._largest_output)
        unfinished = self.recorder.history.left_by_a_stop(effects_of(code).reads) if is_cell or self._continues else []
        checking = nullcontext() if is_replay else self._checks.watching()
        settings = Settings(code) if is_scratch else None
        self._in_step = True
        try:
            result = attempt.run(
                timeout, permit, checking, cell, is_cell, unfinished, None if is_replay else step or cell_id
            )
        finally:
            self._in_step = False
        if attempt.error:
            names = [*attempt.before.reached, *effects_of(code).may_bind]
            result = replace(result, hint=hint(attempt.error, self.variables(), names))
        elif attempt.seen:
            result = replace(result, hint="\n".join(list(dict.fromkeys(filter(None, attempt.seen.hints)))[:MOST_HINTS]))
        if attempt.has_started:
            self._note_effects(code)
            if settings:
                self._guard.effects = settings.restore(self._guard.effects)
                self._inspector.forget(attempt.before.reached)
                result = self._with_variables(result, code)  # While its tables are there to show their secrets.
            stands = (result.success or result.stopped_by) and not is_scratch
            result = (
                self._let_stand(result, attempt, origin)
                if stands
                else self._roll_back(result, attempt, origin, is_scratch)
            )
        if attempt.seen and (is_scratch or not (result.success or result.stopped_by)):
            self._checks.forget_last_step()
        return self._with_variables(result, code)

    def _reload(self, path: str) -> str:
        """As a replay, so that the module's own code is behind the guard."""
        history = self.recorder.history
        if not (affected := modules.affected_by(path)):
            return ""
        imported = modules.imported_from(affected, dict.fromkeys(run.source for run in history.runs))
        code = f"__import__('sys').modules[{modules.__name__!r}].reload({affected!r}, {imported!r}, globals())"
        error = self.execute(code, None, lambda _: False, cell_id="reload", is_replay=True).error
        history.latest.pop("reload", None)
        history.reloaded |= dict.fromkeys({*imported, *modules.users_of(affected, self.variables())}, len(history.runs))
        return error.rpartition("\n")[2]

    def _note_effects(self, code: str) -> None:
        if self._guard.effects:
            self._slow_work = None  # This step may have changed a file that the slow one read.
        self._guard.effects |= dict.fromkeys(guard.unseen_effects(effects_of(code), parse(code)), "")

    def _let_stand(self, result: ExecutionResult, attempt: Attempt, origin: Origin) -> ExecutionResult:
        changes = tuple(frame_changes(attempt.before, self._bindings(), attempt.code))
        result = replace(result, changes=changes, remains=() if result.success else tuple(self._guard.effects))
        run, holders = self._record(result, attempt, origin, attempt.before.compared())
        if not origin.is_replay:
            self._undo_log.add_step(run, attempt.before, self._namespace.values, holders)
        if (seen := attempt.seen) and result.success:
            files = tuple(filter(None, self._guard.effects.values()))
            result = replace(result, findings=tuple(seen.findings), sound=tuple(seen.sound), files=files)
            result = replace(result, inputs=self._new_inputs(run))
        return result

    def _roll_back(
        self, result: ExecutionResult, attempt: Attempt, origin: Origin, is_scratch: bool
    ) -> ExecutionResult:
        before, history, work = attempt.before, self.recorder.history, None if is_scratch else attempt.milestones.work
        finished, was_interrupted = attempt.milestones.finished, isinstance(attempt.error, KeyboardInterrupt)
        verdicts = altered.by_code(before, self._bindings(), history.scope, attempt.code, finished, was_interrupted)
        before.restore(self._bindings())
        if result.ran_out_of_memory:
            work = attempt.milestones.work = None  # It may be what fills the memory.
            memory_watch.release(attempt.error)
        # Slow work is not done again, so the new files that it made must stay with it.
        if not (work and self._guard.files.has_only_added):
            files = self._guard.files.roll_back(self._guard.effects)
            self._guard.effects = dict.fromkeys(files.remains, "")
            work = None if files.restored else work
        sights = {name: history.sights.get(name) for name in before.unsaved}
        run, holders = self._record(result, attempt, origin, before.compared() | verdicts, is_rolled_back=True)
        run.altered = frozenset({*filter(verdicts.get, verdicts), *altered.by_sight(sights, history.sights)})
        if run.altered:  # It goes back by itself, which must not cost the turn's other steps their undo.
            work = None
        elif not (origin.is_replay or is_scratch):
            self._undo_log.add_step(run, before, self._namespace.values, holders)
        if work:
            self._keep(work)
        doubts = (
            f"`{name}` may have changed ({why})" for name, why in before.unsaved.items() if name not in run.altered
        )
        return replace(
            result,
            remains=(*self._guard.effects, *doubts),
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
        run, execution = self.recorder.after_step(
            attempt.code,
            compared,
            origin=origin,
            failed=not result.success,
            is_rolled_back=is_rolled_back,
            finished=result.finished_code if result.stopped_by and not is_rolled_back else None,
            seconds=attempt.seconds,
            effects=self._guard.effects,
        )
        self._inspector.forget(run.read.keys() | run.wrote.keys())
        if not origin.is_replay:
            self._told += self._told == run.number
            self._may_be_stale |= bool(run.unfinished)
        if not (origin.is_replay or (is_rolled_back and origin.step)):
            self.recorder.history.steps[run.cell] = run
        return run, execution.former_shares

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
