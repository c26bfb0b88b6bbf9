"""What counts as risky, in plain words."""

import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from ...domain.text import one_line
from ...trust.secrets import redact

_INSTALLS = re.compile(r"\b(pip3?|uv|conda|mamba|micromamba|apt|apt-get|npm)\b.*\b(install|add|uninstall|remove)\b")
_CACHE_FOLDERS = {
    "__pycache__",
    ".cache",
    "Caches",
    ".matplotlib",
    ".ipython",
    "scikit_learn_data",
    "dask-scratch-space",
}


@dataclass(frozen=True)
class Risk:
    verb: str
    target: str = ""
    file: str = ""
    """The one file that it is about."""

    @property
    def destroys_unseen(self) -> bool:
        return not self.file and not self.verb.startswith(("sends", "may send", "changes installed"))

    def __str__(self) -> str:
        return f"{self.verb} {self.target}".strip()


def of_command(command: object) -> Risk:
    words = command if isinstance(command, list | tuple) else [command]
    text = one_line(redact(" ".join(os.fsdecode(w) if isinstance(w, bytes) else str(w) for w in words), ()), 200)
    return Risk("changes installed packages:" if _INSTALLS.search(text) else "runs a shell command:", text)


def of_sql(sql: str) -> Risk:
    return Risk("writes to a database:", one_line(redact(sql[:1000], ()), 120))


def of_upload(address: str) -> Risk:
    parts = urlsplit(address)
    is_web = parts.scheme in ("http", "https", "")
    return Risk(
        "sends data to", (parts.hostname or "a server") if is_web else f"{parts.scheme}://{parts.hostname or ''}"
    )


def is_remote(path: str) -> bool:
    return bool(re.match(r"(?!file:|memory:)[a-z][\w+]+://", path))


def without_file_scheme(path: str) -> str:
    return re.sub(r"^file:(//)?(?=/)", "", path)


def is_scratch(path: str) -> bool:
    """A library's own cache or temporary file."""
    parts = path.split(os.sep)
    is_pool = any(part.startswith("joblib_memmapping_folder") for part in parts)
    return is_pool or bool(_CACHE_FOLDERS & set(parts[:-1])) or path.startswith(("/dev/", "/proc/"))


def shown_path(path: str) -> str:
    return path.removeprefix(os.getcwd() + os.sep)
