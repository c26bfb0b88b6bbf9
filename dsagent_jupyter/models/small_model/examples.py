"""Chooses the worked examples that come before a request. A small model copies far better than it obeys."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from ...domain.messages import Message
from ...domain.text import fenced

MOST_CHOSEN = 2
EVERYDAY_COLUMNS = "city, driver, year, km, fee, paid ('yes', 'no')"
REFERS_BACK = re.compile(
    r"^\W*(and|now|then|what about|how about)\b|\b(same|also|too|further|instead|those|them)\b", re.I
)
_HAS_MORE_TO_DO = re.compile(r"\b(join|merge|combine|save|add|create|drop|remove|clean|convert)\b", re.I)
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
    """For a request that is answered in words: of the method that it names, or else of its kind of question."""
    if _DRAWS.search(request):
        return ()
    if method := next((example for example in _chosen(request) if "typed_only" not in example), None):
        names = re.sub(r" \(.*?\)", "", method["variables"]).split(", ")
        code = "\n".join([method["code"], *(f"print('{name}:', {name})" for name in names)])
        return _exchanges(method["columns"], [[method["request"], code]])
    kind = everyday_kind(request)
    return _exchanges(EVERYDAY_COLUMNS, kind["examples"]) if kind else ()


def everyday_kind(request: str) -> dict[str, Any] | None:
    """An example of one line would cut a longer task short, or come between a follow-up and what it follows."""
    if any(pattern.search(request) for pattern in (_DRAWS, _HAS_MORE_TO_DO, REFERS_BACK)):
        return None
    return next((kind for kind in _everyday() if re.search(kind["when"], request, re.I)), None)


def _exchanges(columns: str, examples: list[list[str]]) -> tuple[Message, ...]:
    messages: list[Message] = []
    for request, code in examples:
        opening = "" if messages else f"df has the columns {columns}\n"
        messages += [Message("user", note=opening + request), Message("assistant", fenced(code))]
    return tuple(messages)


def _chosen(request: str) -> list[dict[str, str]]:
    return [example for example in _examples() if "when" in example and re.search(example["when"], request, re.I)]


def question(tables: str, request: str, variables: str) -> Message:
    return Message("user", note=f"{tables}\n{request}\nSet the variables: {variables}".strip())


def _examples() -> list[dict[str, str]]:
    return list(_read("examples.toml")["example"])


def _everyday() -> list[dict[str, Any]]:
    return list(_read("everyday.toml")["kind"])


@cache
def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text("utf-8"))
