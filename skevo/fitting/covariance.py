"""The covariance of fitted weights, under any loss.

For squared error it is `curve_fit`'s. Other losses are M-estimators, whose covariance is the
sandwich A^-1 B A^-1 of the loss's curvature A and the variance B of its slope. Both depend on how
large each row's noise is, which a few dozen rows cannot tell one by one. So the noise is taken to
have one shape, and a size that may follow the row's weight and its prediction. An exponential
family has the inverse of Fisher's information, times its dispersion.
"""

import math
from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm

from skevo.fitting.dataset import Dataset, root_mean_square
from skevo.fitting.families import Bernoulli, Family, Unlinked
from skevo.fitting.last_fit import factorize_all, inverse_factor, kink_smoothing
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.reweighting import row_scales, working_rows
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Program

SIZE_ROWS = 2048  # that choose among the sizes of the noise
GROWTHS = np.geomspace(1e-2, 1e2, 20)  # of the noise, from the least prediction to the largest
ON_THE_CURVE = 0.01  # of the median residual
LEAST_BEYOND = 0.25  # rows expected beyond the curve, among those that are to pin it down
NORMAL_QUANTILE = 1.96


def covariance_factor(program: Program, data: Dataset, likelihood: Likelihood) -> Floats:
    """F such that F @ F.T is the weights' covariance; infinite if the rows cannot tell."""
    n, k = data.n_measurements, len(program.roles)
    unknown = np.full((k, k), np.inf)
    has_known_noise = data.known_deviation or isinstance(likelihood, Bernoulli)
    if not k or (n <= k and not has_known_noise):
        return unknown
    predictions = program.evaluate(data.columns)
    residuals = data.y - predictions
    if isinstance(likelihood, Family):
        scale, residuals = working_rows(data, likelihood, predictions)
        factor = inverse_factor(factorize_all(program, data.X, scale, residuals))
        factor *= math.sqrt(pearson_dispersion(data, likelihood, predictions, k) / data.precision)
    # A fit that is exact on most rows has no noise whose shape could matter.
    elif likelihood.is_quadratic or not _usual(residuals, k) > 0:
        scale = row_scales(data, likelihood, residuals)
        factor = inverse_factor(factorize_all(program, data.X, scale, residuals))
        factor *= data.known_deviation or root_mean_square(scale * residuals) * math.sqrt(
            len(data) / (n - k)
        )
    else:
        factor = _sandwich(program, data, likelihood, predictions) * math.sqrt(n / (n - k))
    return factor if np.isfinite(factor).all() else unknown


def pearson_dispersion(data: Dataset, family: Family, values: Floats, n_weights: int) -> float:
    """The squared Pearson residuals, averaged by the say that their rows have in a fit.

    If the scatter of counts grows faster than their mean, a plain average would understate it.
    """
    if isinstance(family, Bernoulli):
        return 1.0
    scale, residuals = working_rows(data, family, values)
    squares, n = data.precision * (scale * residuals) ** 2 / data.counts, data.n_measurements
    if n <= n_weights:
        return math.inf
    # The information about the logarithm of the mean, whichever scale the formula is on.
    say = (scale * values) ** 2 if isinstance(family, Unlinked) else scale**2
    return max(float(say @ squares / say.sum()) * n / (n - n_weights), family.least_dispersion)


def _usual(residuals: Floats, n_weights: int) -> float:
    """The median size, without as many of the smallest as the weights could make zero."""
    sizes = np.sort(np.abs(residuals))
    return float(np.median(sizes[min(n_weights, len(sizes) - 1) :]))


