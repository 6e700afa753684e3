"""The objective: how well a formula, in the hole of a skeleton, explains the rows.

Nothing else in the search reads y or knows the likelihood. Moves work from a `Linearization`, and
initial formulas and transforms from a `WorkingTarget`.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from skevo.expression.compiling import Compiled
from skevo.expression.conversion import to_normal_form, to_vertex
from skevo.expression.normal_form import Sum, number
from skevo.expression.skeleton import filled, holes_in
from skevo.expression.vertex import FormulaVertex, with_values
from skevo.fitting.dataset import Dataset, Indexes, root_mean_square
from skevo.fitting.evidence import Residuals, log_evidence
from skevo.fitting.families import Bernoulli, Family
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.noise import GrowingNoise
from skevo.fitting.reweighting import (
    FirstStep,
    fisher_scoring,
    mean_deviance,
    reweighted_fit,
    row_losses,
    total_loss,
    working_rows,
)
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns, Program, factorize
from skevo.search import work
from skevo.search.fit import Fit, Linearization
from skevo.search.work import WorkCounter

EXACT_MISFIT = 1e-26  # errors of 1e-13, which leaves room for rounding in a long formula
ROUNDING_ROOM = 1e-2  # of |y|, so that the rounding of a large offset still counts as exact
SEARCH_TOLERANCE = 0.01  # A child's fit ends once a step gains less than this share.
SMOOTHING = 0.5  # A loss's kink must be well rounded before a quadratic model means much.
LEAST_FREEDOM = 0.02  # With a leverage any nearer to 1, a row's residual tells nothing.
SHORT_STEPS = 6  # enough to tell whether a formula has promise
FULL_STEPS = 30  # enough to converge from a fair start
HOLE_STARTS = (1.0, -1.0, 1e2, -1e2, 1e-2, 1e6, -1e6)  # A skeleton may have a pole or end at any.
ARRAYS_PER_PASS = 4  # that NumPy works through for a family, beside the kernel's own pass
MOST_LOG_MISFIT = 100.0
PASSES_PER_STEP = 3  # one forwards, and two for the backward pass and the factorisation


@dataclass(frozen=True)
class WorkingTarget:
    """What the hole should give on each row of its arguments, as a least-squares problem."""

    X: Floats
    values: Floats
    weights: Floats

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | Indexes | NDArray[np.bool_]) -> "WorkingTarget":
        return WorkingTarget(self.X[rows], self.values[rows], self.weights[rows])

    def objective(self, counter: WorkCounter, sizes: Floats | None = None) -> "Objective":
        ones, points = np.ones(len(self)), np.arange(len(self), dtype=np.uint64)
        data = Dataset(self.X, self.values, self.weights, self.weights, ones, points, ones)
        return Objective(data, Likelihood(), counter, sizes=sizes)


class Objective:
    """A data set, a likelihood and perhaps a skeleton, against which formulas are fitted.

    Residuals count against `sizes` if given, and otherwise against those of the best constant.
    For an exponential family, this gives a `LinkedObjective`.
    """

    def __new__(
        cls,
        data: Dataset | None = None,
        likelihood: Likelihood | None = None,
        *_: object,
        **__: object,
    ) -> "Objective":
        return super().__new__(LinkedObjective if isinstance(likelihood, Family) else cls)

    def __init__(
        self,
        data: Dataset,
        likelihood: Likelihood,
        counter: WorkCounter,
        skeleton: FormulaVertex | None = None,
        sizes: Floats | None = None,
    ) -> None:
        self._data = data = replace(data, X=np.asfortranarray(data.X), y=np.array(data.y))
        self._likelihood, self.skeleton = likelihood, skeleton
        self.counter, self.n_rows, self.n_measurements = counter, len(data), data.n_measurements
        middle = likelihood.best_constant(data)
        self._start_scales(middle, sizes)
        self._constant = number(middle)
        if skeleton:
            self._start_template()

    @cached_property
    def X(self) -> Floats:
        """The hole's arguments, which are the columns of every formula that is fitted here."""
        if not (self.skeleton and holes_in(self.skeleton)[0].children):
            return self._data.X
        compiled = self._compile(self.constant())
        return compiled.program.values(self._data.columns)[list(compiled.argument_rows)].T

    @property
    def is_least_squares(self) -> bool:
        """Whether the working target is the whole truth about this objective."""
        return self.skeleton is None and type(self._likelihood) in (Likelihood, GrowingNoise)

    @property
    def n_points(self) -> int:
        """The distinct rows of X, which are all that can tell one shape from another."""
        return int(self._data.point_indexes.max()) + 1

    @cached_property
    def relative(self) -> "Objective | None":
        """Least squares on errors relative to y, as those of rounding are; None if y has noise."""
        if self._data.known_deviation or self._likelihood.inverse_link:
            return None
        data = replace(self._data, sizes=np.ones(self.n_rows))
        return Objective(data, Likelihood(), self.counter, self.skeleton, sizes_of(data.y))

    @cached_property
    def is_float32(self) -> bool:
        y = self._data.y
        return bool((y.astype(np.float32) == y).all() and (y % 1).any())

    def constant(self) -> Sum:
        """A start for the best constant in the hole."""
        return self._constant

    def fit(self, formula: Sum, max_steps: int, tolerance: float = SEARCH_TOLERANCE) -> Fit | None:
        """None if the formula is undefined on a row."""
        compiled = self._compile(formula)
        misfit, passes = self._fit(compiled, max_steps, tolerance)
        is_unfinished = passes > PASSES_PER_STEP * max_steps
        return Fit(formula, compiled, misfit, is_unfinished) if misfit < math.inf else None

    def fit_as_written(
        self, tree: FormulaVertex, positive: tuple[int, ...], max_steps: int, tolerance: float
    ) -> Fit | None:
        """Fit a whole tree, which needs no hole, and keep its ties."""
        compiled = Compiled(None, tree, positive)
        misfit, _ = self._fit(compiled, max_steps, tolerance)
        tree = with_values(tree, compiled.program.weights.tolist())
        try:
            return (
                Fit(to_normal_form(tree), compiled, misfit, tree=tree)
                if misfit < math.inf
                else None
            )
        except ArithmeticError:
            return None

    def try_as_is(self, formula: Sum) -> Fit | None:
        """Like `fit`, leaving the weights alone."""
        compiled = self._compile(formula)
        predictions = compiled.program.evaluate(self._data.columns)
        if self._likelihood.is_quadratic:
            residuals = self.scale * (self._data.y - predictions)
            misfit = float(residuals @ residuals)
        else:
            misfit = self._misfit(total_loss(self._data, self._likelihood, predictions))
        self._count(compiled, 1)
        return Fit(formula, compiled, max(misfit, EXACT_MISFIT)) if misfit < math.inf else None

    def evaluate(self, formula: Sum) -> Floats:
        """The formula's own values, without the skeleton."""
        compiled = Compiled(formula)
        self._count(compiled, 1)
        return compiled.program.evaluate(self._arguments)

    def whole_tree(self, fit: Fit) -> FormulaVertex:
        """The fitted skeleton with the formula in its hole: the tree that gives the predictions."""
        tree = to_vertex(fit.formula)
        if self.skeleton is None:
            return tree
        weights = fit.compiled.program.weights[len(fit.roles) :].tolist()
        return filled(with_values(self.skeleton, weights), tree)

    def linearize(self, fit: Fit) -> Linearization:
        program = fit.compiled.program
        values = program.values(self._data.columns)
        scale, residuals = self._working_rows(values[-1], fit.misfit)
        slopes, jacobian = program.differentiate(values, scale)
        self._count(fit.compiled, PASSES_PER_STEP)
        scaled = scale * residuals
        return Linearization(fit, scale, scaled, values, slopes, factorize(jacobian, scaled))

    def start_from(self, linearization: Linearization) -> None:
        """Let the next fits begin with this one's row weights, as its children should."""
        self.scale = linearization.scale

    def working_target(self, formula: Sum | None = None) -> WorkingTarget:
        """One Gauss-Newton step for the hole's values, from `formula` or else from a constant."""
        data = self._data
        if self.skeleton is None and not self._likelihood.inverse_link:
            return WorkingTarget(data.X, data.y, data.root_weights**2)
        fit = self.fit(formula or self.constant(), SHORT_STEPS)
        if fit is None:
            raise ValueError("The skeleton is undefined on some rows.")
        near = self.linearize(fit)
        slopes = near.sensitivity(-1)
        values = near.sum_values(-1) + near.residuals / slopes
        is_told = np.isfinite(values) & np.isfinite(slopes)  # The hole may have no effect on a row.
        if not is_told.any():
            return WorkingTarget(self.X, near.residuals, np.ones(self.n_rows))
        slopes = np.where(is_told, slopes, 0) / np.abs(slopes[is_told]).max()
        return WorkingTarget(self.X, np.where(is_told, values, 0), slopes**2)

    def dispersion(self, linearization: Linearization) -> float:
        """The misfit that the evidence goes by: that of a Gaussian which would be as likely."""
        data, fit = self._data, linearization.fit
        variance = self._likelihood.profiled(data, data.y - linearization.values[-1])
        misfit = variance / self._unit**2 if variance else fit.misfit
        # A formula that was written down beforehand has not been bent to any row.
        return misfit if fit.tree else misfit + self._unchecked(linearization)

    def log_evidence(self, linearization: Linearization, dispersion: float) -> float:
        """The logarithm of the rows' probability given the shape, its weights integrated out."""
        data, fit, known = self._data, linearization.fit, self._known_variance(dispersion)
        residuals = Residuals(
            dispersion, self._scatter(linearization), data.n_measurements, self.n_points
        )
        weights = fit.compiled.program.weights
        return self._log_scale + log_evidence(residuals, linearization.jacobian, weights, known)

    def log_loss(self, misfit: float) -> float:
        """A misfit as a logarithm that compares between objectives on the same rows."""
        return math.log(misfit) - 2 * self._log_scale / self._data.n_measurements

    def chi_square_per_row(self, misfit: float) -> float:
        """About 1 for the true formula if the noise is known; 0 if it is not."""
        deviation = self._data.known_deviation
        return misfit * (self._unit / deviation) ** 2 if deviation else 0.0

    @cached_property
    def _arguments(self) -> Columns:
        return Columns.of(self.X)

    @cached_property
    def _log_scale(self) -> float:
        """What the rows' own scales add to the logarithm of the likelihood."""
        scale, counts = (
            self.scale if self._likelihood.is_quadratic else self._even_scale,
            self._data.counts,
        )
        return float(counts @ np.log(scale / np.sqrt(counts)))

    def _scatter(self, linearization: Linearization) -> float:
        """The share of the misfit that lies between replicates, where no formula can reach it."""
        if self.n_points == self.n_rows:
            return 0.0
        points, scale = self._data.point_indexes, linearization.scale
        residuals = linearization.residuals
        sums, weights = np.bincount(points, scale * residuals), np.bincount(points, scale * scale)
        return float(1 - np.nansum(sums * sums / weights) / (residuals @ residuals))

    def _unchecked(self, linearization: Linearization) -> float:
        """The variance with which the other rows predict those that a weight fits by itself.

        Among all the shapes of a search, one can always be bent to meet an outlier. That proves
        nothing and ruins predictions, so such a row is charged as a miss, at most a constant's.
        """
        data = self._data
        freedom = 1 - linearization.jacobian.leverages / data.counts
        if not (alone := freedom < LEAST_FREEDOM).any():
            return 0.0
        variance = linearization.fit.misfit / data.n_measurements
        excess = variance * (1 / freedom[alone] - 1 / LEAST_FREEDOM)
        misses = self._misses(linearization.fit)[alone]
        is_seen = freedom[alone] > LEAST_FREEDOM**2  # Otherwise even that variance is luck.
        return float(np.where(is_seen, np.minimum(excess, misses), misses).sum())

    def _misses(self, fit: Fit) -> Floats:
        """What each row would add to the fit's misfit if a constant predicted it."""
        return (self.scale * (self._data.y - np.median(self._data.y))) ** 2

    def _known_variance(self, dispersion: float) -> float | None:
        """That of one measurement, in the misfit's units."""
        deviation = self._data.known_deviation
        return (deviation / self._unit) ** 2 / self._total_weight if deviation else None

    def _start_scales(self, middle: float, sizes: Floats | None) -> None:
        data, likelihood = self._data, self._likelihood
        # `_unit` is the root of the mean loss that a misfit of 1 stands for.
        self._total_weight = float(data.weights.sum())
        self._unit = likelihood.spread(data) if sizes is None else 1.0
        shares = data.root_weights / math.sqrt(self._total_weight)
        self._even_scale = shares / (self._unit if sizes is None else sizes)
        deviations = data.y - middle
        if likelihood.is_quadratic:
            self.scale = self._even_scale * likelihood.root_weights(data.y, deviations, 1.0)
        else:
            self.scale = shares / (root_mean_square(deviations) or 1.0)

    def _start_template(self) -> None:
        """A constant to start from. Every fit starts the skeleton's weights as they were given."""
        fits = (self.fit(number(value), FULL_STEPS) for value in HOLE_STARTS)
        fit = min(filter(None, fits), key=lambda each: round(each.misfit, 6), default=None)
        if fit is None:
            raise ValueError("The skeleton is undefined on some rows.")
        self._constant = fit.formula

    def _compile(self, formula: Sum) -> Compiled:
        return Compiled(formula, self.skeleton)

    def _fit(self, compiled: Compiled, max_steps: int, tolerance: float) -> tuple[float, int]:
        program, data, likelihood = compiled.program, self._data, self._likelihood
        if likelihood.is_quadratic:
            misfit, passes = program.fit(data.columns, data.y, self.scale, max_steps, tolerance)
        else:
            loss, passes = self._reweighted_fit(program, max_steps, tolerance)
            misfit = self._misfit(loss)
        self._count(compiled, passes)
        is_defined = misfit < math.inf and math.isfinite(sum(program.numbers.tolist()))
        return (max(misfit, EXACT_MISFIT) if is_defined else math.inf), passes

    def _reweighted_fit(
        self, program: Program, max_steps: int, tolerance: float
    ) -> tuple[float, int]:
        return reweighted_fit(
            program, self._data, self._likelihood, self.scale, max_steps, tolerance
        )

    def _working_rows(self, values: Floats, misfit: float) -> tuple[Floats, Floats]:
        """With factors such that a change in the sum of squares is one in the misfit."""
        if self._likelihood.is_quadratic:
            return self.scale, self._data.y - values
        scale, residuals = working_rows(self._data, self._likelihood, values, SMOOTHING)
        size = root_mean_square(scale * residuals) or 1.0
        return scale * math.sqrt(misfit / self.n_rows) / size, residuals

    def _misfit(self, loss: float) -> float:
        root = np.maximum(loss / self._total_weight, 0) ** (1 / self._likelihood.degree)
        return float((root / self._unit) ** 2)

    def _count(self, compiled: Compiled, passes: int) -> None:
        # The factorisation's loops run ten times as fast as the instructions'.
        n_values = self.n_rows * (compiled.size + len(compiled.roles) ** 2 / 10) * passes
        self.counter.work += (
            work.PER_CALL + work.PER_VERTEX * compiled.size + work.PER_KERNEL_VALUE * n_values
        )


