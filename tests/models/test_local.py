"""Through the real SmolLM2-360M: downloaded, converted and served as it is for users."""

import json
import os
import signal
import stat
import time
import urllib.error
import urllib.request
from contextlib import suppress

import psutil
import pytest
from gguf import GGUFReader
from huggingface_hub import snapshot_download

from dsagent_jupyter.agent.task import Task
from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.models.local import HOSTED

SOURCE = "HuggingFaceTB/SmolLM2-360M-Instruct"
pytestmark = pytest.mark.timeout(600)


def wait_until_gone(pid):
    while psutil.pid_exists(pid):
        time.sleep(0.1)


def with_tools(gguf):
    """A copy whose chat template shows tools and their calls."""
    template = (
        "{%for t in tools or []%}{{t.function.name}} {%endfor%}{%for m in messages%}"
        "{{(m.content or '')[:80]}}{%for c in m.tool_calls or []%}<tool_call>{{c.function|tojson}}</tool_call>"
        "{%endfor%}\n{%endfor%}assistant:"
    )
    old = bytes(GGUFReader(gguf).fields["tokenizer.chat_template"].parts[-1])
    new = (b"{#%s#}" % (b" " * (len(old) - len(template) - 4))) + template.encode()
    assert len(new) == len(old)
    (copy := gguf.with_name("tools.gguf")).write_bytes(gguf.read_bytes().replace(old, new, 1))
    return copy


def test_from_a_cut_conversion_to_a_shared_server_that_exits_when_idle(
    agent, start_kernel, home, tmp_path, monkeypatch
):
    snapshot_download(SOURCE, allow_patterns=list(HOSTED[SOURCE].files))
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setenv("DSAGENT_MODEL", f"local/{SOURCE}")
    monkeypatch.setenv("DSAGENT_LOCAL_IDLE_SECONDS", "300")
    other_kernel = start_kernel()
    agent.user_runs("import pandas as pd\nshop = pd.DataFrame({'item': ['a', 'b', 'c'], 'price': [11, 20, 300]})")

    events = agent.session.turn(Task("Hello."), agent.session.settings(), None)
    first = next(event for event in events if "GB" in event.message)
    assert first.type is EventType.NOTICE and "downloads 0.7 GB" in first.message
    next(event for event in events if "Converting" in event.message and event.share_done > 0.1)
    (converter,) = [child for child in psutil.Process().children() if SOURCE in child.cmdline()]
    events.close()
    wait_until_gone(converter.pid)
    assert not list(tmp_path.rglob("*.gguf"))

    agent.session.start_over()
    turn = agent.ask("What is the sum of the price column in shop?")
    (address_file,) = home.glob("local/*.json")
    address = json.loads(address_file.read_text())
    try:
        assert "331" in turn.answer and turn.usage.cost == 0
        assert "goes nowhere" in turn.of(EventType.NOTICE)[0].message
        assert "simple questions only" in turn.of(EventType.NOTICE)[0].message
        assert stat.S_IMODE(address_file.stat().st_mode) == 0o600
        process = psutil.Process(address["pid"])
        assert {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}
        with pytest.raises(urllib.error.HTTPError, match="401"):
            urllib.request.urlopen(f"{address['url']}/chat/completions", b"{}")

        assert "answered a test request" in other_kernel.run("%agent doctor").text
        assert json.loads(address_file.read_text()) == address
    finally:
        os.kill(address["pid"], signal.SIGKILL)
    wait_until_gone(address["pid"])

    monkeypatch.setenv("DSAGENT_LOCAL_IDLE_SECONDS", "3")
    (gguf,) = tmp_path.rglob("*.gguf")
    for model in (f"local/{SOURCE}", f"local/{gguf}", f"local/{with_tools(gguf)}"):
        agent.session.start_over()
        agent.ask("Say hello.", ask_only=SOURCE in model, model=model, max_tokens=1, max_rounds=1)
        assert ("tools" in agent.session.gateway.sent[-1]["body"]) == ("tools" in model.rpartition("/")[2])
        assert agent.session.usage.output_tokens == 1
    for file in home.glob("local/*.json"):
        with suppress(FileNotFoundError):  # It has exited meanwhile.
            wait_until_gone(json.loads(file.read_text())["pid"])
    assert not list(home.glob("local/*.json"))


def test_a_failed_download_is_one_sentence_and_leaves_no_model(agent, server, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    problem = agent.ask(model="local/maker/repository/file.gguf").problem
    assert problem.startswith("Could not get maker/repository/file.gguf") and "\n" not in problem
    assert not list(tmp_path.rglob("*.gguf"))


def test_a_damaged_file_is_named_with_its_log(agent, tmp_path):
    (tmp_path / "cut.gguf").write_bytes(b"GGUF" + b"\0" * 9)
    assert "did not start" in agent.ask(model="local/cut.gguf").problem
