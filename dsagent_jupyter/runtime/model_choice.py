"""Which models a task goes to, and how the user hears of them before anything is sent."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from ..agent.gates import pass_gate
from ..agent.requests import Steps
from ..agent.role import ModelKind
from ..agent.task import Task
from ..domain.approvals import Gate, GateKind
from ..domain.events import Event, EventType
from ..errors import AgentError
from ..models import local, prices
from ..models.providers import Endpoint
from . import credentials
from .gateway import Gateway
from .settings import Settings

if TYPE_CHECKING:
    from ..models.model import Model

VARIABLES: dict[ModelKind, str] = {"default": "DEFAULT_MODEL", "coding": "CODING_MODEL", "review": "REVIEW_MODEL"}


def models_for(task: Task | None, chosen: Settings, gateway: Gateway) -> "dict[ModelKind, Model]":
    if task and (task.is_workflow or task.role.model != "default"):
        kinds = VARIABLES if task.is_workflow else [task.role.model]
        models = {kind: gateway.model(_settings_for(kind, chosen)) for kind in kinds}
    else:
        models = {"default": gateway.model(chosen)}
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
    return chosen if not named or chosen.sources.get("model") in ("", "%agent set") else replace(chosen, model=named)


def confirm(endpoint: Endpoint, share: str) -> Steps[None]:
    """A provider that was picked only because its key is there needs the user's word, once."""
    if endpoint.guessed and not credentials.is_confirmed(endpoint.provider.name):
        found = f"No model is set, but {endpoint.key_variable} is. {introduction(endpoint, share)} You are asked once."
        yield from pass_gate(Gate(GateKind.PROVIDER, found))
        try:
            credentials.confirm(endpoint.provider.name)
        except AgentError as error:
            yield Event(EventType.NOTICE, str(error))


def introduction(endpoint: Endpoint, share: str, is_alone: bool = True) -> str:
    if endpoint.provider.name != "local":
        what = "code, column names and outputs" if share == "samples" else "code and column names, but no data values,"
        return f"{endpoint.name} answers. Your requests, {what} go to {endpoint.host}."
    text = f"{endpoint.name} answers, on this machine{': your data goes nowhere' * is_alone}."
    if endpoint.model in local.SMALL_SOURCES:
        text += " This small model suits simple questions only, so check its code."
        text += " For more, set a provider's key (in a notebook, `%agent login`)."
    return text
