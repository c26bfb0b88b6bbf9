"""The one exit through which text reaches a model."""

from collections import deque
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

from ..agent.requests import AskModel
from ..domain.events import Event
from ..domain.messages import Reply
from ..domain.outcome import limit_reached
from ..domain.plain import plain
from ..domain.text import encodable
from ..domain.tools import ToolSpec
from ..models.providers import Endpoint, endpoint_at, find_endpoint
from ..trust.secrets import Redactor
from . import background, credentials, settings
from .settings import Settings

if TYPE_CHECKING:
    from openai import AsyncOpenAI

    from ..models.model import Model

REQUESTS_KEPT = 30
T = TypeVar("T")


@dataclass
class CallBudget:
    most: int | None = None
    spent: int = 0

    def spend(self) -> None:
        if self.most is not None and self.spent >= self.most:
            raise limit_reached(f"at `max_llm_calls` ({self.most})", "raise the limit")
        self.spent += 1


class Gateway:
    def __init__(
        self,
        more_secrets: Callable[[], Mapping[str, str]] = dict,
        client: "AsyncOpenAI | None" = None,
        needs_images: bool = False,
    ) -> None:
        """With a `client` of the user's own, every request goes through it, on the caller's event loop."""
        self._client = client
        self._needs_images = needs_images
        self.sent: deque[dict[str, Any]] = deque(maxlen=REQUESTS_KEPT)
        """The latest requests, exactly as they went to the model."""
        self.budget = CallBudget()
        self._more_secrets = more_secrets
        self._models: dict[object, Model] = {}
        self._redactor = Redactor()

    def model(self, chosen: Settings, finds_relay: bool = False) -> "Model":
        """`finds_relay` asks an Ollama server where the model really runs, and waits for the answer."""
        from ..models.catalogues import ollama_relay
        from ..models.model import Model, Sampling

        client = self._client
        endpoint = endpoint_at(str(client.base_url), client.api_key, chosen.model) if client else endpoint_of(chosen)
        if finds_relay and (relay := ollama_relay(endpoint)):
            endpoint = replace(endpoint, relay=relay)
        sampling = Sampling(chosen.temperature, chosen.max_tokens, chosen.effort, chosen.context_window)
        key = (endpoint, settings.home(), sampling)
        if key not in self._models:
            self._models[key] = Model(*key, self._count, client, self._needs_images)
        return self._models[key]

    def secrets(self) -> tuple[str, ...]:
        return credentials.secrets({**self._more_secrets(), "CLIENT_KEY": self._client.api_key if self._client else ""})

    def redaction(self) -> Callable[[str], str]:
        return credentials.redaction_of(self.secrets())

    async def ask(self, model: "Model", request: AskModel, emit: Callable[[Event], None]) -> Reply:
        """`emit` is called on the caller's event loop."""
        secrets = self.secrets()
        clean = credentials.redaction_of(secrets)
        request = replace(
            request,
            system=clean(request.system),
            messages=self._redactor.messages(request.messages, secrets),
            tools=tuple(tool if tool.is_built_in else _cleaned(tool, clean) for tool in request.tools),
        )
        return await self._on_clients_loop(model.ask(request, emit if self._client else background.relayed(emit)))

    async def post(self, model: "Model", path: str, body: dict[str, Any]) -> dict[str, Any]:
        """For the provider's other services, such as search."""
        return await self._on_clients_loop(model.post(path, plain(body, self.redaction())))

    def hand_over(self, client: str, call: dict[str, Any], text: str, images: tuple[str, ...]) -> str:
        """A tool's result for an MCP client, which has a model behind it."""
        body = plain({**call, "result": encodable(text)}, self.redaction())
        self.sent.append({"to": client, "body": body | ({"images": list(images)} if images else {})})
        return str(body["result"])

    async def close(self) -> None:
        for model in list(self._models.values()):
            await self._on_clients_loop(model.close())

    async def _on_clients_loop(self, work: Coroutine[Any, Any, T]) -> T:
        """Our own clients keep their connections on the background loop, which outlasts any `asyncio.run`."""
        return await (work if self._client else background.run(work))

    def _count(self, request: dict[str, Any]) -> None:
        """Just before each request, so that retries and an adapter's second drafts count too."""
        self.budget.spend()
        self.sent.append(request)


def _cleaned(tool: ToolSpec, clean: Callable[[str], str]) -> ToolSpec:
    """A function's default argument or docstring may hold a key."""
    return replace(tool, description=clean(tool.description), parameters=plain(tool.parameters, clean))


def endpoint_of(chosen: Settings) -> Endpoint:
    return find_endpoint(chosen.model, chosen.base_url, credentials.variables())
