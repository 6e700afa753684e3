"""From the first terms of a series to closed forms that start alike.

Noise hides the later terms, so the misfit cannot lead a search from 1 + v**2/2 to
1/sqrt(1 - v**2). These rewrites offer such forms, and the search's prior decides.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import permutations

from skevo.expression.normal_form import Sum, Term, add, call, multiply, product
from skevo.expression.numbers import HALF, MINUS_ONE, ONE, TWO, Constant, constant
from skevo.expression.operators import fexp

MOST_TERMS = 4
POWERS = [constant(each) for each in (1, -1, 0.5, -0.5, 2, -2)]


def resum(formula: Sum) -> Iterator[Sum]:
    """a + b*t -> a*(1 + k*t)**p or a*exp(k*t), also with another power of t."""
    terms = formula.terms
    if not formula.weights or len(terms) > MOST_TERMS:
        return
    for lead, second in permutations(terms, 2):
        ratio = _ratio(second, lead)
        unit, degree = _primitive(ratio)
        # Higher powers of t are what the closed form is to account for.
        rest = [
            term
            for term in terms
            if term is not lead and _primitive(_ratio(term, lead))[0].shape != unit.shape
        ]
        for power in {degree, 1, 2}:
            step = multiply(ONE, [(unit, constant(power))]).factors
            slope = float(ratio.coefficient) if power == degree else 0.0
            forms = [(add([Term(ONE, ()), Term(slope / p, step)]), p) for p in POWERS]
            for form in (*forms, (call(fexp, [add([Term(slope, step)])]), ONE)):
                yield add([*rest, multiply(float(lead.coefficient), [*lead.factors, form])])


def add_in_quadrature(formula: Sum) -> Iterator[Sum]:
    """a + b -> sqrt(a**2 + b**2), and a - b -> sqrt(a**2 - b**2)."""
    if 1 < len(formula.terms) <= MOST_TERMS:
        squares = [
            multiply(term.coefficient * abs(term.coefficient), [(product(ONE, *term.factors), TWO)])
            for term in formula.terms
        ]
        yield product(1.0, (add(squares), HALF))


def _ratio(term: Term, lead: Term) -> Term:
    return multiply(term.coefficient, [*term.factors, (add([lead]), MINUS_ONE)])


def _primitive(term: Term) -> tuple[Sum, float]:
    """The plainest product of which the term's factors are a positive power, and that power."""
    powers = [power for _, power in term.factors]
    degree = Fraction(1)
    if powers and all(type(power) is Constant and 2 * power % 1 == 0 for power in powers):
        degree = Fraction(math.gcd(*(int(2 * power) for power in powers)), 2)
    factors = [(base, constant(p / degree) if degree != 1 else p) for base, p in term.factors]
    return product(ONE, *factors), float(degree)
