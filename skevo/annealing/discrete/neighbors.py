"""What a cooling asks of a neighbourhood, and the one that a user's function defines."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from skevo.annealing.discrete.chain import Chain
from skevo.annealing.discrete.states import copy_state, has_change


class Trial(NamedTuple):
    """An evaluated neighbour, and how many were drawn to find one worth evaluating."""

    state: Any
    energy: float
    allowance: float
    draws: float


class Neighborhood(Protocol):
    """A source of neighbours for a chain's present state."""

    size: int  # About how many neighbours a state has.
    first_acceptance: float  # The share of them to accept uphill as a cooling begins.

    def try_neighbor(self, allowances: Iterator[float]) -> Trial:
        """Each neighbour drawn takes an allowance: how much worse it may be, and be accepted."""


class UserNeighborhood:
    """Neighbours from `neighbors(state, rng)`."""

    size = 2500  # A guess: the pairs of about 70 items.
    first_acceptance = 0.035

    def __init__(
        self, chain: Chain, neighbors: Callable[..., Any], rng: np.random.Generator
    ) -> None:
        self._chain, self._neighbors, self._rng = chain, neighbors, rng

    def try_neighbor(self, allowances: Iterator[float]) -> Trial:
        chain = self._chain
        state = self._neighbors(copy_state(chain.state), self._rng)
        if has_change(state, chain.state):
            state, change = state
            energy = chain.add_change(state, float(change))
        elif state is None:
            raise TypeError("neighbors must return the new state, or (state, change): got None.")
        else:
            energy = chain.evaluate(state)
        if state is chain.state and energy != chain.energy and not _is_value(state):
            raise ValueError(
                f"neighbors changed a {type(state).__name__} in place: return a changed copy."
            )
        return Trial(state, energy, next(allowances), 1)


def _is_value(state: Any) -> bool:
    return np.isscalar(state) or isinstance(state, tuple | frozenset)
