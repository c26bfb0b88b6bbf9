"""A classic mistake of analysis, noticed while a step ran."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    kind: Literal["join", "missing", "leakage", "filter"]
    text: str
    """One sentence with what happened. It may hold counts and column names, but no value from the data."""
    subject: str
    """Equal for every attempt at the same operation, so that a later, sound one mends this finding."""

    def __str__(self) -> str:
        return f"{self.kind}: {self.text}"


def after_step(earlier: Iterable[Finding], found: Collection[Finding], sound: Collection[str]) -> tuple[Finding, ...]:
    """The findings that stand once a step has succeeded."""
    settled = {*sound, *(finding.subject for finding in found)}
    return (*(finding for finding in earlier if finding.subject not in settled), *found)
