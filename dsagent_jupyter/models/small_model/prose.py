"""A request that is answered in words: one step of code, then one sentence that is checked against its output."""

import json
import re
from dataclasses import replace
from typing import Any

from ...agent import prompts
from ...agent.requests import AskModel
from ...domain.events import Event, EventType
from ...domain.messages import Message, Reply, Usage, last_request
from ...trust import sharing
from ..text_protocol import Send, as_text, parse_code
from ..wire import Emit, Parameters
from . import drafts, faithful, gaps, oversights, tables
from .attempts import CODE_GRAMMAR, Attempts
from .earlier_turns import (
    has_feedback,
    plain_note,
    steps_in,
    this_turn,
    without_failures,
    without_files,
    without_mentions,
    without_selection,
)
from .examples import printing_example

SYSTEM = (
    "You are a data analyst. The user's variables are already loaded. "
    "Write short pandas code that uses them and prints the result. Never guess numbers."
)
ANSWER_NOW = "Answer from this output, in one sentence."
DESCRIBE_PLOT = "Say in one sentence what you plotted."
SKIP_MISSING = "Missing values made that nan. Write the code again with pandas methods, which skip them."
REPAIR = "That failed. Write the code again, in another way."
EXAMPLES = (
    Message(
        "user",
        note="Variables:\n- trips: pandas DataFrame, 90 rows. Columns: 'city' (str), 'km' (float64)\n\n"
        "Which city has the longest trips on average?",
    ),
    Message("assistant", "```python\nprint(trips.groupby('city')['km'].mean().sort_values(ascending=False))\n```"),
    Message("user", note=f"Output:\ncity\nLyon    7.25\nRiga    3.10\n\n{ANSWER_NOW}"),
    Message("assistant", "Lyon has the longest trips on average, at 7.25 km."),
    Message("user", note="What is the median distance, and how many trips are longer than 8 km?"),
    Message("assistant", "```python\nprint(trips['km'].median())\nprint((trips['km'] > 8).sum())\n```"),
    Message("user", note=f"Output:\n4.5\n12\n\n{ANSWER_NOW}"),
    Message("assistant", "The median distance is 4.5 km, and 12 trips are longer than 8 km."),
)


async def explain(send: Send, request: AskModel, emit: Emit) -> Reply:
    return await send(_plain(request), {"temperature": 0, "max_tokens": 400, "repeat_penalty": 1.1}, emit)


async def ask(send: Send, request: AskModel, emit: Emit) -> Reply:
    turn, plain = this_turn(request), _plain(request)
    if (output := _output_to_report(turn, request)) is not None:
        if output == sharing.WITHHELD:
            return Reply(Message("assistant", "The result is in the output of the last step."), Usage())
        if request.output_schema:
            return await _typed_answer(send, plain, request.output_schema, emit)
        reply = await _answer(send, plain, turn[0].text, output, emit)
        return replace(reply, doubt=_doubt(turn, request))
    return await _write_code(Attempts(send, request, emit), plain, turn)


def _plain(request: AskModel) -> AskModel:
    messages = list(_coached(request))
    at = last_request(messages)
    asked = messages[at]
    if request.may_act and (example := printing_example(asked.text)):
        # The example has a table of its own, so the real ones are named again after it.
        described = tables.describe(request.variables, asked.text, request.messages)
        messages[at : at + 1] = [*example, replace(asked, note=f"{asked.note}\n{described}".strip())]
    return replace(request, system=SYSTEM, messages=(*EXAMPLES, *messages), tools=())


async def _write_code(attempts: Attempts, plain: AskModel, turn: tuple[Message, ...]) -> Reply:
    if mended := attempts.mended(plain.variables):
        return attempts.run(mended)
    asked = " ".join(message.text or message.note for message in turn if message.role == "user")

    async def write(sampling: Parameters) -> str:
        written = await attempts.complete(plain, {**sampling, "max_tokens": 400, "grammar": CODE_GRAMMAR})
        code = drafts.finished(parse_code(written) or "", plain.variables, asked, plain.out)
        return oversights.narrowed(code, asked, plain.variables)

    doubtful = []
    while code := await attempts.draft(write):
        if code in attempts.tried:
            continue
        if not (found := _oversights(code, turn, plain)):
            return attempts.run(code)
        attempts.flaw = found[0]
        doubtful.append(code)
    if doubtful:  # The check may be what is wrong; the answer will carry its doubt.
        return attempts.run(doubtful[0])
    raise attempts.given_up()


