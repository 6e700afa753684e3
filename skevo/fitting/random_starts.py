"""Starting weights for any tree, at the scale of the data.

A formula bends where a function's argument changes by about 1, and where the terms of a sum are
about equal. So each weight is drawn to make that happen somewhere among the rows: a rate from the
distance between two rows, a half-saturation from a row's value, a midpoint from a column's range.
That is the self-start of every standard curve, and of any formula that a user writes.
"""

import math
from collections.abc import Callable, Mapping

import numpy as np

from skevo.expression.operators import PERIODIC, fdev, flog, fmul, fpow, fsqrt, fsub, fsum
from skevo.expression.vertex import (
    FormulaVertex,
    columns_of,
    index_of,
    operands,
    value_of,
)
from skevo.fitting.bounds import Bounds
from skevo.kernels.instructions import Floats

START_ROWS = 512  # that starts are drawn from and tried on
SCATTER = 1.0  # of the logarithm of a size
EXPONENT_SCATTER = 0.7
FLIPPED_SHARE = 0.25  # People write a formula so that most of its weights are positive.

# From values of shape (n_starts, n_rows) to one size a start, of shape (n_starts, 1).
Measure = Callable[[Floats], Floats]


def random_starts(
    root: FormulaVertex,
    X: Floats,
    y_size: float,
    count: int,
    rng: np.random.Generator,
    bounds: Bounds | None = None,
    kept: Mapping[int, float] | None = None,
    sweeps: Mapping[FormulaVertex, Floats] | None = None,
) -> Floats:
    """An array of shape (count, n_weights). Some starts may be undefined on the rows.

    The weights in `kept` are not drawn. A wave in `sweeps` covers one of those angles over X.
    """
    draws = _Draws(X, count, rng, bounds, sweeps or {})
    draws.weights = {index: np.full((count, 1), value) for index, value in (kept or {}).items()}
    draws.values(root, draws.around(y_size), draws.at_a_row)
    weights = [values for _, values in sorted(draws.weights.items())]
    return np.hstack(weights) if weights else np.zeros((count, 0))


