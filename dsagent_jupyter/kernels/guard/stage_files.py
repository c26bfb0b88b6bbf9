"""The files that a workflow's stage has made or changed, kept so that review can take the stage back."""

import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress

from .risks import shown_path

MOST_COPIED = 256_000_000


class StageFiles:
    def __init__(self) -> None:
        self._before: dict[str, str | None] = {}
        """A copy of each file as it was; None if there was none."""
        self._copies: tempfile.TemporaryDirectory[str] | None = None
        self._room = MOST_COPIED
        self._lost_one = False
        self._folder = os.getcwd()
        self._listed = self._listing()

    def about_to_change(self, path: str, is_removal: bool = False) -> None:
        if path in self._before:
            return
        if not os.path.lexists(path):
            self._before[path] = None
        elif not self._copy(path):
            self._lost_one |= is_removal

    def take_back(self, is_ours: Callable[[str], bool]) -> tuple[list[str], list[str]]:
        """The paths that went back, and the new ones that stay. What somebody else has changed since is left."""
        restored = []
        for path, copy in reversed(self._before.items()):
            with suppress(OSError):
                if os.path.lexists(path) and not is_ours(path):
                    continue
                if copy:
                    shutil.copy2(copy, path)
                elif self._lost_one:
                    continue  # It may be the only copy of what was removed.
                else:
                    (os.rmdir if os.path.isdir(path) else os.remove)(path)
                restored.append(path)
        if self._copies:
            self._copies.cleanup()
        return restored, [
            shown_path(os.path.join(self._folder, name)) for name in sorted(self._listing() - self._listed)
        ]

    def _copy(self, path: str) -> bool:
        with suppress(OSError):
            if os.path.isfile(path) and not os.path.islink(path) and os.path.getsize(path) <= self._room:
                self._copies = self._copies or tempfile.TemporaryDirectory(prefix="dsagent")
                self._before[path] = shutil.copy2(path, os.path.join(self._copies.name, str(len(self._before))))
                self._room -= os.path.getsize(path)
                return True
        return False

    def _listing(self) -> set[str]:
        """Native code writes unseen, but its files can at least be named."""
        with suppress(OSError):
            return {name for name in os.listdir(self._folder) if name[0] != "." and name != "__pycache__"}
        return set()