def _oversights(code: str, turn: tuple[Message, ...], request: AskModel) -> list[str]:
    """Feedback may have changed what is asked."""
    asked = without_files(turn[0].text, request)
    return [] if any(map(has_feedback, turn)) else oversights.of(code, asked, request.variables)


async def _answer(send: Send, plain: AskModel, question: str, output: str, emit: Emit) -> Reply:
    if faithful.is_table(output) and not output.endswith("[plot shown]"):
        return Reply(Message("assistant", faithful.as_answer(output)), Usage())
    grammar = faithful.grammar(f"{question}\n{faithful.without_row_numbers(output)}")
    reply = await send(plain, {"temperature": 0, "max_tokens": 200, "grammar": grammar}, emit)
    if not reply.cut_off and faithful.agrees(reply.message.text, question, output):
        return reply
    emit(Event(EventType.TEXT_DISCARDED))
    return replace(reply, message=Message("assistant", faithful.as_answer(output)), cut_off=False)


def _doubt(turn: tuple[Message, ...], request: AskModel) -> str:
    code = "\n".join(list(steps_in(turn).values())[-1:])
    doubts = [gaps.WARNING] * gaps.were_left_out(code)
    if found := _oversights(code, turn, request):
        doubts.append(f"Check the code: {'; '.join(found)}.")
    return " ".join(doubts)


async def _typed_answer(send: Send, plain: AskModel, schema: dict[str, Any], emit: Emit) -> Reply:
    *earlier, last = plain.messages
    asked = replace(last, note=last.note.replace(ANSWER_NOW, f"Give this result as JSON: {json.dumps(schema)}"))
    response_format = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
    parameters = {"temperature": 0, "max_tokens": 400, "response_format": response_format}
    return await send(replace(plain, messages=(*earlier, asked)), parameters, emit)


def _coached(request: AskModel) -> tuple[Message, ...]:
    """Each result ends with what to do next, and all that only a larger model could use is left out."""
    runs = steps_in(request.messages)
    cards = {file.load_code: plain_note(file.card) for file in request.files}
    coached: list[Message] = []
    for message in without_failures(request.messages):
        message = replace(message, note=plain_note(without_selection(message)), is_data=False)
        if runs.get(message.call_id) in cards and not message.failed:
            # As if the table had been there all along.
            asked = next(m for m in reversed(coached) if m.is_request)
            known = asked.note.replace(cards[runs[message.call_id]], "").strip()
            note = f"{known}\n{message.note.replace('Changed variables', 'Variables')}".strip()
            coached[coached.index(asked) :] = [replace(asked, note=note, text=without_files(asked.text, request))]
            continue
        if message.call_id in runs and message.text != prompts.NOT_RUN:
            message = replace(message, note=_what_next(message))
        elif message.is_request:
            message = replace(message, text=without_mentions(message.text))
        coached.append(message)
    return as_text(tuple(coached))


def _what_next(result: Message) -> str:
    if result.failed:
        return REPAIR
    if re.fullmatch(r"[^\n]*\bnan\b\W*", result.text.replace("[plot shown]", "").strip()):
        return SKIP_MISSING
    return DESCRIBE_PLOT if result.text.endswith("[plot shown]") else ANSWER_NOW


def _output_to_report(turn: tuple[Message, ...], request: AskModel) -> str | None:
    """The output of the last step, if it is time to answer from it."""
    at = max((index for index, message in enumerate(turn) if message.calls), default=None)
    if at is None or any(message.role == "assistant" for message in turn[at + 1 :]):
        return None
    if any(json.dumps({"code": file.load_code}) == turn[at].calls[0].arguments for file in request.files):
        return None
    result = turn[at + 1]
    return None if _what_next(result) in (REPAIR, SKIP_MISSING) else result.text
