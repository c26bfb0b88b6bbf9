"""Making a nested cell a real one: its own place for output, and its own execution count."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .shell import current_request, is_in_counted_cell


def unheard_message(shell: Any) -> dict[str, Any]:
    """A parent for output that no cell is waiting for."""
    return dict(shell.kernel.session.msg("execute_request"))


@contextmanager
def showing_in(shell: Any, message: dict[str, Any] | None) -> Iterator[None]:
    """Output goes to whoever sent `message`; None leaves it where it goes now."""
    if message is None:
        yield
        return
    kernel, request = shell.kernel, current_request(shell)
    identity = getattr(kernel, "_parent_ident", {}).get("shell")  # It stays, since `input()` is routed by it.

    def adopt(parent: dict[str, Any]) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        if identity is None:
            shell.set_parent(parent)  # All but what widgets show.
        else:
            kernel.set_parent(identity, parent)
        if hasattr(kernel, "_associate_new_top_level_threads_with"):
            kernel._associate_new_top_level_threads_with(parent["header"])

    adopt(message)
    try:
        yield
    finally:
        adopt(request)


@contextmanager
def own_counts(shell: Any) -> Iterator[None]:
    """Nested cells count on from the running cell, which keeps its own number."""
    if not is_in_counted_cell(shell):
        yield
        return
    request, running = current_request(shell), shell.displayhook.exec_result
    # IPython before 9.6 moves the counter only after a cell has run.
    counts_late = running.execution_count == shell.execution_count
    shell.execution_count += counts_late
    try:
        yield
    finally:
        shell.execution_count -= counts_late
        shell.displayhook.exec_result = running
        _correct_reply(shell.kernel.session, request, running.execution_count)


def _correct_reply(session: Any, request: dict[str, Any], count: int) -> None:
    send = session.send

    def send_corrected(stream: Any, kind: Any, content: Any = None, parent: Any = None, *rest: Any, **more: Any) -> Any:
        if kind == "execute_reply" and parent is request:
            content["execution_count"], session.send = count, send
        return send(stream, kind, content, parent, *rest, **more)

    session.send = send_corrected
