"""The loops that `overhead` compares. Each is driven from a cell of a real kernel, against the scripted server."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.support.kernels import ROOT
from tests.support.scripted import Raw, Request, ScriptedModel, run, say

PEER = "datascience-agent==0.9.1"
PEER_ENVIRONMENT = ROOT / ".venvs" / "dsagent"

_BARE_LOOP = """
import json, os
client = openai.OpenAI(base_url=os.environ["DSAGENT_BASE_URL"], api_key="none")
messages = [{"role": "system", "content": "You analyse data."}]
def turn(request):
    messages.append({"role": "user", "content": request})
    tools = [{"type": "function", "function": {"name": "run_cell", "parameters": {"type": "object"}}}]
    while True:
        call_id = arguments = words = ""
        for chunk in client.chat.completions.create(model="scripted", messages=messages, tools=tools, stream=True):
            words += (chunk.choices and chunk.choices[0].delta.content) or ""
            for call in (chunk.choices and chunk.choices[0].delta.tool_calls) or ():
                call_id, arguments = call_id or call.id, arguments + (call.function.arguments or "")
        if not call_id:
            return messages.append({"role": "assistant", "content": words})
        result = get_ipython().run_cell(json.loads(arguments)["code"])
        call = {"id": call_id, "type": "function", "function": {"name": "run_cell", "arguments": arguments}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call_id, "content": repr(result.result)})
"""
_OUR_API = """
from dsagent_jupyter import ConversationalAgent
agent = ConversationalAgent()
agent.start()
def turn(request):
    assert agent.chat(request).has_answer
"""
_PEER = """
import os
from dsagent.agents.conversational import ConversationalAgent, ConversationalAgentConfig
os.environ.update(LLM_API_BASE=os.environ["DSAGENT_BASE_URL"], OPENAI_API_KEY="none")
agent = ConversationalAgent(ConversationalAgentConfig(model="openai/scripted"))
agent.start()
def turn(request):
    assert agent.chat(request).has_answer
"""


def _with_tools(model: ScriptedModel, steps: list[str]) -> None:
    model.script(*map(run, steps), say("Done."))


def _with_tags(model: ScriptedModel, steps: list[str]) -> None:
    """DSAgent goes round only while a plan is open, and now and then asks for a summary of its own accord."""
    texts = [f"<plan>\n1. [ ] Compute\n</plan>\n<code>\n{code}\n</code>" for code in steps]
    texts.append("<plan>\n1. [x] Compute\n</plan>\n<answer>Done.</answer>")

    def reply(_: Request) -> Raw:
        message = {"role": "assistant", "content": texts.pop(0) if texts else "A summary."}
        usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        return Raw({"id": "r", "object": "chat.completion", "model": "scripted", "choices": choices, "usage": usage})

    model.script(*[reply] * (len(texts) + 1))


@dataclass(frozen=True)
class Contender:
    name: str
    load: str
    setup: str
    turn: str = "turn({request!r})"
    """A cell that asks once."""
    afresh: str = "agent.start(agent.session_manager.create_session())"
    script: Callable[[ScriptedModel, list[str]], None] = _with_tools
    kernel: str = "latest"


BARE = Contender("Bare SDK loop", "import openai", _BARE_LOOP, afresh="del messages[1:]")
MAGIC = Contender("%%agent", "%load_ext dsagent_jupyter", "", "%%agent\n{request}", "%agent new")
API = Contender("ConversationalAgent", "from dsagent_jupyter import ConversationalAgent", _OUR_API)
DSAGENT = Contender(
    "DSAgent", "import dsagent", _PEER, afresh=f"agent.shutdown()\n{_PEER}", script=_with_tags, kernel="peer"
)


def install_peer(data_folder: Path) -> None:
    """In an environment of its own, which its own kernels use too."""
    python = PEER_ENVIRONMENT / "bin" / "python"
    if not (PEER_ENVIRONMENT / "bin" / "dsagent").exists():
        shutil.rmtree(PEER_ENVIRONMENT, ignore_errors=True)
        subprocess.run([sys.executable, "-m", "venv", PEER_ENVIRONMENT], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", PEER], check=True)
    argv = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (folder := data_folder / "kernels" / "peer").mkdir()
    (folder / "kernel.json").write_text(json.dumps({"argv": argv, "display_name": "peer", "language": "python"}))
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
