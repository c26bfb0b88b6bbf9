"""What the speed benchmarks share."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.support.kernels import Kernel, install_kernelspecs
from tests.support.scripted import ScriptedModel


def milliseconds(kernel: Kernel, statement: str) -> float:
    timed = f"import time as _t; _start = _t.perf_counter()\n{statement}\n_took = _t.perf_counter() - _start"
    cell = kernel.run(timed, answers=[])
    assert cell.ok, cell.text
    return float(kernel.run("_took * 1000").text)


@contextmanager
def isolated() -> Iterator[tuple[Path, ScriptedModel]]:
    """An empty folder for all that kernels read and write, and a scripted model."""
    model = ScriptedModel()
    model.checks_history = False  # That would be timed too.
    with tempfile.TemporaryDirectory() as name:
        os.environ.update(DSAGENT_MODEL="scripted", DSAGENT_BASE_URL=model.url, DSAGENT_HOME=f"{name}/home")
        os.environ.update(JUPYTER_DATA_DIR=name, JUPYTER_CONFIG_DIR=name, IPYTHONDIR=name)
        install_kernelspecs(name)
        yield Path(name), model


def report(budgets: dict[str, bool]) -> int:
    for line, kept in budgets.items():
        print("ok    " if kept else "MISSED", line)
    return 0 if all(budgets.values()) else 1
