import socket
import ssl
import subprocess

import pytest

from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.domain.outcome import Ending

from ..support.scripted import Raw, ScriptedModel, delta, failure, say, sse

PASSING = {
    "500": failure(500, "overloaded"),
    "rate limit": Raw({"error": {"message": "slow down"}}, 429, headers={"Retry-After": "0"}),
    "html error": Raw("<html>Bad gateway</html>", 502, "text/html"),
    "html in a 200": Raw("<html>Log in</html>", 200, "text/html"),
    "no choices": Raw({"id": "x"}),
    "empty reply": say(" "),
    "empty stream": sse(),
    "not json": sse("data: {oops"),
    "error in a 200": Raw({"error": {"code": 502, "message": "upstream"}}),
    "error mid-stream": sse(delta(content="Half"), {"error": {"message": "upstream"}}),
    "broken stream": sse(delta(content="Half"), done=False),
    "dropped connection": Raw("data: {", 200, "text/event-stream", {"Content-Length": 999, "Connection": "close"}),
    "failed response": sse({"type": "response.failed", "response": {"error": {"message": "server_error"}}}),
}


@pytest.mark.parametrize("name", ["m", "openai/m"])
@pytest.mark.parametrize("fault", PASSING.values(), ids=PASSING)
def test_a_passing_fault_is_retried_then_named_in_one_line(agent, model, fault, name):
    model.script(fault, say("Whole."), *[fault] * 9)
    turn = agent.ask(model=name)
    assert turn.answer == "Whole." and turn.of(EventType.TEXT_DISCARDED)
    turn = agent.ask(model=name)
    assert turn.ending is Ending.FAULT and len(model.requests) == 6
    assert "127.0.0.1" in turn.problem and "\n" not in turn.problem and "<" not in turn.problem


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        (failure(429, "You exceeded your current quota", code="insufficient_quota"), "no credit left"),
        (failure(402, "Payment required"), "no credit left"),
        (Raw({"error": {"code": 402, "message": "Pay"}}), "no credit left"),
        (failure(401, "Incorrect API key provided: own-key-123"), "correct DSAGENT_API_KEY"),
        (Raw([{"error": {"code": 400, "message": "API key not valid."}}], 400), "refused the key"),
        (failure(404, "The model does not exist"), "does not know the model `scripted`"),
        (failure(403, "own-key-123 may not do that"), "[key] may not do that"),
        (Raw({"error": {"message": "later"}}, 429, headers={"Retry-After": "3600"}), "limiting your requests"),
        (sse(delta("content_filter", content="Half")), "content filter"),
    ],
)
def test_a_lasting_fault_is_not_retried(agent, model, monkeypatch, fault, remedy):
    monkeypatch.setenv("DSAGENT_API_KEY", "own-key-123")
    model.script(fault, say("Never asked for."))
    problem = agent.ask().problem
    assert remedy in problem and "own-key-123" not in problem
    assert len(model.requests) == 1


def test_nothing_listening(agent):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        problem = agent.ask(model="m", base_url=f"http://127.0.0.1:{ours.getsockname()[1]}/v1").problem
    assert "Nothing answers at 127.0.0.1" in problem and "base_url" in problem


def test_a_company_certificate_is_named_and_works_through_the_standard_variable(agent, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "ca.pem"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
    subprocess.run([*command, *subject], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = ScriptedModel(context)
    try:
        server.script(say("Trusted."))
        assert "SSL_CERT_FILE" in agent.ask(model="a", base_url=server.url).problem
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert agent.ask(model="b", base_url=server.url).answer == "Trusted."
    finally:
        server.close()


def test_a_proxy_carries_remote_requests_but_never_loopback_ones(agent, model, monkeypatch):
    proxy = ScriptedModel()
    try:
        for name in ("http_proxy", "no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
        proxy.script(say("By proxy."))
        model.script(say("Direct."))
        assert agent.ask(base_url="http://models.invalid/v1").answer == "By proxy."
        assert agent.ask().answer == "Direct."
    finally:
        proxy.close()
