"""`Agent`: one stream of messages from named speakers, answered by the same loop as a notebook's requests."""

import asyncio
import os
import weakref
from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel

from ...agent import lifecycle
from ...agent.loop import Turn
from ...agent.role import Role
from ...agent.task import OutputType, Task
from ...domain.events import Event, EventType
from ...domain.outcome import Ending, Outcome
from ...domain.text import encodable
from ...errors import AgentError, BadArgument
from ...runtime import async_driver, background, settings
from ...runtime.gateway import Gateway
from ...runtime.outside_tools import builtin_tools
from ...runtime.outside_tools.host import Host
from ...runtime.outside_tools.toolbox import Toolbox
from ...store.database import FILE_NAME
from ...tools.functions import FunctionTool
from . import recent_messages, speakers, streaming
from .diary import Diary, log
from .images import ImageSource, image_uris
from .memory_storage import MemoryStorageBase, MemoryStorageBasic
from .message import Message, RoleType
from .message_storage import DEFAULT_NAME, MessageStorageBase, MessageStorageLocal, checked_count

if TYPE_CHECKING:
    from openai import AsyncOpenAI

LONGEST_SPEAKER = 200


@dataclass(frozen=True)
class _Chat:
    message: Message
    task: Task
    history_count: int
    uses_memory: bool


class Agent:
    def __init__(
        self,
        name: str | None = None,
        system_prompt: str | None = None,
        description: str | None = None,
        model: str | None = None,
        client: "AsyncOpenAI | None" = None,
        tools: Sequence[Callable[..., Any] | str] | None = None,
        mcp_servers: str | Sequence[str] | None = None,
        output_type: type[BaseModel] | None = None,
        message_storage: MessageStorageBase | None = None,
        memory_storage: MemoryStorageBase | None = None,
        workspace: str | os.PathLike[str] | None = None,
        *,
        base_url: str | None = None,
        allow_risky: bool = False,
    ) -> None:
        """An agent of the same `name` and `workspace` takes up the same stream and journal."""
        self.name = name or DEFAULT_NAME
        self.system_prompt = system_prompt or speakers.DEFAULT_SYSTEM
        self.description = description
        self.model = model
        self.client = _checked_client(client)
        self.output_type = output_type
        self.allow_risky = allow_risky
        self.workspace = Path(workspace).expanduser().absolute() if workspace else None
        database = self.workspace / FILE_NAME if self.workspace else None
        self.message_storage = MessageStorageLocal(database, self.name) if message_storage is None else message_storage
        if isinstance(self.message_storage, MessageStorageLocal):
            database = self.message_storage.path
        self.memory_storage = MemoryStorageBasic(database) if memory_storage is None else memory_storage
        self._base_url = base_url
        self.diary = Diary()
        self._keeping: weakref.WeakValueDictionary[int, asyncio.Lock] = weakref.WeakValueDictionary()
        self._toolbox = toolbox = Toolbox()
        self._gateway = Gateway(lambda: toolbox.variables, client, needs_images=True)
        toolbox.functions = _functions(tools or ())
        servers = [mcp_servers] if isinstance(mcp_servers, str) else mcp_servers or []
        toolbox.configure(self._settings().mcp_config, servers)
        _output(output_type)
        # MCP servers would otherwise run on, in a long session, for an agent that is gone.
        weakref.finalize(self, background.tidy, partial(_close, toolbox, self._gateway))

    @property
    def memory_key(self) -> str:
        return self.name

    async def chat(
        self,
        user_message: str,
        user_id: str = recent_messages.DEFAULT_SPEAKER,
        history_count: int = 100,
        max_iter: int = 10,
        max_concurrent_tools: int = 10,
        image_source: ImageSource = None,
        output_type: type[BaseModel] | None = None,
        stream: bool = False,
        enable_memory: bool = True,
    ) -> Any:
        """The reply: a text, an instance of the output type, or with `stream` an async iterator of texts.

        The message and its reply join the stream together. A chat that fails raises AgentError and adds nothing.
        """
        images = await asyncio.to_thread(image_uris, image_source) if image_source else []
        if not isinstance(user_message, str) or not (user_message.strip() or images):
            raise BadArgument("`user_message` must be a text that is not empty.")
        if not isinstance(user_id, str) or not user_id.strip() or len(user_id) > LONGEST_SPEAKER:
            raise BadArgument(f"`user_id` must be a text of 1 to {LONGEST_SPEAKER} characters.")
        role = Role(
            encodable(self.system_prompt),
            has_external_tools=True,
            has_independent_calls=True,
            most_calls_at_once=checked_count("max_concurrent_tools", max_concurrent_tools, 1),
        )
        message = Message(content=encodable(user_message), sender_id=encodable(user_id), images=images)
        task = Task(
            message.content,
            tuple(images),
            output=_output(output_type or self.output_type),
            allow_risky=self.allow_risky,
            role=role,
            max_rounds=checked_count("max_iter", max_iter, 1),
        )
        chat = _Chat(message, task, checked_count("history_count", history_count, 0), enable_memory)
        if stream:
            pieces: AsyncGenerator[str, None] = streaming.pieces(partial(self._answer, chat), task.output is not None)
            return pieces
        return await self._answer(chat, lambda _: None)

    def prepare(self) -> str:
        """The name of the model that will answer. Raises AgentError if none is set up; sends nothing."""
        return self._gateway.model(self._settings()).endpoint.name

    async def close(self) -> None:
        """Ends its MCP servers and connections, but not a client that it was given. A later chat opens them again."""
        await self.diary.close()
        await _close(self._toolbox, self._gateway)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _settings(self) -> settings.Settings:
        return settings.resolve({"model": self.model, "base_url": self._base_url}, {})

    async def _answer(self, chat: _Chat, listen: Callable[[Event], None]) -> Any:
        told: set[str] = set()

        def emit(event: Event) -> None:
            is_long_wait = event.share_done is not None  # Such as the local model's first download.
            if (event.type is EventType.NOTICE or is_long_wait) and event.message not in told:
                told.add(event.message)
                log.warning("%s", event.message)
            listen(event)

        model = self._gateway.model(self._settings())
        host = self._toolbox.host = Host(self._gateway, model, self.workspace or Path())
        stored = await self.message_storage.get_messages(chat.history_count) if chat.history_count else []
        stored = [Message.model_validate(message) for message in stored]
        conversation, redact = recent_messages.conversation_of(stored, host), self._gateway.redaction()
        role = replace(chat.task.role, system=speakers.system(chat.task.role.system, model.is_small))
        task = replace(chat.task, prompt=recent_messages.spoken(chat.message, redact, model.is_small), role=role)
        if chat.uses_memory:
            in_view = stored[::-1][: sum(bool(message.text) for message in conversation.messages)]
            query = redact(chat.message.content)
            note = await self.diary.recall(self.memory_storage, self.memory_key, query, in_view, host)
            task = replace(task, note=encodable(note))
        steps = lifecycle.run(Turn(conversation, task, model.window))
        outcome = await async_driver.drive(steps, host, self._toolbox, emit)
        if not outcome.success:
            raise _failure(outcome, task)
        reply = Message(role=RoleType.ASSISTANT, content=encodable(outcome.answer), sender_id=self.name)
        await asyncio.shield(self._keep([chat.message, reply], chat.uses_memory))
        if chat.uses_memory:
            await self.diary.rewrite(self.memory_storage, self.memory_key, host)
        return outcome.output if task.output else outcome.answer

    async def _keep(self, exchange: list[Message], in_memory: bool) -> None:
        redact = self._gateway.redaction()
        for message in exchange:
            message.content, message.sender_id = redact(message.content), redact(message.sender_id or "")
            message.images = [image if image.startswith("data:") else redact(image) for image in message.images]
        # A backend need not be safe for concurrent writers. A lock belongs to one event loop.
        async with self._keeping.setdefault(id(asyncio.get_running_loop()), asyncio.Lock()):
            await self.message_storage.add_messages(exchange)
            if in_memory:
                said = [message.model_dump(mode="json", exclude={"images"}) for message in exchange]
                await self.memory_storage.add(self.memory_key, said)


