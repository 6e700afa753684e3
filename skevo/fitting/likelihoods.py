"""Likelihoods, each given by its loss: minus twice its logarithm, up to a factor and an offset.

Each is minimised as least squares, with row weights that follow the residuals. Their square is the
loss's gradient over the residual, and stands in for its curvature.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import t as student

from skevo.fitting.dataset import Dataset, root_mean_square
from skevo.kernels.instructions import Floats
from skevo.utils.checks import check_real

HUBER_THRESHOLD = 1.345  # robust deviations; 95% as efficient as least squares on Gaussian noise
DEVIATION_PER_MEDIAN = 1.4826  # for Gaussian noise
TINY = 1e-300
LEAST_SCALE = 1e-13  # of the largest y: below it lies rounding

LossFunction = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True)
class Quantile:
    """The pinball loss, for a formula that the share `q` of the rows lie below.

    Parameters
    ----------
    q : float
        Strictly between 0 and 1.
    """

    q: float

    def __post_init__(self) -> None:
        check_real(self.q, "q", min_val=0, max_val=1, include_boundaries="neither")


class Likelihood:
    """The Gaussian, with loss (y - prediction)**2, and the interface of every likelihood."""

    is_quadratic = True  # Then the row weights do not depend on the residuals.
    degree = 2.0  # how the loss grows with the residual
    expects_outliers = False
    least_dispersion = 0.0  # Classes and counts scatter even around the true formula.

    @property
    def inverse_link(self) -> Callable[[Floats], Floats] | None:
        """From a formula's values to its predictions; None if those are the same."""
        return None

    def per_row(self, y: Floats, predictions: Floats) -> Floats:
        return (y - predictions) ** 2

    def excess(self, y: Floats, predictions: Floats) -> Floats:
        """The loss above that of a perfect prediction."""
        return self.per_row(y, predictions)

    def root_weights(self, y: Floats, residuals: Floats, smoothing: float) -> Floats:
        """Roots of the weights with which squared error has this loss's slope at `residuals`.

        A residual counts as at least `smoothing` times the mean one, which keeps weights finite.
        """
        return np.ones(len(y))

    def adapted(self, residuals: Floats) -> "Likelihood":
        """This loss, tuned to the residuals of the best formula known."""
        return self

    def best_constant(self, data: Dataset) -> float:
        """The weighted mean: the best constant for most losses, and a fair one for the others."""
        scale = data.root_weights
        if self.is_quadratic:
            scale = scale * self.root_weights(data.y, data.y, 1.0)
        shares = (scale / scale.max()) ** 2
        return float(data.y[0] + shares @ (data.y - data.y[0]) / shares.sum())  # exact if constant

    def spread(self, data: Dataset) -> float:
        """The root of the best constant's mean loss, or some other size if that is zero."""
        middle = np.full(len(data), self.best_constant(data))
        shares = data.root_weights / math.sqrt(data.weights.sum())
        if not self.is_quadratic:
            return (float(shares**2 @ self.excess(data.y, middle)) or 1.0) ** (1 / self.degree)
        scale = shares * self.root_weights(data.y, middle, 1.0) * math.sqrt(len(data))
        return (
            root_mean_square(scale * (data.y - middle)) or root_mean_square(scale * data.y) or 1.0
        )

    def profiled(self, data: Dataset, residuals: Floats) -> float | None:
        """The variance of a Gaussian that fits as well, unless the mean loss alone tells it."""
        return None


