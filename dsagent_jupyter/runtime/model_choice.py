"""Which models a task goes to, and how the user hears of them before anything is sent."""

import os
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from ..agent.conversation import Conversation
from ..agent.gates import pass_gate
from ..agent.requests import Steps
from ..agent.role import ModelKind
from ..agent.task import Task
from ..domain.approvals import Gate, GateKind
from ..domain.events import Event, EventType
from ..errors import AgentError
from ..models import local, prices
from ..models.providers import Endpoint, is_cloud_tag
from . import credentials
from .gateway import Gateway
from .settings import KEPT_SOURCE, Settings

if TYPE_CHECKING:
    from ..models.model import Model

VARIABLES: dict[ModelKind, str] = {"default": "DEFAULT_MODEL", "coding": "CODING_MODEL", "review": "REVIEW_MODEL"}
_NAMED = ("", "%agent set")
_LOOPBACK = re.compile(r"(localhost|127\.[\d.]+|\[?::1\]?)(:\d+)?")


def models_for(task: Task | None, chosen: Settings, gateway: Gateway) -> "dict[ModelKind, Model]":
    if task and (task.is_workflow or task.role.model != "default"):
        kinds = VARIABLES if task.is_workflow else [task.role.model]
        models = {kind: gateway.model(_settings_for(kind, chosen), finds_relay=True) for kind in kinds}
    else:
        models = {"default": gateway.model(chosen, finds_relay=True)}
    for model in models.values():
        if chosen.max_cost and not prices.has_price(model.endpoint):
            raise AgentError(
                f"The price of {model.endpoint.name} is not known, so `max_cost` cannot be kept; "
                "set it to none and use `max_rounds`."
            )
    return models


def _settings_for(kind: ModelKind, chosen: Settings) -> Settings:
    """A model that the user named for this request or kernel plays every role: `--model local` must mean local."""
    named = os.environ.get(VARIABLES[kind], "").strip() or os.environ.get(VARIABLES["default"], "").strip()
    return (
        chosen if not named or chosen.sources.get("model") in (*_NAMED, KEPT_SOURCE) else replace(chosen, model=named)
    )


def wants_second_opinions(chosen: Settings, models: "dict[ModelKind, Model]") -> bool:
    is_local = all(model.endpoint.provider.name == "local" for model in models.values())
    return is_local if chosen.second_opinions == "auto" else chosen.second_opinions == "on"


def confirm(endpoint: Endpoint, share: str) -> Steps[None]:
    """A provider that was picked only because its key is there needs the user's word, once."""
    if endpoint.guessed and not credentials.is_confirmed(endpoint.provider.name):
        found = f"No model is set, but {endpoint.key_variable} is. {introduction(endpoint, share)} You are asked once."
        yield from pass_gate(Gate(GateKind.PROVIDER, found))
        try:
            credentials.confirm(endpoint.provider.name)
        except AgentError as error:
            yield Event(EventType.NOTICE, str(error))


def confirm_leaving(
    conversation: Conversation, endpoints: list[Endpoint], chosen: Settings, asks: bool, is_attended: bool
) -> Steps[None]:
    """Before a conversation that has stayed on this machine first goes to another host."""
    away = [endpoint for endpoint in endpoints if not _is_home(endpoint)]
    has_stayed_home = conversation.has_stayed_home
    if has_stayed_home is None:
        origins = {message.origin for message in conversation.messages if message.origin}
        has_stayed_home = all(
            origin.startswith(("local/", "ollama/")) and not is_cloud_tag(origin) for origin in origins
        )
    is_own_choice = not is_attended and chosen.sources.get("model") in _NAMED
    if away and has_stayed_home and conversation.messages and asks and not is_own_choice:
        hosts = ", ".join(dict.fromkeys(endpoint.host for endpoint in away))
        subject = f"This conversation has stayed on this machine. {away[0].name} would be sent all of it, at {hosts}."
        yield from pass_gate(Gate(GateKind.PROVIDER, f"{subject} `%agent new` starts without it."))
    conversation.has_stayed_home = has_stayed_home and not away


def _is_home(endpoint: Endpoint) -> bool:
    """A provider's address on this machine is a proxy to that provider."""
    kind = endpoint.provider.name
    return kind == "local" or (kind in ("ollama", "custom") and bool(_LOOPBACK.fullmatch(endpoint.host)))


def warn_of_small_models(endpoints: list[Endpoint]) -> Steps[None]:
    for name in (endpoint.name for endpoint in endpoints if endpoint.model in local.HOSTED):
        remedy = "Stop, and ask one question at a time or use a larger model."
        yield Event(
            EventType.NOTICE, f"⚠ {name} is too small for a workflow, and will seldom meet a criterion. {remedy}"
        )


def introduction(endpoint: Endpoint, share: str, is_alone: bool = True) -> str:
    if endpoint.provider.name != "local":
        what = "code, column names and outputs" if share == "samples" else "code and column names, but no data values,"
        return f"{endpoint.name} answers. Your requests, {what} go to {endpoint.host}."
    text = f"{endpoint.name} answers, on this machine{': your data goes nowhere' * is_alone}."
    if endpoint.model in local.HOSTED:
        text += " This small model suits simple questions only, so check its code."
        text += " For more, set a provider's key (in a notebook, `%agent login`)."
    return text
