"""The plain loop: a column list, a preloaded frame, fenced code, three rounds, and an answer under a JSON schema."""

import asyncio
import json
import os
import re
from pathlib import Path
from typing import Any

import openai
from jupyter_client.blocking.client import BlockingKernelClient
from jupyter_client.manager import start_new_kernel

from dsagent_jupyter.runtime import gateway, settings

from .questions import Attempt, Question

ROUNDS = 3
TIMEOUT = 60
LONGEST_OUTPUT = 1500
SYSTEM = (
    "You are a data analyst. The table is already loaded as the pandas DataFrame `df`. "
    "Reply with one short ```python block that computes the answer and prints it."
)


def solve(question: Question, model: str, base_url: str | None, folder: Path) -> Attempt:
    chat = _Chat(model, base_url)
    os.symlink(question.table.absolute(), folder / question.table.name)
    manager, kernel = start_new_kernel(cwd=str(folder))
    steps: list[str] = []
    try:
        loading = f"import numpy as np, pandas as pd\ndf = pd.read_csv({question.table.name!r})\nprint(list(df))"
        told = f"Columns of df: {_run(kernel, loading)[0]}\n{question.text}"
        for _ in range(ROUNDS):
            reply = chat.ask(told, is_code=True)
            code = found[1] if (found := re.search(r"```\w*\n(.*?)(?:```|$)", reply, re.S)) else reply
            output, has_failed = _run(kernel, code)
            output = output[-LONGEST_OUTPUT:]
            steps += [code, output]
            if output and not has_failed:
                break
            told = f"Output:\n{output}\nFix the code, and print the answer."
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
    schema = {**question.output_type.model_json_schema(), "additionalProperties": False}
    answer = chat.ask(
        f"Output:\n{output}\nGive the answer, rounded as asked, as JSON with the keys {json.dumps(question.names)}.",
        response_format={"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}},
    )
    try:
        return Attempt(question.output_type.model_validate_json(answer).model_dump(), [], [*steps, answer])
    except ValueError:
        return Attempt(None, ["The answer did not fit the schema."], [*steps, answer])


class _Chat:
    """Only the model's address comes from the package."""

    def __init__(self, model: str, base_url: str | None) -> None:
        endpoint = gateway.endpoint_of(settings.resolve({"model": model, "base_url": base_url}, {}))
        self._is_local = endpoint.provider.name == "local"
        if self._is_local:
            from dsagent_jupyter.models.local.launcher import serving

            endpoint = asyncio.run(serving(endpoint, settings.home(), lambda _: None))
        self._model = endpoint.model
        self._client = openai.OpenAI(api_key=endpoint.key or "none", base_url=endpoint.url, timeout=3600)
        self._messages: list[Any] = [{"role": "system", "content": SYSTEM}]

    def ask(self, text: str, is_code: bool = False, **parameters: Any) -> str:
        if self._is_local:  # Hosted models refuse these. Without the stop, a small one makes up its output.
            parameters |= {"temperature": 0, "max_tokens": 500, "stop": ["\n```\n"] if is_code else []}
        self._messages.append({"role": "user", "content": text})
        chunks = self._client.chat.completions.create(
            model=self._model, messages=self._messages, stream=True, **parameters
        )
        reply = "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)
        self._messages.append({"role": "assistant", "content": reply + "\n```" * (reply.count("```") % 2)})
        return reply


def _run(kernel: BlockingKernelClient, code: str) -> tuple[str, bool]:
    shown: list[str] = []

    def collect(message: dict[str, Any]) -> None:
        content = message["content"]
        if message["msg_type"] == "error":
            shown.append(f"{content['ename']}: {content['evalue'][:300]}")
        elif content.get("name") != "stderr":
            shown.append(content.get("text") or content.get("data", {}).get("text/plain", ""))

    try:
        reply = kernel.execute_interactive(code, timeout=TIMEOUT, output_hook=collect, allow_stdin=False)
    except TimeoutError:
        return "It took too long.", True
    return "".join(shown).strip(), reply["content"]["status"] != "ok"
