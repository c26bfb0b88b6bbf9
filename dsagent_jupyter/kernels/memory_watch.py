"""Interrupts a step that is about to use up the memory, before the system kills the kernel for it."""

import gc
import os
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from queue import SimpleQueue

import psutil

from . import interrupts
from .memory import memory

MB = 2**20
LEAST_RESERVE, MOST_RESERVE = 128 * MB, 1024 * MB
LEAST_GROWTH = 32 * MB
"""A step that took less is not the cause, and stopping it would free nothing."""
FASTEST_GROWTH = 10_000 * MB
"""In a second. It sets how long the next look can wait."""
SHORTEST_PAUSE, LONGEST_PAUSE = 0.02, 1.0


class MemoryWatch:
    def __init__(self) -> None:
        self.problem = ""
        """Why it interrupted the step, if it did."""
        self._is_over = threading.Event()
        self._interrupting = threading.Lock()
        self._process, self._jobs = _watcher(os.getpid())
        self._size = self._process.memory_info().rss

    @contextmanager
    def watching(self) -> Iterator[None]:
        with interrupts.from_another_thread() as interrupt:
            if interrupts.on_main_thread():
                self._jobs.put(partial(self._watch, interrupt))
            try:
                yield
            finally:
                with self._interrupting:
                    self._is_over.set()

    def _watch(self, interrupt: Callable[[], None]) -> None:
        pause, first, last, next_interrupt = SHORTEST_PAUSE, None, None, 0.0
        while not self._is_over.wait(pause):
            with suppress(OSError, psutil.Error):
                now = memory()
                first, last = first or now, last or now
                reserve = min(max(now.total // 20, LEAST_RESERVE), MOST_RESERVE)
                spare = now.free - reserve - min(max(0, last.free - now.free), reserve)  # As of the next look.
                last, pause = now, min(max(spare / FASTEST_GROWTH, SHORTEST_PAUSE), LONGEST_PAUSE)
                if spare > 0 or time.monotonic() < next_interrupt:
                    continue
                if (taken := self._taken(first.free - now.free)) >= LEAST_GROWTH:
                    self.problem = (
                        f"MemoryError: the step was stopped before it could crash the kernel. It had taken "
                        f"{taken // MB:,} MB, and {now.free // MB:,} MB of {now.total // MB:,} MB were left."
                    )
                    next_interrupt = time.monotonic() + 1  # Again, in case the code catches it.
                    with self._interrupting:
                        if not self._is_over.is_set():
                            interrupt()

    def _taken(self, lost: int) -> int:
        """Workers may be older than the step, so with any of them, all that was lost counts."""
        own = self._process.memory_info().rss - self._size
        return lost if own < LEAST_GROWTH <= lost and self._process.children() else own


@cache
def _watcher(pid: int) -> tuple[psutil.Process, SimpleQueue[Callable[[], None]]]:
    """One thread serves all steps, since starting one takes as long as a short step. A fork needs its own."""
    jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def serve() -> None:
        while True:
            jobs.get()()

    threading.Thread(target=serve, name="dsagent-memory", daemon=True).start()
    return psutil.Process(pid), jobs


def release(error: BaseException | None) -> None:
    """IPython keeps the last traceback, and with it the local variables that filled the memory."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        traceback.clear_frames(error.__traceback__)
        for frame, _ in traceback.walk_tb(error.__traceback__):
            frame.f_locals  # noqa: B018 - Before Python 3.13 this is a copy, which is renewed only by reading it.
        error = error.__context__
    gc.collect()
