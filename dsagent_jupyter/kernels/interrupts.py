"""Decides where an interrupt may land.

During a turn, Stop is noted and raised only while we wait or run the user's code, so that the
conversation is never left half-written. The note also survives code that swallows the exception.
"""

import _thread
import signal
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from types import FrameType
from typing import Any, TypeVar

T = TypeVar("T")


class _State(threading.local):
    """Each thread's own, so that a run in the background is stopped apart from the cell in front."""

    stop_requested: bool = False
    may_raise: bool = False
    timed_out: bool = False
    timer_fired: bool = False
    """The next interrupt is from a thread of ours, not from the user."""


state = _State()


class RemoteStop:
    """Call it to stop the turn of the thread that it is attached to."""

    def __init__(self) -> None:
        self._flags: dict[str, Any] = {}
        self._lock = threading.Lock()

    def attach(self) -> None:
        with self._lock:
            vars(state).update(self._flags)
            self._flags = vars(state)

    def __call__(self) -> None:
        with self._lock:
            self._flags["stop_requested"] = True


@contextmanager
def deferred() -> Iterator[None]:
    """Hold interrupts back, except inside `allowed`."""
    was_allowed = state.may_raise
    state.stop_requested = state.may_raise = False
    try:
        with _handling(signal.SIGINT, _on_interrupt):
            yield
    finally:
        state.stop_requested, state.may_raise = False, was_allowed


def shielded(items: Generator[T, None, None]) -> Generator[T, None, None]:
    """`deferred`, for a stream that the user's program reads: between items, Ctrl-C is that program's own affair."""
    is_pending = False
    with closing(items):
        while True:
            if on_main_thread() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
                with deferred():
                    state.stop_requested |= is_pending
                    item = next(items, None)
                    is_pending = state.stop_requested
            else:
                item = next(items, None)
            if item is None:
                break
            yield item
    if is_pending:
        raise KeyboardInterrupt


@contextmanager
def allowed() -> Iterator[None]:
    was_allowed, state.may_raise = state.may_raise, True
    try:
        if state.stop_requested:
            raise KeyboardInterrupt
        yield
    finally:
        state.may_raise = was_allowed


@contextmanager
def whole_imports() -> Iterator[None]:
    """An interrupt waits for the end of an import of ours: a package that is cut short stays broken until a restart."""
    usual = signal.getsignal(signal.SIGINT)
    waiting: list[threading.Timer] = []

    def try_again() -> None:
        waiting.clear()
        stop_main_thread()

    def handle(number: int, frame: FrameType | None) -> None:
        if not _is_in_our_import(frame) and callable(usual):
            usual(number, frame)
        elif not waiting:
            waiting.append(timer := threading.Timer(0.02, try_again))
            timer.start()

    with _handling(signal.SIGINT, handle) if callable(usual) else nullcontext():
        try:
            yield
        finally:
            for timer in waiting[:]:
                timer.join()


def _is_in_our_import(frame: FrameType | None) -> bool:
    while frame and (caller := frame.f_back):
        is_import = frame.f_code.co_name in ("_find_and_load", "_handle_fromlist", "import_module")
        if is_import and caller.f_globals.get("__name__", "").startswith("dsagent_jupyter"):
            return True
        frame = caller
    return False


def hold() -> None:
    """The user's code is over, and IPython's own work after it must not be cut short."""
    state.may_raise = False


@contextmanager
def suspended() -> Iterator[None]:
    """A step waits for the user: its clock stops, and interrupts are held back again."""
    was_allowed, state.may_raise = state.may_raise, False
    clock = signal.setitimer(signal.ITIMER_REAL, 0) if hasattr(signal, "setitimer") and on_main_thread() else None
    try:
        yield
    finally:
        state.may_raise = was_allowed
        if clock:
            signal.setitimer(signal.ITIMER_REAL, *clock)


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Interrupt after `seconds`, and again each second in case the code catches it."""
    state.timed_out = False
    with ExitStack() as cleanup:
        if seconds and hasattr(signal, "setitimer") and on_main_thread():
            # Not a timer thread: that never gets the GIL during a runaway regular expression.
            cleanup.enter_context(_handling(signal.SIGALRM, _on_alarm))
            cleanup.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, seconds, 1)
        elif seconds:
            timer = threading.Timer(seconds, _on_timer, [vars(state)])
            cleanup.callback(timer.cancel)
            timer.start()
        yield


@contextmanager
def from_another_thread() -> Iterator[Callable[[], None]]:
    """Gives a function that interrupts the user's code without counting as Stop. For the main thread."""
    flags, has_fired = vars(state), False

    def interrupt() -> None:
        nonlocal has_fired
        if flags.get("may_raise"):
            flags["timer_fired"] = has_fired = True
            stop_main_thread()

    try:
        yield interrupt
    finally:
        if has_fired:
            state.timer_fired = False  # Another handler than ours may have taken it.


def stop_main_thread() -> None:
    if hasattr(signal, "pthread_kill"):  # This also ends a wait, as for worker processes.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        _thread.interrupt_main()


def _on_interrupt(*_: Any) -> None:
    if state.timer_fired:
        state.timer_fired = False
    else:
        state.stop_requested = True
    if state.may_raise:
        raise KeyboardInterrupt


def _on_alarm(*_: Any) -> None:
    if state.may_raise:
        state.timed_out = True
        raise KeyboardInterrupt


def _on_timer(flags: dict[str, Any]) -> None:
    flags.update(timed_out=True, timer_fired=True)
    _thread.interrupt_main()


def on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def _handling(number: int, handler: Callable[..., None]) -> Iterator[None]:
    if not on_main_thread():
        yield
        return
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)
