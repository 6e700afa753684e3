"""The prior under a link, where the usual model is linear in several columns.

Logistic and Poisson regressions hold many slight effects, which the corpus of published formulas
would charge one by one. So half of this prior goes to a weighted sum of columns, alone or beside
other terms. Each column is in it by an unknown chance (Scott and Berger, 2010). That is at most a
half, since otherwise the last few columns would be welcome for no reason.
"""

import math

import numpy as np
from scipy.special import betainc, betaln

from skevo.expression.normal_form import Input, Sum, Term, is_number
from skevo.expression.numbers import ONE, Constant
from skevo.search.scoring.prior import Prior

EVEN_ODDS = math.log(2)


class LinearPrior(Prior):
    """An even mixture of `Prior` and of formulas with an intercept and linear terms."""

    def _cost(self, formula: Sum) -> float:
        general = super()._cost(formula)
        rest = tuple(term for term in formula.terms if not _is_linear(term))
        n_linear = len(formula.terms) - len(rest)
        if not (n_linear and any(map(_is_intercept, rest))):
            return general + EVEN_ODDS
        others = Sum(rest)
        cost = EVEN_ODDS + _subset_cost(n_linear, self.n_inputs)
        cost += 0 if is_number(others) else super()._cost(others)
        return EVEN_ODDS - float(np.logaddexp(-general, -cost))


def _subset_cost(n_chosen: int, n_inputs: int) -> float:
    """The nats of one set of columns, given that it is not empty."""

    def log_probability(size: int) -> float:
        shape = size + 1, n_inputs - size + 1
        return float(np.log(2 * betainc(*shape, 0.5)) + betaln(*shape))

    return math.log(-math.expm1(log_probability(0))) - log_probability(n_chosen)


def _is_intercept(term: Term) -> bool:
    return not term.factors and type(term.coefficient) is not Constant


def _is_linear(term: Term) -> bool:
    kinds = [(type(base), exponent is ONE) for base, exponent in term.factors]
    return kinds == [(Input, True)] and type(term.coefficient) is not Constant
