"""Families of small formulas, made from the user's operators and scaled to the data.

Each is sampled, small formulas first, up to the count asked for. So a wide table costs no more
than a narrow one, and each island sees different members.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from skevo.expression.normal_form import variable
from skevo.expression.numbers import constant
from skevo.expression.operators import (
    PERIODIC,
    Operator,
    fabs,
    fcos,
    fdev,
    fexp,
    flog,
    fmul,
    fsin,
    fsub,
    fsum,
)
from skevo.kernels.instructions import Floats
from skevo.search.constraints.space import Space
from skevo.search.constraints.units import Units
from skevo.search.library.term_sets import (
    TermSet,
    applied,
    joined,
    monomials,
    multiples,
    negated,
    pairs,
    powers,
    shifted,
)

COMPARABLE = 30.0  # Quantities further apart in size are unlikely to be added as they are.
OFFSET_COLUMN = 2.0  # A column whose mean is this many deviations from zero is also centred.
OVERDRAW = (6, 1.3)  # draws for each product wanted: to meet nearly all of them, or just enough
UNIT_DRAWS = 12  # sets of groups, which between them hold most of the simple ones
GROUP_DISCOUNT = 4  # A product that the units suggest counts as this many times smaller.
SIGNS, SQUARES = (1, -1), (1, -1, 2, -2)  # the exponents of most laws

BENDING = (0.3, 3.0)  # typical arguments, for which a function is neither straight nor flat
WITHIN_ONE = (0.5, 0.98)  # largest arguments, for 1 - u or arcsin(u), which end at 1
NARROWEST_WINDOW = 40.0  # parts of a column's range, or radians over it; finer ones need a scan


class Families:
    """Makes sets of terms on one island's rows."""

    def __init__(
        self,
        X: Floats,
        inputs: Sequence[int],
        space: Space,
        units: Units | None,
        rng: np.random.Generator,
    ) -> None:
        self.X, self.inputs, self.space, self.units, self.rng = X, inputs, space, units, rng
        self.unary = [operator for operator in space.functions if operator.arity == 1]
        self.plain = TermSet(X.T[list(inputs)], np.ones(len(inputs)), lambda i: variable(inputs[i]))

    @cached_property
    def simple(self) -> TermSet:
        """Powers of one column, and products and ratios of two."""
        return joined(
            self.monomials(1, SQUARES, math.inf),
            self.monomials(2, SIGNS, math.inf),
        )

    def monomials(self, n_factors: int, exponents: Sequence[float], count: float) -> TermSet:
        allowed = [p for p in exponents if self.space.allows_exponent(constant(p))]
        width = len(self.inputs)
        possible = math.comb(width, n_factors) * len(allowed) ** n_factors
        if not possible:
            return monomials(self.X, self.inputs, np.zeros((0, width)))
        n_draws = int(OVERDRAW[0] * possible if possible <= count else OVERDRAW[1] * count + 1)
        chosen = np.argsort(self.rng.random((n_draws, width)), axis=1)[:, :n_factors]
        table = np.zeros((n_draws, width))
        np.put_along_axis(table, chosen, self.rng.choice(allowed, chosen.shape), axis=1)
        _, distinct = np.unique(np.sum(table * self.rng.random(width), axis=1), return_index=True)
        kept = np.sort(distinct)[: int(min(count, possible))]
        return monomials(self.X, self.inputs, table[kept])

    def by_units(self, count: float) -> tuple[TermSet, TermSet]:
        """Dimensionless groups and their powers, and products that have the target's unit."""
        if self.units is None:
            return self.monomials(1, (), 0), self.monomials(1, (), 0)
        draws = [self.units.draw_products(self.inputs, self.rng) for _ in range(UNIT_DRAWS)]
        groups, scales = (np.vstack(rows) for rows in zip(*draws, strict=True))
        groups = np.vstack([power * groups for power in SQUARES])
        return self._suggested(groups, count), self._suggested(scales, count)

    def _suggested(self, exponents: Floats, count: float) -> TermSet:
        terms = monomials(self.X, self.inputs, np.unique(exponents, axis=0))
        terms = TermSet(terms.values, 1 + terms.sizes / GROUP_DISCOUNT, terms.build)
        return terms.at_most(count, self.rng)

    def every_column(self) -> TermSet:
        n_columns = self.X.shape[1]
        return TermSet(self.X.T, np.ones(n_columns), lambda i: variable(int(i)))

    def centred(self) -> TermSet:
        means, deviations = self.plain.values.mean(axis=1), self.plain.values.std(axis=1)
        is_offset = (np.abs(means) > OFFSET_COLUMN * deviations) & self.space.can_add
        return shifted(self.plain[is_offset], -means[is_offset])

    def sums(self, left: TermSet, right: TermSet, count: float) -> TermSet:
        a, b = pairs(left, right, count / 2 * self.space.can_add, self.rng)
        ratios = a.typical() / b.typical()
        alike = (ratios < COMPARABLE) & (ratios > 1 / COMPARABLE)
        a, b = a[alike], b[alike]
        return joined(applied(fsum, a, b), applied(fsub, a, b))

    def one_plus(self, terms: TermSet, count: float) -> TermSet:
        """1 + u and 1 - u, with u as it is and scaled to matter without reaching 1."""
        terms = terms.at_most(count / 4 * self.space.can_add, self.rng)
        natural = self._near_one(terms)
        rising = self.log_uniform(*BENDING, len(terms)) / terms.typical()
        falling = -self.rng.uniform(*WITHIN_ONE, len(terms)) / np.abs(terms.values).max(axis=1)
        variants = natural, negated(natural), multiples(terms, rising), multiples(terms, falling)
        return shifted(joined(*variants), 1.0)

    def products(self, left: TermSet, right: TermSet, count: float) -> TermSet:
        return applied(fmul, *pairs(left, right, count, self.rng))

    def powers(self, terms: TermSet, exponents: Sequence[float], count: float) -> TermSet:
        allowed = [p for p in exponents if self.space.allows_exponent(constant(p))] or [1]
        return joined(*(powers(terms.at_most(count / len(allowed), self.rng), p) for p in allowed))

    def calls(self, arguments: TermSet, count: float) -> TermSet:
        """Each unary operator, on arguments as they are and scaled to about 1."""
        sets = [arguments[np.arange(0)]]
        for operator in self.unary:
            scaled = self._arguments_for(operator, arguments)
            sets.append(applied(operator, scaled.at_most(count * self.share(operator), self.rng)))
        return joined(*sets)

    def _arguments_for(self, operator: Operator, arguments: TermSet) -> TermSet:
        if operator is flog:
            return joined(arguments, self.one_plus(arguments, 2 * len(arguments)))
        if operator is fabs:  # Its scale is of no account, and nor is it without a change of sign.
            return arguments[arguments.values.min(axis=1) * arguments.values.max(axis=1) < 0]
        natural, n = self._near_one(arguments), len(arguments)
        variants = [
            natural,
            multiples(arguments, self.log_uniform(*BENDING, n) / arguments.typical()),
        ]
        if operator in PERIODIC:
            factors = (2.0, 0.5, self.rng.choice([3.0, math.pi, 2 * math.pi]))
            variants += [multiples(natural, np.full(len(natural), each)) for each in factors]
        elif operator is fexp:
            decay = -self.log_uniform(*BENDING, n) / arguments.typical()
            variants += [negated(natural), multiples(arguments, decay)]
        else:
            sizes = self.rng.uniform(*WITHIN_ONE, n)
            variants.append(multiples(arguments, sizes / np.abs(arguments.values).max(axis=1)))
        return joined(*variants)

    def tangents(self, angles: TermSet) -> TermSet:
        """sin(u)/cos(u), whose poles no small step from a bounded wave would put in their place."""
        is_allowed = {fsin, fcos, fdev} <= self.space.operators.keys()
        angles = self._near_one(angles if is_allowed else angles[:0])
        return applied(fdev, applied(fsin, angles), applied(fcos, angles))

    def windows(self, count: float) -> TermSet:
        """Waves, steps, bumps and decays along one column, at many places and widths."""
        sets = [self.plain[np.arange(0)]]
        for operator in self.unary:
            n = int(count * self.share(operator))
            window = self._window(self.log_uniform(1, NARROWEST_WINDOW, n))
            if operator is fexp:
                bumps = powers(window, 2)
                window = joined(window[np.arange(n // 2)], multiples(bumps, np.full(n, -1.0)))
            sets.append(applied(operator, window))
        return joined(*sets)

    def from_a_row(self, columns: TermSet) -> TermSet:
        """Each column less one of its own values."""
        rows = self.rng.integers(len(self.X), size=len(columns))
        return shifted(columns, -columns.values[np.arange(len(columns)), rows])

    def _window(self, widths: Floats) -> TermSet:
        """(x - one of its values), scaled so that each column's range spans one of `widths`."""
        columns = self.plain[self.rng.integers(len(self.plain), size=len(widths))]
        slopes = widths * self.rng.choice([-1, 1], len(widths)) / np.ptp(columns.values, axis=1)
        return multiples(self.from_a_row(columns), slopes)

    def many_argument_calls(self, count: float) -> TermSet:
        operators = [operator for operator in self.space.functions if operator.arity > 1]
        sets = [self.plain[np.arange(0)]]
        for operator in operators:
            n = int(count / len(operators))
            numbers = self.monomials(0, (1,), 1)[np.zeros(n // 4 + 1, np.intp)]
            levels = multiples(numbers, self.rng.choice(self.plain.values.ravel(), len(numbers)))
            plain = self.plain[self.rng.integers(len(self.plain), size=n)]
            windows = self._window(np.full(n // 2, 2.0))
            choices = joined(plain, levels, windows, self.sums(self.plain, self.plain, n // 4))
            drawn = self.rng.integers(len(choices), size=(operator.arity, n))
            sets.append(applied(operator, *(choices[row] for row in drawn)))
        return joined(*sets)

    def _near_one(self, terms: TermSet) -> TermSet:
        sizes = terms.typical()
        return terms[(sizes < COMPARABLE) & (sizes > 1 / COMPARABLE)]

    def share(self, operator: Operator) -> float:
        probabilities = self.space.operators
        return probabilities[operator] / sum(probabilities[each] for each in self.unary)

    def log_uniform(self, low: float, high: float, count: int) -> Floats:
        return np.exp(self.rng.uniform(math.log(low), math.log(high), count))
