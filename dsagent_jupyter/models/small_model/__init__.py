"""The text protocol for a model too small to keep to it unaided: each reply is one cell, held to a grammar.

It writes no plans, which only lead it astray: in a plan mode the user approves its code instead.
"""

import re
from dataclasses import replace

from ...agent import prompts
from ...agent.requests import AskModel
from ...domain.events import EventType
from ...domain.messages import Message, Reply, Usage
from ...domain.outcome import no_usable_code
from ...errors import AgentError
from ...strategies.second_opinions.wanted import Field
from .. import plain_chat
from ..text_protocol import Send, step
from ..wire import Emit, Parameters
from . import cell, openings
from .prompt import Prompt

MOST_FAILURES = 4


async def ask(send: Send, request: AskModel, emit: Emit) -> Reply:
    prompt = Prompt(request)
    if not request.may_act:
        return await plain_chat.ask(send, prompt.in_words(), emit, is_small=True)
    if any(skip in prompt.turn[-1].note for skip in (prompts.CODE_SKIPPED, prompts.ERROR_SKIPPED)):
        return _says("With that step skipped, there is no result to report.")
    _give_up_if_hopeless(prompt)
    if loading := prompt.loading():
        return Reply(step(loading, replace(request, plan=None)), Usage())
    if prompt.has_its_result:
        if request.output_schema:
            return await plain_chat.ask(send, prompt.in_words(), emit, is_small=True)
        return _says("The result is in the output of the last step.")
    writer = _Writer(send, prompt, emit)
    try:
        message = await (writer.query() if request.in_sql else writer.cell())
    except cell.UnsoundError as error:
        return replace(_says("I wrote no usable code."), usage=writer.usage, doubt=str(error))
    return Reply(message, writer.usage)


def _says(text: str) -> Reply:
    return Reply(Message("assistant", text), Usage())


def _give_up_if_hopeless(prompt: Prompt) -> None:
    errors = [prompt.error_in(failure) for _, failure in prompt.failures]
    for file in prompt.request.files:
        if errors and prompt.failures[-1][0] == file.load_code:
            raise AgentError(f"{file.path} did not load ({errors[-1]}); load it yourself, and ask again.")
    if len(errors) >= MOST_FAILURES:
        raise AgentError(str(no_usable_code(f"it failed with {errors[-1]}")))


class _Writer:
    def __init__(self, send: Send, prompt: Prompt, emit: Emit) -> None:
        self._send, self._prompt, self._request = send, prompt, prompt.request
        self._emit: Emit = lambda event: None if event.type is EventType.TEXT_DELTA else emit(event)
        self._seed = self._request.attempt + len(prompt.failures)
        self.usage = Usage()

    async def cell(self) -> Message:
        prompt, request = self._prompt, self._request
        if prompt.fields:
            code = await self._setting(prompt.fields)
        else:
            grammar = openings.LINES if self._seed else openings.of_pandas(prompt.asked, prompt.frames)
            code = await self._continue("```python\n", grammar=grammar, max_tokens=300)
        result = request.result or request.out or ""
        code = cell.finished(
            code, request.variables, prompt.asked, result, prompt.fields, bool(request.out), prompt.tidyings
        )
        return step(code, request)

    async def query(self) -> Message:
        prompt = self._prompt
        start, grammar = openings.of_sql(prompt.asked, prompt.frames)
        query = start + await self._continue(f"```sql\n{start}", grammar=grammar, max_tokens=120)
        named = [name for name in prompt.frames if name in re.findall(r"\w+", query)]
        return step(cell.of_query(query.strip(), named, self._request.result, prompt.tidyings), self._request)

    async def _setting(self, fields: list[Field]) -> str:
        """For a variable that it left out, or only guessed, the model goes on from `variable =`."""
        limit = min(600, 220 + 40 * len(fields))
        code = await self._continue("```python\n", grammar=openings.LINES, max_tokens=limit)
        code = code.rpartition("\n")[0] + "\n"  # What follows the last line break was cut off.
        for field in fields:
            if not cell.computes(code, field.variable):
                start = f"{code}{field.variable} ="
                code = f"{start}{await self._continue(f'```python{chr(10)}{start}', stop=[chr(10)], max_tokens=80)}\n"
        return code

    async def _continue(self, start: str, **limits: object) -> str:
        """The first attempt in each language is the model's best guess."""
        sampling: Parameters = {"temperature": 0.8 if self._seed else 0, "seed": self._seed, "stop": ["```"]}
        reply = await self._send(self._prompt.continuing(start), sampling | limits, self._emit)
        self.usage += reply.usage
        return reply.message.text.removeprefix(start).partition("```")[0]
