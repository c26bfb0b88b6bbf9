"""One task from start to finish, in a folder of its own."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..agent import prompts
from ..agent.task import OutputType, Task
from ..domain.approvals import HITLMode
from ..domain.events import Event
from ..errors import AgentError
from ..notebook.file import NotebookFile
from ..store.place import Place
from ..store.record import Record
from .agent import Layout, ManagedAgent
from .context import PathLike, RunContext, existing_data
from .progress import Progress
from .results import RunResult
from .sessions import SessionManager

if TYPE_CHECKING:
    from pydantic import BaseModel

_WAITING = "The agent has a question, which is in `answer`; call `run` with your reply."


class PlannerAgent(ManagedAgent):
    """An argument left as None takes the setting of that name."""

    def __init__(
        self,
        model: str | None = None,
        *,
        max_tokens: int | None = None,
        temperature: float | None = None,
        data: PathLike | None = None,
        workspace: PathLike = "./workspace",
        max_rounds: int | None = None,
        timeout: float | None = None,
        hitl: HITLMode | str | None = None,
        mcp_config: PathLike | None = None,
        verbose: bool = True,
        event_callback: Callable[[Event], Any] | None = None,
        context: RunContext | None = None,
        session_id: str | None = None,
        base_url: str | None = None,
        max_cost: float | None = None,
        share: str | None = None,
        allow_risky: bool = False,
        notebook: PathLike | None = None,
        effort: str | None = None,
        context_window: int | None = None,
        second_opinions: str | None = None,
    ) -> None:
        flags = {
            "model": model,
            "max_tokens": max_tokens,
            "temperature": temperature,
            "max_rounds": max_rounds,
            "timeout": timeout,
            "hitl": hitl,
            "mcp_config": mcp_config,
            "base_url": base_url,
            "max_cost": max_cost,
            "share": share,
            "effort": effort,
            "context_window": context_window,
            "second_opinions": second_opinions,
        }
        super().__init__(flags, event_callback, allow_risky)
        if verbose:
            self.views.append(Progress(sys.stdout))
        self._data = existing_data(data) if data else None
        self.context = context or RunContext(workspace)
        self.session_id = session_id or self.context.run_id
        self._notebook = Path(notebook).expanduser().absolute() if notebook else None

    def start(self) -> None:
        if self._engine:
            return
        context = self.context
        layout = Layout(
            context.run_path,
            self._notebook or context.notebooks_path / "analysis.ipynb",
            context.logs_path / "events.jsonl",
            context.data_path,
        )
        file = self._file or NotebookFile(layout.notebook, layout.working_folder)
        if self._file is None:
            file.claim()
        if self._data:
            context.copy_data(self._data)
            self._data = None
        store = SessionManager(context.workspace).store
        record = self._file and store.load(self.session_id)
        self._open(record or Record(Place(folder=str(context.run_path)), id=self.session_id), store, layout, file)

    def run(self, task: str, output_type: "type[BaseModel] | None" = None) -> RunResult:
        for _ in self.run_stream(task, output_type):
            pass
        return self.get_result()

    def run_stream(self, task: str, output_type: "type[BaseModel] | None" = None) -> Iterator[Event]:
        output = OutputType(output_type.model_json_schema(), output_type.model_validate_json) if output_type else None
        return self._events(Task(task, output=output, note=prompts.ARTIFACTS))

    def get_result(self) -> RunResult:
        outcome = self._outcome
        if outcome is None:
            raise AgentError("No run has finished; call `run`, or iterate `run_stream` to its end.")
        return RunResult(
            outcome.answer,
            outcome.success,
            self.notebook_path if self.notebook_path and self.notebook_path.exists() else None,
            outcome.rounds,
            outcome.usage.total_tokens,
            outcome.usage.cost,
            _WAITING if outcome.is_waiting else outcome.problem or None,
            outcome.output,
            list(outcome.unverified),
            list(outcome.warnings),
        )
