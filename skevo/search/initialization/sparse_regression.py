"""Sums, quotients and roots of library terms, by sparse regression."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from skevo.expression.normal_form import Sum, Term, add, multiply, product
from skevo.expression.numbers import HALF, MINUS_ONE, ONE
from skevo.kernels.instructions import Floats
from skevo.kernels.sparse import select
from skevo.search.library.term_sets import TermSet
from skevo.search.objective import Objective

MOST_TAKEN = 36
MOST_TERMS = 12
CLIFF = 200.0
# Under noise no cliff is high, but a smaller one counts if further terms then gain little.
CLIFF_AT_NOISE = 2.0
PLATEAU = 3.0
SAME_COLUMN = 1 - 1e-14
ROWS_PER_TERM = 3
WORK_PER_VALUE = 4e-4
SET_UP_STEPS = 12
WORK_PER_REGRESSION = 300.0


@dataclass(frozen=True)
class Regression:
    """Gives only formulas that stand at a cliff: without one more term they would be far worse."""

    objective: Objective
    terms: TermSet
    parsimony: float

    def sums(self) -> Iterator[Sum]:
        for above, _ in self._solutions(self.objective.y, None):
            yield add(above)

    def quotients(self) -> Iterator[Sum]:
        """y = N/(t + D), from the linear y*t = N - y*D, where t is the first term."""
        y, first = self.objective.y, self.terms.values[0]
        for above, below in self._solutions(y * first, -y):
            if above and below:
                divisor = add([*self.terms.build(0).terms, *below])
                yield product(1.0, (add(above), ONE), (divisor, MINUS_ONE))

    def quadratic_roots(self) -> Iterator[Sum]:
        """y = B +- sqrt(B**2 + A), from the linear y**2 = A + 2*y*B."""
        y = self.objective.y
        for free, half in self._solutions(y * y, 2 * y):
            if free and half:
                square = [
                    multiply(a.coefficient * b.coefficient, a.factors + b.factors)
                    for a in half
                    for b in half
                ]
                yield add([*half, multiply(1.0, [(add(square + free), HALF)])])

    def _solutions(
        self, target: Floats, multiplier: Floats | None
    ) -> Iterator[tuple[list[Term], list[Term]]]:
        """The terms that explain `target` as they are, and those that do so times `multiplier`."""
        terms, scale, size = self.terms, self.objective.scale, len(self.terms)
        parts = [terms.values] if multiplier is None else [terms.values, terms.values * multiplier]
        rows = np.vstack([*parts, target]) * scale
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        rows /= lengths[:, None]
        overlaps = np.abs(rows[:-1] @ rows[-1])
        # The target itself may be among the multiplied terms.
        is_target = (overlaps > SAME_COLUMN) & (np.arange(len(overlaps)) >= size)
        rows[:-1][is_target | ~np.isfinite(overlaps)] = 0
        preference = np.tile(np.exp(-self.parsimony * terms.sizes), len(parts))
        taken = np.zeros(min(MOST_TAKEN, len(scale) // ROWS_PER_TERM + 1), np.int32)
        misfits = np.zeros(len(taken) + 1)
        n_taken = select(rows.copy(), preference, taken, misfits)
        self.objective.counter.work += WORK_PER_REGRESSION + WORK_PER_VALUE * rows.size * (
            n_taken + SET_UP_STEPS
        )
        for count in _cliffs(misfits[: n_taken + 1]):
            entries = taken[:count]
            weights = np.linalg.lstsq(rows[entries].T, rows[-1])[0] * lengths[-1] / lengths[entries]
            sides: tuple[list[Term], list[Term]] = [], []
            for entry, weight in zip(entries.tolist(), weights.tolist(), strict=True):
                sides[entry // size].append(multiply(weight, [(terms.build(entry % size), ONE)]))
            yield sides


def _cliffs(misfits: Floats) -> Iterator[int]:
    """The numbers of terms at which the last one matters much, given the misfit for each number."""
    for count in range(min(len(misfits) - 1, MOST_TERMS), 0, -1):
        cliff = CLIFF_AT_NOISE if misfits[count] < PLATEAU * misfits[-1] else CLIFF
        if misfits[count - 1] >= cliff * misfits[count]:
            yield count
