"""The examples of the pages on `Agent` and on tools run."""

import json
import subprocess

import pytest

from dsagent_jupyter import AgentHTTPServer

from ...support.scripted import call, say
from ...support.serving import serving
from ...test_docs import blocks

CHAT, JOURNAL, TOOLKIT = blocks("docs/agent.md", "python")
STOCK = call("stock", {"item": "tea"})


@pytest.mark.parametrize(
    ("example", "replies", "printed"),
    [
        (CHAT, [say("Booked."), say("Six more."), say('{"guests": 7}')], "Booked.\nSix more.7\n"),
        (JOURNAL, [], "within 7 days.\n"),
    ],
    ids=["chat", "journal"],
)
def test_python(model, capsys, example, replies, printed):
    model.script(*replies)
    exec(example, {"__name__": "example"})
    assert capsys.readouterr().out.endswith(printed)


def test_the_configuration_the_toolkit_and_curl(server, tmp_path, monkeypatch):
    for name, value in {"DSAGENT_TOKEN": "chosen", "OPENAI_API_KEY": "key", "OPENAI_BASE_URL": server.url}.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "agent.yaml").write_text(blocks("docs/agent.md", "yaml")[0])
    (tmp_path / "__init__.py").write_text(TOOLKIT)
    server.script(STOCK, say('{"count": 7, "sizes": ["S"]}'))
    with serving(AgentHTTPServer(tmp_path / "agent.yaml", tmp_path)) as api:
        curl = blocks("docs/agent.md", "sh")[0].replace("http://127.0.0.1:8010", api.url)
        assert json.loads(subprocess.check_output(curl, shell=True)) == {"reply": {"count": 7, "sizes": ["S"]}}
    assert "\n7\n" in server.requests[1].last


def test_in_a_real_kernel(kernel, model):
    model.script(STOCK, say("There are 7."), STOCK, say("Still 7."))
    definition, request = map(kernel.run, blocks("docs/tools.md", "ipython"))
    assert definition.ok and 'Tool `stock({"item": "tea"})`: 7' in request.text
    chat = kernel.run("from dsagent_jupyter import Agent\nawait Agent(tools=[stock]).chat('And now?')")
    assert chat.text == "'Still 7.'" and model.requests[-1].results == ["7"]
