"""A request with an output type: independent attempts at the code, until two give the same values."""

import ast
import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...agent import prompts
from ...agent.requests import AskModel
from ...domain.messages import Message, Reply, Usage, last_request
from ...domain.text import fenced, one_line
from ...errors import AgentError
from ...trust import sharing
from . import gaps, tables, values
from .attempts import Attempts, flaw_of
from .drafts import stored_names
from .earlier_turns import (
    has_feedback,
    plain_note,
    since_feedback,
    steps_in,
    this_turn,
    without_files,
    without_mentions,
)
from .examples import examples_for, question
from .fields import fields_of, remarks
from .typed_drafts import Drafter

SYSTEM = "You are a data analyst. The tables are already loaded. Write short pandas code that sets the variables."
MOST_RESULTS = 3
EARLIER_TURNS = 2

_INVALID = prompts.OUTPUT_INVALID.partition("{")[0]
_WRITES = re.compile(r"\.(to_(csv|excel|parquet|json|sql|pickle)|save\w*|write\w*|dump)\(")
Values = dict[str, Any]


class Job:
    """Made anew for each reply, from the conversation alone."""

    def __init__(self, request: AskModel, attempts: Attempts) -> None:
        self.request, self.attempts = request, attempts
        turn = this_turn(request)
        self.since = since_feedback(turn)
        schema, asked = request.output_schema or {}, _text(turn[0], request)
        more = [remark for remark in map(without_mentions, remarks(schema)) if remark not in asked]
        self.text = "\n".join([asked, *more, *(message.note for message in turn if has_feedback(message))])
        made = {name for code in attempts.steps.values() for name in _assigned(code)}
        self.variables = {name: variable for name, variable in request.variables.items() if name not in made}
        frames = {name: variable for name, variable in self.variables.items() if variable.columns}
        columns = {label[1:-1] for table in frames.values() for label, _ in table.columns}
        self.fields = fields_of(schema, self.text, frames, columns)

    async def next_reply(self) -> Reply:
        attempts, results = self.attempts, self._results()
        if results and self._is_settled(results):
            return _answer(results, Usage())
        if mended := attempts.mended(self.variables):
            return attempts.run(mended)
        drafter = Drafter(attempts, self._prompt(), self.text, self.fields, self.variables)
        while code := await attempts.draft(drafter.draft, "to check the result" if results else ""):
            if code not in attempts.tried:
                return attempts.run(code)
            if same := [result for result in results if result[0] == code]:
                return _answer([*results, same[0]], attempts.usage)
        if results:
            return _answer(results, attempts.usage)
        raise attempts.given_up()

    def _results(self) -> list[tuple[str, Values]]:
        """The code and values of the attempts that worked. Notes why the others did not."""
        pairs = zip(self.since, self.since[1:], strict=False)
        refused = {answer.text for answer, reply in pairs if reply.note.startswith(_INVALID)}
        results = []
        for code, message in self.attempts.ran:
            if message.failed:
                self.attempts.flaw = flaw_of(message)
                continue
            if message.text == sharing.WITHHELD:
                raise AgentError("With share=schema the model sees no values, so it cannot fill an output type.")
            try:
                found = values.read(message.text, self.fields)
            except values.UnfitError as error:
                self.attempts.flaw = str(error)
                continue
            if json.dumps(found, ensure_ascii=False) in refused:
                self.attempts.flaw = "the output type refused its values"
            else:
                results.append((code, found))
        return results

    def _is_settled(self, results: list[tuple[str, Values]]) -> bool:
        has_answered = self.since[-2].role == "assistant" and not self.since[-2].calls
        has_written = bool(_WRITES.search(results[-1][0]))  # Another attempt would write again.
        return has_answered or has_written or len(results) >= MOST_RESULTS or len(_largest_group(results)) > 1

    def _prompt(self) -> AskModel:
        messages = self.request.messages
        # After the kernel's state, a request's note may hold things to keep in mind.
        notes = (re.sub(r"\A<data>.*?</data>", "", m.note, flags=re.S) for m in messages if m.is_request)
        facts = dict.fromkeys(line for note in notes for line in plain_note(note).splitlines() if line)
        described = tables.describe(self.variables, "\n".join([*facts, self.text]), messages)
        wanted = ", ".join(field.as_asked(self.text) for field in self.fields)
        asked = question(described, "\n".join([*facts, self.text]), wanted)
        examples = examples_for("\n".join([described, self.text, *(field.description for field in self.fields)]))
        return replace(self.request, system=SYSTEM, messages=(*examples, *self._earlier_turns(), asked), tools=())

    def _earlier_turns(self) -> list[Message]:
        """Each as its request and the last code that worked."""
        messages = self.request.messages[: last_request(self.request.messages)]
        steps = steps_in(messages)
        turns: list[list[Message]] = []
        for message in messages:
            if message.is_request:
                turns.append([Message("user", note=_text(message, self.request))])
            elif turns and message.call_id in steps and not message.failed:
                turns[-1][1:] = [Message("assistant", fenced(values.without_printing(steps[message.call_id])))]
        return [message for turn in turns[-EARLIER_TURNS:] if len(turn) == 2 for message in turn]


def _text(message: Message, request: AskModel) -> str:
    return without_mentions(without_files(message.text, request))


def _assigned(code: str) -> set[str]:
    with suppress(SyntaxError, ValueError):
        return stored_names(ast.parse(code))
    return set()


def _largest_group(results: list[tuple[str, Values]]) -> list[Values]:
    """Of equal ones, the earliest: the first attempt is the model's best guess."""
    found = [each for _, each in results]
    return max(([other for other in found if values.agree(other, each)] for each in found), key=len)


def _answer(results: list[tuple[str, Values]], usage: Usage) -> Reply:
    chosen, *confirmations = _largest_group(results)
    others = [each for _, each in results if not values.agree(each, chosen)]
    doubt = "" if confirmations else "Check the code: no second attempt confirmed this result."
    if others:
        differing = {name: value for name, value in others[0].items() if value != chosen[name]}
        doubt = f"Check the code: the attempts disagree. Another gave {one_line(json.dumps(differing), 200)}."
    if any(gaps.were_left_out(code) for code, each in results if each is chosen):
        doubt = f"{doubt} {gaps.WARNING}".strip()
    return Reply(Message("assistant", json.dumps(chosen, ensure_ascii=False)), usage, doubt=doubt)
