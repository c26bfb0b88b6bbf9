"""One conversation in a fresh kernel, typed as a user would type it."""

import ast
import json
import os
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jupyter_client import BlockingKernelClient, KernelManager
from jupyter_client.kernelspec import KernelSpecManager

from .questions import Conversation

_OUTCOMES = f"__import__('importlib').import_module('{__package__}.outcomes')"


@dataclass(frozen=True)
class Reply:
    answer: str
    warnings: list[str]
    seconds: float
    shown: list[str] = field(default_factory=list)
    """The cell's outputs, with the code that ran."""
    is_unreached: bool = False
    """The turn failed before the model said anything."""


def ask(conversation: Conversation, model: str, base_url: str | None, patience: float) -> list[Reply]:
    paths = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
    # With no folders to search, the kernel is this interpreter's own.
    manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"{conversation.table}.csv").write_text(conversation.csv, encoding="utf-8")
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        manager.start_kernel(cwd=folder, env=environment, extra_arguments=["--IPKernelApp.log_level=ERROR"])
        client = manager.client()
        try:
            client.start_channels()
            client.wait_for_ready(120)
            _prepare(client, conversation.table, model, base_url)
            replies: list[Reply] = []
            try:
                for question in conversation.questions:
                    replies.append(_ask(client, question.text, patience))
            except TimeoutError:
                late = Reply("", [f"No answer within {patience:g} s."], patience)
                replies += [late] * (len(conversation.questions) - len(replies))
            return replies
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)


def _prepare(client: BlockingKernelClient, table: str, model: str, base_url: str | None) -> None:
    cells = ["%load_ext dsagent_jupyter", f"%agent set model {model}"]
    cells += [f"%agent set base_url {base_url}"] if base_url else []
    for cell in (*cells, f'import pandas as pd\n\ndf = pd.read_csv("{table}.csv")'):
        reply, _ = _run(client, cell, 120)
        if reply["status"] != "ok":
            raise SystemExit(f"`{cell}` failed: {reply['evalue']}")
    _evaluate(client, f"{_OUTCOMES}.keep()")


def _ask(client: BlockingKernelClient, question: str, patience: float) -> Reply:
    started = time.perf_counter()
    reply, shown = _run(client, f"%%agent\n{question}", patience)
    seconds = round(time.perf_counter() - started, 1)
    outcome = json.loads(_evaluate(client, f"{_OUTCOMES}.take()"))
    if outcome is None:
        raise SystemExit(f"The agent did not begin a turn: {reply.get('evalue', shown)}")
    return Reply(seconds=seconds, shown=shown, **outcome)


def _run(client: BlockingKernelClient, cell: str, patience: float) -> tuple[dict[str, Any], list[str]]:
    shown: dict[str, str] = {}

    def note(message: dict[str, Any]) -> None:
        content = message["content"]
        if (text := content.get("text") or content.get("data", {}).get("text/plain")) is not None:
            shown[content.get("transient", {}).get("display_id") or message["header"]["msg_id"]] = text

    reply = client.execute_interactive(cell, allow_stdin=False, stop_on_error=False, timeout=patience, output_hook=note)
    return reply["content"], list(filter(None, shown.values()))


def _evaluate(client: BlockingKernelClient, expression: str) -> Any:
    """Leaves no cell and no variable for the model to see."""
    reply = client.execute("", silent=True, user_expressions={"it": expression}, reply=True, timeout=120)
    result = reply["content"]["user_expressions"]["it"]
    if result["status"] != "ok":
        raise RuntimeError(f"{expression} raised {result['ename']}: {result['evalue']}")
    return ast.literal_eval(result["data"]["text/plain"])
