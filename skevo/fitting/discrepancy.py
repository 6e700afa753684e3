"""Tiny errors that vary smoothly over the rows, as those of a numerical derivative do.

They are not independent draws of noise, so a longer formula that follows them has not been
confirmed once a row. Below a relative error of 1%, such a fit gains evidence only as if there were
a few rows.
"""

import math
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from skevo.fitting.dataset import Dataset, Indexes
from skevo.kernels.instructions import Floats

TINY_MISFIT = 1e-4
INDEPENDENT_ROWS = 20
# Under noise, half of the residuals have their nearest neighbour's sign, give or take 0.6/sqrt(n).
SMOOTH_SHARE, SMOOTH_EXCESS = 0.8, 4.0


class Discrepancy:
    """Takes back the evidence that smooth, tiny residuals gave a formula."""

    def __init__(self, data: Dataset) -> None:
        self.data = data

    def cost(self, residuals: Floats, misfit: float) -> float:
        n_dependent = self.data.n_measurements - INDEPENDENT_ROWS
        if misfit >= TINY_MISFIT or n_dependent <= 0 or len(self.data) < 2:
            return 0.0
        signs = np.sign(residuals)
        least = min(SMOOTH_SHARE, 0.5 + SMOOTH_EXCESS / math.sqrt(len(signs)))
        is_smooth = np.mean(signs * signs[self._neighbours] > 0) > least
        return n_dependent * math.log(TINY_MISFIT / misfit) / 2 if is_smooth else 0.0

    @cached_property
    def _neighbours(self) -> Indexes:
        X = self.data.X - self.data.X.min(axis=0)
        X = X / np.where(X.any(axis=0), X.max(axis=0), 1)
        nearest = KDTree(X).query(X, 2)[1]
        is_self = nearest[:, 0] == np.arange(len(X))  # A replicate may come first.
        return np.where(is_self, nearest[:, 1], nearest[:, 0])
