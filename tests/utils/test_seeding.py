import pickle

import numpy as np
import pytest

from skevo.utils.seeding import draw_seed


@pytest.mark.parametrize("source", [int, np.int64, np.random.RandomState, np.random.default_rng])
def test_the_same_state_gives_the_same_seed(source):
    assert draw_seed(source(1)) == draw_seed(source(1)) != draw_seed(source(2))


def test_no_state_gives_fresh_seeds_and_leaves_the_global_generator_alone():
    before = pickle.dumps(np.random.get_bit_generator())
    assert draw_seed(None) != draw_seed(None)
    assert pickle.dumps(np.random.get_bit_generator()) == before


@pytest.mark.parametrize("state", [-1, 0.5, "0"])
def test_anything_else_is_refused(state):
    with pytest.raises(ValueError, match="random_state"):
        draw_seed(state)
