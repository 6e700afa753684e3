"""What each part of a printed formula adds to its complexity. An operator states its own.

A tree adds these up over its vertices. The normal form reaches the same total as it is built, since
the search cannot afford a tree for each candidate.
"""

from fractions import Fraction

SYMBOL_COMPLEXITY = 1  # an input, a constant or an arithmetic operation
WEIGHT_COMPLEXITY = 2
ROOT_COMPLEXITY = 2
UNIT_FACTOR_COMPLEXITY = 2 * SYMBOL_COMPLEXITY  # 1/u or -1*u, beyond u itself
WEIGHTING_COMPLEXITY = SYMBOL_COMPLEXITY + WEIGHT_COMPLEXITY  # w*u or u**w, beyond u itself
LEAF_COMPLEXITY = {"x": SYMBOL_COMPLEXITY, "c": SYMBOL_COMPLEXITY, "w": WEIGHT_COMPLEXITY}


def power_complexity(exponent: Fraction) -> int:
    """What raising to a positive exponent adds: nothing, `sqrt`, `**2` or `**(3/2)`."""
    if exponent in (1, 0.5):
        return 0 if exponent == 1 else ROOT_COMPLEXITY
    return SYMBOL_COMPLEXITY * (2 if exponent.denominator == 1 else 4)