@dataclass
class StudentT(Likelihood):
    """Heavy tails: (df + 1)*s**2*log(1 + r**2/(df*s**2)), for a residual r and a scale s."""

    scale: float
    is_quadratic = False
    DF = 4.0  # the usual choice for robust regression
    N_ITERATIONS = 30  # at most, for the scale

    def per_row(self, y: Floats, predictions: Floats) -> Floats:
        squares = ((y - predictions) / self.scale) ** 2
        return (self.DF + 1) * self.scale**2 * np.log1p(squares / self.DF)

    def root_weights(self, y: Floats, residuals: Floats, smoothing: float) -> Floats:
        return np.sqrt((self.DF + 1) / (self.DF + (residuals / self.scale) ** 2))

    def spread(self, data: Dataset) -> float:
        return Likelihood().spread(data)  # so that misfits mean the same under either noise

    def profiled(self, data: Dataset, residuals: Floats) -> float | None:
        scale, standard = self.best_scale(data, residuals)
        tails = np.average(np.log1p(standard**2 / self.DF), weights=data.counts)
        return scale**2 * math.exp((self.DF + 1) * tails - _STUDENT_HEIGHT)

    @classmethod
    def best_scale(cls, data: Dataset, residuals: Floats) -> tuple[float, Floats]:
        """The scale of greatest likelihood, by expectation-maximisation, and residuals over it."""
        precisions = data.weights / data.counts
        residuals = residuals * np.sqrt(precisions / np.average(precisions, weights=data.counts))
        least = LEAST_SCALE * np.abs(data.y).max() + TINY
        scale, shares = robust_deviation(residuals) + least, data.counts / data.n_measurements
        for _ in range(cls.N_ITERATIONS):
            squares = (residuals / scale) ** 2
            growth = math.sqrt(shares @ ((cls.DF + 1) * squares / (cls.DF + squares)))
            scale = max(scale * growth, least)
            if abs(growth - 1) < 1e-3:
                break
        return scale, residuals / scale


# Twice the logarithm of its peak, over that of a Gaussian whose rows all lie one deviation out.
_STUDENT_HEIGHT = 2 * float(student.logpdf(0, StudentT.DF)) + math.log(2 * math.pi * math.e)


class RelativeError(Likelihood):
    """(1 - prediction/y)**2"""

    def per_row(self, y: Floats, predictions: Floats) -> Floats:
        return (1 - predictions / y) ** 2

    def root_weights(self, y: Floats, residuals: Floats, smoothing: float) -> Floats:
        return 1 / np.abs(y)


@dataclass
class SlopedError(Likelihood):
    """Linear in the residual, with a slope for each side, and rounded within `threshold`."""

    above: float = 1.0
    below: float = 1.0
    threshold: float = TINY
    expects_outliers: bool = False
    is_quadratic = False
    degree = 1.0

    def per_row(self, y: Floats, predictions: Floats) -> Floats:
        residuals = y - predictions
        size = np.abs(residuals)
        if self.expects_outliers:
            rounded = np.minimum(size, self.threshold)
            return size - rounded + rounded * (rounded / (2 * self.threshold))
        return size * self._slopes(residuals)

    def root_weights(self, y: Floats, residuals: Floats, smoothing: float) -> Floats:
        size = np.abs(residuals)
        size = np.maximum(size, max(self.threshold, smoothing * size.sum() / len(y)))
        return np.sqrt(0.5 * self._slopes(residuals) / size)

    def _slopes(self, residuals: Floats) -> Floats | float:
        if self.above == self.below:
            return self.above
        return np.where(residuals > 0, self.above, self.below)

    def adapted(self, residuals: Floats) -> Likelihood:
        if not self.expects_outliers:
            return self
        threshold = max(HUBER_THRESHOLD * robust_deviation(residuals), TINY)
        return SlopedError(threshold=threshold, expects_outliers=True)


