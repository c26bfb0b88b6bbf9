import pytest

from dsagent_jupyter.domain.approvals import GateKind
from dsagent_jupyter.errors import AgentError
from dsagent_jupyter.models import local
from dsagent_jupyter.models.providers import find_endpoint

from ..support.harness import APPROVE, REJECT
from ..support.scripted import say

OPENAI, ROUTER, CLAUDE = {"OPENAI_API_KEY": "o"}, {"OPENROUTER_API_KEY": "r"}, {"ANTHROPIC_API_KEY": "a"}


@pytest.mark.parametrize(
    ("model", "variables", "expected"),
    [
        ("openai/gpt-6-luna", OPENAI | ROUTER, ("api.openai.com", "gpt-6-luna", "o")),
        ("gpt-6-luna", OPENAI, ("api.openai.com", "gpt-6-luna", "o")),
        ("claude-x", CLAUDE | OPENAI, ("api.anthropic.com", "claude-x", "a")),
        ("google/gemini-x", OPENAI | ROUTER, ("openrouter.ai", "google/gemini-x", "r")),
        ("claude-x", ROUTER, ("openrouter.ai", "anthropic/claude-x", "r")),
        ("claude-sonnet-5-6", ROUTER, ("openrouter.ai", "anthropic/claude-sonnet-5.6", "r")),
        ("anthropic/claude-haiku-4-5-20251001", ROUTER, ("openrouter.ai", "anthropic/claude-haiku-4.5", "r")),
        ("openrouter/qwen/q", ROUTER, ("openrouter.ai", "qwen/q", "r")),
        ("ollama/q:8b", {"OLLAMA_HOST": "box"} | OPENAI, ("box:11434", "q:8b", "")),
        (None, CLAUDE | ROUTER, ("api.anthropic.com", "claude-sonnet-5-6", "a")),
        (None, {}, ("", local.DEFAULT_SOURCE, "")),
        ("local/maker/repo/file.gguf", OPENAI, ("", "maker/repo/file.gguf", "")),
    ],
)
def test_names_resolve(model, variables, expected):
    endpoint = find_endpoint(model, None, variables)
    assert (endpoint.host, endpoint.model, endpoint.key) == expected


@pytest.mark.parametrize(
    ("model", "variables", "remedy"),
    [
        ("gpt-6-luna", CLAUDE, "%agent login openai"),
        ("opnai/gpt", OPENAI, "provider/model"),
        ("azure/mine", {"AZURE_OPENAI_API_KEY": "z"}, "AZURE_OPENAI_ENDPOINT"),
        ("gpt-6-luna", {"OPENAI_API_KEY": "sk-…"}, "copy the key again"),
        ("local/missing.gguf", {}, "no file missing.gguf"),
        (f"local/{__file__}", {}, "not a GGUF file"),
    ],
)
def test_a_wrong_name_or_key_gets_its_remedy(model, variables, remedy):
    with pytest.raises(AgentError, match=remedy):
        find_endpoint(model, None, variables)


def test_with_no_key_and_no_extra_both_ways_forward_are_named(monkeypatch):
    monkeypatch.setattr(local, "is_installed", lambda: False)
    with pytest.raises(AgentError, match=r"%agent login.*`local` extra"):
        find_endpoint(None, None, {})


@pytest.mark.parametrize("name", ["gpt-6-luna", "openai/gpt-6-luna", "meta/llama"])
@pytest.mark.parametrize("own_key", ["", "own"])
def test_a_providers_credentials_never_go_to_another_host(agent, model, monkeypatch, name, own_key):
    for variable in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENROUTER_API_KEY"):
        monkeypatch.setenv(variable, "canary")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: canary\nauthorization: canary")
    monkeypatch.setenv("DSAGENT_API_KEY", own_key)
    model.script(say("Hi."))
    assert agent.ask(model=name).success
    assert "canary" not in str(model.requests[0].headers)
    assert model.requests[0].headers.get("authorization") == ("Bearer own" if own_key else None)


def test_a_provider_picked_by_its_key_is_confirmed_once_before_anything_is_sent(agent, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.script(say("One."), say("Two."))
    assert agent.ask(decisions=[REJECT]).gates[0].kind is GateKind.PROVIDER
    assert not server.requests
    assert agent.ask(decisions=[APPROVE]).answer == "One."
    agent.session.start_over()
    assert agent.ask(decisions=[]).answer == "Two."
    assert server.requests[0].headers["authorization"] == "Bearer key"
