"""Cut formulas into parts, and choose among these by forward selection.

A pipeline may hand its next step the features alone, or the features beside the columns. So a part
is judged in two linear models, one of each kind, and the best has the least

    n/2*(log(error beside the columns) + SHARE_ALONE*log(error alone)) + NATS_PER_SYMBOL*complexity,

where an error is the sum of the squared leave-one-out residuals of n measurements. The targets are
y, or an indicator for each class.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce
from itertools import combinations_with_replacement, islice

import numpy as np

from skevo.expression.conversion import to_vertex
from skevo.expression.normal_form import Input, product
from skevo.expression.numbers import ONE
from skevo.expression.operators import Operator, fdev, fmul, fsub, fsum
from skevo.expression.vertex import (
    FormulaVertex,
    columns_of,
    constant_vertex,
    operands,
    operation,
)
from skevo.fitting.dataset import Dataset
from skevo.kernels.instructions import Floats
from skevo.model.columns.encodings import Encodings
from skevo.model.columns.gaps import Fills
from skevo.model.columns.parts import part_of as record_of_part
from skevo.model.record import Record
from skevo.model.tree import FormulaTree

NATS_PER_SYMBOL = 1.0
SHARE_ALONE = 0.2
MOST_CORRELATION = 0.95  # between two features, while any part is left that keeps to it
SAME_CORRELATION = 1 - 1e-9
RIDGE = 1e-5  # beside columns of unit length; it keeps wide and collinear tables well posed
LEAST_VARIATION = 1e-10  # of a column's magnitude; less is rounding
PLAIN_SPREADS = (0.1, 1000.0)  # standard deviations that an unscaled next step can work with


def parts_of(formula: FormulaTree) -> Iterator[FormulaTree]:
    """Every subtree, also without its outer numbers, and a sum without its linear terms."""
    terms = [*operands(formula.base, fsum, fsub)]
    curved = [(term, sign) for term, sign in terms if _bare(term).children]
    for vertex in (*formula.base.walk(), *([_joined(curved, fsum, fsub)] if curved else [])):
        yield part_of(formula, _bare(vertex))
        yield part_of(formula, vertex)


def part_of(formula: FormulaTree, vertex: FormulaVertex) -> FormulaTree:
    """A tree whose weights are some of the formula's, by their indexes, as a formula itself."""
    whole = replace(formula.record, weight_names=None, covariance_factor=None)
    return FormulaTree(record_of_part(whole, vertex))


def monomials(
    fills: Fills, names: tuple[str, ...], encodings: Encodings, n_products: int
) -> Iterator[FormulaTree]:
    """The columns of `fills` and their first products, for when a law has too few parts."""
    columns = list(fills)
    degrees = range(1, n_products + 2)
    choices = (each for k in degrees for each in combinations_with_replacement(columns, k))
    for chosen in islice(choices, len(columns) + n_products):
        monomial = product(ONE, *((Input(column), ONE) for column in chosen))
        own = {column: fills[column] for column in chosen}
        yield FormulaTree(Record(to_vertex(monomial), names, encodings=encodings, fills=own))


def _bare(vertex: FormulaVertex) -> FormulaVertex:
    """Without the offset and the factor that a linear model would fit anyway."""
    for direct, inverse in ((fsum, fsub), (fmul, fdev)):
        pieces = [*operands(vertex, direct, inverse)]
        varying = [(piece, sign) for piece, sign in pieces if columns_of(piece)]
        if 0 < len(varying) < len(pieces):
            joined = _joined(varying, direct, inverse)
            return vertex if joined == vertex else _bare(joined)
    return vertex


def _joined(
    pieces: list[tuple[FormulaVertex, int]], direct: Operator, inverse: Operator
) -> FormulaVertex:
    """The reverse of `operands`, up to the sign of a sum."""
    (first, lead), *others = sorted(pieces, key=lambda piece: -piece[1])
    if lead < 0 and inverse is fdev:
        first, lead = operation(fdev, constant_vertex(1, ()), first), 1
    return reduce(
        lambda left, piece: operation(direct if piece[1] == lead else inverse, left, piece[0]),
        others,
        first,
    )


class Standardizer:
    """Gives columns of any magnitude a weighted mean of 0 and a variance of 1."""

    def __init__(self, values: Floats, weights: Floats) -> None:
        shares = weights / weights.sum()
        self.root_shares = np.sqrt(shares)[:, None]
        self.magnitudes = np.abs(values).max(axis=0)
        self.means = shares @ (values / self.magnitudes)
        self.spreads = np.sqrt(shares @ (values / self.magnitudes - self.means) ** 2)
        self.varies = self.spreads > LEAST_VARIATION  # False where a value is NaN

    def __call__(self, values: Floats) -> Floats:
        return np.where(self.varies, (values / self.magnitudes - self.means) / self.spreads, 0.0)

    def unit(self, values: Floats) -> Floats:
        """The rows that it was made from, weighted: each column's length is 1, or else 0."""
        return self.root_shares * self(values)


