"""A data-science agent that lives in Jupyter. Start with `%load_ext dsagent_jupyter`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api.chat.agent import Agent
    from .api.chat.memory_storage import MemoryStorageBase, MemoryStorageBasic
    from .api.chat.message import Message, RoleType
    from .api.chat.message_storage import MessageStorageBase, MessageStorageLocal
    from .api.context import RunContext
    from .api.conversational import ConversationalAgent, ConversationalAgentConfig
    from .api.data_scientist import DataScientist, Result, SessionConfig
    from .api.planner import PlannerAgent
    from .api.results import ChatResponse, RunResult
    from .api.sessions import Session, SessionManager
    from .api.uploads import FileInfo
    from .data.files import FileCard, describe_file
    from .domain.approvals import HITLMode
    from .domain.events import Event, EventType
    from .domain.execution import ExecutionResult
    from .domain.plan import Plan
    from .errors import AgentError
    from .runtime.outside_tools.builtin_tools import draw_image as draw_image
    from .runtime.outside_tools.builtin_tools import run_command as run_command
    from .runtime.outside_tools.builtin_tools import web_search as web_search
    from .servers.http.server import AgentHTTPServer
    from .tools.functions import function_tool

__version__ = "0.1.0"
# Not the built-in tools: binding one in a notebook turns it on, which `import *` must not do.
__all__ = [
    "Agent",
    "AgentError",
    "AgentHTTPServer",
    "ChatResponse",
    "ConversationalAgent",
    "ConversationalAgentConfig",
    "DataScientist",
    "Event",
    "EventType",
    "ExecutionResult",
    "FileCard",
    "FileInfo",
    "HITLMode",
    "MemoryStorageBase",
    "MemoryStorageBasic",
    "Message",
    "MessageStorageBase",
    "MessageStorageLocal",
    "Plan",
    "PlannerAgent",
    "Result",
    "RoleType",
    "RunContext",
    "RunResult",
    "Session",
    "SessionConfig",
    "SessionManager",
    "describe_file",
    "function_tool",
]

_HOMES = {
    "errors": ("AgentError",),
    "domain.approvals": ("HITLMode",),
    "domain.events": ("Event", "EventType"),
    "domain.execution": ("ExecutionResult",),
    "domain.plan": ("Plan",),
    "data.files": ("FileCard", "describe_file"),
    "tools.functions": ("function_tool",),
    "runtime.outside_tools.builtin_tools": ("draw_image", "run_command", "web_search"),
    "servers.http.server": ("AgentHTTPServer",),
    "api.chat.agent": ("Agent",),
    "api.chat.memory_storage": ("MemoryStorageBase", "MemoryStorageBasic"),
    "api.chat.message": ("Message", "RoleType"),
    "api.chat.message_storage": ("MessageStorageBase", "MessageStorageLocal"),
    "api.context": ("RunContext",),
    "api.conversational": ("ConversationalAgent", "ConversationalAgentConfig"),
    "api.data_scientist": ("DataScientist", "Result", "SessionConfig"),
    "api.uploads": ("FileInfo",),
    "api.planner": ("PlannerAgent",),
    "api.results": ("ChatResponse", "RunResult"),
    "api.sessions": ("Session", "SessionManager"),
}


def __getattr__(name: str) -> Any:
    """Public names are imported on first use, so that loading the extension stays quick."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def load_ipython_extension(shell: Any) -> None:
    from .ui.magics import install

    install(shell)


def unload_ipython_extension(shell: Any) -> None:
    shell.magics_manager.registry.pop("AgentMagics").close()
