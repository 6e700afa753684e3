"""Reading and copying discrete states."""

from numbers import Real
from typing import Any

import numpy as np

CONTAINERS = frozenset({list, tuple, dict, set, bytearray, np.ndarray})


def read_state(x0: Any, neighbors: Any) -> Any:
    if x0 is None:
        raise ValueError("Give x0: discrete annealing needs a state to start from.")
    if callable(neighbors):
        return copy_state(x0)
    items = np.array(x0)
    if items.ndim != 1 or not len(items):
        raise ValueError(
            "With neighbors='permutation', x0 must be a flat, non-empty sequence of the items "
            f"to order, such as range(n): got shape {items.shape}."
        )
    if items.dtype.kind in "US" and not all(isinstance(item, str | bytes) for item in x0):
        return np.array(x0, dtype=object)  # NumPy would turn the numbers among them into text.
    return items


def copy_state(state: Any) -> Any:
    """A copy of the built-in containers and arrays, at any depth, that shares other objects.

    Those may be large, or be known by their identity.
    """
    kind = type(state)
    if kind not in CONTAINERS:
        return state
    if kind is dict and not CONTAINERS.isdisjoint(map(type, state.values())):
        return {key: copy_state(value) for key, value in state.items()}
    if kind in (list, tuple) and not CONTAINERS.isdisjoint(map(type, state)):
        return kind(map(copy_state, state))
    return state if kind is tuple else state.copy()


def has_change(returned: Any, state: Any) -> bool:
    """Whether `neighbors` returned (state, change), and not a state that is itself a pair."""
    if not (type(returned) is tuple and len(returned) == 2 and isinstance(returned[1], Real)):
        return False
    return _depth(returned[0]) == _depth(state)


def _depth(state: Any) -> int:
    if not isinstance(state, tuple):
        return 0
    return 1 + _depth(state[0]) if state else 1
