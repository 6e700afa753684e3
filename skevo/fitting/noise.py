"""Models of the noise: alike on all rows, growing with the prediction, or heavy-tailed."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.stats import binom

from skevo.expression.compiling import assemble
from skevo.expression.vertex import FormulaVertex, weights_of
from skevo.fitting.covariance import pearson_dispersion
from skevo.fitting.dataset import Dataset, root_mean_square
from skevo.fitting.families import NAMED_FAMILIES, Positive, Unlinked
from skevo.fitting.likelihoods import Likelihood, LossLike, StudentT, resolve_loss, robust_deviation
from skevo.fitting.reweighting import mean_deviance, total_loss
from skevo.kernels.instructions import Floats
from skevo.kernels.program import factorize

CONSTANT, GROWING, HEAVY_TAILED, KNOWN = "constant", "growing", "heavy-tailed", "known"
# Growing noise also pays here for its floor, which is fitted.
PRIORS = {CONSTANT: 0.75, GROWING: 0.2, HEAVY_TAILED: 0.05}

_KINDS = {"relative": GROWING, "absolute_error": HEAVY_TAILED, "huber": HEAVY_TAILED}
_KINDS |= {name: name for name in NAMED_FAMILIES}

N_FLOORS = 5
LEAST_FLOOR = 0.15  # a quantile of the predictions' sizes; one row of zeros must not set it
MOST_BIAS = 4.0  # about the 95th percentile of chi-square with one degree of freedom
OUTLIER_DEVIATIONS = 5.0
LEAST_INLIERS = 0.7
MOST_TESTED, CHANCE = 128, 1e-4  # outliers; a false alarm would let them bend the fit
SETTLED_DISPERSION = 0.1  # A smaller relative change is not worth scoring all formulas afresh.


@dataclass
class GrowingNoise(Likelihood):
    """Fitted with the rows' `sizes`, and judged by the extended quasi-likelihood of Nelder and
    Pregibon (1987), for a variance proportional to prediction**2 + floor**2.

    With the sizes alone, predicting a tenth of y would be mild where the scatter is as large as y.
    """

    floor: float

    def profiled(self, data: Dataset, residuals: Floats) -> float | None:
        y, r = data.y / self.floor, residuals / self.floor
        mean = y - r
        angle = np.arctan2(r, 1 + y * mean)
        deviance = 2 * y * angle - np.log1p(r * (y + mean) / (1 + mean**2))
        widening = np.average(np.log(np.hypot(y, 1) / data.sizes), weights=data.counts)
        variance = np.average(np.abs(deviance), weights=data.weights) * np.exp(2 * widening)
        return float(variance) * self.floor**2


@dataclass(frozen=True)
class Noise:
    """A likelihood and, for growing noise, a deviation proportional to hypot(pilot, floor).

    The pilot is one fitted formula. It serves for all others, so that each is fitted by weighted
    least squares, and none can gain by predicting large values where it fits badly.
    """

    likelihood: Likelihood
    kind: str = CONSTANT
    pilot: FormulaVertex | None = None
    floor: float = 0.0

    @classmethod
    def stated(cls, loss: LossLike, data: Dataset) -> "Noise":
        """What the user's loss, or the user's errors, say about the noise."""
        family_for = NAMED_FAMILIES.get(loss) if isinstance(loss, str) else None
        likelihood = Unlinked(family_for(data)) if family_for else resolve_loss(loss, data.y)
        if not data.known_deviation:
            return cls(likelihood, kind_of_loss(loss))
        if type(likelihood) is not Likelihood:
            raise ValueError(f'sigma goes with loss="auto" or "squared_error", not with {loss!r}.')
        return cls(likelihood, KNOWN)

    def linked(self) -> "Noise":
        """The same noise for a search, whose formulas give the logarithm of a positive mean."""
        if isinstance(self.likelihood, Unlinked):
            return replace(self, likelihood=self.likelihood.family)
        return self

    def applied(self, data: Dataset) -> Dataset:
        if self.pilot is None:
            return data
        return with_growing_noise(data, assemble(self.pilot).evaluate(data.columns), self.floor)

    @classmethod
    def growing(cls, data: Dataset, pilot: FormulaVertex) -> "Noise":
        """With the floor that makes the pilot's own residuals likeliest."""
        predictions = assemble(pilot).evaluate(data.columns)

        def cost(floor: float) -> float:
            noisy = with_growing_noise(data, predictions, floor)
            spread = root_mean_square(noisy.root_weights * (data.y - predictions))
            return float(np.log(spread) + np.average(np.log(noisy.sizes), weights=data.counts))

        floor = min(floors(predictions), key=cost)
        return cls(GrowingNoise(floor), GROWING, pilot, floor)

    @classmethod
    def heavy_tailed(cls, data: Dataset, pilot: FormulaVertex) -> "Noise":
        scale, _ = StudentT.best_scale(data, data.y - assemble(pilot).evaluate(data.columns))
        return cls(StudentT(scale), HEAVY_TAILED)


