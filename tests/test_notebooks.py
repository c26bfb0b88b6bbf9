import subprocess
import sys

import pytest

from .support.kernels import ROOT, child_environment
from .support.scripted import run, say


@pytest.mark.parametrize("notebook", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.name)
def test_nbval_runs_the_notebook_although_a_step_fails_and_is_repaired(model, notebook):
    model.script(*[run("penguins['mass']"), run("result = counts = len(penguins)"), say("Done.")] * 20)
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-kernel-name=latest", "-p", "no:cacheprovider"]
    finished = subprocess.run([*command, notebook], env=child_environment(), capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout
    assert "KeyError: 'mass'" in model.requests[1].last
