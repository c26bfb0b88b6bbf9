import asyncio
import base64
import os
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai import AsyncOpenAI

from dsagent_jupyter import Agent, AgentError, draw_image, function_tool, run_command, web_search
from dsagent_jupyter.tools import commands
from dsagent_jupyter.tools.harmless import is_harmless

from ..support.scripted import Raw, call, say
from ..support.serving import wait_until

SOURCE = {"url": "https://example.org/tea", "title": "Tea"}
FOUND = "Tea is a drink.\n- Tea: https://example.org/tea"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    for name in ("a.csv", ".env", "../outside.txt"):
        (folder / name).write_text("1\n")
    (folder / "link.txt").symlink_to(tmp_path / "outside.txt")
    return folder


@pytest.fixture
def command(model, folder):
    def run(text, allow_risky=True, **arguments):
        model.script(call("run_command", {"command": text, **arguments}), say("Done."))
        agent = Agent(tools=[run_command], workspace=folder, allow_risky=allow_risky)
        asyncio.run(agent.chat("Go.", enable_memory=False))
        return model.requests[-1].results[0]

    return run


def test_what_is_harmless(folder):
    for text in [
        "ls -l",
        "wc -l *.csv",
        "cut -d, -f1 a.csv | sort -rn | head -3",
        "echo 'a; b' >&2 && exit 3",
        "date +%F",
    ]:
        assert is_harmless(text, folder), text
    for text in [
        *("rm a.csv", "ls; rm a.csv", "ls\nrm a.csv", "ls & rm a.csv", "X=1 ls", "./ls", "env", "date 0101"),
        *("echo > a.csv", "echo >/dev/nullx", "echo $HOME", 'echo "`id`"', "echo 'open", "ls #'\nrm a.csv'"),
        *("sort -o a.csv", "sort --output=a.csv", "sort ';' ls -o a.csv", "grep -r 1", "grep -f.env a.csv"),
        *(
            "cat .env",
            "cat .e*",
            "cat ../outside.txt",
            "cat ~/x",
            "cat link.txt",
            "cat *.txt",
            f"cat {folder.parent}/*",
        ),
    ]:
        assert not is_harmless(text, folder), text


@given(st.text("ls a'\"\\;|&>*$\n\0.-/", max_size=12), st.sampled_from([";", "\n", "&&", "|"]))
def test_nothing_in_front_makes_a_removal_harmless(tmp_path, text, joint):
    assert not is_harmless(f"ls {text}{joint} rm a.csv", tmp_path)


def test_a_risky_command_is_refused_and_the_model_told(command, folder):
    assert command("cat a.csv; exit 3", allow_risky=False) == "1\n[exit status 3]"
    assert "not allowed: runs a shell command: rm a.csv" in command("rm a.csv", allow_risky=False)
    assert (folder / "a.csv").exists()
    assert command("rm a.csv") == "(no output)" and not (folder / "a.csv").exists()


