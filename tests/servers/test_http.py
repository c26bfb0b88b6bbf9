import asyncio
import json
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from http.client import HTTPConnection

import pytest
import requests

from dsagent_jupyter import Agent, AgentError, AgentHTTPServer
from dsagent_jupyter.servers.http.access import LARGEST_BODY
from dsagent_jupyter.servers.http.server import _listening

from ..api.chat.test_agent import echo, stored
from ..support.scripted import Held, call, failure, say
from ..support.serving import SilentModel, serving, wait_until

TOOLKIT = """from .shop import stock
TOOLKIT_REGISTRY = {"stock": stock, "unused": lambda: 1}
"""


def ask(api, method, path, **options):
    return requests.request(method, api.url + path, headers={"Authorization": f"Bearer {api.token}"}, **options)


def connect(api, length):
    connection = HTTPConnection(api.url.removeprefix("http://"), timeout=60)
    connection.putrequest("POST", "/chat")
    for header in [
        ("Authorization", f"Bearer {api.token}"),
        ("Content-Type", "application/json"),
        ("Content-Length", length),
    ]:
        connection.putheader(*header)
    connection.endheaders()
    return connection


@pytest.fixture
def api(model):
    with serving(AgentHTTPServer()) as api:
        yield api


def test_chat_memory_and_clearing(api, model):
    model.script(say("Hi."), say("A\n\nB"), failure(401, "no"), failure(401, "no"))
    body = {"user_id": "alice", "user_message": "Hello", "stream": False, "enable_memory": True}
    assert ask(api, "POST", "/chat", json=body).json() == {"reply": "Hi."}
    streamed = ask(api, "POST", "/chat", json={"user_message": "More", "stream": True})
    assert streamed.headers["content-type"].startswith("text/event-stream")
    assert streamed.text == 'data: {"delta": "A\\n"}\n\ndata: {"delta": "\\nB"}\n\ndata: [DONE]\n\n'
    failed = ask(api, "POST", "/chat", json=body)
    assert failed.status_code == 502 and "wants a key" in failed.json()["detail"]
    frames = ask(api, "POST", "/chat", json={**body, "stream": True}).text
    assert re.fullmatch(r'data: {"error": ".*wants a key.*"}\n\ndata: \[DONE\]\n\n', frames)
    assert [m["sender_id"] for m in ask(api, "GET", "/messages").json()["messages"]][::2] == ["alice", "default_user"]
    assert ask(api, "POST", "/clear_messages").ok and stored(api.agent) == []
    for search, count in [
        ({}, 1),
        ({"query": "hello?", "date": date.today(), "limit": 1}, 1),
        ({"query": "tea"}, 0),
        ({"date": "2020-01-01"}, 0),
    ]:
        assert len(ask(api, "GET", "/memory", params=search).json()["memories"]) == count
    assert {"/health", "/chat", "/clear_messages", "/memory"} <= ask(api, "GET", "/openapi.json").json()["paths"].keys()


def test_all_but_health_needs_the_token(api, model):
    assert api.url.startswith("http://127.0.0.1:") and requests.get(f"{api.url}/health").json() == {"status": "healthy"}
    for route in (
        "POST /chat",
        "POST /clear_messages",
        "GET /memory",
        "GET /messages",
        "GET /openapi.json",
        "GET /",
        "GET /x",
    ):
        method, path = route.split()
        for given in ({}, {"Authorization": "Bearer wröng"}, {"Authorization": "Bearer"}, {"Authorization": api.token}):
            assert requests.request(method, api.url + path, headers=given).status_code == 401
        assert requests.request(method, f"{api.url}{path}?token={api.token}").status_code == (
            200 if path == "/" else 401
        )
    asked = requests.options(
        f"{api.url}/chat", headers={"Origin": "http://other", "Access-Control-Request-Method": "POST"}
    )
    assert not any(name.lower().startswith("access-control") for name in asked.headers)


def test_bad_requests_are_named(api, model):
    hello = {"user_message": "Hello"}
    for body, field in [
        ({}, "user_message"),
        ([], "user_message"),
        ({"user_message": 3}, "user_message"),
        ({"user_message": " "}, "user_message"),
        ({**hello, "stream": "\ud800"}, "stream"),
        ({**hello, "userid": "a"}, "userid"),
        ({**hello, "image_source": __file__}, "image_source"),
        ({**hello, "image_source": [f"{model.url}/cat.png"]}, "image_source"),
        ({**hello, "image_source": "data:,x", "stream": True}, "image_source"),
    ]:
        refused = ask(api, "POST", "/chat", json=body)
        assert refused.status_code == 422 and field in refused.text, body
    assert "application/json" in ask(api, "POST", "/chat", data="{nope").text
    assert (
        '"date"' in ask(api, "GET", "/memory?date=soon").text and '"limit"' in ask(api, "GET", "/memory?limit=0").text
    )
    too_large = connect(api, LARGEST_BODY + 1).getresponse()
    assert too_large.status == 413 and b"5,000,000 bytes" in too_large.read()
    assert ask(api, "POST", "/chat", data=iter([b" " * (LARGEST_BODY + 1)])).status_code == 413
    assert not model.requests


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_cancels_its_model_call(stream):
    silent, body = SilentModel(), json.dumps({"user_message": "Hello", "stream": stream}).encode()
    with serving(AgentHTTPServer(agent=Agent(model="m", base_url=silent.url))) as api:
        client = connect(api, len(body))
        client.send(body)
        silent.wait_for_request()
        client.close()
        silent.wait_for_hang_up()
        assert stored(api.agent) == []


