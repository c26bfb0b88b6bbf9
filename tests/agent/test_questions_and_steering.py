"""The agent can ask, and the user can get a word in."""

import pytest

from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.domain.outcome import Ending

from ..support.harness import APPROVE, REJECT, SKIP, feedback
from ..support.scripted import call, plan, run, say

ASK = call("ask_user", {"question": "Net or gross?", "options": ["Net", "Gross", "Net"]})


def test_the_answer_reaches_the_model_as_the_users_words_before_anything_else_runs(agent, model):
    model.script(ASK + run("guessed = 1"), say("Net it is."))
    turn = agent.ask(decisions=[feedback("Net")])
    assert (turn.gates[0].question, turn.gates[0].options) == ("Net or gross?", ("Net", "Gross"))
    assert model.requests[-1].messages[-1] == {"role": "user", "content": "The user says: Net"}
    assert turn.success and "guessed" not in agent


@pytest.mark.parametrize("decisions", [None, [SKIP]], ids=["nobody there", "left to the agent"])
def test_without_an_answer_the_model_chooses_and_says_so(agent, model, decisions):
    model.script(ASK, say("I assumed net."))
    assert agent.ask(decisions=decisions).success and "state that assumption" in model.requests[-1].last


def test_a_question_can_be_rejected(agent, model):
    model.script(ASK)
    assert agent.ask(decisions=[REJECT]).ending is Ending.REJECTED


@pytest.mark.parametrize("question", ["Which year do you mean?", "**Which year?**", "どの年ですか\uff1f"])
def test_a_turn_that_ends_with_a_question_waits_and_its_plan_goes_on(agent, model, question):
    model.script(plan("Filter", "Sum"), say(question))
    turn = agent.ask(decisions=[APPROVE], hitl="plan_only")
    assert (turn.ending, turn.answer, turn.problem) == (Ending.WAITING, question, "")
    model.script(run("x = 1") + plan("Filter", "Sum", done=2), say("Done. Anything else?"))
    assert agent.ask("Last year.", decisions=[], hitl="plan_only").ending is Ending.ANSWERED


def test_what_is_sent_during_a_step_reaches_the_next_request_unless_it_is_taken_back(agent, model):
    agent.shell.user_ns["_inbox"] = inbox = agent.session.inbox
    assert not inbox.send("early", "Nobody is listening.")
    model.script(run("_inbox.send('a', 'Only Q3.'); _inbox.send('b', 'Oops.'); _inbox.take_back('b')"), say("Done."))
    turn = agent.ask()
    before, after = (request.messages for request in model.requests)
    assert after[: len(before)] == before and after[-1]["content"] == "The user says: Only Q3."
    assert [event.message for event in turn.of(EventType.STEERED)] == ["Only Q3."] and not inbox.take_back("a")


def test_an_answer_that_was_written_before_the_users_last_words_is_not_the_answer(agent, model):
    inbox, late = agent.session.inbox, iter(["", "In euros."])
    inbox.collect = lambda: (text := next(late, "")) and inbox.send("a", text)
    model.script(say("In dollars."), say("In euros, then."))
    assert agent.ask().answer == "In euros, then." and "In euros." in model.requests[-1].last


def test_a_changed_approval_mode_holds_from_the_next_gate(agent, model):
    agent.shell.user_ns["_choose"] = agent.session.choose
    model.script(run("_choose('hitl', 'full')"), run("_choose('hitl', 'none')"), run("x = 1"), say("Done."))
    assert [gate.kind for gate in agent.ask(decisions=[APPROVE] * 2).gates] == ["plan", "code"]
