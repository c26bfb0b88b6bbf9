"""Which files of a working folder are ours to remove."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..kernels.guard.copies import FOLDER, Stamp, stamp, tree
from .context import PathLike


class OwnFiles:
    """Uploads, notebooks and what steps wrote, each until somebody else changes it."""

    def __init__(self, folder: Path) -> None:
        self._folder = os.path.realpath(folder)
        self._as_left: dict[str, Stamp] = {}

    def add(self, paths: Iterable[PathLike]) -> None:
        for path in map(_place, paths):
            while path.startswith(self._folder + os.sep):
                self._as_left[path] = stamp(path)
                path = os.path.dirname(path)

    def renew(self, paths: Iterable[PathLike]) -> None:
        """A step has written these. Somebody else's file does not become ours by that."""
        self.add(path for path in paths if _place(path) in self._as_left)

    def is_foreign(self, path: PathLike) -> bool:
        return stamp(place := _place(path)) not in (None, self._as_left.get(place))

    def remove(self) -> None:
        """A folder goes only if that leaves it empty."""
        for path in sorted(tree(self._folder), reverse=True):
            with suppress(OSError):
                if os.path.basename(path) == "__pycache__" and stamp(path) == FOLDER:
                    shutil.rmtree(path)
                elif path == self._folder or not self.is_foreign(path):
                    (os.rmdir if stamp(path) == FOLDER else os.remove)(path)


def _place(path: PathLike) -> str:
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)
