"""Keys from `%agent login`, and the providers that the user has agreed to. Both in one private file."""

import json
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ..errors import AgentError
from ..private_files import write_private
from ..trust.secrets import redact, secret_values
from .settings import home

FORMAT = 1


def variables() -> dict[str, str]:
    """The environment, with stored keys on top: logging in is how a user replaces a key that fails."""
    return {**os.environ, **_read()["keys"]}


def secrets(more: Mapping[str, str] | None = None) -> tuple[str, ...]:
    stored = {f"STORED_{name}": key for name, key in _read()["keys"].items()}
    return secret_values({**os.environ, **stored, **(more or {})})


def redaction(more: Mapping[str, str] | None = None) -> Callable[[str], str]:
    return partial(redact, secrets=secrets(more))


def save_key(variable: str, key: str) -> None:
    stored = _read()
    if key:
        stored["keys"][variable] = key
    else:
        stored["keys"].pop(variable, None)
    _write(stored)


def is_confirmed(provider: str) -> bool:
    return provider in _read()["confirmed"]


def confirm(provider: str) -> None:
    stored = _read()
    _write({**stored, "confirmed": sorted({*stored["confirmed"], provider})})


def _read() -> dict[str, Any]:
    path = home() / "credentials.json"
    try:
        stored = json.loads(path.read_bytes()) if path.exists() else {}
        return {"format": FORMAT, "keys": {}, "confirmed": [], **stored}
    except (OSError, ValueError, TypeError) as error:
        raise AgentError(f"{path} cannot be read ({error}); remove it and run `%agent login` again.") from None


def _write(stored: dict[str, Any]) -> None:
    try:
        write_private(home() / "credentials.json", json.dumps(stored))
    except OSError as error:
        raise AgentError(
            f"Cannot write to {home()} ({error.strerror}); set DSAGENT_HOME to a folder of yours."
        ) from None