class ForwardSelection:
    """Gathers parts, and chooses those that best explain some targets on these rows."""

    def __init__(
        self, rows: Dataset, columns: Floats, targets: Floats, max_complexity: int
    ) -> None:
        self.rows, self.max_complexity = rows, max_complexity
        scale = Standardizer(columns, rows.weights)
        self.intercept, self.columns = scale.root_shares, scale.unit(columns)
        self.targets = Standardizer(targets, rows.weights).unit(targets)
        self.parts: list[FormulaTree] = []
        self.values = np.zeros((len(rows), 0))
        self._seen: set[str] = set()

    def add(self, parts: Iterable[FormulaTree]) -> None:
        """Of parts that differ only by a factor and an offset, the simplest stays."""
        new = {text: each for each in parts if (text := f"{each}{each.levels}") not in self._seen}
        self._seen.update(new)
        short = [each for each in new.values() if each.complexity <= self.max_complexity]
        values = np.reshape([each.evaluate(self.rows.X) for each in short], (-1, len(self.rows))).T
        scale = Standardizer(values, self.rows.weights)
        pool = [*self.parts, *map(_plainly_scaled, short, scale.spreads * scale.magnitudes)]
        values = np.c_[self.values, scale.unit(values)]
        sizes = np.array([each.complexity for each in pool])
        order = np.argsort(sizes, kind="stable")
        order = order[(values.any(axis=0) & (sizes <= self.max_complexity))[order]]
        values = values[:, order]
        is_first = ~np.triu(np.abs(values.T @ values) > SAME_CORRELATION, 1).any(axis=0)
        self.parts, self.values = [pool[i] for i in order[is_first]], values[:, is_first]

    def choose(self, count: int) -> list[FormulaTree]:
        """The most useful first; fewer only if there are no more parts."""
        n_free = max(self.targets.shape[1] - 1, 1)  # The last indicator follows from the others.
        n, chosen = n_free * self.rows.n_measurements, []
        costs = NATS_PER_SYMBOL * np.array([each.complexity for each in self.parts])
        beside, alone = (
            _Ridge(design, self.values, self.targets)
            for design in (np.c_[self.intercept, self.columns], self.intercept)
        )
        likeness = np.zeros(len(self.parts))
        for _ in range(min(count, len(self.parts))):
            fits = np.log(beside.errors()) + SHARE_ALONE * np.log(alone.errors())
            is_different = likeness <= max(MOST_CORRELATION, likeness.min())
            best = int(np.argmin(np.where(is_different, n / 2 * fits + costs, np.inf)))
            chosen.append(self.parts[best])
            beside.take(best)
            alone.take(best)
            likeness = np.maximum(likeness, np.abs(self.values[:, best] @ self.values))
        return chosen


def ridge_coefficients(design: Floats, targets: Floats) -> Floats:
    """For columns of unit length."""
    gram = design.T @ design + RIDGE * np.eye(design.shape[1])
    return np.linalg.solve(gram, design.T @ targets).astype(np.float64)


class _Ridge:
    """What a ridge regression leaves of the targets and of each candidate, as it takes more in."""

    def __init__(self, design: Floats, candidates: Floats, targets: Floats) -> None:
        left, singular, _ = np.linalg.svd(design, full_matrices=False)
        basis = left * (singular / np.sqrt(singular**2 + RIDGE))
        self.candidates = candidates
        self.novel = candidates - basis @ (basis.T @ candidates)
        self.residuals = targets - basis @ (basis.T @ targets)
        self.freedom = 1 - np.sum(basis**2, axis=1, keepdims=True)  # 1 - each row's leverage

    def errors(self) -> Floats:
        """The sum of the squared leave-one-out residuals, were each candidate taken."""
        novel, residuals = self.novel, self.residuals
        norms = np.einsum("ij,ij->j", self.candidates, novel) + RIDGE
        slopes = residuals.T @ self.candidates / norms
        # The square of residuals - novel*slopes, expanded so that no array has three axes.
        squares = novel * (novel * np.sum(slopes**2, axis=0) - 2 * residuals @ slopes)
        squares += np.sum(residuals**2, axis=1, keepdims=True)
        errors = np.sum(squares / (self.freedom - novel**2 / norms) ** 2, axis=0)
        return np.maximum(errors, RIDGE**2)

    def take(self, index: int) -> None:
        candidate, novel = self.candidates[:, index], self.novel[:, [index]]
        step = novel / (candidate @ novel + RIDGE)
        self.freedom -= step * novel
        self.residuals -= step * (candidate @ self.residuals)
        self.novel -= step * (candidate @ self.novel)


def _plainly_scaled(part: FormulaTree, spread: float) -> FormulaTree:
    """With a power of ten in front if its spread is extreme. A column stays as the user has it."""
    low, high = PLAIN_SPREADS
    if low <= spread <= high or not (part.base.children and 1e-300 < spread < math.inf):
        return part
    power = constant_vertex(float(f"1e{-math.floor(math.log10(spread))}"), ())
    factors = [
        (factor, exponent)
        for factor, exponent in operands(part.base, fmul, fdev)
        if (factor.typeval, factor.value) != ("c", 1)
    ]
    return part_of(part, _joined([(power, 1), *factors], fmul, fdev))
