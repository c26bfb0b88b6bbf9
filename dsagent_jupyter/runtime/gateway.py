"""The one exit through which text reaches a model."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ..core.events import Event
from ..core.messages import Reply
from ..core.outcome import limit_reached
from ..core.requests import AskModel
from ..core.secrets import Redactor
from ..models.providers import Endpoint, find_endpoint
from . import credentials, settings
from .settings import Settings

if TYPE_CHECKING:
    from ..models.model import Model

REQUESTS_KEPT = 30


@dataclass
class CallBudget:
    most: int | None = None
    spent: int = 0

    def spend(self) -> None:
        if self.most is not None and self.spent >= self.most:
            raise limit_reached(f"at `max_llm_calls` ({self.most})", "raise the limit")
        self.spent += 1


class Gateway:
    def __init__(self, more_secrets: Callable[[], Mapping[str, str]] = dict) -> None:
        self.sent: deque[dict[str, Any]] = deque(maxlen=REQUESTS_KEPT)
        """The latest requests, exactly as they went to the model."""
        self.budget = CallBudget()
        self._more_secrets = more_secrets
        self._models: dict[object, Model] = {}
        self._redactor = Redactor()

    def model(self, chosen: Settings) -> "Model":
        from ..models.model import Model, Sampling

        key = (endpoint_of(chosen), settings.home(), Sampling(chosen.temperature, chosen.max_tokens))
        if key not in self._models:
            self._models[key] = Model(*key, on_send=self._count)
        return self._models[key]

    async def ask(self, model: "Model", request: AskModel, emit: Callable[[Event], None]) -> Reply:
        secrets = credentials.secrets(self._more_secrets())
        return await model.ask(replace(request, messages=self._redactor.messages(request.messages, secrets)), emit)

    def _count(self, request: dict[str, Any]) -> None:
        """Just before each request, so that retries and an adapter's second drafts count too."""
        self.budget.spend()
        self.sent.append(request)


def endpoint_of(chosen: Settings) -> Endpoint:
    return find_endpoint(chosen.model, chosen.base_url, credentials.variables())
