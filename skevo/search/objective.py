"""Fitting and analysing formulas on the rows that a search looks at."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skevo.expression.compiling import Compiled
from skevo.expression.editing import Site, sites
from skevo.expression.normal_form import Sum, with_weights
from skevo.fitting.dataset import Dataset, root_mean_square
from skevo.fitting.likelihoods import Loss
from skevo.fitting.starts import reweighted_fit
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns, Factorization, factorize

EXACT_MISFIT = 1e-26  # errors of 1e-13, which leaves room for rounding in a long formula
DOUBTFUL_MISFIT = 0.1
ROUNDING_ROOM = 1e-2  # of |y|, so that the rounding of a large offset still counts as exact
SEARCH_TOLERANCE = 0.01
LINEARIZATION_SMOOTHING = 0.5  # A kink must be well rounded before a quadratic model means much.
REWEIGHTINGS = 2
STEPS_PER_REWEIGHTING = 4
STEPS_PER_EXTRA_REWEIGHTING = 8
PASSES_PER_STEP = 3  # one forwards, and two for the backward pass and the factorisation

# Work is counted, never timed, in units of about a microsecond on one modern core.
WORK_PER_VERTEX = 3.2
WORK_PER_VALUE = 4.5e-4
OVERHEAD_VERTICES = 20
VALUES_PER_WEIGHT_PAIR = 0.1


class WorkCounter:
    """Counts work, so that a budget ends at the same point on every machine."""

    def __init__(self) -> None:
        self.work = 0.0


@dataclass
class Fit:
    """A formula's fitted program. `misfit` is a mean squared error, about 1 for a constant."""

    start: Sum
    compiled: Compiled
    misfit: float
    is_unfinished: bool = False  # More steps might still help.

    @cached_property
    def formula(self) -> Sum:
        return with_weights(self.start, self.compiled.program.weights.tolist())


