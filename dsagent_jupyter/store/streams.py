"""An agent's one stream of messages, each kept as JSON."""

from dataclasses import dataclass
from pathlib import Path

from .database import transaction

_NEWEST = "SELECT id, body FROM stream_messages WHERE stream = ? ORDER BY id DESC LIMIT ?"


@dataclass(frozen=True)
class Stream:
    path: Path
    name: str

    def append(self, bodies: list[str]) -> None:
        """All of them, next to each other, or none."""
        with transaction(self.path.parent, True, self.path.name) as database:
            rows = [(self.name, body) for body in bodies]
            database.executemany("INSERT INTO stream_messages (stream, body) VALUES (?, ?)", rows)

    def last(self, count: int) -> list[str]:
        with transaction(self.path.parent, False, self.path.name) as database:
            return [row["body"] for row in database.execute(_NEWEST, (self.name, count))][::-1]

    def count(self) -> int:
        with transaction(self.path.parent, False, self.path.name) as database:
            counted = database.execute("SELECT count(*) FROM stream_messages WHERE stream = ?", (self.name,))
            return int(counted.fetchone()[0])

    def pop(self) -> str | None:
        with transaction(self.path.parent, True, self.path.name) as database:
            if row := database.execute(_NEWEST, (self.name, 1)).fetchone():
                database.execute("DELETE FROM stream_messages WHERE id = ?", (row["id"],))
            return row["body"] if row else None

    def clear(self) -> None:
        with transaction(self.path.parent, True, self.path.name) as database:
            database.execute("DELETE FROM stream_messages WHERE stream = ?", (self.name,))