def test_a_plain_call_is_no_way_round_the_gate(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert asyncio.run(run_command("cat a.csv")) == "1"
    with pytest.raises(AgentError, match="risky-step gate"):
        asyncio.run(run_command("rm a.csv"))


def test_nor_is_a_new_name_or_a_wrapper(model, folder):
    async def shell(command: str):
        return await run_command(command)

    model.script(call("sh", {"command": "rm a.csv"}) + call("shell", {"command": "rm a.csv"}), say("No."))
    asyncio.run(Agent(tools=[function_tool("sh")(run_command), shell], workspace=folder).chat("Go."))
    renamed, wrapped = model.requests[1].results
    assert "not allowed" in renamed and "risky-step gate" in wrapped and (folder / "a.csv").exists()


def test_output_is_bounded_and_time_limited(command, folder):
    output = command("seq 300000")
    assert (
        output.startswith("1\n2\n") and output.endswith("300000") and "bytes left out" in output and len(output) < 8000
    )
    output = command("sleep 99 & echo $!; wait", timeout=0.5)
    child = int(output.split()[0])
    assert "timed out" in output
    wait_until(
        lambda: not any(p.pid == child and p.info["status"] != "zombie" for p in psutil.process_iter(["status"]))
    )


def test_a_command_needs_neither_the_loops_subprocesses_nor_a_process_group(folder, monkeypatch):
    """As in a kernel on Windows."""

    class SelectorLoop(asyncio.SelectorEventLoop):
        _make_subprocess_transport = asyncio.BaseEventLoop._make_subprocess_transport

    monkeypatch.delattr(os, "killpg")
    with asyncio.Runner(loop_factory=SelectorLoop) as runner:
        assert (
            runner.run(commands.run(r"printf 'a\r\nb\r\n'; exit 3", folder, os.environ, 9)) == "a\nb\n[exit status 3]"
        )
        outputs = [
            runner.run(commands.run(f"sleep 99 & echo $!; {end}", folder, os.environ, 0.6))
            for end in ("wait", "sleep 0.3")
        ]
    assert "timed out" in outputs[0]
    children = {int(output.split()[0]) for output in outputs}
    wait_until(
        lambda: not any(p.pid in children and p.info["status"] != "zombie" for p in psutil.process_iter(["status"]))
    )


def test_keys_stay_out_of_its_environment(command, folder, monkeypatch):
    for name, value in {"OPENAI_API_KEY": "short", "DB_PASSWORD": "canary-12345", "COLOUR": "blue"}.items():
        monkeypatch.setenv(name, value)
    command('echo "$OPENAI_API_KEY$DB_PASSWORD$COLOUR" > seen')
    assert (folder / "seen").read_text() == "blue\n"


def test_search_and_drawing_go_through_the_agents_client(server, folder):
    server.checks_history = False  # A request for an image has none.
    content = [{"type": "output_text", "text": "Tea is a drink.", "annotations": [{"type": "url_citation", **SOURCE}]}]
    server.script(
        call("web_search", {"query": "tea canary-client-1"}),
        Raw({"output": [{"type": "web_search_call"}, {"type": "message", "content": content}]}),
        call("draw_image", {"prompt": "a cup"}),
        Raw({"data": [{"b64_json": base64.b64encode(b"picture").decode()}]}),
        say("Done."),
    )
    client = AsyncOpenAI(base_url=server.url, api_key="canary-client-1")
    asyncio.run(Agent(model="m", client=client, tools=["web_search", draw_image], workspace=folder).chat("Go."))
    _, search, _, drawing, last = server.requests
    assert (search.path, search.body["tools"], search.body["store"]) == (
        "/v1/responses",
        [{"type": "web_search"}],
        False,
    )
    assert "tea [redacted]" in search.text and search.headers["authorization"] == "Bearer canary-client-1"
    assert (drawing.path, drawing.body["prompt"]) == ("/v1/images/generations", "a cup")
    found, path = last.results
    assert found == FOUND and Path(path).read_bytes() == b"picture" and Path(path).is_relative_to(folder)


def test_searches_and_pictures_count_towards_max_cost(agent, model):
    model.checks_history = False
    agent.user_runs("from dsagent_jupyter import draw_image, web_search")
    items = [*[{"type": "web_search_call"}] * 2, {"type": "message", "content": [{"text": "Tea."}]}]
    search = call("web_search", {"query": "tea"}), Raw({"output": items, "usage": {"input_tokens": 10_000}})
    picture = {"data": [{"b64_json": "AAAA"}], "usage": {"input_tokens": 0, "output_tokens": 1000}}
    one_round = 100 * 2e-6 + 20 * 10e-6
    for script, cost in (
        (search, 2 * 0.01 + 10_000 * 2e-6),
        ((call("draw_image", {"prompt": "a cup"}), Raw(picture)), 0.03),
    ):
        model.script(*script, say("Never asked for."))
        turn = agent.ask(model="openai/gpt-6.2-sol", max_cost=0.02)
        assert "max_cost" in turn.problem and len(model.replies) == 1
        assert turn.usage.cost == pytest.approx(one_round + cost)


def test_openrouter_searches_and_a_provider_that_cannot_is_named(model, monkeypatch):
    monkeypatch.setenv("DSAGENT_MODEL", "openrouter/a/b")
    message = {"content": "Tea is a drink.", "annotations": [{"type": "url_citation", "url_citation": SOURCE}]}
    model.script(Raw({"choices": [{"message": message}]}))
    assert asyncio.run(web_search("tea")) == FOUND
    assert model.requests[0].body["tools"] == [{"type": "openrouter:web_search"}]
    with pytest.raises(AgentError, match="not available with openrouter/a/b; use a model of openai, azure"):
        asyncio.run(draw_image("a cup"))
