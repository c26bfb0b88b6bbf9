"""How long to wait before a request is tried again, and the countdown."""

import math
import re
import time
from asyncio import sleep
from collections.abc import Iterable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from ..domain.events import Event, EventType
from .wire import Emit

LONGEST_WAIT = 120
"""Seconds for one request, in all."""
MOST_STATED_WAITS = 10
LIMIT_FACTOR = 20
"""A limit that names no time is probably by the minute, so the usual pauses are stretched past one."""

_IN_BODY = re.compile(
    r"(?:retryDelay\W+|(?:retry|try again) (?:after|in) )((?:\d+(?:\.\d+)? ?(?:ms|milliseconds?|h|m|s)[a-z]* ?)+)", re.I
)
_AMOUNT = re.compile(r"([\d.]+) ?(ms|milli|h|m|s)", re.IGNORECASE)
_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}


def stated_wait(headers: Mapping[str, str], body: str) -> float | None:
    """Seconds. The names in `headers` are in lower case."""
    waits: list[float] = []
    for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            waits.append(float(headers[name]) * scale)
    with suppress(KeyError, ValueError, OverflowError):
        waits.append(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    # Gemini's `retryDelay` is rounded down, and its message is not.
    if in_body := [_duration(text) for text in _IN_BODY.findall(body)]:
        waits.append(max(in_body))
    with suppress(KeyError, ValueError):
        if (reset := float(headers["x-ratelimit-reset"])) > 1e12:  # OpenRouter's, in milliseconds since 1970.
            waits.append(reset / 1000 - time.time())
    return next((max(0.0, wait) for wait in waits if math.isfinite(wait)), None)


def _duration(text: str) -> float:
    return sum(float(amount) * _SECONDS[unit.lower()] for amount, unit in _AMOUNT.findall(text))


class Patience:
    """What is left of one request's tries."""

    def __init__(self, pauses: Iterable[float]) -> None:
        self._pauses = iter(pauses)
        self._stated_waits = 0
        self._waited = 0.0

    def next_pause(self, stated: float | None, is_limit: bool) -> float | None:
        """None if it is time to give up."""
        if stated and self._stated_waits < MOST_STATED_WAITS:
            self._stated_waits += 1
            pause = stated
        elif stated or (usual := next(self._pauses, None)) is None:
            return None
        else:
            pause = usual * (LIMIT_FACTOR if is_limit and stated is None else 1)
        self._waited += pause
        return pause if self._waited <= LONGEST_WAIT else None


async def count_down(cause: str, seconds: float, emit: Emit) -> None:
    while seconds >= 1:
        emit(Event(EventType.PROGRESS, f"{cause}. Trying again in {int(seconds)} s"))
        await sleep(1)
        seconds -= 1
    emit(Event(EventType.PROGRESS, f"{cause}. Trying again"))
    await sleep(seconds)
