"""Settings, resolved in one place: flag, `%agent set`, the conversation, environment, files."""

import json
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from jupyter_core import paths

from ..domain.approvals import HITLMode
from ..errors import AgentError
from ..models.providers import checked_url

CONFIG_FILE = "dsagent.json"
KEPT = ("model", "base_url", "hitl", "share")
KEPT_SOURCE = "this conversation"


@dataclass(frozen=True)
class Settings:
    model: str | None = None
    base_url: str | None = None
    hitl: HITLMode = HITLMode.NONE
    share: str = "samples"
    mcp_config: Path | None = None
    max_rounds: int = 30
    max_cost: float | None = None
    timeout: float | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    context_window: int | None = None
    effort: str = "auto"
    second_opinions: str = "auto"
    approve_with: str = "auto"
    sources: dict[str, str] = field(default_factory=dict, compare=False)
    """Where each value that is not a default came from."""


def _number(kind: type, least: float, wanted: str, optional: bool = True) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        if optional and text.lower() == "none":
            return None
        try:
            number = kind(text)
        except ValueError:
            raise ValueError(wanted) from None
        if not (least <= number <= 1e9 and math.isfinite(number)):
            raise ValueError(wanted)
        return number

    return parse


def _choice(*choices: str) -> Callable[[str], Any]:
    def parse(text: str) -> str:
        for choice in choices:
            if choice == text.lower().replace("-", "_"):
                return choice
        raise ValueError(f"one of {', '.join(choices)}")

    return parse


CHOICES = {
    "hitl": tuple(HITLMode),
    "share": ("samples", "schema"),
    "approve_with": ("auto", "input"),
    "effort": ("auto", "none", "low", "medium", "high"),
    "second_opinions": ("auto", "on", "off"),
}
PARSERS: dict[str, Callable[[str], Any]] = {
    "model": lambda text: None if text.lower() == "none" else text,
    "base_url": lambda text: None if text.lower() == "none" else checked_url(text, "base_url"),
    "mcp_config": lambda text: None if text.lower() == "none" else Path(text).expanduser(),
    "max_rounds": _number(int, 1, "a whole number above 0", optional=False),
    "max_cost": _number(float, 1e-9, "US dollars above 0, such as 0.50, or none"),
    "timeout": _number(float, 1e-3, "seconds above 0, or none"),
    "temperature": _number(float, 0, "a number from 0, or none"),
    "max_tokens": _number(int, 1, "a whole number above 0, or none"),
    "context_window": _number(int, 2048, "a whole number of tokens from 2048, or none"),
    **{name: _choice(*choices) for name, choices in CHOICES.items()},
}


def parse(name: str, value: Any, source: str = "") -> Any:
    where = f" in {source}" if source else ""
    if name not in PARSERS:
        if "key" in name.lower():
            raise AgentError(f"Keys are not settings{where}; remove it there, and run `%agent login`.")
        close = get_close_matches(name, PARSERS, n=1)
        remedy = f"did you mean `{close[0]}`?" if close else f"the settings are {', '.join(PARSERS)}."
        raise AgentError(f"There is no setting `{name}`{where}; {remedy}")
    try:
        if isinstance(value, list | dict | bool):
            raise ValueError("one text or number")
        return PARSERS[name](str(value).strip())
    except ValueError as wanted:
        raise AgentError(f"`{name}`{where} cannot be `{value}`; it takes {wanted}.") from None


def resolve(flags: Mapping[str, Any], chosen: Mapping[str, Any], kept: Mapping[str, Any] | None = None) -> Settings:
    layers: list[tuple[str, Mapping[str, Any]]] = [
        ("", {name: value for name, value in flags.items() if value is not None}),
        ("%agent set", chosen),
        (KEPT_SOURCE, kept or {}),
        *((v, {name: os.environ[v]}) for name in PARSERS if os.environ.get(v := f"DSAGENT_{name.upper()}")),
        *((str(path), _read(path)) for path in config_files() if path.is_file()),
    ]
    values: dict[str, Any] = {}
    sources: dict[str, str] = {}
    for source, layer in layers:
        for name, value in layer.items():
            if name not in values:
                values[name], sources[name] = parse(name, value, source), source
    if (path := values.get("mcp_config")) and not path.is_absolute():
        if sources["mcp_config"] not in ("", "%agent set"):
            # It would be looked for in whichever folder the notebook is, and folders get cloned from strangers.
            raise AgentError(f"`mcp_config` in {sources['mcp_config']} is a relative path; give the full one.")
        values["mcp_config"] = path.absolute()
    return Settings(**values, sources=sources)


def config_files() -> list[Path]:
    """Never the notebook's folder, nor an environment that may lie in it: folders get cloned from strangers."""
    return [Path(folder, CONFIG_FILE) for folder in (paths.jupyter_config_dir(), *paths.SYSTEM_CONFIG_PATH)]


def home() -> Path:
    return Path(os.environ.get("DSAGENT_HOME") or Path(paths.jupyter_data_dir(), "dsagent")).expanduser().absolute()


def _read(path: Path) -> dict[str, Any]:
    try:
        values = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise AgentError(f"{path} cannot be read as JSON ({error}); correct or remove it.") from None
    if not isinstance(values, dict):
        raise AgentError(f'{path} must hold one JSON object; write it like {{"model": "local"}}.')
    return values
