"""The order of a workflow. Each phase does one thing and names the next, so it can stop and go on anywhere."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from ...agent import context
from ...agent.context import Window
from ...agent.conversation import Conversation
from ...agent.gates import pass_gate
from ...agent.requests import BeginStage, Steps
from ...agent.rewinding.going_back import go_back
from ...agent.role import ModelKind
from ...agent.task import Task
from ...domain.answering.answers import Answer
from ...domain.approvals import Action, Gate, GateKind
from ...domain.board import Author, Board, Phase, Stage, Verdict
from ...domain.events import Event, EventType
from ...domain.messages import FEEDBACK, Usage
from ...domain.outcome import Ending, TurnEnded, limit_reached
from ...domain.text import as_data
from ...domain.transcript import Transcript
from ...domain.transcript.entries import StepEntry
from ...domain.transcript.standing import numbered_steps
from ...trust.earlier_outputs import earlier_outputs
from . import evidence, material, replies, roles
from .advisers import Advisers
from .role_turns import RoleTurns, says

MAX_PLAN_REVIEWS = 10
MAX_STAGE_REVIEWS = 5
MAX_STAGE_RUNS = 50
MAX_FRUITLESS_PLANS = 3
BACKGROUND_CHARACTERS = 1500
_GO_ON = 'ask to "continue", or rephrase'


class Workflow:
    def __init__(
        self, conversation: Conversation, transcript: Transcript, task: Task, windows: Mapping[ModelKind, Window]
    ) -> None:
        """If the conversation holds an unfinished workflow, that goes on. The coder works in the conversation."""
        self.conversation = conversation
        self.transcript = transcript
        self.task = task
        self._turns = RoleTurns(task, windows)
        self._advisers = Advisers(self._turns, conversation, transcript)
        self._resumes = conversation.workflow is not None
        first_cell = max(numbered_steps(transcript.entries), default=0) + 1
        self.board = conversation.workflow or Board(task.prompt, task.out, first_cell)
        self._plans_turned_down: list[str] = []
        self._code_turned_down: list[list[str]] = []
        self._stage_runs = 0
        self._fruitless_plans = 0
        self._most_met = 0

    @property
    def rounds(self) -> int:
        return self._turns.rounds

    @property
    def usage(self) -> Usage:
        return self._turns.usage

    def work(self) -> Steps[Answer]:
        phases = {
            "plan": self._plan,
            "approve": self._approve,
            "start": self._start,
            "code": self._code,
            "review": self._review,
            "check": self._check,
            "reflect": self._reflect,
        }
        try:
            yield from self._open()
            while self.board.next != "report":
                yield from phases[self.board.next]()
            report = yield from self._report()
        except TurnEnded as end:
            if end.ending is Ending.REJECTED:
                raise
            yield from self._cut_short(end)
            raise
        if not self.board.is_complete:
            yield from self._show(self.board, "reflect")
            raise TurnEnded(Ending.INCOMPLETE, f"Incomplete. {self.board.shortfall} To try more, {_GO_ON}.", report)
        self.conversation.workflow = None
        return report

    def _open(self) -> Steps[None]:
        if not self._resumes:
            yield from self._turns.turn(roles.CODER, self.conversation, self.board.request).add_request()
            earlier = as_data(context.digest(self.conversation.messages[:-1], BACKGROUND_CHARACTERS))
            self.board = replace(self.board, background=f"{earlier}\n{self.task.note}".strip())
        elif self.board.next in ("code", "review"):
            yield BeginStage()
        elif self.board.next == "reflect" and not self.board.unmet and not self.board.pending:
            again = tuple(Stage(stage.title, stage.description, is_users=True) for stage in self.board.unapproved)
            self.board = self.board.with_pending(again)
        if self.board.is_set_aside:
            self.board, self.conversation.unfinished = replace(self.board, is_set_aside=False), self.board.request
        self.conversation.shares_values = self.task.shares_values
        yield from self._show(self.board, self.board.next)

    def _plan(self) -> Steps[None]:
        board = self.board
        plan = yield from self._advisers.plan(board)
        board = board.with_pending(tuple(planned.stage for planned in plan.stages))
        board = board.with_criteria(plan.success_criteria)
        yield says(Author.PLAN_MAKER, f"### {board.plan_text}")
        yield from self._show(board, "plan")
        if self._plans_turned_down[-2:] == [board.plan_text] * 2:
            raise limit_reached("because the same plan was turned down twice and came back unchanged", _GO_ON)
        review = yield from self._advisers.review_plan(board)
        verdict = yield from _confirmed(review, Author.PLAN_REVIEWER, Author.PLAN_CONFIRMATION)
        board = replace(board, plan_verdicts=(*board.plan_verdicts, verdict))
        yield from self._show(board, "approve" if verdict.approved else "plan")
        if not verdict.approved:
            self._plans_turned_down.append(board.plan_text)
            if len(self._plans_turned_down) == MAX_PLAN_REVIEWS:
                raise limit_reached(f"after {MAX_PLAN_REVIEWS} reviews approved no plan", _GO_ON)

    def _approve(self) -> Steps[None]:
        board = self.board
        if self.task.stops_at(GateKind.PLAN):
            decision = yield from pass_gate(Gate(GateKind.PLAN, board.plan_text))
            if decision.action is Action.FEEDBACK:
                said = FEEDBACK.format(text=decision.text)
                self.conversation.tell(said)
                yield from self._show(
                    replace(board, plan_verdicts=(*board.plan_verdicts, Verdict(False, said))), "plan"
                )
                return
            is_edited = decision.action is Action.EDIT
            board = board.edited(decision.text) if is_edited else board
            yield Event(EventType.HITL_PLAN_MODIFIED if is_edited else EventType.HITL_PLAN_APPROVED, board.plan_text)
        if not board.begun:
            stages = [{"title": stage.title, "description": stage.description} for stage in board.stages]
            yield says(Author.PLAN_PARSER, _json(stages=stages, success_criteria=[c.text for c in board.criteria]))
        yield from self._show(board, "start")

    def _start(self) -> Steps[None]:
        if self._stage_runs == MAX_STAGE_RUNS:
            raise limit_reached(f"after {MAX_STAGE_RUNS} stage runs", _GO_ON)
        self._stage_runs += 1
        board = self.board
        if not (board.begun and board.stage.status == "running"):
            self._code_turned_down = []
            board = board.with_pending((replace(board.pending[0], status="running"), *board.pending[1:]))
        yield BeginStage()
        yield says(Author.ORCHESTRATOR, f"### {board.heading}\n\nBeginning implementation...")
        yield Event(EventType.STAGE_STARTED, board.heading, author=Author.ORCHESTRATOR)
        yield from self._show(board, "code")

    def _code(self) -> Steps[None]:
        board, stage = self.board, self.board.stage
        redo = [roles.REDO.format(reason=verdict.reason) for verdict in stage.verdicts[-1:]]
        note = roles.STAGE.format(request=board.request, progress=material.progress(board))
        turn = self._turns.turn(
            roles.CODER,
            self.conversation,
            "\n".join([str(stage), *redo]),
            note=f"{self.task.note}\n{note}".strip(),
            out=board.out if self._is_binding(stage) else None,
            images=(),
            users_words="\n".join([board.request, *self._advisers.feedback]),
            evidence=earlier_outputs(self.transcript),
        )
        finding = yield from self._turns.play(Author.CODER, turn)
        self.conversation.unfinished = board.request
        yield from self._show(
            board.with_stage(finding=finding.shown if self.task.shares_values else finding.words), "review"
        )

    def _review(self) -> Steps[None]:
        stage, attempt = self.board.stage, self.transcript.last_stage
        cells = {
            number: step for number, step in self._advisers.cells.items() if any(step is entry for entry in attempt)
        }
        code = [step.text for step in cells.values()]
        is_repeat = bool(code) and code in self._code_turned_down
        if is_repeat:
            review = replies.Review(reason="This is the code that review has already turned down.", approved=False)
        else:
            review = yield from self._advisers.review_stage(self.board, cells)
        verdict = yield from _confirmed(review, Author.REVIEWER, Author.CONFIRMATION)
        board = self.board.with_stage(verdicts=(*stage.verdicts, verdict))
        if verdict.approved:
            yield from self._show(board.with_stage(status="approved"), "check")
            return
        self._code_turned_down.append(code)
        steps = [entry.id for entry in attempt if isinstance(entry, StepEntry)]
        undone = yield from go_back(steps, self.task.allow_risky)
        self.conversation.tell(roles.ROLLED_BACK.format(details=undone if self.task.shares_values else "").strip())
        yield Event(
            EventType.STAGE_ROLLED_BACK, f"Review turned down {board.heading}. {undone}", author=Author.ORCHESTRATOR
        )
        board = replace(board, leftovers=tuple(dict.fromkeys([*board.leftovers, *undone.remains])))
        if is_repeat or len(board.stage.verdicts) >= MAX_STAGE_REVIEWS:
            yield from self._show(board.with_stage(status="unapproved"), "check")
        else:
            yield from self._show(board, "start")

    def _check(self) -> Steps[None]:
        board = self.board
        if board.stage.status == "approved" and not self._is_binding(board.stage):
            criteria = yield from self._advisers.check(board)
        else:  # There is no new work to judge, but a file may have gone.
            criteria = yield from self._advisers.check_old_evidence(board)
        board = replace(board, criteria=criteria)
        updates = [{"index": n, "met": criterion.is_met, **asdict(criterion)} for n, criterion in enumerate(criteria)]
        yield says(Author.CHECKER, _json(criteria_updates=updates))
        yield from self._show(board, "reflect")

    def _reflect(self) -> Steps[None]:
        board = self.board
        users = tuple(stage for stage in board.pending if stage.is_users)
        if users and not board.unmet:
            yield from self._show(board.with_pending(users), "start")
            return
        if not board.unmet:
            yield says(Author.REFLECTOR, _json(reason="Every criterion is met.", stages=None))
            if board.out and not (self._is_binding(board.stage) and board.stage.status == "approved"):
                if self._is_binding(board.stage):
                    raise TurnEnded(Ending.INCOMPLETE, f"Incomplete: `{board.out}` was not assigned; rephrase.")
                yield from self._show(board.with_pending((Stage(roles.BIND.format(name=board.out)),)), "start")
            else:
                skipped = tuple(replace(stage, status="skipped") for stage in board.pending)
                yield from self._show(board.with_pending(skipped), "report")
            return
        if not board.pending:
            met = len(board.criteria) - len(board.unmet)
            self._fruitless_plans = 1 if met > self._most_met else self._fruitless_plans + 1
            self._most_met = max(met, self._most_met)
        if self._fruitless_plans >= MAX_FRUITLESS_PLANS:
            yield says(Author.REFLECTOR, _json(reason="Further stages have met no further criterion.", stages=None))
            yield from self._show(board, "report")
            return
        reflection = yield from self._advisers.reflect(board)
        yield says(Author.REFLECTOR, reflection.model_dump_json())
        stages = tuple(planned.stage for planned in reflection.stages or ()) or board.pending
        stages += tuple(stage for stage in users if stage.title not in {other.title for other in stages})
        is_changed = stages != board.pending
        yield from self._show(board.with_pending(stages), "approve" if is_changed else "start" if stages else "report")

    def _report(self) -> Steps[Answer]:
        report = yield from self._advisers.report(self.board)
        self.conversation.tell(roles.REPORTED.format(report=as_data(f"{report.words}\n{self.board.shortfall}".strip())))
        return report

    def _cut_short(self, end: TurnEnded) -> Steps[None]:
        """Say what was not reached. At a limit that is the report, since no model may be left to write one."""
        end.args = (f"{end} {self.board.shortfall}".strip(),)
        if end.ending in (Ending.LIMIT, Ending.INCOMPLETE):
            end.report = Answer("**Not completed:** the analysis is not finished.", is_ours=True).followed_by(
                evidence.account(self.board)
            )
            yield Event(EventType.ANSWER_ACCEPTED, end.report.shown, answer=end.report, author=Author.SUMMARY)

    def _is_binding(self, stage: Stage) -> bool:
        return stage.title == roles.BIND.format(name=self.board.out)

    def _show(self, board: Board, next_phase: Phase) -> Steps[None]:
        self.board = self.conversation.workflow = replace(board, next=next_phase)
        yield Event(EventType.WORKFLOW_UPDATED, board=self.board)


def _confirmed(review: replies.Review, reviewer: Author, confirmer: Author) -> Steps[Verdict]:
    yield says(reviewer, review.reason)
    yield says(confirmer, _json(exit=review.approved, reason=review.reason))
    return Verdict(review.approved, review.reason)


def _json(**fields: Any) -> str:
    return json.dumps(fields, ensure_ascii=False)
