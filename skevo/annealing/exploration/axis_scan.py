"""Global searches along the axes, which settle whatever is separable in a problem.

A scan of one axis splits the gaps where the least curvature would hide a new best (the STEP rule
of Langerman, Seront and Bersini), and tries the vertex of a parabola through each promising dip.
"""

import numpy as np

from skevo.annealing.problem.landscape import Evaluation, measure_along_axes
from skevo.annealing.problem.variables import Array
from skevo.annealing.search import Search

# Evenly spread draws that open the scan of an axis.
OPENING_DRAWS = 12
# Gaps split and dips tried in each later round: few, so that each round learns from the last.
GAPS_PER_ROUND = 5
DIPS_PER_ROUND = 3
# A scan looks for gains of at least this share of the axis's range; descents find the rest.
LEAST_GAIN = 1e-5
# Draws along each axis for its overall trend: two more than a parabola needs.
TREND_DRAWS = 5


def follow_trend(search: Search) -> Evaluation:
    """The bottom of the bowl that fits a wide sample, which ripples cannot hide."""
    space, landscape = search.space, search.landscape
    base, jitter = space.sample(search.rng, 1)[0], search.rng.random(space.dim)
    first, offsets = space.window + jitter / TREND_DRAWS, np.arange(TREND_DRAWS) / TREND_DRAWS
    axes = np.arange(space.dim).repeat(TREND_DRAWS)
    energies = measure_along_axes(landscape, base, axes, (first[:, None] + offsets).ravel())
    energies = energies.reshape(space.dim, TREND_DRAWS)
    curvature, slope, _ = np.linalg.pinv(np.vander(offsets, 3)) @ energies.T
    vertex = -slope / (2 * curvature)
    is_bowl = (curvature > 0) & np.isfinite(vertex)
    bottom = np.where(is_bowl, vertex, offsets[energies.argmin(axis=1)])
    return landscape.evaluate(space.clip(np.clip(first + bottom, space.window, space.window + 1)))


def scan_axes(search: Search, current: Evaluation, rounds: int) -> Evaluation:
    """Move each coordinate in turn to the best position found along its axis."""
    for axis in search.rng.permutation(search.space.dim):
        current = _scan_axis(search, current, axis, rounds)
        search.accept(current.energy)
        search.end_iteration()
    return current


def _scan_axis(search: Search, current: Evaluation, axis: int, rounds: int) -> Evaluation:
    space = search.space
    positions, energies = current.point[[axis]], np.array([current.energy])
    trials = space.window[axis] + (np.arange(OPENING_DRAWS) + search.rng.random()) / OPENING_DRAWS
    for _ in range(rounds):
        if grain := space.grain[axis]:
            trials = np.setdiff1d(np.rint(trials / grain), np.rint(positions / grain)) * grain
        if not len(trials):
            break
        batch = current.point[None].repeat(len(trials), axis=0)
        batch[:, axis] = trials
        found = search.landscape(batch)
        if (lowest := found.min()) < current.energy:
            current = Evaluation(batch[found.argmin()], float(lowest))
        positions, energies = np.concatenate([positions, trials]), np.concatenate([energies, found])
        order = positions.argsort()
        positions, energies = positions[order], energies[order]
        trials = _next_trials(positions, energies - current.energy)
    return current


def _next_trials(positions: Array, heights: Array) -> Array:
    """Where to look next, given sorted positions and their heights above the best."""
    highest = heights.max(where=np.isfinite(heights), initial=0)
    if not highest:
        return positions[:0]
    heights = np.minimum(heights / highest, 1) + LEAST_GAIN
    widths = positions[1:] - positions[:-1]

    roots = np.sqrt(heights)
    gaps = ((roots[1:] + roots[:-1]) / widths).argsort()[:GAPS_PER_ROUND]
    middles = positions[gaps] + widths[gaps] / 2

    slopes = (heights[1:] - heights[:-1]) / widths
    dips = ((slopes[:-1] < 0) & (slopes[1:] > 0)).nonzero()[0]
    curvature = (slopes[dips + 1] - slopes[dips]) / (widths[dips] + widths[dips + 1])
    shift = -(slopes[dips] / curvature + widths[dips]) / 2
    gain = curvature * shift**2
    chosen = (heights[dips + 1] - gain).argsort()[:DIPS_PER_ROUND]
    vertices = (positions[dips + 1] + shift)[chosen[gain[chosen] > LEAST_GAIN]]
    return np.concatenate([middles, vertices])
