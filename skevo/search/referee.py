"""Judge finalists on one common pool of rows, by their expected loss on new rows.

The estimate is the leave-one-out loss, from the Jacobian's leverages, raised by the gate's
handicap and by the formula's description length, which allows for the search's own optimism.
"""

import heapq
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from skevo.fitting.loss import Loss
from skevo.fitting.table import Table
from skevo.formula.editing import with_free_coefficients
from skevo.formula.normal_form import Sum, is_number
from skevo.kernels import instructions as op
from skevo.search import algebra
from skevo.search.description import description_cost, weight_cost
from skevo.search.gate import Gate
from skevo.search.sample import EXACT_MISFIT, Analysis, Fit, Meter, Sample
from skevo.search.snapping import Snapper
from skevo.search.views import sizes_of

STEPS = 40
STEPS_AFTER_REWRITING = 10
SHARP = 1e-8  # Below this misfit, errors are likely to be rounding, and so relative to y.
NEARLY_EXACT = 1e-22  # what is left in numbers that were written with twelve digits
EXACT_FLOAT32_MISFIT = 1e-13
ROUNDING = 1e-15
MOST_ROUNDING_MISFIT = 1e-14
LEAST_SPARE_ROWS = 3  # An exact fit with fewer rows to spare may be mere interpolation.
MOST_LEVERAGE = 0.98
# On a long table a term must still remove a visible share of the error to be worth reading.
MOST_EVIDENCE = 2000
SNAP_ALLOWANCE = 0.5  # nats
ROUGH_EVIDENCE = 1
DETOUR = 14.0  # nats that a rewrite may add on the way to a shorter form


@dataclass(frozen=True)
class Finalist:
    """`score` is the logarithm of the expected squared error; `fitness` leaves out the prior."""

    formula: Sum
    score: float
    fitness: float
    misfit: float
    is_exact: bool
    evidence: Analysis | None = field(default=None, repr=False)

    def __reduce__(self) -> tuple[type, tuple]:
        return Finalist, (self.formula, self.score, self.fitness, self.misfit, self.is_exact)


class Referee:
    def __init__(self, pool: Table, loss: Loss, gate: Gate, meter: Meter) -> None:
        self.gate, self.meter, self.n_rows = gate, meter, len(pool)
        self.absolute = Sample(pool, loss, meter)
        self.relative = Sample(pool, Loss(), meter, sizes_of(pool.y))
        self.snapper = Snapper(gate.space, gate.units, thorough=True)
        self.nat = 2 / min(len(pool), MOST_EVIDENCE)
        self.tolerance = 0.1 / len(pool)
        is_float32 = (pool.y.astype(np.float32) == pool.y).all() and (pool.y % 1).any()
        self.exact_misfit = EXACT_FLOAT32_MISFIT if is_float32 else EXACT_MISFIT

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

    def settle(self, formula: Sum, max_steps: int = STEPS) -> Finalist | None:
        """The best of the formula as it is, and with its numbers freed and snapped afresh."""
        starts = [formula]
        with suppress(ArithmeticError):
            if (freed := with_free_coefficients(formula)).shape != formula.shape:
                starts.append(freed)
        settled = [
            self._snapped(each) for start in starts if (each := self.judge(start, max_steps))
        ]
        for each in list(settled):
            # The quadratic model undersells a large step, so plain exponents get a real trial.
            rounded = each.evidence and self.snapper.snapped(
                each.evidence, ROUGH_EVIDENCE, exponents=True
            )
            if rounded and (found := self.judge(rounded, max_steps)):
                settled.append(self._snapped(found))
        best = min(settled, key=lambda each: each.score, default=None)
        return best if best and best.score < math.inf else None

    def simplify(self, best: Finalist, must_stop: Callable[[], bool]) -> Finalist:
        """Search the formula's rewritings, most promising first, for a shorter form."""
        seen = {best.formula.shape}
        queue: list[tuple[float, int, Sum]] = []

        def offer(source: Finalist) -> None:
            for formula in algebra.rewritings(source.formula, algebra.REWRITES):
                self.meter.work += 8 * formula.complexity
                if formula.shape not in seen:
                    seen.add(formula.shape)
                    # Weights are counted cheaply here, since many of them are about to be snapped.
                    growth = self._cost(formula, 1.0) - self._cost(source.formula, 1.0)
                    nats = (source.score - start) / self.nat + growth
                    heapq.heappush(queue, (nats, len(seen), formula))

        start = best.score
        offer(best)
        while queue and not must_stop():
            nats, _, formula = heapq.heappop(queue)
            if nats > (best.score - start) / self.nat + DETOUR:
                break
            rough = self.absolute.fit(formula, 3)
            if rough is None or rough.misfit > 1.5 * best.misfit + SHARP:
                continue
            found = self.settle(formula, STEPS_AFTER_REWRITING)
            if found and found.score < best.score + DETOUR * self.nat:
                if found.formula.shape == formula.shape or found.formula.shape not in seen:
                    seen.add(found.formula.shape)
                    offer(found)
                if found.score < best.score - 0.01 * self.nat:
                    best = found
        return best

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

    def _cost(self, formula: Sum, misfit: float) -> float:
        return description_cost(formula, self.gate.space.n_inputs, weight_cost(self.n_rows, misfit))

    def _finalist(self, fit: Fit, sample: Sample) -> Finalist:
        analysis, program = sample.analyse(fit), fit.assembly.built
        # A column far from zero, such as Unix time, has few digits left for what varies.
        inputs = program.code[:, 0] == op.INPUT
        rounding = np.sum((ROUNDING * analysis.slopes[inputs] * analysis.values[inputs]) ** 2)
        floor = max(self.exact_misfit, min(rounding, MOST_ROUNDING_MISFIT))
        n_spare = self.n_rows - len(program.roles) - fit.start.complexity / 8
        is_rounding = fit.misfit <= floor
        if is_rounding:
            fit.misfit, misfit = floor, self.exact_misfit
            left_out = misfit if n_spare > 0 or is_number(fit.start) else 1.0
        else:
            misfit, left_out = fit.misfit, self._left_out_misfit(analysis, sample)
        offset = 2 * math.log(sample.unit) + self.gate.handicap(fit, self.n_rows)
        # With few rows to spare, a large gain comes cheaply, as in Akaike's corrected criterion.
        nats = self._cost(fit.start, misfit) * self.n_rows / max(n_spare, 0.5)
        score = math.log(left_out) + offset + self.nat * nats
        is_exact = (is_rounding or misfit < NEARLY_EXACT) and sample is self.relative
        is_exact &= n_spare >= LEAST_SPARE_ROWS or fit.start.complexity <= 2
        return Finalist(fit.formula, score, math.log(misfit) + offset, misfit, is_exact, analysis)

    def _left_out_misfit(self, analysis: Analysis, sample: Sample) -> float:
        basis = analysis.jacobian.basis
        kept = 1 - np.minimum(np.einsum("ij,ij->j", basis, basis), MOST_LEVERAGE)
        observed = sample.misfit_of(sample.y - (sample.y - analysis.values[-1]) / kept)
        # A row that one weight fits by itself shows no error; the noise level says what to expect.
        expected = analysis.fit.misfit / np.mean(kept) * np.mean(1 / kept)
        return float((observed + expected) / 2 if observed < math.inf else expected)