class Objective:
    """Rows, a target and a loss. Residuals count relative to `sizes`, by default all alike."""

    def __init__(
        self, table: Dataset, loss: Loss, counter: WorkCounter, sizes: Floats | None = None
    ) -> None:
        self.table, self.loss, self.counter = table, loss, counter
        self.X = np.asfortranarray(table.X)
        self.columns = Columns.of(self.X)
        self.y, self.n_rows = np.array(table.y), len(table)
        self.root_weights = np.sqrt(table.weights / table.weights.sum())
        deviations = self.y - self.y[0]  # exactly zero for a constant, whose mean may round
        deviations -= self.root_weights**2 @ deviations
        if sizes is None and loss.is_quadratic:
            scale = self.root_weights * loss.root_weights(self.y, deviations, 1.0)
            if deviations.any():  # The best constant, by the loss's own row weights.
                shares = (scale / scale.max()) ** 2
                deviations = self.y - shares @ self.y / shares.sum()
            spread = root_mean_square(scale * deviations) or root_mean_square(scale * self.y)
            # `unit` is the root of the loss that a misfit of 1 stands for.
            self.unit = spread * math.sqrt(self.n_rows) or 1.0
            self.scale = scale / self.unit
        else:
            sizes = np.ones(self.n_rows) if sizes is None else sizes
            self.unit = math.exp(np.mean(np.log(sizes)))
            self.scale = self.root_weights / sizes
        if not loss.is_quadratic:
            self.scale /= root_mean_square(deviations) or 1.0
            self.unit = (self._loss(self.y - deviations) or 1.0) ** (1 / loss.degree)

    def fit(self, formula: Sum, max_steps: int, tolerance: float = SEARCH_TOLERANCE) -> Fit | None:
        """None if the formula is undefined on a row."""
        compiled = Compiled(formula)
        program = compiled.program
        if self.loss.is_quadratic:
            misfit, passes = program.fit(self.columns, self.y, self.scale, max_steps, tolerance)
        else:
            n_rounds = REWEIGHTINGS + max_steps // STEPS_PER_EXTRA_REWEIGHTING
            rows = self.columns, self.y, self.loss, self.root_weights, self.scale
            steps = min(max_steps, STEPS_PER_REWEIGHTING)
            total, passes = reweighted_fit(program, *rows, n_rounds, steps, tolerance)
            misfit = self._misfit(total)
        self._count(compiled, passes)
        is_defined = misfit < math.inf and math.isfinite(sum(program.numbers.tolist()))
        if not is_defined:
            return None
        return Fit(
            formula, compiled, max(misfit, EXACT_MISFIT), passes > PASSES_PER_STEP * max_steps
        )

    def try_as_is(self, formula: Sum) -> Fit | None:
        """Like `fit`, leaving the weights alone."""
        compiled = Compiled(formula)
        misfit = self.misfit_of(compiled.program.evaluate(self.columns))
        self._count(compiled, 1)
        return Fit(formula, compiled, max(misfit, EXACT_MISFIT)) if misfit < math.inf else None

    def misfit_of(self, predictions: Floats) -> float:
        if not self.loss.is_quadratic:
            return self._misfit(self._loss(predictions))
        residuals = self.scale * (self.y - predictions)
        return float(residuals @ residuals)

    def evaluate(self, formula: Sum) -> Floats:
        compiled = Compiled(formula)
        self._count(compiled, 1)
        return compiled.program.evaluate(self.columns)

    def linearize(self, fit: Fit) -> "Linearization":
        program = fit.compiled.program
        values = program.values(self.columns)
        residuals, scale = self.y - values[-1], self.scale
        if not self.loss.is_quadratic:
            scale = self.root_weights * self.loss.root_weights(
                self.y, residuals, LINEARIZATION_SMOOTHING
            )
            scale *= math.sqrt(fit.misfit / self.n_rows) / (
                root_mean_square(scale * residuals) or 1.0
            )
        slopes, jacobian = program.differentiate(values, scale)
        self._count(fit.compiled, PASSES_PER_STEP)
        return Linearization(fit, scale, values, slopes, factorize(jacobian, scale * residuals))

    def _loss(self, predictions: Floats) -> float:
        return float(self.root_weights**2 @ self.loss.excess(self.y, predictions))

    def _misfit(self, loss: float) -> float:
        return float((np.maximum(loss, 0) ** (1 / self.loss.degree) / self.unit) ** 2)

    def _count(self, compiled: Compiled, passes: int) -> None:
        values = (
            self.n_rows
            * (compiled.size + VALUES_PER_WEIGHT_PAIR * len(compiled.roles) ** 2)
            * passes
        )
        self.counter.work += (
            WORK_PER_VERTEX * (compiled.size + OVERHEAD_VERTICES) + WORK_PER_VALUE * values
        )


@dataclass
class Linearization:
    """A fit's neighbourhood: each instruction's values and sensitivities, and the Jacobian's QR."""

    fit: Fit
    scale: Floats
    values: Floats
    slopes: Floats
    jacobian: Factorization

    @cached_property
    def sites(self) -> list[Site]:
        return sites(self.fit.formula)

    def sum_values(self, site: int) -> Floats:
        return self.values[self.fit.compiled.sum_rows[site]]

    def sensitivity(self, site: int) -> Floats:
        """How much each scaled residual moves when 1 is added to this sum."""
        return self.slopes[self.fit.compiled.sum_rows[site]]

    def term_effect(self, site: int, term: int) -> Floats:
        """How much each scaled residual moves, to first order, when this term is doubled."""
        return self.sensitivity(site) * self.term_values(site, term)

    def term_values(self, site: int, term: int) -> Floats:
        row = self.fit.compiled.product_rows[site][term]
        coefficient = self.sites[site].sum.terms[term].coefficient
        return (
            np.full(len(self.scale), coefficient) if row is None else coefficient * self.values[row]
        )


def doubt(misfit: float) -> float:
    """From 0 for a fit so good that a law is likely, to 1 for one that is a mere trend."""
    return min(misfit / DOUBTFUL_MISFIT, 1.0)


def sizes_of(y: Floats) -> Floats:
    """What errors are relative to: |y|, but no less than is usual and no more than y varies."""
    usual = float(np.median(np.abs(y))) or root_mean_square(y) or 1.0
    spread = root_mean_square(y - y.mean()) if np.ptp(y) else 0.0
    return np.hypot(spread, ROUNDING_ROOM * y) if 0 < spread < usual else np.hypot(y, usual)
