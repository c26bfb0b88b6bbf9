"""Widget messages while a cell is running."""

import queue
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from .shell import current_request


def can_tap_widgets(shell: Any) -> bool:
    kernel: Any = getattr(shell, "kernel", None)
    return hasattr(getattr(kernel, "shell_stream", None), "_recv_callback") and hasattr(kernel, "_publish_status")


@contextmanager
def widget_messages(shell: Any, comm_ids: Collection[str]) -> Iterator[Callable[[], bool]]:
    """Lets these widgets hear from the browser while a cell runs. All other messages wait their turn.

    Yields a function that delivers what has arrived, and says whether there was anything.
    """
    import zmq

    kernel, request = shell.kernel, current_request(shell)
    stream, session = kernel.shell_stream, kernel.session
    usual = stream._recv_callback
    has_own_thread = getattr(kernel, "shell_channel_thread", None) is not None
    arrived: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()

    def sort(frames: list[Any]) -> Any:
        try:
            # Without content this checks the signature but does not use it up.
            message = session.deserialize(session.feed_identities(frames, copy=False)[1], content=False, copy=False)
            if message["msg_type"] == "comm_msg":
                message["content"] = session.unpack(message["content"])
                if message["content"]["comm_id"] in comm_ids:
                    return arrived.put(message)
        except (ValueError, KeyError, TypeError):
            pass  # The kernel reports a bad message in its own way.
        return usual(frames)

    def listen(callback: Callable[..., Any]) -> None:
        if has_own_thread:
            stream.io_loop.add_callback(stream.on_recv, callback, copy=False)
        else:
            stream.on_recv(callback, copy=False)

    def deliver() -> bool:
        if not has_own_thread:
            stream.flush(zmq.POLLIN)
        anything = not arrived.empty()
        while not arrived.empty():
            message = arrived.get()
            comm = kernel.comm_manager.get_comm(message["content"]["comm_id"])
            getattr(comm, "_msg_callback", comm.handle_msg)(message)  # The public way also fires a cell's events.
            # A widget holds its next update back until it sees `idle` for the last.
            kernel._publish_status("idle", "shell", parent=message)
            kernel._publish_status("busy", "shell", parent=request)
        return anything

    listen(sort)
    try:
        yield deliver
    finally:
        listen(usual)
