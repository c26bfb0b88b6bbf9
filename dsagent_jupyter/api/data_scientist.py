"""The multi-role workflow as a program's object, with a kernel and a working folder of its own."""

import asyncio
import json
import shutil
import threading
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self, overload

from ..agent.role import ANALYST
from ..agent.task import Task
from ..domain.events import Event
from ..domain.text import as_data
from ..errors import AgentError, BadArgument
from ..kernels.managed import ManagedKernel
from ..runtime.gateway import CallBudget
from ..runtime.session import Session
from ..store.place import Place
from ..store.record import Record
from .agent import Layout, ManagedAgent
from .context import PathLike, make_folder, new_run_id
from .dict_events import DictEvent, DictEvents, stamped
from .own_files import OwnFiles
from .sessions import SessionManager
from .threaded import in_thread
from .uploads import FileInfo, Upload, Uploads, stamps

AGENT_TYPES = ("adk", "claude_code")
CONTEXT_KEY = "dsagent_conversation"
NOTEBOOKS = "notebooks"
Context = dict[str, Any]


@dataclass
class SessionConfig:
    agent_type: str = "adk"
    mcp_servers: list[str] | None = None
    max_llm_calls: int = 1024
    session_id: str | None = None
    working_dir: PathLike | None = None
    auto_cleanup: bool = False


@dataclass(frozen=True)
class Result:
    session_id: str
    status: str
    """"completed" or "error"."""
    response: str = ""
    error: str | None = None
    files_created: list[str] = field(default_factory=list)
    """Relative to the working folder."""
    duration: float = 0.0
    events_count: int = 0
    unverified: list[str] = field(default_factory=list)
    unmet_criteria: list[str] = field(default_factory=list)
    unapproved_stages: list[str] = field(default_factory=list)
    notebook_path: Path | None = None


class DataScientist:
    def __init__(
        self,
        agent_type: str | None = None,
        mcp_servers: list[str] | None = None,
        working_dir: PathLike | None = None,
        auto_cleanup: bool | None = None,
        *,
        config: SessionConfig | None = None,
        max_llm_calls: int | None = None,
        session_id: str | None = None,
        allow_risky: bool = False,
        **settings: Any,
    ) -> None:
        """An argument overrides the same field of `config`. `settings` are those of `%agent set`."""
        given: dict[str, Any] = {
            "agent_type": agent_type,
            "mcp_servers": mcp_servers,
            "working_dir": working_dir,
            "auto_cleanup": auto_cleanup,
            "max_llm_calls": max_llm_calls,
            "session_id": session_id,
        }
        if not isinstance(config, SessionConfig | None):
            raise BadArgument("`config` must be a `SessionConfig`.")
        self.config = replace(config or SessionConfig(), **{k: v for k, v in given.items() if v is not None})
        if self.config.agent_type not in AGENT_TYPES:
            raise BadArgument(f"`agent_type` is 'adk' or 'claude_code', not {self.config.agent_type!r}.")
        if not isinstance(self.config.max_llm_calls, int) or self.config.max_llm_calls < 0:
            raise BadArgument(f"`max_llm_calls` is a whole number, not {self.config.max_llm_calls!r}.")
        run_id = new_run_id()
        self.session_id = self.config.session_id = self.config.session_id or f"session_{run_id}"
        self.working_dir = Path(self.config.working_dir or Path("workspace", run_id)).expanduser().absolute()
        self.config.working_dir = str(self.working_dir)
        self._owns_folder = not self.working_dir.exists()
        self._own_files = OwnFiles(self.working_dir)
        self._runner = _Runner(settings, allow_risky, self._own_files)
        self._uploads = Uploads(make_folder(self.working_dir), self._own_files)
        self._one_at_a_time = threading.Lock()
        self._stops: set[Callable[[], None]] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup() if self.config.auto_cleanup else self.shutdown()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.__exit__)

    def shutdown(self) -> None:
        """Stops any run, the kernel and the MCP servers. Files are kept."""
        for stop in list(self._stops):
            stop()
        with self._one_at_a_time:
            self._runner.shutdown()

    def cleanup(self) -> None:
        """Also removes what it put into a working folder that it created, and the folder if that leaves it empty."""
        self.shutdown()
        if self._owns_folder:
            if not any(map(self._own_files.is_foreign, self.working_dir.glob(f"{NOTEBOOKS}/*.ipynb"))):
                shutil.rmtree(self.working_dir / ".dsagent", ignore_errors=True)  # Else it holds their conversation.
            self._own_files.remove()

    def save_files(self, files: Iterable[Upload] | None) -> list[FileInfo]:
        return self._uploads.save(files or ())

    def prepare_prompt(self, message: str, file_info: list[FileInfo] | None = None) -> str:
        listed = [f'- "{file.name}" ({file.size_kb:.1f} KB)' for file in file_info or ()]
        return "\n".join([message, "", "Files in the working folder:", *listed]) if listed else message

    def run(
        self, message: str, files: Iterable[Upload] | None = None, context: Context | None = None, **settings: Any
    ) -> Result:
        *_, result = self._run(message, files, context, settings)
        assert isinstance(result, Result)
        return result

    @overload
    async def run_async(
        self,
        message: str,
        files: Iterable[Upload] | None = None,
        stream: Literal[False] = False,
        context: Context | None = None,
    ) -> Result: ...

    @overload
    async def run_async(
        self,
        message: str,
        files: Iterable[Upload] | None = None,
        *,
        stream: Literal[True],
        context: Context | None = None,
    ) -> AsyncGenerator[DictEvent, None]: ...

    async def run_async(
        self, message: str, files: Iterable[Upload] | None = None, stream: bool = False, context: Context | None = None
    ) -> Result | AsyncGenerator[DictEvent, None]:
        items = in_thread(lambda: self._run(message, files, context, {}), self._stops)
        if stream:
            return _events_only(items)
        *_, result = [item async for item in items]
        assert isinstance(result, Result)
        return result

    def _run(
        self, message: str, files: Iterable[Upload] | None, context: Context | None, settings: dict[str, Any]
    ) -> Iterator[DictEvent | Result]:
        """The events, and last of all the result."""
        with self._one_at_a_time:
            started, events, runner = time.monotonic(), DictEvents(), self._runner
            result, before = Result(self.session_id, "error"), None
            try:
                if not isinstance(message, str) or not message.strip():
                    raise AgentError("The request is empty; say what the agent should do.")
                if not isinstance(context, dict | None):
                    raise AgentError("`context` is a dict that carries the conversation; pass the same {} each time.")
                task = self._task(self.prepare_prompt(message, self.save_files(files)), context or {})
                before, board = stamps(self.working_dir), None
                for event in runner.run(task, self.config, self.working_dir, context, settings):
                    board = event.board or board
                    yield from events.of(event)
                outcome = event.outcome
                assert outcome
                result = Result(
                    self.session_id,
                    "completed" if outcome.success else "error",
                    outcome.answer,
                    outcome.problem or None,
                    unverified=list(outcome.unverified),
                    unmet_criteria=[criterion.text for criterion in board.unmet] if board else [],
                    unapproved_stages=[stage.title for stage in board.unapproved] if board else [],
                    notebook_path=runner.notebook_path,
                )
            except AgentError as error:
                result = replace(result, error=str(error))
            now = {} if before is None else stamps(self.working_dir).items() - before.items()
            made = sorted(name for name, _ in now if self.working_dir / name != runner.notebook_path)
            result = replace(
                result, files_created=made, duration=time.monotonic() - started, events_count=events.count + 1
            )
        yield _last_event(result)
        yield result

    def _task(self, prompt: str, context: Context) -> Task:
        extras = {str(name): value for name, value in context.items() if name != CONTEXT_KEY}
        note = f"Context:\n{as_data(json.dumps(extras, default=str, ensure_ascii=False))}" if extras else ""
        if self.config.agent_type == "adk":
            return Task(prompt, note=note, is_workflow=True)
        return Task(prompt, note=note, role=replace(ANALYST, model="coding"))


