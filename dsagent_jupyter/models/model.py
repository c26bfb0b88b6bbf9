"""A model as the runtime sees it: ask, and get a whole reply or one clear error."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from openai import AsyncOpenAI

from ..agent.context import PROMPT_AND_TOOLS_TOKENS, Window, size
from ..agent.memory import notes
from ..agent.requests import AskModel, ContextOverflow
from ..domain.events import Event, EventType
from ..domain.messages import Message, Reply, last_request
from ..domain.tools import RUN_CELL
from ..errors import AgentError
from . import chat, local, plain_chat, prices, responses, small_model, text_protocol
from .faults import ImagesRefused, PassingFault, ToolsRefused
from .providers import Endpoint
from .transport import Transport
from .wire import Emit, Parameters

RETRY_PAUSES = (0.5, 1.5, 3.0)
LONGEST_PAUSE = 60
UNKNOWN_WINDOW = 32_768
LARGEST_WINDOW = 200_000
"""Every round resends the conversation, so we compact long before a million tokens."""
OLLAMA_WINDOW = 4096


@dataclass(frozen=True)
class Sampling:
    temperature: float | None = None
    max_tokens: int | None = None


class Model:
    def __init__(
        self,
        endpoint: Endpoint,
        home: Path,
        sampling: Sampling,
        on_send: Callable[[Parameters], None],
        client: AsyncOpenAI | None = None,
        needs_images: bool = False,
    ) -> None:
        """With `needs_images`, a request whose images cannot be seen fails instead of going without them."""
        self._client = client
        self._needs_images = needs_images
        self.endpoint = endpoint
        self.window = Window(_assumed_window(endpoint))
        self._home = home
        self._on_send = on_send
        self._has_tools = endpoint.provider.name != "local"
        self._said_no_tools = False
        self._has_vision = endpoint.provider.vision
        self._transport: Transport | None = None
        chosen = {"temperature": sampling.temperature, endpoint.provider.cap_parameter: sampling.max_tokens}
        self._parameters = {name: value for name, value in chosen.items() if value is not None}

    @property
    def is_small(self) -> bool:
        return self.endpoint.provider.name == "local" and self.endpoint.model in local.SMALL_SOURCES

    async def post(self, path: str, body: Parameters) -> Parameters:
        """To another of the provider's routes."""
        return await (await self._connect(lambda _: None)).post(path, body)

    async def close(self) -> None:
        transport, self._transport = self._transport, None
        if transport and self._client is None:
            await transport.client.close()

    async def ask(self, request: AskModel, emit: Emit) -> Reply:
        must_see = self._needs_images and bool(request.messages[last_request(request.messages)].images)
        if must_see and not self._has_vision:
            raise AgentError(f"{self.endpoint.name} does not take images; leave them out, or use another model.")
        pauses = iter(RETRY_PAUSES)
        if not self._has_tools and not self._said_no_tools and not all(t.is_built_in for t in request.tools):
            self._said_no_tools = True
            emit(Event(EventType.NOTICE, f"{self.endpoint.name} has no tool calling, so it cannot use your tools."))
        if not self._has_vision and request.messages[-1].is_request and request.messages[-1].images:
            emit(Event(EventType.NOTICE, f"{self.endpoint.name} does not take images, so it gets only your words."))
        while True:
            try:
                return await self._attempt(request, emit)
            except ToolsRefused:
                if not self._has_tools:
                    raise
                self._has_tools = False
                emit(Event(EventType.NOTICE, f"{self.endpoint.name} has no tool calling, so it writes plain text."))
            except ImagesRefused:
                if must_see or not (self._has_vision and any(message.images for message in request.messages)):
                    raise
                if self._needs_images:  # An earlier image's address may have expired; the next one may be fine.
                    request = replace(request, messages=tuple(map(_without_images, request.messages)))
                    continue
                self._has_vision = False
                emit(Event(EventType.NOTICE, f"{self.endpoint.name} does not take images, so it cannot see plots."))
            except PassingFault as fault:
                pause = next(pauses, None)
                if pause is None or (fault.retry_after or 0) > LONGEST_PAUSE:
                    raise
                emit(Event(EventType.TEXT_DISCARDED))
                emit(Event(EventType.PROGRESS, f"{fault.cause}. Trying again"))
                await asyncio.sleep(pause if fault.retry_after is None else fault.retry_after)

    async def _attempt(self, request: AskModel, emit: Emit) -> Reply:
        transport = await self._connect(emit)
        if not self._has_vision:
            request = replace(request, messages=tuple(_without_images(message) for message in request.messages))

        async def send(request: AskModel, parameters: Parameters, emit: Emit) -> Reply:
            wire = responses if self.endpoint.provider.wire == "responses" else chat
            reply = await wire.exchange(transport, request, {**parameters, **self._parameters}, emit)
            if not (reply.message.text.strip() or reply.message.calls or reply.cut_off):
                raise PassingFault(f"{transport.endpoint.host} sent an empty reply")
            await self._check_nothing_was_cut(transport, request, reply)
            return self._with_cost(request, reply)

        if self._has_tools:
            return await send(request, {}, emit)
        if not any(tool.name == RUN_CELL for tool in request.tools):
            return await plain_chat.ask(send, request, emit, self.is_small)
        if self.is_small:
            return await small_model.ask(send, replace(request, messages=notes.beside_requests(request.messages)), emit)
        return await text_protocol.ask(send, request, emit)

    async def _connect(self, emit: Emit) -> Transport:
        endpoint = self.endpoint
        if endpoint.provider.name == "local":
            from .local.launcher import serving

            try:
                endpoint = await serving(endpoint, self._home, emit)
            except OSError as error:
                cause = f"The local model cannot start in {self._home} ({error.strerror})"
                raise AgentError(f"{cause}; free some space or set DSAGENT_HOME.") from None
        if self._transport is None or self._transport.endpoint != endpoint:
            self._transport = Transport(endpoint, self._on_send, self._client)
        return self._transport

    async def _check_nothing_was_cut(self, transport: Transport, request: AskModel, reply: Reply) -> None:
        """Some servers drop the start of a long prompt and answer as if they had read it."""
        if self.endpoint.provider.name == "ollama":
            running = await transport.get(self.endpoint.url.removesuffix("/v1") + "/api/ps")
            for model in running.get("models") or () if isinstance(running, dict) else ():
                if model.get("name") in (self.endpoint.model, f"{self.endpoint.model}:latest"):
                    self.window.tokens = model.get("context_length") or self.window.tokens
        counted = reply.prompt_tokens
        if 2000 <= counted < size(request.messages):
            words = sum(len(re.findall(r"\w+", message.content)) for message in request.messages)
            if counted < words:  # No tokenizer spends less than a token on a word.
                raise ContextOverflow(counted)

    def _with_cost(self, request: AskModel, reply: Reply) -> Reply:
        usage = reply.usage
        if not usage.total_tokens:
            sent = size(request.messages) + PROMPT_AND_TOOLS_TOKENS
            usage = replace(usage, input_tokens=sent, output_tokens=reply.message.tokens, estimated=True)
        return replace(reply, usage=prices.priced(self.endpoint, usage))


def _assumed_window(endpoint: Endpoint) -> int:
    fixed = {"local": local.WINDOW, "ollama": OLLAMA_WINDOW}.get(endpoint.provider.name)
    return fixed or min(LARGEST_WINDOW, prices.listed_window(endpoint) or UNKNOWN_WINDOW)


def _without_images(message: Message) -> Message:
    return replace(message, images=()) if message.images else message
