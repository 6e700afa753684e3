"""The rows that a search uses on a long table: a random sample, and those that its leaders miss.

This is stratified sampling. A missed row stands for itself alone and a random one for many, so
with weights in that ratio the sample's loss still estimates the table's.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from skevo.expression.compiling import assemble
from skevo.expression.conversion import to_vertex
from skevo.fitting.dataset import Dataset, Indexes
from skevo.fitting.families import Bernoulli, Family
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.reweighting import row_losses
from skevo.kernels.instructions import Floats
from skevo.search.constraints.check import Constraints
from skevo.search.islands.leaderboard import Leaderboard
from skevo.search.islands.problem import SAMPLE_ROWS, Problem
from skevo.search.objective import FULL_STEPS, sizes_of
from skevo.search.scoring.scorer import Candidate

USUAL_SHARE = 0.99  # of the random rows, whose errors are the usual ones
MISS_RATIO = 8.0  # over the largest usual squared error; Gaussian noise would need 7 deviations
LEAST_ERROR_SHARE = 0.02  # of the table's squared error; the sample's own is as uncertain
MOST_JOINING = 64  # rows at a time: enough to show a shape, and few beside an island's own


def sample_of(data: Dataset, likelihood: Likelihood, missed: Indexes | None = None) -> Dataset:
    """The leading rows, which are a random sample, and any that were `missed`."""
    if missed is None or not len(missed):
        is_binary = isinstance(likelihood, Bernoulli)
        return Bernoulli.case_control(data, SAMPLE_ROWS) if is_binary else data[:SAMPLE_ROWS]
    others = np.delete(np.arange(len(data)), missed)
    if isinstance(likelihood, Bernoulli):
        return sample_of(data[np.r_[missed, others]], likelihood)
    random = others[others < SAMPLE_ROWS]
    return data.stratified(random, missed, len(random) / len(others))


class Sampler:
    """Checks a search's champion on all rows, and adds the worst that it misses to the sample."""

    def __init__(self, data: Dataset, constraints_over: Callable[[Dataset], Constraints]) -> None:
        self.data, self.constraints_over = data, constraints_over
        self.missed: Indexes = np.zeros(0, np.intp)
        self._last_checked: Candidate | None = None
        self._shapes_corrected: set[str] = set()

    def grown_problem(self, leaderboard: Leaderboard) -> Problem | None:
        """The problem with more missed rows, or None if the champion misses none that matter."""
        champion = leaderboard.champion
        if len(self.data) <= SAMPLE_ROWS or champion is self._last_checked:
            return None
        self._last_checked = champion
        rows = self._worst_rows(leaderboard)
        if not len(rows):
            return None
        self._shapes_corrected.add(champion.formula.shape)
        self.missed = np.r_[self.missed, rows]
        likelihood = leaderboard.problem.noise.likelihood
        sample = sample_of(self.data, likelihood, self.missed)
        return replace(
            leaderboard.problem,
            sample=sample,
            n_missed=0 if isinstance(likelihood, Bernoulli) else len(self.missed),
            constraints=self.constraints_over(sample),
        )

    def _worst_rows(self, leaderboard: Leaderboard) -> Indexes:
        champion = leaderboard.champion
        errors, scale = self._squared_errors(leaderboard)
        errors[self.missed] = 0  # They must not hide the next by their size.
        # If it still leads after it has seen its worst rows, more of those would teach nothing.
        is_corrected = champion.formula.shape in self._shapes_corrected and not champion.is_exact
        # And labels that are picked for being missed would bias the odds.
        if is_corrected or isinstance(leaderboard.problem.noise.likelihood, Bernoulli):
            return np.flatnonzero(np.isinf(errors))[:MOST_JOINING]
        usual = np.quantile(errors[:SAMPLE_ROWS], USUAL_SHARE, method="lower")
        rows = np.flatnonzero(errors > MISS_RATIO * usual)
        rounding = leaderboard.scorer.exact_misfit * (scale[rows] * self._sizes[rows]) ** 2
        rows = rows[errors[rows] > MISS_RATIO * rounding]
        worst = rows[np.argsort(-errors[rows], kind="stable")[:MOST_JOINING]]
        return worst if errors[worst].sum() >= LEAST_ERROR_SHARE * errors.sum() else worst[:0]

    def _squared_errors(self, leaderboard: Leaderboard) -> tuple[Floats, Floats]:
        """Infinite where it or its loss is undefined; and what each residual was multiplied by.

        The loss itself would not do: one that forgives outliers forgives a rare effect as well.
        """
        champion, noise, scorer = (
            leaderboard.champion,
            leaderboard.problem.noise,
            leaderboard.scorer,
        )
        data, likelihood = self.data, noise.likelihood
        tree = champion.written.tree if champion.written else to_vertex(champion.formula)
        if scorer.objective.skeleton and (
            fit := scorer.objective.fit(champion.formula, FULL_STEPS)
        ):
            tree = scorer.objective.whole_tree(fit)
        predictions = assemble(tree).evaluate(data.columns)
        if isinstance(likelihood, Family):  # Its loss forgives nothing, and is a square at heart.
            losses = data.weights * row_losses(data, likelihood, predictions)
            return np.nan_to_num(losses, nan=np.inf, posinf=np.inf), np.zeros(len(data))
        if champion.is_exact:
            scale = 1 / self._sizes
        else:
            scale = noise.applied(data).root_weights
            if likelihood.is_quadratic:
                scale = scale * likelihood.root_weights(data.y, data.y - predictions, 1.0)
        is_defined = np.isfinite(likelihood.per_row(data.y, predictions))
        return np.where(is_defined, (scale * (data.y - predictions)) ** 2, np.inf), scale

    @cached_property
    def _sizes(self) -> Floats:
        return sizes_of(self.data.y)
