"""The text protocol for a model too small to keep to it unaided.

The state of the turn decides whether the next reply is code or the answer, and a grammar holds the
model to that. Code is checked before it is offered; the answer is checked against the output.
It writes no plans, which only lead it astray: in a plan mode the user approves its code instead.
"""

import re
from dataclasses import replace

from ...agent import prompts
from ...agent.requests import AskModel
from ...domain.messages import Message, Reply, Usage
from ...errors import AgentError
from ..text_protocol import Send, step
from ..wire import Emit
from . import prose, typed
from .attempts import Attempts, flaw_of
from .earlier_turns import steps_in, this_turn


async def ask(send: Send, request: AskModel, emit: Emit) -> Reply:
    turn = this_turn(request)
    if not request.may_act:
        return await prose.explain(send, request, emit)
    if any(skip in turn[-1].note for skip in (prompts.CODE_SKIPPED, prompts.ERROR_SKIPPED)):
        return Reply(Message("assistant", "With that step skipped, there is no result to report."), Usage())
    lacking = [name for m in turn if m.failed for name in re.findall(r"No module named '(\w+)", m.text)]
    if lacking and lacking[-1] in lacking[:-1]:  # It would go on trying for minutes.
        raise AgentError(f"The code needs the module `{lacking[-1]}`; install it with `%pip install`, and ask again.")
    ran = steps_in(turn)
    for file in request.files:
        if turn[-1].failed and turn[-1].text != prompts.NOT_RUN and ran.get(turn[-1].call_id) == file.load_code:
            raise AgentError(f"{file.path} did not load, as {flaw_of(turn[-1])}; load it yourself, and ask again.")
    if loading := _loading(request, turn):
        return Reply(step(loading, replace(request, plan=None)), Usage())
    if request.output_schema and (job := typed.Job(request, Attempts(send, request, emit))).fields:
        return await job.next_reply()
    return await prose.ask(send, request, emit)


def _loading(request: AskModel, turn: tuple[Message, ...]) -> str | None:
    """It mistypes paths and cannot follow a card, so a file that the request is about is loaded for it."""
    ran = steps_in(turn).values()
    loadable = [file for file in request.files if file.load_code]
    named = [file for file in loadable if file.path.rpartition("/")[2] in turn[0].text] or loadable
    return next((f.load_code for f in named if f.variable not in request.variables and f.load_code not in ran), None)
