"""Files that only their owner can read."""

import os
import tempfile
from pathlib import Path


def private_folder(path: Path) -> Path:
    if not path.parent.exists():
        private_folder(path.parent)
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def write_private(path: Path, text: str) -> None:
    """Replace the file in one move, so that no reader sees half of it."""
    descriptor, draft = tempfile.mkstemp(dir=private_folder(path.parent), prefix=path.name)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
