"""Asks an engine a question without hanging on it."""

import threading
import time
import weakref
from collections.abc import Callable
from typing import Any, Generic, TypeVar

PATIENCE = 3.0
"""The seconds that a turn waits for an engine. A later answer is used by a later description."""
FAILURE_BELIEVED = 30.0
T = TypeVar("T")

_unanswered: set["Inquiry"] = set()


class Inquiry:
    """One question at a time to one object."""

    def __init__(self) -> None:
        self.failed_at: float | None = None
        self._took = 0.0
        self._answered = threading.Event()
        self._answered.set()

    def ask(self, question: Callable[[], None], patience: float) -> None:
        """An engine that took longer last time is not waited for, and many dead ones cost little more than one."""
        overdue = len(_unanswered)
        if self.start(question) and self._took <= patience:
            self.wait(patience / 4 ** min(overdue, 6))

    def start(self, question: Callable[[], None]) -> bool:
        has_just_failed = self.failed_at is not None and time.monotonic() - self.failed_at < FAILURE_BELIEVED
        if has_just_failed or not self._answered.is_set():
            return False
        self._answered.clear()
        _unanswered.add(self)
        threading.Thread(target=self._run, args=(question,), name="dsagent-schema", daemon=True).start()
        return True

    def wait(self, seconds: float) -> None:
        self._answered.wait(max(seconds, 0))

    def _run(self, question: Callable[[], None]) -> None:
        started = time.monotonic()
        try:
            question()
            self.failed_at = None
        except BaseException:  # Polars panics are not Exceptions. The message is dropped: it may hold a password.
            self.failed_at = time.monotonic()
        del question  # It holds the user's object.
        self._took = time.monotonic() - started
        _unanswered.discard(self)
        self._answered.set()


class PerObject(Generic[T]):
    """Keeps something for each object until that is freed. By identity, since frames overload `==`."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._kept: dict[int, T] = {}

    def __call__(self, value: Any) -> T:
        if id(value) not in self._kept:
            weakref.finalize(value, self._kept.pop, id(value), None)
            self._kept[id(value)] = self._make()
        return self._kept[id(value)]
