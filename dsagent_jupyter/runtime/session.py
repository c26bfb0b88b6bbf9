"""One conversation, with the kernel that it works in. Every interface runs its turns through this."""

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from ..agent import lifecycle, prompts
from ..agent.conversation import Conversation
from ..agent.inbox import Inbox
from ..agent.loop import Turn
from ..agent.requests import AskModel, Steps, T
from ..agent.rewinding import going_back
from ..agent.rewinding.replacement import Replacement
from ..agent.role import ModelKind
from ..agent.task import Task
from ..domain.events import Event
from ..domain.messages import Reply, Usage
from ..domain.outcome import Ending, TurnEnded
from ..domain.text import encodable
from ..domain.transcript import Transcript, View
from ..domain.transcript.entries import EndEntry, Entry, NoteEntry, RequestEntry
from ..domain.transcript.standing import as_cells, open_findings
from ..domain.transcript.turns import PastTurn, latest_first, with_earlier_parts
from ..domain.way_back import Undone
from ..errors import AgentError
from ..models.providers import Endpoint
from ..store.conversations import ConversationStore
from ..store.database import StoreError
from ..store.place import Place
from ..store.record import Record
from ..trust.earlier_outputs import earlier_outputs
from . import background, credentials, model_choice, settings, workers
from .driver import Driver, Human, Kernel, Notebook, OpenNotebook, without_fields
from .gateway import Gateway
from .memory import ProjectMemory
from .opening import Opening
from .outside_tools.host import Host
from .outside_tools.toolbox import Toolbox
from .recording import Recording
from .settings import Settings
from .surroundings.data_files import DataFiles
from .surroundings.inspection import Inspection
from .surroundings.project import Project

