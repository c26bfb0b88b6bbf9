"""Real kernels, of both ipykernel generations."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from jupyter_client import KernelManager

ROOT = Path(__file__).parents[2]
PYTHONS = {"latest": Path(sys.executable), "ipykernel6": ROOT / ".venvs/ipykernel6/bin/python"}


def install_kernelspecs(data_dir):
    for name, python in PYTHONS.items():
        assert python.exists(), "scripts/test creates this environment"
        folder = Path(data_dir, "kernels", name)
        folder.mkdir(parents=True, exist_ok=True)
        argv = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        (folder / "kernel.json").write_text(json.dumps({"argv": argv, "display_name": name, "language": "python"}))


def child_environment(**changes):
    # Under this variable ipykernel stops capturing file descriptors.
    return {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"} | changes


@dataclass
class Cell:
    reply: dict
    outputs: list

    @property
    def ok(self):
        return self.reply["status"] == "ok"

    @property
    def text(self):
        return "\n".join(
            output.get("text") or output.get("data", {}).get("text/plain") or "\n".join(output.get("traceback", []))
            for output in self.outputs
        )

    def of_type(self, kind):
        return [output for output in self.outputs if output["output_type"] == kind]


class Kernel:
    def __init__(self, name, folder):
        self.manager = KernelManager(kernel_name=name)
        self.manager.start_kernel(cwd=str(folder), env=child_environment())
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(60)

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def run(self, code, answers=None, cell_id=None):
        """With `answers`, somebody is at the keyboard and types them in turn."""
        return self.finish(self.start(code, answers is not None, cell_id), answers or ())

    def start(self, code, attended=False, cell_id=None, metadata=None):
        content = {"code": code, "silent": False, "store_history": True, "allow_stdin": attended}
        content["stop_on_error"] = False
        message = self.client.session.msg(
            "execute_request", content, metadata={"cellId": cell_id} if cell_id else metadata or {}
        )
        self.client.shell_channel.send(message)
        return message["header"]["msg_id"]

    def finish(self, request, answers=(), patience=30):
        answers, outputs, displays = list(answers), [], {}
        self.prompts = []
        while True:
            if self.client.stdin_channel.msg_ready():
                self.prompts.append(self.client.get_stdin_msg()["content"])
                self.client.input(answers.pop(0))
            if not self.client.iopub_channel.socket.poll(20):
                continue
            message = self.client.get_iopub_msg()
            kind, content = message["msg_type"], message["content"]
            if message["parent_header"].get("msg_id") != request:
                continue
            display_id = content.get("transient", {}).get("display_id")
            if kind in ("stream", "display_data", "execute_result", "error"):
                outputs.append(displays.setdefault(display_id or object(), {"output_type": kind, **content}))
            elif kind == "update_display_data":
                displays[display_id]["data"] = content["data"]
            elif kind == "clear_output":
                outputs.clear()
            elif content.get("execution_state") == "idle":
                while (reply := self.client.get_shell_msg(timeout=patience))["parent_header"]["msg_id"] != request:
                    pass
                return Cell(reply["content"], outputs)

    def complete(self, code):
        reply = self.client.complete(code, reply=True, timeout=30)["content"]
        return [code[: reply["cursor_start"]] + match for match in reply["matches"]]
