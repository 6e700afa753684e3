"""Judge finalists on one common pool of rows, by their expected loss on new rows.

The estimate is the leave-one-out loss, from the Jacobian's leverages, raised by the gate's
handicap and by the formula's description length, which allows for the search's own optimism.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from skevo.expression.editing import with_free_coefficients
from skevo.expression.normal_form import Factor, Sum, is_number, number
from skevo.expression.numbers import constant
from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import Loss
from skevo.kernels import instructions as op
from skevo.kernels.instructions import Floats
from skevo.search.constraints.check import Constraints
from skevo.search.objective import Fit, Linearization, Objective, WorkCounter, sizes_of
from skevo.search.scoring.prior import description_cost, is_straight
from skevo.search.scoring.snapping import Snapper

STEPS = 40
NEGLIGIBLE_ROWS = 0.1  # A fit ends once a step removes less than this many rows' worth of error.
SHARP = 1e-8  # Below this misfit, errors are likely to be rounding, and so relative to y.
# From here on, a formula gains by being scored on relative error, and fully once its misfit is
# `FADE` times smaller. A sudden gain would go to whichever rival first overfits past the line.
NEARLY_SHARP, FADE = 1e-6, 1e4
EXACT_FLOAT64_MISFIT = 1e-22  # what is left in numbers that were written with twelve digits
EXACT_FLOAT32_MISFIT = 1e-13
ROUNDING = 1e-15
MOST_ROUNDING_MISFIT = 1e-14
LEAST_SPARE_ROWS = 3  # An exact fit with fewer rows to spare may be mere interpolation.
ROWS_PER_COMPLEXITY = 1 / 8  # A shape, like a weight, uses up some of the rows' freedom.
MOST_LEVERAGE = 0.98
# A singularity can be bent to meet any one row, so a row that it mostly decides proves nothing.
SINGULAR_LEVERAGE = 0.5
LEAST_FREEDOM = 1e-11  # A leverage any nearer to 1 is 1, but for rounding.
# On a long table a term must still remove a visible share of the error to be worth reading.
MOST_EVIDENCE = 1500
SNAP_ALLOWANCE = 0.5  # nats
ROUGH_EVIDENCE = 1


@dataclass(frozen=True)
class Candidate:
    """`score` is the logarithm of the expected squared error; `fitness` leaves out the prior."""

    formula: Sum
    score: float
    fitness: float
    misfit: float
    is_exact: bool
    evidence: Linearization | None = field(default=None, repr=False)


class Scorer:
    def __init__(
        self, sample: Dataset, loss: Loss, constraints: Constraints, counter: WorkCounter
    ) -> None:
        self.constraints, self.counter, self.n_rows = constraints, counter, len(sample)
        self.absolute = Objective(sample, loss, counter)
        self.relative = Objective(sample, Loss(), counter, sizes_of(sample.y))
        self.snapper = Snapper(constraints.space, constraints.units, thorough=True)
        self.nat = 2 / min(len(sample), MOST_EVIDENCE)
        self.tolerance = NEGLIGIBLE_ROWS / len(sample)
        is_float32 = (sample.y.astype(np.float32) == sample.y).all() and (sample.y % 1).any()
        self.exact_misfit = EXACT_FLOAT32_MISFIT if is_float32 else EXACT_FLOAT64_MISFIT

    def judge(self, formula: Sum, max_steps: int = STEPS) -> Candidate | None:
        """Fit and score the formula. The score is infinite if the gate refuses it."""
        fit = self.absolute.fit(formula, max_steps, self.tolerance)
        if fit is None:
            return None
        verdict, is_squared = None, self.absolute.loss.degree == 2
        if fit.misfit < NEARLY_SHARP:
            sharp = self.relative.fit(formula, max_steps, self.tolerance)
            if sharp and sharp.misfit < (NEARLY_SHARP if is_squared else SHARP):
                verdict = self._candidate(sharp, self.relative)
        if verdict and (verdict.is_exact or not is_squared):
            return verdict
        ordinary = self._candidate(fit, self.absolute)
        if not verdict or verdict.score >= ordinary.score:
            return ordinary
        sharpness = math.log(NEARLY_SHARP / max(fit.misfit, verdict.misfit)) / math.log(FADE)
        gain = min(sharpness, 1.0) * (ordinary.score - verdict.score)
        return replace(verdict, score=ordinary.score - gain)

    def settle(self, start: Candidate, max_steps: int = STEPS) -> Candidate | None:
        """The best of a finalist as it is, and with its numbers freed and snapped afresh."""
        best = self._snapped(start)
        with suppress(ArithmeticError):
            freed = with_free_coefficients(start.formula)
            if freed.shape != start.formula.shape:
                best = self._better(best, freed, max_steps)
        # The quadratic model undersells a long step, so plain exponents also get a real trial.
        assert best.evidence is not None
        if rounded := self.snapper.snapped(best.evidence, ROUGH_EVIDENCE, exponents=True):
            best = self._better(best, rounded, max_steps)
        return best if best.score < math.inf else None

    def best_exact_constant(self) -> Candidate:
        """For where a fitted constant is too large a formula."""
        judged = [self.judge(number(constant(value))) for value in self.constraints.space.constants]
        allowed = [each for each in judged if each and each.score < math.inf]
        if not allowed:
            raise ValueError("loss is not finite even for a constant prediction.")
        return min(allowed, key=lambda each: each.fitness)

    def _better(self, best: Candidate, rival: Sum, max_steps: int) -> Candidate:
        judged = self.judge(rival, max_steps)
        return min(best, self._snapped(judged), key=lambda each: each.score) if judged else best

    def _snapped(self, current: Candidate) -> Candidate:
        """Snap exponents, then coefficients, for as long as the score allows."""
        is_improving = True
        while is_improving:
            is_improving = False
            for exponents in (True, False):
                assert current.evidence is not None
                snapped = self.snapper.snapped(current.evidence, self.n_rows, exponents)
                found = self.judge(snapped) if snapped else None
                if found and found.score <= current.score + SNAP_ALLOWANCE * self.nat:
                    current, is_improving = found, True
        return current

    def cost(self, formula: Sum, misfit: float) -> float:
        constraints = self.constraints
        return description_cost(
            formula, constraints.space.n_inputs, self.n_rows, misfit, constraints.units
        )

    def _candidate(self, fit: Fit, objective: Objective) -> Candidate:
        linearization, formula = objective.linearize(fit), fit.start
        leverages = np.einsum(
            "ij,ij->j", linearization.jacobian.basis, linearization.jacobian.basis
        )
        n_spare: float = self.n_rows - len(formula.weights)
        floor = max(self.exact_misfit, min(_input_rounding(linearization), MOST_ROUNDING_MISFIT))
        is_rounding = fit.misfit <= floor
        if not (is_rounding and all(map(is_straight, formula.terms))):
            n_spare -= formula.complexity * ROWS_PER_COMPLEXITY
        fit.misfit = max(fit.misfit, floor)
        penalty, is_singular = self.constraints.inspect(fit, self.n_rows)
        if is_rounding:
            misfit = self.exact_misfit
            left_out = misfit if n_spare > 0 else 1.0
        else:
            misfit, left_out = fit.misfit, _left_out_misfit(linearization, objective, leverages)
            if is_singular:
                shares = np.maximum(leverages, _shares_of_spikes(linearization))
                leverages[shares > SINGULAR_LEVERAGE] = 1
        unchecked = _unchecked_misfit(objective, leverages, 0.0 if is_rounding else misfit)
        left_out = misfit if is_rounding and is_number(formula) else left_out + unchecked

        offset = 2 * math.log(objective.unit) + penalty
        score = math.log(left_out) + offset + self.nat * self.cost(formula, misfit)
        is_proved = (n_spare >= LEAST_SPARE_ROWS and not unchecked) or formula.complexity <= 2
        is_exact = is_rounding and is_proved and objective is self.relative
        return Candidate(
            fit.formula, score, math.log(misfit) + offset, misfit, is_exact, linearization
        )


def _shares_of_spikes(linearization: Linearization) -> Floats:
    """Each row's largest share in a term's effect: a leverage that snapping cannot hide.

    Terms that only feed a singular part are left out, since that may be as tame as sin(u)/u.
    """
    shares = np.zeros(len(linearization.scale))
    for index, site in enumerate(linearization.sites):
        if all(_is_plain_bracket(outer.terms[i].factors[j]) for outer, i, j, _ in site.path):
            for position in range(len(site.sum.terms)):
                squares = linearization.term_effect(index, position) ** 2
                shares = np.fmax(shares, squares / squares.sum())
    return shares


def _is_plain_bracket(factor: Factor) -> bool:
    return type(factor[0]) is Sum and factor[1] >= 1


def _input_rounding(linearization: Linearization) -> float:
    """The misfit that the columns' own rounding causes: much for one such as Unix time."""
    inputs = linearization.fit.compiled.program.code[:, 0] == op.INPUT
    return float(
        np.sum((ROUNDING * linearization.slopes[inputs] * linearization.values[inputs]) ** 2)
    )


def _left_out_misfit(
    linearization: Linearization, objective: Objective, leverages: Floats
) -> float:
    kept = 1 - np.minimum(leverages, MOST_LEVERAGE)
    observed = objective.misfit_of(objective.y - (objective.y - linearization.values[-1]) / kept)
    # A row of high leverage shows little error; the noise level says what to expect there.
    expected = linearization.fit.misfit / np.mean(kept) * np.mean(1 / kept)
    return float((observed + expected) / 2 if observed < math.inf else expected)


def _unchecked_misfit(objective: Objective, leverages: Floats, noise: float) -> float:
    """What to charge for rows that a weight fits all by itself, as a spike on an outlier does.

    The other rows say next to nothing of such a row, so a guess there may be as bad as any.
    """
    alone = np.flatnonzero(leverages > MOST_LEVERAGE)
    if not len(alone):
        return 0.0
    worst_miss = np.max((objective.scale * (objective.y - np.median(objective.y))) ** 2)
    freedom = 1 - leverages[alone]
    variances = np.where(freedom > LEAST_FREEDOM, noise / objective.n_rows / freedom, np.inf)
    return float(np.minimum(variances, worst_miss).sum())
