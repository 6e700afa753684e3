"""Split a target into parts in separate columns, y = f(a, b) + g(c), which are far easier alone.

A formula that fits roughly shows which columns interact. Polynomials in each set of them, too long
for anyone to read, then confirm the split, and tell what each part must be on the rows.
"""

import math
from collections.abc import Iterator
from itertools import combinations, combinations_with_replacement, count
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy.linalg import lstsq
from scipy.sparse.csgraph import connected_components

from skevo.expression.compiling import Compiled
from skevo.expression.editing import inputs_of
from skevo.expression.normal_form import Sum
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns
from skevo.search import work
from skevo.search.objective import WorkingTarget
from skevo.search.work import WorkCounter

CLEAR_RATIO = 10.0  # of two variances, for one to be no mere effect of the other's error
MOST_JOINABLE = 4  # sets; with more, the ways to join two are too many to try

Partition = tuple[tuple[int, ...], ...]


class Part(NamedTuple):
    """What a part must be, as a function of its own columns, to within a misfit of `accuracy`."""

    columns: tuple[int, ...]
    target: WorkingTarget
    accuracy: float


def separate_columns(guide: Sum, target: WorkingTarget, counter: WorkCounter) -> Partition:
    """The guide's columns, in sets between which it has no interaction beyond its own error."""
    program, columns = Compiled(guide).program, sorted(set(inputs_of(guide)))
    X = np.array(target.X, order="F")

    def with_shifted(*shifted: int) -> Floats:
        X[:, columns] = target.X[:, columns]
        X[:, shifted] = np.roll(X[:, shifted], 1, axis=0)
        counter.work += work.PER_CALL + work.PER_KERNEL_VALUE * len(X) * len(program.code)
        return program.evaluate(Columns.of(X))

    whole, singles = with_shifted(), [*map(with_shifted, columns)]
    error, interacts = np.var(target.values - whole), np.eye(len(columns), dtype=bool)
    for i, j in combinations(range(len(columns)), 2):
        mixed = whole - singles[i] - singles[j] + with_shifted(columns[i], columns[j])
        interacts[i, j] = not np.var(mixed) < CLEAR_RATIO * error
    n_sets, labels = connected_components(interacts, directed=False)
    return tuple(tuple(np.compress(labels == k, columns).tolist()) for k in range(n_sets))


def additive_parts(
    guide: Sum, partition: Partition, target: WorkingTarget, counter: WorkCounter
) -> list[Part]:
    """Narrowest first. Nothing, unless polynomials fit clearly better than the guide does."""
    fits = [_decomposed(each, target, counter) for each in (partition, *_coarser(partition))]
    variance, parts = min(fits, key=lambda each: each[0])
    errors = target.values - Compiled(guide).program.evaluate(Columns.of(target.X))
    is_clear = CLEAR_RATIO * variance < np.var(errors) and all(p.accuracy < 1 for p in parts)
    return parts if is_clear else []


def _coarser(partition: Partition) -> Iterator[Partition]:
    """With two sets joined, since a rough guide may have missed an interaction."""
    if 2 < len(partition) <= MOST_JOINABLE:
        for first, second in combinations(partition, 2):
            yield (*(each for each in partition if each not in (first, second)), first + second)


def _decomposed(
    partition: Partition, target: WorkingTarget, counter: WorkCounter
) -> tuple[float, list[Part]]:
    """The variance that polynomials leave, and their parts. The last holds the constant."""
    X, y, sets = target.X, target.values, sorted(partition, key=len)
    room = len(y) // 3 / sum(len(columns) ** 2 for columns in sets)
    bases = [_polynomials(X[:, columns], room * len(columns) ** 2) for columns in sets]
    bases[-1] = np.vstack([bases[-1], np.ones(len(y))])
    design = np.vstack(bases)
    counter.work += 4 * work.PER_MATRIX_PRODUCT * design.size * len(design)
    counter.work += len(design) * work.PER_CALL / 4
    weights = lstsq(design.T, y, lapack_driver="gelsy")[0]
    residuals = y - weights @ design
    variance = float(residuals @ residuals) / max(len(y) - len(design), 1)
    shares, parts = np.split(weights, np.cumsum([len(basis) for basis in bases[:-1]])), []
    for columns, basis, share in zip(sets, bases, shares, strict=True):
        own = WorkingTarget(X[:, columns], share @ basis + residuals, np.ones(len(y)))
        parts.append(Part(columns, own, float(CLEAR_RATIO * variance / np.var(own.values))))
    return variance, parts


def _polynomials(X: Floats, most: float) -> Floats:
    """Products of Chebyshev polynomials, 1 aside, to the highest degree that there is room for."""
    n_rows, width = X.shape
    degree = next(d for d in count() if math.comb(d + 1 + width, width) - 1 > most)
    degree = min(degree, math.isqrt(n_rows))  # Higher ones could swing between random rows.
    values = chebvander(np.nan_to_num(2 * (X - X.min(axis=0)) / np.ptp(X, axis=0) - 1), degree)
    products = [
        values[:, range(width), np.bincount(chosen, minlength=width)].prod(axis=1)
        for d in range(1, degree + 1)
        for chosen in combinations_with_replacement(range(width), d)
    ]
    return np.reshape(products, (-1, n_rows))
