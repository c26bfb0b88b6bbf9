"""Cancels the query that a stopped step is waiting for.

Python handles a signal only between its own instructions, and some drivers wait for the database in C. A thread hears
of the signal through the wake-up descriptor instead, and cancels the query, which ends that wait.
"""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from types import FrameType
from typing import Any

from ..data.lineage import lineage
from . import interrupts

GRACE = 0.1
"""The seconds in which a step that can take the interrupt by itself does so."""
_STOPS = {signal.SIGINT, getattr(signal, "SIGALRM", signal.SIGINT)}
# psycopg 3 and DuckDB notice an interrupt and cancel by themselves.
_CANCELS: dict[str, Callable[[Any], object]] = {
    "psycopg2.connection": lambda connection: connection.cancel(),
    "psycopg2.cursor": lambda cursor: cursor.connection.cancel(),
    "sqlite3.Connection": lambda connection: connection.interrupt(),
    "sqlite3.Cursor": lambda cursor: cursor.connection.interrupt(),
    "pyodbc.Cursor": lambda cursor: cursor.cancel(),
}


@contextmanager
def cancelled_on_stop() -> Iterator[None]:
    if not interrupts.on_main_thread():
        yield
        return
    listener = _listener(os.getpid())
    listener.step_is_over = is_over = threading.Event()
    listener.displaced = displaced = signal.set_wakeup_fd(listener.descriptor, warn_on_full_buffer=False)
    try:
        yield
    finally:
        is_over.set()
        if (current := signal.set_wakeup_fd(displaced)) != listener.descriptor:
            signal.set_wakeup_fd(current)  # The step has set one of its own.


class _Listener:
    def __init__(self) -> None:
        self._heard, self._told = socket.socketpair()
        self._told.setblocking(False)
        self.descriptor = self._told.fileno()
        self.displaced = -1
        self.step_is_over = threading.Event()
        threading.Thread(target=self._listen, name="dsagent-queries", daemon=True).start()

    def _listen(self) -> None:
        while numbers := self._heard.recv(64):
            if self.displaced not in (-1, self.descriptor):
                with suppress(OSError):
                    os.write(self.displaced, numbers)  # An event loop is listening for them too.
            place = _place_of_main_thread()
            is_stuck = not (_STOPS.isdisjoint(numbers) or self.step_is_over.wait(GRACE))
            if is_stuck and place and place == _place_of_main_thread():
                _cancel_in(place[0])
            del place


@cache
def _listener(process: int) -> _Listener:
    return _Listener()


def _place_of_main_thread() -> tuple[FrameType, int] | None:
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    return (frame, frame.f_lasti) if frame else None


def _cancel_in(frame: FrameType) -> None:
    """Only through what the waiting code names, so that the queries of the user's other threads go on."""
    for value in _named_by(frame):
        if cancel := next((_CANCELS[name] for name in lineage(type(value)) if name in _CANCELS), None):
            with suppress(Exception):  # It may be closed.
                cancel(value)


def _named_by(frame: FrameType) -> list[Any]:
    code, scope = frame.f_code, {**frame.f_globals, **frame.f_locals}
    values = [scope[name] for name in (*code.co_varnames, *code.co_freevars, *code.co_names) if name in scope]
    for value in list(values):  # As in `self.cursor`.
        with suppress(AttributeError):
            held = object.__getattribute__(value, "__dict__")
            values += [held[name] for name in code.co_names if name in held]
    return values
