"""Runs inside a managed kernel: the same LiveKernel as in a notebook, called through silent cells."""

import base64
import json
import os
import pickle
import signal
import sys
from functools import cache
from typing import Any

from IPython.core.getipython import get_ipython

from ..domain.plain import plain
from . import interrupts, jupyter_private
from .live import LiveKernel
from .outputs import LARGEST_SHOWN
from .step import PERMITTED


def serve() -> None:
    shell: Any = get_ipython()
    # Pickle one way only: the host is trusted here, but what comes back has been within a step's reach.
    method, arguments = pickle.loads(base64.b64decode(jupyter_private.current_request(shell)["metadata"]["call"]))
    kernel = _kernel()
    with interrupts.deferred():
        if method == "run":
            message = jupyter_private.unheard_message(shell)
            step, timeout = arguments
            result: Any = kernel.execute(step, timeout, _ask_host, message)
        else:
            result = getattr(kernel, method)(*arguments)
    reply = {"result": plain(result), "secrets": kernel.secrets()}
    shell.payload_manager.write_payload({"source": "dsagent", "json": json.dumps(reply)})


def _ask_host(risk: str) -> bool:
    with interrupts.allowed():
        return jupyter_private.ask_on_stdin(get_ipython(), risk) == PERMITTED


@cache
def _kernel() -> LiveKernel:
    _die_with_host()
    jupyter_private.ignore_stray_interrupts(get_ipython())
    return LiveKernel(get_ipython(), LARGEST_SHOWN)  # Our notebook file is the only place where it shows.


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
