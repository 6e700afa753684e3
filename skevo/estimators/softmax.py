"""Several classes, each with a score: their probabilities are the softmax of those.

Given the other scores, a class against the rest is a problem of yes or no, whose log odds are its
own score less the logarithm of the others' summed exponentials. So each class is first searched
alone, then in turn given the others, and the coefficients of all formulas are fitted together.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp

from skevo.expression.skeleton import linear_parts
from skevo.expression.vertex import with_values
from skevo.fitting.dataset import Dataset
from skevo.fitting.families import Bernoulli
from skevo.fitting.last_fit import inverse_factor
from skevo.fitting.reweighting import with_offset
from skevo.kernels.instructions import Floats
from skevo.kernels.program import factorize
from skevo.model.tree import FormulaTree

MOST_STEPS = 500
TOLERANCE = 1e-12  # of the relative change in the deviance


@dataclass(frozen=True)
class Softmax:
    """Rows whose y is the position of a class, and the logarithm of each class's weight.

    Weighting a class multiplies its odds by that weight. So the scores are fitted with those
    logarithms as offsets, and the rows keep the evidence that they have.
    """

    data: Dataset
    log_weights: Floats

    @property
    def family(self) -> Bernoulli:
        return Bernoulli(self.data.n_measurements)

    def alone(self, position: int) -> Dataset:
        """The rows as a class's log odds against all the others together must fit them."""
        rest = np.delete(np.bincount(self.data.y.astype(int), self.data.weights), position)
        scores = np.insert(np.log(rest / rest.sum()), position, 0) + self.log_weights
        return self.against_rest(position, np.repeat(scores[:, None], len(self.data), axis=1))

    def against_rest(self, position: int, scores: Floats) -> Dataset:
        """The rows as this class's score must fit them, given the others'."""
        others = np.delete(scores - self.log_weights[:, None], position, axis=0)
        offsets = -self.log_weights[position] - logsumexp(others, axis=0)
        rows = replace(self.data, y=(self.data.y == position).astype(np.float64))
        return with_offset(rows, self.family, offsets) if offsets.any() else rows

    def jointly_fitted(self, formulas: Sequence[FormulaTree]) -> list[FormulaTree]:
        """Only outermost coefficients move, so no formula gains a pole or loses some domain."""
        data, family = self.data, self.family
        scores = np.array([each.evaluate(data.X) for each in formulas])
        parts = [_Coefficients(each, data) for each in formulas]
        ends = np.cumsum([len(each.indexes) for each in parts])
        if not ends[-1]:
            return list(formulas)
        is_own = data.y == np.arange(len(formulas))[:, None]
        shares = data.weights / data.weights.sum()

        def deviance(step: Floats) -> tuple[float, Floats]:
            moves = [
                own @ part.basis for own, part in zip(np.split(step, ends), parts, strict=False)
            ]
            values = scores + moves - self.log_weights[:, None]
            logs, centred = log_softmax(values, axis=0), values - values.mean(axis=0)
            pulls = family.shrinkage(centred) * centred
            slopes = 2 * shares * (np.exp(logs) - is_own + pulls - pulls.mean(axis=0))
            total = np.sum(shares * (family.penalty(centred) - 2 * logs * is_own))
            return total, np.concatenate(
                [part.basis @ row for part, row in zip(parts, slopes, strict=True)]
            )

        options = {"maxiter": MOST_STEPS, "ftol": TOLERANCE, "gtol": TOLERANCE}
        step = minimize(
            deviance, np.zeros(ends[-1]), jac=True, method="L-BFGS-B", options=options
        ).x
        return [part.moved(own) for own, part in zip(np.split(step, ends), parts, strict=False)]


class _Coefficients:
    """The weights that a formula is linear in, along directions whose effects are orthonormal."""

    def __init__(self, formula: FormulaTree, data: Dataset) -> None:
        self.formula = formula
        self.indexes = [index for index in linear_parts(formula.base) if index is not None]
        values, sizes = formula.evaluate(data.X), np.abs(formula.weights[self.indexes])
        self.directions = np.diag(np.where(sizes > 0, sizes, 1.0))
        self.basis = np.zeros((0, len(data)))
        if self.indexes:
            effects = np.array(
                [self.moved(unit).evaluate(data.X) - values for unit in np.eye(len(sizes))]
            )
            factors = factorize(effects / np.sqrt(len(data)), values)
            whitening = inverse_factor(factors, ignoring_undetermined=True)
            self.directions, self.basis = self.directions @ whitening, whitening.T @ effects

    def moved(self, step: Floats) -> FormulaTree:
        weights, record = self.formula.weights, self.formula._record
        weights[self.indexes] += self.directions @ step
        return FormulaTree(replace(record, base=with_values(record.base, weights.tolist())))
