import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

from ..support.kernels import child_environment
from ..support.scripted import failure, run, say


@pytest.fixture
def jupyter(model, tmp_path):
    def dsagent(*arguments):
        command = [Path(sys.executable).with_name("jupyter"), "dsagent", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=child_environment(), stdin=subprocess.DEVNULL, capture_output=True, text=True
        )

    return dsagent


def test_run(jupyter, model, tmp_path):
    (tmp_path / "a.csv").write_text("a\n40\n2\n")
    model.script(run("sum(map(int, open('data/a.csv').readlines()[1:]))"), say("It is 42."), failure(401, "no"))
    done = jupyter("run", "Add up.", "--data", "a.csv", "--output", "out/sum.ipynb")
    assert (done.returncode, done.stdout) == (0, "It is 42.\n") and ">>> sum(" in done.stderr
    notebook = nbclient.execute(
        nbformat.read(tmp_path / "out/sum.ipynb", 4), cwd=tmp_path / "out", kernel_name="latest"
    )
    assert notebook.cells[2].outputs[0].data["text/plain"] == "42"

    nbformat.write(nbformat.v4.new_notebook(), tmp_path / "mine.ipynb")
    for arguments, problem in {
        (): "wants a key",
        ("--data", "nope"): "no file",
        ("--output", "mine.ipynb"): "not ours",
    }.items():
        failed = jupyter("run", "Add up.", *arguments)
        assert (
            (failed.returncode, failed.stdout) == (1, "")
            and problem in failed.stderr
            and "Traceback" not in failed.stderr
        )


def test_doctor(jupyter, model):
    model.script(say("OK"), failure(404, "no such model"))
    well, ill = jupyter("doctor"), jupyter("doctor")
    assert well.returncode == 0 and "ok      Lab extension: 0.1.0" in well.stdout
    assert ill.returncode == 1 and "PROBLEM Model" in ill.stdout
