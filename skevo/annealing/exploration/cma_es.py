"""CMA-ES with its active update (Hansen, The CMA Evolution Strategy: A Tutorial).

Members are `mean + sigma * root @ z` for standard normal `z`. They are weighted by rank, which
makes the method blind to the units of f. The history's temperature is the spread of their energies.
"""

import math
from collections import deque

import numpy as np

from skevo.annealing.local.curvature import is_bowl
from skevo.annealing.problem.landscape import BATCH_NUMBERS, Evaluation
from skevo.annealing.problem.space import HORIZON
from skevo.annealing.problem.variables import Array
from skevo.annealing.search import Search

# Above this many variables a full covariance is too slow to learn: only the variances adapt.
MOST_CORRELATED = 100
# A run has converged once its recent energies span less than this share of their distance to the
# best so far. It cannot catch up, and its last digits are not worth having.
HOPELESS_SPAN = 0.05
# ...or no more than this many negligible gains, which is rounding...
ROUNDING_SPAN = 100
# ...or once its members differ by less than this share of a window.
SMALLEST_SIGMA = 1e-13
# Generations over which that span is taken.
SPAN_GENERATIONS = 8
# Generations without a new best member that end a run; more where its shape takes long to learn.
IDLE_GENERATIONS = 30
# Evaluations for each variable that are left over for the final polish.
POLISH_RESERVE = 15
# Budgets are short, so a full covariance is learnt this much faster than the standard.
LEARNING_BOOST = 1.5
# A population narrower than this many windows is tested for a bowl, every few generations.
WIDEST_BOWL = 0.03
BOWL_INTERVAL = 3


def default_size(dim: int) -> int:
    """The smallest population that adapts reliably."""
    return 4 + int(3 * math.log(dim))


