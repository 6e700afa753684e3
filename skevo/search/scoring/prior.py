"""How many nats it takes to describe a formula: the prior that favours plain ones.

The costs are about the logarithm of the number of alternatives that the search could have tried
in each place, so that a part which only fits noise gains less than it costs.
"""

import math

from skevo.expression.editing import all_terms, inner_sums, inputs_of
from skevo.expression.normal_form import Call, Input, Sum, Term
from skevo.expression.numbers import ONE, ZERO, Constant
from skevo.expression.operators import PERIODIC
from skevo.search.constraints.dimensional_analysis import implied_powers
from skevo.search.constraints.units import Units
from skevo.search.objective import doubt

TERM = 0.3
PRODUCT = 0.7  # for each factor after the first
NOISY_DIGITS = 8  # how fast a weight gets cheaper as the misfit grows
BRACKET = 1.0
NEGATIVE_BRACKET = 0.5
FUNCTION = 1.2
WAVE = 1.0  # A sine can imitate more shapes than other functions can.
DIVIDING_WAVE = 2.0  # It has a pole every half turn, which few laws do.
PER_FUNCTION_COMPLEXITY = 0.8
DIVISION = 0.4
POWER_OF_FUNCTION = 1.0
REPEATED_EXPONENT = 0.3
ROOT = 1.0  # so that sqrt(a*b/c) is one root, not three
COMPOUND_FRACTION = 3.0  # People write x/(k + x), not 1/(1 + k/x).
COMMON_EXPONENT = 0.8  # a square or a root
OTHER_EXPONENT = 2.4
HIGH_EXPONENT = 0.7  # for each step beyond the fourth power
FREE_EXPONENT = 1.5  # on top of the weight's own cost
IMPLIED_POWER = 1.0  # More than one column may have the unit that is needed.
PER_COMPLEXITY = 0.1  # breaks ties in favour of the shorter printed form
# Naming a number claims more than a weight does, so it needs this much more evidence.
CLAIM = 3.8
PER_DIGIT = 1.5  # of its numerator and denominator, in natural logarithms
IRRATIONAL = 1.9
ROUNDING_MISFIT = 1e-12
CURVED_TREND = 3.0  # On a noisy table, a term that is no fitted straight line seldom holds up.
UNIT = 1.8
INNER_WEIGHT = 1.0  # A weight inside a function or a bracket can chase noise to many places.


def constant_cost(constant: Constant) -> float:
    ratio = constant.ratio
    if not constant.powers and abs(ratio) == 1:
        return UNIT
    digits = math.log(abs(ratio.numerator) * ratio.denominator)
    powers = sum(IRRATIONAL * (1 + (abs(power) != 1)) for _, power in constant.powers)
    return CLAIM + PER_DIGIT * (1 + digits) + powers


def _weight_cost(n_rows: int, misfit: float, is_law: bool) -> float:
    """The digits that the data determine. A noisy trend has few, however long the table is."""
    misfit = min(misfit, 1.0)
    precision = 1.0 if is_law else (1 - misfit) ** NOISY_DIGITS
    return 0.5 * (precision * math.log(n_rows) - math.log(misfit))


def description_cost(
    formula: Sum, n_inputs: int, n_rows: int, misfit: float, units: Units | None
) -> float:
    """Which columns, then which of those at each leaf, then the shape and its numbers."""
    leaves = inputs_of(formula)
    n_used = len(set(leaves))
    per_leaf = math.log(n_used + 1)
    cost = math.log(math.comb(n_inputs, n_used)) + len(leaves) * per_leaf
    cost += _shape_cost(formula, False) + PER_COMPLEXITY * formula.complexity
    cost += CURVED_TREND * doubt(misfit) * sum(not is_straight(term) for term in formula.terms)
    for _, exponent in implied_powers(formula, units) if units else ():
        # So a dimensionless group costs little more than one column.
        size = _exponent_cost(exponent) - DIVISION * (exponent < 0)
        cost -= per_leaf + PRODUCT + size - IMPLIED_POWER
    return cost + _digits_cost(formula, _weight_cost(n_rows, misfit, is_law=bool(units)), misfit)


def _digits_cost(formula: Sum, per_weight: float, misfit: float) -> float:
    n_outer_weights = sum(type(term.coefficient) is not Constant for term in formula.terms)
    cost = (per_weight + INNER_WEIGHT) * len(formula.weights) - INNER_WEIGHT * n_outer_weights
    if misfit > ROUNDING_MISFIT:
        # Short of an exact fit a named number may be a lucky one, so it saves nothing on a weight.
        for term in all_terms(formula):
            if type(term.coefficient) is Constant and abs(term.coefficient) not in (0, 1):
                cost += max(per_weight - constant_cost(term.coefficient), 0.0)
    return cost


def is_straight(term: Term) -> bool:
    is_fitted = type(term.coefficient) is not Constant
    kinds = [type(base) is Input and exponent is ONE for base, exponent in term.factors]
    return is_fitted and kinds in ([], [True])


def _is_shift(bracket: Sum) -> bool:
    """x - c, where c is a place that a reader can find on the axis."""
    match bracket.terms:
        case [Term(factors=(), weights=[_]), Term(factors=[(Input(), 1)], weights=()) as column]:
            return column.coefficient == 1
    return False


def _is_reciprocal(term: Term) -> bool:
    return bool(term.factors) and all(exponent < 0 for _, exponent in term.factors)


def _shape_cost(formula: Sum, is_bracket: bool) -> float:
    terms = formula.terms
    cost = TERM * len(terms) - math.lgamma(len(terms) + 1)  # Their order says nothing.
    exact = [term.coefficient for term in terms if type(term.coefficient) is Constant]
    cost += sum(constant_cost(number) for number in exact if number is not ZERO)
    if is_bracket and all(term.coefficient < 0 for term in terms):
        cost += NEGATIVE_BRACKET
    if is_bracket and exact:  # One coefficient only sets the bracket's scale.
        cost -= UNIT
    for term in terms:
        cost += PRODUCT * max(len(term.factors) - 1, 0)
        sizes = [abs(power) for _, power in term.factors if type(power) is Constant]
        cost += sum(map(_size_cost, set(sizes)))  # As in (v/c)**2, one exponent may serve several.
        for base, exponent in term.factors:
            if type(base) is Call:
                cost += FUNCTION + PER_FUNCTION_COMPLEXITY * base.operator.complexity
                cost += POWER_OF_FUNCTION * (exponent != 1)
                cost += (WAVE + DIVIDING_WAVE * (exponent < 0)) * (base.operator in PERIODIC)
            if type(base) is Sum and exponent < 0:
                cost += COMPOUND_FRACTION * sum(map(_is_reciprocal, base.terms))
            cost += BRACKET * (type(base) is Sum and not _is_shift(base)) + _exponent_cost(exponent)
            cost += sum(_shape_cost(inner, type(base) is Sum) for inner in inner_sums(base))
    return cost


def _exponent_cost(exponent: float) -> float:
    if type(exponent) is not Constant:
        return FREE_EXPONENT
    return DIVISION * (exponent < 0) + (
        ROOT if exponent % 1 else REPEATED_EXPONENT * (abs(exponent) != 1)
    )


def _size_cost(exponent: float) -> float:
    if exponent in (1, 0.5, 2):
        return 0.0 if exponent == 1 else COMMON_EXPONENT
    return OTHER_EXPONENT + HIGH_EXPONENT * max(exponent - 4, 0)