def kind_of_loss(loss: LossLike) -> str:
    return _KINDS.get(loss, CONSTANT) if isinstance(loss, str) else CONSTANT


def floors(predictions: Floats) -> list[float]:
    """The sizes at which noise might stop shrinking with the prediction, smallest first."""
    sizes = np.abs(predictions[predictions != 0]) if predictions.any() else np.ones(1)
    return np.geomspace(np.quantile(sizes, LEAST_FLOOR), sizes.max(), N_FLOORS + 1)[:-1].tolist()


def with_growing_noise(data: Dataset, predictions: Floats, floor: float) -> Dataset:
    predictions = np.where(np.isnan(predictions), data.y, predictions)
    return replace(data, sizes=np.hypot(predictions / floor, 1.0))


def unexplained_share(data: Dataset, tree: FormulaVertex) -> float:
    """1 - R2."""
    residuals = np.sqrt(data.weights) * (data.y - assemble(tree).evaluate(data.columns))
    return (root_mean_square(residuals) / Likelihood().spread(data)) ** 2


def are_outliers_isolated(data: Dataset, tree: FormulaVertex) -> bool:
    """Gross errors strike rows by chance. Where they come together, they are a feature of y."""
    sizes = np.abs(data.y - assemble(tree).evaluate(data.columns))
    is_gross = sizes > OUTLIER_DEVIATIONS * robust_deviation(sizes)
    rows = np.flatnonzero(is_gross)[:MOST_TESTED]
    spans = np.ptp(data.X, axis=0)
    X = data.X / np.where(spans, spans, 1)
    distances = cdist(X[rows], X)
    distances[np.arange(len(rows)), rows] = np.inf
    n_paired = int(is_gross[distances.argmin(axis=1)].sum())
    # A pair of neighbours counts twice.
    return bool(binom.sf(n_paired // 2 - 1, len(rows) // 2, is_gross.mean()) > CHANCE)


def agrees_with_least_squares(data: Dataset, tree: FormulaVertex) -> bool:
    """Hausman's test of a fit under another noise model.

    If the shape is right, every noise model estimates the same curve, and a step of plain least
    squares moves it no further than that step's own variance explains. If it is wrong, as on most
    long tables, another model fits some rows at the expense of the mean squared error.
    """
    program = assemble(tree)
    values, scale = program.values(data.columns), np.sqrt(data.weights)
    residuals = scale * (data.y - values[-1])
    residuals /= root_mean_square(residuals) or 1.0
    basis, _, _, step, _ = factorize(program.differentiate(values, scale)[1], residuals)
    variance = np.einsum("ij,ij,j->", basis, basis, residuals**2 / data.counts)
    return bool(step @ step <= MOST_BIAS * variance < math.inf)


def with_dispersion(data: Dataset, noise: Noise, pilot: FormulaVertex) -> Noise:
    """The noise with the dispersion seen around the pilot; itself if that is much the same."""
    family, values = noise.likelihood, assemble(pilot).evaluate(data.columns)
    assert isinstance(family, Positive)
    deviance = mean_deviance(data, total_loss(data, family, values))
    seen = pearson_dispersion(data, family, values, len(weights_of(pilot)))
    revised = replace(family, surplus=max(seen - deviance, 0) if seen < math.inf else 0.0)
    old, new = (each.dispersion(deviance) for each in (family, revised))
    is_settled = math.isclose(old, new, rel_tol=SETTLED_DISPERSION)
    return noise if is_settled else replace(noise, likelihood=revised)


def without_outliers(
    data: Dataset, noise: Noise, pilot: FormulaVertex, kept: NDArray[np.bool_] | bool = False
) -> tuple[Dataset, Noise]:
    """The rows that are `kept`, or no gross errors by the pilot; and the loss adapted to it."""
    sizes = np.nan_to_num(
        np.abs(data.y - assemble(pilot).evaluate(data.columns)), nan=np.finfo(float).max
    )
    limit = max(OUTLIER_DEVIATIONS * robust_deviation(sizes), np.quantile(sizes, LEAST_INLIERS))
    return data[(sizes <= limit) | kept], replace(noise, likelihood=noise.likelihood.adapted(sizes))
