import json

import pytest

from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.domain.outcome import Ending
from dsagent_jupyter.errors import AgentError

from ..support.scripted import call, failure, plan, run, say


def test_plans_runs_repairs_and_answers(agent, model):
    agent.user_runs("prices = [2, 3, 7]")
    model.script(plan("Add up") + run("sum(price)"), run("sum(prices)") + plan("Add up", done=1), say("It is 12."))
    turn = agent.ask("What is the total?")
    assert (turn.success, turn.answer, turn.rounds, turn.plan.pending) == (True, "It is 12.", 3, [])
    assert "NameError: name 'price' is not defined" in model.requests[1].last
    assert [result.output for result in turn.results] == ["", "12"]
    assert (turn.usage.input_tokens, turn.usage.output_tokens) == (300, 60)
    assert "".join(event.message for event in turn.of(EventType.TEXT_DELTA)) == "It is 12."


def test_the_first_request_is_small_and_later_ones_only_append(agent, model):
    model.script(*(run(f"x{n} = {n}; x{n}") for n in range(5)), say("One."), run("x0"), say("Two."))
    agent.ask()
    agent.user_runs("import pandas as pd; df = pd.DataFrame({'a': [1]})")
    agent.ask("And now?", ask_only=False, hitl="on_error")
    assert len(model.requests[0].raw) <= 4096
    for earlier, later in zip(model.requests, model.requests[1:], strict=False):
        assert later.messages[: len(earlier.messages)] == earlier.messages
        assert later.body["tools"] == earlier.body["tools"]


def test_code_in_prose_is_never_run(agent, model):
    model.script(say("For example:\n```python\nran = True\n```"))
    assert agent.ask().success
    assert "ran" not in agent


def test_a_cut_off_reply_is_never_run_and_is_asked_for_again(agent, model):
    model.script(run("ran = True", cut_off=True), say("Half an ans", cut_off=True), say("Whole."))
    assert agent.ask().answer == "Whole."
    assert "ran" not in agent
    assert "cut off" in model.requests[1].last


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        (call("run_cell", '{"code": "print('), "not a JSON object"),
        (call("run_cell", {"source": "1"}), "`code`: Field required"),
        (call("run_cell", {"code": " "}), "must be a string of Python code"),
        (call("run_python", {"code": "1"}), "no tool `run_python`"),
        (call("update_plan", {"steps": "soon"}), "`steps` must be"),
        (call("update_plan", {"steps": [{"title": "a", "status": "doing"}]}), "pending, done or skipped"),
    ],
)
def test_a_models_mistake_becomes_an_observation(agent, model, mistake, told):
    model.script(mistake, say("Sorry."))
    assert agent.ask().success
    assert told in model.requests[1].last


def test_calls_after_a_failed_one_are_dropped(agent, model):
    model.script(run("1 / 0") + run("later = True"), say("It failed."))
    assert agent.ask().success
    assert "later" not in agent


def test_an_answer_with_pending_steps_is_sent_back_twice_at_most(agent, model):
    model.script(plan("Look", "Sum", done=1), say("Done."), say("Really."), say("Truly."))
    turn = agent.ask()
    assert turn.ending is Ending.INCOMPLETE
    assert len(model.requests) == 4
    assert '"Sum"' in model.requests[2].last and '"Sum"' in turn.problem
    assert not turn.of(EventType.ANSWER_ACCEPTED)


def test_ask_only_runs_nothing(agent, model):
    model.script(run("ran = True"), say("In words."))
    assert agent.ask(ask_only=True).answer == "In words."
    assert "ran" not in agent
    assert "tools" not in model.requests[0].body
    assert model.requests[1].body["tool_choice"] == "none"


def test_out_must_be_assigned_by_a_step_of_this_turn(agent, model):
    agent.user_runs("total = 'stale'")
    model.script(run("[total for total in (1, 2)]"), say("Three."), run("total = 3"), say("Three."))
    turn = agent.ask(out="total")
    assert turn.success and agent["total"] == 3
    assert "`total`" in model.requests[0].last
    assert len(turn.of(EventType.ANSWER_REJECTED)) == 1


@pytest.mark.parametrize("prompt", ["continue", "Please go on.", "Count."])
def test_a_turn_stopped_by_max_rounds_continues_with_its_plan(agent, model, prompt):
    model.script(
        plan("One", "Two") + run("n = 1"), say("Early."), run("n += 1") + plan("One", "Two", done=2), say("Two.")
    )
    stopped = agent.ask("Count.", max_rounds=1)
    assert stopped.ending is Ending.LIMIT and "max_rounds" in stopped.problem
    turn = agent.ask(prompt)
    assert turn.success and agent["n"] == 2
    assert turn.of(EventType.ANSWER_REJECTED)


