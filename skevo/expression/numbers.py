"""The numbers in a formula: a plain float is a trainable weight, a `Constant` is exact."""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from typing import Any

from skevo.expression.complexity import power_complexity

CONSTANTS_OPERATIONS = (-1.0, 0.0, 1.0, math.sqrt(2), 2.0, math.e, 3.0, math.pi)

LARGEST_EXACT = 10**9  # a longer numerator or denominator reads no better than a weight
LARGEST_DENOMINATOR = 12  # of a float that is taken for a fraction
CACHED_RESULTS = 8192

Powers = tuple[tuple[float, Fraction], ...]

# 0, 1 and -1 exist once each, so `is` tells them from weights that have the same value.
_UNIQUE: dict[Fraction, "Constant"] = {}


class Constant(float):
    """A fraction times whole or half powers of other numbers, such as 3/(4*pi)."""

    ratio: Fraction
    powers: Powers
    key: str
    above: Powers
    below: Powers
    complexity: int
    complexity_as_exponent: int

    def __new__(cls, ratio: Fraction, powers: Powers = ()) -> "Constant":
        if not powers and ratio in _UNIQUE:
            return _UNIQUE[ratio]
        self = super().__new__(cls, ratio * math.prod(base ** float(p) for base, p in powers))
        self.ratio, self.powers, self.key = (
            ratio,
            powers,
            f"{ratio}{''.join(f'*{base!r}^{p}' for base, p in powers)}",
        )
        # The factors printed above and below the fraction bar, the sign aside.
        pieces = [(abs(ratio.numerator), Fraction(1)), (ratio.denominator, Fraction(-1)), *powers]
        pieces = [(math.sqrt(2), 2 * p) if (b, abs(p)) == (2, 0.5) else (b, p) for b, p in pieces]
        self.above = tuple((float(base), p) for base, p in pieces if base != 1 and p > 0)
        self.below = tuple((float(base), -p) for base, p in pieces if base != 1 and p < 0)
        self.complexity = sum(1 + power_complexity(p) for _, p in self.above + self.below)
        self.complexity_as_exponent = power_complexity(abs(ratio))
        return self

    def __eq__(self, other: object) -> bool:
        # Two spellings of one number stay apart, or a cache would answer one with the other.
        return self.key == other.key if type(other) is Constant else float.__eq__(self, other)

    __hash__ = float.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return Constant, (self.ratio, self.powers)


@lru_cache(CACHED_RESULTS)
def constant(value: float) -> Constant:
    """`value` as a constant: a small fraction if it is one, else a number in its own right."""
    ratio = Fraction(value).limit_denominator(LARGEST_DENOMINATOR)
    if float(ratio) == value and abs(ratio.numerator) <= LARGEST_EXACT:
        return Constant(ratio)
    power = (2.0, Fraction(1, 2)) if abs(value) == math.sqrt(2) else (abs(value), Fraction(1))
    return Constant(Fraction(1 if value > 0 else -1), (power,))


ZERO, ONE, MINUS_ONE, TWO, HALF = map(constant, (0.0, 1.0, -1.0, 2.0, 0.5))
_UNIQUE.update({each.ratio: each for each in (ZERO, ONE, MINUS_ONE)})


def times(a: float, b: float) -> float:
    if a is ONE or b is ONE:
        return b if a is ONE else a
    return _exact_product(a, b) if type(a) is type(b) is Constant else a * b


def plus(a: float, b: float) -> float:
    return _exact_sum(a, b) if type(a) is type(b) is Constant else a + b


def raised(base: float, exponent: float) -> float:
    """base**exponent. Raises ArithmeticError unless that is a finite real number."""
    if base is ONE or exponent is ONE:
        return base
    if base < 0 and exponent % 1:
        raise ArithmeticError("A fractional power of a negative number.")
    value = base**exponent
    if value and type(base) is type(exponent) is Constant and 2 * exponent % 1 == 0:
        return _exact_power(base, exponent) if abs(exponent) <= LARGEST_DENOMINATOR else value
    return value


@lru_cache(CACHED_RESULTS)
def _exact_product(a: Constant, b: Constant) -> float:
    return _exact(a.ratio * b.ratio, a.powers + b.powers)


@lru_cache(CACHED_RESULTS)
def _exact_sum(a: Constant, b: Constant) -> float:
    if not a or not b:
        return a or b
    return _exact(a.ratio + b.ratio, a.powers) if a.powers == b.powers else a + b


@lru_cache(CACHED_RESULTS)
def _exact_power(base: Constant, exponent: Constant) -> float:
    powers = [(number, power * exponent.ratio) for number, power in base.powers]
    if any(power.denominator > 2 for _, power in powers):
        return base**exponent
    if exponent % 1 == 0:
        return _exact(base.ratio ** int(exponent), powers)
    for whole, sign in ((base.ratio.numerator, 1), (base.ratio.denominator, -1)):
        root = math.isqrt(whole)
        number, count = (root, 2) if root * root == whole else (whole, 1)
        powers.append((float(number), sign * count * exponent.ratio))
    return _exact(Fraction(1), powers)


def _exact(ratio: Fraction, powers: Iterable[tuple[float, Fraction]]) -> float:
    merged: dict[float, Fraction] = {}
    for base, power in powers:
        merged[base] = merged.get(base, 0) + power
    for base, power in merged.items():
        if base % 1 == 0:  # Whole powers of whole numbers belong to the fraction.
            ratio *= Fraction(int(base)) ** int(power)
            merged[base] = power - int(power)
    kept = tuple(sorted((base, power) for base, power in merged.items() if power and base != 1))
    result = Constant(ratio, kept if ratio else ())
    if max(abs(ratio.numerator), ratio.denominator) > LARGEST_EXACT:
        return float(result)
    return result
