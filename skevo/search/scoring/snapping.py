"""Turn weights into zeros, integers, fractions and pool constants where the data allow."""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from skevo.expression.editing import with_numbers
from skevo.expression.normal_form import Sum
from skevo.expression.numbers import (
    HALF,
    LARGEST_DENOMINATOR,
    MINUS_ONE,
    ONE,
    ZERO,
    Constant,
    constant,
    raised,
    times,
)
from skevo.kernels import instructions as op
from skevo.kernels.instructions import Floats, Integers
from skevo.kernels.snapping import snap
from skevo.search.constraints.dimensional_analysis import (
    InconsistentUnitsError,
    unit_bearing_weights,
)
from skevo.search.constraints.space import LARGEST_EXPONENT, Space
from skevo.search.constraints.units import Units
from skevo.search.fit import Linearization
from skevo.search.scoring.prior import constant_cost, digits_cost

# About the nats that each plain value saves. These only propose; the score decides.
SAVED_BY_ZERO = 5.5  # a whole term or factor
SAVED_BY_EXPONENT = 5.0  # for 1, and less by the digits of others
SAVED_BY_RARE_EXPONENT = -4.0  # thirds and quarters, which must earn their place by precision
SAVED_BY_UNIT = -2.5  # before the credit for precision

NO_EVIDENCE = 1e-3  # rows; every weight then takes its nearest plain value
LARGEST_INTEGER = 100  # Nobody reads more into a larger one than into a weight.
LARGEST_MULTIPLE = 24  # numerator times denominator, before a pool constant


class Menu(NamedTuple):
    constants: list[float]
    rows: Floats  # as `kernels.snapping.snap` reads them

    @classmethod
    def of(cls, entries: Iterable[tuple[float, float, bool]]) -> "Menu":
        rows = list(entries)
        return cls([row[0] for row in rows], np.array(rows, np.float64))


class Snapper:
    """Offers plain values: `thorough`ly from the whole pool, or else only 0, 1 and -1."""

    def __init__(self, space: Space, units: Units | None, thorough: bool) -> None:
        self.units, self.must_snap_exponents = units, not space.has_free_exponents
        self.exponents = Menu.of(entry for entry in _EXPONENTS if space.allows_exponent(entry[0]))
        named = _named_numbers(space.constants) if thorough else ()
        is_restricted = not space.can_divide or space.exponent_step == 1
        named = [each for each in named if not is_restricted or space.allows_constant(each[0])]
        self.coefficients = Menu.of([*_UNIT_COEFFICIENTS, *named])

    def snapped(self, linearization: Linearization, n_rows: float, exponents: bool) -> Sum | None:
        """The formula with its exponents or its coefficients snapped, or None if none would.

        The fewer `n_rows` the evidence is said to rest on, the more is snapped.
        """
        program, formula = linearization.fit.compiled.program, linearization.fit.formula
        roles, weights = program.roles, program.weights.copy()
        if self.units and not exponents:
            roles = roles | op.UNIT_BEARING * _may_bear_units(formula, self.units)
        n_rows = NO_EVIDENCE if exponents and self.must_snap_exponents else n_rows
        menu = self.exponents if exponents else self.coefficients
        choices = np.zeros(len(weights), np.int32)  # A skeleton's weights count as chosen.
        choices[: len(formula.weights)] = -1
        _, triangle, lengths, *_ = linearization.jacobian
        misfit = linearization.fit.misfit
        snap(
            weights, roles, triangle, lengths, misfit, float(n_rows), exponents, menu.rows, choices
        )
        chosen = choices.tolist()[: len(formula.weights)]
        if max(chosen, default=-1) < 0:
            return None
        pairs = zip(weights.tolist(), chosen, strict=False)
        try:
            return with_numbers(formula, [w if i < 0 else menu.constants[i] for w, i in pairs])
        except ArithmeticError:
            return None


def _may_bear_units(formula: Sum, units: Units) -> Integers:
    try:
        return np.array(unit_bearing_weights(formula, units), np.int32)
    except InconsistentUnitsError:
        return np.ones(len(formula.weights), np.int32)


def _exponent_entries() -> Iterable[tuple[float, float, bool]]:
    yield ZERO, SAVED_BY_ZERO, False
    for halves in range(1, 2 * LARGEST_EXPONENT + 1):
        for exponent in (constant(halves / 2), constant(-halves / 2)):
            yield exponent, SAVED_BY_EXPONENT - digits_cost(exponent), False
    for value in (1 / 3, 2 / 3, 4 / 3, 5 / 3, 1 / 4, 3 / 4):
        for sign in (1, -1):
            yield constant(sign * value), SAVED_BY_RARE_EXPONENT, True


_EXPONENTS = list(_exponent_entries())
_UNIT_COEFFICIENTS = [
    (ZERO, SAVED_BY_ZERO, False),
    *((unit, SAVED_BY_UNIT, True) for unit in (ONE, MINUS_ONE)),
]


@lru_cache(8)
def _named_numbers(pool: tuple[float, ...]) -> list[tuple[Constant, float, bool]]:
    """Integers, small fractions, and small multiples of the pool's constants and their powers."""
    parts = range(1, LARGEST_DENOMINATOR + 1)
    fractions = {Fraction(p, q) for p in parts for q in parts}
    wholes = {Fraction(n) ** sign for n in range(1, LARGEST_INTEGER + 1) for sign in (1, -1)}
    simple = {each for each in fractions if each.numerator * each.denominator <= LARGEST_MULTIPLE}
    simple |= {Fraction(n) ** sign for n in (16, 32, 64) for sign in (1, -1)}
    numbers = [Constant(ratio) for ratio in sorted(fractions | wholes) if ratio != 1]
    for base in (constant(abs(value)) for value in pool):
        if base.powers or base > LARGEST_INTEGER:
            powers = (1, -1, 2, -2) if base == math.pi else (1, -1)
            multiples = [raised(base, constant(power)) for power in powers]
            if base == math.pi:
                roots = [raised(times(constant(n), base), HALF) for n in (1, 2)]
                multiples += [raised(root, sign) for root in roots for sign in (ONE, MINUS_ONE)]
            for multiple in multiples:
                if type(multiple) is Constant:
                    numbers += [
                        Constant(ratio * multiple.ratio, multiple.powers)
                        for ratio in sorted(simple)
                    ]
    return [
        (signed, -cost, True)
        for number, cost in zip(numbers, map(constant_cost, numbers), strict=True)
        for signed in (number, Constant(-number.ratio, number.powers))
    ]
