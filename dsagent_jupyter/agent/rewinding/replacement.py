"""Asking anew: the earlier attempt goes before the new one starts, and comes back if that writes nothing."""

from dataclasses import dataclass, field, replace

from ...domain.edits import Change
from ...domain.transcript import Transcript
from ...domain.transcript.turns import PastTurn, latest_first
from .. import prompts
from ..conversation import Conversation
from ..editing.making import make
from ..requests import GoForward, Steps
from . import going_back


@dataclass
class Replacement:
    turns: list[PastTurn]
    """Those of the attempt that this conversation knows."""
    cells: list[str]
    """All of its cells, of which the notebook may know more."""
    host: str
    unfinished: str = ""
    """The request that it went on with, if it was a continuation."""
    is_same_request: bool = True
    """Otherwise the cell was reused for another wish, and the files and changes to cells of the first stay."""
    is_in_batch: bool = False
    is_final: bool = field(default=False, init=False)
    _before: Conversation = field(default_factory=Conversation, init=False)
    _reverted: list[Change] = field(default_factory=list, init=False)
    _has_gone_back: bool = field(default=False, init=False)

    def announce(self, conversation: Conversation, transcript: Transcript) -> None:
        """Before the new turn is put together, so that nothing of the old one counts for it."""
        self._before = replace(conversation)
        conversation.unfinished = self.unfinished
        if conversation.workflow and not conversation.workflow.is_set_aside:
            conversation.workflow = None
        for turn in self.turns:
            transcript.set_status(turn.request, "replaced")

    def go_back(self, allow_risky: bool) -> Steps[None]:
        inserted = [cell for turn in self.turns if self.is_same_request for cell in turn.inserted]
        variables = going_back.go_back(
            [*self.cells, *inserted],
            allow_risky,
            self.host,
            may_discard=self.is_in_batch,
            with_files=self.is_same_request,
        )
        changes = [change for turn in self.turns if self.is_same_request for change in turn.changes]
        _, self._reverted = yield from going_back.with_changes(variables, changes)
        self._has_gone_back = True

    def settle(self, conversation: Conversation, transcript: Transcript) -> Steps[None]:
        attempt = next(latest_first(transcript.entries))
        self.is_final = attempt.has_written
        if self.is_final:
            return
        transcript.set_status(attempt.request, "replaced")
        for turn in self.turns:
            transcript.set_status(turn.request, "")
        for name in ("unfinished", "workflow", "plan", "plan_approved"):
            setattr(conversation, name, getattr(self._before, name))
        if self._has_gone_back:
            yield GoForward()
            conversation.tell(prompts.NOT_REPLACED)
        for change in reversed(self._reverted):
            yield from make(change.inverse)
