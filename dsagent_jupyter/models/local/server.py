"""The process that serves one local model on loopback, and exits when nobody uses it.

It reports to the kernel that started it in JSON lines on stdout. It holds a lock while it lives,
so that other kernels can tell a live address from one that a dead server left behind.
"""

import json
import os
import secrets
import sys
import time
from pathlib import Path
from typing import Any, TextIO

import xllamacpp
from filelock import FileLock

from ...private_files import write_private
from . import HOSTED, WINDOW, Hosted, ServerFiles
from .weights import gguf_file

BUSY_CPU_SHARE = 0.05


def main(source: str, stem: str, idle_seconds: str) -> None:
    files = ServerFiles(Path(stem))
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as starter:
        os.dup2(2, 1)  # Native code prints too; that belongs in the log.
        try:
            path = gguf_file(source, lambda text, share: _report(starter, text=text, share=share))
        except Exception as error:
            _report(starter, error=_why_no_weights(source, error))
            raise
        _report(starter, text="Starting the local model")
        key = secrets.token_urlsafe(32)
        parameters = _parameters(path, key)
        if source in HOSTED:
            _tune_for_code_on_a_cpu(parameters, HOSTED[source])
        server = xllamacpp.Server(parameters)
        alive = FileLock(files.alive)
        alive.acquire()
        address = {"url": f"{server.listening_address}/v1", "key": key, "pid": os.getpid()}
        write_private(files.address, json.dumps(address))
    _wait_until_idle(files.address, float(idle_seconds))
    files.address.unlink(missing_ok=True)
    os._exit(0)  # The native server's threads would hold up a normal exit.


def _report(starter: TextIO, **fields: Any) -> None:
    print(json.dumps(fields), file=starter, flush=True)


def _why_no_weights(source: str, error: Exception) -> str:
    cause = (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
    return f"Could not get {source} ({cause}); check its name, your connection and free disk space, then ask again."


def _parameters(path: Path, key: str) -> Any:
    parameters = xllamacpp.CommonParams()
    parameters.model.path = str(path)
    parameters.hostnames = ["127.0.0.1"]
    parameters.port = 0
    parameters.api_keys = [key]
    parameters.ui = False
    parameters.endpoint_slots = False
    parameters.n_ctx = WINDOW
    parameters.n_parallel = 1
    if hasattr(os, "sched_getaffinity") and (cores := len(os.sched_getaffinity(0))) < (os.cpu_count() or 0):
        # It would start a thread for each of the machine's cores, and they would wait for each other.
        parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = cores
    parameters.cache_ram_mib = 1024
    return parameters


def _tune_for_code_on_a_cpu(parameters: Any, hosted: Hosted) -> None:
    native = xllamacpp.xllamacpp
    parameters.flash_attn_type = native.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED  # Slower on a CPU.
    # Code repeats the names in its prompt, and at 8 bits checking three tokens costs little more than writing one.
    if hosted.quantisation == "Q8_0":
        parameters.speculative.types = [native.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
        parameters.speculative.ngram_simple.size_n = 2
        parameters.speculative.ngram_simple.size_m = 3


def _wait_until_idle(address: Path, idle_seconds: float) -> None:
    """Kernels touch the address file before a request; CPU use shows that a long one is still running."""
    pause = min(5.0, idle_seconds / 4)
    last_busy = time.time()
    while True:
        cpu_before = time.process_time()
        time.sleep(pause)
        if time.process_time() - cpu_before > pause * BUSY_CPU_SHARE:
            last_busy = time.time()
        try:
            last_asked = address.stat().st_mtime
        except FileNotFoundError:
            return
        if time.time() - max(last_busy, last_asked) > idle_seconds:
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
