"""ipykernel flushes both streams before every display, and each flush waits for another thread."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from .shell import patched


@contextmanager
def without_idle_flushes() -> Iterator[None]:
    """A stream is flushed only if something has been written to it since it last was."""
    with ExitStack() as cleanup:
        for stream in (sys.stdout, sys.stderr):
            if hasattr(stream, "_rotate_buffers") and isinstance(getattr(stream, "_buffers", None), dict):
                cleanup.enter_context(patched(stream, "flush", _if_written(stream, stream.flush)))
        yield


def _if_written(stream: Any, flush: Callable[[], None]) -> Callable[[], None]:
    flushed = None

    def flush_if_written() -> None:
        # Other buffers than we left mean that the stream's own timer took text, which may still be on its way.
        nonlocal flushed
        if flushed or stream._buffers is not flushed:
            flush()
            flushed = stream._buffers

    return flush_if_written