def _sandwich(
    program: Program, data: Dataset, likelihood: Likelihood, predictions: Floats
) -> Floats:
    residuals, k = data.y - predictions, len(program.roles)
    # A kinked loss puts a row on the curve for each weight, and those say nothing of the noise.
    nearest = np.argsort(np.abs(residuals))[:k]
    is_free = np.ones(len(data), bool)
    is_free[nearest] = np.abs(residuals[nearest]) > ON_THE_CURVE * _usual(residuals, k)

    sizes = _noise_sizes(data, predictions, is_free & (residuals != 0))
    sizes *= _usual(residuals / sizes, k)
    standard, smoothing = residuals / sizes, kink_smoothing(likelihood, residuals)

    def loss_slope(at: Floats) -> Floats:
        return at * likelihood.root_weights(data.y, at, smoothing) ** 2

    usual_slopes = (loss_slope(sizes) - loss_slope(-sizes)) / 2

    def slope(at: Floats) -> Floats:
        """In terms of the row's own size, in which it is alike on all rows."""
        return np.nan_to_num(loss_slope(at * sizes) / usual_slopes)

    counts = data.counts * is_free
    below = (counts @ (standard < 0) + 0.5) / (counts.sum() + 1)
    curvature = _mean_curvature(slope, standard, counts, below)
    # Rows on the curve might as well have been on either side of it.
    squares = np.mean([slope(standard + side * ON_THE_CURVE) ** 2 for side in (-1, 1)], axis=0)
    spread = np.sqrt(np.average(squares, weights=data.counts)) / curvature
    # Where one row in a hundred is beyond the curve, a few quiet rows cannot pin it down.
    n_beyond = min(below, 1 - below) * counts.sum()
    quietest = np.quantile(sizes, min(LEAST_BEYOND / n_beyond, 0.5))
    weights = data.root_weights**2
    bread, meat = (
        factorize_all(program, data.X, scale, residuals)
        for scale in (
            np.sqrt(weights * usual_slopes / np.maximum(sizes, quietest)),
            weights * usual_slopes / np.sqrt(data.counts),
        )
    )
    inverse = inverse_factor(bread)
    return inverse @ (spread * (meat.triangle * meat.lengths) @ inverse).T


def _noise_sizes(data: Dataset, predictions: Floats, is_telling: NDArray[np.bool_]) -> Floats:
    """Up to a factor, by BIC: even or as the weights say, times a trend with the prediction.

    The trend is none, or linear in the deviation, or linear in the variance as for counts.
    """
    rows = np.flatnonzero(is_telling)[:SIZE_ROWS]
    if len(rows) < 2:
        return np.ones(len(data))
    logarithms = np.log(np.abs(data.y - predictions)[rows])
    places = (predictions - predictions.min()) / (np.ptp(predictions) or 1.0)
    shapes: list[tuple[float, int]] = [(1.0, 1), *product(GROWTHS.tolist(), (1, 2))]
    bases = np.ones(len(data)), np.sqrt(data.counts) / data.root_weights

    def trend(shape: tuple[float, int], at: Floats) -> Floats:
        growth, power = shape
        return (1 + (growth**power - 1) * at) ** (1 / power)

    trends = np.log([trend(shape, places[rows]) for shape in shapes])
    costs = len(rows) * np.log([np.var(logarithms - np.log(b[rows]) - trends, 1) for b in bases])
    costs[:, 1:] += math.log(len(rows))
    base, shape = divmod(int(costs.argmin()), len(shapes))
    return bases[base] * trend(shapes[shape], places)


def _mean_curvature(
    slope: Callable[[Floats], Floats], standard: Floats, counts: Floats, below: float
) -> float:
    """A kink has no curvature but on average, so difference over a kernel density's bandwidth.

    In a tail, where the density changes fast, Hall and Sheather's for that quantile is narrower.
    """
    n, z = counts.sum(), norm.ppf(below)
    share = 2 * np.cbrt(1.5 * (NORMAL_QUANTILE * norm.pdf(z)) ** 2 / (2 * z**2 + 1) / n)
    nearest, near = np.quantile(np.abs(standard[counts > 0]), [0, min(share, 1)])
    width = max(min(near, n**-0.2), 2 * nearest, ON_THE_CURVE)
    rise = np.average(slope(standard + width) - slope(standard - width), weights=counts)
    return float(rise / (2 * width)) if rise > 0 else math.nan
