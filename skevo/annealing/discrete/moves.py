"""The moves on an ordering, and the pairs that each makes and breaks.

A move acts on the stretch of `order` from place `first` to place `last`. An insertion takes the
item at one end of it to the other. Items are the numbers below n, and a pair is one number.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

KINDS = REVERSAL, SWAP, FORWARD_INSERTION, BACKWARD_INSERTION = range(4)

# Each pair that a move makes, with one that it breaks.
Exchanges = Sequence[tuple[int, int]]


def moved(order: NDArray[np.intp], kind: int, first: int, last: int) -> NDArray[np.intp]:
    new = order.copy()
    if kind == REVERSAL:
        new[first : last + 1] = order[first : last + 1][::-1]
    elif kind == SWAP:
        new[first], new[last] = order[last], order[first]
    elif kind == FORWARD_INSERTION:
        new[first:last], new[last] = order[first + 1 : last + 1], order[first]
    else:
        new[first + 1 : last + 1], new[first] = order[first:last], order[last]
    return new


def adjacencies(codes: list[int], kind: int, first: int, last: int) -> Exchanges:
    """Pairs of items side by side, in a ring. `codes` is the ordering, as `pair_codes` of items."""
    before, a, b, after = codes[first - 1], codes[first], codes[last], codes[last + 1 - len(codes)]
    if kind == REVERSAL:
        return (before + b, before + a), (a + after, b + after)
    second, penult = codes[first + 1], codes[last - 1]
    if kind == FORWARD_INSERTION:
        return (before + second, before + a), (a + b, a + second), (a + after, b + after)
    if kind == BACKWARD_INSERTION:
        return (before + b, before + a), (a + b, penult + b), (penult + after, b + after)
    ends = (before + b, before + a), (a + after, b + after)
    return *ends, (b + second, a + second), (penult + a, penult + b)


def placements(codes: list[int], kind: int, first: int, last: int) -> Exchanges:
    """Pairs of an item and its place, at the ends of the stretch.

    Only a swap leaves the items between where they were, so each kind has pairs of its own.
    """
    n = len(codes)
    a, b = (codes[first] * 4 + kind) * n, (codes[last] * 4 + kind) * n
    if kind == FORWARD_INSERTION:
        return ((a + last, a + first),)
    if kind == BACKWARD_INSERTION:
        return ((b + first, b + last),)
    return (a + last, a + first), (b + first, b + last)


def pair_codes(n: int) -> NDArray[np.int64]:
    """A code for each item, such that the sum of two names their pair, in either order.

    The sum of two items and the sum of their squares fix them both.
    """
    items = np.arange(n, dtype=np.int64)
    return items * items * 2 * n + items
