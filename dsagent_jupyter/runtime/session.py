"""One conversation, with the kernel that it works in. Every interface runs its turns through this."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from ..core import prompts
from ..core.approvals import Gate, GateKind
from ..core.conversation import Conversation
from ..core.events import Event, EventType
from ..core.execution import Undone
from ..core.gates import pass_gate
from ..core.loop import Turn
from ..core.messages import Reply, Usage
from ..core.requests import AskModel, Steps
from ..core.secrets import Redactor, redact, secret_values
from ..core.task import Task
from ..core.text import encodable
from ..core.transcript import Entry, Transcript
from ..errors import AgentError
from ..models import local, prices
from ..models.providers import Endpoint, find_endpoint
from ..store.conversations import ConversationStore, Place, Record
from ..store.database import StoreError
from . import background, credentials, settings
from .driver import Driver, Human, Kernel, Notebook
from .settings import Settings

if TYPE_CHECKING:
    from ..models.model import Model

# A step may kill the kernel, and a wait may never end, so the conversation is saved before each.
_SAVE_AT = {EventType.LLM_CALL_STARTED, EventType.CODE_EXECUTING, EventType.AGENT_FINISHED}


class Session:
    def __init__(self, kernel: Kernel, place: Place | None = None, chosen: dict[str, Any] | None = None) -> None:
        """With a `place` that the lab extension named, the notebook's last conversation goes on."""
        self.kernel = kernel
        self.store = ConversationStore(settings.home())
        self.chosen = {} if chosen is None else chosen
        """What `%agent set` has set."""
        self._models: dict[object, Model] = {}
        self._introduced: Endpoint | None = None
        self._redactor = Redactor()
        self._store_problem = ""
        try:
            found = self.store.for_place(place) if place else None
        except StoreError:
            found = None  # The first save reports it.
        self.record = found or Record(place or Place())

    @property
    def conversation(self) -> Conversation:
        return self.record.conversation

    @property
    def transcript(self) -> Transcript:
        return self.record.transcript

    @property
    def usage(self) -> Usage:
        return sum((Usage(**e.details["usage"]) for e in self.transcript.entries if "usage" in e.details), Usage())

    def settings(self, **flags: Any) -> Settings:
        return settings.resolve(flags, self.chosen)

    def start_over(self) -> None:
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
        self.transcript.revise(self.transcript.last_turn[0], status=status)
        self.transcript.entries.append(Entry("note", str(undone)))
        self.conversation.unfinished = ""
        self.conversation.tell(prompts.UNDONE.format(details=undone))
        self.save()
        return undone

    def model(self, chosen: Settings) -> "Model":
        from ..models.model import Model, Sampling

        key = (endpoint_of(chosen), settings.home(), Sampling(chosen.temperature, chosen.max_tokens))
        if key not in self._models:
            self._models[key] = Model(*key)
        return self._models[key]

    def usable_model(self, chosen: Settings) -> "Model":
        model = self.model(chosen)
        if chosen.max_cost and not prices.has_price(model.endpoint):
            raise AgentError(
                f"The price of {model.endpoint.name} is not known, so `max_cost` cannot be kept; "
                "set it to none and use `max_rounds`."
            )
        return model

    def turn(
        self, task: Task, chosen: Settings, human: Human | None, notebook: Notebook | None = None, **details: Any
    ) -> Iterator[Event]:
        """Raises AgentError at once if the settings name no usable model; later problems arrive as events.

        `details` are kept with the request in the transcript.
        """
        model = self.usable_model(chosen)
        task = replace(
            task,
            prompt=encodable(task.prompt),
            hitl=chosen.hitl,
            max_rounds=chosen.max_rounds,
            max_cost=chosen.max_cost,
            has_notebook=notebook is not None,
        )
        steps = Turn(self.conversation, task, model.window).run(self._opening(model.endpoint, human is not None))
        driver = Driver(partial(self.ask_model, model), self.kernel, human, chosen.timeout, notebook)
        request = Entry("request", task.prompt, details={"ask": task.ask_only, "images": list(task.images), **details})
        return self._recorded(request, driver.drive(steps))

    def ask_model(self, model: "Model", request: AskModel) -> Generator[Event, None, Reply]:
        """The one exit through which text reaches a model."""
        secrets = secret_values(credentials.variables())
        request = replace(request, messages=self._redactor.messages(request.messages, secrets))
        return (yield from background.wait_for(partial(model.ask, request)))

    def save(self) -> str:
        """Returns a problem that the user has not been told yet. The analysis goes on without the store."""
        try:
            self.store.save(self.record, partial(redact, secrets=secret_values(credentials.variables())))
        except AgentError as error:
            is_new, self._store_problem = str(error) != self._store_problem, str(error)
            return self._store_problem if is_new else ""
        self._store_problem = ""
        return ""

    def _recorded(self, request: Entry, events: Iterator[Event]) -> Iterator[Event]:
        self.kernel.begin_turn()
        self.transcript.entries.append(request)
        try:
            for event in events:
                self.transcript.apply(event)
                if (event.type in _SAVE_AT or event.gate) and (problem := self.save()):
                    self.transcript.apply(notice := Event(EventType.NOTICE, problem))
                    yield notice
                yield event
        finally:
            if self.transcript.close_broken_turn("This turn was cut short; ask to continue."):
                self.conversation.close_open_calls()
                self.save()

    def _opening(self, endpoint: Endpoint, attended: bool) -> Steps[None]:
        provider = endpoint.provider.name
        if endpoint.guessed and attended and not credentials.is_confirmed(provider):
            found = f"No model is set, but {endpoint.key_variable} is. {introduction(endpoint)} You are asked once."
            yield from pass_gate(Gate(GateKind.PROVIDER, found))
            try:
                credentials.confirm(provider)
            except AgentError as error:
                yield Event(EventType.NOTICE, str(error))
        if endpoint != self._introduced:
            self._introduced = endpoint
            yield Event(EventType.NOTICE, introduction(endpoint))


def endpoint_of(chosen: Settings) -> Endpoint:
    return find_endpoint(chosen.model, chosen.base_url, credentials.variables())


def introduction(endpoint: Endpoint) -> str:
    if endpoint.provider.name != "local":
        return f"{endpoint.name} answers. Your requests, code, column names and outputs go to {endpoint.host}."
    text = f"{endpoint.name} answers, on this machine: your data goes nowhere."
    if endpoint.model in local.SMALL_SOURCES:
        text += " This small model suits simple questions only, so check its code. For more, run `%agent login`."
    return text
