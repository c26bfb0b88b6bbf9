"""Files that a program hands to the agent, and files that a run leaves behind."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from ..data.files.suffixes import DATA_SUFFIXES
from ..errors import AgentError
from .own_files import OwnFiles

Upload = tuple[str, bytes | bytearray | str | os.PathLike[str]]
Stamps = dict[str, tuple[int, int]]


@dataclass(frozen=True)
class FileInfo:
    name: str
    path: str
    size_kb: float


class Uploads:
    def __init__(self, folder: Path, own: OwnFiles) -> None:
        self.folder = folder
        self._own = own
        self._as_saved: dict[Path, int] = {}

    def save(self, files: Iterable[Upload]) -> list[FileInfo]:
        """All are checked before the first is written."""
        contents: dict[Path, bytes] = {}
        try:
            for upload in files if isinstance(files, Iterable) else [files]:
                if not (isinstance(upload, tuple | list) and len(upload) == 2):
                    raise AgentError('`files` is a list of pairs; write it like [("data.csv", content)].')
                path, content = self._place(str(upload[0])), _as_bytes(*upload)
                if contents.setdefault(path, content) != content:
                    raise AgentError(f"Two different files are named {upload[0]!r}; rename one.")
                if (
                    path.exists()
                    and self._as_saved.get(path) != path.stat().st_mtime_ns
                    and path.read_bytes() != content
                ):
                    raise AgentError(f"{path} exists and holds something else; rename the upload, or remove that file.")
            for path, content in contents.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                was_foreign = self._own.is_foreign(path)
                path.write_bytes(content)
                self._own.add([] if was_foreign else [path])
                self._as_saved[path] = path.stat().st_mtime_ns
        except OSError as error:
            raise AgentError(
                f"{error.filename} cannot be used ({error.strerror}); check its name and your free space."
            ) from None
        folder = self.folder.resolve()
        return [FileInfo(p.relative_to(folder).as_posix(), str(p), len(data) / 1024) for p, data in contents.items()]

    def _place(self, name: str) -> Path:
        written = PureWindowsPath(name)  # It knows both kinds of separator, and drives.
        is_plain = (
            written.parts and not written.anchor and "\0" not in name and not any(p[0] == "." for p in written.parts)
        )
        if is_plain and (path := self.folder.joinpath(*written.parts).resolve()).is_relative_to(self.folder.resolve()):
            return path
        raise AgentError(f"{name!r} is not a visible file's name inside the working folder; name it like 'data.csv'.")


def _as_bytes(name: object, content: Any) -> bytes:
    if isinstance(content, os.PathLike):
        return Path(content).expanduser().read_bytes()
    if (
        isinstance(content, str)
        and "\n" not in content
        and (os.path.isfile(content) or content.lower().endswith(DATA_SUFFIXES))
    ):
        raise AgentError(f"The content of {name!r} is the name of a file; pass it as a `Path`, or pass its bytes.")
    if isinstance(content, str):
        return content.encode("utf-8", "replace")
    if isinstance(content, bytes | bytearray | memoryview):
        return bytes(content)
    raise AgentError(f"The content of {name!r} is a {type(content).__name__}; pass bytes, text or a `Path`.")


def stamps(folder: Path) -> Stamps:
    """Of every visible file, to tell afterwards which a run has written."""
    found: Stamps = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name != "__pycache__"]
        for path in (Path(parent, name) for name in names if name[0] != "."):
            if path.is_file():
                found[path.relative_to(folder).as_posix()] = (path.stat().st_mtime_ns, path.stat().st_size)
    return found
