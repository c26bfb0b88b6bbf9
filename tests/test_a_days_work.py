import os

import pytest

from .support.screen import Screen
from .support.wander import SETUP, Wanderer

ALIASING = (9, 75, 150, 175, 182)
"""Seeds on which an equal copy stands in for a shared object."""


@pytest.fixture
def kernel(reused_kernel):
    return reused_kernel


@pytest.mark.parametrize("seed", sorted({*range(int(os.environ.get("WANDER_SEEDS", "3"))), *ALIASING}))
def test_the_kernel_equals_a_fresh_run_or_the_cells_that_differ_are_reported(kernel, model, seed):
    notebook = Screen(kernel, *SETUP)
    assert notebook.run_all()
    Wanderer(notebook, model, seed).wander(40)


@pytest.mark.parametrize("seed", range(int(os.environ.get("WANDER_SEEDS", "2"))))
def test_that_holds_when_the_agent_probes_and_edits_cells_too(kernel, model, seed):
    notebook = Screen(kernel, *SETUP)
    assert notebook.run_all()
    wanderer = Wanderer(notebook, model, seed)
    wanderer.wander(40, [wanderer.editing_turn] * 6 + [wanderer.probing_turn] * 2)
