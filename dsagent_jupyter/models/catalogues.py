"""What OpenRouter, Ollama and the local server say about their models."""

from typing import Any
from urllib.parse import urlsplit

import httpx2

from .clients import http_options
from .providers import CUSTOM, OLLAMA_CLOUD, Endpoint
from .transport import Transport


async def catalogued_window(transport: Transport) -> int | None:
    slug = transport.endpoint.model
    windows = {str(model.get("id")): _window(model) for model in _listed(await transport.get("/models"), "data")}
    return windows.get(slug) or windows.get(slug.partition(":")[0])


async def ollama_window(transport: Transport) -> int | None:
    """The one that the model is loaded with."""
    endpoint = transport.endpoint
    return _window(_ollama_entry(endpoint, await transport.get(_ollama_route(endpoint, "ps"))))


async def template_has_tools(transport: Transport) -> bool:
    """A chat template that knows no tools would drop them in silence."""
    page = await transport.get(f"{transport.endpoint.url.removesuffix('/v1')}/props")
    abilities = page.get("chat_template_caps", {}) if isinstance(page, dict) else {}
    return bool(abilities.get("supports_tools") and abilities.get("supports_tool_calls"))


def ollama_relay(endpoint: Endpoint) -> str:
    """The host that really runs the model, if not Ollama's own. A copy of a cloud model can have any name."""
    if not (endpoint.provider.is_ollama or (endpoint.provider is CUSTOM and endpoint.address.endswith(":11434"))):
        return ""
    try:
        with httpx2.Client(timeout=5, **http_options(endpoint)) as client:
            entry = _ollama_entry(endpoint, client.get(_ollama_route(endpoint, "tags")).json())
        return (urlsplit(str(entry["remote_host"])).hostname or OLLAMA_CLOUD) if entry.get("remote_host") else ""
    except (httpx2.HTTPError, ValueError):
        return ""


def _ollama_route(endpoint: Endpoint, name: str) -> str:
    return f"{endpoint.url.removesuffix('/v1')}/api/{name}"


def _ollama_entry(endpoint: Endpoint, page: Any) -> dict[str, Any]:
    names = (endpoint.model.lower(), f"{endpoint.model.lower()}:latest")
    return next((model for model in _listed(page, "models") if str(model.get("name")).lower() in names), {})


def _listed(page: Any, name: str) -> list[dict[str, Any]]:
    models = page.get(name) if isinstance(page, dict) else None
    return [model for model in models if isinstance(model, dict)] if isinstance(models, list) else []


def _window(model: dict[str, Any]) -> int | None:
    return tokens if isinstance(tokens := model.get("context_length"), int) and tokens > 0 else None
