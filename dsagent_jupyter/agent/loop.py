"""The one loop: ask the model, act, and go round until it answers."""

from dataclasses import replace

from ..domain.answering.answers import Answer, Postscript
from ..domain.approvals import Action, Gate, GateKind
from ..domain.cells import NotebookCell
from ..domain.events import Event, EventType
from ..domain.execution import KernelState
from ..domain.messages import FEEDBACK, Message, Reply, Usage, estimate_tokens
from ..domain.outcome import TurnEnded, limit_reached
from ..domain.text import as_data
from ..trust import fields
from . import context, prompts
from .actions import Actions
from .context import Window
from .conversation import Conversation
from .editing import review as editing
from .gates import pass_gate
from .judge import Judge, Objection
from .requests import AskModel, ContextOverflow, FindStale, ListTools, Observe, Steps
from .task import Task
from .telling import briefing, pointing
from .telling.catalogues import tables_for_request
from .tools.context import ToolContext

MAX_REPEATS = 3


class Turn:
    def __init__(self, conversation: Conversation, task: Task, window: Window) -> None:
        self.conversation = conversation
        self.task = task
        self.window = window
        self.tools = ToolContext(conversation, task, window)
        self.actions = Actions(self.tools)
        self.rounds = 0
        self._answers = Judge(self.tools)
        self._seen: set[object] = set()
        self._repeats = 0
        self._pointed = ""

    @property
    def usage(self) -> Usage:
        return self.tools.usage

    @usage.setter
    def usage(self, usage: Usage) -> None:
        self.tools.usage = usage

    def work(self) -> Steps[Answer]:
        yield from self.add_request()
        return (yield from self.answer())

    def add_request(self) -> Steps[None]:
        conversation, task = self.conversation, self.task
        if estimate_tokens(task.prompt[: self.window.tokens * 10]) > self.window.tokens * context.FULL_AT:
            raise _too_long(self.window)
        if conversation.shares_values and not task.shares_values:
            conversation.forget_values()
            yield Event(EventType.NOTICE, "The conversation so far holds data values, so the model starts without it.")
        conversation.shares_values = task.shares_values
        if task.role.has_external_tools:
            self.actions.offer((yield ListTools()))
        parts = [(yield from self._kernel_news())] if task.role.runs_code else []
        pointed = yield from pointing.told(self.tools)
        self._pointed = as_data(pointed.text)
        parts.append(self._pointed)
        request = task.prompt
        if not task.about and conversation.is_continued_by(task.prompt):
            request = conversation.unfinished
            parts.append(prompts.CONTINUE)
        elif not conversation.awaits_reply:
            conversation.plan, conversation.plan_approved = None, False
        conversation.unfinished = request
        parts.append(task.without_what_was_told(conversation.messages).instructions)
        note = "\n\n".join(part for part in parts if part)
        conversation.messages.append(Message("user", request, note, task.images + pointed.images))
        if task.role.runs_code and len(conversation.messages) > context.MOST_MESSAGES:
            yield from self._compact()
        if conversation.plan:
            yield Event(EventType.PLAN_UPDATED, plan=conversation.plan)

    def answer(self) -> Steps[Answer]:
        """Go round from where the conversation stands."""
        answer = None
        while answer is None:
            self._check_limits()
            self.rounds += 1
            yield Event(EventType.ROUND_STARTED, f"Round {self.rounds}")
            answer = yield from self._round()
            yield Event(EventType.ROUND_FINISHED, f"Round {self.rounds}")
        return answer

    def tell_of_the_kernel(self) -> Steps[None]:
        """For a turn that has let others use the kernel between its rounds."""
        if news := (yield from self._kernel_news()):
            self.conversation.tell(news)

    def _kernel_news(self) -> Steps[str]:
        conversation, task, budget = self.conversation, self.task, self.window.briefing_characters
        observed: KernelState = yield Observe(task.prompt, budget // 2)
        for cell in observed.user_cells:
            yield Event(EventType.USER_CELL_SEEN, code=cell.code, error=cell.error or None, user_cell=cell)
        sharing, notebook = self.tools.sharing, self.tools.notebook
        state = sharing.state(observed, conversation.variables)
        notebook_news = yield from self._notebook_news()
        on_screen = notebook.cells if task.notebook == "edit" and notebook.cells else None
        news = [
            notebook_news,
            briefing.files(task.files, conversation.messages, task.shares_values, budget),
            briefing.brief(
                state, conversation.variables, tuple(map(sharing.cell, notebook.cells)), task.prompt, budget
            ),
            briefing.profiles(state.profiles, conversation.messages),
            briefing.meant(state.meant),
            briefing.stale((yield FindStale(on_screen)), notebook.cells, sharing, conversation.messages),
            briefing.about(task.about, sharing, budget) if task.about else "",
        ]
        conversation.variables = state.variables
        news.append((yield from tables_for_request(self.tools)))
        return as_data("\n\n".join(part for part in news if part))

    def _notebook_news(self) -> Steps[str]:
        if not self.task.notebook:
            return ""
        if self.task.is_tidy and not self.rounds:  # It must see every cell whole.
            self.conversation.cells = None
            return (yield from self.tools.notebook.catch_up(self.window.tokens, is_whole=True))
        return (yield from self.tools.notebook.catch_up(self.window.briefing_characters // 2))

    def _check_limits(self) -> None:
        task = self.task
        if self._repeats >= MAX_REPEATS:
            raise limit_reached("because the model repeated itself three times", "give it a hint or use another model")
        if self.rounds >= task.max_rounds:
            raise limit_reached(f"at `max_rounds` ({task.max_rounds})", 'ask to "continue", or raise the limit')
        if task.max_cost is not None and (self.usage.cost or 0) >= task.max_cost:
            raise limit_reached(f"at `max_cost` (${task.max_cost:g})", 'ask to "continue", or raise the limit')

    def _round(self) -> Steps[Answer | None]:
        reply = yield from self._ask_model()
        messages = self.conversation.messages
        start = len(messages)
        if reply.cut_off:
            self.conversation.tell(prompts.CUT_OFF)
        else:
            messages.append(reply.message)
            if not reply.message.calls:
                return (yield from self._judge(reply.message.text, reply.doubt))
            yield from self.actions.perform(reply.message.calls)
        self._notice_repeats(messages[start:])
        if news := (yield from self._notebook_news()):
            self.conversation.tell(as_data(news))
        return None

    def _ask_model(self) -> Steps[Reply]:
        while self.task.role.runs_code and self.conversation.asides:
            self.conversation.tell(FEEDBACK.format(text=self.conversation.asides.pop(0)))
        for text in self.task.inbox.take_all() if self.task.role.runs_code else ():
            self.conversation.tell(FEEDBACK.format(text=text))
            yield Event(EventType.STEERED, text)
        if self.window.is_full(self.conversation.messages):
            yield from self._compact()
        yield Event(EventType.LLM_CALL_STARTED)
        while True:
            try:
                reply = yield from self._get_reply()
                break
            except ContextOverflow as overflow:
                self.window.shrink(self.conversation.messages, overflow.window)
                if not (yield from self._compact()):
                    self.conversation.withdraw_request()
                    raise _too_long(self.window) from None
        self.usage += reply.usage
        self.window.calibrate(self.conversation.messages, reply.prompt_tokens)
        if reply.cut_off:
            yield Event(EventType.TEXT_DISCARDED)
        words, remark = "" if reply.cut_off else reply.message.text, None
        if words.strip() and reply.message.calls:
            words = (remark := (yield from self._answers.remark(words))).text
        elif self.task.role.needs_receipts:
            words = fields.masked(words, is_json=bool(self.task.output))
        yield Event(EventType.LLM_CALL_FINISHED, words, thinking=reply.thinking, usage=reply.usage, answer=remark)
        return reply

    def _get_reply(self) -> Steps[Reply]:
        reply: Reply = yield self._question()
        return reply

    def _consider(self, words: str) -> Steps[Answer | Objection]:
        return (yield from self._answers.consider(words))

    def _question(self) -> AskModel:
        return AskModel(
            self.task.role.system,
            tuple(self.conversation.messages),
            self.actions.specs,
            may_act=not self.task.ask_only,
            model=self.task.role.model,
            plan=self.conversation.plan,
            plan_first=self.tools.planning.awaits_approval,
            out=self.task.out,
            output_schema=self.task.output.schema if self.task.output else None,
            files=self.task.files,
            variables=self.conversation.variables,
            cell_to_change=self._cell_to_change(),
        )

    def _cell_to_change(self) -> NotebookCell | None:
        task = self.task
        cells = self.tools.notebook.cells if task.cell_to_change and task.shares_values else ()
        cell = next((cell for cell in cells if (cell.id, cell.kind) == (task.cell_to_change, "code")), None)
        return replace(cell, output=task.about.error) if cell and task.about else cell

    def _compact(self) -> Steps[bool]:
        """The notebook, the profiles and what the request points at go with the old messages, so they are told anew."""
        conversation = self.conversation
        if not context.compact(conversation, self.window, self.task.instructions):
            return False
        yield Event(EventType.NOTICE, "Older parts of the conversation were shortened for the model.")
        news = (yield from self._kernel_news()) if self.task.role.runs_code else ""
        anew = Message("user", note="\n\n".join(filter(None, [news, self._pointed])))
        if self.window.is_full([*conversation.messages, anew]):
            conversation.cells = None
        elif anew.note:
            conversation.messages.append(anew)
        return True

    def _notice_repeats(self, round_messages: list[Message]) -> None:
        """A repeat is the same calls with the same results; polling something that changes is not one."""
        signature = tuple(
            tuple((call.name, call.arguments) for call in message.calls) or message.text or message.note
            for message in round_messages
        )
        self._repeats = self._repeats + 1 if signature in self._seen else 0
        self._seen.add(signature)
        if self._repeats:
            self.conversation.tell(prompts.REPEATED)

    def _judge(self, text: str, doubt: str) -> Steps[Answer | None]:
        conversation = self.conversation
        if self.task.role.job == "analyst" and self.task.inbox.holds_more():
            yield Event(EventType.ANSWER_REJECTED, "you wrote more meanwhile", plan=conversation.plan)
            return None
        yield from self.tools.planning.settle()
        verdict = yield from self._consider(text)
        if isinstance(verdict, Objection):
            yield Event(EventType.ANSWER_REJECTED, verdict.for_user, plan=conversation.plan)
            conversation.tell(verdict.for_model)
            return None
        findings, others = tuple(map(str, self.tools.findings)), (*verdict.warnings, doubt, self._doubts())
        verdict = replace(verdict, warnings=(*findings, *filter(None, others)))
        unsaid = (other for other in others if other not in verdict.text)
        if doubts := "\n\n".join([*(f"⚠ {finding}" for finding in findings), *unsaid]):
            if verdict.output is None:
                verdict = verdict.followed_by(Postscript(doubts))
            else:
                yield Event(EventType.NOTICE, doubts)
        if self.task.headline:
            verdict = verdict.headed_by(self.task.headline)
        if self.task.postscript:
            verdict = verdict.followed_by(self.task.postscript)
        if self.task.stops_at(GateKind.ANSWER):
            decision = yield from pass_gate(Gate(GateKind.ANSWER, verdict.shown), answer=verdict)
            if decision.action is Action.FEEDBACK:
                conversation.tell(FEEDBACK.format(text=decision.text))
                return None
        if self.task.shares_values and (
            values := [f"{r.expression} = {r.figure}" for r in verdict.receipts if r.expression]
        ):
            conversation.tell(prompts.FIELDS_FILLED.format(values=as_data("\n".join(values))))
        yield from editing.tell_of_stale_cells(self.tools)
        yield Event(EventType.ANSWER_ACCEPTED, verdict.shown, answer=verdict)
        return verdict

    def _doubts(self) -> str:
        """What is ambiguous in the files that the steps read. The user must hear it even if the model keeps quiet."""
        code = "\n".join(source.code for source in self.tools.evidence)
        read = [file for file in self.task.files if file.path.rpartition("/")[2] in code]
        return "\n\n".join(f"Ambiguous in {file.path}: {doubt}" for file in read for doubt in file.ambiguities[:3])


def _too_long(window: Window) -> TurnEnded:
    return limit_reached(
        f"because the request does not fit the model's window of {window.tokens:,} tokens",
        "shorten it, put data in a variable, or use a larger model",
    )
