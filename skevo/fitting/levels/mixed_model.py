"""Fit a nonlinear mixed model, by the penalised least squares of Lindstrom and Bates (1990).

A weight's deviations u are taken to be normal, with a spread t. For noise of deviation s, each
Gauss-Newton step lowers loss + sum((s/t)**2 * u**2), and then revises s and t by MacKay's rule. So
a level with few rows stays near the typical value.

The deviations of the column with the most levels are eliminated level by level, which takes time
and memory in proportion to the rows. Those of any other columns join the typical weights.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skevo.expression.compiling import assemble
from skevo.expression.vertex import FormulaVertex, with_values
from skevo.fitting.dataset import Dataset, Indexes
from skevo.fitting.families import Bernoulli, Family
from skevo.fitting.last_fit import inverse_factor
from skevo.fitting.levels.effects import (
    NO_LEVEL,
    LevelEffects,
    extended,
    pairs_in,
    with_deviations,
)
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.reweighting import total_loss, working_rows
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns, Factorization, factorize

LEAST_MISFIT = 1e-20  # Noise counts as at least this share of y's variance, so that t/s is finite.
FIRST_SHRINKAGE = 1e-2  # of a level's deviation, before the spread is known
MOST_SHRINKAGE = 1e6  # by when the deviations are as good as zero
LAST_TOLERANCE = 1e-6  # nats
STEP_SHARES = 0.3 ** np.arange(6)


@dataclass(frozen=True)
class MixedFit:
    """`tree` has the typical weights. The deviations have been integrated out of the rest.

    Attributes
    ----------
    marginal
        The Jacobian's factors, for the typical weights alone.
    penalty
        In units of the squared residuals, which were multiplied by `scale`.
    occam
        The nats that the deviations cost for being tuned.
    """

    tree: FormulaVertex
    effects: tuple[LevelEffects, ...]
    marginal: Factorization
    penalty: float
    occam: float
    scale: Floats
    covariance_factor: Floats


class _Step(NamedTuple):
    """The solution of the linearized problem. Factors are for noise of deviation 1."""

    change: Floats
    deviations: list[Floats]
    factors: list[Floats]
    factor: Floats
    marginal: Factorization
    occam: float


def fit_mixed(
    tree: FormulaVertex,
    effects: Sequence[LevelEffects],
    data: Dataset,
    likelihood: Likelihood,
    max_steps: int,
    tolerance: float,
) -> MixedFit | None:
    """From these weights and deviations, until a step gains less than `tolerance` nats.

    None if the tree is undefined on a row.
    """
    try:
        return _MixedModel(tree, effects, data, likelihood).fitted(max_steps, tolerance)
    except (ArithmeticError, np.linalg.LinAlgError):
        return None


class _MixedModel:
    def __init__(
        self,
        tree: FormulaVertex,
        effects: Sequence[LevelEffects],
        data: Dataset,
        likelihood: Likelihood,
    ) -> None:
        self.tree, self.effects, self.data, self.likelihood = tree, list(effects), data, likelihood
        self.program = assemble(with_deviations(tree, pairs_in(effects), data.X.shape[1]))
        self.codes = [each.codes(data.X) for each in effects]
        self.members = _memberships(self.codes[0], len(effects[0].deviations))
        self.values = self._values(self.effects)
        self.loss = total_loss(data, likelihood, self.values[-1])
        if self.loss == math.inf:
            raise ArithmeticError("The start is undefined on a row.")
        middle = np.full(len(data), np.median(self.values[-1]))
        self.least_squares = LEAST_MISFIT * total_loss(data, likelihood, middle)
        self._linearize()
        self.informations = [
            np.sum(self.jacobian[[*each.weights]] ** 2, axis=1) / len(each.deviations)
            for each in effects
        ]
        self.precisions = [FIRST_SHRINKAGE * each for each in self.informations]

    def fitted(self, max_steps: int, tolerance: float) -> MixedFit:
        step, nats = self._solve(), math.inf
        for _ in range(max_steps):
            self._move(step)
            self._revise_spreads(step)
            step, before = self._solve(), nats
            total = self.loss + self._penalty(self.effects) + self.least_squares
            nats = self.data.n_measurements * float(np.log(total)) / 2 + step.occam
            if not abs(before - nats) > tolerance:
                break
        deviation = self.data.known_deviation or math.sqrt(self._variance(step)[0])
        effects = tuple(
            replace(each, spreads=deviation / np.sqrt(precisions), factors=deviation * factors)
            for each, precisions, factors in zip(
                self.effects, self.precisions, step.factors, strict=True
            )
        )
        return MixedFit(
            with_values(self.tree, self.program.weights.tolist()),
            effects,
            step.marginal,
            self._penalty(effects),
            step.occam,
            self.scale,
            deviation * step.factor,
        )

    def _values(self, effects: Sequence[LevelEffects]) -> Floats:
        return self.program.values(Columns.of(extended(self.data.X, effects)))

    def _linearize(self) -> None:
        self.scale, residuals = working_rows(self.data, self.likelihood, self.values[-1])
        self.residuals = self.scale * residuals
        self.jacobian = self.program.differentiate(self.values, self.scale)[1]

    def _penalty(self, effects: Sequence[LevelEffects]) -> float:
        pairs = zip(effects, self.precisions, strict=True)
        return sum(float(np.sum(each.deviations**2 * precisions)) for each, precisions in pairs)

    def _move(self, step: _Step) -> None:
        """As far along the step as lowers the penalised loss."""
        start, bar = self.program.weights.copy(), self.loss + self._penalty(self.effects)
        for share in STEP_SHARES:
            self.program.weights[:] = start + share * step.change
            effects = [
                replace(each, deviations=each.deviations + share * (new - each.deviations))
                for each, new in zip(self.effects, step.deviations, strict=True)
            ]
            values = self._values(effects)
            loss = total_loss(self.data, self.likelihood, values[-1])
            if loss + self._penalty(effects) <= bar:
                self.effects, self.values, self.loss = effects, values, loss
                self._linearize()
                return
        self.program.weights[:] = start

    def _variance(self, step: _Step) -> tuple[float, list[Floats]]:
        """That of the noise, and for each varying weight how many levels the rows determine."""
        freedoms = [
            np.maximum(np.sum(1 - precisions * np.sum(factors**2, axis=2), axis=0), 0)
            for precisions, factors in zip(self.precisions, step.factors, strict=True)
        ]
        n_spare = self.data.n_measurements - len(step.change) - sum(map(np.sum, freedoms))
        squares = max(float(self.residuals @ self.residuals), self.least_squares)
        variance = squares / max(n_spare, 1)
        if isinstance(self.likelihood, Family):
            least = self.likelihood.least_dispersion / self.data.precision
            variance = least if isinstance(self.likelihood, Bernoulli) else max(variance, least)
        return variance, freedoms

    def _revise_spreads(self, step: _Step) -> None:
        variance, freedoms = self._variance(step)
        self.precisions = [
            np.fmin(
                variance * freedom / np.sum(each.deviations**2, axis=0),
                MOST_SHRINKAGE * information,
            )
            for each, freedom, information in zip(
                self.effects, freedoms, self.informations, strict=True
            )
        ]

    def _solve(self) -> _Step:
        """In units of each deviation's spread, in which the penalty is a plain sum of squares."""
        spreads = [precisions**-0.5 for precisions in self.precisions]
        if not all(np.isfinite(each).all() for each in spreads):
            raise ArithmeticError("A weight that is to vary has no effect.")
        response, slopes = self.residuals.copy(), []
        for each, codes, spread in zip(self.effects, self.codes, spreads, strict=True):
            own = self.jacobian[[*each.weights]].T
            response += np.sum(own * each.deviations[codes], axis=1)
            slopes.append(own * spread * (codes != NO_LEVEL)[:, None])
        others = [
            _by_level(own, codes, len(each.deviations))
            for each, codes, own in zip(self.effects[1:], self.codes[1:], slopes[1:], strict=True)
        ]
        dense = np.hstack([*others, self.jacobian.T, response[:, None]])
        (n, q), k = slopes[0].shape, len(self.jacobian)
        m = dense.shape[1] - k - 1

        # Regress each dense column on the first column's deviations, within each level.
        products = slopes[0][:, :, None] * np.hstack([slopes[0], dense])[:, None, :]
        sums = (self.members @ products.reshape(n, -1)).reshape(-1, q, q + m + k + 1)
        roots = np.linalg.cholesky(sums[:, :, :q] + np.eye(q))
        own_factors = np.linalg.inv(roots).swapaxes(1, 2)
        gains = own_factors @ (own_factors.swapaxes(1, 2) @ sums[:, :, q:])
        # As sums of squares, since a typical weight and its deviations all but cancel.
        left = dense - np.einsum("ni,nij->nj", slopes[0], gains[self.codes[0]])
        stacked = np.vstack([left, gains.reshape(-1, m + k + 1), np.eye(m, m + k + 1)]).T
        whole = factorize(stacked[:-1], stacked[-1])
        factor = inverse_factor(whole, ignoring_undetermined=True)
        solution = factor @ whole.explained

        deviations = [gains[:, :, -1] - gains[:, :, :-1] @ solution]
        draws = np.roll(factor, k, axis=1)  # those of the typical weights first
        factors = [np.concatenate([-gains[:, :, :-1] @ draws, own_factors], axis=2)]
        start = 0
        for each in self.effects[1:]:
            shape, rows = each.deviations.shape, slice(start, start + each.deviations.size)
            deviations.append(solution[rows].reshape(shape))
            factors.append(np.pad(draws[rows], [(0, 0), (0, shape[1])]).reshape(*shape, -1))
            start = rows.stop
        pivots = np.r_[
            np.einsum("lii->li", roots).ravel(), (np.diag(whole.triangle) * whole.lengths)[:m]
        ]
        return _Step(
            solution[m:],
            [each * spread for each, spread in zip(deviations, spreads, strict=True)],
            [each * spread[:, None] for each, spread in zip(factors, spreads, strict=True)],
            factor[m:, m:],
            whole._replace(triangle=whole.triangle[m:, m:], lengths=whole.lengths[m:]),
            float(np.log(pivots).sum()),
        )


def _memberships(codes: Indexes, n_levels: int) -> csr_array:
    """The matrix that sums rows by level."""
    n = len(codes)
    return csr_array((np.ones(n), (codes % n_levels, np.arange(n))), shape=(n_levels, n))


def _by_level(slopes: Floats, codes: Indexes, n_levels: int) -> Floats:
    """A column for each level and weight, which is zero on the rows of other levels."""
    columns = np.zeros((len(codes), n_levels, slopes.shape[1]))
    columns[np.arange(len(codes)), codes] = slopes
    return columns.reshape(len(codes), -1)
