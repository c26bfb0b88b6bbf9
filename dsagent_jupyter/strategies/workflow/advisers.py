"""The roles that run no code: what each is shown, and what it replies."""

from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from ...agent.conversation import Conversation
from ...agent.loop import Turn
from ...agent.requests import ReadStep, Steps
from ...agent.role import Role
from ...domain.answering.answers import Answer
from ...domain.board import Author, Board, Criterion
from ...domain.messages import Message
from ...domain.text import as_data
from ...domain.tools import ToolResult
from ...domain.transcript import Transcript
from ...domain.transcript.entries import StepEntry
from ...domain.transcript.standing import numbered_steps, open_findings
from ...trust.earlier_outputs import earlier_outputs
from . import evidence, material, replies, roles
from .role_turns import RoleTurns

MOST_PLOTS = 4


@dataclass
class Advisers:
    turns: RoleTurns
    conversation: Conversation
    transcript: Transcript

    @property
    def cells(self) -> dict[int, StepEntry]:
        return numbered_steps(self.transcript.entries)

    @property
    def feedback(self) -> list[str]:
        return [message.note for message in self.conversation.messages if message.is_feedback][-5:]

    def plan(self, board: Board) -> Steps[replies.PlanReply]:
        asked = roles.PLAN_NOW
        if board.plan_verdicts:
            asked = roles.PLAN_AGAIN.format(plan=board.plan_text, reason=board.plan_verdicts[-1].reason)
        return self._reply(Author.PLAN_MAKER, self._in_context(roles.PLAN_MAKER, replies.PlanReply, asked))

    def review_plan(self, board: Board) -> Steps[replies.Review]:
        asked = roles.REVIEW_PLAN.format(plan=board.plan_text)
        return self._reply(Author.PLAN_REVIEWER, self._in_context(roles.PLAN_REVIEWER, replies.Review, asked))

    def review_stage(self, board: Board, cells: dict[int, StepEntry]) -> Steps[replies.Review]:
        asked = roles.REVIEW_STAGE.format(finding=as_data(board.stage.finding), stage=board.stage)
        plots = yield from self._plots(cells)
        turn = self._about_work(board, roles.REVIEWER, replies.Review, asked, cells, plots)
        review: replies.Review = yield from self._reply(Author.REVIEWER, turn)
        return review

    def check(self, board: Board) -> Steps[tuple[Criterion, ...]]:
        """A checker whose evidence does not hold is asked once more."""
        turn = self._about_work(board, roles.CHECKER, replies.Check, roles.CHECK_NOW)
        findings = (yield from self._reply(Author.CHECKER, turn)).findings
        criteria, faults = yield from self._judged(board, findings)
        if faults:
            turn.conversation.tell(roles.BAD_EVIDENCE.format(faults="\n".join(faults)))
            again = (yield from self._reply(Author.CHECKER, turn)).findings
            criteria, _ = yield from self._judged(board, [*findings, *again])
        return criteria

    def check_old_evidence(self, board: Board) -> Steps[tuple[Criterion, ...]]:
        return (yield from self._judged(board, []))[0]

    def reflect(self, board: Board) -> Steps[replies.Reflection]:
        reasons = [f"Open, as {c.reason!r}: {c.text}" for c in board.unmet if c.reason]
        reasons += [f"The last stage was turned down: {v.reason}" for v in board.stage.verdicts[-1:] if not v.approved]
        asked = "\n".join([*reasons, roles.REFLECT_NOW])
        return self._reply(Author.REFLECTOR, self._about_work(board, roles.REFLECTOR, replies.Reflection, asked))

    def report(self, board: Board) -> Steps[Answer]:
        findings = "\n".join(f"{s.title}: {s.finding}" for s in board.stages if s.status == "approved")
        asked = roles.REPORT_NOW.format(findings=as_data(findings) or "(none)")
        turn = self._about_work(
            board,
            roles.SUMMARY,
            None,
            asked,
            evidence=earlier_outputs(self.transcript),
            findings=open_findings(step for number, step in self.cells.items() if number >= board.first_cell),
            headline=board.headline,
            postscript=evidence.account(board),
        )
        return self.turns.play(Author.SUMMARY, turn)

    def _reply(self, author: Author, turn: Turn) -> Steps[Any]:
        return (yield from self.turns.play(author, turn)).output

    def _judged(self, board: Board, findings: list[replies.Finding]) -> Steps[tuple[tuple[Criterion, ...], list[str]]]:
        return evidence.judged(board, findings, self.cells, self.turns.task.shares_values)

    def _in_context(self, role: Role, reply: type[BaseModel], asked: str) -> Turn:
        """In a copy of the conversation, which knows the data and what was asked before."""
        copy = replace(self.conversation, messages=list(self.conversation.messages))
        return self.turns.question(role, copy, asked, output=replies.output_type(reply))

    def _about_work(
        self,
        board: Board,
        role: Role,
        reply: type[BaseModel] | None,
        asked: str,
        cells: dict[int, StepEntry] | None = None,
        plots: tuple[str, ...] = (),
        **fields: Any,
    ) -> Turn:
        """In a new conversation, so that the coder's reasoning does not sway the judgement."""
        if cells is None:
            cells = {number: step for number, step in self.cells.items() if number >= board.first_cell}
        work = material.work(cells, self.conversation, self.turns.windows[role.model].briefing_characters)
        fresh = Conversation([Message("user", board.request, images=plots)])
        asked = "\n\n".join(filter(None, [board.background, *self.feedback, material.progress(board), work, asked]))
        return self.turns.question(role, fresh, asked, output=reply and replies.output_type(reply), **fields)

    def _plots(self, cells: dict[int, StepEntry]) -> Steps[tuple[str, ...]]:
        plots: list[str] = []
        for number, step in cells.items():
            if self.turns.task.shares_values and step.plots:
                shown: ToolResult = yield ReadStep(number)
                plots += shown.images
        return tuple(plots[-MOST_PLOTS:])
