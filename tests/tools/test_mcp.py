import asyncio
import base64
import io
import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from PIL import Image

from dsagent_jupyter import Agent
from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.errors import AgentError

from ..support.harness import APPROVE, REJECT, SKIP, edit
from ..support.scripted import call, plan, say

SERVER = str(Path(__file__).with_name("shop_server.py"))
ODD = {"command": sys.executable, "args": [str(Path(__file__).with_name("odd_server.py"))]}
STOCK = call("stock", {"item": "tea"})


@pytest.fixture
def configure(agent, tmp_path, monkeypatch):
    def write(text, name="mcp.yaml"):
        (tmp_path / name).write_text(text if isinstance(text, str) else json.dumps(text))
        monkeypatch.setenv("DSAGENT_MCP_CONFIG", str(tmp_path / name))

    yield write
    agent.session.toolbox.close()
    assert not [
        child for child in psutil.Process().children() if child.status() != "zombie" and SERVER in child.cmdline()
    ]


@pytest.fixture
def http_server():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    process = psutil.Popen([sys.executable, SERVER, str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while not process.net_connections():
        time.sleep(0.1)
    yield f"http://127.0.0.1:{port}/mcp"
    process.kill()
    process.wait()


def test_stdio_from_yaml_with_gates_for_tools_that_write(agent, model, configure, monkeypatch):
    monkeypatch.setenv("FROM_OUTSIDE", "canary-shop-1")
    monkeypatch.setenv("OPENAI_API_KEY", "canary-openai")
    configure(
        f"servers:\n- name: shop\n  transport: stdio\n  command: [{sys.executable}, {SERVER}]\n"
        "  env: {SHOP_TOKEN: '${FROM_OUTSIDE}'}\n- name: off\n  command: [nothing]\n  enabled: false"
    )
    order = call("order", {"item": "tea"})
    model.script(STOCK, order, plan("Order", done=1) + order, order, STOCK, say("There are 333."))
    assert agent.ask(hitl="plan_only", decisions=[REJECT]).gates[0].first_code == 'order({"item": "tea"})'
    turn = agent.ask("Order.", hitl="full", decisions=[APPROVE, SKIP, edit('{"item": "jam"}'), APPROVE])
    assert turn.answer == "There are 333."
    assert model.requests[-1].results[-1] == "333 [redacted] None ['jam']"
    assert "How many are in stock." in json.dumps(model.requests[0].body["tools"])


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_server_that_hangs_floods_or_dies_costs_one_error(agent, model, configure, request, transport):
    entry = (
        {"command": sys.executable, "args": [SERVER]}
        if transport == "stdio"
        else {"url": request.getfixturevalue("http_server")}
    )
    configure({"mcpServers": {"shop": {**entry, "timeout": 3}}}, "mcp.json")
    model.script(
        *(call("misbehave", {"how": how}) for how in ("hang", "flood")),
        STOCK,
        call("misbehave", {"how": "die"}),
        STOCK,
        say("Done."),
    )
    assert agent.ask().success
    hang, flood, fine, death, afterwards = model.requests[-1].results
    assert "did not answer in time" in hang and len(flood) < 300 and fine.startswith("333")
    assert death.startswith("The MCP server shop")
    assert afterwards.startswith("333" if transport == "stdio" else "The MCP server shop failed")


def test_a_server_that_cannot_start_is_named_and_clashing_names_are_kept_apart(agent, model, configure):
    shop = {"command": sys.executable, "args": [SERVER]}
    configure({"mcpServers": {"a": shop, "b.2": shop, "broken": {"command": "no-such-program"}}}, "mcp.json")
    model.script(call("b_2_stock", {"item": "x"}), say("Done."))
    assert "The MCP server broken failed" in agent.ask().of(EventType.NOTICE)[1].message
    assert model.requests[1].results[0].startswith("111")


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("servers: [", "not valid JSON or YAML"),
        ("", "needs `servers`"),
        ("servers: [{name: a}]", "`command` or `url`"),
        ("servers: [{name: a, url: '${NOT_SET}'}]", "needs the variable NOT_SET"),
        ("servers: [{name: a, url: x, transport: ws}]", "stdio, http or sse"),
        ("servers: [{name: a, url: x, oauth: {client_id: ours}}]", "lacks `issuer`"),
        ("servers: [{name: a, url: x, oauth: {clientId: ours}}]", "the names there are client_id"),
    ],
)
def test_a_bad_configuration_is_named(agent, model, configure, text, remedy):
    configure(text)
    with pytest.raises(AgentError, match=remedy):
        agent.ask()


