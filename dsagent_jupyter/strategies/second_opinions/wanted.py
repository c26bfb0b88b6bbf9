"""The fields of an output type, with what the schema and the request say of each: its choices and its precision."""

import builtins
import keyword
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...analysis.syntax import unused_name
from ...domain.execution import Variable

_COUNTS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight")
_PLACES = re.compile(
    rf"\b(\d\d?|{'|'.join(_COUNTS)})[ -](?:decimals?\b|d\.?p\b|(?:digits?|places?) after)"
    r"|nearest (whole|integer|tenth|hundredth|thousandth)",
    re.I,
)
_NEAREST = {"whole": 0, "integer": 0, "tenth": 1, "hundredth": 2, "thousandth": 3}
_QUOTED = r"""(?<!\w)["'“‘`]([^"'“”‘’`\n]{1,60})["'”’`](?!\w)"""  # noqa: RUF001
_CLAUSE_END = re.compile(r"(?<=[.;?!])\s+|\n|\b(?:where|while)\b")
_OFFERS_CHOICE = re.compile(r"\b(or|either|otherwise|one of)\b|/")
_ABOUT_ANSWER = re.compile(r"\b(string|text|either|one of|(can|could) be|report|answer|return|output|say)\b", re.I)
_SEVERAL = re.compile(r"\b(lists?|separated|commas?|tuple|array|names|pair)\b", re.I)
_FILLERS = {"value", "number", "of", "the", "is", "a", "in", "to", "and"}


@dataclass(frozen=True)
class Field:
    name: str
    variable: str
    kinds: frozenset[str]
    """JSON Schema's types; empty for any."""
    item_kinds: frozenset[str] = frozenset()
    description: str = ""
    choices: tuple[Any, ...] = ()
    is_enum: bool = False
    """The choices are the schema's, and not just read from the request."""
    places: int | None = None
    may_list: bool = True
    """As text, it may hold several values."""

    def takes(self, *kinds: str) -> bool:
        return not self.kinds or not self.kinds.isdisjoint(kinds)

    def as_asked(self, request: str) -> str:
        facts = [" or ".join(map(repr, self.choices or ((True, False) if self.kinds == {"boolean"} else ())))]
        facts += ["a list"] * (self.kinds == {"array"}) + [self.description] * (
            self.description.replace("@", "") not in request
        )
        return f"{self.variable} ({told})" if (told := "; ".join(filter(None, facts))) else self.variable


def fields_of(schema: dict[str, Any], request: str, variables: Mapping[str, Variable]) -> list[Field]:
    """Empty if the type nests other models, which one variable a field cannot express."""
    if any("properties" in definition for definition in schema.get("$defs", {}).values()):
        return []
    fields: list[Field] = []
    for name, details in schema.get("properties", {}).items():
        forms = _forms(details, schema)
        choices = tuple(choice for form in forms for choice in form.get("enum", ()))
        items = [item for form in forms for item in _forms(form.get("items", {}), schema)]
        variable = _free_name(name, {*variables, *(field.variable for field in fields)})
        description = "" if details.get("description") in _shared(schema) else details.get("description", "")
        fields.append(Field(name, variable, _kinds(forms), _kinds(items), description, choices, bool(choices)))
    said = "\n".join([request, *(remark for remark in remarks(schema) if remark not in request)])
    clauses = [clause for clause in _CLAUSE_END.split(said) if clause.strip()]
    columns = {label[1:-1] for table in variables.values() for label, _ in table.columns}
    not_choices = {*columns, *(field.name for field in fields)}
    return [
        replace(
            field,
            choices=field.choices or _choices(field, fields, clauses, not_choices),
            places=_places(field, fields, clauses),
            may_list=bool(_SEVERAL.search(f"{said} {field.description}")) or field.name.endswith("s"),
        )
        for field in fields
    ]


def remarks(schema: dict[str, Any]) -> list[str]:
    """What the type says of itself, or of several fields at once."""
    return [*filter(None, [schema.get("description")]), *_shared(schema)]


