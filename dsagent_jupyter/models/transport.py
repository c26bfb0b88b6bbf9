"""Requests through the providers' SDKs, as plain dictionaries."""

import json
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx2
import openai
from pydantic_core import to_json

from ..agent.requests import ContextOverflow
from ..errors import AgentError
from . import clients, faults
from .providers import Endpoint

MESSAGES = "/messages"


class Transport:
    def __init__(
        self, endpoint: Endpoint, on_send: Callable[[dict[str, Any]], None], client: openai.AsyncOpenAI | None = None
    ) -> None:
        """A `client` of the user's own brings its address, key, headers and time limit."""
        self.endpoint = endpoint
        self._on_send = on_send
        # A kept connection belongs to one event loop, and the next call to a user's client may come from another.
        own: tuple[Any, Any, dict[str, Any]] = (openai, client, {"Connection": "close"})
        self._is_plain = client is None and not endpoint.is_cloud
        try:
            self._sdk, self.client, self._headers = own if client else clients.open_client(endpoint)
        except (openai.OpenAIError, ValueError) as error:
            if not endpoint.is_cloud:
                raise
            raise faults.not_signed_in(endpoint, error) from None

    async def stream(self, path: str, body: dict[str, Any]) -> AsyncGenerator[dict[str, Any], None]:
        """The SDK's typed chunks and accumulators are stricter than real providers, so we read the JSON."""
        body, headers = {**body, "stream": True}, self._headers
        if path == MESSAGES and self._sdk is openai:
            headers = {**headers, "anthropic-version": "2023-06-01"}
        elif path == MESSAGES:
            path = f"/v1{path}"  # Anthropic's SDK makes the cloud's own route of this.
        self._on_send({"to": self.endpoint.host, "body": body})
        with self._faults_sorted():
            stream = await self.client.post(
                path,
                **self._payload(body),
                cast_to=object,
                options={"headers": headers, "max_retries": 0},
                stream=True,
                stream_cls=self._sdk.AsyncStream[object],
            )
        # Azure puts its Retry-After on the 200 whose stream holds the error.
        said = stream.response.headers
        with self._faults_sorted(said):
            async with stream:
                kind = said.get("content-type", "")
                if "html" in kind:
                    raise faults.PassingFault(
                        f"{self.endpoint.host} sent a web page, not a model's reply", "check `base_url` and your proxy"
                    )
                if kind.startswith("application/json"):
                    await stream.response.aread()
                    yield self._checked(stream.response.json(), said)
                    return
                async for chunk in stream:
                    yield self._checked(chunk, said)

    async def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        self._on_send({"to": self.endpoint.host, "body": body})
        with self._faults_sorted():
            options = {"headers": self._headers, "max_retries": 0}
            return self._checked(await self.client.post(path, body=body, cast_to=object, options=options), {})

    async def get(self, url: str) -> Any:
        """JSON from a route that a server need not have; None if it does not."""
        try:
            options = {"timeout": 5, "headers": self._headers, "max_retries": 0}
            return await self.client.get(url, cast_to=object, options=options)
        except (openai.APIError, ValueError):
            return None

    def _payload(self, body: dict[str, Any]) -> dict[str, Any]:
        """Several times faster than the SDK, on a long history. A cloud's client must still read the body."""
        return {"content": to_json(body, inf_nan_mode="null")} if self._is_plain else {"body": body}

    @contextmanager
    def _faults_sorted(self, stream_headers: Mapping[str, str] | None = None) -> Iterator[None]:
        sdk, endpoint = self._sdk, self.endpoint
        try:
            yield
        except sdk.APIStatusError as error:
            status = error.status_code if error.status_code != 200 else None
            raise faults.from_body(endpoint, status, error.body, error.response.headers) from None
        except (sdk.APIConnectionError, httpx2.TransportError) as error:
            raise faults.from_connection(endpoint, error) from None
        except sdk.APIError as error:
            raise faults.from_body(endpoint, None, error.body, stream_headers) from None
        except (AgentError, ContextOverflow):
            raise
        except Exception as error:
            # Each cloud's library raises its own kinds while it looks for credentials.
            if endpoint.is_cloud and stream_headers is None and not isinstance(error, json.JSONDecodeError):
                raise faults.not_signed_in(endpoint, error) from None
            if endpoint.is_cloud or isinstance(error, ValueError):
                raise faults.PassingFault(f"{endpoint.host} sent a reply that cannot be read") from None
            raise

    def _checked(self, chunk: Any, headers: Mapping[str, str]) -> dict[str, Any]:
        if not isinstance(chunk, dict) or chunk.get("error") or chunk.get("type") == "error":
            raise faults.from_body(self.endpoint, None, chunk, headers)
        # Azure may send `response.failed` with no error, and the cause in the next event.
        for inner in (chunk.get("response"), *(chunk["choices"] if isinstance(chunk.get("choices"), list) else ())):
            if isinstance(inner, dict) and inner.get("error"):
                raise faults.from_body(self.endpoint, None, inner["error"], headers)
        return chunk
