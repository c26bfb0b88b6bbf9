"""The IPython shell that we are loaded into, as the agent's kernel. Steps run on its main thread."""

from collections.abc import Callable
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
from ..analysis.history import Run
from ..analysis.staleness import with_inputs
from ..data.profiles import RECENT_CELLS
from ..domain.cells import NotebookCell
from ..domain.events import Event
from ..domain.execution import ExecutionResult, KernelState
from ..domain.staleness import Stale
from . import modules
from .filling import fill
from .inspector import Inspector
from .outputs import LARGEST_KEPT
from .runner import StepRunner
from .state.digests import digests, file_digests
from .state.user_cells import UserCells
from .step import Step

PEEK_CHARACTERS = 4000


class LiveKernel:
    def __init__(self, shell: Any, largest_output: int = LARGEST_KEPT, cells: UserCells | None = None) -> None:
        """`cells`, if the user's have been followed before now."""
        cells = cells or UserCells(shell)
        self.shell = shell
        self.first_folder = Path(shell.starting_dir)
        self.recorder = cells.recorder
        self._namespace = cells.namespace
        self._inspector = Inspector()
        self._runner = StepRunner(shell, cells, self._inspector, largest_output, self._note_told)
        self._told = 0
        """How many runs the model knows the results of."""
        self._may_be_stale = True

    def variables(self) -> dict[str, Any]:
        return self._namespace.variables()

    def variable_names(self) -> list[str]:
        return list(self.variables())

    def secrets(self) -> dict[str, str]:
        return self._inspector.secrets(self._namespace.bindings())

    def observe(self, prompt: str, budget: int) -> KernelState:
        self.recorder.catch_up()
        variables, history, inspector = self.variables(), self.recorder.history, self._inspector
        self._runner.asked = (prompt, budget)
        inspector.forget(history.used_since(self._told))
        changed, self._told = tuple(sorted(history.written_since(self._told) & variables.keys())), len(history.runs)
        described = inspector.describe(variables)
        recent = [name for run in history.runs[: -RECENT_CELLS - 1 : -1] for name in (*run.wrote, *run.read)]
        profiles = inspector.profiles(variables, described, prompt, budget, recent)
        previews = inspector.previews(variables, briefing.mentions(prompt))
        self._may_be_stale |= bool(cells := self.recorder.take_untold()) or bool(changed)
        labels, meant = inspector.labels(described, history), inspector.meant(variables, profiles, prompt)
        return KernelState(described, previews, cells, profiles, changed, labels, meant)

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
        self._runner.begin_turn(continues)

    def rewind(self, request: Rewind) -> Any:
        return self._runner.rewind(request)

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
                return digests(self.variables()) | file_digests(self._runner.guard.files.as_left())
            case ReloadModule(path):
                return self._reload(path)
            case SearchSchema():
                return self._inspector.search_schema(self.variables(), request)
            case OutlineTables(names):
                return self._inspector.outlines({name: values[name] for name in names if name in values}, history)

    def begin_stage(self) -> None:
        self._runner.undo_log.begin_stage()

    def own_files(self, folder: str) -> tuple[list[str], list[str]]:
        return self._runner.guard.own_files(folder)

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

        result = self.execute(Step(request.code, *request.origin), timeout, wait_for, cell)
        yield from events
        return result

    def execute(
        self, step: Step, timeout: float | None, permit: Callable[[str], bool], cell: dict[str, Any] | None = None
    ) -> ExecutionResult:
        return self._runner.run(step, timeout, permit, cell)

    def _reload(self, path: str) -> str:
        """As a replay, so that the module's own code is behind the guard."""
        history = self.recorder.history
        if not (affected := modules.affected_by(path)):
            return ""
        imported = modules.imported_from(affected, dict.fromkeys(run.source for run in history.runs))
        code = f"__import__('sys').modules[{modules.__name__!r}].reload({affected!r}, {imported!r}, globals())"
        error = self.execute(Step(code, "reload", is_replay=True), None, lambda _: False).error
        history.latest.pop("reload", None)
        history.reloaded |= dict.fromkeys({*imported, *modules.users_of(affected, self.variables())}, len(history.runs))
        return error.rpartition("\n")[2]

    def _note_told(self, run: Run) -> None:
        self._told += self._told == run.number
        self._may_be_stale |= bool(run.unfinished)
