import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsagent_jupyter.agent.task import Task
from dsagent_jupyter.domain.approvals import Action, Decision, Gate, GateKind, HITLMode
from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.domain.outcome import Ending

from ..support.harness import APPROVE, REJECT, SKIP, edit, feedback
from ..support.scripted import plan, run, say


@pytest.mark.parametrize(
    ("mode", "gates"),
    [
        ("none", ""),
        ("plan_only", "plan"),
        ("on_error", "error"),
        ("plan_and_answer", "plan answer"),
        ("full", "plan code error code answer"),
    ],
)
def test_each_mode_stops_at_its_gates(agent, model, mode, gates):
    model.script(plan("Divide"), run("1 / 0"), run("1 / 1") + plan("Divide", done=1), say("One."))
    turn = agent.ask(hitl=mode, decisions=[APPROVE] * len(gates.split()))
    assert turn.success
    assert [gate.kind for gate in turn.gates] == gates.split()


@pytest.mark.parametrize("reply", [plan("A") + run("ran = 1"), run("ran = 1") + plan("A"), run("ran = 1")])
def test_nothing_runs_when_the_plan_is_rejected(agent, model, reply):
    model.script(reply, say("Next."))
    turn = agent.ask(hitl="plan_only", decisions=[Decision(Action.REJECT, "too risky")])
    assert turn.ending is Ending.REJECTED and "ran" not in agent
    assert turn.of(EventType.HITL_PLAN_REJECTED) and turn.of(EventType.HITL_EXECUTION_ABORTED)
    assert agent.ask("Other.").success
    assert "too risky" in model.requests[1].text


def test_without_a_plan_the_user_approves_the_request_and_its_first_code(agent, model):
    model.script(run("ran = 1"), say("Done."))
    turn = agent.ask("Set it.", hitl="plan_only", decisions=[APPROVE])
    assert (turn.gates[0].subject, turn.gates[0].first_code) == ("1. [ ] Set it.", "ran = 1")
    assert turn.success and not turn.plan.pending


def test_an_edited_plan_reaches_the_model_and_the_old_plans_code_does_not_run(agent, model):
    model.script(plan("Mean") + run("old = 1"), run("new = 1") + plan("Median", done=1), say("Done."))
    turn = agent.ask(hitl="plan_only", decisions=[edit("- Median")])
    assert turn.success and turn.ran == ["new = 1"]
    assert "1. [ ] Median" in model.requests[1].last
    assert turn.of(EventType.HITL_PLAN_MODIFIED)[0].plan.pending == ["Median"]


def test_after_plan_feedback_code_still_waits_for_approval(agent, model):
    model.script(plan("Mean"), run("ran = 1"))
    turn = agent.ask(hitl="plan_only", decisions=[feedback("use the median"), REJECT])
    assert "use the median" in model.requests[1].last
    assert turn.ran == []


def test_new_steps_need_approval_again_but_ticking_does_not(agent, model):
    model.script(plan("A"), plan("A", done=1), plan("A", "B", done=1) + run("ran = 1"))
    turn = agent.ask(hitl="plan_only", decisions=[APPROVE, REJECT])
    assert "B" in turn.gates[1].subject and turn.ran == []


def test_approval_does_not_carry_over_to_another_request(agent, model):
    model.script(plan("A"), run("ran = 1"))
    agent.ask(hitl="plan_only", decisions=[APPROVE], max_rounds=1)
    assert agent.ask("Other.", hitl="plan_only", decisions=[REJECT]).ran == []


@pytest.mark.parametrize(
    ("decision", "ran", "told"),
    [(edit("x = 2"), ["x = 2"], "x = 2"), (SKIP, [], "skipped"), (feedback("not x"), [], "not x")],
)
def test_code_gate(agent, model, decision, ran, told):
    model.script(plan("A", done=1) + run("x = 1"), say("Done."))
    assert agent.ask(hitl="full", decisions=[APPROVE, decision, APPROVE]).ran == ran
    assert model.requests[1].messages[-1]["role"] == "user" and told in model.requests[1].last


@pytest.mark.parametrize(("decision", "told"), [(SKIP, "not to repair"), (feedback("use 2"), "use 2")])
def test_error_gate(agent, model, decision, told):
    model.script(run("1 / 0"), say("Done."))
    turn = agent.ask(hitl="on_error", decisions=[decision])
    assert "ZeroDivisionError" in turn.gates[0].subject and told in model.requests[1].last


def test_answer_gate(agent, model):
    model.script(say("Long."), say("Short."))
    turn = agent.ask(hitl="plan_and_answer", decisions=[feedback("shorter"), APPROVE])
    assert [event.message for event in turn.of(EventType.ANSWER_ACCEPTED)] == ["Short."]
    assert "shorter" in model.requests[1].last


@pytest.mark.parametrize("approvals", range(4))
def test_reject_ends_the_turn_at_every_gate(agent, model, approvals):
    model.script(plan("A", done=1) + run("1 / 0"), say("Done."))
    turn = agent.ask(hitl="full", decisions=[*[APPROVE] * approvals, REJECT])
    assert turn.ending is Ending.REJECTED and turn.answer == ""


def test_with_nobody_to_ask_a_gate_never_approves(agent, model):
    model.script(run("ran = 1"))
    turn = agent.ask(hitl="plan_only")
    assert turn.ending is Ending.UNATTENDED and turn.ran == []


@pytest.mark.parametrize("decision", [SKIP, edit("  "), edit("1.\n2."), feedback("")])
def test_a_decision_that_does_not_fit_raises(decision):
    with pytest.raises(ValueError):
        Gate(GateKind.PLAN, "1. [ ] A").checked(decision)


REPLIES = [
    plan("A"),
    plan("A", "B", done=2),
    run("1"),
    run("1 / 0"),
    run("2") + plan("C"),
    run("3") + run("4"),
    say("!"),
]


@settings(max_examples=60)
@given(replies=st.lists(st.sampled_from(REPLIES), max_size=8), random=st.randoms(use_true_random=False))
def test_in_full_mode_only_what_was_approved_runs_and_history_stays_valid(agent, model, replies, random):
    approved, plan_approved = [], False

    def human(gate):
        nonlocal plan_approved
        decision = Decision(random.choice(gate.actions), "5")
        if gate.kind is GateKind.PLAN:
            plan_approved = decision.action in (Action.APPROVE, Action.EDIT)
        elif gate.kind is GateKind.CODE and decision.action in (Action.APPROVE, Action.EDIT):
            assert plan_approved
            approved.append(gate.subject if decision.action is Action.APPROVE else "5")
        return decision

    agent.session.start_over()
    model.script(*replies)
    events = list(agent.session.turn(Task("Go."), agent.session.settings(hitl=HITLMode.FULL), human))
    assert [event.code for event in events if event.type is EventType.CODE_EXECUTING] == approved
    model.script(say("Valid."))
    assert agent.ask("Next.").answer == "Valid."
