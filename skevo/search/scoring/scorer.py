"""Score formulas by their posterior probability, on one common sample of rows.

score = -log(evidence) - log(prior) + the constraints' penalty, in nats; the least is the best.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from skevo.expression.editing import with_free_coefficients
from skevo.expression.normal_form import Input, Sum, number
from skevo.expression.numbers import ONE, Constant, constant
from skevo.expression.vertex import FormulaVertex, columns_of, weight_values, weights_of
from skevo.fitting.evidence import sensitivities
from skevo.kernels import instructions as op
from skevo.kernels.instructions import Floats
from skevo.search.constraints.check import Constraints
from skevo.search.fit import Fit, Linearization
from skevo.search.objective import FULL_STEPS, Objective
from skevo.search.scoring.prior import Prior
from skevo.search.scoring.snapping import Snapper

NEGLIGIBLE_ROWS = 1e-3  # A fit ends once a step removes less than this many rows' worth of error.
SHARP = 1e-8  # Below this misfit, errors are likely to be rounding, and so relative to y.
EXACT_FLOAT64_MISFIT = 1e-22  # what is left in numbers that were written with twelve digits
EXACT_FLOAT32_MISFIT = 1e-13  # and in those with seven
LEAST_SPARE_ROWS = 3  # An exact fit with fewer rows to spare may be mere interpolation.
ROWS_PER_COMPLEXITY = 1 / 8  # A shape, like a weight, uses up some of the rows' freedom.
CANCELLATION = 1e-6  # of the misfit, that a formula's own rounding may cause
UNSEEN_PLACE = 3.0  # nats; one experiment in twenty misses the peak or the step that it is about
RIVAL_NATS = 12.0  # A formula this far behind the best has a probability of 6e-6.


@dataclass(frozen=True)
class Written:
    """A guess or a standard curve: a tree that is fitted as it stands, with its own prior."""

    tree: FormulaVertex
    weight_names: tuple[str, ...] | None
    cost: float  # minus the logarithm of its prior
    name: str | None = None  # A guess has none.
    positive: tuple[int, ...] = ()  # indexes of weights
    places: tuple[int, ...] = ()  # those of weights that stand for a place along its one column

    @property
    def is_guess(self) -> bool:
        return self.name is None

    def cost_on(self, X: Floats) -> float:
        """`cost`, and more if a fitted place lies outside these rows."""
        if not self.places:
            return self.cost
        places, column = (
            np.take(weight_values(self.tree), self.places),
            X[:, min(columns_of(self.tree))],
        )
        is_unseen = places.min() < np.nanmin(column) or places.max() > np.nanmax(column)
        return self.cost + UNSEEN_PLACE * bool(is_unseen)

    def has_wrong_sign(self, weights: Floats) -> bool:
        return bool((weights[[*self.positive]] <= 0).any())


@dataclass(frozen=True)
class Candidate:
    """A scored formula. `log_loss` orders candidates by their fit alone."""

    formula: Sum
    score: float
    log_loss: float
    misfit: float
    is_exact: bool
    written: Written | None = None  # with its fitted weights; `formula` is then its normal form
    dispersion: float = 1.0  # the misfit that the evidence went by
    linearization: Linearization | None = field(default=None, repr=False)

    @property
    def complexity(self) -> int:
        return self.written.tree.complexity if self.written else self.formula.complexity

    @property
    def n_weights(self) -> int:
        return len(weights_of(self.written.tree) if self.written else self.formula.weights)

    @property
    def model(self) -> Sum | Written:
        return self.written or self.formula


class Scorer:
    """Fits and scores formulas. `seen` keeps each that came near to the best so far."""

    def __init__(self, objective: Objective, constraints: Constraints, prior: Prior) -> None:
        self.objective, self.constraints, self.prior = objective, constraints, prior
        self.counter, self.n_measurements = objective.counter, objective.n_measurements
        self.snapper = Snapper(constraints.space, constraints.units, thorough=True)
        self.exact_misfit = EXACT_FLOAT32_MISFIT if objective.is_float32 else EXACT_FLOAT64_MISFIT
        self.seen: list[Candidate] = []
        self.best_score = math.inf

    def score(self, model: Sum | Written, max_steps: int = FULL_STEPS) -> Candidate | None:
        """None if it is undefined on a row. The score is infinite if the constraints refuse it."""
        found = self._candidate(model, self.objective, max_steps)
        if found and found.misfit < SHARP and self.objective.relative:
            rounded = self._candidate(model, self.objective.relative, max_steps)
            if rounded and rounded.misfit <= self.exact_misfit:
                found = rounded
        if found and not found.written and found.score < self.best_score + RIVAL_NATS:
            self.best_score = min(self.best_score, found.score)
            self.seen.append(replace(found, linearization=None))
        return found

    def settle(self, start: Candidate, max_steps: int = FULL_STEPS) -> Candidate | None:
        """The best of a candidate as it is, and with its numbers freed and snapped afresh."""
        best = self._snapped(start)
        with suppress(ArithmeticError):
            freed = with_free_coefficients(start.formula)
            if freed.shape != start.formula.shape:
                best = self._better(best, freed, max_steps)
        # The quadratic model undersells a long step, so plain exponents also get a real trial.
        assert best.linearization is not None
        if rounded := self.snapper.snapped(best.linearization, n_rows=1, exponents=True):
            best = self._better(best, rounded, max_steps)
        return best if best.score < math.inf else None

    def best_exact_constant(self) -> Candidate:
        """For where a fitted constant is too large a formula."""
        scored = [self.score(number(constant(value))) for value in self.constraints.space.constants]
        allowed = [each for each in scored if each and each.score < math.inf]
        if not allowed:
            raise ValueError("loss is not finite even for a constant prediction.")
        return min(allowed, key=lambda each: each.log_loss)

    def tree_of(self, candidate: Candidate) -> FormulaVertex:
        """The tree that gives the predictions, for a candidate that has just been scored."""
        assert candidate.linearization is not None
        fit = candidate.linearization.fit
        return fit.tree or self.objective.whole_tree(fit)

    def rough_score(self, formula: Sum, misfit: float) -> float:
        """An estimate, up to a constant, that needs no Jacobian."""
        fit = self.n_measurements * math.log(misfit) / 2
        return fit + self.prior.description_length(formula, misfit, self.n_measurements)

    def _better(self, best: Candidate, rival: Sum, max_steps: int) -> Candidate:
        scored = self.score(rival, max_steps)
        return min(best, self._snapped(scored), key=lambda each: each.score) if scored else best

    def _snapped(self, current: Candidate) -> Candidate:
        """Snap exponents, then coefficients, for as long as the score gains."""
        is_improving = True
        while is_improving:
            is_improving = False
            for exponents in (True, False):
                assert current.linearization is not None
                snapped = self.snapper.snapped(
                    current.linearization, self.n_measurements, exponents
                )
                found = self.score(snapped) if snapped else None
                if found and found.score <= current.score:
                    current, is_improving = found, True
        return current

    def _candidate(
        self, model: Sum | Written, objective: Objective, max_steps: int
    ) -> Candidate | None:
        tolerance, written = NEGLIGIBLE_ROWS / self.n_measurements, None
        if isinstance(model, Written):
            fit = objective.fit_as_written(model.tree, model.positive, max_steps, tolerance)
            if not (fit and fit.tree) or model.has_wrong_sign(fit.compiled.program.weights):
                return None
            written = replace(model, tree=fit.tree)
        else:
            fit = objective.fit(model, max_steps, tolerance)
        if fit is None:
            return None
        linearization = objective.linearize(fit)
        inputs, own = _rounding(linearization)
        if own > max(CANCELLATION * fit.misfit, EXACT_FLOAT32_MISFIT):
            return None  # Its weights cancel, so it fits with float64's errors and not its shape.
        if written and not written.is_guess and _is_degenerate(linearization):
            return None
        is_rounding = fit.misfit <= max(self.exact_misfit, min(inputs, EXACT_FLOAT32_MISFIT / 10))
        if is_rounding:  # All such fits are equally good, and only their shapes differ.
            fit.misfit = self.exact_misfit
        dispersion = objective.dispersion(linearization)
        score = written.cost_on(self.objective.X) if written else self.prior.cost(fit.start)
        score += self.constraints.penalty(fit, self.n_measurements) - objective.log_evidence(
            linearization, dispersion
        )
        is_exact = is_rounding and objective is not self.objective and _is_proof(fit, objective)
        log_loss = objective.log_loss(fit.misfit)
        return Candidate(
            fit.formula, score, log_loss, fit.misfit, is_exact, written, dispersion, linearization
        )


def _rounding(linearization: Linearization) -> tuple[float, float]:
    """The misfit that rounding causes: the columns', much for Unix time, and the formula's own."""
    values, slopes = linearization.values, linearization.slopes
    errors = np.nansum((1e-15 * slopes * values) ** 2, axis=1)
    inputs = errors[linearization.fit.compiled.program.code[:, 0] == op.INPUT].sum()
    # Each instruction must be allowed as much as the columns and the result have anyway.
    return float(inputs), float(errors.max() - len(errors) ** 2 * (inputs + errors[-1]))


def _is_degenerate(linearization: Linearization) -> bool:
    """A curve that has run to a limit, where a weight does nothing, is another curve by name."""
    fit, weights = linearization.fit, linearization.fit.compiled.program.weights
    noise = math.sqrt(fit.misfit / len(linearization.scale))
    return sensitivities(linearization.jacobian, weights, fit.misfit).min() < noise / 10


def _is_proof(fit: Fit, objective: Objective) -> bool:
    """Whether there are too many rows for an exact fit to be mere interpolation."""
    formula = fit.start
    n_spare: float = objective.n_rows - len(fit.compiled.roles)
    is_linear = all(
        type(term.coefficient) is not Constant
        and [(type(base), power is ONE) for base, power in term.factors] in ([], [(Input, True)])
        for term in formula.terms
    )
    if not is_linear:
        n_spare -= formula.complexity * ROWS_PER_COMPLEXITY
    return n_spare >= LEAST_SPARE_ROWS or formula.complexity <= 2
