"""What a cooling asks of a neighbourhood, and the one that a user's function defines."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from skevo.annealing.discrete.chain import Chain
from skevo.annealing.discrete.screening import Screen, can_screen
from skevo.annealing.discrete.states import copy_state, has_change
from skevo.annealing.discrete.surrogate import OPTIMISM

# The most calls of `neighbors` for one evaluation. It bounds the overhead.
MOST_CALLS = 10
# Under noise, a function that returns its argument this often in a row is changing it in place.
MOST_UNCHANGED = 200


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
    """Neighbours from `neighbors(state, rng)`. Those of a sequence are screened."""

    size = 2500  # A guess: the pairs of about 70 items.
    first_acceptance = 0.035

    def __init__(
        self, chain: Chain, neighbors: Callable[..., Any], rng: np.random.Generator
    ) -> None:
        self._chain, self._neighbors, self._rng = chain, neighbors, rng
        self._screen = Screen(chain.state, rng) if can_screen(chain.state) else None
        self._unchanged = 0  # How often in a row `neighbors` has returned its argument.

    def try_neighbor(self, allowances: Iterator[float]) -> Trial:
        chain, screen, draws = self._chain, self._screen, 0
        is_screened = screen is not None and chain.energy < math.inf and screen.follow(chain.state)
        while True:
            state, allowance = self._neighbors(copy_state(chain.state), self._rng), next(allowances)
            draws += 1
            if has_change(state, chain.state):
                return self._checked(state[0], float(state[1]), allowance, draws)
            if not (is_screened and screen and (difference := screen.compare(state))):
                return self._checked(state, None, allowance, draws)
            luck = OPTIMISM * abs(self._rng.standard_normal())
            has_chance = difference.places and screen.hope(difference, luck) <= allowance
            if has_chance or draws == MOST_CALLS:
                if (energy := chain.evaluate(state)) < math.inf:
                    screen.learn(difference, energy - chain.energy)
                return Trial(state, energy, allowance, draws)

    def _checked(self, state: Any, change: float | None, allowance: float, draws: int) -> Trial:
        chain = self._chain
        if state is None:
            raise TypeError("neighbors must return the new state, or (state, change): got None.")
        energy = chain.evaluate(state) if change is None else chain.add_change(state, change)
        self._unchanged = self._unchanged + 1 if state is chain.state else 0
        is_proof = self._unchanged > (MOST_UNCHANGED if chain.is_noisy else 0)
        if is_proof and energy != chain.energy and not _is_value(state):
            raise ValueError(
                f"neighbors changed a {type(state).__name__} in place: return a changed copy."
            )
        return Trial(state, energy, allowance, draws)


def _is_value(state: Any) -> bool:
    return np.isscalar(state) or isinstance(state, tuple | frozenset)
