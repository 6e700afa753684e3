"""Exponential families with a link, as in generalised linear models (McCullagh and Nelder, 1989).

The formula gives the link of the mean: the log odds, or the logarithm. It is fitted by Fisher
scoring, each step of which is least squares on working residuals, so its outermost coefficients
are still solved for exactly. With a deviance D and a dispersion phi, the likelihood is
exp(-D/(2*phi)).
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit

from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import TINY, Likelihood
from skevo.kernels.instructions import Floats

# A row that a formula all but rules out has no curvature, and would ask for an endless step.
LARGEST_RESIDUAL = 20.0
LEAST_DEVIANCE = 1e-26  # per row; below it lies rounding
PRIOR_SCALE = 5.0  # of log odds; Gelman et al. (2008) take odds beyond 150 to 1 to be rare


class Family(Likelihood, ABC):
    """`values` are on the link's scale. `per_row` alone takes means, as for every likelihood."""

    is_quadratic = False
    name: str

    @property
    def inverse_link(self) -> Callable[[Floats], Floats]:
        return self.mean

    @abstractmethod
    def mean(self, values: Floats) -> Floats:
        """The inverse of the link."""

    @abstractmethod
    def link(self, means: Floats) -> Floats:
        """The values that give these means."""

    @abstractmethod
    def loss(self, y: Floats, values: Floats) -> Floats:
        """What users see as each row's loss."""

    @abstractmethod
    def derivatives(self, y: Floats, values: Floats) -> tuple[Floats, Floats]:
        """The log likelihood's slope, and Fisher's information, at a dispersion of 1."""

    @abstractmethod
    def first_means(self, y: Floats, average: float) -> Floats:
        """Means near y, from which scoring can start for any formula."""

    @abstractmethod
    def log_misfit(self, deviance: float) -> float:
        """Minus twice the log likelihood of a row. Its slope is 1 over the dispersion."""

    def dispersion_at(self, log_misfit: float) -> float:
        """That of a formula with this `log_misfit`."""
        return max(math.exp(log_misfit), self.least_dispersion)

    def per_row(self, y: Floats, predictions: Floats) -> Floats:
        return self.loss(y, self.link(predictions))

    def excess(self, y: Floats, predictions: Floats) -> Floats:
        """The deviance, at values on the link's scale."""
        return self.loss(y, predictions)

    def working(self, y: Floats, values: Floats) -> tuple[Floats, Floats]:
        """The roots of the working weights, and the working residuals."""
        slopes, information = self.derivatives(y, values)
        weights = np.maximum(information, np.abs(slopes) / LARGEST_RESIDUAL + TINY)
        return np.sqrt(weights), slopes / weights

    def best_constant(self, data: Dataset) -> float:
        average = np.array([data.mean(data.y)])
        start = float(self.link(average)[0])
        if not math.isfinite(start):  # A sample may hold only zeros.
            return float(self.link(self.first_means(average, 0.5))[0])
        if (offsets := data.offsets) is None:
            return start
        start -= data.mean(offsets)
        return float(
            minimize_scalar(
                lambda value: data.mean(self.excess(data.y, value + offsets)), (start - 1, start)
            ).x
        )


