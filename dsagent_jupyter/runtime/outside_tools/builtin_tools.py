"""The tools that come with the package. Each is off until the user names it."""

import base64
import os
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from ...errors import AgentError
from ...kernels.guard import risks
from ...models import prices
from ...models.providers import OWN_KEY, PROVIDERS, Provider
from ...tools import commands
from ...tools.functions import function_tool
from ...tools.harmless import is_harmless
from .. import credentials, settings
from ..gateway import Gateway
from .host import Host, current_host

IMAGE_MODEL = "gpt-image-2.6-flare"
IMAGE_MODEL_VARIABLE = "DSAGENT_IMAGE_MODEL"
_KEY_VARIABLES = {OWN_KEY, "DSAGENT_TOKEN", "OPENAI_CUSTOM_HEADERS"}.union(
    *(p.key_variables for p in PROVIDERS.values())
)
_SEARCH = "Always search the web, and report briefly what you find, with sources."


@function_tool(read_only=True)
async def web_search(query: str) -> str:
    """Search the web. Returns a short report with its sources.

    Args:
        query: What to find out.
    """
    from ...models.dialects import chat, responses

    messages = [{"role": "system", "content": _SEARCH}, {"role": "user", "content": query}]
    async with _provider("web_search", lambda provider: bool(provider.search)) as host:
        endpoint = host.model.endpoint
        if endpoint.provider.search == "openrouter":
            body: dict[str, Any] = {"messages": messages, "tools": [{"type": "openrouter:web_search"}]}
            reply = await host.post("/chat/completions", {"model": endpoint.model, **body})
            parts = [choice["message"] for choice in reply.get("choices") or ()]
            usage, searches = chat.usage_of(reply.get("usage") or {}), 1
        else:
            body = {"input": messages, "tools": [{"type": "web_search"}], "tool_choice": "required", "store": False}
            reply = await host.post("/responses", {"model": endpoint.model, **body})
            items = reply.get("output") or ()
            parts = [part for item in items if item["type"] == "message" for part in item["content"]]
            usage, searches = responses.usage_of(reply), sum(item["type"] == "web_search_call" for item in items)
    host.spent.append(prices.priced(endpoint, usage, searches))
    report = "\n".join(part.get("text") or part.get("content") or "" for part in parts).strip()
    if not report:
        raise AgentError(f"{endpoint.host} sent no search result; try again.")
    cited = [note.get("url_citation", note) for part in parts for note in part.get("annotations") or ()]
    sources = {
        source["url"]: f"- {source.get('title') or 'Source'}: {source['url']}" for source in cited if "url" in source
    }
    return "\n".join([report, *sources.values()])


@function_tool
async def draw_image(prompt: str) -> str:
    """Draw a picture from a description and save it. Returns the file's path. Not for charts of data.

    Args:
        prompt: What the picture shows.
    """
    from ...models.dialects import responses

    async with _provider("draw_image", lambda provider: provider.draws) as host:
        model = os.environ.get(IMAGE_MODEL_VARIABLE) or IMAGE_MODEL
        reply = await host.post("/images/generations", {"model": model, "prompt": prompt})
    host.spent.append(prices.priced_image(model, responses.usage_of(reply)))
    if not (encoded := (reply.get("data") or [{}])[0].get("b64_json")):
        raise AgentError(f"{host.model.endpoint.host} sent no image; check {IMAGE_MODEL_VARIABLE}.")
    path = host.folder.absolute() / "images" / f"{uuid.uuid4().hex[:12]}.png"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(base64.b64decode(encoded))
    return str(path)


def _command_risk(folder: Path, arguments: dict[str, Any]) -> str:
    command = arguments.get("command")
    return "" if not isinstance(command, str) or is_harmless(command, folder) else str(risks.of_command(command))


@function_tool(risk=_command_risk)
async def run_command(command: str, timeout: Annotated[float, Field(gt=0, le=600)] = 30) -> str:
    """Run a shell command in the working folder. Returns the start and end of its output.

    Args:
        command: The command line. It gets no input.
        timeout: Seconds after which it is stopped.
    """
    host = current_host.get()
    folder = host.folder if host else Path()
    # In a cell that the model wrote, or inside another tool, a plain call would be a way round the gate.
    if not (host and host.risk_checked is _command_risk) and (risk := _command_risk(folder, {"command": command})):
        raise AgentError(f"This {risk}. That needs an agent's risky-step gate; in your own code, use `subprocess`.")
    secrets = host.gateway.secrets() if host else credentials.secrets()
    environment = {
        name: value for name, value in os.environ.items() if name not in _KEY_VARIABLES and value.strip() not in secrets
    }
    folder.mkdir(parents=True, exist_ok=True)
    return await commands.run(command, folder, environment, timeout)


BY_NAME: dict[str, Callable[..., Any]] = {tool.__name__: tool for tool in (web_search, draw_image, run_command)}


@asynccontextmanager
async def _provider(tool: str, offers: Callable[[Provider], bool]) -> AsyncIterator[Host]:
    """The calling agent's provider and no other; for a plain call, the one that the settings name."""
    own = Gateway()
    host = current_host.get() or Host(own, own.model(settings.resolve({}, {})))
    if not offers(host.model.endpoint.provider):
        others = ", ".join(name for name, provider in PROVIDERS.items() if offers(provider))
        raise AgentError(f"`{tool}` is not available with {host.model.endpoint.name}; use a model of {others}.")
    try:
        yield host
    finally:
        await own.close()
