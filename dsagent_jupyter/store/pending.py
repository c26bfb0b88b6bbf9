"""Changes that wait beside the database. They outlast a step that kills the kernel, and need no wait for the disk."""

import json
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..private_files import private_folder


class RowChange(NamedTuple):
    list: str
    position: int
    key: str | None
    body: str | None
    """None if the list now ends before this position."""


class Pending:
    """Those since one revision of one conversation."""

    def __init__(self, database: Path, conversation: str, revision: int) -> None:
        self._path = _folder(database) / f"{conversation}-{revision}"

    def add(self, changes: Sequence[RowChange]) -> None:
        if not os.path.exists(self._path):
            private_folder(self._path.parent)
        with open(self._path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(f"{json.dumps(changes)}\n".encode())

    def read(self) -> list[RowChange]:
        """Up to a line that a crash has cut."""
        changes: list[RowChange] = []
        with suppress(FileNotFoundError, ValueError), self._path.open("rb") as file:
            for line in file:
                changes += [RowChange(*change) for change in json.loads(line)]
        return changes

    def drop(self) -> None:
        with suppress(OSError):
            self._path.unlink()


def drop_all(database: Path) -> None:
    shutil.rmtree(_folder(database), ignore_errors=True)


def _folder(database: Path) -> Path:
    return database.with_name(f"{database.name}-pending")
