"""Chooses the worked examples that come before a request. A small model copies far better than it obeys."""

import re
import tomllib
from functools import cache
from importlib.resources import files

from ...core.messages import Message
from ...core.text import fenced

MOST_CHOSEN = 2
_DRAWS = re.compile(r"plot|chart|graph|histogram|heat.?map|draw|visuali", re.I)


def examples_for(request: str) -> tuple[Message, ...]:
    """For a request with an output type."""
    always = [example for example in _examples() if "when" not in example]
    return tuple(
        message
        for example in [*always, *reversed(_chosen(request)[:MOST_CHOSEN])]
        for message in (
            question(f"df has the columns {example['columns']}", example["request"], example["variables"]),
            Message("assistant", fenced(example["code"])),
        )
    )


def printing_example(request: str) -> tuple[Message, ...]:
    """For a request that is answered in words, if it names a method."""
    example = next((example for example in _chosen(request) if "typed_only" not in example), None)
    if example is None or _DRAWS.search(request):
        return ()
    names = re.sub(r" \(.*?\)", "", example["variables"]).split(", ")
    code = "\n".join([example["code"], *(f"print('{name}:', {name})" for name in names)])
    asked = Message("user", note=f"df has the columns {example['columns']}\n{example['request']}")
    return asked, Message("assistant", fenced(code))


def _chosen(request: str) -> list[dict[str, str]]:
    return [example for example in _examples() if "when" in example and re.search(example["when"], request, re.I)]


def question(tables: str, request: str, variables: str) -> Message:
    return Message("user", note=f"{tables}\n{request}\nSet the variables: {variables}".strip())


@cache
def _examples() -> list[dict[str, str]]:
    return list(tomllib.loads(files(__package__).joinpath("examples.toml").read_text("utf-8"))["example"])
