"""Judge finalists on one common pool of rows, by their expected loss on new rows.

The estimate is the leave-one-out loss, from the Jacobian's leverages, raised by the gate's
handicap and by the formula's description length, which allows for the search's own optimism.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from skevo.fitting.loss import Loss
from skevo.fitting.table import Table
from skevo.formula.editing import with_free_coefficients
from skevo.formula.normal_form import Sum, is_number
from skevo.kernels import instructions as op
from skevo.search.description import description_cost
from skevo.search.gate import Gate
from skevo.search.sample import Analysis, Fit, Meter, Sample
from skevo.search.snapping import Snapper
from skevo.search.views import sizes_of

STEPS = 40
SHARP = 1e-8  # Below this misfit, errors are likely to be rounding, and so relative to y.
EXACT_FLOAT64_MISFIT = 1e-22  # what is left in numbers that were written with twelve digits
EXACT_FLOAT32_MISFIT = 1e-13
ROUNDING = 1e-15
MOST_ROUNDING_MISFIT = 1e-14
LEAST_SPARE_ROWS = 3  # An exact fit with fewer rows to spare may be mere interpolation.
ROWS_PER_COMPLEXITY = 1 / 8  # A shape, like a weight, uses up some of the rows' freedom.
MOST_LEVERAGE = 0.98
# On a long table a term must still remove a visible share of the error to be worth reading.
MOST_EVIDENCE = 1500
NATS_PER_ROW = 5.0  # Few rows tell few formulas apart, so descriptions level off about here.
SNAP_ALLOWANCE = 0.5  # nats
ROUGH_EVIDENCE = 1


@dataclass(frozen=True)
class Finalist:
    """`score` is the logarithm of the expected squared error; `fitness` leaves out the prior."""

    formula: Sum
    score: float
    fitness: float
    misfit: float
    is_exact: bool
    evidence: Analysis | None = field(default=None, repr=False)


class Referee:
    def __init__(self, pool: Table, loss: Loss, gate: Gate, meter: Meter) -> None:
        self.gate, self.meter, self.n_rows = gate, meter, len(pool)
        self.absolute = Sample(pool, loss, meter)
        self.relative = Sample(pool, Loss(), meter, sizes_of(pool.y))
        self.snapper = Snapper(gate.space, gate.units, thorough=True)
        self.nat = 2 / min(len(pool), MOST_EVIDENCE)
        self.tolerance = 0.1 / len(pool)
        is_float32 = (pool.y.astype(np.float32) == pool.y).all() and (pool.y % 1).any()
        self.exact_misfit = EXACT_FLOAT32_MISFIT if is_float32 else EXACT_FLOAT64_MISFIT

    def judge(self, formula: Sum, max_steps: int = STEPS) -> Finalist | None:
        """Fit and score the formula. The score is infinite if the gate refuses it."""
        fit = self.absolute.fit(formula, max_steps, self.tolerance)
        if fit is None:
            return None
        verdict = None
        if fit.misfit < 100 * SHARP:
            sharp = self.relative.fit(formula, max_steps, self.tolerance)
            if sharp and sharp.misfit < SHARP:
                verdict = self._finalist(sharp, self.relative)
        if verdict and (verdict.is_exact or self.absolute.loss.degree != 2):
            return verdict
        ordinary = self._finalist(fit, self.absolute)
        return verdict if verdict and verdict.score < ordinary.score else ordinary

    def settle(self, start: Finalist, max_steps: int = STEPS) -> Finalist | None:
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

    def _better(self, best: Finalist, rival: Sum, max_steps: int) -> Finalist:
        judged = self.judge(rival, max_steps)
        return min(best, self._snapped(judged), key=lambda each: each.score) if judged else best

    def _snapped(self, current: Finalist) -> Finalist:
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
        return description_cost(formula, self.gate.space.n_inputs, self.n_rows, misfit)

    def _finalist(self, fit: Fit, sample: Sample) -> Finalist:
        analysis, program = sample.analyse(fit), fit.assembly.built
        # A column far from zero, such as Unix time, has few digits left for what varies.
        inputs = program.code[:, 0] == op.INPUT
        rounding = np.sum((ROUNDING * analysis.slopes[inputs] * analysis.values[inputs]) ** 2)
        floor = max(self.exact_misfit, min(rounding, MOST_ROUNDING_MISFIT))
        n_spare = self.n_rows - len(program.roles) - fit.start.complexity * ROWS_PER_COMPLEXITY
        is_rounding = fit.misfit <= floor
        if is_rounding:
            fit.misfit, misfit = floor, self.exact_misfit
            left_out = misfit if n_spare > 0 or is_number(fit.start) else 1.0
        else:
            misfit, left_out = fit.misfit, self._left_out_misfit(analysis, sample)
        offset = 2 * math.log(sample.unit) + self.gate.handicap(fit, self.n_rows)
        # With few rows to spare, a large gain comes cheaply, as in Akaike's corrected criterion.
        nats = self.cost(fit.start, misfit)
        nats /= 1 + nats / (NATS_PER_ROW * self.n_rows)
        nats *= self.n_rows / max(n_spare, 0.5)
        score = math.log(left_out) + offset + self.nat * nats
        is_exact = is_rounding and sample is self.relative
        is_exact &= n_spare >= LEAST_SPARE_ROWS or fit.start.complexity <= 2
        return Finalist(fit.formula, score, math.log(misfit) + offset, misfit, is_exact, analysis)

    def _left_out_misfit(self, analysis: Analysis, sample: Sample) -> float:
        basis = analysis.jacobian.basis
        kept = 1 - np.minimum(np.einsum("ij,ij->j", basis, basis), MOST_LEVERAGE)
        observed = sample.misfit_of(sample.y - (sample.y - analysis.values[-1]) / kept)
        # A row that one weight fits by itself shows no error; the noise level says what to expect.
        expected = analysis.fit.misfit / np.mean(kept) * np.mean(1 / kept)
        return float((observed + expected) / 2 if observed < math.inf else expected)
