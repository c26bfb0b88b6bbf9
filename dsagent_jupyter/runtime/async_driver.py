"""Fulfils the requests of a role that has no kernel and nobody to ask, on the caller's event loop."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

from ..agent.requests import AskHuman, AskModel, CallTools, ContextOverflow, ListTools, Request, Steps
from ..domain.events import Event
from ..domain.outcome import Outcome
from ..errors import AgentError
from .outside_tools.host import Host
from .outside_tools.toolbox import Toolbox

Emit = Callable[[Event], None]


async def drive(steps: Steps[None], host: Host, toolbox: Toolbox, emit: Emit) -> Outcome:
    """`steps` come from `lifecycle.run`. A fault is raised, since there is no cell to show it in."""
    answer: Any = None
    with closing(steps):
        while True:
            item = steps.throw(answer) if isinstance(answer, ContextOverflow) else steps.send(answer)
            if not isinstance(item, Event):
                answer = await _fulfil(item, host, toolbox, emit)
                continue
            answer = None
            emit(item)
            if item.outcome:
                return item.outcome


async def _fulfil(request: Request, host: Host, toolbox: Toolbox, emit: Emit) -> Any:
    match request:
        case AskModel():
            try:
                return await host.gateway.ask(host.model, request, emit)
            except ContextOverflow as overflow:
                return overflow
        case ListTools():
            tools, problems = await toolbox.open()
            if problems:
                raise AgentError(" ".join(problems).replace("mcp_config", "mcp_servers"))
            return tools
        case CallTools():
            return await toolbox.call_together(request)
        case AskHuman():
            return None
    raise NotImplementedError(f"{type(request).__name__} needs a kernel.")
