"""A model as the runtime sees it: ask, and get a whole reply or one clear error."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from openai import AsyncOpenAI

from ..agent import prompts
from ..agent.context import PROMPT_AND_TOOLS_TOKENS, Window, size
from ..agent.memory import notes
from ..agent.requests import AskModel, ContextOverflow
from ..domain.events import Event, EventType
from ..domain.messages import Reply, Usage, last_request
from ..domain.tools import RUN_CELL
from ..errors import AgentError
from . import catalogues, cell_rewrite, local, plain_chat, prices, small_model, text_protocol, waiting
from .concessions import Concessions
from .dialects import chat, messages, responses
from .faults import BadImage, ImagesRefused, PassingFault, Refusal
from .providers import Endpoint
from .transport import Transport
from .wire import Emit, Parameters

RETRY_PAUSES = (0.5, 1.5, 3.0)
UNKNOWN_WINDOW = 32_768
LARGEST_WINDOW = 200_000
"""Every round resends the conversation, so we compact long before a million tokens."""
DIALECTS = {"chat": chat.exchange, "responses": responses.exchange, "messages": messages.exchange}
T = TypeVar("T")


@dataclass(frozen=True)
class Sampling:
    temperature: float | None = None
    max_tokens: int | None = None
    effort: str | None = None
    context_window: int | None = None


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
        self._chosen_window = sampling.context_window
        known = _known_window(endpoint, sampling.context_window)
        self.window = Window(known or UNKNOWN_WINDOW)
        self._must_look_up_window = not known and endpoint.provider.is_catalogued
        self._home = home
        self._on_send = on_send
        self._concessions = Concessions(endpoint, sampling.effort)
        self._said_no_tools = False
        self._must_look_up_tools = endpoint.provider.name == "local" and not self.is_small
        self._transport: Transport | None = None
        chosen = {"temperature": sampling.temperature, endpoint.quirks.cap_parameter: sampling.max_tokens}
        self._parameters = {name: value for name, value in chosen.items() if value is not None}

    @property
    def is_small(self) -> bool:
        return self.endpoint.provider.name == "local" and self.endpoint.model in local.HOSTED

    async def post(self, path: str, body: Parameters) -> Parameters:
        """To another of the provider's routes."""
        transport = await self._connect(lambda _: None)
        return await _patiently(partial(transport.post, path, body), lambda _: None)

    async def close(self) -> None:
        transport, self._transport = self._transport, None
        if transport and self._client is None:
            await transport.client.close()

    async def ask(self, request: AskModel, emit: Emit) -> Reply:
        concessions, name = self._concessions, self.endpoint.name
        if self._must_look_up_tools:
            concessions.has_tools = await catalogues.template_has_tools(await self._connect(emit))
            self._must_look_up_tools = False
        must_see = self._needs_images and bool(request.messages[last_request(request.messages)].images)
        if must_see and not concessions.has_vision:
            raise AgentError(f"{name} does not take images; leave them out, or use another model.")
        if not concessions.has_tools and not self._said_no_tools and not all(t.is_built_in for t in request.tools):
            self._said_no_tools = True
            emit(Event(EventType.NOTICE, f"{name} has no tool calling, so it cannot use your tools."))
        if not concessions.has_vision and request.messages[-1].is_request and request.messages[-1].images:
            emit(Event(EventType.NOTICE, f"{name} does not take images, so it gets only your words."))
        concessions.try_again(request.messages[-1].images if request.messages[-1].is_request else ())
        wasted: list[Usage] = []
        while True:
            sent = concessions.applied_to(request)
            try:
                reply = await _patiently(partial(self._attempt, sent, emit, wasted), emit)
                return replace(reply, usage=sum(wasted, reply.usage))
            except Refusal as refusal:
                if must_see and isinstance(refusal, ImagesRefused | BadImage):
                    raise
                if (notice := concessions.make(refusal, sent, self._needs_images)) is None:
                    raise
                emit(Event(EventType.TEXT_DISCARDED))
                if notice:
                    emit(Event(EventType.NOTICE, notice))

    async def _attempt(self, request: AskModel, emit: Emit, wasted: list[Usage]) -> Reply:
        transport = await self._connect(emit)
        if self._must_look_up_window:
            self._must_look_up_window = False
            self.window.tokens = min(LARGEST_WINDOW, await catalogues.catalogued_window(transport) or UNKNOWN_WINDOW)

        async def send(request: AskModel, parameters: Parameters, emit: Emit) -> Reply:
            parameters = {**self._concessions.reasoning_parameters, **parameters, **self._parameters}
            reply = await DIALECTS[self._concessions.wire](transport, request, parameters, emit)
            if not (reply.message.text.strip() or reply.message.calls or reply.cut_off):
                wasted.append(self._with_cost(request, reply).usage)
                raise PassingFault(f"{transport.endpoint.host} sent an empty reply")
            await self._check_nothing_was_cut(transport, request, reply)
            return self._with_cost(request, reply)

        if self._concessions.has_tools:
            return await send(request, {}, emit)
        if not any(tool.name == RUN_CELL for tool in request.tools):
            return await plain_chat.ask(send, request, emit, self.is_small)
        if request.cell_to_change:
            return await cell_rewrite.ask(
                send, request, request.cell_to_change, {"grammar": cell_rewrite.ONE_BLOCK} if self.is_small else {}
            )
        if prompts.TIDY_RULES in request.messages[last_request(request.messages)].note:
            raise AgentError(f"{self.endpoint.name} has no tool calling, so it cannot tidy; use a model that has.")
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
        if self.endpoint.provider.is_ollama and (loaded := await catalogues.ollama_window(transport)):
            self.window.tokens = min(loaded, self._chosen_window or loaded)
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


async def _patiently(attempt: Callable[[], Awaitable[T]], emit: Emit) -> T:
    patience = waiting.Patience(RETRY_PAUSES)
    while True:
        try:
            return await attempt()
        except PassingFault as fault:
            if (pause := patience.next_pause(fault.retry_after, fault.is_limit)) is None:
                raise
            emit(Event(EventType.TEXT_DISCARDED))
            await waiting.count_down(fault.cause, pause, emit)


def _known_window(endpoint: Endpoint, chosen: int | None) -> int | None:
    if endpoint.provider.name == "local":
        return min(local.WINDOW, chosen or local.WINDOW)
    if chosen:
        return chosen
    usual = None if endpoint.is_relayed else endpoint.provider.window
    listed = usual or prices.listed_window(endpoint)
    return listed and min(LARGEST_WINDOW, listed)
