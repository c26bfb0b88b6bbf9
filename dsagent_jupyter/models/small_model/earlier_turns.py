"""Reads the conversation for a small model, which is shown only a part of it."""

import re
from itertools import pairwise

from ...agent import prompts
from ...agent.requests import AskModel
from ...domain.events import EventType
from ...domain.messages import FEEDBACK, Message, ToolCall, last_request
from ...domain.text import without_data_marks
from ...domain.tools import RUN_CELL, code_of
from ..wire import Emit

_NOT_FOR_US = re.compile(
    "|".join(
        [
            r"(?m:^(?:A row: |File '|Today is \d|This is cell \w+\.$).*\n?)",
            *map(re.escape, (prompts.PLAN_FIRST, prompts.ARTIFACTS, prompts.ASKED_AGAIN)),
            re.escape(prompts.OUTPUT_TYPE) + ".*",
        ]
    )
)


def this_turn(request: AskModel) -> tuple[Message, ...]:
    return request.messages[last_request(request.messages) :]


def since_feedback(turn: tuple[Message, ...]) -> tuple[Message, ...]:
    """What the user says changes the task, so the attempts before it no longer count."""
    return turn[max((index for index, message in enumerate(turn) if has_feedback(message)), default=0) :]


def has_feedback(message: Message) -> bool:
    return FEEDBACK.format(text="") in message.note


def without_failures(messages: tuple[Message, ...]) -> list[Message]:
    """But for those that the user has answered. A reply's other calls go with its step."""
    kept: list[Message] = []
    for start, end in pairwise([*(n for n, message in enumerate(messages) if message.role != "tool"), len(messages)]):
        results = messages[start + 1 : end]
        has_failed = any(result.failed and result.text != prompts.NOT_RUN for result in results)
        if not has_failed or any(map(has_feedback, messages[end : end + 1])):
            kept += messages[start:end]
    return kept


def steps_in(messages: tuple[Message, ...]) -> dict[str, str]:
    """The code of each step, by the id of its call."""
    return {call.id: code_of(call) for message in messages for call in message.calls if _is_run(call)}


def plain_note(note: str) -> str:
    """Without what only a larger model could use."""
    return _NOT_FOR_US.sub("", without_data_marks(note)).strip()


def without_selection(message: Message) -> str:
    """Its note. A small model takes the active cell for the subject, so it sees that only if the words point."""
    if re.search(r"(?i)\b(this|these|here|above|selected|cells?)\b", message.text):
        return message.note
    return re.sub(rf"(?s)<data>\n{re.escape(prompts.SELECTED)}.*?</data>", "", message.note)


def without_files(text: str, request: AskModel) -> str:
    for file in request.files:
        if file.load_code:
            name = re.escape(file.path.rpartition("/")[2])
            text = re.sub(rf"(?<![\w.-])(?:[\w.~/-]*/)?{name}", file.variable, text.replace(file.path, file.variable))
    return text


def without_mentions(text: str) -> str:
    return re.sub(r"(?<![\w@.])@(?=[^\W\d])", "", text)


def silent(emit: Emit) -> Emit:
    return lambda event: None if event.type is EventType.TEXT_DELTA else emit(event)


def _is_run(call: ToolCall) -> bool:
    """Another model may have left a malformed call in the history."""
    try:
        return call.name == RUN_CELL and bool(code_of(call))
    except ValueError:
        return False