if TYPE_CHECKING:
    from ..models.model import Model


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
        self.inbox = Inbox()
        self.chosen = {} if chosen is None else chosen
        """What `%agent set` has set."""
        self.gateway = Gateway(lambda: self._more_secrets)
        self._opening = Opening()
        self._recording = Recording(self.store, self.redaction)
        self._ground: list[Entry] = []
        """Code from before a new conversation, which an export of it may need. The model is not told."""
        try:
            record = self.store.for_place(place) if place else record
        except StoreError as error:
            self._recording.unread = str(error)
        self.record = record or Record(place or Place())

    @property
    def conversation(self) -> Conversation:
        return self.record.conversation

    @property
    def transcript(self) -> Transcript:
        return self.record.transcript

    @property
    def usage(self) -> Usage:
        return sum((e.usage for e in self.transcript.entries if isinstance(e, EndEntry) and e.usage), Usage())

    @property
    def _more_secrets(self) -> dict[str, str]:
        return self.toolbox.variables | self.kernel.secrets()

    @property
    def project(self) -> Project:
        return Project(self.files.folder)

    def redaction(self) -> Callable[[str], str]:
        return credentials.redaction(self._more_secrets)

    def whole_entries(self) -> list[Entry]:
        """With the outputs that only the store still holds, if it can be read."""
        with suppress(StoreError):
            return self.store.whole_entries(self.record)
        return self.transcript.entries

    def settings(self, **flags: Any) -> Settings:
        return settings.resolve(flags, self.chosen, self.conversation.settings)

    def choose(self, name: str, value: str) -> None:
        """As `%agent set` does. `none` clears a setting, except where it is one of the choices."""
        is_cleared = value.strip().lower() == "none" and "none" not in settings.CHOICES.get(name, ())
        if not (is_cleared and name in settings.PARSERS):
            settings.parse(name, value)
        kept = {other: text for other, text in self.conversation.settings.items() if other != name}
        self.chosen.pop(name, None)
        self.chosen |= {} if is_cleared else {name: value}
        self.conversation.settings = kept | self._to_keep()
        if name == "hitl":
            self.inbox.hitl = self.settings().hitl

    def _to_keep(self) -> dict[str, str]:
        return {name: value for name, value in self.chosen.items() if name in settings.KEPT}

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
        self._ground += as_cells(self.transcript.entries)
        self.record = Record(self.record.place, Conversation(settings=self.conversation.settings))
        self._opening = Opening()
        self.save()

    def resume(self, conversation_id: str | None) -> None:
        """Without an id, this notebook's latest other conversation."""
        place = self.record.place
        others = (each.id for each in self.store.recent(place, only_its_own=True) if each.id != self.record.id)
        record = self.store.load(conversation_id or next(others, ""))
        if record is None:
            missing = (
                f"conversation `{conversation_id}`" if conversation_id else "earlier conversation of this notebook"
            )
            raise AgentError(f"There is no {missing}; `%agent sessions` lists this folder's.")
        if record.place.notebook not in ("", self.record.place.notebook):
            record.branch()  # Its own notebook keeps it.
            record.conversation.cells = None
        record.place = self.record.place
        record.conversation.settings = self.conversation.settings | record.conversation.settings
        self.record, self._opening = record, Opening()
        self.save()

    def take_back(self, turns: Sequence[PastTurn]) -> Steps[Undone]:
        """Take back these turns' variables and their changes to the user's cells."""
        steps = [step for turn in turns for step in (*turn.steps, *turn.inserted)]
        variables = going_back.go_back(steps, allow_risky=False, keeps_later_cells=True)
        undone, _ = yield from going_back.with_changes(variables, [change for turn in turns for change in turn.changes])
        self._open_for_revision(turns)
        return undone

    def undo(self, turns: Sequence[PastTurn]) -> Steps[Undone]:
        """The same, on the record and with the model told."""
        undone = yield from self.take_back(turns)
        for turn in turns:
            self.transcript.set_status(turn.request, "undone")
        if self.memory:
            self.memory.take_back_notes(turn.request.id for turn in turns)
        self.transcript.entries.append(NoteEntry(str(undone)))
        self.conversation.unfinished = ""
        if turns[-1].request.workflow:
            self.conversation.workflow = None
        self.conversation.tell(prompts.UNDONE.format(details=undone if self.conversation.shares_values else ""))
        self.save()
        return undone

    def perform(
        self,
        steps: Steps[T],
        chosen: Settings,
        human: Human | None,
        notebook: Notebook | None = None,
        kernel: Kernel | None = None,
        hear: Callable[[Event], None] = lambda _: None,
    ) -> T:
        """Work that needs no model and is no turn. If it is stopped, refused or cannot be done, that is raised."""
        events = self._driver({}, chosen, human, notebook, kernel).drive(steps)
        try:
            while True:
                hear(next(events))
        except StopIteration as end:
            return cast(T, end.value)
        except TurnEnded as end:
            raise AgentError("Stopped." if end.ending is Ending.INTERRUPTED else str(end)) from None

    def prepare(self, chosen: Settings, task: Task | None = None) -> "dict[ModelKind, Model]":
        """The models for the task's roles. Raises AgentError if it could not start with these settings."""
        if task and workers.open_workflow(self.conversation, task, chosen):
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
        views: Sequence[View] = (),
        confirms: bool = True,
        asked_in: RequestEntry | None = None,
        replacement: Replacement | None = None,
    ) -> Generator[Event, None, None]:
        """Problems with the settings are raised at once; later ones arrive as events.

        With `confirms`, a provider that the user did not name needs their word. `asked_in` says where it was asked.
        """
        models = self.prepare(chosen, task)
        self.conversation.settings = self.conversation.settings | self._to_keep()
        if replacement:
            self._open_for_revision(replacement.turns)
            replacement.announce(self.conversation, self.transcript)
            task = replace(task, note=prompts.ASKED_AGAIN)
        board = workers.open_workflow(self.conversation, task, chosen)
        task = replace(
            task,
            prompt=encodable(task.prompt),
            hitl=chosen.hitl,
            inbox=self.inbox,
            is_attended=confirms and human is not None,
            surroundings=self.project.surroundings(min(model.window.tokens for model in models.values()) // 2),
            second_opinions=model_choice.wants_second_opinions(chosen, models),
            writes_one_cell=all(model.is_small for model in models.values()),
            max_rounds=chosen.max_rounds,
            max_cost=chosen.max_cost,
            shares_values=chosen.share == "samples",
            notebook=None if notebook is None else "edit" if isinstance(notebook, OpenNotebook) else "read",
            files=self.files.for_request(board.request if board else task.prompt, self.kernel.variable_names()),
            evidence=earlier_outputs(self.transcript),
        )
        endpoints = list(dict.fromkeys(model.endpoint for model in models.values()))
        task = self.memory.recall(task, self.conversation, endpoints) if self.memory else task
        left_open = workers.left_open(self.conversation, board)
        opening = self._opening.steps(
            self.conversation, task, endpoints, chosen, confirms, human is not None, left_open, replacement
        )
        continues = bool(board) or (not task.about and self.conversation.is_continued_by(task.prompt))
        if continues and not board and (last := next(latest_first(self.transcript.entries), None)):
            parts = with_earlier_parts(self.transcript.entries, last.request.id)
            task = replace(task, findings=open_findings(entry for part in parts for entry in part.rest))
        flagged = [name for name in ("model", "hitl") if chosen.sources.get(name) == ""]
        self.conversation.flags = {name: [getattr(chosen, name), self.chosen.get(name, "")] for name in flagged}
        worker = workers.worker_for(
            self.conversation, self.transcript, task, board, {kind: model.window for kind, model in models.items()}
        )
        request = replace(
            asked_in or RequestEntry(),
            text=task.prompt,
            ask=task.ask_only,
            workflow=not isinstance(worker, Turn),
            continues=continues,
            images=task.images,
            out=task.out,
            about=task.about,
            pointed=task.pointed,
            is_tidy=task.is_tidy,
        )
        steps = lifecycle.run(worker, opening, self._settle(replacement) if replacement else None)
        return self._recorded(request, self._driver(models, chosen, human, notebook).drive(steps), endpoints, views)

    def ask_model(
        self, model: "Model", request: AskModel, meanwhile: Callable[[], list[Event]] | None = None
    ) -> Generator[Event, None, Reply]:
        return (yield from background.wait_for(partial(self.gateway.ask, model, request), meanwhile))

    def save(self) -> str:
        """Returns a problem that the user has not been told yet."""
        return self._recording.save(self.record)

    def _driver(
        self,
        models: "dict[ModelKind, Model]",
        chosen: Settings,
        human: Human | None,
        notebook: Notebook | None,
        kernel: Kernel | None = None,
    ) -> Driver:
        return Driver(
            lambda request: without_fields(
                self.ask_model(
                    models[request.model], request, partial(self._recording.while_the_model_thinks, self.record)
                )
            ),
            Inspection(self.kernel, self.transcript, self.project),
            kernel or self.kernel,
            self.toolbox,
            human,
            chosen.timeout,
            notebook,
            self.project,
        )

    def _open_for_revision(self, turns: Sequence[PastTurn]) -> None:
        with suppress(StoreError):
            self.store.open_for_revision(self.record, {turn.request.id for turn in turns})

    def _settle(self, replacement: Replacement) -> Steps[None]:
        yield from replacement.settle(self.conversation, self.transcript)
        if replacement.is_final and self.memory:
            self.memory.take_back_notes(turn.request.id for turn in replacement.turns)

    def _recorded(
        self,
        request: RequestEntry,
        events: Generator[Event, None, None],
        endpoints: list[Endpoint],
        views: Sequence[View],
    ) -> Generator[Event, None, None]:
        def end() -> None:
            self.inbox.close()  # What came now would be heard by the next request.
            if self.memory:
                self.memory.note(self.transcript.last_turn, endpoints)

        self.kernel.begin_turn(request.continues)
        self.inbox.open()
        self.transcript.entries += [request, *self._ground]
        self._ground = []
        try:
            yield from self._recording.follow(self.record, events, views, end)
        finally:
            self.inbox.close()
