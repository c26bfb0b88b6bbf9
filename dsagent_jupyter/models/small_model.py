"""The text protocol for a model too small to keep to it unaided.

The state of the turn decides whether the next reply is code or the answer, and a grammar holds the
model to that. Code is checked before it is offered; the answer is checked against the output.
It writes no plans, which only lead it astray: in a plan mode the user approves its code instead.
"""

import json
import re
from dataclasses import replace
from typing import Any

from ..core import prompts, sharing
from ..core.events import Event, EventType
from ..core.messages import Message, Reply, ToolCall, Usage, last_request
from ..core.requests import AskModel
from ..core.tools import RUN_CELL, code_of
from ..errors import AgentError
from . import drafts, faithful
from .text_protocol import Send, as_text, parse_code, step
from .wire import Emit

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
TEMPERATURES = (0.0, 0.5, 0.8, 1.0)

_NOT_FOR_US = re.compile(
    "|".join(
        [
            r"</?data>\n?",
            r"(?m:^(?:A row: |File ').*\n?)",
            *map(re.escape, (prompts.PLAN_FIRST, prompts.ARTIFACTS, prompts.ASKED_AGAIN)),
            re.escape(prompts.OUTPUT_TYPE) + ".*",
        ]
    )
)
_CODE = r'root ::= "```python\n" [^`]+ "```"'


async def ask(send: Send, request: AskModel, emit: Emit) -> Reply:
    turn = request.messages[last_request(request.messages) :]
    plain = replace(request, system=SYSTEM, messages=(*EXAMPLES, *_coached(request)), tools=())
    if not request.may_act:
        return await send(plain, {"temperature": 0, "max_tokens": 400, "repeat_penalty": 1.1}, emit)
    if any(skip in turn[-1].note for skip in (prompts.CODE_SKIPPED, prompts.ERROR_SKIPPED)):
        return Reply(Message("assistant", "With that step skipped, there is no result to report."), Usage())
    if loading := _loading(request, turn):
        return Reply(step(loading, replace(request, plan=None)), Usage())
    if (output := _output_to_report(turn, request)) is not None:
        if output == sharing.WITHHELD:
            return Reply(Message("assistant", "The result is in the output of the last step."), Usage())
        if request.output_schema:
            return await _typed_answer(send, plain, request.output_schema, emit)
        return await _answer(send, plain, turn[0].text, output, emit)
    return await _write_code(send, plain, turn, emit)


async def _write_code(send: Send, plain: AskModel, turn: tuple[Message, ...], emit: Emit) -> Reply:
    runs = _runs(turn)
    tried = [runs[m.call_id] for m in turn if m.call_id in runs and m.text != prompts.NOT_RUN]
    asked = " ".join(message.text or message.note for message in turn if message.role == "user")
    usage, flaw = Usage(), ""
    for attempt, temperature in enumerate(TEMPERATURES):
        parameters = {"temperature": temperature, "seed": len(turn) + attempt, "max_tokens": 500, "grammar": _CODE}
        reply = await send(plain, parameters, _silent(emit))
        usage += reply.usage
        try:
            code = drafts.finished(parse_code(reply.message.text) or "", plain.variables, asked, plain.out)
        except drafts.UnsoundError as error:
            flaw = str(error)
        else:
            if code not in tried:
                return replace(reply, message=step(code, plain), usage=usage, cut_off=False)
            flaw = "it repeated an earlier attempt"
        emit(Event(EventType.PROGRESS, f"Writing the code again, as {flaw}"))
    raise AgentError(f"The small model wrote no usable code ({flaw}); ask more simply, or use a larger model.")


async def _answer(send: Send, plain: AskModel, question: str, output: str, emit: Emit) -> Reply:
    grammar = faithful.grammar(f"{question}\n{output}")
    reply = await send(plain, {"temperature": 0, "max_tokens": 200, "grammar": grammar}, emit)
    if not reply.cut_off and faithful.agrees(reply.message.text, question, output):
        return reply
    emit(Event(EventType.TEXT_DISCARDED))
    return replace(reply, message=Message("assistant", faithful.as_answer(output)), cut_off=False)


async def _typed_answer(send: Send, plain: AskModel, schema: dict[str, Any], emit: Emit) -> Reply:
    *earlier, last = plain.messages
    asked = replace(last, note=last.note.replace(ANSWER_NOW, f"Give this result as JSON: {json.dumps(schema)}"))
    response_format = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
    parameters = {"temperature": 0, "max_tokens": 400, "response_format": response_format}
    return await send(replace(plain, messages=(*earlier, asked)), parameters, emit)


def _loading(request: AskModel, turn: tuple[Message, ...]) -> str | None:
    """It mistypes paths and cannot follow a card, so a file that the request is about is loaded for it."""
    ran = _runs(turn).values()
    loadable = [file for file in request.files if file.load_code]
    named = [file for file in loadable if file.path.rpartition("/")[2] in turn[0].text] or loadable
    return next((f.load_code for f in named if f.variable not in request.variables and f.load_code not in ran), None)


def _coached(request: AskModel) -> tuple[Message, ...]:
    """Each result ends with what to do next, and all that only a larger model could use is left out."""
    runs = _runs(request.messages)
    loads = {file.load_code for file in request.files}
    coached: list[Message] = []
    loaded = False
    for message in request.messages:
        message = replace(message, note=_NOT_FOR_US.sub("", message.note).strip(), is_data=False)
        if runs.get(message.call_id) in loads and not message.failed:
            # As if the table had been there all along.
            asked = next(m for m in reversed(coached) if m.is_request)
            known = asked.note if asked.note.startswith("Variables") and loaded else ""
            note, loaded = f"{known}\n{message.note.replace('Changed variables', 'Variables')}".strip(), True
            coached[coached.index(asked) :] = [replace(asked, note=note, text=_without_files(asked.text, request))]
            continue
        if message.call_id in runs and message.text != prompts.NOT_RUN:
            message = replace(message, note=_what_next(message))
        elif message.is_request:
            loaded = False
            message = replace(message, text=re.sub(r"(?<![\w@.])@(?=[^\W\d]\w*\b(?!\[))", "", message.text))
        coached.append(message)
    return as_text(tuple(coached))


def _without_files(text: str, request: AskModel) -> str:
    for file in request.files:
        if file.load_code:
            text = text.replace(file.path, file.variable).replace(file.path.rpartition("/")[2], file.variable)
    return text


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


def _runs(messages: tuple[Message, ...]) -> dict[str, str]:
    """The code of each step, by the id of its call."""
    return {call.id: code_of(call) for message in messages for call in message.calls if _is_run(call)}


def _is_run(call: ToolCall) -> bool:
    """Another model may have left a malformed call in the history."""
    try:
        return call.name == RUN_CELL.name and bool(code_of(call))
    except ValueError:
        return False


def _silent(emit: Emit) -> Emit:
    return lambda event: None if event.type is EventType.TEXT_DELTA else emit(event)
