"""One conversation, with the kernel that it works in. Every interface runs its turns through this."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from ..core.approvals import Gate, GateKind
from ..core.conversation import Conversation
from ..core.events import Event, EventType
from ..core.gates import pass_gate
from ..core.loop import Turn
from ..core.messages import Reply, Usage
from ..core.requests import AskModel, Steps
from ..core.secrets import Redactor, secret_values
from ..core.task import Task
from ..core.text import encodable
from ..errors import AgentError
from ..models import local, prices
from ..models.providers import Endpoint, find_endpoint
from . import background, credentials, settings
from .driver import Driver, Human, Kernel
from .settings import Settings

if TYPE_CHECKING:
    from ..models.model import Model


class Session:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.conversation = Conversation()
        self.usage = Usage()
        self.chosen: dict[str, Any] = {}
        """What `%agent set` has set."""
        self._models: dict[object, Model] = {}
        self._introduced: Endpoint | None = None
        self._redactor = Redactor()

    def settings(self, **flags: Any) -> Settings:
        return settings.resolve(flags, self.chosen)

    def start_over(self) -> None:
        self.conversation, self.usage, self._introduced = Conversation(), Usage(), None

    def model(self, chosen: Settings) -> "Model":
        from ..models.model import Model, Sampling

        key = (endpoint_of(chosen), settings.home(), Sampling(chosen.temperature, chosen.max_tokens))
        if key not in self._models:
            self._models[key] = Model(*key)
        return self._models[key]

    def turn(self, task: Task, chosen: Settings, human: Human | None) -> Iterator[Event]:
        """Raises AgentError at once if the settings name no usable model; later problems arrive as events."""
        model = self.model(chosen)
        if chosen.max_cost and not prices.has_price(model.endpoint):
            raise AgentError(
                f"The price of {model.endpoint.name} is not known, so `max_cost` cannot be kept; "
                "set it to none and use `max_rounds`."
            )
        limits = {"hitl": chosen.hitl, "max_rounds": chosen.max_rounds, "max_cost": chosen.max_cost}
        task = replace(task, prompt=encodable(task.prompt), **limits)  # type: ignore[arg-type]
        steps = Turn(self.conversation, task, model.window).run(self._opening(model.endpoint, human is not None))
        return Driver(partial(self.ask_model, model), self.kernel, human, chosen.timeout).drive(steps)

    def ask_model(self, model: "Model", request: AskModel) -> Generator[Event, None, Reply]:
        """The one exit through which text reaches a model."""
        secrets = secret_values(credentials.variables())
        request = replace(request, messages=self._redactor.messages(request.messages, secrets))
        reply = yield from background.wait_for(partial(model.ask, request))
        self.usage += reply.usage
        return reply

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
