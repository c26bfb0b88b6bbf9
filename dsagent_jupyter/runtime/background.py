"""One event loop on one thread, so that a notebook's running loop is no obstacle and Stop can cancel."""

import asyncio
import os
import queue
import threading
from collections.abc import Callable, Coroutine, Generator
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from ..core.events import Event
from ..kernels import interrupts

T = TypeVar("T")


def wait_for(work: Callable[[Callable[[Event], None]], Coroutine[Any, Any, T]]) -> Generator[Event, None, T]:
    """Run `work(emit)` in the background; yield what it emits, and return what it returns."""
    events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
    future = asyncio.run_coroutine_threadsafe(work(events.put), _loop(os.getpid()))
    future.add_done_callback(lambda _: events.put(None))
    try:
        while (event := _next(events)) is not None:
            yield event
        return future.result()
    finally:
        future.cancel()


def _next(events: "queue.SimpleQueue[Event | None]") -> Event | None:
    while True:
        with interrupts.allowed(), suppress(queue.Empty):
            return events.get(timeout=0.1)  # On Windows only a wait with a limit can be interrupted.


@cache
def _loop(process_id: int) -> asyncio.AbstractEventLoop:
    """Keyed by process, since a fork inherits the loop but not its thread."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="dsagent", daemon=True).start()
    return loop
