"""What is known about a data file, and its short form for people and models."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...domain.text import counted, encodable, one_line

CARD_LENGTH = 1500


@dataclass(frozen=True)
class Remark:
    """One sentence. Its example is the only part that may quote the file's values."""

    subject: str
    rest: str = ""
    example: str | None = None
    room: int = 40

    def text(self, values: bool = True) -> str:
        example = f" ({quoted(self.example, self.room)})" if values and self.example is not None else ""
        return f"{self.subject}{example} {self.rest}".rstrip() + "."


@dataclass(frozen=True)
class FileCard:
    path: str
    summary: str
    load_code: str
    columns: tuple[tuple[str, str], ...]
    is_partial: bool
    first_row: tuple[str, ...] = ()
    changes: tuple[Remark, ...] = ()
    doubts: tuple[Remark, ...] = ()
    may_lack_header: bool = False
    """Then its column names may be the values of its first row."""

    @property
    def notes(self) -> tuple[str, ...]:
        """What the load code drops or converts."""
        return tuple(remark.text() for remark in self.changes)

    @property
    def ambiguities(self) -> tuple[str, ...]:
        """What has more than one reading, and is therefore left as it is."""
        return tuple(remark.text() for remark in self.doubts)

    def text(self, values: bool = True) -> str:
        """The card. With `values=False` it names columns and sheets but quotes no cell."""
        lines = [f"{one_line(self.path, 120)}: {self.summary}"]
        if self.may_lack_header and not values:
            kinds = _fit([one_line(kind, 30) for _, kind in self.columns], 900, ", ", "other column")
            return encodable(f"{lines[0]}\nIts first row may be data, so refer to columns by position: {kinds}")
        doubts = _fit([f"Ambiguous: {remark.text(values)}" for remark in self.doubts], 450, "\n", "other doubt")
        notes = _fit([f"Note: {remark.text(values)}" for remark in self.changes], 900 - len(doubts), "\n", "other note")
        room = CARD_LENGTH - len(lines[0]) - len(doubts) - len(notes) - 20
        names = [f"{quoted(name, 80)} {one_line(kind, 30)}" for name, kind in self.columns]
        lines.append("Columns: " + _fit(names, room, ", ", "other column"))
        room -= len(lines[-1])
        if values and self.first_row and room > 80:
            lines.append("First row: " + _fit(self.first_row, min(room, 300), ", ", "other value"))
        return encodable("\n".join(filter(None, [*lines, doubts, notes])))

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return self.text()


def quoted(value: object, limit: int = 40) -> str:
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 2] + "…" + text[-1]


def listed(names: Iterable[object], room: int = 120) -> str:
    return _fit([quoted(name) for name in names], room, ", ", "other")


def _fit(items: Sequence[str], room: int, separator: str, noun: str) -> str:
    """As many of the first items as there is room for, and the number of the others."""
    if len(whole := separator.join(items)) <= room:
        return whole
    room -= len(f"and {counted(len(items), noun)}")
    kept = []
    for item in items:
        room -= len(item) + len(separator)
        if room < 0:
            break
        kept.append(item)
    return separator.join([*kept, f"and {counted(len(items) - len(kept), noun)}"])
