"""The data files that lie in a working folder."""

import os
from pathlib import Path

from ..core.execution import DataFile

MOST_FILES = 30
MOST_FOLDERS = 200
_NOT_DATA = {"runs", "sessions", "notebooks", "logs", "__pycache__", "node_modules"}


def data_files(folder: Path) -> tuple[DataFile, ...]:
    paths: list[str] = []
    for _, (parent, folders, names) in zip(range(MOST_FOLDERS), os.walk(folder), strict=False):
        ours = _NOT_DATA if Path(parent) == folder else set()
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in ours)
        paths += [Path(parent, name).relative_to(folder).as_posix() for name in sorted(names) if name[0] != "."]
        if len(paths) >= MOST_FILES:
            break
    return tuple(DataFile(path) for path in paths[:MOST_FILES])
