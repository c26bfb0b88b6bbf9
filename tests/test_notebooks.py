import subprocess
import sys

import pytest

from .support.kernels import ROOT, child_environment
from .support.roles import approve, checked, planned
from .support.scripted import run, say

WORKFLOW = ROOT / "notebooks/workflow.ipynb"


@pytest.mark.parametrize("notebook", sorted({*WORKFLOW.parent.glob("*.ipynb")} - {WORKFLOW}), ids=lambda p: p.name)
def test_nbval_runs_the_notebook_although_a_step_fails_and_is_repaired(model, notebook):
    model.script(*[run("penguins['mass']"), run("result = counts = len(penguins)"), say("Done.")] * 20)
    run_with_nbval(notebook)
    assert "KeyError: 'mass'" in model.requests[1].last


def test_the_workflow_of_the_example_knows_what_was_remembered(model):
    stage = run("print(len(penguins))"), say("Counted."), approve()
    model.script(planned("Count"), approve(), *stage, checked((1, "344")), say("Done."))
    run_with_nbval(WORKFLOW)
    assert "body mass in kilograms" in model.requests[2].text


def run_with_nbval(notebook):
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-kernel-name=latest", "-p", "no:cacheprovider"]
    finished = subprocess.run([*command, notebook], env=child_environment(), capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout
