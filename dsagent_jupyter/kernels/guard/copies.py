"""Files as they were before a step changed them, and the copies that let them come back."""

import itertools
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from ..step import FOLDER_VARIABLE

MOST_COPIED = 256_000_000
_BLOCK = 4096
Stamp = tuple[str, int, int] | None
"""Kind, size and time of writing; None where there is nothing."""
FOLDER: Stamp = ("folder", 0, 0)


def stamp(path: str) -> Stamp:
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return None
    if stat.S_ISDIR(status.st_mode):
        return FOLDER
    is_file = stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)
    return ("file" if is_file else "device", status.st_size, status.st_mtime_ns)


def tree(path: str) -> Iterator[str]:
    """The path and all below it, without following links."""
    yield path
    for parent, folders, names in os.walk(path) if stamp(path) == FOLDER else ():
        yield from (os.path.join(parent, name) for name in (*folders, *names))


@dataclass
class Former:
    stamp: Stamp
    mode: int = 0o777
    copy: str = ""

    @property
    def is_kept(self) -> bool:
        return self.stamp in (None, FOLDER) or bool(self.copy)

    def put_back(self, path: str) -> None:
        now = stamp(path)
        if now == FOLDER:
            os.rmdir(path)
        elif now and (not self.copy or os.path.islink(path) or os.path.islink(self.copy)):
            os.remove(path)
        if self.stamp:
            os.makedirs(os.path.dirname(path), exist_ok=True)
        if self.stamp == FOLDER:
            os.mkdir(path, self.mode | stat.S_IRWXU)
        elif self.copy:
            shutil.copy2(self.copy, path, follow_symlinks=False)


class Copies:
    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._names = itertools.count()
        self._used = 0

    def has_room_for(self, size: int, when_empty: bool = False) -> bool:
        return size + _BLOCK + (0 if when_empty else self._used) <= MOST_COPIED

    def keep(self, path: str, at_any_size: bool = False, is_going: bool = False) -> Former:
        former = Former(found := stamp(path))
        with suppress(OSError):
            if found == FOLDER:
                former.mode = stat.S_IMODE(os.stat(path).st_mode)
            elif found and found[0] == "file" and (at_any_size or self.has_room_for(found[1])):
                former.copy = self._copy(path, is_going)
                self._used += found[1] + _BLOCK
        return former

    def drop(self, former: Former) -> None:
        if former.copy and former.stamp:
            with suppress(OSError):
                os.remove(former.copy)
            former.copy, self._used = "", self._used - former.stamp[1] - _BLOCK

    def _copy(self, path: str, is_going: bool) -> str:
        if not (self._folder and os.path.isdir(self._folder.name)):
            self._folder = tempfile.TemporaryDirectory(prefix="dsagent", dir=os.environ.get(FOLDER_VARIABLE))
        copy = os.path.join(self._folder.name, str(next(self._names)))
        if is_going:
            with suppress(OSError, NotImplementedError):
                os.link(path, copy, follow_symlinks=False)
                return copy
        try:
            return shutil.copy2(path, copy, follow_symlinks=False)
        except BaseException:
            with suppress(OSError):
                os.remove(copy)
            raise
