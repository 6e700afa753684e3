"""The shape of a basin, from second differences at its bottom."""

import numpy as np

from skevo.annealing.problem.variables import Array
from skevo.annealing.search import Search

# The step in windows: near the fourth root of the precision.
STEP = 1e-4
# The bottom is smooth if a step this many times as long shows the same curvature, to this share.
WIDER = 4
AGREEMENT = 0.3
# The differences grow with the square of the dimension.
MOST_VARIABLES = 40
# A valley whose least curvature is below this share of its greatest defeats finite differences.
FLATTEST = 1e-4
# A line is a parabola if its curvature varies by less than this share over so many points.
BEND_VARIATION = 0.5
LINE_POINTS = 7


def is_bowl(search: Search, center: Array, edge: Array) -> bool:
    """Whether the energy is nearly a parabola from `edge` to as far beyond `center`."""
    line = np.linspace(2 * center - edge, edge, LINE_POINTS)
    bends = np.diff(search.landscape(search.space.clip(line)), 2)
    return bool(np.ptp(bends) < BEND_VARIATION * bends.min())


def measure_shape(search: Search, bottom: Array) -> Array | None:
    """S such that S @ S.T inverts the Hessian. None unless the bottom is a smooth bowl."""
    space, landscape = search.space, search.landscape
    if not len(space.continuous) == space.dim <= MOST_VARIABLES:
        return None
    center = np.clip(bottom, space.lower + WIDER * STEP, space.upper - WIDER * STEP)
    level, steps = landscape.evaluate(center).energy, STEP * np.eye(space.dim)
    ahead, behind, far_ahead, far_behind = (
        landscape(center + length * steps) - level for length in (1, -1, WIDER, -WIDER)
    )
    bends = ahead + behind
    if not np.all(abs((far_ahead + far_behind) / WIDER**2 - bends) < AGREEMENT * bends):
        return None
    hessian = np.diag(bends)
    first, second = np.tril_indices(space.dim, -1)
    if len(first):
        rises = landscape(center + steps[first] + steps[second]) - level
        hessian[first, second] = rises - ahead[first] - ahead[second]
    if not np.isfinite(hessian).all():
        return None
    curvatures, directions = np.linalg.eigh(hessian)
    is_round = curvatures[0] > FLATTEST * curvatures[-1]
    return STEP * directions / np.sqrt(curvatures) if is_round else None
