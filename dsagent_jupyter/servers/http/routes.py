"""The HTTP API."""

import asyncio
import datetime
import json
from collections.abc import AsyncGenerator, Awaitable
from contextlib import aclosing
from importlib.metadata import version
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Query, Request, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response, StreamingResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field, field_validator

from ...api.chat.agent import LONGEST_SPEAKER, Agent
from ...api.chat.diary import log
from ...api.chat.message import Message
from ...api.chat.recent_messages import DEFAULT_SPEAKER
from ...errors import AgentError, BadArgument
from ...runtime import credentials
from ...store.database import StoreError
from . import page
from .access import Access

CLIENT_GONE = 499


class ChatRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    user_message: str
    user_id: str = Field(DEFAULT_SPEAKER, min_length=1, max_length=LONGEST_SPEAKER)
    stream: bool = False
    enable_memory: bool = True
    history_count: int = Field(100, ge=0, le=10_000)
    max_iter: int = Field(10, ge=1, le=100)
    max_concurrent_tools: int = Field(10, ge=1, le=100)
    image_source: str | list[str] | None = Field(None, description="Data URIs only.")

    @field_validator("image_source")
    @classmethod
    def _inline_only(cls, source: str | list[str] | None) -> str | list[str] | None:
        if not all(each.startswith("data:") for each in ([source] if isinstance(source, str) else source or [])):
            raise ValueError("the server reads no file and fetches no address; send the image as a data URI")
        return source


class ChatReply(BaseModel):
    reply: Any = Field(description="A text, or an object if the agent has an output type.")


class Memories(BaseModel):
    memories: list[Any]


class Messages(BaseModel):
    agent: str
    messages: list[Message]


def build_app(agent: Agent, token: str, enable_web: bool) -> FastAPI:
    # The interactive docs would load scripts from another site.
    app = FastAPI(
        title=agent.name,
        description=agent.description or "",
        version=version("dsagent-jupyter"),
        docs_url=None,
        redoc_url=None,
    )
    app.add_middleware(Access, token=token, has_page=enable_web)
    app.add_exception_handler(RequestValidationError, _invalid)
    app.add_exception_handler(AgentError, _failed)
    bearer = [Security(HTTPBearer(auto_error=False))]  # For the OpenAPI document; `Access` does the checking.

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "healthy"}

    @app.post("/chat", response_model=ChatReply, dependencies=bearer)
    async def chat(body: ChatRequest, request: Request) -> Any:
        """With `stream`: server-sent events `{"delta": ...}`, after a failure `{"error": ...}`, then `[DONE]`."""
        if not body.stream:
            return await _while_connected(request, agent.chat(**dict(body)))
        frames = _frames(await agent.chat(**dict(body)))
        return StreamingResponse(frames, media_type="text/event-stream", headers={"Cache-Control": "no-store"})

    @app.get("/messages", dependencies=bearer, response_model_exclude={"messages": {"__all__": {"images"}}})
    async def messages(count: Annotated[int, Query(ge=1, le=10_000)] = 100) -> Messages:
        """The end of the stream, oldest first, without images."""
        return Messages(agent=agent.name, messages=await agent.message_storage.get_messages(count))

    @app.post("/clear_messages", dependencies=bearer)
    async def clear_messages() -> dict[str, str]:
        """Empties the whole stream. The journal stays."""
        await agent.message_storage.clear_messages()
        return {"status": "success"}

    @app.get("/memory", dependencies=bearer)
    async def memory(
        query: str = "", date: datetime.date | Literal[""] = "", limit: Annotated[int, Query(ge=1, le=1000)] = 5
    ) -> Memories:
        """Journal entries by keyword, by day, or both. With neither, the newest."""
        found = await agent.memory_storage.retrieve(agent.memory_key, query, limit, date.isoformat() if date else None)
        return Memories(memories=found or [])

    if enable_web:
        app.get("/", include_in_schema=False)(lambda: page.response())
    return app


async def _while_connected(request: Request, chat: Awaitable[Any]) -> ChatReply | Response:
    """Once the body has been read, all that a client can still do is leave."""
    answering, leaving = asyncio.ensure_future(chat), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((answering, leaving), return_when=asyncio.FIRST_COMPLETED)
        return ChatReply(reply=answering.result()) if answering.done() else Response(status_code=CLIENT_GONE)
    finally:
        answering.cancel()
        leaving.cancel()


async def _frames(pieces: AsyncGenerator[str, None]) -> AsyncGenerator[str, None]:
    async with aclosing(pieces):
        try:
            async for piece in pieces:
                yield f"data: {json.dumps({'delta': piece})}\n\n"
        except Exception as error:  # The status has been sent, so only a frame can tell.
            yield f"data: {json.dumps({'error': _told(error)})}\n\n"
    yield "data: [DONE]\n\n"


def _told(error: Exception) -> str:
    if isinstance(error, AgentError):
        return credentials.redaction()(str(error))
    log.error("A chat failed.", exc_info=error)
    return "The server failed; see its log."


def _failed(_: Request, error: Exception) -> Response:
    status = 422 if isinstance(error, BadArgument) else 500 if isinstance(error, StoreError) else 502
    return JSONResponse({"detail": _told(error)}, status)


def _invalid(_: Request, error: Exception) -> Response:
    """Without the input, which may be large, secret, or not encodable."""
    assert isinstance(error, RequestValidationError)
    found = [{key: problem[key] for key in ("loc", "msg", "type")} for problem in error.errors()[:20]]
    for problem in found:
        if tuple(problem["loc"]) == ("body",) or problem["type"] == "json_invalid":
            problem["msg"] += "; send a JSON object with `user_message`, as Content-Type: application/json"
    return Response(json.dumps({"detail": found}), 422, media_type="application/json")
