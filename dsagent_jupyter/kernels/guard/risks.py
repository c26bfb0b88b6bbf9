"""What counts as risky, in plain words."""

import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from ...domain.text import one_line
from ...trust.secrets import redact

_SQL_NOISE = re.compile(r"--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'", re.DOTALL)
_CHANGES_ROWS = (
    r"insert\s+(?:or\s+\w+\s+|ignore\s+)?(?:into|overwrite)"
    r"|update\s+\S+(?:\s+\w+){0,2}\s+set|delete\s+from|merge\s+into"
)
_WRITING_SQL = re.compile(
    rf"(?:^|;)\s*(?:(?:with\b[^;]*?\b)?(?:{_CHANGES_ROWS})|replace\s+into|truncate\s+\w|(?:drop|alter)\s+\w|grant\s+\w|revoke\s+\w"
    r"|create\s+(?!(?:or\s+replace\s+)?(?:global\s+)?temp)\w|copy\s+\S+\s+from\b|select\b[^;]*?\binto\s+(?!temp|#|@)\w)",
    re.IGNORECASE,
)
_COPY_TO = re.compile(r"\bcopy\b.*?\bto\s+'([^']+)'", re.IGNORECASE | re.DOTALL)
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

    def __str__(self) -> str:
        return f"{self.verb} {self.target}".strip()


def of_command(command: object) -> Risk:
    words = command if isinstance(command, list | tuple) else [command]
    text = one_line(redact(" ".join(os.fsdecode(w) if isinstance(w, bytes) else str(w) for w in words), ()), 200)
    return Risk("changes installed packages:" if _INSTALLS.search(text) else "runs a shell command:", text)


def of_sql(sql: str) -> Risk | None:
    if _WRITING_SQL.search(_SQL_NOISE.sub(" ", sql[:100_000])):
        return Risk("writes to a database:", one_line(sql[:1000], 120))
    return None


def file_written_by(sql: str) -> str | None:
    found = _COPY_TO.search(sql[:100_000])
    return found[1] if found else None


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
