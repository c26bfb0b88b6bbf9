"""Compares code with the request that it is to answer. Code that runs and answers something else looks right."""

import re

from ...domain.execution import Variable
from .columns import column_kinds, is_text
from .examples import REFERS_BACK, everyday_kind
from .tables import named_in

_COUNTS = r"(?:19|20)\d\d|(?:(?<=under )|(?<=over )|(?<=above )|(?<=below )|(?<=than ))[1-9]\d*"
_FIGURE = re.compile(rf"(?<![\w.,/-])({_COUNTS})(?![\w%/-]|[.,]\d| ?(?:%|percent|thousand|million|billion))", re.I)
_SPLITS = re.compile(r"group|value_counts|pivot|crosstab|resample|sort|\bfor\b|/|axis|hue=")
_WANTS_MATRIX = re.compile(
    r"\b(matrix|table|all|each|every|others?|rest|which|most|pairs?)\b|(,|\band\b)[^.?\n]*\band\b", re.I
)


def of(code: str, request: str, variables: dict[str, Variable]) -> list[str]:
    """Each as a clause about the code."""
    kinds = column_kinds(variables.values())
    labels = set(kinds)
    named = named_in(request, labels)
    unused = [repr(label) for label in sorted(named) if label.lower() not in code.lower()]
    if not any(repr(label) in code for label in labels) or "drop(" in code:
        unused = []  # It works on all columns.
    unused += _unused_figures(code, request)
    found = [f"it does not use {', '.join(unused)}, which the request names"] * bool(unused)
    if unasked := _unasked_groups(code, request, named, labels):
        found.append(f"it also groups by {', '.join(map(repr, unasked))}, which the request does not name")
    keys = named_in(" then ".join(re.findall(r"\b(?:each|per) (\w+(?: \w+)?)", request)), labels)
    if keys and not _SPLITS.search(code) and not any(code.count(f"[{key!r}] ==") > 1 for key in keys):
        found.append("it does not split the rows into groups")
    for label, kind in kinds.items():
        if is_text(kind) and f"[{label!r}].sum()" in code and f"[{label!r}] = " not in code:
            found.append(f"it adds up {label!r}, which is not numeric")
    if (usual := everyday_kind(request)) and not re.search(usual.get("needs", ""), code):
        found.append(usual["lacks"])
    return found


def narrowed(code: str, request: str, variables: dict[str, Variable]) -> str:
    """Asked how two columns correlate, it prints the matrix of all, however it is shown not to."""
    found = re.fullmatch(r"print\((\w+)(?:\[\['[^']*', '[^']*'\]\])?\.corr\((?:\w+=[^()]*)?\)\)", code)
    if not found or found[1] not in variables or _WANTS_MATRIX.search(request):
        return code
    table = found[1]
    kinds = column_kinds([variables[table]])
    match sorted(named_in(request, kinds)):
        case [one, other] if not (is_text(kinds[one]) or is_text(kinds[other])):
            arguments = ", ".join([f"{table}[{other!r}]", *re.findall(r"method='\w+'", code)])
            return f"print({table}[{one!r}].corr({arguments}))"
    return code


def _unused_figures(code: str, request: str) -> list[str]:
    """Years and limits. "Over 9" may be written as `>= 10`."""
    written = {int(digits) for digits in re.findall(r"\d{1,18}", code)}
    figures = dict.fromkeys(int(figure) for figure in _FIGURE.findall(request) if len(figure) <= 18)
    return [str(figure) for figure in figures if written.isdisjoint({figure - 1, figure, figure + 1})]


def _unasked_groups(code: str, request: str, named: set[str], labels: set[str]) -> list[str]:
    """A request that names one key may mean another by other words, but then it joins the two with "and"."""
    if REFERS_BACK.search(request) or re.search(r"\band\b", request):
        return []
    unasked: set[str] = set()
    for listed in re.findall(r"\.groupby\(\[(.*?)\]", code):
        keys = {label for label in labels if repr(label) in listed}
        unasked |= keys - named if keys & named else set()
    return sorted(unasked)
