"""The one exit through which text reaches a model."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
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


class Gateway:
    def __init__(self, more_secrets: Callable[[], Mapping[str, str]] = dict) -> None:
        self.sent: deque[dict[str, Any]] = deque(maxlen=REQUESTS_KEPT)
        """The latest requests, exactly as they went to the model."""
        self.max_calls: int | None = None
        self._calls = 0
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
        if self.max_calls is not None and self._calls >= self.max_calls:
            raise limit_reached(f"at `max_llm_calls` ({self.max_calls})", "raise the limit")
        self._calls += 1
        self.sent.append(request)


def endpoint_of(chosen: Settings) -> Endpoint:
    return find_endpoint(chosen.model, chosen.base_url, credentials.variables())
