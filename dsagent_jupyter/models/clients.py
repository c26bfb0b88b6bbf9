"""The SDK client for an endpoint, with the user's key or their company's sign-in."""

import asyncio
import os
import ssl
import string
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any
from urllib.parse import quote

import httpx2
import openai

from ..errors import AgentError
from .providers import PROVIDERS, Endpoint

ENTRA_SCOPE = "https://ai.azure.com/.default"


def open_client(endpoint: Endpoint) -> tuple[Any, Any, dict[str, Any]]:
    """The SDK's module, its client, and the headers for each request."""
    if endpoint.is_cloud and endpoint.quirks.wire == "messages":
        return _claude_in_a_cloud(endpoint)
    # Without a key of ours the SDK would send OPENAI_API_KEY to this host.
    access: dict[str, Any] = {"api_key": endpoint.key or "none", "base_url": endpoint.url}
    headers = _withheld_headers(endpoint)
    if endpoint.is_cloud:
        access = _cloud_access(endpoint)
        del headers["Authorization"]
    for header, variable in endpoint.provider.header_variables:
        if text := os.environ.get(variable):
            headers[header] = quote(text.strip(), safe=string.punctuation + " ")
    if endpoint.provider.name == "local":
        headers["Connection"] = "close"  # Its server drops kept connections without saying so.
    return openai, openai.AsyncOpenAI(**access, **_connection(openai, endpoint)), headers


def http_options(endpoint: Endpoint) -> dict[str, Any]:
    return {
        # A proxy must not see what is meant for this machine.
        "mounts": {f"all://{endpoint.address}": None} if endpoint.is_loopback else None,
        "verify": _certificates(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")),
    }


def _connection(sdk: Any, endpoint: Endpoint) -> dict[str, Any]:
    http_client = sdk.DefaultAsyncHttpxClient(**http_options(endpoint))
    return {"timeout": sdk.Timeout(600, connect=10), "max_retries": 0, "http_client": http_client}


def _cloud_access(endpoint: Endpoint) -> dict[str, Any]:
    from openai.providers import bedrock, vertex

    if endpoint.provider.sign_in == "aws":
        url, key = f"{endpoint.url}/openai/v1", endpoint.key or None
        return {"provider": bedrock(endpoint="runtime", region=endpoint.region, base_url=url, api_key=key)}
    if endpoint.provider.sign_in == "google":
        place = f"projects/{endpoint.project}/locations/{endpoint.region}"
        return {"provider": vertex(base_url=f"{endpoint.url}/{place}/endpoints/openapi")}
    return {"api_key": _entra_tokens(), "base_url": endpoint.url}


def _entra_tokens() -> Callable[[], Awaitable[str]]:
    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    token = get_bearer_token_provider(DefaultAzureCredential(), ENTRA_SCOPE)
    return lambda: asyncio.to_thread(token)


def _claude_in_a_cloud(endpoint: Endpoint) -> tuple[Any, Any, dict[str, Any]]:
    try:
        import anthropic
    except ImportError:
        name = endpoint.provider.name
        raise AgentError(f"Claude on `{name}` needs Anthropic's SDK; install the `{name}` extra.") from None

    # Its traces would copy prompts to wherever the user's own code sends telemetry.
    common = {"base_url": endpoint.url, "open_telemetry": False, **_connection(anthropic, endpoint)}
    headers = {name: anthropic.Omit() for name in _header_names("ANTHROPIC_CUSTOM_HEADERS")}
    if endpoint.provider.sign_in == "aws":
        key = endpoint.key or None
        return anthropic, anthropic.AsyncAnthropicBedrock(aws_region=endpoint.region, api_key=key, **common), headers
    client = anthropic.AsyncAnthropicVertex(region=endpoint.region, project_id=endpoint.project, **common)
    return anthropic, client, headers


@cache
def _certificates(*_variables: str | None) -> ssl.SSLContext:
    """Loading them takes longer than a round, and a program may make many agents."""
    return httpx2.create_ssl_context()


def _withheld_headers(endpoint: Endpoint) -> dict[str, Any]:
    """The SDK fills these from OPENAI_* variables, which are meant for OpenAI alone."""
    if endpoint.key_variable in PROVIDERS["openai"].key_variables:
        return {}
    names = ("OpenAI-Organization", "OpenAI-Project", *_header_names("OPENAI_CUSTOM_HEADERS"))
    withheld: dict[str, Any] = {name: openai.Omit() for name in names if name.lower() != "authorization"}
    return {**withheld, "Authorization": f"Bearer {endpoint.key}" if endpoint.key else openai.Omit()}


def _header_names(variable: str) -> list[str]:
    return [line.partition(":")[0].strip() for line in os.environ.get(variable, "").splitlines()]
