"""Sets of small formulas held as a matrix of values, each built only when it is asked for."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, combinations_with_replacement, islice

import numpy as np
from numpy.typing import NDArray

from skevo.expression.compiling import Compiled
from skevo.expression.complexity import WEIGHT_COMPLEXITY
from skevo.expression.normal_form import Input, Sum, add, call, number, product, scaled
from skevo.expression.numbers import ONE, constant
from skevo.expression.operators import Operator
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns

Indexes = NDArray[np.intp]

# Sizes, in columns. They only order a library's terms, so they need not match complexity.
WEIGHT_SIZE = float(WEIGHT_COMPLEXITY)
OPERATOR_SIZE = 0.6  # for a power, and for each unit of complexity beyond arithmetic's
SIZE_SCATTER = 3.5  # how far a random choice strays from taking the smallest, so islands differ


@dataclass(frozen=True)
class TermSet:
    """Formulas by their values on the rows; `build` gives the one at a position."""

    values: Floats  # one row a formula
    sizes: Floats  # about the number of symbols in each
    build: Callable[[int], Sum]

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, chosen: slice | Indexes | NDArray[np.bool_]) -> "TermSet":
        indexes, build = np.arange(len(self))[chosen], self.build
        return TermSet(self.values[indexes], self.sizes[indexes], lambda i: build(indexes.item(i)))

    def at_most(self, count: float, rng: np.random.Generator) -> "TermSet":
        """A random part, which favours the small."""
        if len(self) <= count:
            return self
        return self[np.argsort(self.sizes + SIZE_SCATTER * rng.random(len(self)))[: int(count)]]

    def typical(self) -> Floats:
        """Each formula's usual magnitude: the median over a few rows, which are in random order."""
        magnitudes = np.sort(np.abs(self.values[:, :15]), axis=1)
        middle = magnitudes[:, magnitudes.shape[1] // 2]
        return np.where(middle > 0, middle, np.where(magnitudes[:, -1] > 0, magnitudes[:, -1], 1.0))


def listed(formulas: Sequence[Sum], X: Floats) -> TermSet:
    """Formulas that are already known, and so count as no larger than a column."""
    columns, count = Columns.of(X), len(formulas)
    values = [Compiled(formula).program.evaluate(columns) for formula in formulas]
    return TermSet(np.reshape(values, (count, len(X))), np.ones(count), formulas.__getitem__)


def joined(*sets: TermSet) -> TermSet:
    starts, builders = [0, *accumulate(map(len, sets))], [terms.build for terms in sets]

    def build(i: int) -> Sum:
        which = bisect_right(starts, i) - 1
        return builders[which](i - starts[which])

    values = np.concatenate([terms.values for terms in sets])
    return TermSet(values, np.concatenate([terms.sizes for terms in sets]), build)


def _exponent_size(exponents: Floats) -> Floats:
    return OPERATOR_SIZE * ((exponents < 0) / 3 + (np.abs(exponents) != 1))


def monomials(X: Floats, inputs: Sequence[int], exponents: Floats) -> TermSet:
    """One product for each row of `exponents`, which has a column for each of `inputs`."""
    values = np.ones((len(exponents), len(X)))
    for column, powers in zip(inputs, exponents.T, strict=True):
        for power in set(powers.tolist()) - {0}:
            values[powers == power] *= X[:, column] ** power
    sizes = np.sum((exponents != 0) * (1 + _exponent_size(exponents)), axis=1)
    return TermSet(values, sizes, lambda i: monomial(inputs, exponents[i]))


def monomial(inputs: Sequence[int], exponents: Floats) -> Sum:
    powers = zip(inputs, exponents.tolist(), strict=True)
    return product(ONE, *((Input(column), constant(p)) for column, p in powers if p))


def polynomial(atoms: TermSet, degree: int, count: int) -> TermSet:
    """1, then products of up to `degree` atoms, lowest degree first."""
    table, build = _index_table(len(atoms), degree, count), atoms.build
    values = np.vstack([atoms.values, np.ones(atoms.values.shape[1])])[table].prod(axis=1)
    sizes = np.r_[atoms.sizes, 0][table].sum(axis=1)
    return TermSet(
        values, sizes, lambda i: product(ONE, *((build(j), ONE) for j in table[i] if j >= 0))
    )


@lru_cache(256)
def _index_table(n_atoms: int, degree: int, count: int) -> Indexes:
    products = (
        (*chosen, *[-1] * (degree - k))
        for k in range(degree + 1)
        for chosen in combinations_with_replacement(range(n_atoms), k)
    )
    return np.array(list(islice(products, count)), np.intp)


def powers(terms: TermSet, exponent: float) -> TermSet:
    build, power = terms.build, constant(exponent)
    size = terms.sizes + _exponent_size(np.array(exponent))
    return TermSet(terms.values**exponent, size, lambda i: product(ONE, (build(i), power)))


def multiples(terms: TermSet, factors: Floats) -> TermSet:
    """Each formula times a weight."""
    build = terms.build
    return TermSet(
        terms.values * factors[:, None],
        terms.sizes + WEIGHT_SIZE / 2,
        lambda i: product(float(factors[i]), (build(i), ONE)),
    )


def shifted(terms: TermSet, offsets: Floats | float) -> TermSet:
    """Each formula plus a weight, or plus one exact number."""
    build, column = terms.build, np.broadcast_to(offsets, len(terms))
    kind = float if np.ndim(offsets) else constant
    return TermSet(
        terms.values + column[:, None],
        terms.sizes + (WEIGHT_SIZE if kind is float else 1.0),
        lambda i: add(build(i).terms + number(kind(float(column[i]))).terms),
    )


def negated(terms: TermSet) -> TermSet:
    build = terms.build
    return TermSet(-terms.values, terms.sizes, lambda i: scaled(build(i), constant(-1.0)))


def applied(operator: Operator, *arguments: TermSet) -> TermSet:
    """The operator on the first formulas of all the sets, on the second ones, and so on."""
    builders = [terms.build for terms in arguments]
    return TermSet(
        operator(*(terms.values for terms in arguments)),
        np.sum([terms.sizes for terms in arguments], axis=0)
        + OPERATOR_SIZE * (operator.complexity - 1),
        lambda i: call(operator, [build(i) for build in builders]),
    )


def pairs(
    left: TermSet, right: TermSet, count: float, rng: np.random.Generator
) -> tuple[TermSet, TermSet]:
    """Up to `count` pairings, favouring the small; unordered if the sets are the same."""
    total = len(left) * len(right)
    drawn = (
        np.arange(total)
        if total <= 8 * count
        else np.unique(rng.integers(total, size=int(8 * count)))
    )
    i, j = np.divmod(drawn, max(len(right), 1))
    if left is right:
        i, j = i[i < j], j[i < j]
    kept = np.argsort(left.sizes[i] + right.sizes[j] + SIZE_SCATTER * rng.random(len(i)))[
        : int(count)
    ]
    return left[i[kept]], right[j[kept]]
