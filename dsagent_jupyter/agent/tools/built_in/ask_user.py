from ....domain.approvals import Action, Gate, GateKind
from ....domain.events import Event, EventType
from ....domain.text import one_line
from ....domain.tools import Power, ToolResult
from ... import prompts
from ...gates import pass_gate
from ...requests import Steps
from .. import built_in_tool
from ..context import ToolContext

MOST_OPTIONS = 8


@built_in_tool(Power.CHANGES_NOTEBOOK, ("analyst",))
def ask_user(context: ToolContext, question: str, options: tuple[str, ...] = ()) -> Steps[ToolResult]:
    """Ask when the result depends on a choice that the data cannot settle."""
    choices = tuple(dict.fromkeys(one_line(option, 200) for option in options if option.strip()))[:MOST_OPTIONS]
    decision = yield from pass_gate(Gate(GateKind.QUESTION, question := one_line(question, 1000), options=choices))
    if decision.action is not Action.FEEDBACK:
        yield Event(EventType.NOTICE, f"{question} That was left to the agent.")
        return ToolResult(prompts.YOU_CHOOSE, is_data=False, ends_reply=True)
    yield Event(EventType.NOTICE, f"{question} You answered: {decision.text}")
    return ToolResult("The answer follows.", is_data=False, ends_reply=True, decision=decision)