class LinkedObjective(Objective):
    """The objective under an exponential family, whose formulas are on the link's scale.

    The misfit is Cox and Snell's: the likelihood over the best constant's, to the power -2/n. So
    n*log(misfit)/2 is in nats, as under a Gaussian, and the search needs to know no more.
    """

    _likelihood: Family
    _first_step: FirstStep

    def start_from(self, linearization: Linearization) -> None:
        scale, values = linearization.scale, linearization.values[-1]
        target = values + linearization.residuals / scale
        self._first_step = self._first_step._replace(scale=scale, target=target)

    def _start_scales(self, middle: float, sizes: Floats | None) -> None:
        self._first_step, self._middle = FirstStep.of(self._data, self._likelihood), middle
        self._log_unit = self._log_misfit(self._first_step.limit)

    @cached_property
    def _log_scale(self) -> float:
        return -self.n_measurements * self._log_unit / 2

    def _log_misfit(self, loss: float) -> float:
        return self._likelihood.log_misfit(mean_deviance(self._data, loss))

    def _misfit(self, loss: float) -> float:
        if loss == math.inf:
            return math.inf
        return math.exp(min(self._log_misfit(loss) - self._log_unit, MOST_LOG_MISFIT))

    def _per_loss(self, misfit: float) -> float:
        """The misfit's derivative by the total loss."""
        dispersion = self._likelihood.dispersion_at(math.log(misfit) + self._log_unit)
        return misfit * mean_deviance(self._data, 1.0) / dispersion

    def _working_rows(self, values: Floats, misfit: float) -> tuple[Floats, Floats]:
        scale, residuals = working_rows(self._data, self._likelihood, values)
        return scale * math.sqrt(self._per_loss(misfit)), residuals

    def _reweighted_fit(
        self, program: Program, max_steps: int, tolerance: float
    ) -> tuple[float, int]:
        loss, passes = fisher_scoring(
            program, self._data, self._likelihood, self._first_step, max_steps, tolerance
        )
        self.counter.work += passes * ARRAYS_PER_PASS * work.PER_NUMPY_VALUE * self.n_rows
        return loss, passes

    def _known_variance(self, dispersion: float) -> float | None:
        return dispersion / self.n_measurements if isinstance(self._likelihood, Bernoulli) else None

    def _scatter(self, linearization: Linearization) -> float:
        """Classes and counts have a scatter of their own, which replicates need not measure."""
        return 0.0 if self._likelihood.least_dispersion else super()._scatter(linearization)

    def _misses(self, fit: Fit) -> Floats:
        losses = row_losses(self._data, self._likelihood, np.full(self.n_rows, self._middle))
        shares = self._data.weights * losses
        return (
            shares * (self._first_step.limit / (shares.sum() or 1.0)) * self._per_loss(fit.misfit)
        )


def sizes_of(y: Floats) -> Floats:
    """What errors are relative to: |y|, but no less than is usual and no more than y varies."""
    usual = float(np.median(np.abs(y))) or root_mean_square(y) or 1.0
    spread = root_mean_square(y - y.mean()) if np.ptp(y) else 0.0
    return np.hypot(spread, ROUNDING_ROOM * y) if 0 < spread < usual else np.hypot(y, usual)
