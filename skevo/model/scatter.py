"""How measurements scatter around a fitted formula."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import gamma, nbinom
from scipy.stats import t as student

from skevo.fitting.covariance import pearson_dispersion
from skevo.fitting.dataset import Dataset, root_mean_square
from skevo.fitting.families import Positive
from skevo.fitting.likelihoods import StudentT
from skevo.fitting.noise import GROWING, HEAVY_TAILED, Noise
from skevo.kernels.instructions import Floats
from skevo.utils.checks import check_real

NEARLY_POISSON = 1 + 1e-6  # a variance over its mean; the negative binomial needs more than 1


@dataclass(frozen=True)
class Scatter:
    """A new measurement is prediction + `bias` + noise of scale hypot(`level`, `share`*prediction).

    Attributes
    ----------
    freedom
        The degrees of freedom with which that scale was estimated; infinite if it was known.
    tails
        Those of the noise itself, as a Student's t; infinite for Gaussian noise.
    power
        If it is not zero, measurements are positive, with the variance level**2*prediction**power.
    are_counts
        Whether they are also whole numbers.
    """

    level: float
    share: float = 0.0
    bias: float = 0.0
    freedom: float = math.inf
    tails: float = math.inf
    n_measurements: int | None = None
    power: float = 0.0
    are_counts: bool = False

    @classmethod
    def of(cls, data: Dataset, noise: Noise, predictions: Floats, n_weights: int) -> "Scatter":
        n, residuals = data.n_measurements, data.y - predictions
        # A new row is taken to be as precise as the training rows are, on average.
        typical = root_mean_square(data.counts / np.sqrt(data.weights)) * math.sqrt(len(data) / n)
        if data.known_deviation:
            return cls(data.known_deviation * typical)
        if isinstance(family := noise.likelihood, Positive):
            # The predictions hold any offsets.
            dispersion = pearson_dispersion(
                replace(data, offsets=None), family, family.link(predictions), n_weights
            )
            return cls(
                math.sqrt(dispersion),
                freedom=max(n - n_weights, 1),
                power=family.power,
                are_counts=family.least_dispersion > 0,
            )
        freedom, bias, share, tails = n - n_weights, 0.0, 0.0, math.inf
        growth = math.sqrt(n / freedom) if freedom > 0 else math.inf
        if noise.kind == HEAVY_TAILED:
            level, tails = StudentT.best_scale(data, residuals)[0], StudentT.DF
        else:
            sizes = np.ones(len(data))
            if noise.kind == GROWING:
                sizes = np.hypot(predictions, noise.floor)
                sizes = np.where(sizes, sizes, np.abs(data.y))  # A relative loss has no floor.
            elif not noise.likelihood.is_quadratic:  # A quantile is not in the middle of the rows.
                bias = data.mean(residuals)
            level = root_mean_square(np.sqrt(data.weights) * (residuals - bias) / sizes)
            level *= typical * math.sqrt(len(data) / n)
        level = level * growth if growth < math.inf else math.inf
        if noise.kind == GROWING and level < math.inf:
            level, share = level * noise.floor, level
        return cls(level, share, bias, max(freedom, 1), tails)

    def scale(self, predictions: Floats) -> Floats:
        if self.power:
            return self.level * predictions ** (self.power / 2)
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
        if self.power and sigma is None:
            return self._skewed_interval(predictions, deviations, coverage)
        return predictions + self.bias - half, predictions + self.bias + half

    def _skewed_interval(
        self, means: Floats, deviations: Floats, coverage: float
    ) -> tuple[Floats, Floats]:
        """From the negative binomial or the gamma distribution with this mean and variance."""
        ratios = (self.scale(means) ** 2 + deviations**2) / means
        if self.are_counts:
            ratios = np.maximum(ratios, NEARLY_POISSON)
            low, high = nbinom.interval(coverage, means / (ratios - 1), 1 / ratios)
        else:
            low, high = gamma.interval(coverage, means / ratios, scale=ratios)
        is_open, is_exact = np.isinf(ratios), (ratios == 0) | (means == 0)
        return np.select([is_exact, is_open], [means, 0], low), np.select(
            [is_exact, is_open], [means, np.inf], high
        )