def test_a_new_request_drops_the_unfinished_plan(agent, model):
    model.script(plan("One"), say("Hello."))
    agent.ask(max_rounds=1)
    assert agent.ask("Something else.").success


def test_a_provider_fault_loses_nothing(agent, model):
    model.script(plan("One") + run("n = 41"), *[failure(500, "overloaded")] * 4, plan("One", done=1), say("Fine."))
    stopped = agent.ask("Count.")
    assert stopped.ending is Ending.FAULT and stopped.plan.pending == ["One"]
    assert agent.ask("continue").success
    assert "n = 41" in model.requests[-1].text


def test_max_cost_stops_before_the_next_request(agent, model):
    model.script(*(run(f"{n}", usage=(10_000, 1000)) for n in range(9)))
    turn = agent.ask(model="gpt-6.2-sol", max_cost=0.05)
    each = turn.usage.cost / turn.rounds
    assert turn.ending is Ending.LIMIT
    assert 0.05 <= turn.usage.cost < 0.05 + each


def test_max_cost_is_refused_where_it_could_not_be_kept(agent, model):
    with pytest.raises(AgentError, match="price of scripted is not known"):
        agent.ask(max_cost=1)
    assert not model.requests


@pytest.mark.parametrize(("cycle", "requests"), [(["1 / 0"], 4), (["1", "2"], 5)])
def test_no_progress_stops_after_three_repeats(agent, model, cycle, requests):
    model.script(*(run(code) for code in cycle * 20))
    assert "repeated itself" in agent.ask().problem
    assert len(model.requests) == requests


def test_the_same_code_with_new_results_is_progress(agent, model):
    agent.user_runs("import itertools; ticks = itertools.count()")
    model.script(*[run("next(ticks)")] * 6, say("Done."))
    assert agent.ask().success


def test_a_time_out_keeps_state_and_output_and_the_second_ends_the_turn(agent, model):
    model.script(
        run("kept = 1\nprint('so far')\nwhile True: pass"), run("import re; re.match('(a+)+$', 'a' * 99 + '!')")
    )
    turn = agent.ask(timeout=0.3)
    assert turn.ending is Ending.LIMIT and "timeout" in turn.problem
    assert agent["kept"] == 1
    assert "so far" in model.requests[1].last and "stopped after 0.3 seconds" in model.requests[1].last


def test_a_long_conversation_is_compacted_before_the_window_fills(agent, model):
    agent.user_runs("import pandas as pd; sales = pd.DataFrame({'region': ['n']})")
    steps = [run(f"print('row {n} ' * 600)") for n in range(40)]
    model.script(plan("Survey"), *steps, plan("Survey", done=1), say("Surveyed."))
    turn = agent.ask("Survey the regions.", max_rounds=50)
    assert turn.success
    assert max(len(request.raw) for request in model.requests) < 32_768 * 3
    last = model.requests[-1].text
    assert "row 0 " not in last
    assert all(kept in last for kept in ("Survey the regions.", "1. [ ] Survey", "row 39 ", "'region'"))


def test_an_overflow_error_compacts_and_asks_again(agent, model):
    overflow = failure(400, "request exceeds the available context size", type="exceed_context_size_error", n_ctx=4096)
    model.script(*(run(f"print('{n} ' * 1000)") for n in range(4)), overflow, say("Fits."))
    assert agent.ask("The task.").answer == "Fits."
    assert len(model.requests[5].raw) < len(model.requests[4].raw) * 0.6
    assert "The task." in model.requests[5].text


def test_a_request_too_long_is_refused_unsent_and_does_not_block_the_next(agent, model):
    model.script(say("Fine."))
    assert "does not fit" in agent.ask("word " * 1_000_000).problem
    assert agent.ask().success
    assert len(model.requests) == 1 and "word" not in model.requests[0].text


def test_a_request_that_the_provider_finds_too_long_is_withdrawn(agent, model):
    model.script(failure(400, "prompt is too long: 3000 tokens > 2048 maximum"), say("Fine."))
    assert "does not fit" in agent.ask("word " * 3000).problem
    assert agent.ask().success
    assert "word" not in json.dumps(model.requests[-1].messages[1:])
