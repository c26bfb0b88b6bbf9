"""A model on this machine, served by a child process that one user's kernels share."""

import hashlib
import importlib.util
import platform
from dataclasses import dataclass
from pathlib import Path

from ...errors import AgentError

DEFAULT_SOURCE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
SMALL_SOURCES = (DEFAULT_SOURCE, "HuggingFaceTB/SmolLM2-360M-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct")
WINDOW = 8192
INSTALL_HINT = 'install the `local` extra (`pip install ".[local]"` in your copy of dsagent-jupyter)'


@dataclass(frozen=True)
class ServerFiles:
    stem: Path

    @classmethod
    def of(cls, home: Path, source: str) -> "ServerFiles":
        # A home folder can be shared between machines; a loopback address cannot.
        name = hashlib.sha256(f"{platform.node()} {source}".encode()).hexdigest()[:16]
        return cls(home / "local" / name)

    @property
    def address(self) -> Path:
        return self.stem.with_suffix(".json")

    @property
    def alive(self) -> Path:
        return self.stem.with_suffix(".alive")

    @property
    def starting(self) -> Path:
        return self.stem.with_suffix(".starting")

    @property
    def log(self) -> Path:
        return self.stem.with_suffix(".log")


def is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("xllamacpp", "gguf", "huggingface_hub", "filelock"))


def source_of(name: str) -> str:
    """What follows `local/`, as an absolute path, a hub file or a repository that we can convert."""
    if not name:
        return DEFAULT_SOURCE
    for source in SMALL_SOURCES:
        if name.lower() in (source.lower(), source.lower().split("/")[1]):
            return source
    path = Path(name).expanduser()
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise AgentError(f"{name} is not a GGUF file; name a model in that format, or use `local` alone.")
        return str(path.resolve())
    if name.lower().endswith(".gguf") and name.count("/") >= 2 and name[0] not in "/~.":
        return name
    raise AgentError(
        f"There is no file {name}; use `local`, `local/<path>.gguf` or `local/<owner>/<repo>/<file>.gguf`."
    )
