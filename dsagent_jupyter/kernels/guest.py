"""Runs inside a managed kernel: the same LiveKernel as in a notebook, called over a socket of its own.

A request for a cell would cost more than most steps, as it passes three threads and is compiled.
"""

import builtins
import getpass
import json
import os
import pickle
import signal
import sys
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import zmq
from IPython.core.getipython import get_ipython
from zmq.eventloop.zmqstream import ZMQStream

from ..domain.execution import ExecutionResult, KernelState, Variable
from ..domain.plain import plain
from . import interrupts, jupyter_private
from .jupyter_private.flushes import without_idle_flushes
from .jupyter_private.shell import patched
from .live import LiveKernel
from .outputs import LARGEST_SHOWN
from .step import PERMIT, Step


def serve(address: str, first_call: str) -> None:
    """Returns at once. Calls are then served from the kernel's own event loop."""
    _die_with_host()
    _Guest(get_ipython(), address).reply(first_call, result=None)


class _Guest:
    def __init__(self, shell: Any, address: str) -> None:
        self._shell = shell
        self._kernel = LiveKernel(shell, LARGEST_SHOWN)  # Our notebook file is the only place where it shows.
        self._prompts = builtins.input, getpass.getpass
        """Those of this cell, which say that nobody can answer."""
        self._told: dict[str, dict[str, Variable]] = {}
        """The variables as last described, under the id of that call."""
        self._socket: Any = zmq.Context().socket(zmq.PAIR)  # Not the shared context, which a step may end.
        self._socket.linger = 0
        self._socket.connect(address)
        ZMQStream(self._socket).on_recv(self._serve)
        self._lasting = ExitStack()
        self._lasting.enter_context(without_idle_flushes())
        for publisher in (shell.display_pub, shell.displayhook):
            if hasattr(publisher, "register_hook"):
                publisher.register_hook(lambda _: None)  # Nobody listens, and a step's result holds its outputs.

    def reply(self, call: str, **content: Any) -> None:
        self._socket.send(json.dumps({"call": call, "secrets": self._kernel.secrets(), **content}).encode())

    def _serve(self, frames: list[Any]) -> None:
        # Pickle one way only: the host is trusted here, but what comes back has been within a step's reach.
        call, method, arguments, last_heard = pickle.loads(frames[0])
        if method == PERMIT:
            return  # The step that asked has been interrupted since.
        try:
            with interrupts.deferred():
                result = self._run(call, *arguments) if method == "run" else getattr(self._kernel, method)(*arguments)
            self.reply(call, **self._encoded(result, call, last_heard))
        except BaseException as error:
            self._socket.send(json.dumps({"call": call, "fault": f"{type(error).__name__}: {error}"}).encode())

    def _encoded(self, result: Any, call: str, last_heard: str) -> dict[str, Any]:
        """A variable that the host has been told of as it is goes as None, since there may be thousands."""
        if not isinstance(result, ExecutionResult | KernelState):
            return {"result": plain(result)}
        told = self._told.get(last_heard, {})
        self._told = {call: result.variables}
        news = {
            name: None if (old := told.get(name)) is variable or old == variable else plain(variable)
            for name, variable in result.variables.items()
        }
        return {"result": plain(replace(result, variables={})), "variables": news}

    def _run(self, call: str, step: Step, timeout: float | None) -> ExecutionResult:
        shell = self._shell
        with patched(builtins, "input", self._prompts[0]), patched(getpass, "getpass", self._prompts[1]):
            result = self._kernel.execute(
                step, timeout, partial(self._ask_host, call), jupyter_private.unheard_message(shell)
            )
        shell.payload_manager.clear_payload()
        shell.kernel.eventloop = None  # That of a window, after `%gui`, would listen only for cells.
        return result

    def _ask_host(self, call: str, risk: str) -> bool:
        self.reply(call, risk=risk)
        with interrupts.allowed():
            while not self._socket.poll(100):  # On Windows only a wait with a limit can be interrupted.
                pass
        return bool(pickle.loads(self._socket.recv()) == (call, PERMIT, True, None))


def _die_with_host() -> None:
    """Our stdin is a pipe from the host. When it closes, Linux kills our process group, busy or not.

    Elsewhere ipykernel's own watch on its parent does it, once the running code lets go of the GIL.
    """
    if sys.platform == "linux":
        import fcntl

        pipe = os.dup(0)
        fcntl.fcntl(pipe, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
