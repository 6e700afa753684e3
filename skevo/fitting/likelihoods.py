"""Losses. Each is minimised as least squares with row weights that follow the residuals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skevo.kernels.instructions import Floats
from skevo.utils.checks import check_real

HUBER_THRESHOLD = 1.345  # robust deviations; 95% as efficient as least squares on Gaussian noise
DEVIATION_PER_MEDIAN = 1.4826  # for Gaussian noise
TINY = 1e-300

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


class Loss:
    """Squared error, and the interface of every loss."""

    is_quadratic = True  # Then the row weights do not depend on the residuals.
    degree = 2.0  # how the loss grows with the residual
    expects_outliers = False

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

    def adapted(self, residuals: Floats) -> "Loss":
        """This loss, tuned to the residuals of the best formula known."""
        return self


class RelativeError(Loss):
    def per_row(self, y: Floats, predictions: Floats) -> Floats:
        return (1 - predictions / y) ** 2

    def root_weights(self, y: Floats, residuals: Floats, smoothing: float) -> Floats:
        return 1 / np.abs(y)


@dataclass
class SlopedError(Loss):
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

    def adapted(self, residuals: Floats) -> Loss:
        if not self.expects_outliers:
            return self
        threshold = max(HUBER_THRESHOLD * robust_deviation(residuals), TINY)
        return SlopedError(threshold=threshold, expects_outliers=True)


class UserLoss(Loss):
    is_quadratic = False
    LEAST_RESIDUAL = 1e-6  # of y; the difference over a smaller one would be lost in rounding
    DIFFERENCE_STEP = 1e-4  # as a share of the residual

    def __init__(self, function: LossFunction, y: Floats) -> None:
        self.function = function
        # Towards and past the mean, by steps too short to leave the range of y far behind.
        steps = 0.05 * (np.mean(y) - y)
        with np.errstate(all="ignore"):
            near, far, back = (self.excess(y, y + share * steps) for share in (1, 2, -1))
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
        return self.per_row(y, predictions) - np.nan_to_num(self.per_row(y, y), posinf=0, neginf=0)

    def root_weights(self, y: Floats, residuals: Floats, smoothing: float) -> Floats:
        size = np.abs(residuals)
        least = self.LEAST_RESIDUAL * np.abs(y).max() + TINY
        smoothed = np.copysign(np.maximum(size, smoothing * size.mean() + least), residuals)
        step = np.maximum(self.DIFFERENCE_STEP * np.abs(smoothed), least / 2)
        rise = self.per_row(y, y - smoothed - step) - self.per_row(y, y - smoothed + step)
        weights = rise / (4 * step * smoothed)
        return np.sqrt(np.where((weights > 0) & (weights < np.inf), weights, 0.0))


def robust_deviation(residuals: Floats) -> float:
    return DEVIATION_PER_MEDIAN * float(np.median(np.abs(residuals)))


_NAMED = {
    "squared_error": Loss(),
    "relative": RelativeError(),
    "absolute_error": SlopedError(),
    "huber": SlopedError(expects_outliers=True),
}

LossLike = str | Quantile | LossFunction


def resolve_loss(loss: LossLike, y: Floats) -> Loss:
    if isinstance(loss, Quantile):
        return SlopedError(loss.q, 1 - loss.q)
    if callable(loss):
        return UserLoss(loss, y)
    if not isinstance(loss, str) or loss not in _NAMED:
        raise ValueError(
            f"loss must be one of {', '.join(_NAMED)}, a Quantile or a function, got {loss!r}."
        )
    if loss == "relative" and not y.all():
        raise ValueError('loss="relative" divides by y, which holds a zero.')
    return _NAMED[loss].adapted(y - np.median(y))
