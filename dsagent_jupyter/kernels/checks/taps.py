"""Listens to library functions by exchanging their code for the length of a step.

The function objects stay the same. So a name imported at any time is covered, is the plain original afterwards, and
pickles as it always did, none of which holds for a wrapper put in the function's place.
"""

import inspect
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from threading import get_ident
from types import CodeType, FunctionType
from typing import Any

from .callers import is_analysts
from .ledger import Ledger

MAX_CALLS = 200
"""Of one function in one step. After that it runs untapped, so that a long loop is not slowed."""

_RELAY = """
def enclosing({cells}):
    def relay(*args, **kwargs):
        if False:
            [{cells}]
        tap = "the tap"
        call = tap.enter(args, kwargs)
        try:
            result = tap.original(*args, **kwargs)
        except BaseException as error:
            tap.abandon(call)
            error.__traceback__ = error.__traceback__.tb_next  # Leaves this frame out.
            raise
        tap.leave(call, result)
        return result
    return relay
"""
# `warnings` does not count frames with such a name, so a fixed `stacklevel` still points where it did.
_UNCOUNTED = "<analysis checks, passed over like importlib._bootstrap>"


@dataclass
class Call:
    tap: "Tap"
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: Any = None
    inner: list["Call"] = field(default_factory=list)
    """The first call of each function marked `is_inner` that the library made to carry this one out."""
    note: Any = None
    """What the tap's `when` returned."""

    @property
    def name(self) -> str:
        return self.tap.function.__name__

    @cached_property
    def given(self) -> dict[str, Any]:
        """The arguments by name, in the order of the signature, without defaults."""
        return self.tap.signature.bind(*self.args, **self.kwargs).arguments


Check = Callable[[Call, Ledger], None]
Condition = Callable[[Call], Any]
"""Runs before the call, which is only checked if the answer is true."""


class Tap:
    def __init__(
        self,
        taps: "Taps",
        function: FunctionType,
        check: Check | None,
        is_inner: bool,
        when: Condition | None,
    ) -> None:
        self.function, self.calls = function, 0
        self._taps, self._check, self._is_inner, self._when = taps, check, is_inner, when
        self._code = code = function.__code__
        self.original = FunctionType(
            code, function.__globals__, function.__name__, function.__defaults__, function.__closure__
        )
        for name in ("__kwdefaults__", "__qualname__", "__annotations__"):
            setattr(self.original, name, getattr(function, name))
        self._hides_signature = not hasattr(function, "__wrapped__")
        relay = _relay(len(code.co_freevars))
        # These two point a warning at the first frame outside their own files.
        counts_frames = function.__module__.startswith(("pandas", "polars"))
        self._relay = relay.replace(
            co_consts=tuple(self if constant == "the tap" else constant for constant in relay.co_consts),
            co_filename=code.co_filename if counts_frames else _UNCOUNTED,
            co_name=code.co_name,
            co_firstlineno=code.co_firstlineno,
        )

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    def attach(self) -> None:
        if self._hides_signature:
            self.function.__dict__["__wrapped__"] = self.original
        self.function.__code__ = self._relay

    def detach(self) -> None:
        self.function.__code__ = self._code
        if self._hides_signature:
            self.function.__dict__.pop("__wrapped__", None)

    def enter(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call | None:
        taps = self._taps
        if taps.thread != get_ident():
            return None
        if taps.running:
            taps.count_inner(self)
            is_wanted = self._is_inner and all(call.tap is not self for call in taps.running.inner)
            return Call(self, args, kwargs) if is_wanted else None
        with suppress(Exception):
            if self._check and is_analysts(sys._getframe(1).f_back):
                self.calls += 1
                if self.calls >= MAX_CALLS:
                    self.detach()
                call = Call(self, args, kwargs)
                call.note = self._when(call) if self._when else True
                taps.running = call if call.note else None
        return taps.running

    def leave(self, call: Call | None, result: Any) -> None:
        taps = self._taps
        if call is None or taps.running is None:
            return
        call.result = result
        if call is not taps.running:
            taps.running.inner.append(call)
            return
        try:
            if self._check and taps.ledger:
                numpy = sys.modules.get("numpy")
                with numpy.errstate(all="ignore") if numpy else nullcontext():
                    self._check(call, taps.ledger)
        except BaseException as error:
            # Polars' panics are no `Exception`. Whatever else is not, such as an interrupt, is meant for the step.
            if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
                raise
            taps.on_error(error)
        finally:
            taps.end_call()

    def abandon(self, call: Call | None) -> None:
        if call is not None and call is self._taps.running:
            self._taps.end_call()


class Taps:
    def __init__(self) -> None:
        self.thread: int | None = None
        self.ledger: Ledger | None = None
        self.running: Call | None = None
        """The analyst's call that is under way. All calls within it are the library's own."""
        self._taps: dict[FunctionType, Tap] = {}
        self._inner_calls: Counter[Tap] = Counter()

    def add(self, function: Any, check: Check | None, *, is_inner: bool = False, when: Condition | None = None) -> None:
        if isinstance(function, FunctionType) and function not in self._taps:
            tap = self._taps[function] = Tap(self, function, check, is_inner, when)
            if self.ledger:
                tap.attach()

    def attach(self, ledger: Ledger) -> None:
        self.ledger, self.thread = ledger, get_ident()
        self._inner_calls.clear()
        for tap in self._taps.values():
            tap.calls = 0
            tap.attach()

    def count_inner(self, tap: Tap) -> None:
        """A library's own loop runs untapped too, but only until the analyst's call is over."""
        self._inner_calls[tap] += 1
        if self._inner_calls[tap] == MAX_CALLS:
            tap.detach()

    def end_call(self) -> None:
        self.running = None
        for tap, calls in self._inner_calls.items():
            if calls >= MAX_CALLS > tap.calls:
                tap.attach()
        self._inner_calls.clear()

    def detach(self) -> None:
        self.thread = self.running = None
        for tap in self._taps.values():
            tap.detach()
        self.ledger = None

    def on_error(self, error: BaseException) -> None:
        """A check that fails has found nothing. Tests replace this to hear of it."""


@cache
def _relay(cells: int) -> CodeType:
    """A function only takes code with as many free variables as it has."""
    scope: dict[str, Any] = {}
    exec(_RELAY.format(cells=", ".join(f"cell{number}" for number in range(cells))), scope)
    code: CodeType = scope["enclosing"](*range(cells)).__code__
    return code


TAPS = Taps()
"""One for the process, as the libraries' functions are."""