def run_cma_es(search: Search, distribution: "Distribution", until_bowl: bool) -> Evaluation:
    """Evolve `distribution` until it stagnates, and return its best member.

    With `until_bowl` it also ends once it lies within one smooth basin, where a descent is quicker.
    """
    space, tally = search.space, search.tally
    best, stagnation = Evaluation(distribution.mean, math.inf), Stagnation(search, distribution)
    generation = 0
    while True:
        points = space.reflect(distribution.draw(search.rng))
        energies = search.landscape(points)
        order = energies.argsort()
        lowest, median = energies.item(order[0]), energies.item(order[len(order) // 2])
        if lowest < best.energy:
            best = Evaluation(points[order[0]], lowest)
        search.accept(lowest, abs(tally.to_value(median) - tally.to_value(lowest)))
        search.end_iteration()
        if (
            stagnation.is_reached(lowest, lowest, median)
            or tally.calls_left < POLISH_RESERVE * space.dim
            or not distribution.adapt(order)
        ):
            return best
        generation += 1
        is_due = until_bowl and generation % BOWL_INTERVAL == 0 and distribution.width < WIDEST_BOWL
        if is_due and is_bowl(search, distribution.mean, points[order[-1]]):
            return best


class Stagnation:
    """Tells when a run has stopped improving, has converged, or cannot catch up with the best."""

    def __init__(self, search: Search, distribution: "Distribution") -> None:
        self._search = search
        self._most_idle = IDLE_GENERATIONS * (1 + distribution.dim**1.5 / distribution.size)
        self._record, self._idle = math.inf, 0
        self._recent: deque[float] = deque(maxlen=2 * SPAN_GENERATIONS)

    def is_reached(self, level: float, lowest: float, median: float) -> bool:
        """Take in a generation. Its `level` is the energy by which progress is judged."""
        self._idle += 1
        if level < self._record:
            self._record, self._idle = level, 0
        self._recent += (lowest, median)
        if self._idle > self._most_idle:
            return True
        if len(self._recent) < 2 * SPAN_GENERATIONS:
            return False
        lowest, highest = min(self._recent), max(self._recent)
        behind = lowest - self._search.landscape.best.energy
        least = max(HOPELESS_SPAN * behind, ROUNDING_SPAN * self._search.negligible(lowest))
        return not highest - lowest > least


class Distribution:
    """The Gaussian that CMA-ES samples, and the paths from which it adapts."""

    def __init__(self, mean: Array, sigma: float, size: int, mirrored: bool) -> None:
        self.mean, self.sigma = mean, sigma
        self.dim = dim = len(mean)
        self.size = min(size, max(BATCH_NUMBERS // dim, default_size(dim)))
        self._is_full = dim <= MOST_CORRELATED
        self._is_mirrored = mirrored and self._is_full
        self._covariance = np.eye(dim) if self._is_full else np.ones(dim)
        self._root = self._covariance.copy()
        self._sigma_path, self._shape_path = np.zeros((2, dim))
        self._set_rates()

    @property
    def width(self) -> float:
        """About the largest deviation along an axis."""
        return self.sigma * self._root.max()

    def _set_rates(self) -> None:
        dim, parents = self.dim, self.size // 2
        preference = math.log((self.size + 1) / 2) - np.log(np.arange(1, self.size + 1))
        self._weights = preference[:parents] / preference[:parents].sum()
        self._mass = mass = 1 / float(self._weights @ self._weights)
        self._sigma_rate = (mass + 2) / (dim + mass + 3)
        self._damping = 1 + 2 * max(0, math.sqrt((mass - 1) / (dim + 1)) - 1) + self._sigma_rate
        self._path_rate = (4 + mass / dim) / (dim + 4 + 2 * mass / dim)
        speed = (
            LEARNING_BOOST if self._is_full else (dim + 2) / 3
        )  # Variances alone are learnt faster.
        self._rank_one = one = speed * 2 / ((dim + 1.3) ** 2 + mass)
        many = min(1 - one, speed * 2 * (mass - 1.75 + 1 / mass) / ((dim + 2) ** 2 + mass))
        # The worse half shrinks it along their steps, as far as keeps it positive definite.
        shrinking = min(many + one, (1 - one - many) / dim)
        penalties = -shrinking * preference[parents:] / preference[parents:].sum()
        self._shape_weights = np.concatenate([many * self._weights, penalties])
        self._retention = 1 - one - many + shrinking
        self._expected_norm = math.sqrt(dim) * (1 - 1 / (4 * dim) + 1 / (21 * dim**2))

    def draw(self, rng: np.random.Generator) -> Array:
        sample = _mirrored_orthogonal if self._is_mirrored else np.random.Generator.standard_normal
        self._normals = normals = sample(rng, (self.size, self.dim))
        self._steps = normals.dot(self._root.T) if self._is_full else normals * self._root
        return self.mean + self.sigma * self._steps

    def adapt(self, order: np.ndarray) -> bool:
        """Learn from the last draw, ranked best first. False once degenerate."""
        normals, steps = self._normals.take(order, axis=0), self._steps.take(order, axis=0)
        parents = len(self._weights)
        shift = self._weights.dot(steps[:parents])
        self.mean = self.mean + self.sigma * shift
        self._extend(self._sigma_path, self._weights.dot(normals[:parents]), self._sigma_rate)
        stride = math.sqrt(self._sigma_path.dot(self._sigma_path)) / self._expected_norm
        self.sigma *= math.exp(min(1, self._sigma_rate / self._damping * (stride - 1)))
        if stride < 1.4 + 2 / (self.dim + 1):  # While sigma grows fast, the shape should not.
            self._extend(self._shape_path, shift, self._path_rate)

        weights = self._shape_weights.copy()
        weights[parents:] *= self.dim / np.vecdot(normals[parents:], normals[parents:])
        try:
            self._reshape(steps, weights)
        except np.linalg.LinAlgError:
            return False
        return bool(SMALLEST_SIGMA < self.width < HORIZON)

    def _extend(self, path: Array, step: Array, rate: float) -> None:
        path *= 1 - rate
        path += math.sqrt(rate * (2 - rate) * self._mass) * step

    def _reshape(self, steps: Array, weights: Array) -> None:
        path = self._shape_path
        self._covariance *= self._retention
        if self._is_full:
            along_path = self._rank_one * path[:, None] * path
            self._covariance += (steps.T * weights).dot(steps) + along_path
            self._root = np.linalg.cholesky(self._covariance)
        else:
            self._covariance += weights @ steps**2 + self._rank_one * path**2
            self._root = np.sqrt(self._covariance)


def _mirrored_orthogonal(rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    """Standard normal rows in opposite pairs, and at right angles within each block of pairs.

    They cover the directions more evenly than independent ones (Wang, Emmerich and Baeck).
    """
    size, dim = shape
    pairs = math.ceil(size / 2)
    block = min(pairs, dim)
    frames, triangles = np.linalg.qr(rng.standard_normal((math.ceil(pairs / block), dim, block)))
    signs = np.sign(triangles.diagonal(axis1=1, axis2=2))[:, None]  # Without these, QR is biased.
    directions = (frames * signs).mT.reshape(-1, dim)[:pairs]
    return np.vstack([directions, -directions])[:size] * np.sqrt(rng.chisquare(dim, (size, 1)))
