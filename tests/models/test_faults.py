import json
import socket
import ssl
import subprocess

import pytest

from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.domain.outcome import Ending

from ..support.scripted import Raw, ScriptedModel, claude_stream, delta, failure, run, say, sse
from .test_wires import PLOT


def routed(status, cause):
    raw = cause if isinstance(cause, str) else json.dumps(cause)
    return failure(status, "Provider returned error", code=status, metadata={"raw": raw, "provider_name": "Maker"})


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
    "malformed chunk": sse({"choices": ["text"], "type": "response.completed", "response": "text"}),
    "error in a choice": sse({"choices": [{"delta": {}, "error": {"code": 502, "message": "upstream"}}]}),
    "overloaded": claude_stream({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
    "failed response": sse({"type": "response.failed", "response": {"error": {"message": "server_error"}}}),
}


@pytest.mark.parametrize("name", ["m", "openai/m", "anthropic/m"])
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
        (sse({"error": {"code": "invalid_prompt", "message": "Your prompt was flagged."}}), "usage policy"),
        (sse({"type": "response.failed", "response": {"error": {"code": "cyber_policy"}}}), "usage policy"),
        (sse({"error": {"type": "invalid_request_error", "message": "Unknown field"}}), "refused the request"),
        (failure(429, "Rate limit exceeded: free-models-per-day"), "quota at 127.0.0.1"),
        (failure(400, "You have reached your specified API usage limits."), "quota at 127.0.0.1"),
        (Raw({"message": "Too many tokens per day, please wait before trying again."}, 429), "quota at 127.0.0.1"),
        (Raw({"error": {"message": "no"}}, 500, headers={"X-Should-Retry": "false"}), "refused the request"),
        (routed(400, {"error": {"message": "temperature is out of range"}}), "Maker: temperature is out of range"),
        (routed(403, "own-key-123 is blocked in this region"), "Maker: [key] is blocked in this region"),
    ],
)
def test_a_lasting_fault_is_not_retried(agent, model, monkeypatch, fault, remedy):
    monkeypatch.setenv("DSAGENT_API_KEY", "own-key-123")
    model.script(fault, say("Never asked for."))
    problem = agent.ask().problem
    assert remedy in problem and "own-key-123" not in problem
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("fault", "window"),
    [
        (
            Raw(
                {
                    "error": "Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with context length of only 8192 tokens, which is not enough."
                },
                400,
            ),
            8192,
        ),
        (
            sse(
                {
                    "error": {
                        "message": "The number of tokens to keep from the initial prompt is greater than the context length (n_keep: 9000>= n_ctx: 8192)."
                    }
                }
            ),
            8192,
        ),
        (failure(400, "prompt too long; exceeded max context length by 900 tokens"), None),
        (failure(500, "the input length exceeds the context length"), None),
        (Raw({"message": "Input is too long for requested model."}, 400), None),
        (routed(400, {"error": {"message": "prompt is too long: 9000 tokens > 8000 maximum"}}), 8000),
        (failure(429, "Request too large for m on tokens per min (TPM): Limit 8000, Requested 9000."), 8000),
    ],
    ids=["LM Studio", "LM Studio in a stream", "Ollama's cloud", "Ollama", "Bedrock", "OpenRouter", "OpenAI's minute"],
)
def test_an_overflow_in_any_servers_words_leads_to_compaction(agent, model, fault, window):
    model.script(*(run(f"print('{n} ' * 2000)") for n in range(3)), fault, say("Done."))
    assert agent.ask().answer == "Done."
    assert len(model.requests[-1].raw) < len(model.requests[-2].raw) * 0.7
    tokens = agent.session.gateway.model(agent.session.settings()).window.tokens
    assert tokens == window if window else tokens < 8000


@pytest.mark.parametrize(
    ("fault", "is_blind"),
    [
        (failure(404, "No endpoints found that support image input"), True),
        (failure(400, "Invalid content type. image_url is only supported by certain models."), True),
        (failure(500, "image input is not supported - hint: you may need to provide the mmproj"), True),
        (failure(400, "m is not a multimodal model"), True),
        (failure(400, "Could not process image"), False),
        (failure(400, "messages.2.content.0.image.source.base64: image exceeds 5 MB maximum"), False),
        (failure(503, "Provisioned capacity for this revision is busy"), False),
        (failure(500, "The image service is restarting"), False),
    ],
)
def test_only_a_model_that_takes_no_images_stops_getting_them(agent, model, fault, is_blind):
    model.script(run(PLOT), fault, run(PLOT + " "), say("Done."))
    assert agent.ask().success
    assert ("data:image" in model.requests[-1].last) is not is_blind


def test_a_tool_whose_schema_the_provider_refuses_is_left_out(agent, model):
    agent.user_runs("from dsagent_jupyter import function_tool\n@function_tool\ndef odd(x: int): ...")
    refusal = failure(400, "Invalid schema for function 'odd': In context=(), this is not permitted.")
    model.rules.append(lambda request: b'"odd"' in request.raw and refusal)
    model.script(run("1"), say("Done."))
    turn = agent.ask()
    assert turn.success and len(model.requests) == 3 and "`odd` is left out" in turn.of(EventType.NOTICE)[-1].message


def test_a_models_name_is_not_taken_for_the_cause(agent, model):
    model.script(failure(404, 'model "big-thinking" not found, try pulling it first'))
    assert "does not know the model" in agent.ask(model="ollama/big-thinking", effort="low").problem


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
