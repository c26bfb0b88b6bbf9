"""Describes tables in few tokens: on a CPU, reading the prompt is most of a small model's time."""

import re
from collections.abc import Iterable, Sequence

from ...domain.execution import Variable
from ...domain.messages import Message
from .fields import words

LABEL_CHARACTERS = 260
MOST_VARIABLES = 6
_VALUE = r"'[^']*'|\"[^\"]*\""


def describe(variables: dict[str, Variable], request: str, messages: Sequence[Message]) -> str:
    """All tables, and the other variables that the request names."""
    asked = set(re.findall(r"\w+", request))
    names = [name for name, variable in variables.items() if variable.columns or name in asked]
    lines = []
    for name in sorted(names, key=lambda name: name not in asked)[:MOST_VARIABLES]:
        variable = variables[name]
        if not variable.columns:
            lines.append(f"{name}: {variable.summary}")
            continue
        profile = next(
            (m.note.partition(f"In {name}:\n")[2] for m in reversed(messages) if f"In {name}:\n" in m.note), ""
        )
        columns = [_bare(label) + _values(label, profile, request) for label in _labels(variable, request)]
        kind = "" if variable.summary.startswith("pandas") else f" ({variable.summary})"
        lines.append(f"{name}{kind} has the columns {', '.join(columns)}")
    return "\n".join(lines)


def named_in(request: str, labels: Iterable[str]) -> set[str]:
    asked = _spoken(request)
    return {label for label in labels if _spoken(label).strip() and _spoken(label) in asked}


def _spoken(text: str) -> str:
    """In the singular, and without units such as mm, which people leave unsaid."""
    found = re.findall(r"[^\W\d_]{3,}|\d+|id\b", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text).lower())
    return f" {' '.join(re.sub(r'(?<=...)(ies|s|y)$', '', word) for word in found)} "


def _bare(label: str) -> str:
    return label[1:-1] if label[1:-1].isidentifier() else label


def _relevance(label: str, request: str) -> float:
    parts, asked = words(label), words(request)
    met = sum(any(_is_alike(part, word) for word in asked) for part in parts)
    is_spelled = re.search(rf"(?<!\w){re.escape(label[1:-1].strip())}(?!\w)", request, re.I)
    return met / (len(parts) or 1) + bool(is_spelled)


def _is_alike(part: str, word: str) -> bool:
    """Labels abbreviate words and run them together."""
    return part == word or (len(part) > 2 and word.startswith(part[:5])) or (len(word) > 4 and word in part)


def _labels(table: Variable, request: str) -> list[str]:
    labels = [label for label, _ in table.columns]
    room, kept = LABEL_CHARACTERS, set()
    for label in sorted(labels, key=lambda label: -_relevance(label, request)):
        room -= len(label) + 2
        if room > 0 or _relevance(label, request) > 1:
            kept.add(label)
    return [label for label in labels if label in kept]


def _values(label: str, profile: str, request: str) -> str:
    """How the column spells its values, from its line in the table's profile."""
    line = next((line[len(label) + 2 :] for line in profile.splitlines() if line.startswith(f"{label}: ")), "")
    is_relevant = _relevance(label, request) >= 0.5
    if line.startswith("only "):
        return f" ({line.removeprefix('only ').partition(';')[0]})" * is_relevant
    values = re.findall(_VALUE, line)
    named = [value for value in values if len(value) > 4 and words(value) <= words(request)]
    if not values or not (named or is_relevant):
        return ""
    return f" ({', '.join(values)})" if line.startswith(values[0]) else f" (like {(named or values)[0]})"
