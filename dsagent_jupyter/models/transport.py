"""Requests through the `openai` SDK, as plain dictionaries."""

import os
import ssl
import string
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from urllib.parse import quote

import httpx2
import openai

from . import faults
from .providers import PROVIDERS, Endpoint

_TIMEOUT = openai.Timeout(600, connect=10)


class Transport:
    def __init__(
        self, endpoint: Endpoint, on_send: Callable[[dict[str, Any]], None], client: openai.AsyncOpenAI | None = None
    ) -> None:
        """A `client` of the user's own brings its address, key, headers and time limit."""
        self.endpoint = endpoint
        self._on_send = on_send
        if client is not None:
            # A kept connection belongs to one event loop, and the next call may come from another.
            self.client, self._headers = client, {"Connection": "close"}
            return
        self._headers = _withheld_headers(endpoint)
        if endpoint.provider.name == "openrouter":
            self._headers |= _attribution()
        if endpoint.provider.name == "local":
            self._headers["Connection"] = "close"  # Its server drops kept connections without saying so.
        self.client = openai.AsyncOpenAI(
            # Without a key of ours the SDK would send OPENAI_API_KEY to this host.
            api_key=endpoint.key or "none",
            base_url=endpoint.url,
            timeout=_TIMEOUT,
            max_retries=0,
            # A proxy must not see what is meant for this machine.
            http_client=openai.DefaultAsyncHttpxClient(
                mounts={f"all://{endpoint.host}": None} if endpoint.is_loopback else None,
                verify=_certificates(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")),
            ),
        )

    async def stream(self, path: str, body: dict[str, Any]) -> AsyncGenerator[dict[str, Any], None]:
        """The SDK's typed chunks and accumulators are stricter than real providers, so we read the JSON."""
        body = {**body, "stream": True}
        self._on_send({"to": self.endpoint.host, "body": body})
        with self._faults_sorted():
            stream = await self.client.post(
                path,
                body=body,
                cast_to=object,
                options={"headers": self._headers, "max_retries": 0},
                stream=True,
                stream_cls=openai.AsyncStream[object],
            )
            async with stream:
                kind = stream.response.headers.get("content-type", "")
                if "html" in kind:
                    raise faults.PassingFault(
                        f"{self.endpoint.host} sent a web page, not a model's reply", "check `base_url` and your proxy"
                    )
                if kind.startswith("application/json"):
                    await stream.response.aread()
                    yield self._checked(stream.response.json())
                    return
                async for chunk in stream:
                    yield self._checked(chunk)

    async def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        self._on_send({"to": self.endpoint.host, "body": body})
        with self._faults_sorted():
            return self._checked(
                await self.client.post(path, body=body, cast_to=object, options={"headers": self._headers})
            )

    @contextmanager
    def _faults_sorted(self) -> Iterator[None]:
        try:
            yield
        except openai.APIStatusError as error:
            wait = error.response.headers.get("retry-after", "")
            seconds = float(wait) if wait.replace(".", "", 1).isdecimal() else None
            raise faults.from_body(self.endpoint, error.status_code, error.body, seconds) from None
        except openai.APIConnectionError as error:
            raise faults.from_connection(self.endpoint, error) from None
        except openai.APIError as error:
            raise faults.from_body(self.endpoint, None, error.body) from None
        except ValueError:
            raise faults.PassingFault(f"{self.endpoint.host} sent a reply that is not JSON") from None

    async def get(self, url: str) -> Any:
        """JSON from a route that a server need not have; None if it does not."""
        try:
            return await self.client.get(url, cast_to=object, options={"timeout": 5, "headers": self._headers})
        except (openai.APIError, ValueError):
            return None

    def _checked(self, chunk: Any) -> dict[str, Any]:
        if not isinstance(chunk, dict) or chunk.get("error"):
            raise faults.from_body(self.endpoint, None, chunk)
        return chunk


@cache
def _certificates(*_variables: str | None) -> ssl.SSLContext:
    """Loading them takes longer than a round, and a program may make many agents."""
    return httpx2.create_ssl_context()


def _attribution() -> dict[str, str]:
    """OpenRouter lists usage by site and app. Neither is sent unless the user names it."""
    named = {"HTTP-Referer": os.environ.get("OR_SITE_URL", ""), "X-Title": os.environ.get("OR_APP_NAME", "")}
    return {header: quote(text.strip(), safe=string.punctuation + " ") for header, text in named.items() if text}


def _withheld_headers(endpoint: Endpoint) -> dict[str, Any]:
    """The SDK fills these from OPENAI_* variables, which are meant for OpenAI alone."""
    if endpoint.key_variable in PROVIDERS["openai"].key_variables:
        return {}
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    names = ("OpenAI-Organization", "OpenAI-Project", *custom)
    withheld: dict[str, Any] = {name: openai.Omit() for name in names if name.lower() != "authorization"}
    return {**withheld, "Authorization": f"Bearer {endpoint.key}" if endpoint.key else openai.Omit()}
