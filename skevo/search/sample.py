"""Fitting and analysing formulas on the rows that a search looks at."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skevo.fitting.loss import Loss
from skevo.fitting.starts import reweighted_fit
from skevo.fitting.table import Table, root_mean_square
from skevo.formula.assembly import Assembly
from skevo.formula.editing import Site, sites
from skevo.formula.normal_form import Sum, with_weights
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns, Factorization, factorize

EXACT_MISFIT = 1e-26  # errors of 1e-13, which leaves room for rounding in a long formula
SEARCH_TOLERANCE = 0.01
ANALYSIS_SMOOTHING = 0.5  # A kink must be well rounded before a quadratic model means much.
REWEIGHTINGS = 2
STEPS_PER_REWEIGHTING = 4
STEPS_PER_EXTRA_REWEIGHTING = 8
PASSES_PER_STEP = 3  # one forwards, and two for the backward pass and the factorisation

# Work is counted, never timed, in units of about a microsecond on one modern core.
WORK_PER_VERTEX = 3.2
WORK_PER_VALUE = 4.5e-4
OVERHEAD_VERTICES = 20
VALUES_PER_WEIGHT_PAIR = 0.1


class Meter:
    """Counts work, so that a budget ends at the same point on every machine."""

    def __init__(self) -> None:
        self.work = 0.0


@dataclass
class Fit:
    """A formula's fitted program. `misfit` is a mean squared error, about 1 for a constant."""

    start: Sum
    assembly: Assembly
    misfit: float
    is_unfinished: bool = False  # More steps might still help.

    @cached_property
    def formula(self) -> Sum:
        return with_weights(self.start, self.assembly.built.weights.tolist())


class Sample:
    """Rows, a target and a loss. Residuals count relative to `sizes`, by default all alike."""

    def __init__(self, table: Table, loss: Loss, meter: Meter, sizes: Floats | None = None) -> None:
        self.table, self.loss, self.meter = table, loss, meter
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
        assembly = Assembly(formula)
        program = assembly.built
        if self.loss.is_quadratic:
            misfit, passes = program.fit(self.columns, self.y, self.scale, max_steps, tolerance)
        else:
            n_rounds = REWEIGHTINGS + max_steps // STEPS_PER_EXTRA_REWEIGHTING
            rows = self.columns, self.y, self.loss, self.root_weights, self.scale
            steps = min(max_steps, STEPS_PER_REWEIGHTING)
            total, passes = reweighted_fit(program, *rows, n_rounds, steps, tolerance)
            misfit = self._misfit(total)
        self._count(assembly, passes)
        is_defined = misfit < math.inf and math.isfinite(sum(program.numbers.tolist()))
        if not is_defined:
            return None
        return Fit(
            formula, assembly, max(misfit, EXACT_MISFIT), passes > PASSES_PER_STEP * max_steps
        )

    def try_as_is(self, formula: Sum) -> Fit | None:
        """Like `fit`, leaving the weights alone."""
        assembly = Assembly(formula)
        misfit = self.misfit_of(assembly.built.evaluate(self.columns))
        self._count(assembly, 1)
        return Fit(formula, assembly, max(misfit, EXACT_MISFIT)) if misfit < math.inf else None

    def misfit_of(self, predictions: Floats) -> float:
        if not self.loss.is_quadratic:
            return self._misfit(self._loss(predictions))
        residuals = self.scale * (self.y - predictions)
        return float(residuals @ residuals)

    def evaluate(self, formula: Sum) -> Floats:
        assembly = Assembly(formula)
        self._count(assembly, 1)
        return assembly.built.evaluate(self.columns)

    def analyse(self, fit: Fit) -> "Analysis":
        program = fit.assembly.built
        values = program.values(self.columns)
        residuals, scale = self.y - values[-1], self.scale
        if not self.loss.is_quadratic:
            scale = self.root_weights * self.loss.root_weights(
                self.y, residuals, ANALYSIS_SMOOTHING
            )
            scale *= math.sqrt(fit.misfit / self.n_rows) / (
                root_mean_square(scale * residuals) or 1.0
            )
        slopes, jacobian = program.differentiate(values, scale)
        self._count(fit.assembly, PASSES_PER_STEP)
        return Analysis(fit, scale, values, slopes, factorize(jacobian, scale * residuals))

    def _loss(self, predictions: Floats) -> float:
        return float(self.root_weights**2 @ self.loss.excess(self.y, predictions))

    def _misfit(self, loss: float) -> float:
        return float((np.maximum(loss, 0) ** (1 / self.loss.degree) / self.unit) ** 2)

    def _count(self, assembly: Assembly, passes: int) -> None:
        values = (
            self.n_rows
            * (assembly.size + VALUES_PER_WEIGHT_PAIR * len(assembly.roles) ** 2)
            * passes
        )
        self.meter.work += (
            WORK_PER_VERTEX * (assembly.size + OVERHEAD_VERTICES) + WORK_PER_VALUE * values
        )


@dataclass
class Analysis:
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
        return self.values[self.fit.assembly.sum_rows[site]]

    def sensitivity(self, site: int) -> Floats:
        """How much each scaled residual moves when 1 is added to this sum."""
        return self.slopes[self.fit.assembly.sum_rows[site]]

    def term_effect(self, site: int, term: int) -> Floats:
        """How much each scaled residual moves, to first order, when this term is doubled."""
        return self.sensitivity(site) * self.term_values(site, term)

    def term_values(self, site: int, term: int) -> Floats:
        row = self.fit.assembly.product_rows[site][term]
        coefficient = self.sites[site].sum.terms[term].coefficient
        return (
            np.full(len(self.scale), coefficient) if row is None else coefficient * self.values[row]
        )
