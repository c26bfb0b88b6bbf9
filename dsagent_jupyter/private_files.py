"""Files that are written whole, and folders that only their owner can read."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from threading import Thread


def private_folder(path: Path) -> Path:
    if not path.parent.exists():
        private_folder(path.parent)
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def write_private(path: Path, text: str) -> None:
    private_folder(path.parent)
    write_atomically(path, text, 0o600)


def write_atomically(path: Path, text: str, mode: int = 0o666, after: int = 0) -> None:
    """Replace the file, or all but its first `after` bytes, in one move, so that no reader sees half of it."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if after:
                with path.open("rb") as old:
                    file.write(old.read(after))
            file.write(text.encode())
        with _freed_later(path) if after and os.name == "posix" else nullcontext():
            os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _freed_later(path: Path) -> Iterator[None]:
    """Freeing a replaced file takes longer than copying it, and falls to whoever closes it last."""
    old = path.open("rb")
    try:
        yield
    finally:
        with suppress(RuntimeError):  # No thread starts while the interpreter exits.
            Thread(target=old.close, name="dsagent-close").start()
