"""Chooses the worked examples that come before a typed request. A small model copies far better than it obeys."""

import re
import tomllib
from functools import cache
from importlib.resources import files

from ...core.messages import Message
from ...core.text import fenced

MOST_CHOSEN = 2


def examples_for(request: str) -> tuple[Message, ...]:
    always = [example for example in _examples() if "when" not in example]
    chosen = [example for example in _examples() if "when" in example and re.search(example["when"], request, re.I)]
    return tuple(
        message
        for example in [*always, *reversed(chosen[:MOST_CHOSEN])]
        for message in (
            question(f"df has the columns {example['columns']}", example["request"], example["variables"]),
            Message("assistant", fenced(example["code"])),
        )
    )


def question(tables: str, request: str, variables: str) -> Message:
    return Message("user", note=f"{tables}\n{request}\nSet the variables: {variables}".strip())


@cache
def _examples() -> list[dict[str, str]]:
    return list(tomllib.loads(files(__package__).joinpath("examples.toml").read_text("utf-8"))["example"])
