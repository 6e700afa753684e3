"""Sums, quotients and roots of library terms, by sparse regression."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skevo.expression.normal_form import Sum, Term, add, multiply, product
from skevo.expression.numbers import HALF, MINUS_ONE, ONE
from skevo.kernels.instructions import Floats, Integers
from skevo.kernels.sparse import select
from skevo.search import work
from skevo.search.library.term_sets import TermSet
from skevo.search.objective import WorkingTarget
from skevo.search.work import WorkCounter

MOST_TERMS = 12  # A law with more is beyond reading.
SURPLUS = 3  # times as many terms are taken at first; as many rows are always left over
CLIFF = 200.0  # The misfit leaps by this factor without a true law's last term.
PLATEAU = 2.5  # Under noise a leap of this much counts, if all further terms gain less.


class Selection(NamedTuple):
    """The best k columns are `taken[:k]`, and leave `misfits[k]`."""

    taken: Integers
    misfits: Floats


def select_columns(rows: Floats, preference: Floats, most: int, counter: WorkCounter) -> Selection:
    """Explain the last of `rows` by a few of the others; those that are not finite are left out."""
    rows = rows / np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    rows[~np.isfinite(rows.sum(axis=1))] = 0
    taken, misfits = np.zeros(most, np.int32), np.zeros(most + 1)
    n_taken = select(np.ascontiguousarray(rows), preference, taken, misfits)
    counter.work += 4 * work.PER_CALL + work.PER_KERNEL_VALUE * rows.size * (n_taken + MOST_TERMS)
    return Selection(taken[:n_taken], misfits[: n_taken + 1])


def most_terms(n_rows: int) -> int:
    """How many terms a regression takes before it drops any."""
    return max(min(SURPLUS * MOST_TERMS, n_rows - SURPLUS), 1)


@dataclass(frozen=True)
class Regression:
    """Gives only formulas that stand at a cliff: without one more term they would be far worse."""

    target: WorkingTarget
    terms: TermSet
    parsimony: float
    counter: WorkCounter

    def sums(self) -> Iterator[Sum]:
        for above, _ in self._solutions(self.target.values, None):
            yield add(above)

    def quotients(self) -> Iterator[Sum]:
        """y = N/(t + D), from the linear y*t = N - y*D, where t is the first term."""
        y, first = self.target.values, self.terms.values[0]
        for above, below in self._solutions(y * first, -y):
            if above and below:
                divisor = add([*self.terms.build(0).terms, *below])
                yield product(1.0, (add(above), ONE), (divisor, MINUS_ONE))

    def quadratic_roots(self) -> Iterator[Sum]:
        """y = B + sqrt(B**2 + A), from the linear y**2 = A + 2*y*B."""
        y = self.target.values
        for free, half in self._solutions(y * y, 2 * y):
            if free and half:
                square = [
                    multiply(a.coefficient * b.coefficient, a.factors + b.factors)
                    for a in half
                    for b in half
                ]
                yield add([*half, multiply(1.0, [(add(square + free), HALF)])])

    def _solutions(
        self, wanted: Floats, multiplier: Floats | None
    ) -> Iterator[tuple[list[Term], list[Term]]]:
        """The terms that explain `wanted` as they are, and those that do so times `multiplier`."""
        terms, size = self.terms, len(self.terms)
        parts = [terms.values] if multiplier is None else [terms.values, terms.values * multiplier]
        rows = np.vstack([*parts, wanted]) * np.sqrt(self.target.weights)
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        rows /= lengths[:, None]
        # What is wanted may itself be among the multiplied terms.
        rows[size:-1][np.abs(rows[size:-1] @ rows[-1]) > 1 - 1e-14] = 0
        preference = np.tile(np.exp(-self.parsimony * terms.sizes), len(parts))
        taken, misfits = select_columns(rows, preference, most_terms(len(wanted)), self.counter)
        for count in _cliffs(misfits, len(wanted)):
            entries = taken[:count]
            weights = np.linalg.lstsq(rows[entries].T, rows[-1])[0] * lengths[-1] / lengths[entries]
            sides: tuple[list[Term], list[Term]] = [], []
            for entry, weight in zip(entries.tolist(), weights.tolist(), strict=True):
                sides[entry // size].append(multiply(weight, [(terms.build(entry % size), ONE)]))
            yield sides


def _cliffs(misfits: Floats, n_rows: int) -> Iterator[int]:
    """The numbers of terms at which the last one matters much, given the misfit for each number."""
    floor = misfits[: n_rows // SURPLUS + 2][-1]  # More terms than that fit the noise itself.
    for count in range(min(len(misfits) - 1, MOST_TERMS), 0, -1):
        cliff = PLATEAU if floor <= misfits[count] < PLATEAU * floor else CLIFF
        if misfits[count - 1] >= cliff * misfits[count]:
            yield count