def words(text: str) -> set[str]:
    """Also those inside snake_case and CamelCase names."""
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|\d+", text)}


def _shared(schema: dict[str, Any]) -> list[str]:
    counts = Counter(details.get("description") for details in schema.get("properties", {}).values())
    return [description for description, count in counts.items() if description and count > 1]


def _forms(details: dict[str, Any], schema: dict[str, Any]) -> list[dict[str, Any]]:
    definitions = schema.get("$defs", {})
    return [definitions.get(form.get("$ref", "").rpartition("/")[2], form) for form in details.get("anyOf", [details])]


def _kinds(forms: list[dict[str, Any]]) -> frozenset[str]:
    return frozenset(form["type"] for form in forms if "type" in form)


def _free_name(name: str, taken: Collection[str]) -> str:
    variable = re.sub(r"\W+|^(?=\d)", "_", name, flags=re.ASCII) or "result"
    reserved = {*taken, *keyword.kwlist, *dir(builtins)}
    return unused_name(f"{variable}_value", reserved) if variable in reserved else variable


def _closeness(field: Field, clause: str) -> float:
    if re.search(rf"(?<!\w){re.escape(field.name)}(?!\w)", clause, re.I):
        return 2
    stems = {word[:7] for word in words(field.name) - _FILLERS}
    return len(stems & {word[:7] for word in words(clause)}) / (len(stems) or 1)


def _places(field: Field, fields: list[Field], clauses: list[str]) -> int | None:
    """That of the clause which is most about this field, among those that are not more about another."""
    if own := _PLACES.search(field.description):
        return _count(own)
    mentions = []
    for clause in clauses:
        found = list(_PLACES.finditer(clause))
        # In "r to two decimals and p to four decimals", each count belongs to the words before it.
        cuts = [0, *(mention.end() for mention in found[:-1]), len(clause)]
        mentions += [(clause[cuts[n] : cuts[n + 1]], _count(mention)) for n, mention in enumerate(found)]

    def rank(mention: tuple[str, int]) -> tuple[bool, float, float]:
        others = max((_closeness(other, mention[0]) for other in fields if other is not field), default=0)
        own = _closeness(field, mention[0])
        return own >= others, own, -others

    return max(mentions, key=rank)[1] if mentions else None


def _count(found: re.Match[str]) -> int:
    word = (found[1] or found[2]).lower()
    return int(word) if word.isdigit() else _NEAREST[word] if found[2] else _COUNTS.index(word)


def _choices(field: Field, fields: list[Field], clauses: list[str], not_choices: set[str]) -> tuple[str, ...]:
    """The quoted alternatives in the field's description, or in the last clause that is about it."""
    if not field.takes("string"):
        return ()
    if own := _alternatives(field.description, not_choices):
        return own
    rivals = [other for other in fields if other is not field and other.takes("string")]
    for clause in reversed(clauses):
        # Of several fields that a clause names, the last stands next to the alternatives.
        ours, *theirs = ((_closeness(each, clause), clause.rfind(each.name)) for each in [field, *rivals])
        is_about_answer = ours[0] == 2 or _ABOUT_ANSWER.search(clause)
        if is_about_answer and all(ours > rank for rank in theirs) and (found := _alternatives(clause, not_choices)):
            return found
    return ()


def _alternatives(clause: str, not_choices: set[str]) -> tuple[str, ...]:
    # What is quoted before "is" names the thing that is being described.
    described = re.split(r"""(?<=["'”’`]) (?:is|are|can|should|must)\b""", clause)[-1]  # noqa: RUF001
    found = [match for match in re.finditer(_QUOTED, described) if match[1] not in not_choices]
    choices = tuple(dict.fromkeys(match[1].rstrip(",.") for match in found))
    return choices if len(choices) > 1 and _OFFERS_CHOICE.search(described, found[0].end()) else ()
