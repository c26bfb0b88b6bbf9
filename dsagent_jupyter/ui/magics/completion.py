"""Tab completion for both magics."""

import re
from collections.abc import Iterable
from pathlib import Path

from ...models.providers import PROVIDERS
from ...runtime import settings
from ...runtime.surroundings.project import Project
from .arguments import FLAGS
from .commands import COMMANDS, LOGINS

_MODELS = [name if name == "local" else f"{name}/{provider.default_model}" for name, provider in PROVIDERS.items()]


def complete(before_cursor: str, variables: Iterable[str], next_count: int = 1) -> tuple[str, list[str]] | None:
    """The fragment at the cursor and what it may become; None where the text is not ours."""
    line = before_cursor.rpartition("\n")[2]
    *words, fragment = re.split(r"\s+", line.lstrip())
    if words[:1] == ["%%agent"]:
        options = _after_flag(words[-1], variables)
    elif words[:1] == ["%agent"]:
        options = _after_command(words[1:])
    elif before_cursor.lstrip().startswith("%%agent") and (mention := re.search(r'@("[^"]*|[^\s@]*)$', line)):
        fragment, options = mention[1], _mentions(mention[1], variables, next_count)
    else:
        return None
    return fragment, [str(option) for option in options if option.startswith(fragment)]


def _mentions(fragment: str, variables: Iterable[str], next_count: int) -> Iterable[str]:
    if fragment.startswith("["):
        return (f"[{count}]" for count in range(next_count - 1, max(0, next_count - 200), -1))
    paths = Project(Path()).paths(fragment.removeprefix('"'))
    if fragment.startswith('"'):
        return ('"' + path + '"' * (not path.endswith("/")) for path in paths)
    return [*variables, *paths]


def _after_flag(word: str, variables: Iterable[str]) -> Iterable[str]:
    if word == "--out":
        return variables
    return _values(word[2:]) if word in ("--model", "--hitl") else FLAGS


def _after_command(words: list[str]) -> Iterable[str]:
    match words:
        case []:
            return COMMANDS
        case ["set"]:
            return settings.PARSERS
        case ["set", name]:
            return _values(name)
        case ["login"]:
            return LOGINS
        case ["forget"]:
            return ("--all",)
    return ()


def _values(setting: str) -> Iterable[str]:
    return _MODELS if setting == "model" else settings.CHOICES.get(setting, ())
