import os

import pytest

from .support.screen import Screen
from .support.wander import SETUP, Wanderer


@pytest.mark.parametrize("seed", range(int(os.environ.get("WANDER_SEEDS", "6"))))
def test_the_kernel_equals_a_fresh_run_or_the_cells_that_differ_are_reported(kernel, model, seed):
    notebook = Screen(kernel, *SETUP)
    assert notebook.run_all()
    Wanderer(notebook, model, seed).wander(40)
