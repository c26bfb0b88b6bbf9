"""What the checks have found in this step, and what they remember of earlier ones."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ...domain.findings import Finding

MAX_FINDINGS = 5
MAX_UNMENDED = 64
MAX_NAMES = 4

T = TypeVar("T")


@dataclass
class Seen:
    findings: list[Finding] = field(default_factory=list)
    sound: set[str] = field(default_factory=set)
    """Subjects of the operations done soundly, which mend earlier findings."""
    hints: list[str] = field(default_factory=list)
    """For the model alone. Unlike findings, they may hold values."""


class Ledger:
    """Its records are never changed in place, so a shallow copy is enough to go back to."""

    def __init__(self) -> None:
        self.seen = Seen()
        self.for_this_step: list[Any] = []
        self._shelves: dict[type, dict[Hashable, Any]] = {}
        self._unmended: dict[str, object] = {}

    def copy(self) -> "Ledger":
        other = Ledger()
        other._shelves = {kind: dict(shelf) for kind, shelf in self._shelves.items()}
        other._unmended = dict(self._unmended)
        return other

    def report(self, finding: Finding, attempt: object) -> None:
        """`attempt` describes the operation, for `mend` to recognise a later one by."""
        self.seen.sound.discard(finding.subject)
        if all(finding.subject != earlier.subject for earlier in self.seen.findings):
            self.seen.findings.append(finding)
            _put(self._unmended, finding.subject, attempt, MAX_UNMENDED)

    def mend(self, kind: type[T], is_redone: Callable[[T], bool]) -> None:
        for subject, attempt in list(self._unmended.items()):
            if isinstance(attempt, kind) and is_redone(attempt):
                del self._unmended[subject]
                self.seen.sound.add(subject)
                self.seen.findings[:] = [finding for finding in self.seen.findings if finding.subject != subject]

    def keep(self, key: Hashable, record: object, limit: int) -> None:
        _put(self._shelves.setdefault(type(record), {}), key, record, limit)

    def kept(self, kind: type[T]) -> dict[Hashable, T]:
        """Oldest first."""
        return self._shelves.get(kind, {})

    def end_step(self) -> None:
        del self.seen.findings[MAX_FINDINGS:]
        self.for_this_step.clear()


def _put(shelf: dict[Any, Any], key: Hashable, record: object, limit: int) -> None:
    shelf.pop(key, None)
    shelf[key] = record
    if len(shelf) > limit:
        del shelf[next(iter(shelf))]


def column_names(labels: Any) -> tuple[str, ...]:
    """Only text counts as a name: other labels, such as those of a row taken from a table, are often data."""
    return tuple(label for label in labels if isinstance(label, str))


def listed(names: tuple[str, ...], otherwise: str) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:MAX_NAMES])
    return (shown or otherwise) + (f" and {len(names) - MAX_NAMES} more" if len(names) > MAX_NAMES else "")
