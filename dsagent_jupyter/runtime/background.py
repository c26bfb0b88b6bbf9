"""One event loop on one thread, so that a notebook's running loop is no obstacle and Stop can cancel."""

import asyncio
import os
import queue
import threading
from collections.abc import Callable, Coroutine, Generator, Iterable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, TypeVar

from ..domain.events import Event
from ..kernels import interrupts

T = TypeVar("T")
TIDY_SECONDS = 5
AT_ONCE_SECONDS = 0.05
_loops: dict[int, asyncio.AbstractEventLoop] = {}
"""By process, since a fork inherits the loop but not its thread."""


def wait_for(
    work: Callable[[Callable[[Event], None]], Coroutine[Any, Any, T]],
    meanwhile: Callable[[], Iterable[Event]] | None = None,
) -> Generator[Event, None, T]:
    """Run `work(emit)` in the background; yield what it emits, and return what it returns.

    `meanwhile` is done on this thread, unless the work is over at once.
    """
    events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
    future = start(work(events.put))
    future.add_done_callback(lambda _: events.put(None))
    try:
        if meanwhile and not wait([future], AT_ONCE_SECONDS).done:
            yield from meanwhile()
        while (event := _next(events)) is not None:
            yield event
        return future.result()
    finally:
        future.cancel()


def start(work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, _loop())


async def run(work: Coroutine[Any, Any, T]) -> T:
    """Await `work` in the background from any event loop. Cancelling the caller cancels it."""
    return await (work if _is_here() else asyncio.wrap_future(start(work)))


def tidy(close: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """For a finalizer, which may run on any thread and so must not wait, unless the interpreter is exiting."""
    if os.getpid() in _loops:
        closing = start(close())
        if not threading.main_thread().is_alive():
            wait([closing], TIDY_SECONDS)


def relayed(emit: Callable[[Event], None]) -> Callable[[Event], None]:
    """For work in the background to emit to the event loop that is running now."""
    loop = asyncio.get_running_loop()

    def relay(event: Event) -> None:
        with suppress(RuntimeError):  # That loop has closed, and the work is about to be cancelled.
            loop.call_soon_threadsafe(emit, event)

    return emit if _is_here() else relay


def _is_here() -> bool:
    return asyncio.get_running_loop() is _loops.get(os.getpid())


def _next(events: "queue.SimpleQueue[Event | None]") -> Event | None:
    while True:
        with interrupts.allowed(), suppress(queue.Empty):
            return events.get(timeout=0.1)  # On Windows only a wait with a limit can be interrupted.


def _loop() -> asyncio.AbstractEventLoop:
    if os.getpid() not in _loops:
        loop = asyncio.new_event_loop()
        if _loops.setdefault(os.getpid(), loop) is loop:
            threading.Thread(target=loop.run_forever, name="dsagent", daemon=True).start()
        else:
            loop.close()  # Another thread came first.
    return _loops[os.getpid()]
