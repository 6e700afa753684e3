"""Score thousands of terms at once by the error that each would remove after a refit.

If inserting c*t somewhere moves the residuals r by c*g*t, and Q spans what the present weights
can already do, the share of the error that goes is (r.gt)**2 / (|gt|**2 - |Q gt|**2) / |r|**2.
One matrix product gives that for every t.
"""

from typing import NamedTuple

import numpy as np

from skevo.expression.normal_form import Sum
from skevo.kernels.instructions import Floats
from skevo.search import work
from skevo.search.library.term_sets import TermSet
from skevo.search.work import WorkCounter

NEGLIGIBLE = 1e-15  # The square of anything smaller would be a slow subnormal float32.
LEAST_NOVELTY = 2e-5  # A smaller share outside the span of Q is lost in float32's rounding.


class Suggestion(NamedTuple):
    formula: Sum
    coefficient: float
    low: float
    high: float


class Library:
    """A set's distinct, finite formulas, or the logarithms of their magnitudes."""

    def __init__(self, terms: TermSet, counter: WorkCounter, logarithmic: bool = False) -> None:
        counter.work += work.PER_NUMPY_VALUE * terms.values.size
        low, high = terms.values.min(axis=1), terms.values.max(axis=1)
        values, largest = terms.values, np.maximum(-low, high)
        if logarithmic:
            values = np.log(np.abs(values))
            values -= values.mean(axis=1, keepdims=True)
            largest = np.abs(values).max(axis=1)
        matrix = np.empty(values.shape, np.float32)
        np.multiply(values, 1 / largest[:, None], out=matrix, casting="same_kind")
        fingerprints = np.abs(matrix @ np.cos(np.arange(len(matrix.T), dtype=np.float32) ** 2))
        by_size = np.argsort(terms.sizes, kind="stable")
        by_size = by_size[np.isfinite(fingerprints[by_size])]
        keys = np.round(fingerprints[by_size], 4) + 1j * np.round(np.abs(matrix[by_size, 0]), 5)
        self.kept = by_size[np.unique(keys, return_index=True)[1]]
        self.matrix = matrix[self.kept]
        self.matrix[np.abs(self.matrix) < NEGLIGIBLE] = 0
        self.squares = self.matrix * self.matrix
        self.sizes = terms.sizes[self.kept].astype(np.float32)
        self.build, self.counter = terms.build, counter
        self.largest, self.low, self.high = largest, low, high

    def best(
        self, gain: Floats, basis: Floats, residual: Floats, parsimony: float, count: int
    ) -> list[tuple[int, float]]:
        """The best entries with their coefficients, for g = `gain`, Q = `basis`, r = `residual`."""
        gain_size, residual_size = np.abs(gain).max(), np.sqrt(residual @ residual)
        if not (len(self.kept) and 0 < gain_size < np.inf and 0 < residual_size < np.inf):
            return []
        gain = gain / gain_size
        probes = np.empty((len(basis) + 1, len(gain)), np.float32)
        probes[0], probes[1:] = residual * gain / residual_size, basis * gain
        probes[np.abs(probes) < NEGLIGIBLE] = 0
        products = probes @ self.matrix.T
        lengths = self.squares @ (gain * gain + NEGLIGIBLE).astype(np.float32)
        novel = lengths - np.einsum("ij,ij->j", products[1:], products[1:])
        novel[novel <= LEAST_NOVELTY * lengths] = np.inf
        remainders = np.maximum(1 - products[0] ** 2 / novel, LEAST_NOVELTY)
        # A log of the log: a term's size matters as much for a small gain as for a large one.
        scores = np.log(remainders) * np.exp(-parsimony * self.sizes)
        self.counter.work += work.PER_CALL + work.PER_MATRIX_PRODUCT * self.matrix.size * (
            len(probes) + 6
        )
        top = np.argpartition(scores, min(count, len(scores)) - 1)[:count]
        top = top[np.argsort(scores[top], kind="stable")]
        coefficients = products[0, top] / novel[top] * (residual_size / gain_size)
        return [
            (i, c)
            for i, c in zip(self.kept[top].tolist(), coefficients.tolist(), strict=True)
            if 0 < abs(c) < np.inf
        ]

    def suggestion(self, entry: int, coefficient: float) -> Suggestion:
        return Suggestion(
            self.build(entry),
            coefficient / float(self.largest[entry]),
            float(self.low[entry]),
            float(self.high[entry]),
        )
