"""Predicting a user's moves on a sequence, from the items that they changed.

As for orderings, one surrogate learns what it costs for two items to be adjacent and another for
an item to hold a place. Moves that change about as many places share an arm.
"""

from collections import defaultdict
from itertools import compress, count
from operator import add, ne
from typing import Any, NamedTuple

import numpy as np

from skevo.annealing.discrete.moves import Exchanges
from skevo.annealing.discrete.surrogate import Surrogate

# Comparing longer states costs more than it spares, and their pairs seldom come twice.
MOST_ITEMS = 500
ITEM_TYPES = (int, str, np.integer, np.bool_)
# A move is described by at most this many pairs. More say nothing about any one of them.
MOST_EXCHANGES = 4
# Codes are drawn below this, so that no two sums of two are likely to be equal.
CODE_RANGE = 2**60


class Difference(NamedTuple):
    """How a neighbour differs from the present state."""

    arm: int
    items: list[Any]
    places: list[int]


def can_screen(state: Any) -> bool:
    """Whether `state` is a flat sequence of whole numbers or strings."""
    return (
        _is_flat(state)
        and len(state) <= MOST_ITEMS
        and all(isinstance(item, ITEM_TYPES) for item in state)
    )


def _is_flat(state: Any) -> bool:
    return type(state) in (list, tuple, str) or (type(state) is np.ndarray and state.ndim == 1)


def _listed(state: Any) -> list[Any]:
    return state.tolist() if type(state) is np.ndarray else list(state)


class Screen:
    """What has been learnt of the moves from states like `start`."""

    def __init__(self, start: Any, rng: np.random.Generator) -> None:
        arms = len(start).bit_length() + 1
        self._by_adjacency, self._by_place = Surrogate(arms), Surrogate(arms)
        self._codes: dict[Any, int] = defaultdict(lambda: int(rng.integers(CODE_RANGE)))
        self._state, self._length = None, len(start)
        self._items: list[Any] = []
        self._pairs: set[int] | None = None

    def follow(self, state: Any) -> bool:
        """Make `state` the present one. False if it is unlike the start."""
        if state is not self._state:
            self._state, self._pairs = state, None
            self._items = _listed(state) if self._has_form(state) else []
        return bool(self._items)

    def compare(self, neighbor: Any) -> Difference | None:
        """None if `neighbor` is unlike the start."""
        if not self._has_form(neighbor):
            return None
        items = _listed(neighbor)
        places = list(compress(count(), map(ne, items, self._items)))
        return Difference(len(places).bit_length(), items, places)

    def hope(self, difference: Difference, luck: float) -> float:
        """The change, if it turns out `luck` deviations better than predicted."""
        arm = difference.arm
        if self._by_adjacency.errors[arm] < self._by_place.errors[arm]:
            return self._by_adjacency.hope(arm, self._adjacencies(difference), luck)
        return self._by_place.hope(arm, self._placements(difference), luck)

    def learn(self, difference: Difference, change: float) -> None:
        self._by_adjacency.learn(difference.arm, self._adjacencies(difference), change)
        self._by_place.learn(difference.arm, self._placements(difference), change)

    def _has_form(self, state: Any) -> bool:
        return _is_flat(state) and len(state) == self._length

    def _placements(self, difference: Difference) -> Exchanges:
        codes, (_, new, places), old = self._codes, difference, self._items
        if len(places) > MOST_EXCHANGES:
            return ()
        return [(codes[new[place]] + place, codes[old[place]] + place) for place in places]

    def _adjacencies(self, difference: Difference) -> Exchanges:
        if self._pairs is None:
            self._pairs = self._ring(self._items)
        new = self._ring(difference.items)
        made, broken = new - self._pairs, self._pairs - new
        return list(zip(made, broken, strict=False)) if len(made) <= MOST_EXCHANGES else ()

    def _ring(self, items: list[Any]) -> set[int]:
        codes = list(map(self._codes.__getitem__, items))
        return set(map(add, codes, codes[1:] + codes[:1]))
