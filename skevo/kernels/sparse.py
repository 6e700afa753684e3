"""Sparse regression: take many columns greedily, then drop the least useful one by one.

Adding the best column again and again is easily misled, since a wrong one often fits best alone.
But once the true columns are all in, the false ones cost nothing to drop.
"""

import math

import numpy as np

from skevo.kernels.instructions import Floats, Integers, plain_int
from skevo.kernels.linear_algebra import REORDERED_SUMS, dot, invert, subtract
from skevo.utils.compiling import kernel

NOVELTY = 1e-22  # A column with a smaller squared share outside the taken ones is not taken.
EXACT = 1e-27


@kernel(fastmath=REORDERED_SUMS)
def select(columns: Floats, preference: Floats, taken: Integers, misfits: Floats) -> int:
    """Fill `taken` so that its first k entries are the best k found, with misfit `misfits[k]`.

    `columns` holds unit vectors as rows, the target last, and is overwritten. Returns how many
    were taken.
    """
    target, most = len(columns) - 1, len(taken)
    # Column j of `shares` holds row j's coordinates along the directions taken so far.
    shares, size = np.zeros((most, target + 1)), plain_int(0)
    while size < most and dot(columns, target, target) > EXACT:
        best, best_gain = plain_int(-1), 0.0
        for j in range(target):
            novelty = dot(columns, j, j)
            gain = dot(columns, j, target) ** 2 * preference[j] / novelty
            if novelty > NOVELTY and gain > best_gain:
                best, best_gain = j, gain
        if best < 0:
            break
        length = math.sqrt(dot(columns, best, best))
        for j in range(target + 1):
            shares[size, j] = dot(columns, j, best) / length
            if j != best:
                subtract(columns, j, shares[size, j] / length, best)
        subtract(columns, best, 1.0, best)
        taken[size] = best
        size += 1

    # With the covariance as F @ F.T, dropping a column projects its row of F out of the others.
    triangle, factor = np.zeros((size, size)), np.zeros((size + 1, size))
    for j in range(size):
        factor[size, j] = shares[j, target]
        for i in range(j + 1):
            triangle[i, j] = shares[i, taken[j]]
    invert(triangle, 0.0, factor)
    misfits[size] = max(dot(columns, target, target), EXACT)
    for kept in range(size, 0, -1):
        worst, least, rise = plain_int(0), math.inf, 0.0
        for i in range(kept):
            cost = dot(factor, i, size) ** 2 / dot(factor, i, i)
            if cost * preference[taken[i]] < least:
                worst, least, rise = i, cost * preference[taken[i]], cost
        misfits[kept - 1] = misfits[kept] + rise
        for i in range(kept):
            if i != worst:
                subtract(factor, i, dot(factor, i, worst) / dot(factor, worst, worst), worst)
        taken[worst], taken[kept - 1] = taken[kept - 1], taken[worst]
        for j in range(size):
            factor[worst, j] = factor[kept - 1, j]
    return size
