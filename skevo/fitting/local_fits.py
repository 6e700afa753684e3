"""Fits of one tree to one set of rows, from any number of starts."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress

import numpy as np

from skevo.expression.compiling import Compiled, assemble
from skevo.expression.operators import fcos, fdev, fexp, fmul, fpow, fsin
from skevo.expression.readable import phases_of
from skevo.expression.vertex import (
    FormulaVertex,
    in_reading_order,
    index_of,
    operands,
    weights_of,
)
from skevo.fitting.bounds import ActiveSet, Bounds, Minimum
from skevo.fitting.dataset import Dataset, root_mean_square
from skevo.fitting.families import Family
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.reweighting import FirstStep, reweighted_fit, rounding_loss, row_scales
from skevo.kernels import instructions as op
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Program

SHORT_STEPS = 3
LONG_FITS_ONE_IN = 8
TOLERANCES_APART = 100  # how far apart two fits may end that head for one minimum
ROUNDING = 1e-12  # Relative errors below this do not tell one fit from another.


def amplitudes_of(root: FormulaVertex) -> set[int]:
    """The weights that multiply an exponential or a free power, which may be of any magnitude.

    Far from the origin such a weight must follow its rate by factors: in a*exp(b*year), it is the
    logarithm of a that lies along a straight valley with b.
    """
    is_product = root.func is fmul or root.func is fdev
    parts = [factor for factor, _ in operands(root, fmul, fdev)] if is_product else root.children
    amplitudes = {index for part in parts if part.children for index in amplitudes_of(part)}
    if is_product and any(map(_is_exponential, parts)):
        amplitudes |= {index_of(factor) for factor in parts if factor.typeval == "w"}
    return amplitudes


def _is_exponential(vertex: FormulaVertex) -> bool:
    return vertex.func is fexp or (vertex.func is fpow and vertex.children[1].typeval != "c")


def waves_of(root: FormulaVertex) -> list[FormulaVertex]:
    """The sines and cosines that hold a weight."""
    return [each for each in root.walk() if each.func in (fsin, fcos) and weights_of(each)]


def angles_of(wave: FormulaVertex, weights: Floats, rows: Dataset) -> Floats:
    """The wave's argument, of shape (n_fits, n_rows) for weights of shape (n_fits, n_weights)."""
    program, angles = assemble(in_reading_order(wave.children[0])), []
    for own in weights[:, [*weights_of(wave)]]:
        program.weights[:] = own
        angles.append(program.evaluate(rows.columns))
    return np.array(angles)


@lru_cache(256)  # Every search fits the same standard curves, and many fit them twice.
def _compiled(root: FormulaVertex, positive: tuple[int, ...]) -> Program:
    return Compiled(None, root, {*positive, *amplitudes_of(root)}).program


@dataclass
class LocalFits:
    """The weights at the indexes `positive` are so, which is for trees without `bounds`."""

    root: FormulaVertex
    rows: Dataset
    likelihood: Likelihood
    max_steps: int
    positive: Collection[int] = ()
    bounds: Bounds | None = None
    tolerance: float = 1e-6

    def __post_init__(self) -> None:
        rows, likelihood, bounds = self.rows, self.likelihood, self.bounds
        self.active_set = ActiveSet(self.root, bounds, self._program)
        self.inner = set(np.flatnonzero(self.active_set.program.roles & op.LINEAR == 0).tolist())
        self.waves = waves_of(self.root)
        self.phases = [
            index
            for index in (phases_of(self.root) if self.waves else ())
            if bounds is None or (bounds.low[index], bounds.high[index]) == (-math.inf, math.inf)
        ]
        if isinstance(likelihood, Family):
            self.scale, self.target, _ = FirstStep.of(rows, likelihood)
        else:
            self.scale = row_scales(rows, likelihood, rows.y - likelihood.best_constant(rows), 1.0)
            self.target = rows.y
        self.scale /= root_mean_square(self.scale * self.target) or 1.0
        self.rounding = rounding_loss(rows, likelihood, ROUNDING)

    def promising(self, starts: Floats) -> list[Floats]:
        """Where the best few of the starts are after a short fit."""
        starts[:, [*self.positive]] = np.abs(starts[:, [*self.positive]])
        short = [self.active_set.minimum(start, self._short_fit) for start in starts]
        short.sort(key=lambda fit: fit.loss)
        return [fit.weights for fit in short[: len(short) // LONG_FITS_ONE_IN]]

    def fitted(self, starts: Iterable[Floats]) -> list[Minimum]:
        fits = [self.active_set.minimum(start, self._long_fit) for start in starts]
        for _, weights in fits:
            for index in self.phases:
                weights[index] -= math.tau * np.round(weights[index] / math.tau)
        return fits

    def best(self, fits: Sequence[Minimum]) -> list[Minimum]:
        """Those that are equally good, as far as the tolerance can tell."""
        limit = min(fit.loss for fit in fits) * (1 + TOLERANCES_APART * self.tolerance)
        return [fit for fit in fits if fit.loss <= limit + self.rounding]

    def plainest(self, fits: Sequence[Minimum]) -> Minimum:
        """Of the best: a wave's slowest alias, then the fewest negative weights, the smallest."""
        fits = self.best(fits)
        if self.waves and len(fits) > 1:
            sweeps = np.nan_to_num(self._sweeps(fits), nan=math.inf)
            fits = list(compress(fits, sweeps <= sweeps.min() + 1))

        def awkwardness(fit: Minimum) -> tuple[int, float]:
            weights = fit.weights.tolist()
            n_negative = sum(value < 0 for i, value in enumerate(weights) if i not in self.phases)
            return n_negative, sum(abs(weights[index]) for index in self.inner)

        return min(fits, key=awkwardness)

    def _sweeps(self, fits: Sequence[Minimum]) -> Floats:
        weights = np.array([fit.weights for fit in fits])
        return np.sum([np.ptp(angles_of(wave, weights, self.rows), 1) for wave in self.waves], 0)

    def _program(self, tree: FormulaVertex) -> Program:
        shared = _compiled(tree, tuple(self.positive))
        return replace(shared, numbers=shared.numbers.copy())

    def _long_fit(self, program: Program) -> float:
        total, _ = reweighted_fit(
            program, self.rows, self.likelihood, self.scale, self.max_steps, self.tolerance
        )
        return math.inf if self._has_wrong_sign(program) else total

    def _short_fit(self, program: Program) -> float:
        columns = self.rows.columns
        squares, _ = program.fit(columns, self.target, self.scale, SHORT_STEPS, self.tolerance)
        if self.phases and self._has_wrong_sign(program):  # Half a turn flips an amplitude.
            program.weights[self.phases] += math.pi
            squares, _ = program.fit(columns, self.target, self.scale, 0, self.tolerance)
        return math.inf if self._has_wrong_sign(program) else squares

    def _has_wrong_sign(self, program: Program) -> bool:
        for index in self.positive:  # noqa: SIM110, since a generator costs a tenth of a short fit
            if program.numbers[index] <= 0:
                return True
        return False
