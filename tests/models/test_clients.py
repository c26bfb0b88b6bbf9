"""Company sign-in, with the clouds' own SDKs, and credentials and token servers of ours."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from dsagent_jupyter.errors import AgentError
from dsagent_jupyter.models import providers

from ..support.clouds import only_loopback, shut_out_clouds
from ..support.scripted import Raw, bedrock_stream, run, say

CLAUDE_ON_AWS = "bedrock/global.anthropic.claude-sonnet-5-6"


@pytest.fixture(autouse=True)
def _clouds(server, monkeypatch, tmp_path):
    shut_out_clouds(monkeypatch, tmp_path)
    refused = only_loopback(monkeypatch)
    for name in ("AZURE_OPENAI_ENDPOINT", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "GOOGLE_VERTEX_BASE_URL"):
        monkeypatch.setenv(name, server.url.removesuffix("/v1"))
    variables = {"AWS_REGION": "eu-west-1", "GOOGLE_CLOUD_LOCATION": "europe-west4", "GOOGLE_CLOUD_PROJECT": "shop"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, "canary")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Team: canary")
    yield
    assert not refused and not any("canary" in str(request.headers) for request in server.requests)


class TokenHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(unquote(self.path))
        self.rfile.read(int(self.headers.get("content-length", 0)))
        token = {"access_token": f"token-{len(self.server.asked)}", "expires_in": self.server.lifetime}
        body = json.dumps({**token, "expires_on": int(time.time()) + self.server.lifetime}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def tokens():
    with HTTPServer(("127.0.0.1", 0), TokenHandler) as server:
        server.asked, server.lifetime, server.url = [], 3600, f"http://127.0.0.1:{server.server_port}/token"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def two_rounds(agent, server, name):
    server.script(run("1"), say("Done."))
    turn = agent.ask(model=name)
    assert turn.answer == "Done.", turn.problem
    return [request.headers["authorization"] for request in server.requests]


def test_azure_with_entra_id(agent, server, tokens, monkeypatch):
    monkeypatch.setenv("IDENTITY_ENDPOINT", tokens.url)  # As App Service names its own.
    monkeypatch.setenv("IDENTITY_HEADER", "ours")
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "ManagedIdentityCredential")
    assert two_rounds(agent, server, "azure/mine") == ["Bearer token-1"] * 2
    assert server.requests[0].path == "/openai/v1/responses" and "resource=https://ai.azure.com" in tokens.asked[0]


@pytest.mark.parametrize("has_key", [False, True])
@pytest.mark.parametrize(
    ("name", "path"),
    [
        (CLAUDE_ON_AWS, "/model/global.anthropic.claude-sonnet-5-6/invoke-with-response-stream"),
        ("bedrock/openai.gpt-oss-120b-1:0", "/openai/v1/chat/completions"),
    ],
)
def test_bedrock_with_a_profile_or_a_key(agent, server, monkeypatch, tmp_path, name, path, has_key):
    monkeypatch.delenv("AWS_REGION")
    profile = "[default]\nregion = eu-north-1\naws_access_key_id = OURS\naws_secret_access_key = ours"
    (tmp_path / "aws_config_file").write_text(profile)
    if has_key:
        monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "our-key")
    sent = two_rounds(agent, server, name)[1]
    assert sent == "Bearer our-key" if has_key else "Credential=OURS/" in sent and "/eu-north-1/bedrock/" in sent
    assert server.requests[1].path == path and agent.session.usage.cost > 0


def test_bedrocks_errors_inside_its_stream(agent, server, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "our-key")
    server.script(
        bedrock_stream({"exception": "throttlingException", "message": "Too many tokens, please wait."}),
        Raw(b"\0" * 40, content_type="application/vnd.amazon.eventstream"),
        bedrock_stream({"exception": "validationException", "message": "The request is faulty."}),
    )
    assert "refused the request (The request is faulty)" in agent.ask(model=CLAUDE_ON_AWS).problem


@pytest.mark.parametrize(
    ("name", "route", "sent"),
    [
        ("claude-sonnet-5-6", "publishers/anthropic/models/claude-sonnet-5-6:streamRawPredict", None),
        ("gemini-3.8-flash", "endpoints/openapi/chat/completions", "google/gemini-3.8-flash"),
    ],
)
def test_vertex_with_a_service_account_whose_token_runs_out(agent, server, tokens, tmp_path, name, route, sent):
    key = rsa.generate_private_key(65_537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"type": "service_account", "client_email": "us@example.org", "project_id": "shop"}
    account |= {"private_key": key.decode(), "token_uri": tokens.url}
    (tmp_path / "google_application_credentials").write_text(json.dumps(account))
    tokens.lifetime = 1
    first, second = two_rounds(agent, server, f"vertex/{name}")
    assert first != second == f"Bearer token-{len(tokens.asked)}" and agent.session.usage.cost > 0
    assert server.requests[1].path == f"/v1/projects/shop/locations/europe-west4/{route}"
    assert server.requests[1].body.get("model") == sent


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("azure/mine", "az login"),
        ("bedrock/openai.gpt-oss-120b-1:0", "aws sso login"),
        (CLAUDE_ON_AWS, "aws sso login"),
        ("vertex/claude-sonnet-5-6", "gcloud auth"),
        ("vertex/gemini-3.8-flash", "gcloud auth"),
    ],
)
def test_without_credentials_nothing_is_sent_and_the_way_to_sign_in_is_named(agent, server, name, remedy):
    problem = agent.ask(model=name).problem
    assert remedy in problem and "\n" not in problem and not server.requests


@pytest.mark.parametrize("name", ["azure/mine", CLAUDE_ON_AWS, "vertex/gemini-3.8-flash"])
def test_a_sign_in_never_goes_to_base_url(agent, server, monkeypatch, name):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "canary")
    server.script(say("Hi."))
    assert agent.ask(model=name, base_url=server.url).success and "authorization" not in server.requests[0].headers


def test_hosts_and_what_is_missing(monkeypatch):
    def host(name, **variables):
        return providers.find_endpoint(name, None, {"GOOGLE_CLOUD_PROJECT": "shop", **variables}).host

    assert host("bedrock/m", AWS_REGION="eu-west-1") == "bedrock-runtime.eu-west-1.amazonaws.com"
    assert host("vertex/m", CLOUD_ML_REGION="us-east5") == "us-east5-aiplatform.googleapis.com"
    assert host("vertex/m", CLOUD_ML_REGION="global") == "aiplatform.googleapis.com"
    for variables in ({}, {"CLOUD_ML_REGION": "europe west"}):
        with pytest.raises(AgentError, match="no region for vertex; set GOOGLE_CLOUD_LOCATION"):
            host("vertex/m", **variables)
    monkeypatch.setattr(providers, "_is_installed", lambda module: False)
    for name in ("azure", "bedrock", "vertex"):
        with pytest.raises(AgentError, match=f"install the `{name}` extra"):
            host(f"{name}/m")
