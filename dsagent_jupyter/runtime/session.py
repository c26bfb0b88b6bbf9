"""One conversation, with the kernel that it works in. Every interface runs its turns through this."""

from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from ..agent import lifecycle, prompts
from ..agent.context import Window
from ..agent.conversation import Conversation
from ..agent.loop import Turn
from ..agent.requests import AskModel, Steps
from ..agent.role import ModelKind
from ..agent.task import Task
from ..analysis import slices
from ..domain.board import Board
from ..domain.events import Event, EventType
from ..domain.execution import Undone
from ..domain.messages import Reply, Usage
from ..domain.text import encodable
from ..domain.transcript import Entry, Transcript
from ..errors import AgentError
from ..models.providers import Endpoint
from ..store.conversations import ConversationStore, Place, Record
from ..store.database import StoreError
from ..trust.earlier_outputs import earlier_outputs
from . import background, credentials, model_choice, settings
from .data_files import DataFiles
from .driver import Driver, Human, Kernel, Notebook, OpenNotebook
from .gateway import Gateway
from .inspection import Inspection
from .memory import ProjectMemory
from .outside_tools.host import Host
from .outside_tools.toolbox import Toolbox
from .settings import Settings

if TYPE_CHECKING:
    from ..models.model import Model

# A step may kill the kernel, so the conversation is saved before each. Its result is saved while the model thinks.
_SAVE_AT = {EventType.CODE_EXECUTING, EventType.AGENT_FINISHED}


