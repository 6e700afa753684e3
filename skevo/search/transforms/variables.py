"""Find fewer, better columns, so that an island searches for a function of a few groups.

Units give such groups by Buckingham's theorem. Without them, even a clumsy formula that fits well
has nearly the true gradients, and those show symmetries. If df/da = -df/db, the law depends on
a - b alone. If a*df/da = p*f + q*b*df/db, it is a**p times a function of b*a**q.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from random import Random

import numpy as np

from skevo.expression.compiling import Compiled
from skevo.expression.editing import substituted
from skevo.expression.normal_form import Factor, Sum, add, call, multiply, number, product, variable
from skevo.expression.numbers import ONE, constant
from skevo.expression.operators import fsub, fsum
from skevo.kernels import instructions as op
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns
from skevo.search.constraints.check import Constraints
from skevo.search.constraints.dimensional_analysis import dimensions_of
from skevo.search.constraints.space import LARGEST_EXPONENT, Space
from skevo.search.constraints.units import TARGET, Units
from skevo.search.library.term_sets import listed, monomial
from skevo.search.objective import WorkingTarget

DRAWS_TO_CHOOSE_FROM = 3  # More would always give the same groups, and islands should differ.
PREFACTOR_ONLY = 0.2  # Over narrow ranges columns can seem to merge, so sometimes none do.
NEGLIGIBLE_GRADIENT = 0.3  # A column that matters less than this share of f is judged against f.


@dataclass(frozen=True)
class ChangeOfVariables:
    """y = prefactor * g(groups), for some unknown g."""

    groups: tuple[Sum, ...]
    prefactor: Sum
    columns: tuple[Sum, ...] = ()  # if known, each in terms of the groups, at a prefactor of 1

    def applied(self, target: WorkingTarget) -> WorkingTarget:
        """The target for g, weighted so that its errors count as those of y do."""
        factor, *columns = listed((self.prefactor, *self.groups), target.X).values
        weights = target.weights * (factor / np.nanmax(np.abs(factor))) ** 2
        reduced = WorkingTarget(np.array(columns).T, target.values / factor, weights)
        return reduced[np.isfinite(reduced.X).all(axis=1) & np.isfinite(reduced.values)]

    def constraints(self, constraints: Constraints) -> Constraints:
        """The constraints on g. Raises ArithmeticError if a group mixes units."""
        units = constraints.units
        if units:
            columns = [dimensions_of(group, units) for group in self.groups]
            target = units.dimensions[TARGET] - dimensions_of(self.prefactor, units)
            units = Units(np.array([*columns, target]))
        return Constraints(replace(constraints.space, n_inputs=len(self.groups)), units)

    def restore(self, formula: Sum) -> Sum:
        """With the prefactor outside a bracket or in each term, whichever is shorter."""
        inner, outer = substituted(formula, self.groups), (self.prefactor, ONE)
        opened = add([multiply(term.coefficient, [*term.factors, outer]) for term in inner.terms])
        return min(product(ONE, outer, (inner, ONE)), opened, key=lambda each: each.complexity)


def groups_by_units(units: Units, rng: np.random.Generator) -> ChangeOfVariables | None:
    """The plainest of a few draws; None if the law needs a constant that is no column."""
    inputs = range(len(units.dimensions) - 1)
    draws = [units.draw_products(inputs, rng) for _ in range(DRAWS_TO_CHOOSE_FROM)]
    tables = [np.vstack([scale, groups]) for groups, scale in draws if len(scale) and len(groups)]
    if not tables:
        return None
    exponents = min(tables, key=lambda rows: np.abs(rows).sum())
    exponents[1:] *= rng.choice([1, 1, -1], (len(exponents) - 1, 1))
    prefactor, *groups = (monomial(inputs, row) for row in exponents)
    return ChangeOfVariables(tuple(groups), prefactor, _columns_from_groups(exponents))


def _columns_from_groups(exponents: Floats) -> tuple[Sum, ...]:
    """Each group has a column that is in no other row: that one carries it, and the rest are 1."""
    columns = [number(ONE)] * exponents.shape[1]
    for group, row in enumerate(exponents[1:] * (np.count_nonzero(exponents, axis=0) == 1)):
        column = min(np.flatnonzero(row), key=lambda each: abs(row[each]))
        columns[column] = product(ONE, (variable(group), constant(1 / row[column])))
    return tuple(columns)


def groups_by_gradients(
    guide: Sum, X: Floats, space: Space, tolerance: float, rng: Random
) -> ChangeOfVariables | None:
    """The symmetries that `guide` has to within `tolerance`, or None if there are none."""
    program = Compiled(guide).program
    values = program.values(Columns.of(X))
    slopes, _ = program.differentiate(values, np.ones(len(X)))
    rows = np.flatnonzero(program.code[:, 0] == op.INPUT).tolist()
    rng.shuffle(rows)
    columns = [
        _Column(variable(int(program.code[row, 3])), values[row], slopes[row]) for row in rows
    ]
    # Every row gets an equal say, however steep or large the formula is there.
    say = 1 / np.sqrt(values[-1] ** 2 + np.sum((values[rows] * slopes[rows]) ** 2, axis=0))
    if len(rows) < 2 or not np.isfinite(say).all():
        return None
    merges = rng.random() > PREFACTOR_ONLY
    if space.can_add and merges:
        columns = _merge_sums(columns, say, tolerance)
    # A law that is nearly a product leaves no group, until one looks more closely.
    for closer in (1, 10, 100):
        groups, prefactor = _merge_products(
            columns, values[-1], say, space, tolerance / closer, merges
        )
        if groups:
            break
    if not 0 < len(groups) < len(rows):
        return None
    return ChangeOfVariables(
        tuple(product(ONE, *group) for group in groups), product(ONE, *prefactor)
    )


@dataclass(frozen=True)
class _Column:
    formula: Sum
    values: Floats
    slopes: Floats


def _merge_sums(columns: list[_Column], say: Floats, tolerance: float) -> list[_Column]:
    for a, b in combinations(columns, 2):
        size = np.linalg.norm(say * a.slopes) + np.linalg.norm(say * b.slopes)
        for sign, operator in ((1, fsum), (-1, fsub)):
            if np.linalg.norm(say * (a.slopes - sign * b.slopes)) < tolerance * size:
                formula = call(operator, [a.formula, b.formula])
                merged = _Column(
                    formula, a.values + sign * b.values, (a.slopes + sign * b.slopes) / 2
                )
                others = [each for each in columns if each is not a and each is not b]
                return _merge_sums([merged, *others], say, tolerance)
    return columns


def _merge_products(
    columns: Sequence[_Column],
    result: Floats,
    say: Floats,
    space: Space,
    tolerance: float,
    merges: bool,
) -> tuple[list[list[Factor]], list[Factor]]:
    """Each column joins the prefactor and the groups so far, or else starts a group of its own."""
    known = [say * result]
    products: list[list[Factor]] = [[]]
    for column in columns:
        elasticity, basis = (
            say * column.values * column.slopes,
            np.array(known if merges else known[:1]),
        )
        step = space.exponent_step if column.values.min() > 0 else 1.0
        powers = np.round(np.linalg.lstsq(basis.T, elasticity)[0] / step) * step
        size = max(np.linalg.norm(elasticity), NEGLIGIBLE_GRADIENT * np.linalg.norm(known[0]))
        is_explained = np.linalg.norm(elasticity - powers @ basis) < tolerance * size
        if is_explained and np.abs(powers).max() <= LARGEST_EXPONENT:
            for factors, power in zip(products, powers.tolist(), strict=False):
                factors.append((column.formula, constant(power)))
        else:
            known.append(elasticity)
            products.append([(column.formula, ONE)])
    return products[1:], products[0]
