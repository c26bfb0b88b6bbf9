"""A model on this machine, served by a child process that one user's kernels share."""

import hashlib
import importlib.util
import platform
from dataclasses import dataclass, replace
from pathlib import Path

from ...errors import AgentError

_CHAT = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% if message.role == 'assistant' %}OPENING{% endif %}{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\nOPENING{% endif %}"
)


@dataclass(frozen=True)
class Hosted:
    """A model on the hub that we can convert."""

    repository: str
    gigabytes: float
    quantisation: str = "Q8_0"
    word_splitter: str = "smollm"
    weight_files: tuple[str, ...] = ("model.safetensors",)
    reply_opening: str = ""

    @property
    def files(self) -> tuple[str, ...]:
        return ("config.json", "tokenizer.json", *self.weight_files)

    @property
    def chat_template(self) -> str:
        return _CHAT.replace("OPENING", self.reply_opening)


_SMOLLM3 = Hosted(
    "HuggingFaceTB/SmolLM3-3B",
    6.2,
    "Q4_0",
    "smaug-bpe",
    ("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"),
    reply_opening="<think>\n\n</think>\n",  # Thinking takes minutes on a CPU.
)
_SMOLLM2 = Hosted("HuggingFaceTB/SmolLM2-1.7B-Instruct", 3.4)
HOSTED = {
    _SMOLLM3.repository: _SMOLLM3,
    f"{_SMOLLM3.repository}:Q8_0": replace(_SMOLLM3, quantisation="Q8_0"),
    _SMOLLM2.repository: _SMOLLM2,
    f"{_SMOLLM2.repository}:Q4_0": replace(_SMOLLM2, quantisation="Q4_0"),
    "HuggingFaceTB/SmolLM2-360M-Instruct": Hosted("HuggingFaceTB/SmolLM2-360M-Instruct", 0.7),
    "HuggingFaceTB/SmolLM2-135M-Instruct": Hosted("HuggingFaceTB/SmolLM2-135M-Instruct", 0.3),
}
DEFAULT_SOURCE = _SMOLLM3.repository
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
    for source in HOSTED:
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
