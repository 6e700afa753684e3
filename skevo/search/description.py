"""How many nats it takes to describe a formula: the prior that favours plain ones.

The costs are about the logarithm of the number of alternatives that the search could have tried
in each place, so that a part which only fits noise gains less than it costs.
"""

import math

from skevo.formula.editing import all_terms
from skevo.formula.normal_form import Call, Input, Sum
from skevo.formula.numbers import Constant

TERM = 0.7
BRACKET = 1.0
FUNCTION = 1.0
PER_FUNCTION_COMPLEXITY = 0.8
DIVISION = 0.4
COMMON_EXPONENT = 1.2  # a square or a root
OTHER_EXPONENT = 2.4
FREE_EXPONENT = 1.5  # on top of the weight's own cost
PER_COMPLEXITY = 0.1  # breaks ties in favour of the shorter printed form
# Naming a number claims more than a weight does, so it needs this much more evidence.
CLAIM = 3.0
IRRATIONAL = 1.5


def constant_cost(constant: Constant) -> float:
    ratio = constant.ratio
    if not constant.powers and ratio in (-1, 0, 1):
        return 0.0
    digits = math.log(abs(ratio.numerator) * ratio.denominator)
    powers = sum(IRRATIONAL * (1 + (abs(power) != 1)) for _, power in constant.powers)
    return CLAIM + 1.5 * (1 + digits) + powers


def weight_cost(n_rows: int, misfit: float) -> float:
    """The digits that the data determine, less the nat that leave-one-out already charges."""
    return max(0.5 * math.log(n_rows / min(misfit, 1.0)) - 1, 1.0)


def description_cost(formula: Sum, n_inputs: int, per_weight: float) -> float:
    per_input = math.log(n_inputs + 1)
    cost = per_weight * len(formula.weights) + PER_COMPLEXITY * formula.complexity
    for term in all_terms(formula):
        cost += TERM
        if type(term.coefficient) is Constant:
            cost += constant_cost(term.coefficient)
        for base, exponent in term.factors:
            if type(base) is Call:
                cost += FUNCTION + PER_FUNCTION_COMPLEXITY * base.operator.complexity
            else:
                cost += per_input if type(base) is Input else BRACKET
            cost += _exponent_cost(exponent)
    return cost


def _exponent_cost(exponent: float) -> float:
    if type(exponent) is not Constant:
        return FREE_EXPONENT
    size = abs(exponent)
    power = 0.0 if size == 1 else COMMON_EXPONENT if size in (0.5, 2) else OTHER_EXPONENT
    return power + DIVISION * (exponent < 0)