class Session:
    def __init__(
        self,
        kernel: Kernel,
        place: Place | None = None,
        chosen: dict[str, Any] | None = None,
        store: ConversationStore | None = None,
        record: Record | None = None,
    ) -> None:
        """With a `place` that the lab extension named, the notebook's last conversation goes on."""
        self.kernel = kernel
        self.store = store or ConversationStore(settings.home())
        self.toolbox = Toolbox()
        self.mcp_servers: list[str] | None = None
        """Those to use, if not all of `mcp_config`."""
        self.files = DataFiles()
        self.memory: ProjectMemory | None = None
        self.chosen = {} if chosen is None else chosen
        """What `%agent set` has set."""
        self.gateway = Gateway(lambda: self._more_secrets)
        self._introduced: object = None
        self._store_problem = ""
        self._ground: list[Entry] = []
        """Code from before a new conversation, which an export of it may need. The model is not told."""
        self._unread = ""
        try:
            record = self.store.for_place(place) if place else record
        except StoreError as error:
            self._unread = str(error)
        self.record = record or Record(place or Place())

    @property
    def conversation(self) -> Conversation:
        return self.record.conversation

    @property
    def transcript(self) -> Transcript:
        return self.record.transcript

    @property
    def usage(self) -> Usage:
        return sum((Usage(**e.details["usage"]) for e in self.transcript.entries if "usage" in e.details), Usage())

    @property
    def _more_secrets(self) -> dict[str, str]:
        return self.toolbox.variables | self.kernel.secrets()

    def redaction(self) -> Callable[[str], str]:
        return credentials.redaction(self._more_secrets)

    def whole_entries(self) -> list[Entry]:
        """With the outputs that only the store still holds, if it can be read."""
        with suppress(StoreError):
            return self.store.whole_entries(self.record)
        return self.transcript.entries

    def settings(self, **flags: Any) -> Settings:
        return settings.resolve(flags, self.chosen)

    def settings_for(self, prompt: str, flags: dict[str, Any]) -> Settings:
        """With "continue", the model and approvals of the open request hold, unless the user has chosen anew."""
        if self.conversation.is_told_to_go_on(prompt):
            kept = {
                name: flag
                for name, (flag, then) in self.conversation.flags.items()
                if self.chosen.get(name, "") == then
            }
            flags = kept | {name: flag for name, flag in flags.items() if flag is not None}
        return self.settings(**flags)

    def start_over(self) -> None:
        self._ground += slices.as_cells(self.transcript.entries)
        self.record, self._introduced = Record(self.record.place), None
        self.save()

    def resume(self, conversation_id: str | None) -> None:
        others = (summary.id for summary in self.store.recent(self.record.place) if summary.id != self.record.id)
        record = self.store.load(conversation_id or next(others, ""))
        if record is None:
            missing = f"conversation `{conversation_id}`" if conversation_id else "earlier conversation in this folder"
            raise AgentError(f"There is no {missing}; `%agent sessions` lists them.")
        if record.place.notebook not in ("", self.record.place.notebook):
            record.branch()  # Its own notebook keeps it.
            record.conversation.cells = None
        record.place = self.record.place
        self.record, self._introduced = record, None
        self.save()

    def undo(self, status: str = "undone") -> Undone:
        """Take back the last turn's variables. The caller knows that this kernel ran it last."""
        undone = self.kernel.undo()
        if self.transcript.last_turn[0].details.get("continues"):
            undone = replace(undone, remains=(*undone.remains, "what this request did before it was continued"))
        if self.memory:
            self.memory.take_back_note()
        self.transcript.revise(self.transcript.last_turn[0], status=status)
        self.transcript.entries.append(Entry("note", str(undone)))
        self.conversation.unfinished = ""
        self.conversation.tell(prompts.UNDONE.format(details=undone if self.conversation.shares_values else ""))
        self.save()
        return undone

    def prepare(self, chosen: Settings, task: Task | None = None) -> "dict[ModelKind, Model]":
        """The models for the task's roles. Raises AgentError if it could not start with these settings."""
        if task and self._open_workflow(task, chosen):
            task = replace(task, is_workflow=True)
        models = model_choice.models_for(task, chosen, self.gateway)
        self.toolbox.configure(chosen.mcp_config, self.mcp_servers)
        self.toolbox.host = Host(self.gateway, models.get("coding") or next(iter(models.values())))
        return models

    def turn(
        self,
        task: Task,
        chosen: Settings,
        human: Human | None,
        notebook: Notebook | None = None,
        on_event_in_step: Callable[[Event], None] = lambda _: None,
        confirms: bool = True,
        **details: Any,
    ) -> Generator[Event, None, None]:
        """Problems with the settings are raised at once; later ones arrive as events.

        With `confirms`, a provider that the user did not name needs their word. `details` are kept in the transcript.
        """
        models = self.prepare(chosen, task)
        board = self._open_workflow(task, chosen)
        task = replace(
            task,
            prompt=encodable(task.prompt),
            hitl=chosen.hitl,
            max_rounds=chosen.max_rounds,
            max_cost=chosen.max_cost,
            shares_values=chosen.share == "samples",
            notebook=None if notebook is None else "edit" if isinstance(notebook, OpenNotebook) else "read",
            files=self.files.for_request(board.request if board else task.prompt, self.kernel.variable_names()),
            evidence=earlier_outputs(self.transcript),
        )
        endpoints = list(dict.fromkeys(model.endpoint for model in models.values()))
        task = self.memory.recall(task, self.conversation, endpoints) if self.memory else task
        opening = self._opening(endpoints, chosen.share, confirms and human is not None)
        driver = Driver(
            lambda request: self.ask_model(models[request.model], request, self._save_and_tell),
            Inspection(self.kernel, self.transcript, self.files.folder),
            self.kernel,
            self.toolbox,
            human,
            chosen.timeout,
            notebook,
            on_event_in_step,
        )
        details["continues"] = bool(board) or (not task.about and self.conversation.is_continued_by(task.prompt))
        flagged = [name for name in ("model", "hitl") if chosen.sources.get(name) == ""]
        self.conversation.flags = {name: [getattr(chosen, name), self.chosen.get(name, "")] for name in flagged}
        worker = self._worker(task, board, {kind: model.window for kind, model in models.items()})
        details |= {"ask": task.ask_only, "workflow": not isinstance(worker, Turn), "images": list(task.images)}
        return self._recorded(
            Entry("request", task.prompt, details=details), driver.drive(lifecycle.run(worker, opening)), endpoints
        )

    def ask_model(
        self, model: "Model", request: AskModel, meanwhile: Callable[[], list[Event]] | None = None
    ) -> Generator[Event, None, Reply]:
        return (yield from background.wait_for(partial(self.gateway.ask, model, request), meanwhile))

    def save(self) -> str:
        """Returns a problem that the user has not been told yet. The analysis goes on without the store."""
        try:
            self.store.save(self.record, self.redaction())
        except AgentError as error:
            self._unread = ""
            is_new, self._store_problem = str(error) != self._store_problem, str(error)
            return self._store_problem if is_new else ""
        unread, self._unread, self._store_problem = self._unread, "", ""
        return unread

    def _save_and_tell(self) -> list[Event]:
        return [Event(EventType.NOTICE, problem)] if (problem := self.save()) else []

    def _recorded(
        self, request: Entry, events: Generator[Event, None, None], endpoints: list[Endpoint]
    ) -> Generator[Event, None, None]:
        self.kernel.begin_turn()
        self.transcript.entries += [request, *self._ground]
        self._ground, is_saved = [], False
        try:
            for event in events:
                self.transcript.apply(event)
                if event.outcome and self.memory:
                    self.memory.note(self.transcript.last_turn, endpoints)
                is_first_call = event.type is EventType.LLM_CALL_STARTED and not is_saved
                if event.type in _SAVE_AT or event.gate or is_first_call:
                    is_saved = True
                    for notice in self._save_and_tell():
                        self.transcript.apply(notice)
                        yield notice
                yield event
        finally:
            events.close()
            if self.transcript.close_broken_turn("This turn was cut short; ask to continue."):
                self.conversation.close_open_calls()
                self.save()

    def _open_workflow(self, task: Task, chosen: Settings) -> Board | None:
        """The unfinished one, if this request is to go on with it."""
        conversation = self.conversation
        may_resume = not task.ask_only and (chosen.share == "samples" or not conversation.shares_values)
        is_asked = conversation.resumes_workflow(task.prompt, task.is_workflow)
        return conversation.workflow if may_resume and is_asked else None

    def _worker(self, task: Task, board: Board | None, windows: dict[ModelKind, Window]) -> lifecycle.Worker:
        conversation = self.conversation
        if conversation.workflow and not board:
            conversation.workflow, conversation.unfinished = None, ""
        if not (task.is_workflow or conversation.workflow):
            return Turn(conversation, task, windows[task.role.model])
        from ..strategies.workflow.run import Workflow

        return Workflow(conversation, self.transcript, task, windows)

    def _opening(self, endpoints: list[Endpoint], share: str, attended: bool) -> Steps[None]:
        for endpoint in endpoints if attended else ():
            yield from model_choice.confirm(endpoint, share)
        if (endpoints, share) != self._introduced:
            self._introduced = (endpoints, share)
            for endpoint in endpoints:
                yield Event(EventType.NOTICE, model_choice.introduction(endpoint, share, is_alone=len(endpoints) == 1))
