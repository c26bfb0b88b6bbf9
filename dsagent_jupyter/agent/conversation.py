"""The state that lasts from turn to turn."""

import re
from dataclasses import dataclass, field

from ..domain.board import Board
from ..domain.cells import SeenCell, seen
from ..domain.execution import Variable
from ..domain.messages import Message, last_request
from ..domain.plan import Plan
from . import prompts

_GO_ON = re.compile(
    r"(please,? )?(continue|go on|carry on|keep going|resume|try again)"
    r"( (from )?where you (left off|stopped))?(,? please)?[.!]?",
    re.IGNORECASE,
)


def says_go_on(prompt: str) -> bool:
    return bool(_GO_ON.fullmatch(prompt.strip()))


@dataclass
class Conversation:
    messages: list[Message] = field(default_factory=list)
    """Only ever appended to, so that prompt caches hit, until compaction rewrites it."""
    variables: dict[str, Variable] = field(default_factory=dict)
    """The kernel as the model last heard of it."""
    plan: Plan | None = None
    plan_approved: bool = False
    unfinished: str = ""
    """The request that the last turn left open."""
    cells: dict[str, SeenCell] | None = None
    """The notebook as the model last heard of it; None before it has."""
    shares_values: bool = False
    """Its messages may hold values from the data."""
    workflow: Board | None = None
    """Where the open request stands, if it is a workflow's."""
    flags: dict[str, list[str]] = field(default_factory=dict)
    """Those that the open request was given, each with what `%agent set` held for it then."""

    settings: dict[str, str] = field(default_factory=dict)
    """What the user set that decides where data goes and what runs, so that a restart does not change it."""
    has_stayed_home: bool | None = None
    """No other machine has seen it. None where that was not recorded."""
    awaits_reply: bool = False
    """The last turn ended with a question, so its plan still holds."""
    asides: list[str] = field(default_factory=list)
    """What the user wrote beside an approval, until the model's next request."""

    def expect_cell(self, cell_id: str, source: str | None) -> None:
        """The agent itself wrote this cell, or removed it, so that is no news to the model."""
        if self.cells is not None:
            others = {known: cell for known, cell in self.cells.items() if known != cell_id}
            self.cells = others if source is None else {**others, cell_id: seen(source, placed=False)}

    def is_continued_by(self, prompt: str) -> bool:
        return bool(self.unfinished) and (prompt == self.unfinished or self.is_told_to_go_on(prompt))

    def is_told_to_go_on(self, prompt: str) -> bool:
        return bool(self.unfinished) and says_go_on(prompt)

    def resumes_workflow(self, prompt: str, as_workflow: bool) -> bool:
        if self.workflow is None or not self.can_continue:
            return False
        is_latest = bool(self.unfinished) != self.workflow.is_set_aside
        return (as_workflow and prompt == self.workflow.request) or (is_latest and says_go_on(prompt))

    @property
    def can_continue(self) -> bool:
        return bool(self.unfinished or (self.workflow and self.workflow.is_set_aside))

    def forget_values(self) -> None:
        self.messages, self.variables, self.cells, self.unfinished = [], {}, None, ""

    def tell(self, note: str) -> None:
        self.messages.append(Message("user", note=note))

    def withdraw_request(self) -> None:
        """Drop a request that can never be sent, so that it does not block the next one."""
        del self.messages[last_request(self.messages) :]
        self.variables, self.unfinished = {}, ""

    def close_open_calls(self, result: str = prompts.NOT_RUN) -> None:
        """Providers refuse a history in which a call has no result."""
        answered = set()
        for message in reversed(self.messages):
            if message.role != "tool":
                open_calls = [call for call in message.calls if call.id not in answered]
                self.messages += [Message("tool", result, call_id=call.id, failed=True) for call in open_calls]
                return
            answered.add(message.call_id)
