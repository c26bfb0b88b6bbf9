"""A kernel of the agent's own, in a child process. It is restarted if it dies or will not stop."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..agent.requests import DigestVariables, FillFields, GoBack, Permit, Query, Rewind, RunCode, Running, T
from ..domain.answering.receipt import Filled
from ..domain.cells import NotebookCell
from ..domain.execution import Digest, ExecutionResult, KernelState, Outline, Variable, variables_from_json
from ..domain.staleness import Stale
from ..domain.way_back import Undone, WayBack
from ..errors import AgentError
from . import interrupts
from .step import FOLDER_VARIABLE, PERMIT, Step

GRACE_SECONDS = 3.0
INTERRUPTS = 4
"""Within the grace period. One is lost if it comes before the step has begun."""
START_SECONDS = 60
_SERVE = '__import__("dsagent_jupyter.kernels.guest", fromlist=["_"]).serve({address!r}, {call!r})'


class _KernelLostError(Exception):
    pass


class ManagedKernel:
    def __init__(self, folder: Path, environment: dict[str, str]) -> None:
        self.folder = folder
        self._environment = environment
        self._manager: Any = None
        self._client: Any = None
        self._socket: Any = None
        self._variables: dict[str, Variable] = {}
        self._described_in = ""
        """The call whose reply last told of them."""
        self._stop: Callable[[], Any] = lambda: None
        self._request: str | None = None
        """The call that has not been answered yet."""
        self._is_running = False
        self._timeout: float | None = None
        self._time_left: float | None = None
        self._stopped_by: Any = None
        self._names: list[str] = []
        self._secrets: dict[str, str] = {}

    def start(self) -> None:
        import zmq
        from jupyter_client.kernelspec import KernelSpec
        from jupyter_client.manager import KernelManager

        class OwnPython(KernelManager):
            @property
            def kernel_spec(self) -> KernelSpec:
                # -P: a file in the working folder must not stand in for a package while the kernel starts.
                launch = ["-P", "-m", "ipykernel_launcher", "-f", "{connection_file}", "--HistoryManager.enabled=False"]
                return KernelSpec(argv=[sys.executable, *launch], language="python")

        private = tempfile.mkdtemp(prefix="dsagent")
        sockets = {"transport": "ipc", "ip": f"{private}/k"} if os.name == "posix" and len(private) < 90 else {}
        self._manager = OwnPython(connection_file=f"{private}/kernel.json", **sockets)
        quiet = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._manager.start_kernel(cwd=str(self.folder), env=self._environment | {FOLDER_VARIABLE: private}, **quiet)
        self._client = self._manager.client()
        self._client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        self._socket = zmq.Context().socket(zmq.PAIR)
        self._stop = weakref.finalize(self, _stop, self._manager, self._client, self._socket, private, os.getpid())
        self._socket.bind(f"ipc://{private}/calls" if sockets else "tcp://127.0.0.1:*")
        self._names = []
        # Only our kernel learns this call's id, so nobody else who connects can answer it.
        code = _SERVE.format(address=self._socket.last_endpoint.decode(), call=self._expect("serve", START_SECONDS))
        self._client.execute(code, silent=True, allow_stdin=False, stop_on_error=False)
        try:
            self._receive()
        except _KernelLostError:
            self.close()
            raise AgentError(f"The kernel did not start; check that `{sys.executable} -m ipykernel` runs.") from None

    def close(self) -> None:
        self._stop()
        self._manager = None

    def variable_names(self) -> list[str]:
        return self._names

    def secrets(self) -> dict[str, str]:
        return self._secrets

    def begin_turn(self, continues: bool = False) -> None:
        self._call("begin_turn", continues)

    def rewind(self, request: Rewind) -> Any:
        reply = self._call("rewind", request)
        self._names = self._call("variable_names")
        return reply and (_decoded(Undone, reply) if isinstance(request, GoBack) else _decoded(WayBack, reply))

    def query(self, request: Query) -> Any:
        reply = self._call("query", request)
        if isinstance(request, FillFields):
            return [Filled(**{**fields, "shape": tuple(fields["shape"])}) for fields in reply]
        kind = Digest if isinstance(request, DigestVariables) else Outline
        return {name: kind(**fields) for name, fields in reply.items()} if isinstance(reply, dict) else reply

    def begin_stage(self) -> None:
        self._call("begin_stage")

    def own_files(self) -> tuple[list[str], list[str]]:
        """The files that this kernel's steps made in its folder, and all that they wrote, if unchanged since."""
        made, written = self._call("own_files", str(self.folder.absolute())) if self._manager else ([], [])
        return made, written

    def stale(self, notebook: tuple[NotebookCell, ...] | None) -> list[Stale]:
        return []  # Only steps run here.

    def peek(self, name: str) -> str:
        return str(self._call("peek", name))

    def observe(self, prompt: str, budget: int) -> KernelState:
        state = self._call("observe", prompt, budget)
        told = {name: state[name] for name in ("previews", "profiles", "meant")}
        return KernelState(self._variables, labels=tuple(state["labels"]), **told)

    def run(self, request: RunCode, timeout: float | None, permit: Permit) -> Running:
        self._timeout = timeout
        self._send("run", timeout and timeout + GRACE_SECONDS, Step(request.code, *request.origin), timeout)
        while isinstance(result := self._result(), str):
            self._post((self._request, PERMIT, bool((yield from permit(result))), None))
        return result

    def _result(self) -> ExecutionResult | str:
        """A text is a risk at which the step has paused."""
        try:
            reply = self._receive()
        except _KernelLostError as loss:
            lost = tuple(self._names)
            self.close()
            self.start()
            error = f"KernelError: the kernel {loss} and was restarted."
            return ExecutionResult(error=error, stopped_by=self._stopped_by, lost=lost)
        if isinstance(reply, str):
            return reply
        result = replace(ExecutionResult.from_json(reply), variables=self._variables)
        if self._stopped_by == "timeout" and result.stopped_by:
            error = f"TimeoutError: the step was stopped after {self._timeout:g} seconds."
            return replace(result, stopped_by="timeout", error=error)
        return replace(result, stopped_by=self._stopped_by or result.stopped_by)

    def _call(self, method: str, *arguments: Any) -> Any:
        try:
            if self._request and self._is_running:  # The last turn was abandoned with its step paused at a gate.
                self._time_left = 0
                self._receive()
            self._send(method, START_SECONDS, *arguments)
            return self._receive()
        except _KernelLostError:
            self.close()
            self.start()
            self._send(method, START_SECONDS, *arguments)
            return self._receive()

    def _send(self, method: str, patience: float | None, *arguments: Any) -> None:
        if self._manager is None:
            self.start()
        self._post((self._expect(method, patience), method, arguments, self._described_in))

    def _expect(self, method: str, patience: float | None) -> str:
        self._is_running = method == "run"
        self._request, self._time_left, self._stopped_by = uuid.uuid4().hex, patience, None
        return self._request

    def _post(self, message: object) -> None:
        import zmq

        with suppress(zmq.Again):  # The kernel has died, which the wait for its reply finds.
            self._socket.send(pickle.dumps(message), zmq.NOBLOCK)

    def _receive(self) -> Any:
        """The reply, or the text of a question. Past the time left we interrupt, and after that give up."""
        interrupts_sent = 0
        while True:
            started = time.monotonic()
            try:
                with interrupts.allowed():
                    has_reply = self._socket.poll(20)
                # A call that was interrupted may still be answered, and that reply is not this call's.
                if has_reply and (reply := json.loads(self._socket.recv()))["call"] == self._request:
                    break
            except KeyboardInterrupt:
                if not self._is_running:
                    raise  # A short call of ours is left to finish.
                interrupts.state.stop_requested = False
                self._stopped_by, self._time_left = "user", 0
            if self._client.shell_channel.msg_ready() and self._client.get_shell_msg()["content"]["status"] != "ok":
                raise _KernelLostError("could not be set up")
            if not self._manager.is_alive():
                raise _KernelLostError("died, perhaps for lack of memory,")
            if self._time_left is not None:
                self._time_left -= time.monotonic() - started
                if self._time_left <= 0:
                    if interrupts_sent == INTERRUPTS:
                        raise _KernelLostError("could not be interrupted")
                    self._manager.interrupt_kernel()
                    interrupts_sent, self._time_left = interrupts_sent + 1, GRACE_SECONDS / INTERRUPTS
                    self._stopped_by = self._stopped_by or "timeout"
        # By value, since a restarted kernel no longer knows those that the conversation holds.
        self._secrets |= {f"SECRET_{hash(value)}": value for value in reply.get("secrets", {}).values()}
        if "risk" in reply:
            return str(reply["risk"])
        self._request = None
        if "fault" in reply:
            raise _KernelLostError(f"broke down ({reply['fault']})")
        if "variables" in reply:
            news = variables_from_json({name: fields for name, fields in reply["variables"].items() if fields})
            variables = {name: news.get(name) or self._variables[name] for name in reply["variables"]}
            self._variables, self._names, self._described_in = variables, list(variables), reply["call"]
        return reply["result"]


def _decoded(kind: type[T], fields: Any) -> T:
    from pydantic import TypeAdapter

    return TypeAdapter(kind).validate_python(fields)


def _stop(manager: Any, client: Any, socket: Any, private: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked child must not end its parent's kernel.
        client.stop_channels()
        socket.context.destroy(linger=0)
        manager.shutdown_wait_time = 2  # Enough to flush files that a step left open.
        manager.shutdown_kernel()
        shutil.rmtree(private, ignore_errors=True)