@dataclass(frozen=True)
class Bernoulli(Family):
    """Yes or no, with the log odds v. The loss is the log loss, and the dispersion is 1.

    Separable classes would drive v to infinity. So the deviance also holds log(1 + (v/s)**2), once
    for all `n_measurements` together: a prior with so heavy a tail that it favours no shape.
    """

    n_measurements: float
    name = "binomial"
    least_dispersion = 1.0

    def mean(self, values: Floats) -> Floats:
        return expit(values)

    def link(self, means: Floats) -> Floats:
        return logit(means)

    def per_row(self, y: Floats, predictions: Floats) -> Floats:
        return -np.log(np.where(y > 0, predictions, 1 - predictions))

    def loss(self, y: Floats, values: Floats) -> Floats:
        return np.log1p(np.exp(-np.abs(values))) + (np.maximum(values, 0) - y * values)

    def excess(self, y: Floats, predictions: Floats) -> Floats:
        return 2 * self.loss(y, predictions) + self.penalty(predictions)

    def penalty(self, values: Floats) -> Floats:
        return np.log1p((values / PRIOR_SCALE) ** 2) / self.n_measurements

    def shrinkage(self, values: Floats) -> Floats:
        """The weight with which a square has the slope of the `penalty`."""
        return (1 / self.n_measurements) / (PRIOR_SCALE**2 + values * values)

    def derivatives(self, y: Floats, values: Floats) -> tuple[Floats, Floats]:
        means, shrinkage = 0.5 + 0.5 * np.tanh(0.5 * values), self.shrinkage(values)
        return y - means - shrinkage * values, means * (1 - means) + shrinkage

    @staticmethod
    def case_control(data: Dataset, n_rows: int) -> Dataset:
        """The leading rows of each class, in numbers as even as can be.

        A rare class's rows tell the most. Sampling by class only shifts the log odds (Prentice and
        Pyke, 1979), and the offsets take that up.
        """
        rare, common = sorted((np.flatnonzero(data.y == label) for label in (0, 1)), key=len)
        if len(data) <= n_rows or not len(rare):
            return data[:n_rows]
        n_rare = min(len(rare), n_rows // 2)
        sample = data[np.sort(np.r_[rare[:n_rare], common[: n_rows - n_rare]])]
        shift = math.log(n_rare / len(rare) * len(common) / (n_rows - n_rare))
        offsets = np.full(n_rows, shift if data.y[rare[0]] else -shift)
        return replace(
            sample, offsets=offsets if sample.offsets is None else offsets + sample.offsets
        )

    def first_means(self, y: Floats, average: float) -> Floats:
        return (y + average + 0.5) / 3

    def dispersion_at(self, log_misfit: float) -> float:
        return 1.0

    def log_misfit(self, deviance: float) -> float:
        return deviance


@dataclass(frozen=True)
class Positive(Family):
    """A positive mean, whose dispersion is estimated: the mean deviance, plus `surplus`.

    The deviance alone understates the scatter of sparse counts, and of the large means that have
    most say in a fit. The surplus makes up for that, and is measured around the best formula known.
    """

    least_dispersion: float = 0.0
    surplus: float = 0.0
    power = 1.0  # The variance is the dispersion times this power of the mean.

    def mean(self, values: Floats) -> Floats:
        return np.exp(values)

    def link(self, means: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(means)

    def dispersion(self, deviance: float) -> float:
        return max(deviance + self.surplus, self.least_dispersion, LEAST_DEVIANCE)

    def log_misfit(self, deviance: float) -> float:
        dispersion = self.dispersion(deviance)
        shortfall = min(deviance + self.surplus - self.least_dispersion, 0)
        return math.log(dispersion) + shortfall / dispersion


class Poisson(Positive):
    """Counts with the mean m = exp(v), and the deviance 2*(y*log(y/m) - y + m)."""

    name = "poisson"

    def loss(self, y: Floats, values: Floats) -> Floats:
        is_zero = y == 0
        errors = values - np.log(y + is_zero)
        with np.errstate(invalid="ignore"):
            return 2 * np.where(is_zero, np.exp(values), y * (np.expm1(errors) - errors))

    def derivatives(self, y: Floats, values: Floats) -> tuple[Floats, Floats]:
        means = np.exp(values)
        return y - means, means

    def first_means(self, y: Floats, average: float) -> Floats:
        return y + min(average, y[y > 0].min(initial=math.inf)) / 2


class Gamma(Positive):
    """Amounts with the mean m = exp(v), and the deviance 2*(y/m - log(y/m) - 1)."""

    name = "gamma"
    power = 2.0

    def loss(self, y: Floats, values: Floats) -> Floats:
        errors = np.log(y) - values
        return 2 * (np.expm1(errors) - errors)

    def derivatives(self, y: Floats, values: Floats) -> tuple[Floats, Floats]:
        return np.expm1(np.log(y) - values), np.ones(len(y))

    def first_means(self, y: Floats, average: float) -> Floats:
        return y


class Unlinked(Family):
    """The same family for a formula that is the mean itself, as users write it."""

    def __init__(self, family: Positive) -> None:
        self.family, self.name = family, family.name
        self.least_dispersion = family.least_dispersion

    def mean(self, values: Floats) -> Floats:
        return values

    def link(self, means: Floats) -> Floats:
        return means

    def loss(self, y: Floats, values: Floats) -> Floats:
        return self.family.per_row(y, values)

    def derivatives(self, y: Floats, values: Floats) -> tuple[Floats, Floats]:
        precisions = np.where(values == 0, 0, values**-self.family.power)
        return (y - values) * precisions, precisions

    def working(self, y: Floats, values: Floats) -> tuple[Floats, Floats]:
        return np.sqrt(self.derivatives(y, values)[1]), y - values

    def first_means(self, y: Floats, average: float) -> Floats:
        return self.family.first_means(y, average)

    def log_misfit(self, deviance: float) -> float:
        return self.family.log_misfit(deviance)


def of_the_mean(likelihood: Likelihood) -> Likelihood:
    """The likelihood for a tree as users write it, before `model.links.link_tree`."""
    return Unlinked(likelihood) if isinstance(likelihood, Positive) else likelihood


def poisson_for(data: Dataset) -> Poisson:
    """Only whole counts have a known least scatter: that of a rate depends on its unit."""
    if data.y.min() < 0:
        raise ValueError(f'loss="poisson" needs counts, but y holds the negative {data.y.min():g}.')
    if not data.y.any():
        raise ValueError('loss="poisson" needs a positive count, but y is zero on every row.')
    are_frequencies = np.allclose(data.weights * data.precision, data.counts)
    return Poisson(least_dispersion=float(are_frequencies and not np.any(data.y % 1)))


def gamma_for(data: Dataset) -> Gamma:
    if data.y.min() <= 0:
        raise ValueError(f'loss="gamma" needs a positive y, but it holds {data.y.min():g}.')
    return Gamma()


NAMED_FAMILIES = {"poisson": poisson_for, "gamma": gamma_for}