class _Runner(ManagedAgent):
    def __init__(self, settings: dict[str, Any], allow_risky: bool, own_files: OwnFiles) -> None:
        super().__init__(settings, None, allow_risky, saves_each_step=False)
        self._own_flags = settings
        self._own_files = own_files
        self._budget = CallBudget()
        self._servers: list[str] | None = None

    def run(
        self, task: Task, config: SessionConfig, folder: Path, context: Context | None, settings: dict[str, Any]
    ) -> Iterator[Event]:
        self._flags = self._own_flags | settings
        self._budget.most, self._servers = config.max_llm_calls, config.mcp_servers
        store, record = SessionManager(folder).store, Record(Place(folder=str(folder)))
        if known := (context or {}).get(CONTEXT_KEY):
            if (stored := store.load(str(known))) is None:
                raise AgentError(
                    f"The conversation of this `context` is not in {folder}; use its folder, or pass {{}}."
                )
            record = stored
        elif self._engine and self._engine.conversation.is_told_to_go_on(task.prompt):
            record = self._engine.record
        notebook = folder / NOTEBOOKS / f"{record.id}.ipynb"
        is_ours = not self._own_files.is_foreign(notebook)
        self._open(record, store, Layout(folder, notebook, folder / ".dsagent" / "events.jsonl"))
        assert self._engine and self._file
        self._prepare(self._engine)
        with suppress(AgentError):  # Rewritten, as a stage may be rolled back; but only added to if the user edited it.
            self._file.claim()
        try:
            yield from self._events(task)
        finally:
            self._end_stream()
            self._own_files.add([notebook] if is_ours else [])
            if context is not None and self._engine.record.revision:
                context[CONTEXT_KEY] = self._engine.record.id

    def shutdown(self) -> None:
        self._end_stream()
        if self._engine and isinstance(kernel := self._engine.kernel, ManagedKernel):
            with suppress(AgentError):
                made, written = kernel.own_files()
                self._own_files.add(made)
                self._own_files.renew(written)
        super().shutdown()

    def _prepare(self, engine: Session) -> None:
        engine.gateway.budget = self._budget
        engine.mcp_servers = [self._servers] if isinstance(self._servers, str) else self._servers


def _last_event(result: Result) -> DictEvent:
    if result.error:
        return stamped("error", content=result.error)
    return stamped(
        "completed",
        session_id=result.session_id,
        duration=result.duration,
        total_events=result.events_count,
        files_created=result.files_created,
        files_count=len(result.files_created),
    )


async def _events_only(items: AsyncGenerator[DictEvent | Result, None]) -> AsyncGenerator[DictEvent, None]:
    async with aclosing(items):
        async for item in items:
            if not isinstance(item, Result):
                yield item
