"""Effort, reasoning summaries, windows and cost, for each row of the table."""

import pytest

from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.domain.transcript.entries import StepEntry, ThoughtEntry
from dsagent_jupyter.errors import AgentError

from ..support.scripted import delta, failure, run, say, sse

ADAPTIVE = {"type": "adaptive", "display": "summarized"}
OPTIONS = ("reasoning", "reasoning_effort", "thinking", "output_config", "extra_body")


def gemini(**more):
    return {"extra_body": {"google": {"thinking_config": {"include_thoughts": True, **more}}}}


def options_in(request):
    return {name: value for name, value in request.body.items() if name in OPTIONS}


def window_of(agent, **flags):
    return agent.session.prepare(agent.session.settings(**flags))["default"].window.tokens


@pytest.mark.parametrize(
    ("name", "effort", "sent"),
    [
        ("openai/gpt-6.2-sol", "high", {"reasoning": {"summary": "auto", "effort": "high"}}),
        ("azure/mine", "none", {"reasoning": {"effort": "none"}}),
        ("openai/gpt-4.1", None, {}),
        ("anthropic/claude-sonnet-5-6", None, {"thinking": ADAPTIVE}),
        ("anthropic/claude-opus-4-7", None, {}),
        ("anthropic/claude-opus-4-7", "low", {"thinking": ADAPTIVE, "output_config": {"effort": "low"}}),
        ("anthropic/claude-sonnet-5", "none", {"thinking": {"type": "disabled"}}),
        ("anthropic/claude-haiku-4-5", "high", {"thinking": {"type": "enabled", "budget_tokens": 24_576}}),
        ("google/gemini-3.8-flash", "low", gemini(thinking_level="low")),
        ("google/gemini-2.5-flash", "low", gemini(thinking_budget=1024)),
        ("google/gemini-2.5-flash", "none", {"reasoning_effort": "none"}),
        ("deepseek/m", "none", {"thinking": {"type": "disabled"}}),
        ("openrouter/anthropic/m", "medium", {"reasoning": {"effort": "medium"}}),
        ("ollama/m", "none", {"reasoning_effort": "none"}),
        ("m", None, {}),
    ],
)
def test_effort_in_each_providers_words(agent, model, name, effort, sent):
    model.script(say("Hi."))
    assert agent.ask(model=name, effort=effort).success
    assert [options_in(request) for request in model.requests] == [sent]


def test_a_model_that_always_thinks_gets_the_least_effort_and_the_user_hears_of_it(agent, model):
    agent.session.choose("effort", "none")
    model.script(run("1"), say("Done."))
    turn = agent.ask(model="anthropic/claude-sonnet-5-6")
    assert turn.success and "does not take the effort `none`" in turn.of(EventType.NOTICE)[-1].message
    assert [request.body.get("output_config") for request in model.requests] == [None, *[{"effort": "low"}] * 2]


def test_an_account_that_may_not_have_summaries_keeps_its_effort(agent, model):
    refusal = failure(
        400, "Your organization must be verified to generate reasoning summaries.", param="reasoning.summary"
    )
    model.rules.append(lambda request: "summary" in request.body["reasoning"] and refusal)
    model.script(run("1"), say("Done."))
    assert agent.ask(model="openai/m", effort="high").success
    assert [request.body["reasoning"] for request in model.requests[1:]] == [{"effort": "high"}] * 2


def test_a_refusal_that_no_concession_cures_is_shown(agent, model):
    model.rules.append(lambda _: failure(400, "Item of type 'reasoning' lacks its following item."))
    assert "lacks its following item" in agent.ask(model="openai/m", effort="none").problem
    assert len(model.requests) <= 4


@pytest.mark.parametrize("name", ["m", "openai/m", "anthropic/m"])
def test_a_summary_is_an_entry_of_its_own_before_the_words(agent, model, name):
    model.script(say("Counting.", thinking="Count first.") + run("1"), say("Done."))
    assert agent.ask(model=name).success
    entries = agent.session.transcript.entries
    assert [entry.text for entry in entries if isinstance(entry, ThoughtEntry)] == ["Count first."]
    assert next(entry for entry in entries if isinstance(entry, StepEntry)).remark.text == "Counting."


def test_a_cell_shows_the_summary_folded_and_as_text(kernel, model):
    model.script(say("Done.", thinking="<img src=x>"))
    pages = [output["data"].get("text/html", "") for output in kernel.run("%%agent\nGo.").of_type("display_data")]
    (folded,) = (page for page in pages if page.startswith("<details"))
    assert "&lt;img src=x&gt;" in folded


def test_windows(agent, model):
    assert window_of(agent, model="openai/gpt-6.2-sol") == 200_000
    assert window_of(agent, model="openai/gpt-6.2-sol", context_window=900_000) == 900_000
    assert window_of(agent, model="openrouter/anthropic/claude-haiku-4.5:nitro") == 200_000
    assert window_of(agent, model="openrouter/deepseek/deepseek-v4-pro") == 200_000
    with pytest.raises(AgentError, match="tokens from 2048"):
        window_of(agent, context_window="8k")


def test_openrouter_is_asked_about_a_slug_that_is_not_listed_and_ollama_may_have_less_than_was_set(agent, model):
    model.pages["/v1/models"] = {"data": ["?", {"id": "maker/new", "context_length": 131_072}]}
    model.pages["/api/ps"] = {"models": [{"name": "m:latest", "context_length": 8192}]}
    for flags, window in (
        ({"model": "openrouter/maker/new:floor"}, 131_072),
        ({"model": "ollama/m", "context_window": 50_000}, 8192),
        ({"model": "ollama/m", "context_window": 6000}, 6000),
    ):
        model.script(say("Hi."))
        assert agent.ask(**flags).success and window_of(agent, **flags) == window


@pytest.mark.parametrize(
    ("name", "counts", "cost"),
    [
        ("google/gemini-3.8-flash", {"total_tokens": 3010}, (1000 * 1.5 + 2010 * 7.5) / 1e6),
        ("openrouter/a/b", {"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}, 0.21),
        ("gpt-6.2-sol", {"prompt_tokens_details": {"cache_write_tokens": 1000}}, (1000 * 2.5 + 10 * 10) / 1e6),
    ],
)
def test_all_that_is_billed_is_counted(agent, model, name, counts, cost):
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, **counts}
    model.script(*(sse(delta("stop", content=text), {"choices": [], "usage": usage}) for text in ("", "Hi.")))
    assert agent.ask(model=name).usage.cost == pytest.approx(2 * cost)
