"""A small model's attempts at one request. Shown its failure it copies it, so each starts from the same prompt."""

import re
from collections.abc import Awaitable, Callable

from ...agent import prompts
from ...agent.requests import AskModel
from ...domain.events import Event, EventType
from ...domain.execution import Variable
from ...domain.messages import Message, Reply, Usage, estimate_tokens
from ...domain.text import one_line
from ...errors import AgentError
from ..text_protocol import Send, step
from ..wire import Emit, Parameters
from . import gaps, values
from .drafts import UnsoundError
from .earlier_turns import silent, since_feedback, steps_in, this_turn

MOST_STEPS = 4
MOST_TOKENS = 450
"""No attempt starts once this much code is written: long attempts take minutes, and seldom work."""
TEMPERATURES = (0.5, 0.8, 1.0)
# No comments: they cost as much time as the code.
CODE_GRAMMAR = r'root ::= "```python\n" (" "* [^#` \n] [^`\n]* "\n" "\n"?)+ "```"'


class Attempts:
    """Made anew for each reply, from the conversation alone."""

    def __init__(self, send: Send, request: AskModel, emit: Emit) -> None:
        self._send, self._request, self._emit = send, request, emit
        turn = this_turn(request)
        loads = {file.load_code for file in request.files}
        self.steps = {call: code for call, code in steps_in(turn).items() if code not in loads}
        results = [m for m in since_feedback(turn) if m.call_id in self.steps and m.text != prompts.NOT_RUN]
        self.ran = [(self.steps[result.call_id], result) for result in results]
        self.tried = [code for code, _ in self.ran]
        self.usage = Usage()
        self.flaw = flaw_of(results[-1]) if results and results[-1].failed else "its output did not answer"
        self._samplings = enumerate(TEMPERATURES, len(self.ran) * len(TEMPERATURES))

    def mended(self, variables: dict[str, Variable]) -> str | None:
        """The last step, if it can be put right without the model."""
        return gaps.on_complete_rows(self.tried[-1], self.ran[-1][1].text, variables) if self.ran else None

    async def draft(self, write: Callable[[Parameters], Awaitable[str]], purpose: str = "") -> str | None:
        """The next sound code, or None once the attempts are spent. The very first is the model's best guess."""
        for seed, temperature in self._samplings:
            if self._are_spent():
                break
            if seed:
                self._emit(Event(EventType.PROGRESS, f"Writing the code again, {purpose or f'as {self.flaw}'}"))
            try:
                return await write({"temperature": temperature if seed else 0, "seed": seed})
            except UnsoundError as error:
                self.flaw = str(error)
        return None

    async def complete(self, prompt: AskModel, parameters: Parameters) -> str:
        reply = await self._send(prompt, parameters, silent(self._emit))
        self.usage += reply.usage
        return reply.message.text

    def run(self, code: str) -> Reply:
        return Reply(step(code, self._request), self.usage)

    def given_up(self) -> AgentError:
        return AgentError(
            f"The small model wrote no usable code ({self.flaw}); ask more simply, or use a larger model."
        )

    def _are_spent(self) -> bool:
        written = [values.without_printing(code) for code in self.tried if not gaps.were_left_out(code)]
        return len(written) >= MOST_STEPS or sum(map(estimate_tokens, written)) + self.usage.output_tokens > MOST_TOKENS


def flaw_of(failure: Message) -> str:
    """The error comes after the traceback's lines; before them may stand warnings and other output."""
    after_traceback = re.split(r"(?m)^Line \d+.*\n", failure.text)[-1]
    return f"it failed with {one_line(next(iter(after_traceback.splitlines()), 'an error'), 120)}"
