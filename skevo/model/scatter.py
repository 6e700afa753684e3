"""How measurements scatter around a fitted formula."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import t as student

from skevo.fitting.dataset import Dataset, root_mean_square
from skevo.fitting.likelihoods import StudentT
from skevo.fitting.noise import GROWING, HEAVY_TAILED, Noise
from skevo.kernels.instructions import Floats
from skevo.utils.checks import check_real


@dataclass(frozen=True)
class Scatter:
    """A new measurement is prediction + `bias` + noise of scale hypot(`level`, `share`*prediction).

    Attributes
    ----------
    freedom
        The degrees of freedom with which that scale was estimated; infinite if it was known.
    tails
        Those of the noise itself, as a Student's t; infinite for Gaussian noise.
    """

    level: float
    share: float = 0.0
    bias: float = 0.0
    freedom: float = math.inf
    tails: float = math.inf
    n_measurements: int | None = None

    @classmethod
    def of(cls, data: Dataset, noise: Noise, predictions: Floats, n_weights: int) -> "Scatter":
        n, residuals = data.n_measurements, data.y - predictions
        # A new row is taken to be as precise as the training rows are, on average.
        typical = root_mean_square(data.counts / np.sqrt(data.weights)) * math.sqrt(len(data) / n)
        if data.known_deviation:
            return cls(data.known_deviation * typical)
        freedom, bias, share, tails = n - n_weights, 0.0, 0.0, math.inf
        growth = math.sqrt(n / freedom) if freedom > 0 else math.inf
        if noise.kind == HEAVY_TAILED:
            level, tails = StudentT.best_scale(data, residuals)[0], StudentT.DF
        else:
            sizes = np.ones(len(data))
            if noise.kind == GROWING:
                sizes = np.hypot(predictions, noise.floor)
            elif not noise.likelihood.is_quadratic:  # A quantile is not in the middle of the rows.
                bias = data.mean(residuals)
            level = root_mean_square(np.sqrt(data.weights) * (residuals - bias) / sizes)
            level *= typical * math.sqrt(len(data) / n)
        level = level * growth if growth < math.inf else math.inf
        if noise.kind == GROWING and level < math.inf:
            level, share = level * noise.floor, level
        return cls(level, share, bias, max(freedom, 1), tails)

    def scale(self, predictions: Floats) -> Floats:
        return np.hypot(self.level, self.share * predictions)

    def interval(
        self, predictions: Floats, deviations: Floats, coverage: float, sigma: Floats | None
    ) -> tuple[Floats, Floats]:
        """`deviations` are the curve's own; `sigma` takes the place of the fitted noise."""
        check_real(coverage, "coverage", min_val=0, max_val=1, include_boundaries="neither")
        noise = self.scale(predictions) if sigma is None else sigma
        of_curve, of_noise = (
            student.isf((1 - coverage) / 2, freedom)
            for freedom in (self.freedom, min(self.freedom, self.tails))
        )
        half = np.hypot(of_curve * deviations, of_noise * noise)
        return predictions + self.bias - half, predictions + self.bias + half