class UserLoss(Likelihood):
    """A function of (y_true, y_pred), whose gradient is taken by differences.

    Its terms may cancel, as those of a Poisson loss on large counts do. So residuals below the
    share `resolution` of y, whose loss would be mostly rounding, get theirs by extrapolation.
    """

    is_quadratic = False
    RESOLUTIONS = tuple(np.geomspace(1e-12, 1e-4, 9).tolist())
    RESOLVED_CHANGE = 1e-3  # of a residual
    PROBED_ROWS = 512
    DIFFERENCE_STEP = 1e-4  # as a share of the residual

    def __init__(self, function: LossFunction, y: Floats) -> None:
        self.function = function
        with np.errstate(all="ignore"):
            self.resolution = self._resolution(y[: self.PROBED_ROWS])
            # Towards and past the mean, by steps too short to leave the range of y far behind.
            steps = self._resolved(y, 0.05 * (np.mean(y) - y))
            near, far, back = (self._rise(y, y + share * steps) for share in (1, 2, -1))
            slack = 1e-9 * (np.abs(self.per_row(y, y)) + np.abs(far))
            if np.any(near < -slack) or np.any(back < -slack):
                raise ValueError(
                    "loss must be smallest where y_pred equals y_true. If it has a limited "
                    "domain, let it return infinity for predictions outside it."
                )
            growth = np.log2(np.nansum(far) / np.nansum(near))
        self.degree = float(np.clip(np.round(growth), 1, 4)) if np.isfinite(growth) else 1.0

    def per_row(self, y: Floats, predictions: Floats) -> Floats:
        losses = np.asarray(self.function(y.copy(), predictions.copy()), np.float64)
        if losses.shape != y.shape:
            raise ValueError(
                f"loss must return one value a row, shape {y.shape}, but gave {losses.shape}."
            )
        return losses

    def excess(self, y: Floats, predictions: Floats) -> Floats:
        errors = predictions - y
        resolved = self._resolved(y, errors)
        is_small = resolved != errors
        rise = self._rise(y, np.where(is_small, y + resolved, predictions))
        rise[is_small] *= (errors[is_small] / resolved[is_small]) ** self.degree
        return np.maximum(rise, 0)

    def _rise(self, y: Floats, predictions: Floats) -> Floats:
        return self.per_row(y, predictions) - np.nan_to_num(self.per_row(y, y), posinf=0, neginf=0)

    def _resolved(self, y: Floats, errors: Floats) -> Floats:
        return np.copysign(np.maximum(np.abs(errors), self.resolution * np.abs(y)), errors)

    def _resolution(self, y: Floats) -> float:
        """The least relative error at which the loss never falls if the error grows a little."""
        for share in self.RESOLUTIONS:
            near = self.per_row(y, y + share * y)
            far = self.per_row(y, y + share * y * (1 + self.RESOLVED_CHANGE))
            if not np.any((far <= near) & (y != 0)):
                break
        return share

    def root_weights(self, y: Floats, residuals: Floats, smoothing: float) -> Floats:
        size = np.abs(residuals)
        least = self.resolution * np.abs(y).max() + TINY
        smoothed = np.copysign(np.maximum(size, smoothing * size.mean() + least), residuals)
        step = np.maximum(self.DIFFERENCE_STEP * np.abs(smoothed), least / 2)
        rise = self.per_row(y, y - smoothed - step) - self.per_row(y, y - smoothed + step)
        weights = rise / (4 * step * smoothed)
        return np.sqrt(np.where((weights > 0) & (weights < np.inf), weights, 0.0))


def robust_deviation(residuals: Floats) -> float:
    return DEVIATION_PER_MEDIAN * float(np.median(np.abs(residuals)))


_NAMED = {
    "auto": Likelihood(),  # where a search starts; the evidence may then choose another
    "squared_error": Likelihood(),
    "relative": RelativeError(),
    "absolute_error": SlopedError(),
    "huber": SlopedError(expects_outliers=True),
}

LossLike = str | Quantile | LossFunction


def resolve_loss(loss: LossLike, y: Floats) -> Likelihood:
    if isinstance(loss, Quantile):
        return SlopedError(loss.q, 1 - loss.q)
    if callable(loss):
        return UserLoss(loss, y)
    if not isinstance(loss, str) or loss not in _NAMED:
        raise ValueError(
            f"loss must be one of {', '.join(_NAMED)}, poisson, gamma, a Quantile or a function, "
            f"got {loss!r}."
        )
    if loss == "relative" and not y.all():
        raise ValueError('loss="relative" divides by y, which holds a zero.')
    return _NAMED[loss].adapted(y - np.median(y))
