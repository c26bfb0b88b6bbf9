"""Claude, against a server that keeps Anthropic's cache and makes its refusals."""

import asyncio
import json
from dataclasses import replace

import pytest
from openai import AsyncOpenAI

from dsagent_jupyter import Agent
from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.runtime.session import Session
from dsagent_jupyter.store.place import Place

from ...support.scripted import Raw, call, claude_stream, delta, failure, run, say, sse
from ..test_wires import PLOT, whole_call

CLAUDE = "anthropic/claude-sonnet-5-6"


@pytest.fixture(autouse=True)
def _claude(model, monkeypatch):
    monkeypatch.setenv("DSAGENT_MODEL", CLAUDE)


def thoughts(request):
    blocks = (block for message in request.messages[1:] for block in message["content"])
    return [block["thinking"] for block in blocks if block["type"] == "thinking"]


def test_thinking_calls_plots_and_failures_go_back_in_their_own_blocks(agent, model):
    model.script(say("Looking.", thinking="Plot it.") + run(PLOT) + run("1/0"), say("Seen.", thinking="Fine."))
    turn = agent.ask()
    assert turn.answer == "Seen." and model.requests[1].path == "/v1/messages"
    _, _, said, results = model.requests[1].messages
    assert [block["type"] for block in said["content"]] == ["thinking", "text", "tool_use", "tool_use"]
    plot, failed = results["content"]
    assert plot["content"][1]["source"]["media_type"] == "image/png" and failed["is_error"]
    assert [event.thinking for event in turn.of(EventType.LLM_CALL_FINISHED)] == ["Plot it.", "Fine."]


def test_each_request_reads_all_of_the_last_from_the_cache_and_writes_cost_more(agent, model):
    many = sum((run(f"x = {n}") for n in range(15)), say(""))  # More blocks than the cache looks back.
    model.script(run("print('word ' * 900)"), run("2"), many, say("Done."), say("Asked."))
    usage = agent.ask().usage + agent.ask("Why?", ask_only=True).usage
    counts = model.claude.counts
    sizes = [sum(count.values()) for count in counts]
    assert [count["cache_read_input_tokens"] for count in counts[2:]] == sizes[1:-1]
    plain, read, written = (sum(count[name] for count in counts) for name in counts[0])
    assert (usage.input_tokens, usage.cached_tokens, usage.cache_write_tokens) == (sum(sizes), read, written)
    assert usage.cost == pytest.approx((plain * 2 + read * 0.1 + written * 2.5 + 5 * 20 * 10) / 1e6)


def edit_history(agent):
    messages = agent.session.conversation.messages
    messages[2] = replace(messages[2], text="Forgotten.")


def add_a_tool(agent):
    agent.user_runs("from dsagent_jupyter import function_tool\n@function_tool\ndef more(): ...")


def restart(agent):
    agent.session = Session(agent.kernel, agent.session.record.place)


@pytest.mark.parametrize(("change", "kept"), [(restart, ["a", "b", "c"]), (edit_history, ["a"]), (add_a_tool, [])])
def test_thinking_is_dropped_from_where_the_prompt_changed_and_no_further(agent, model, change, kept):
    agent.session = Session(agent.kernel, Place("notebook", "a.ipynb", "session"))
    model.script(run("1", thinking="a"), run("2", thinking="b"), say("One.", thinking="c"))
    assert agent.ask().success
    change(agent)
    model.script(run("3", thinking="d"), say("Two."))
    assert agent.ask().success and len(model.requests) == 5
    assert thoughts(model.requests[-1]) == [*kept, "d"]


def test_neither_compaction_nor_a_cut_reply_is_refused(agent, model):
    steps = [run(f"print('{n} ' * 700)", thinking=str(n)) for n in range(7)]
    model.script(*steps[:2], run("x = (", cut_off=True), *steps[2:], say("Done."))
    turn = agent.ask(context_window=5000)
    assert turn.success and len(model.requests) == 9 and "shortened" in turn.of(EventType.NOTICE)[-1].message
    assert thoughts(model.requests[3]) == ["0", "1"] and "0" not in thoughts(model.requests[-1])


def test_thinking_from_another_account_costs_one_refusal(agent, model):
    model.script(say("One.", thinking="a"), run("1", thinking="b"), say("Two."))
    agent.ask()
    model.claude.account = "second"
    assert agent.ask().success
    assert [thoughts(request) for request in model.requests[1:]] == [["a"], [], ["b"]]


def test_another_models_history_is_made_acceptable(agent, model):
    def step(code):
        return sse(delta("stop", content=" ", tool_calls=[whole_call(code, id="functions.run_cell:0")]))

    model.script(step("pass"), step("2"), call("run_cell", "{broken"), say("One."), say("Two."))
    assert agent.ask(model="deepseek/m").success
    turn = agent.ask()
    assert turn.answer == "Two.", turn.problem


def test_a_refusal_is_final(agent, model):
    model.script(claude_stream({"type": "message_delta", "delta": {"stop_reason": "refusal"}}), say("Never asked for."))
    assert "content filter" in agent.ask().problem and len(model.requests) == 1


def test_a_proxy_with_only_chat_completions_still_works(agent, model):
    model.rules.append(lambda request: request.is_for_claude and Raw({"detail": "Not Found"}, 404))
    model.script(run("1"), say("Done."))
    assert agent.ask().success and len(model.requests) == 3
    assert set(model.requests[-1].body) == {"model", "messages", "tools", "stream", "stream_options"}
    assert b"cache_control" not in model.requests[-1].raw


def test_an_unknown_model_is_not_taken_for_such_a_proxy(agent, model):
    model.script(failure(404, "model: claude-sonnet-5-6", type="not_found_error"))
    assert "does not know the model" in agent.ask().problem and len(model.requests) == 1


def test_a_client_of_the_users_own_is_cached_too(model):
    model.script(say("Hi."))
    agent = Agent(model=CLAUDE, client=AsyncOpenAI(base_url=model.url, api_key="key"))
    assert asyncio.run(agent.chat("Hello.", enable_memory=False)) == "Hi."
    assert b"cache_control" in model.requests[0].raw


@pytest.mark.parametrize(("maker", "marks", "replayed"), [("anthropic", 3, 0), ("deepseek", 0, 1)])
def test_through_openrouter(agent, model, maker, marks, replayed):
    details = [{"type": "reasoning.text", "text": "Hm.", "signature": "s"}]
    model.script(sse(delta("stop", reasoning_details=details, tool_calls=[whole_call("1")])), say("One."), say("Two."))
    agent.ask(model=f"openrouter/{maker}/m")
    assert model.requests[1].raw.count(b"cache_control") == marks
    assert model.requests[1].messages[2]["reasoning_details"] == details
    add_a_tool(agent)
    agent.ask(model=f"openrouter/{maker}/m")
    assert json.dumps(model.requests[2].messages).count("reasoning_details") == replayed
