"""A restart must not change where data goes."""

from itertools import takewhile

import pytest

from dsagent_jupyter.agent.task import Task
from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.domain.outcome import Ending
from dsagent_jupyter.runtime import credentials
from dsagent_jupyter.runtime.session import Session
from dsagent_jupyter.store.place import Place

from ..support.harness import APPROVE, REJECT
from ..support.scripted import ScriptedModel, say

PLACE = Place("notebook", "a.ipynb", "session")


@pytest.fixture
def hosted(agent, server, monkeypatch):
    """A provider whose key is stored, beside a conversation that began with Ollama."""
    provider = ScriptedModel()
    monkeypatch.setenv("OLLAMA_HOST", server.url.removesuffix("/v1"))
    monkeypatch.setenv("OPENROUTER_API_BASE", provider.url)
    monkeypatch.setenv("OPENROUTER_API_KEY", "key-of-the-router")
    credentials.confirm("openrouter")
    agent.session = Session(agent.kernel, PLACE)
    for name, value in (("model", "ollama/small"), ("hitl", "on_error"), ("share", "schema")):
        agent.session.choose(name, value)
    server.script(say("One."), say("Two."))
    provider.script(say("Away."), say("Away again."))
    assert agent.ask().success
    agent.session = Session(agent.kernel, PLACE)
    yield provider
    provider.close()


def test_the_conversation_keeps_its_model_approvals_and_sharing(agent, hosted):
    assert agent.ask().answer == "Two." and not hosted.requests
    agent.session.start_over()
    chosen = agent.session.settings()
    assert (chosen.model, chosen.hitl, chosen.share) == ("ollama/small", "on_error", "schema")


def test_history_that_stayed_here_leaves_only_with_the_users_word(agent, hosted):
    agent.session.choose("model", "none")
    assert agent.ask().ending is Ending.UNATTENDED
    assert "has stayed on this machine" in agent.ask(decisions=[REJECT]).gates[0].subject and not hosted.requests
    assert agent.ask(decisions=[APPROVE]).answer == "Away." and agent.ask(decisions=[]).answer == "Away again."


def test_none_clears_any_setting(agent, monkeypatch):
    monkeypatch.setenv("DSAGENT_TIMEOUT", "9")
    for name, value in (("max_rounds", "3"), ("share", "schema"), ("timeout", "5")):
        agent.session.choose(name, value)
        agent.session.choose(name, "none")
    chosen = agent.session.settings()
    assert (chosen.max_rounds, chosen.share, chosen.timeout) == (30, "samples", 9)


@pytest.mark.parametrize("name", ["big:120b-cloud", "big:cloud", "copy"])
def test_an_ollama_model_that_runs_in_its_cloud_leaves_this_machine(agent, hosted, server, name):
    server.pages["/api/tags"] = {"models": [{"name": "copy:latest", "remote_host": "https://ollama.com:443"}]}
    agent.session.choose("model", f"ollama/{name}")
    assert "all of it, at ollama.com" in agent.ask(decisions=[REJECT]).gates[0].subject and len(server.requests) == 1
    turn = agent.ask(decisions=[APPROVE])
    assert "go to ollama.com" in turn.of(EventType.NOTICE)[0].message and turn.usage.cost is None


def test_a_first_choice_of_provider_and_key_outlasts_a_restart(agent, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    credentials.save_key("ANTHROPIC_API_KEY", "typed-key")
    credentials.confirm("anthropic")
    agent.session = Session(agent.kernel, PLACE)
    server.script(say("Hi."))
    assert agent.ask(decisions=[]).answer == "Hi." and server.requests[0].headers["authorization"] == "Bearer typed-key"


def test_a_workflow_says_before_it_loads_the_small_model_that_this_is_too_small(agent):
    events = agent.session.turn(Task("Analyse it.", is_workflow=True), agent.session.settings(model="local"), None)
    opening = list(takewhile(lambda event: event.type is not EventType.LLM_CALL_STARTED, events))
    events.close()
    assert sum("too small for a workflow" in event.message for event in opening) == 1
