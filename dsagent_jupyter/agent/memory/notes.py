"""How what a project remembers appears in a conversation: a line each, so that it can be taken out again."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from ...domain.messages import Message
from ...domain.text import as_data
from .keywords import keywords

FACT = "The user asked you to remember: "
PAST_WORK = "Earlier in this project, so compute its figures anew: "
_LINE = re.compile(rf"^(?:{FACT}|{PAST_WORK})(.*)\n?", re.MULTILINE)


def as_note(facts: Iterable[str], past_work: Iterable[str]) -> str:
    """Facts are the user's own words. Past work holds outputs, so it is only data."""
    lines = [as_data("\n".join(PAST_WORK + text for text in past_work)), *(FACT + text for text in facts)]
    return "\n".join(line for line in lines if line)


def told(messages: Sequence[Message]) -> set[str]:
    notes = (m.note for m in messages if m.role == "user" and (FACT in m.note or PAST_WORK in m.note))
    return {text for note in notes for text in _LINE.findall(note)}


def without(messages: Sequence[Message], texts: Collection[str]) -> list[Message]:
    notes = (_LINE.sub(lambda line: "" if line[1] in texts else line[0], message.note) for message in messages)
    return [m if note == m.note else replace(m, note=note) for m, note in zip(messages, notes, strict=True)]


def beside_requests(messages: Sequence[Message]) -> tuple[Message, ...]:
    """For a small model, which heeds only what stands next to the question. Past work would distract it."""
    facts: list[str] = []
    moved = []
    for message, bare in zip(messages, without(messages, told(messages)), strict=True):
        facts += re.findall(rf"^{FACT}(.*)", message.note * (message.role == "user"), re.MULTILINE)
        rules = [_as_rule(fact, bare.text) for fact in facts if bare.is_request]
        moved.append(replace(bare, text=" ".join([bare.text, *rules])) if rules else bare)
    return tuple(moved)


def _as_rule(fact: str, request: str) -> str:
    """It passes over a mere note, but follows an order even where that does not apply."""
    stems = [{word[:5] for word in keywords(text)} for text in (fact, request)]
    return f"{'Apply this rule in the code:' if stems[0] & stems[1] else 'Note that'} {fact.rstrip('.')}."
