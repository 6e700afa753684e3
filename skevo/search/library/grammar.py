"""The grammar of a term library: which families it combines, and how much room each gets.

Room is given as "one in n" of the library's nominal size. The families that laws use most, plain
products and functions of them, get the most.
"""

import math
from collections.abc import Sequence

import numpy as np

from skevo.expression.normal_form import Sum
from skevo.expression.operators import PERIODIC
from skevo.search.library.families import SIGNS, SQUARES, Families
from skevo.search.library.term_sets import TermSet, applied, joined, listed, powers

PRODUCTS_SHARE = 0.4  # Most terms of most laws are plain products.
# Products of columns, as (factors, exponents, one in).
PRODUCTS = (
    (1, (*SQUARES, 0.5, -0.5, 3, -3, 4), 8),
    (2, SQUARES, 4),
    (3, SIGNS, 6),
    (3, SQUARES, 5),
    (4, SIGNS, 6),
)
# The same for the arguments of functions, which are few since each function multiplies them.
ARGUMENTS = ((1, (*SIGNS, 2), 100), (2, SIGNS, 60), (3, SIGNS, 120), (4, SIGNS, 240))
WAVE_ARGUMENTS = 60  # products of two columns, and as many of three

# Families that others are built from get little room, since those multiply it.
ONE_IN = {
    "products with the target's unit": 12,
    "dimensionless groups": 60,
    "differences": 50,
    "sums": 12,
    "squared ratios": 60,
    "one plus": 12,
    "multiples of differences": 100,
    "calls": 5,
    "windows": 6,
    "calls of several arguments": 12,
    "squared differences": 30,
    "powers of brackets": 10,
    "powers of calls": 20,
    "multiples": 5,
    "powers of parts": 8,
    "arguments from parts": 30,
    "brackets from parts": 10,
    "multiples of parts": 2,
    "products of parts": 10,
}

WAVE_ODDS = 5.0  # A column in radians is common; one that is an exponent as it stands is not.


def fresh_terms(make: Families, size: int) -> tuple[TermSet, TermSet]:
    """Terms to add, and bases to raise to a power, from the columns alone."""
    room = _room(size)
    products = _products(make, int(PRODUCTS_SHARE * size))
    groups, scales = make.by_units(room["dimensionless groups"])
    arguments = joined(*(make.monomials(k, p, size / n) for k, p, n in ARGUMENTS), groups)
    differences = make.sums(make.plain, make.plain, room["differences"])
    gaps = joined(differences, make.centred())
    sums = make.sums(make.simple, make.simple, room["sums"])
    ratios = make.monomials(2, (2, -2), room["squared ratios"])
    brackets = joined(gaps, sums, make.one_plus(joined(arguments, ratios), room["one plus"]))
    multiplied = make.products(make.simple, differences, room["multiples of differences"])
    calls = joined(
        make.calls(joined(arguments, differences, multiplied), room["calls"]),
        make.windows(room["windows"] / math.sqrt(len(make.inputs))),
        make.tangents(joined(make.plain, arguments.at_most(len(make.plain), make.rng))),
        make.many_argument_calls(room["calls of several arguments"]),
    )
    dressed = joined(
        calls,
        make.powers(gaps, (2,), room["squared differences"]),
        make.powers(brackets, (-1, -2, 0.5, -0.5, 2), room["powers of brackets"]),
        make.powers(calls, (2, -1), room["powers of calls"]),
        gaps,
    )
    multiples = make.products(joined(make.simple, groups, scales), dressed, room["multiples"])
    consistent = make.products(scales, groups, room["products with the target's unit"])
    terms = joined(products, groups, scales, consistent, make.every_column(), dressed, multiples)
    return terms, joined(make.plain, brackets, calls)


def reused_terms(make: Families, parts: Sequence[Sum], size: int) -> tuple[TermSet, TermSet]:
    """The same, from parts of good formulas."""
    room, own = _room(size), listed(parts, make.X)
    raised = joined(own, make.powers(own, (-1, 2, -2, 0.5, -0.5), room["powers of parts"]))
    arguments = joined(own, make.products(own, make.simple, room["arguments from parts"]))
    calls = make.calls(arguments, room["calls"])
    brackets = joined(
        make.one_plus(raised, room["brackets from parts"]),
        make.sums(own, make.simple, room["brackets from parts"]),
    )
    dressed = joined(raised, calls)
    multiples = make.products(dressed, make.simple, room["multiples of parts"])
    products = make.products(raised, raised, room["products of parts"])
    return joined(dressed, multiples, products), joined(own, brackets, calls)


def wave_arguments(make: Families) -> TermSet:
    products = [make.monomials(n_factors, SIGNS, WAVE_ARGUMENTS) for n_factors in (2, 3)]
    sums = make.sums(make.plain, make.plain, WAVE_ARGUMENTS / 3)
    squares = make.monomials(1, (2,), WAVE_ARGUMENTS)
    spreads = make.sums(squares, squares, WAVE_ARGUMENTS / 3)
    radii = make.powers(spreads[spreads.values.min(axis=1) >= 0], (0.5,), WAVE_ARGUMENTS)
    # The columns themselves go in several times, to be drawn more often.
    return joined(*[make.plain] * 3, *products, sums, squares, spreads, radii)


def wave_axes(make: Families) -> TermSet:
    return joined(make.plain, make.plain, make.monomials(1, (2,), WAVE_ARGUMENTS))


def atoms(make: Families, known: TermSet) -> TermSet:
    """Variables for a polynomial: each column or its inverse, or a function of it, or both.

    Some of the `known` functions may stand in for those that would be drawn.
    """
    n, rng, unary = len(make.plain), make.rng, make.unary
    is_inverted = rng.random(n) < make.space.can_divide / max(2, n)
    is_replaced, wrapped = np.zeros(n, bool), []
    odds = np.array([make.share(each) * (WAVE_ODDS if each in PERIODIC else 1) for each in unary])
    for column in rng.permutation(n)[: rng.integers(3) * bool(unary)]:
        operator = unary[rng.choice(len(odds), p=odds / odds.sum())]
        is_replaced[column] = rng.integers(2)  # Otherwise the column also stays as it is.
        wrapped.append(applied(operator, make.plain[column : column + 1]))
    if len(known) and rng.integers(3) == 0:
        wrapped = [known.at_most(int(rng.integers(1, 3)), rng)]
        is_inverted &= bool(rng.integers(2))
    inverses = powers(make.plain[is_inverted & ~is_replaced], -1)
    return joined(make.plain[~is_inverted & ~is_replaced], inverses, *wrapped)


def _room(size: int) -> dict[str, float]:
    return {family: size / n for family, n in ONE_IN.items()}


def _products(make: Families, size: int) -> TermSet:
    one = make.monomials(0, (1,), 1)
    products = [make.monomials(k, exponents, size / n) for k, exponents, n in PRODUCTS]
    return joined(one, *products)
