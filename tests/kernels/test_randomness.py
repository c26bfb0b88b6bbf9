import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dsagent_jupyter.kernels.state.snapshots import NumpyRandomness

DRAWS = {
    "none": lambda: None,
    "normal": np.random.normal,
    "uniform": np.random.random,
    "seed": lambda: np.random.seed(1),
}


def state():
    _, words, *rest = np.random.get_state()
    return words.tobytes(), rest


@given(st.lists(st.tuples(st.sampled_from(list(DRAWS)), st.booleans()), max_size=12))
def test_every_draw_from_numpys_global_generator_is_noticed_and_can_be_taken_back(steps):
    np.random.seed(0)
    for draw, fails in steps:
        before, saved = state(), NumpyRandomness(np.random)
        DRAWS[draw]()
        assert saved.is_current() == (state() == before)
        if fails:
            saved.restore()
            assert state() == before
