"""Finding the size of variables with open bounds, where their start says nothing of it.

From a peak height of 1, data of 1e8 draw a descent towards any way to raise the curve, such as an
endless width. Beside data of 1e19, all that happens within a window is lost in rounding.
"""

import itertools

import numpy as np

from skevo.annealing.problem.landscape import Evaluation
from skevo.annealing.problem.variables import Array
from skevo.annealing.search import Search

# Each position tried is this many times further out than the last.
OUTWARD_FACTOR = 4


def find_sizes(search: Search, start: Evaluation) -> tuple[Array, Evaluation]:
    """Each variable's size at any valley beyond its window, else 0; and the lowest of those."""
    space = search.space
    sizes, lowest = np.zeros(len(space.variables.low)), start
    origin = space.decode(start.point[None])[0]
    for axis, sign in itertools.product(range(space.dim), (1, -1)):
        if (valley := _find_valley(search, start, axis, sign)) is not None:
            sizes = np.maximum(sizes, abs(space.decode(valley.point[None])[0] - origin))
            lowest = valley if valley.energy < lowest.energy else lowest
    return sizes, lowest


def _find_valley(search: Search, start: Evaluation, axis: int, sign: int) -> Evaluation | None:
    """Go out while the energy is level or falls. None unless it falls and then rises again."""
    space, lowest, distance = search.space, start, float(sign)
    while space.lower[axis] < start.point[axis] + distance < space.upper[axis]:
        point = start.point.copy()
        point[axis] += distance
        trial = search.landscape.evaluate(point)
        if search.is_worth_having(trial.energy - lowest.energy):
            return lowest if search.is_worth_having(start.energy - lowest.energy) else None
        lowest = trial if trial.energy < lowest.energy else lowest
        distance *= OUTWARD_FACTOR
    return None
