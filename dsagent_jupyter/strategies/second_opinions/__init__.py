"""Has the step that computes a request's result written anew, in scratch runs, until two attempts agree."""

import json
import re
from dataclasses import replace
from keyword import iskeyword

from ...agent import prompts
from ...agent.context import Window
from ...agent.conversation import Conversation
from ...agent.judge import Objection
from ...agent.loop import Turn
from ...agent.requests import AskModel, Steps
from ...agent.task import Task
from ...analysis.reader import effects_of
from ...analysis.syntax import unused_name
from ...domain.answering.answers import Answer, Postscript
from ...domain.approvals import GateKind
from ...domain.events import Event, EventType
from ...domain.messages import Message, Reply, Usage
from ...domain.outcome import TurnEnded, no_usable_code
from ...domain.results import RESULT
from ...trust.sharing import WITHHELD
from . import wording
from .opinions import Examiner, Opinion, step_of, with_code
from .poll import Poll

MOST_ATTEMPTS = 6
_CALLED = re.compile(r"(?i)\ban? (?:new )?(?:table|(?:data ?)?frame|variable) (?:called|named) \W?([a-z]\w*)")


class SecondOpinions(Turn):
    """Every attempt starts from the same conversation. Steps that only prepare the result run as they always do.

    A model that writes one cell writes no words, so its answer is put together here.
    """

    def __init__(self, conversation: Conversation, task: Task, window: Window) -> None:
        super().__init__(conversation, task, window)
        self._examiner = Examiner(self.tools, RESULT)
        self._step = ""
        """The call that was last handed to the loop."""
        self._agreement = ""
        self._doubt = ""
        self._own: Answer | None = None
        self._spent = Usage()

    def work(self) -> Steps[Answer]:
        yield from self.add_request()
        called = _CALLED.search(self.task.prompt)
        name = called[1] if called and not iskeyword(called[1]) else RESULT
        self._examiner = Examiner(self.tools, self.task.out or unused_name(name, self.conversation.variables))
        if not self.task.writes_one_cell:
            self.conversation.tell(prompts.RESULT.format(name=self._examiner.name))
        return (yield from self.answer())

    def _question(self) -> AskModel:
        return replace(super()._question(), result=self._examiner.name)

    def _get_reply(self) -> Steps[Reply]:
        self._own = None
        output = self._standing_output() if self.task.writes_one_cell else None
        if output is not None and (own := (yield from self._report(output))):
            return own
        try:
            reply = yield from self._agreed_reply()
        except TurnEnded:
            self.usage += self._spent
            raise
        finally:
            spent, self._spent = self._spent, Usage()
        call, code = step_of(reply)
        self._step = "" if any(code == file.load_code for file in self.task.files) else call
        return replace(reply, usage=spent, doubt=reply.doubt or self._doubt)

    def _consider(self, words: str) -> Steps[Answer | Objection]:
        if self._own:
            return replace(self._own, words=words)
        return (yield from super()._consider(words))

    def _ask(self, question: AskModel) -> Steps[Reply]:
        reply: Reply = yield question
        self._spent += reply.usage
        return reply

    def _agreed_reply(self) -> Steps[Reply]:
        question, examiner = self._question(), self._examiner
        first = yield from self._ask(question)
        if not (first.doubt or examiner.sets_result(first)):
            return first
        self._agreement, self._doubt = "", wording.UNCHECKED * self.task.second_opinions
        # Code that waits for the user's approval must not run before it, not even as a scratch run.
        is_gated = self.task.stops_at(GateKind.CODE) or self.tools.planning.awaits_approval
        if is_gated or not self.task.second_opinions:
            return first
        opinions = [(yield from examiner.examine(first))]
        if opinions[0].must_run_once or (opinions[0].flaw and not self.task.writes_one_cell):
            return first
        while not Poll(opinions).is_clear and len(opinions) < MOST_ATTEMPTS and not self._is_too_dear():
            yield Event(EventType.TEXT_DISCARDED)
            yield Event(EventType.PROGRESS, wording.why_again(opinions))
            reply = yield from self._ask(self._anew(question, opinions))
            opinions.append((yield from examiner.examine(reply)))
        yield Event(EventType.TEXT_DISCARDED)
        return self._settled(opinions)

    def _anew(self, question: AskModel, opinions: list[Opinion]) -> AskModel:
        """An attempt sees no other, except a flawed one that it is to repair."""
        last, queries = opinions[-1], sum(opinion.is_sql for opinion in opinions)
        question = replace(question, attempt=len(opinions) - queries)
        if last.repair and not any(earlier.repair for earlier in opinions[:-1]):
            return replace(question, messages=(*question.messages, *last.repair))
        if not self.task.writes_one_cell:
            return replace(question, messages=(*question.messages, Message("user", note=prompts.ANOTHER_WAY)))
        in_sql = not last.is_sql and self._examiner.suits_sql(opinions[0])
        return replace(question, in_sql=True, attempt=queries) if in_sql else question

    def _is_too_dear(self) -> bool:
        return self.task.max_cost is not None and ((self.usage + self._spent).cost or 0) >= self.task.max_cost

    def _settled(self, opinions: list[Opinion]) -> Reply:
        poll = Poll(opinions)
        lenient = Poll(opinions, is_lenient=True)
        # Guesses agree easily, so they never outvote what was computed.
        if not poll.winner and lenient.winner and not (lenient.winner.guessed and poll.camps):
            poll = lenient
        if poll.winner:
            self._agreement = wording.agreement(poll)
            self._doubt = wording.NO_ROWS * poll.winner.found_nothing if poll.is_clear else wording.dissent(poll)
            if not self.task.writes_one_cell:
                self.task = replace(self.task, postscript=self.task.postscript or Postscript(self._agreement))
            return self._to_keep(poll.winner)
        if not poll.camps:
            flaw = next(opinion.flaw for opinion in reversed(opinions) if not opinion.is_sql)
            raise no_usable_code(flaw)
        if self.task.output or self.task.out:  # A program is waiting for a value.
            self._doubt = wording.dissent(poll)
            return self._to_keep(poll.camps[0][0])
        self._doubt = ""
        self._own = Answer(wording.disagreement(poll), warnings=(wording.NO_AGREEMENT,))
        return Reply(Message("assistant", wording.NO_AGREEMENT), Usage())

    def _to_keep(self, opinion: Opinion) -> Reply:
        if not (self.task.writes_one_cell and opinion.result and opinion.result.shape == "table") or opinion.is_sql:
            return opinion.reply
        name = self._examiner.name
        return with_code(opinion.reply, opinion.code.removesuffix(f"print({name})") + name)

    def _standing_output(self) -> str | None:
        """That of the last step, if it has succeeded and nobody has said anything since."""
        for message in reversed(self.conversation.messages if self._step else ()):
            if message.call_id == self._step and not message.failed:
                return "" if message.text in (prompts.NO_OUTPUT, WITHHELD) else message.text
            if message.is_feedback or message.role == "assistant":
                break
        return None

    def _report(self, output: str) -> Steps[Reply | None]:
        """None if the model must write the answer after all."""
        examiner, step = self._examiner, self.tools.evidence[-1]
        found = (yield from examiner.look(step.code)) if examiner.name in effects_of(step.code).may_bind else None
        if self.task.output:
            if not examiner.fields():
                return None
            if not (found and found.values is not None):  # Asked to copy them, it would make them up.
                raise no_usable_code(found.flaw if found else "it computed no result")
            text = json.dumps(found.values, ensure_ascii=False)
            self._own = Answer(text, output=self.task.output.parse(text))
            doubt = wording.guesses(found) or self._doubt
            return Reply(Message("assistant", f"The result is in `{examiner.name}`."), Usage(), doubt=doubt)
        if not (found and found.result and found.result.shape != "other"):
            said = wording.of_a_step(step.code, output)
            self._own = Answer(said)
            doubt = wording.UNCHECKED * (self.task.second_opinions and "```" in said)
            return Reply(Message("assistant", "The step has run."), Usage(), doubt=doubt)
        words, table = wording.of_a_result(found, examiner.name, self.task.prompt)
        self.task = replace(self.task, postscript=wording.what_was_computed(found, table, self._agreement, step.cell))
        return Reply(Message("assistant", words), Usage(), doubt=self._doubt)
