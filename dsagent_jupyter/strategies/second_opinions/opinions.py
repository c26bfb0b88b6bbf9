"""Runs one attempt as a scratch run, and finds out what it computes."""

import json
from dataclasses import dataclass, replace
from typing import Any

from ...agent import prompts
from ...agent.requests import Steps
from ...agent.tools.context import ToolContext
from ...agent.tools.running import try_out
from ...analysis import plain_words
from ...analysis.flow import Scope
from ...analysis.literals import is_guessed
from ...analysis.reader import effects_of
from ...domain.execution import ExecutionResult, after_traceback
from ...domain.messages import Message, Reply, Usage, last_request
from ...domain.results import MARK, SIDES, Result, same
from ...domain.text import one_line
from ...domain.tools import RUN_CELL, arguments_of, code_of
from .fitting import UnfitError, fitted
from .wanted import Field, fields_of

_PROBE = "__import__('importlib').import_module('dsagent_jupyter.data.results').report({value}, [{counted}])"


@dataclass(frozen=True)
class Opinion:
    reply: Reply
    code: str = ""
    result: Result | None = None
    reading: plain_words.Reading | None = None
    values: dict[str, Any] | None = None
    """The result, as the output type wants it."""
    flaw: str = ""
    repair: tuple[Message, ...] = ()
    """What the model would have been told, had this been a step."""
    found_nothing: bool = False
    """Its flaw is a filter that matched no row, which may be the truth."""
    guessed: tuple[str, ...] = ()
    """The fields that it sets to a literal. That is a flaw too, though the request may leave no other way."""
    must_run_once: bool = False

    @property
    def is_sql(self) -> bool:
        return bool(plain_words.query_in(self.code))

    def agrees_with(self, other: "Opinion") -> bool:
        if self.values is not None and other.values is not None:
            return same(list(self.values.values()), list(other.values.values()))
        return bool(self.result and other.result and self.result.agrees_with(other.result))


class Examiner:
    def __init__(self, context: ToolContext, name: str) -> None:
        self._context = context
        self.name = name
        """Of the variable that is to hold the result."""

    def sets_result(self, reply: Reply) -> bool:
        if self.name not in effects_of(step_of(reply)[1]).may_bind:
            return False
        return not any(arguments_of(call).get("scratch") for call in reply.message.calls)

    def suits_sql(self, opinion: Opinion) -> bool:
        variables, effects = self._context.conversation.variables, effects_of(opinion.code)
        is_on_frames = any(variables[n].summary.startswith("pandas DataFrame") for n in effects.reads & set(variables))
        is_free = not (self._context.task.output or self._context.task.out)
        return is_on_frames and is_free and set(effects.imports.values()) <= {"pandas", "numpy"}

    def examine(self, reply: Reply) -> Steps[Opinion]:
        call, code = step_of(reply)
        if not self.sets_result(reply):
            return Opinion(reply, flaw=reply.doubt or "it computed no result")
        opinion = Opinion(reply, code)
        if Scope().flow(code).saves_files or effects_of(code).has_magic:
            return replace(opinion, flaw="it has effects outside the kernel", must_run_once=True)
        ran = yield from try_out(self._context, f"{code}\n{self._probe(code)}", code, MARK)
        opinion = self._judged(opinion, ran)
        if ran.refused or (opinion.result and opinion.result.shape == "other"):
            return replace(opinion, flaw="it computed no result", must_run_once=True)
        if not opinion.flaw or opinion.is_sql:
            return opinion
        sharing = self._context.sharing
        told = [sharing.error(ran.error) or f"That is of no use, as {opinion.flaw}.", ran.hint * sharing.values]
        results = (
            Message("tool", "\n".join(told).strip() if c.id == call else prompts.NOT_RUN, call_id=c.id, failed=True)
            for c in reply.message.calls
        )
        return replace(opinion, repair=(reply.message, *(replace(result, is_data=True) for result in results)))

    def look(self, code: str) -> Steps[Opinion]:
        """At what this code, which has run as a step, has left in the kernel."""
        ran = yield from try_out(self._context, self._probe(code))
        return self._judged(Opinion(Reply(Message("assistant"), Usage()), code), ran)

    def _reading(self, code: str) -> plain_words.Reading:
        variables = self._context.conversation.variables
        return plain_words.read(code, self.name, [n for n, v in variables.items() if v.columns and n != self.name])

    def _probe(self, code: str) -> str:
        reading, sides = self._reading(code), SIDES.format(self.name)
        counted = ", ".join(f"lambda: {table}" for table in (*reading.selections, *reading.tables))
        value = f"({self.name}, *{sides})" if sides in effects_of(code).may_bind else self.name
        return _PROBE.format(value=value, counted=counted)

    def _judged(self, opinion: Opinion, ran: ExecutionResult) -> Opinion:
        result = Result.in_output(ran.output) if ran.success else None
        if result is None:
            error = after_traceback(ran.error).partition("\n")[0]
            return replace(opinion, flaw=f"it failed with {one_line(error, 120)}" if error else "it printed too much")
        opinion = replace(opinion, result=result, reading=self._reading(opinion.code))
        if (output := self._context.task.output) and (fields := self.fields()) and result.named is not None:
            try:
                values = fitted(result.named, fields)
                output.parse(json.dumps(values))
            except ValueError as error:
                return replace(opinion, flaw=str(error) if type(error) is UnfitError else "its values do not fit")
            opinion = replace(opinion, values=values)
            if guessed := tuple(name for name in values if is_guessed(f"{self.name}[{name!r}]", opinion.code)):
                return replace(opinion, flaw=f"{guessed[0]} was guessed and not computed", guessed=guessed)
        if result.is_missing and opinion.values is None:
            return replace(opinion, flaw="its result is missing")
        # Our checks do not see into a query, so there any nought is in doubt.
        has_no_rows = 0 in result.counts or (opinion.is_sql and not any(cell for row in result.rows for cell in row))
        if has_no_rows or any(finding.kind == "filter" for finding in ran.findings):
            return replace(opinion, flaw="a filter matched no row", found_nothing=True)
        return opinion

    def fields(self) -> list[Field]:
        """Those whose values come from the kernel."""
        task, conversation = self._context.task, self._context.conversation
        if not (task.output and task.writes_one_cell):
            return []
        asked, *rest = conversation.messages[last_request(conversation.messages) :]
        said = [asked.text, *(message.note for message in rest if message.is_feedback)]
        return fields_of(task.output.schema, "\n".join(said), conversation.variables)


def step_of(reply: Reply) -> tuple[str, str]:
    """The id and code of its one step; empty if it has none, several, or a malformed call."""
    try:
        steps = [(call.id, code_of(call)) for call in reply.message.calls if call.name == RUN_CELL]
        for call in reply.message.calls:
            arguments_of(call)
    except ValueError:
        return "", ""
    return steps[0] if len(steps) == 1 and not reply.cut_off else ("", "")


def with_code(reply: Reply, code: str) -> Reply:
    arguments = json.dumps({"code": code})
    calls = tuple(replace(c, arguments=arguments) if c.name == RUN_CELL else c for c in reply.message.calls)
    return replace(reply, message=replace(reply.message, calls=calls))
