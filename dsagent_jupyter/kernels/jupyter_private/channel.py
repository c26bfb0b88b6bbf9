"""Messages to and from the lab extension, which pass even while a cell is running."""

from collections.abc import Callable
from typing import Any

COMM_ID = "dsagent"
REQUEST_TYPE = "dsagent_request"


def broadcast(shell: Any, data: dict[str, Any]) -> None:
    """To every browser tab. The comm is never opened, so there is nothing to reopen after a reload."""
    kernel = shell.kernel
    kernel.session.send(kernel.iopub_socket, "comm_msg", {"comm_id": COMM_ID, "data": data})


def can_listen(shell: Any) -> bool:
    return hasattr(getattr(shell, "kernel", None), "control_handlers")


def listen(
    shell: Any, handle: Callable[[dict[str, Any]], None], busy_with: Callable[[], dict[str, Any] | None]
) -> None:
    """`handle` runs on the control thread."""
    if not can_listen(shell):
        return
    kernel = shell.kernel

    def stay_busy() -> None:
        # The kernel says `idle` after each control message, which would invite culling.
        if request := busy_with():
            kernel._publish_status("busy", "shell", parent=request)

    def on_request(stream: Any, _: Any, message: dict[str, Any]) -> None:
        if hasattr(stream, "io_loop") and hasattr(kernel, "_publish_status"):
            stream.io_loop.add_callback(stay_busy)
        handle(message)

    kernel.control_handlers[REQUEST_TYPE] = on_request
