"""What the Python agents share: a managed kernel, a notebook file, a log, and the six actions at a gate."""

from __future__ import annotations

import json
import uuid
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..domain.approvals import Action, Decision, Gate, GateKind
from ..domain.events import Event, EventType
from ..domain.outcome import Ending, Outcome
from ..domain.text import encodable
from ..domain.transcript import Update, View
from ..domain.transcript.entries import NoteEntry
from ..errors import AgentError
from ..kernels import interrupts
from ..runtime import settings
from .context import make_folder

if TYPE_CHECKING:  # The engine is imported when an agent starts, so that importing one is quick.
    from ..agent.task import Task
    from ..notebook.file import NotebookFile
    from ..runtime.file_link import FileLink
    from ..runtime.session import Session
    from ..store.conversations import ConversationStore
    from ..store.record import Record

DEFAULT_TIMEOUT = 300.0
_NOT_LOGGED = (EventType.TEXT_DELTA, EventType.PROGRESS)


@dataclass(frozen=True)
class Layout:
    working_folder: Path
    notebook: Path
    log: Path
    uploads: Path | None = None


class ManagedAgent:
    def __init__(
        self,
        flags: dict[str, Any],
        listener: Callable[[Event], Any] | None,
        allow_risky: bool,
        saves_each_step: bool = True,
        syncs: bool = False,
    ) -> None:
        settings.resolve(flags, {})  # A wrong argument is reported here, not at the first request.
        self._flags = flags
        self._listener = listener
        self.views: list[View] = []
        self._allow_risky = allow_risky
        self._saves_each_step = saves_each_step or syncs
        self._syncs = syncs
        self._engine: Session | None = None
        self._stop_kernel: Callable[[], None] = lambda: None
        self._stream: Generator[Event, None, None] | None = None
        self._gate: Gate | None = None
        self._decision: Decision | None = None
        self._outcome: Outcome | None = None
        self._file: NotebookFile | None = None
        self._link: FileLink | None = None
        self._layout: Layout | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()

    def start(self) -> None:
        raise NotImplementedError

    def shutdown(self) -> None:
        """Stops the kernel and any MCP servers. Files are kept."""
        self._end_stream()
        if self._engine:
            self._engine.toolbox.close()
            self._stop_kernel()
            self._engine = None

    @property
    def notebook_path(self) -> Path | None:
        return self._file.path if self._file else None

    def approve(self, message: str = "") -> None:
        self._decide(Action.APPROVE, message)

    def reject(self, reason: str = "") -> None:
        self._decide(Action.REJECT, reason)

    def modify_plan(self, plan: str) -> None:
        self._decide(Action.EDIT, plan, GateKind.PLAN)

    def modify_code(self, code: str) -> None:
        self._decide(Action.EDIT, code, GateKind.CODE)

    def skip(self) -> None:
        self._decide(Action.SKIP)

    def send_feedback(self, feedback: str) -> None:
        self._decide(Action.FEEDBACK, feedback)

    def reply(self, answer: str) -> None:
        """To the agent's question: one of `event.gate.options`, or any text."""
        self._decide(Action.FEEDBACK, answer, GateKind.QUESTION)

    def steer(self, text: str) -> bool:
        """Adds to the running request, from any thread. False if none is running."""
        return bool(self._engine and text.strip() and self._engine.inbox.send(uuid.uuid4().hex, encodable(text)))

    def decide(self, decision: Decision) -> None:
        """Any of the six actions, as a value."""
        self._decide(decision.action, decision.text)

    def _decide(self, action: Action, text: str = "", only_at: GateKind | None = None) -> None:
        if self._gate is None:
            raise ValueError("No gate is open; act once, after a HITL_AWAITING event and before the next event.")
        if only_at not in (None, self._gate.kind):
            raise ValueError(f"The {self._gate.kind} gate is open, not the {only_at} gate.")
        self._decision, self._gate = self._gate.checked(Decision(action, text)), None

    @interrupts.whole_imports()
    def _open(self, record: Record, store: ConversationStore, layout: Layout, file: NotebookFile | None = None) -> None:
        """Take up a conversation. Its kernel is kept if it is the one that is already open."""
        from ..notebook.file import NotebookFile
        from ..runtime.file_link import FileLink
        from ..runtime.fresh_kernel import managed_kernel
        from ..runtime.session import Session
        from ..runtime.surroundings.data_files import DataFiles

        if self._engine and self._engine.record.id == record.id:
            if record.revision >= self._engine.record.revision:
                self._engine.record = record
            return
        self.shutdown()
        make_folder(layout.log.parent)
        kernel = managed_kernel(make_folder(layout.working_folder))
        engine = Session(kernel, store=store, record=record)
        engine.files = DataFiles(layout.working_folder, layout.uploads)
        self._prepare(engine)
        kernel.start()
        self._engine, self._stop_kernel, self._layout = engine, kernel.close, layout
        self._file = file or NotebookFile(layout.notebook, layout.working_folder)
        self._link = FileLink(engine, self._file, tells_edits=self._syncs)

    def _prepare(self, engine: Session) -> None:
        """Faults in the settings are raised before a kernel is started for nothing."""
        engine.prepare(self._settings(engine))

    def _settings(self, engine: Session, prompt: str = "") -> settings.Settings:
        chosen = engine.settings_for(prompt, self._flags)
        return chosen if "timeout" in chosen.sources else replace(chosen, timeout=DEFAULT_TIMEOUT)

    @interrupts.whole_imports()
    def _events(self, task: Task) -> Iterator[Event]:
        if not isinstance(task.prompt, str) or not task.prompt.strip():
            raise AgentError("The request is empty; say what the agent should do.")
        self._end_stream()
        if self._engine is None:
            self.start()
        assert self._engine and self._link and self._layout
        engine, link, self._outcome = self._engine, self._link, None
        task = replace(task, allow_risky=self._allow_risky)
        events = engine.turn(
            task,
            self._settings(engine, task.prompt),
            self._take_decision,
            link if self._syncs else None,
            self.views,
            confirms=False,
        )
        self._stream = self._pass_on(interrupts.shielded(events), link, self._layout.log)
        return self._stream

    def _pass_on(self, events: Generator[Event, None, None], link: FileLink, log: Path) -> Generator[Event, None, None]:
        redact = link.session.redaction()
        with closing(events), _appending(log) as append:
            try:
                for event in events:
                    if event.result:  # The step may have shown new secrets.
                        redact = link.session.redaction()
                    is_due = event.outcome or (self._saves_each_step and event.type is EventType.CODE_SUCCESS)
                    problem = link.save() if is_due else ""
                    for view in self.views if problem else ():
                        view(Update((NoteEntry(problem),)))
                    for each in [*([Event(EventType.NOTICE, problem)] if problem else []), event]:
                        self._gate, self._decision, self._outcome = each.gate, None, each.outcome
                        if each.type not in _NOT_LOGGED:
                            append(each.as_dict(redact))
                        if self._listener:
                            self._listener(each)
                        yield each
            finally:
                self._gate = None
                link.save()
        if self._outcome and self._outcome.ending is Ending.INTERRUPTED and interrupts.on_main_thread():
            raise KeyboardInterrupt  # Or Ctrl-C could not stop a program that loops over tasks.

    def _take_decision(self, _: Gate) -> Decision | None:
        return self._decision

    def _end_stream(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None


@contextmanager
def _appending(path: Path) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Each line is in the file at once. The store reports a full disk."""
    with ExitStack() as cleanup:
        opened = cache(lambda: cleanup.enter_context(path.open("ab", buffering=0)))

        def append(fields: dict[str, Any]) -> None:
            with suppress(OSError):
                opened().write(f"{json.dumps(fields, ensure_ascii=False)}\n".encode())

        yield append