class _Draws:
    """Walks a tree once for all starts, choosing each weight when it is first met."""

    def __init__(
        self,
        X: Floats,
        count: int,
        rng: np.random.Generator,
        bounds: Bounds | None,
        sweeps: Mapping[FormulaVertex, Floats],
    ) -> None:
        self.X, self.count, self.rng, self.bounds, self.sweeps = X, count, rng, bounds, sweeps
        self.weights: dict[int, Floats] = {}
        self.every_start = np.arange(count)

    def values(self, vertex: FormulaVertex, size: Floats, measure: Measure) -> Floats:
        """The vertex's values, whose `measure` is `size` if a weight is free to make it so."""
        if vertex.typeval == "x":
            return self.X[None, :, index_of(vertex)].repeat(self.count, axis=0)
        if vertex.typeval == "c":
            return np.full((self.count, 1), value_of(vertex))
        if vertex.func is None:
            signs = np.where(self._uniform() < FLIPPED_SHARE, -1, 1)
            return self._chosen(index_of(vertex), signs * size)
        if vertex.func in (fsum, fsub):
            return self._sum(list(operands(vertex, fsum, fsub)), size, measure)
        if vertex.func in (fmul, fdev):
            return self._product(list(operands(vertex, fmul, fdev)), size, measure)
        if vertex.func in (fpow, fsqrt):
            return self._power(vertex, size)
        size, measure = self.around(1.0), self.at_a_row if vertex.func is flog else self._rise
        if vertex.func in PERIODIC:
            size, measure = self._radians(vertex), lambda each: np.ptp(each, axis=1, keepdims=True)
        return vertex.func(*(self.values(each, size, measure) for each in vertex.children))

    def around(self, size: Floats | float, scatter: float = SCATTER) -> Floats:
        return size * np.exp(scatter * self.rng.standard_normal((self.count, 1)))

    def at_a_row(self, values: Floats) -> Floats:
        return _or_largest(self._one_of(values), values)

    def _rise(self, values: Floats) -> Floats:
        return _or_largest(self._one_of(values) - self._one_of(values), values)

    def _chosen(self, index: int, wanted: Floats) -> Floats:
        if index not in self.weights:
            self.weights[index] = self._within_bounds(index, wanted)
        return self.weights[index]

    def _within_bounds(self, index: int, wanted: Floats) -> Floats:
        """Draws that miss are mirrored at the bound, or if that misses too, spread between both."""
        if self.bounds is None:
            return wanted
        low, high = self.bounds.low[index], self.bounds.high[index]
        mirrored = 2 * np.clip(wanted, low, high) - wanted
        share = self._uniform()
        between = low * (high / low) ** share if low * high > 0 else low + (high - low) * share
        return np.where((low <= mirrored) & (mirrored <= high), mirrored, between)

    def _radians(self, wave: FormulaVertex) -> Floats:
        """Up to the Nyquist limit of even rows, beyond which a wave is an alias of a slower one."""
        if len(sweeps := self.sweeps.get(wave, np.zeros(0))):
            return self.rng.choice(sweeps, (self.count, 1))
        most = math.pi * max(len(set(map(tuple, self.X.tolist()))) - 1, 1)
        spread = (self.rng.permutation(self.count)[:, None] + self._uniform()) / self.count
        return most * spread**2  # Slow waves are the commoner.

    def _sum(
        self, terms: list[tuple[FormulaVertex, int]], size: Floats, measure: Measure
    ) -> Floats:
        """The terms that cannot be scaled set the size of the others; a bare weight comes last."""
        terms.sort(key=lambda term: (self._is_scalable(term[0]), term[0].typeval == "w"))
        (first, sign), *others = terms
        total = sign * self.values(first, size, measure)
        for term, sign in others:
            if term.typeval == "w" and self._is_scalable(term):
                self._chosen(index_of(term), sign * self._offset(total))
            total = total + sign * self.values(
                term, self.around(self.at_a_row(total)), self.at_a_row
            )
        return total

    def _offset(self, values: Floats) -> Floats:
        """One that puts the sum's zero among the rows or just beyond, or is as large as they."""
        low, high = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
        margin = self.around((high - low) / 10, 2 * SCATTER)
        among = -self._one_of(values) + (self._uniform() - 0.5) * (high - low) / len(self.X)
        kinds = [among, among, margin - low, -margin - high, self.around(self._one_of(values))]
        return np.array(kinds)[self.rng.integers(len(kinds), size=self.count), self.every_start]

    def _product(
        self, factors: list[tuple[FormulaVertex, int]], size: Floats, measure: Measure
    ) -> Floats:
        factors.sort(key=lambda factor: (self._is_scalable(factor[0]), not columns_of(factor[0])))
        *others, (last, power) = factors
        rest = np.ones((self.count, 1))
        for factor, exponent in others:
            rest = rest * self.values(factor, self.around(1.0), self.at_a_row) ** exponent
        if columns_of(last):
            wanted = (size / self.at_a_row(rest)) ** power
            return (
                rest * self.values(last, wanted, measure if power > 0 else self.at_a_row) ** power
            )
        return rest * self.values(last, (size / measure(rest)) ** power, self.at_a_row) ** power

    def _power(self, vertex: FormulaVertex, size: Floats) -> Floats:
        base, *given = vertex.children
        exponent = np.full((self.count, 1), 0.5)
        if given:
            exponent = self.values(given[0], self.around(1.0, EXPONENT_SCATTER), self._rise)
        wanted = size ** (1 / exponent) if self._is_scalable(vertex) else self.around(1.0)
        return self.values(base, wanted, self.at_a_row) ** exponent

    def _is_scalable(self, vertex: FormulaVertex) -> bool:
        """Whether weights that are not yet chosen can give the vertex any size."""
        if vertex.func is None:
            return vertex.typeval == "w" and index_of(vertex) not in self.weights
        first, *others = vertex.children
        if vertex.func in (fpow, fsqrt):
            return all(each.typeval == "c" for each in others) and self._is_scalable(first)
        if vertex.func in (fmul, fdev):
            return any(map(self._is_scalable, vertex.children))
        return vertex.func in (fsum, fsub) and all(map(self._is_scalable, vertex.children))

    def _one_of(self, values: Floats) -> Floats:
        if values.shape[1] == 1:
            return values
        rows = self.rng.integers(values.shape[1], size=self.count)
        return values[self.every_start, rows, None]

    def _uniform(self) -> Floats:
        return self.rng.random((self.count, 1))


def _or_largest(sizes: Floats, values: Floats) -> Floats:
    if sizes.all():
        return np.abs(sizes)
    return np.where(sizes != 0, np.abs(sizes), np.abs(values).max(axis=1, keepdims=True))
