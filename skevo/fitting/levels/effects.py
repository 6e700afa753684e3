"""A weight's value on a row is its typical value, plus a deviation for each of the row's levels.

A categorical column holds each row's level as a whole number. To evaluate or differentiate a tree,
the rows' deviations join the table as further columns, which the tree adds to its weights.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skevo.expression.operators import fsum
from skevo.expression.vertex import FormulaVertex, operation
from skevo.fitting.dataset import Indexes
from skevo.kernels.instructions import Floats

NO_LEVEL = -1  # for a missing or a new label; as an index, it picks the last row of each table

Varying = Collection[tuple[int, int]]  # pairs of a weight and a column that it varies by


@dataclass(frozen=True, eq=False)
class LevelEffects:
    """How some weights vary by one column. Tables have a row a level, and one for `NO_LEVEL`.

    Attributes
    ----------
    spreads
        The standard deviation of each weight among levels.
    factors
        For each level, the matrix that takes standard normal draws to the errors of its deviations:
        those of the typical weights' covariance factor, any that all levels share, and last one of
        the level's own for each weight.
    """

    column: int
    weights: tuple[int, ...]
    deviations: Floats
    spreads: Floats
    factors: Floats | None = None

    def codes(self, X: Floats) -> Indexes:
        return X[:, self.column].astype(np.intp)

    @property
    def freedom(self) -> float:
        """How many weights the deviations are worth: one each if the rows alone decide them."""
        if self.factors is None:
            return 0.0
        return float(np.sum(1 - np.sum((self.factors / self.spreads[:, None]) ** 2, axis=2)))


def no_effects(varying: Varying, n_levels: Mapping[int, int]) -> tuple[LevelEffects, ...]:
    """Deviations of zero, to start from. The column with the most levels comes first."""
    effects = []
    for column in sorted({column for _, column in varying}, key=lambda i: (-n_levels[i], i)):
        weights = tuple(sorted(weight for weight, each in varying if each == column))
        zeros = np.zeros((n_levels[column] + 1, len(weights)))
        effects.append(LevelEffects(column, weights, zeros, zeros[0]))
    return tuple(effects)


def pairs_in(effects: Sequence[LevelEffects]) -> list[tuple[int, int]]:
    """In the order of the further columns."""
    return [(weight, each.column) for each in effects for weight in each.weights]


def with_deviations(root: FormulaVertex, varying: Varying, n_columns: int) -> FormulaVertex:
    """The tree for the rows that `extended` gives."""
    if root.typeval != "w":
        children = (with_deviations(each, varying, n_columns) for each in root.children)
        return replace(root, children=tuple(children)) if varying else root
    total = root
    for column, (weight, _) in enumerate(varying, n_columns):
        if weight == root.indexval:
            total = operation(fsum, total, FormulaVertex("x", indexval=column))
    return total


def extended(X: Floats, effects: Sequence[LevelEffects]) -> Floats:
    return np.hstack([X, *(each.deviations[each.codes(X)] for each in effects)]) if effects else X


def spread_by_errors(
    jacobian: Floats, X: Floats, factor: Floats, effects: Sequence[LevelEffects]
) -> Floats:
    """The standard deviation of each row's value, given its derivatives by the weights."""
    shared, own = factor.T @ jacobian, []
    for each in effects:
        assert each.factors is not None
        parts = np.einsum("in,nij->jn", jacobian[[*each.weights]], each.factors[each.codes(X)])
        n_shared = len(parts) - len(each.weights)
        shared = np.pad(shared, [(0, n_shared - len(shared)), (0, 0)]) + parts[:n_shared]
        own.append(parts[n_shared:])
    return np.hypot.reduce(np.vstack([shared, *own]), axis=0, initial=0.0)