def _checked_client(client: "AsyncOpenAI | None") -> "AsyncOpenAI | None":
    if client is not None:
        from openai import AsyncOpenAI

        if not isinstance(client, AsyncOpenAI):
            raise BadArgument(f"`client` must be an `openai.AsyncOpenAI`, not {type(client).__name__}.")
    return client


def _functions(tools: Sequence[Callable[..., Any] | str]) -> dict[str, FunctionTool]:
    functions: dict[str, FunctionTool] = {}
    for given in dict.fromkeys([tools] if isinstance(tools, str) or callable(tools) else tools):
        if isinstance(given, str) and given not in builtin_tools.BY_NAME:
            raise BadArgument(f"There is no built-in tool `{given}`; they are {', '.join(builtin_tools.BY_NAME)}.")
        tool = FunctionTool(builtin_tools.BY_NAME[given] if isinstance(given, str) else given)
        if functions.setdefault(tool.spec.name, tool) is not tool:
            raise BadArgument(f"Two tools are called `{tool.spec.name}`; rename one with `function_tool(name=...)`.")
    return functions


def _output(output_type: Any) -> OutputType | None:
    if output_type is None:
        return None
    if not (isinstance(output_type, type) and issubclass(output_type, BaseModel)):
        raise BadArgument("`output_type` must be a pydantic model: a subclass of `BaseModel`.")
    return OutputType(output_type.model_json_schema(), output_type.model_validate_json)


def _failure(outcome: Outcome, task: Task) -> AgentError:
    """The loop's limits go by other names here."""
    if outcome.ending is Ending.LIMIT and not outcome.rounds:
        return BadArgument("`user_message` does not fit the model's window; shorten it, or use a larger model.")
    if "`max_rounds`" in outcome.problem:
        return AgentError(f"The model had not answered after `max_iter` ({task.max_rounds}) calls; raise the limit.")
    return AgentError(outcome.problem)


async def _close(toolbox: Toolbox, gateway: Gateway) -> None:
    await toolbox.disconnect()
    await gateway.close()
