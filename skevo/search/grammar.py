"""The grammar that fills a term library from the user's operators and the data's own scales.

Every family is sampled, small formulas first, up to its share of the library's size. So a wide
table costs no more than a narrow one, and each island sees a different library.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from skevo.formula.normal_form import Sum, variable
from skevo.formula.numbers import constant
from skevo.formula.operators import PERIODIC, Operator, fexp, flog, fmul, fsub, fsum
from skevo.kernels.instructions import Floats
from skevo.search.shelves import (
    Shelf,
    applied,
    joined,
    listed,
    monomials,
    multiples,
    negated,
    pairs,
    powers,
    shifted,
)
from skevo.search.space import Space
from skevo.search.units import Units

INVERTED_SHARE = 0.4
MOST_WRAPPED = 2
WAVE_ODDS = 5.0  # A column in radians is common; one that is an exponent as it stands is not.
COMPARABLE = 30.0  # Quantities further apart in size are unlikely to be added as they are.
OFFSET_COLUMN = 2.0  # A column whose mean is this many deviations from zero is also centred.
MOST_RADIANS = 240.0  # over a column's range, divided by the square of the number of columns
NARROWEST_WINDOW = 40.0  # parts of a column's range


class Grammar:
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
        self.plain = Shelf(X.T[list(inputs)], np.ones(len(inputs)), lambda i: variable(inputs[i]))

    @cached_property
    def simple(self) -> Shelf:
        return joined(self.monomials(1, (1, -1, 2, -2), 100), self.monomials(2, (1, -1), 200))

    def fresh(self, size: int) -> tuple[Shelf, Shelf]:
        """Terms to add, and bases to raise to a power, from the columns alone."""
        products = self._laurent(int(0.4 * size))
        groups = self._by_units(like_target=False, count=size / 60)
        arguments = joined(
            self.monomials(1, (1, -1, 2), size / 100),
            self.monomials(2, (1, -1), size / 60),
            self.monomials(3, (1, -1), size / 120),
            self.monomials(4, (1, -1), size / 240),
            groups,
        )
        differences = self._sums(self.plain, self.plain, size / 50)
        gaps = joined(differences, self._centred())
        brackets = joined(
            gaps,
            self._sums(self.simple, self.simple, size / 12),
            self._one_plus(joined(arguments, self.monomials(2, (2, -2), size / 60)), size / 12),
        )
        times_gap = self._products(self.simple, differences, size / 100)
        calls = joined(
            self._calls(joined(arguments, differences, times_gap), size / 5),
            self._windows(size / 6 / math.sqrt(len(self.inputs))),
            self._many_argument_calls(size / 12),
        )
        bent = joined(
            self._powers(gaps, (2,), size / 30),
            self._powers(brackets, (-1, -2, 0.5, -0.5, 2), size / 10),
        )
        dressed = joined(calls, bent, self._powers(calls, (2, -1), size / 20), gaps)
        multiplied = self._products(joined(self.simple, groups), dressed, size / 5)
        terms = joined(products, groups, self._every_column(), dressed, multiplied)
        return terms, joined(self.plain, brackets, calls)

    def wave_arguments(self) -> Shelf:
        # The columns themselves go in several times, to be drawn more often.
        products = self.monomials(2, (1, -1), 60), self.monomials(3, (1, -1), 60)
        return joined(*[self.plain] * 3, *products, self._sums(self.plain, self.plain, 20))

    def atoms(self) -> Shelf:
        """Variables for a polynomial: each column or its inverse, or a function of it, or both."""
        n, rng = len(self.plain), self.rng
        is_inverted = rng.random(n) < INVERTED_SHARE * self.space.can_divide / max(1, n - 2)
        is_wrapped = np.zeros(n, bool)
        wrapped = []
        for column in rng.permutation(n)[: rng.integers(MOST_WRAPPED + 1) * bool(self.unary)]:
            odds = np.array(
                [self._share(each) * (WAVE_ODDS if each in PERIODIC else 1) for each in self.unary]
            )
            operator = self.unary[rng.choice(len(odds), p=odds / odds.sum())]
            is_wrapped[column] = rng.random() < 0.7
            wrapped.append(applied(operator, self.plain[np.array([column])]))
        inverses = powers(self.plain[is_inverted & ~is_wrapped], -1)
        return joined(self.plain[~is_inverted & ~is_wrapped], inverses, *wrapped)

    def _laurent(self, size: int) -> Shelf:
        """1, then products of whole powers of up to four columns."""
        return joined(
            self.monomials(0, (1,), 1),
            self.monomials(1, (1, -1, 2, -2, 0.5, -0.5, 3, -3, 4), size / 8),
            self.monomials(2, (1, -1, 2, -2), size / 4),
            self.monomials(3, (1, -1), size / 6),
            self.monomials(3, (1, -1, 2, -2), size / 5),
            self.monomials(4, (1, -1), size / 6),
            self._by_units(like_target=True, count=size / 12),
        )

    def reusing(self, parts: Sequence[Sum], values: Floats, size: int) -> tuple[Shelf, Shelf]:
        """The same, from parts of good formulas, which count as little more than columns."""
        own = listed(parts, values, 1.5)
        raised = joined(own, self._powers(own, (-1, 2, -2, 0.5, -0.5), size / 8))
        calls = self._calls(joined(own, self._products(own, self.simple, size / 30)), size / 5)
        brackets = joined(
            self._one_plus(raised, size / 10), self._sums(own, self.simple, size / 10)
        )
        dressed = joined(raised, calls)
        products = (
            self._products(dressed, self.simple, size / 2),
            self._products(raised, raised, size / 10),
        )
        return joined(dressed, *products), joined(own, brackets, calls)

    def monomials(self, n_factors: int, exponents: Sequence[float], count: float) -> Shelf:
        allowed = [p for p in exponents if self.space.allows_exponent(constant(p))]
        width = len(self.inputs)
        possible = math.comb(width, n_factors) * len(allowed) ** n_factors
        if not possible:
            return monomials(self.X, self.inputs, np.zeros((0, width)))
        # Enough draws to meet nearly every product, if there is room for all.
        n_draws = int(6 * possible if possible <= count else 1.3 * count + 1)
        chosen = np.argsort(self.rng.random((n_draws, width)), axis=1)[:, :n_factors]
        table = np.zeros((n_draws, width))
        np.put_along_axis(table, chosen, self.rng.choice(allowed, chosen.shape), axis=1)
        _, distinct = np.unique(np.sum(table * self.rng.random(width), axis=1), return_index=True)
        kept = np.sort(distinct)[: int(min(count, possible))]
        return monomials(self.X, self.inputs, table[kept])

    def _by_units(self, like_target: bool, count: float) -> Shelf:
        if self.units is None:
            return self.monomials(1, (), 0)
        exponents = self.units.products(self.inputs, like_target)[: int(count)]
        shelf = monomials(self.X, self.inputs, exponents.astype(float))
        return Shelf(shelf.values, 1 + shelf.sizes / 4, shelf.build)

    def _every_column(self) -> Shelf:
        n_columns = self.X.shape[1]
        return Shelf(self.X.T, np.ones(n_columns), lambda i: variable(int(i)))

    def _centred(self) -> Shelf:
        means, deviations = self.plain.values.mean(axis=1), self.plain.values.std(axis=1)
        is_offset = (np.abs(means) > OFFSET_COLUMN * deviations) & self.space.can_add
        return shifted(self.plain[is_offset], -means[is_offset])

    def _sums(self, left: Shelf, right: Shelf, count: float) -> Shelf:
        a, b = pairs(left, right, count / 2 * self.space.can_add, self.rng)
        ratios = a.typical() / b.typical()
        alike = (ratios < COMPARABLE) & (ratios > 1 / COMPARABLE)
        a, b = a[alike], b[alike]
        return joined(applied(fsum, a, b), applied(fsub, a, b))

    def _one_plus(self, shelf: Shelf, count: float) -> Shelf:
        """1 + u and 1 - u, with u as it is and scaled to matter without reaching 1."""
        shelf = shelf.at_most(count / 4 * self.space.can_add, self.rng)
        natural = self._near_one(shelf)
        rising = self._log_uniform(0.3, 3, len(shelf)) / shelf.typical()
        falling = -self.rng.uniform(0.5, 0.98, len(shelf)) / np.abs(shelf.values).max(axis=1)
        variants = natural, negated(natural), multiples(shelf, rising), multiples(shelf, falling)
        return shifted(joined(*variants), 1.0)

    def _products(self, left: Shelf, right: Shelf, count: float) -> Shelf:
        return applied(fmul, *pairs(left, right, count, self.rng))

    def _powers(self, shelf: Shelf, exponents: Sequence[float], count: float) -> Shelf:
        allowed = [p for p in exponents if self.space.allows_exponent(constant(p))] or [1]
        return joined(*(powers(shelf.at_most(count / len(allowed), self.rng), p) for p in allowed))

    def _calls(self, arguments: Shelf, count: float) -> Shelf:
        """Each unary operator, on arguments as they are and scaled to about 1."""
        shelves = [arguments[np.arange(0)]]
        for operator in self.unary:
            scaled = self._arguments_for(operator, arguments)
            shelves.append(
                applied(operator, scaled.at_most(count * self._share(operator), self.rng))
            )
        return joined(*shelves)

    def _arguments_for(self, operator: Operator, arguments: Shelf) -> Shelf:
        if operator is flog:
            return joined(arguments, self._one_plus(arguments, 2 * len(arguments)))
        natural, n = self._near_one(arguments), len(arguments)
        variants = [
            natural,
            multiples(arguments, self._log_uniform(0.4, 3, n) / arguments.typical()),
        ]
        if operator in PERIODIC:
            factors = (2.0, 0.5, self.rng.choice([3.0, math.pi, 2 * math.pi]))
            variants += [multiples(natural, np.full(len(natural), each)) for each in factors]
        elif operator is fexp:
            decay = -self._log_uniform(0.2, 5, n) / arguments.typical()
            variants += [negated(natural), multiples(arguments, decay)]
        else:
            variants.append(multiples(arguments, 0.9 / np.abs(arguments.values).max(axis=1)))
        return joined(*variants)

    def _windows(self, count: float) -> Shelf:
        """Waves, steps, bumps and decays along one column, at many places and widths."""
        shelves = [self.plain[np.arange(0)]]
        for operator in self.unary:
            n = int(count * self._share(operator))
            if operator in PERIODIC:
                most = max(MOST_RADIANS / len(self.inputs) ** 2, 12.0)
                window = self._window(self.rng.uniform(1, min(most, 2 * len(self.X)), n))
            else:
                window = self._window(self._log_uniform(1, NARROWEST_WINDOW, n))
            if operator is fexp:
                bumps = powers(window, 2)
                window = joined(window[np.arange(n // 2)], multiples(bumps, np.full(n, -1.0)))
            shelves.append(applied(operator, window))
        return joined(*shelves)

    def _window(self, widths: Floats) -> Shelf:
        """(x - one of its values), scaled so that each column's range spans one of `widths`."""
        columns = self.plain[self.rng.integers(len(self.plain), size=len(widths))]
        centres = columns.values[
            np.arange(len(widths)), self.rng.integers(len(self.X), size=len(widths))
        ]
        slopes = widths * self.rng.choice([-1, 1], len(widths)) / np.ptp(columns.values, axis=1)
        return multiples(shifted(columns, -centres), slopes)

    def _many_argument_calls(self, count: float) -> Shelf:
        operators = [operator for operator in self.space.functions if operator.arity > 1]
        shelves = [self.plain[np.arange(0)]]
        for operator in operators:
            n = int(count / len(operators))
            numbers = self.monomials(0, (1,), 1)[np.zeros(n // 4 + 1, np.intp)]
            levels = multiples(numbers, self.rng.choice(self.plain.values.ravel(), len(numbers)))
            plain = self.plain[self.rng.integers(len(self.plain), size=n)]
            windows = self._window(np.full(n // 2, 2.0))
            choices = joined(plain, levels, windows, self._sums(self.plain, self.plain, n // 4))
            drawn = self.rng.integers(len(choices), size=(operator.arity, n))
            shelves.append(applied(operator, *(choices[row] for row in drawn)))
        return joined(*shelves)

    def _near_one(self, shelf: Shelf) -> Shelf:
        sizes = shelf.typical()
        return shelf[(sizes < COMPARABLE) & (sizes > 1 / COMPARABLE)]

    def _share(self, operator: Operator) -> float:
        return self.space.operators[operator] / sum(
            map(self.space.operators.__getitem__, self.unary)
        )

    def _log_uniform(self, low: float, high: float, count: int) -> Floats:
        return np.exp(self.rng.uniform(math.log(low), math.log(high), count))
