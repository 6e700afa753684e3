"""From a user's `random_state` to a seed, leaving the global generators alone."""

from numbers import Integral

import numpy as np

RandomStateLike = int | np.random.RandomState | np.random.Generator | None


def draw_seed(random_state: RandomStateLike) -> int:
    """A 63-bit seed: fixed for an integer, drawn from a generator, fresh for None."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**63 - 1, dtype=np.int64))
    is_seed = isinstance(random_state, Integral) and int(random_state) >= 0
    if not (is_seed or random_state is None or isinstance(random_state, np.random.Generator)):
        raise ValueError(
            "random_state must be None, a non-negative integer or a NumPy generator, "
            f"got {random_state!r}."
        )
    return int(np.random.default_rng(random_state).integers(2**63 - 1))
