"""Lets async code follow a run that blocks, and stop it."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import suppress
from typing import TypeVar

from ..kernels import interrupts

T = TypeVar("T")


async def in_thread(produce: Callable[[], Iterator[T]], running: set[Callable[[], None]]) -> AsyncGenerator[T, None]:
    """A consumer that leaves or is cancelled stops the run, as Stop would. `running` holds each run's stop."""
    loop = asyncio.get_running_loop()
    items: asyncio.Queue[tuple[T] | BaseException | None] = asyncio.Queue()
    stop = interrupts.RemoteStop()

    def send(item: tuple[T] | BaseException | None) -> None:
        with suppress(RuntimeError):  # The consumer's loop has closed.
            loop.call_soon_threadsafe(items.put_nowait, item)

    def work() -> None:
        stop.attach()
        try:
            for item in produce():
                send((item,))
            send(None)
        except BaseException as error:
            send(error)

    running.add(stop)
    thread = threading.Thread(target=work, name="dsagent-run", daemon=True)
    thread.start()
    try:
        while isinstance(item := await items.get(), tuple):
            yield item[0]
        if item is not None:
            raise item
    finally:
        stop()
        running.discard(stop)
