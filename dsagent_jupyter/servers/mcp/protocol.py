"""What the MCP server and the kernel say to each other, in silent execute requests."""

from typing import Any, TypedDict

SERVE = '__import__("dsagent_jupyter.ui.client_calls", fromlist=["_"]).serve()'
KEY = "dsagent_mcp"
"""Of a call in the request's metadata, and of the payload in the reply."""
CANCEL = "cancel_call"


class Call(TypedDict):
    """`visitor` stands for one run of the server, and `kernel` for the run of the kernel that the call is meant for.

    The last four are about the notebook, and are empty if no Jupyter server knows the kernel.
    """

    id: str
    kernel: str
    visitor: str
    client: str
    tool: str
    arguments: dict[str, Any]
    session: str
    path: str
    file: str
    watchers: int | None


class Result(TypedDict):
    text: str
    images: list[str]
    failed: bool