def test_images_links_and_structured_results_reach_the_model_but_not_past_share(agent, model, configure):
    picture = io.BytesIO()
    Image.new("1", (4000, 2000)).save(picture, "PNG")
    content = [
        {"type": "text", "text": "Found."},
        {"type": "image", "mimeType": "image/png", "data": base64.b64encode(picture.getvalue()).decode()},
        {"type": "resource", "resource": {"uri": "file:///broken.png", "mimeType": "image/png", "blob": "AAAA"}},
        {"type": "resource_link", "name": "Sales", "uri": "file:///sales.csv"},
    ]
    rich = call("echo", {"content": content, "structuredContent": {"rows": 7}})
    twice = call("echo", {"content": [{"type": "text", "text": '{"rows":7}'}], "structuredContent": {"rows": 7}})
    configure({"mcpServers": {"odd": ODD}}, "mcp.json")
    model.script(rich + twice, say("Done."), rich, say("Done."))
    assert agent.ask(model="anthropic/m").success
    first, second = model.requests[1].results
    assert all(part in first for part in ("Found.", "Sales, file:///sales.csv", '{"rows": 7}', "1 of the images"))
    assert second == '{"rows":7}'
    _, image = model.requests[1].messages[-1]["content"][0]["content"]
    assert Image.open(io.BytesIO(base64.b64decode(image["source"]["data"]))).size == (1024, 512)
    assert agent.ask(model="anthropic/m", share="schema").success
    assert "image/png" not in model.requests[-1].last and "sales.csv" not in model.requests[-1].last


def test_a_bad_schema_costs_only_its_own_tool(agent, model, configure):
    configure({"mcpServers": {"odd": ODD}}, "mcp.json")
    model.script(say("Done."))
    notices = [event.message for event in agent.ask(model="anthropic/m").of(EventType.NOTICE)[1:]]
    assert [notice.split("`")[1] for notice in notices] == ["wrong_type", "dangling", "not_an_object"]
    (request,) = model.requests
    offered = {tool["name"]: tool["input_schema"] for tool in request.body["tools"]}
    assert offered["bare"] == {"type": "object", "properties": {}} and "wrong_type" not in offered
    assert offered["either"]["properties"] == {"id": {"type": "integer"}, "tags": {"type": "array", "items": {}}}


def test_a_servers_last_words_are_shown_without_its_secrets_and_it_starts_in_cwd(agent, model, configure, tmp_path):
    (tmp_path / "data").mkdir()
    failing = {"command": sys.executable, "args": ["-c", "import no_such_driver"]}
    odd = {**ODD, "cwd": "data", "env": {"ODD_TOKEN": "canary-odd-12345"}}
    configure({"mcpServers": {"odd": odd, "failing": failing, "lost": {**ODD, "cwd": "nowhere"}}}, "mcp.json")
    model.script(call("echo", {"die": True}), say("Done."))
    turn = agent.ask()
    failed, lost = (event.message for event in turn.of(EventType.NOTICE)[-2:])
    assert "No module named 'no_such_driver'" in failed and "nowhere, is no folder" in lost
    assert f"[redacted] is no good in {tmp_path / 'data'}" in turn.of(EventType.TOOL_FINISHED)[0].message


def test_the_notebooks_folder_cannot_start_a_server(agent, model, monkeypatch):
    monkeypatch.setenv("DSAGENT_MCP_CONFIG", "mcp.yaml")
    with pytest.raises(AgentError, match="relative path"):
        agent.ask()


def test_from_an_agent_by_its_address(model, http_server):
    async def chat():
        async with Agent(mcp_servers=http_server) as agent:
            await agent.chat("Stock?")

    model.script(STOCK + call("stock", {"item": "milk"}), say("Done."))
    asyncio.run(chat())
    assert [result[:3] for result in model.requests[1].results] == ["333", "444"]


def test_from_the_magic(kernel, model, tmp_path):
    (tmp_path / "mcp.json").write_text(
        json.dumps({"mcpServers": {"shop": {"command": sys.executable, "args": [SERVER]}}})
    )
    model.script(STOCK, say("There are 333."))
    kernel.run("%agent set mcp_config mcp.json")
    cell = kernel.run("%%agent\nStock?")
    assert cell.ok and 'Tool `stock({"item": "tea"})`: 333' in cell.text
