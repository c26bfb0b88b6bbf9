"""Keys from `%agent login`, and the providers that the user has agreed to. Both in one private file."""

import json
import os
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from ..errors import AgentError
from ..private_files import write_private
from ..trust.secrets import redact, secret_values
from .settings import home

FORMAT = 1
LONGEST_REMEMBERED = 4000


def variables() -> dict[str, str]:
    """The environment, with stored keys on top: logging in is how a user replaces a key that fails."""
    return {**os.environ, **_read()["keys"]}


def secrets(more: Mapping[str, str] | None = None) -> tuple[str, ...]:
    stored = {f"STORED_{name}": key for name, key in _read()["keys"].items()}
    environment = getattr(os.environ, "_data", os.environ)  # Decoding it takes longer than all the rest.
    return _secrets(tuple(environment.items()), tuple({**stored, **(more or {})}.items()))


@lru_cache(maxsize=4)
def _secrets(_environment: object, more: tuple[tuple[str, str], ...]) -> tuple[str, ...]:
    return secret_values({**os.environ, **dict(more)})


def redaction(more: Mapping[str, str] | None = None) -> Callable[[str], str]:
    return redaction_of(secrets(more))


@lru_cache(maxsize=2)
def redaction_of(secrets: tuple[str, ...]) -> Callable[[str], str]:
    """The same short texts come again and again: in a step's entry, its messages, its cell and the log."""
    afresh = partial(redact, secrets=secrets)
    remembered = lru_cache(maxsize=512)(afresh)
    return lambda text: remembered(text) if len(text) <= LONGEST_REMEMBERED else afresh(text)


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
    path = os.path.join(home(), "credentials.json")
    try:
        stored = json.loads(Path(path).read_bytes()) if os.path.exists(path) else {}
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