def test_fifty_chats_at_once_lose_no_message(api, model):
    def reply(request):
        return say(request.last) if "daily journal" in request.messages[0]["content"] else echo(request)

    def send(n):
        return ask(api, "POST", "/chat", json={"user_message": f"m{n}x", "user_id": f"u{n}"}).json()["reply"]

    model.script(*[reply] * 100)
    with ThreadPoolExecutor(50) as pool:
        assert list(pool.map(send, range(50))) == [f"re m{n}x" for n in range(50)]
    said = stored(api.agent)
    assert sorted(said[::2]) == sorted((f"u{n}", f"m{n}x") for n in range(50))
    assert [text for _, text in said[1::2]] == [f"re {text}" for _, text in said[::2]]
    (entry,) = ask(api, "GET", "/memory").json()["memories"]
    assert all(entry["content"].count(f"m{n}x") == 2 for n in range(50))


def test_a_reply_does_not_wait_for_the_journal(api, model):
    api.agent.memory_storage.memory_threshold = 2
    model.script(say("Hi."), held := Held(say("A summary.")))
    assert ask(api, "POST", "/chat", json={"user_message": "Hello"}, timeout=30).ok
    held.release.set()
    wait_until(lambda: ask(api, "GET", "/memory?query=summary").json()["memories"])


def test_a_configuration_and_a_toolkit(model, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("DSAGENT_TOKEN", "chosen-token")
    (tmp_path / "kit").mkdir()
    (tmp_path / "kit/__init__.py").write_text(TOOLKIT)
    (tmp_path / "kit/shop.py").write_text("def stock(item: str): return 12")
    (tmp_path / "agent.yaml").write_text(
        "agent:\n  name: shop\n  system_prompt: Count.\n  model: other\n  capabilities: {tools: [stock, run_command]}\n"
        "  output_schema:\n    class_name: Stock\n    fields:\n      count: {type: int, description: How many}\n"
        "      names: {type: list, items: {type: str}}\nserver:\n  host: localhost\n  port: 8123\n"
    )
    model.script(call("stock", {"item": "tea"}), say('{"count": 12, "names": [1]}'), say('{"count": 12, "names": []}'))
    server = AgentHTTPServer(str(tmp_path / "agent.yaml"), str(tmp_path / "kit"), enable_web=False)
    assert (server.host, server.port, server.token, server.agent.name) == ("localhost", 8123, "chosen-token", "shop")
    with serving(server) as api:
        assert ask(api, "POST", "/chat", json={"user_message": "Tea?"}).json() == {"reply": {"count": 12, "names": []}}
        assert ask(api, "GET", "/").status_code == 404
    request = model.requests[1]
    assert [tool["function"]["name"] for tool in request.body["tools"]] == ["stock", "run_command"]
    assert (request.body["model"], request.results) == ("other", ["12"]) and "How many" in request.text
    assert request.messages[0]["content"].startswith("Count.") and "chosen-token" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("agent: [", "not valid YAML at line 1"),
        ("agent: {name: a}\nagent: {name: b}", "line 2 .this key is given twice"),
        ("", "is empty"),
        ("- a", "must be a mapping"),
        ("agent: {nmae: a}", "`agent.nmae`: there is no such key"),
        ("server: {port: high}", "`server.port`"),
        ("agent: {capabilities: {tools: [nope]}}", "names `nope`"),
        ("agent: {output_schema: {fields: {a: complex}}}", "`agent.output_schema.fields.a.type`"),
        ("agent: {output_schema: {class_name: A}}", "no `fields`"),
    ],
)
def test_a_bad_configuration_is_named(tmp_path, text, problem):
    (tmp_path / "agent.yaml").write_text(text)
    with pytest.raises(AgentError, match=problem):
        AgentHTTPServer(tmp_path / "agent.yaml")


def test_other_problems_at_the_start_are_named(model, tmp_path):
    async def in_a_notebook():
        AgentHTTPServer().run()

    with pytest.raises(AgentError, match="not a Python package"):
        AgentHTTPServer(toolkit_path=tmp_path)
    (tmp_path / "__init__.py").touch()
    with pytest.raises(AgentError, match="needs `TOOLKIT_REGISTRY`"):
        AgentHTTPServer(toolkit_path=tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(AgentError, match="another port"):
        AgentHTTPServer().run(port=taken.getsockname()[1])
    with pytest.raises(AgentError, match="await server"):
        asyncio.run(in_a_notebook())


def test_serve_from_the_command_line(model):
    model.script(say("Hi."))
    command = [sys.executable, "-m", "jupyter", "dsagent", "serve", "--port", "0", "--model", "other"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url, token = re.search(
                r"(http\S+)/\?token=(\w+)", process.stderr.readline() + process.stderr.readline()
            ).groups()
            reply = requests.post(
                f"{url}/chat", json={"user_message": "Hello"}, headers={"Authorization": f"Bearer {token}"}
            )
        finally:
            process.send_signal(signal.SIGINT)
        assert process.stderr.read() == f"Bearer token: {token}\n" and process.wait() == 0
    assert reply.json() == {"reply": "Hi."} and model.requests[0].body["model"] == "other"


def test_a_replys_body_does_not_wait_for_the_receipt_of_its_headers():
    with _listening("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        accepted, _ = listener.accept()
        with accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
