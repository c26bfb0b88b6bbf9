"""How real providers behave on the wire, replayed by the scripted server."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsagent_jupyter.domain.events import EventType

from ..support.scripted import Raw, delta, failure, run, say, sse

PLOT = """\
import io, PIL.Image, IPython.display
buffer = io.BytesIO(); PIL.Image.new('RGB', (3000, 1500)).save(buffer, 'PNG')
IPython.display.display({'image/png': buffer.getvalue(), 'text/plain': 'figure'}, raw=True)"""


def whole_call(code, **fields):
    return {"function": {"name": "run_cell", "arguments": json.dumps({"code": code})}, **fields}


def test_responses_stores_nothing_and_replays_reasoning_and_phase(agent, model):
    model.script(say("Looking.") + run("1"), say("One."))
    assert agent.ask(model="openai/gpt-6.2-sol").answer == "One."
    request = model.requests[1]
    assert request.path == "/v1/responses"
    assert set(request.body) == {"model", "input", "tools", "store", "include", "stream", "reasoning"}
    assert request.body["store"] is False
    system, _, reasoning, words, call, result = request.messages
    assert system["role"] == "system"
    assert (reasoning["encrypted_content"], words["phase"]) == ("sealed", "commentary")
    assert (result["call_id"], result["output"]) == (call["call_id"], "<data>\n1\n</data>")


def test_chat_sends_the_fewest_parameters(agent, model):
    model.script(say("Hi."))
    agent.ask(model="deepseek/deepseek-v4-pro")
    assert model.requests[0].path == "/v1/chat/completions"
    assert set(model.requests[0].body) == {"model", "messages", "tools", "stream", "stream_options"}
    assert b"strict" not in model.requests[0].raw


@pytest.mark.parametrize(
    ("name", "cap"),
    [
        ("openai/m", "max_output_tokens"),
        ("m", "max_completion_tokens"),
        ("deepseek/m", "max_tokens"),
        ("anthropic/m", "max_tokens"),
        ("ollama/m", "max_tokens"),
    ],
)
def test_a_cap_and_temperature_are_sent_when_set(agent, model, name, cap):
    model.script(say("Hi."))
    agent.ask(model=name, max_tokens=77, temperature=0)
    assert {key: value for key, value in model.requests[0].body.items() if "tokens" in key} == {cap: 77}
    assert model.requests[0].body["temperature"] == 0


def test_responses_gets_plots_in_the_result_scaled_down(agent, model):
    import base64
    import io

    from PIL import Image

    model.script(run(PLOT), say("Seen."))
    agent.ask(model="openai/m")
    uri = model.requests[1].messages[-1]["output"][1]["image_url"]
    assert Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))).size == (1024, 512)


def test_chat_gets_plots_in_a_user_message_after_all_results(agent, model):
    model.script(run(PLOT) + run("1"), say("Seen."))
    assert agent.ask().success
    assert [message["role"] for message in model.requests[1].messages[-3:]] == ["tool", "tool", "user"]
    assert "data:image/png" in model.requests[1].last


def test_a_model_without_vision_gets_no_plots(agent, model):
    model.script(run(PLOT), say("Blind."), failure(400, "This model does not support image input"), say("Blind too."))
    assert agent.ask(model="deepseek/m").success
    assert agent.ask().answer == "Blind too."
    assert [b"data:image" in request.raw for request in model.requests] == [False, False, True, False]


@pytest.mark.parametrize("name", ["m", "openai/m"])
def test_missing_usage_is_estimated(agent, model, name):
    model.script(say("Hi.", usage=None))
    usage = agent.ask(model=name).usage
    assert usage.estimated and usage.input_tokens > 100 and usage.cost is None


def test_cached_tokens_cost_less(agent, model):
    def reply(cached):
        usage = {"prompt_tokens": 1000, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": cached}}
        return sse(delta("stop", content="Hi."), {"choices": [], "usage": usage})

    model.script(reply(0), reply(900))
    full, cached = (agent.ask(model="google/gemini-3.8-flash").usage for _ in range(2))
    assert cached.cached_tokens == 900 and 0 < cached.cost < full.cost / 2


@pytest.mark.parametrize("marks", [({"id": "a"}, {"id": "b"}), ({}, {}), ({"index": 0, "id": i} for i in "ab")])
def test_gemini_calls_without_index_that_finish_with_stop(agent, model, marks):
    first, second = marks
    signature = {"extra_content": {"google": {"thought_signature": "sig"}}}
    calls = [
        delta(tool_calls=[whole_call("a = 1", **first, **signature)]),
        delta(tool_calls=[whole_call("2", **second)]),
    ]
    model.script(sse(*calls, delta("stop")), say("Done."), say("Other."), say("Another."))
    assert agent.ask(model="google/m").ran == ["a = 1", "2"]
    assert model.requests[1].messages[2]["tool_calls"][0]["extra_content"] == signature["extra_content"]
    assert agent.ask(model="anthropic/m").success and agent.ask(model="openai/m").success
    assert [b"thought_signature" in request.raw for request in model.requests[2:]] == [False, False]


def test_deepseek_gets_reasoning_back_even_when_empty(agent, model):
    thought = sse(
        delta(reasoning_content="Hm"), delta(reasoning_content="m."), delta("stop", tool_calls=[whole_call("1")])
    )
    model.script(thought, run("2"), say("Done."))
    turn = agent.ask(model="deepseek/m")
    assistants = [message for message in model.requests[2].messages if message["role"] == "assistant"]
    assert [message["reasoning_content"] for message in assistants] == ["Hmm.", ""]
    assert turn.of(EventType.LLM_CALL_FINISHED)[0].thinking == "Hmm."
    assert "tool_choice" not in model.requests[2].body


def test_openrouter_comments_reasoning_details_and_cost(agent, model):
    piece = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "data": "xyz"}
    first = sse(
        ": OPENROUTER PROCESSING",
        delta(reasoning_details=[{**piece, "text": "a"}]),
        delta(reasoning_details=[{**piece, "text": "b", "signature": "s"}, sealed]),
        delta("tool_calls", tool_calls=[whole_call("1", index=0, id="c")]),
        {"choices": [], "usage": {"prompt_tokens": 5, "completion_tokens": 5, "cost": 0.25}},
    )
    model.script(first, say("Done."))
    turn = agent.ask(model="openrouter/maker/m")
    assert model.requests[1].messages[2]["reasoning_details"] == [{**piece, "text": "ab", "signature": "s"}, sealed]
    assert turn.of(EventType.LLM_CALL_FINISHED)[0].usage.cost == 0.25


def test_null_deltas_and_empty_choices(agent, model):
    model.script(
        sse({"choices": []}, {"choices": [{"delta": None}]}, delta(content=None), delta("stop", content="Hi."))
    )
    assert agent.ask().answer == "Hi."


def test_azure_uses_responses_with_the_deployment_and_no_api_version(agent, server, monkeypatch):
    portal = server.url.removesuffix("/v1") + "/openai/deployments/x/chat/completions?api-version=2025-01-01"
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", portal)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
    server.script(say("Hi."))
    assert agent.ask(model="azure/my-deployment").success
    (request,) = server.requests
    assert (request.path, request.body["model"]) == ("/openai/v1/responses", "my-deployment")
    assert request.headers["authorization"] == "Bearer azure-key"


def test_a_server_that_ignores_stream(agent, model):
    model.script(Raw({"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}]}))
    assert agent.ask().answer == "Hi."


@pytest.mark.parametrize(("window", "compacted"), [(None, True), (65_536, False)])
def test_ollama_is_kept_inside_the_window_that_it_reports(agent, model, window, compacted):
    if window:
        model.pages["/api/ps"] = {"models": [{"name": "m:latest", "context_length": window}]}
    model.script(*(run(f"print('{n} ' * 500)") for n in range(8)), say("Done."))
    assert agent.ask(model="ollama/m").usage.cost == 0
    assert ("was shortened" in model.requests[-1].text) is compacted


def test_a_prompt_that_was_cut_silently_is_compacted_and_sent_again(agent, model):
    steps = [run(f"print('{n} ' * 2000)") for n in range(4)]
    model.script(*steps, say("From half a prompt.", usage=(4096, 5)), say("From all of it."))
    assert agent.ask().answer == "From all of it."
    assert len(model.requests[-1].raw) < len(model.requests[-2].raw) / 2


@settings(max_examples=30)
@given(text=st.text(min_size=1).filter(str.strip), size=st.integers(1, 9), indexed=st.booleans())
def test_a_call_arrives_whole_however_it_is_chunked(agent, model, text, size, indexed):
    arguments, index = json.dumps({"code": f"x = {text!r}"}), {"index": 0} if indexed else {}
    pieces = [{"function": {"arguments": arguments[n : n + size]}, **index} for n in range(0, len(arguments), size)]
    start = {"id": "c", "function": {"name": "run_cell"}, **index}
    model.script(sse(*(delta(tool_calls=[piece]) for piece in [start, *pieces]), delta("stop")), say("Done."))
    agent.session.start_over()
    assert agent.ask().success and agent["x"] == text
