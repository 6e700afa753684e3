"""Which formulas the user allows, as far as their shape tells."""

import math
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from random import Random
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from skevo.expression.editing import inner_sums
from skevo.expression.normal_form import Call, Sum, Term
from skevo.expression.numbers import CONSTANTS_OPERATIONS, Constant
from skevo.expression.operators import (
    INFIX,
    Operator,
    fdev,
    fmul,
    fpow,
    fsqrt,
    fsub,
    fsum,
    resolve_operator,
)
from skevo.expression.vertex import MOST_DEPTH, FormulaVertex
from skevo.utils.checks import check_choice, check_real

# With the relative probability of being drawn, which matters among the functions.
DEFAULT_OPERATORS = {
    **dict.fromkeys(("add", "sub", "mul", "div", "pow", "sqrt", "sin", "cos"), 1.0),
    "exp": 1.5,
    "log": 0.7,
    "tanh": 0.7,
    "abs": 0.3,
    "arcsin": 0.2,
}
LARGEST_EXPONENT = 12  # the repulsion in a Lennard-Jones potential
EXPONENT_STEPS = {"any": None, "half-integer": 0.5, "integer": 1.0}
DEFAULT_MAX_COMPLEXITY = 80  # about two lines of print
LARGEST_PROBABILITY = 1e100  # so that their sum stays finite
REQUIRED_CONSTANTS = (0, 1, 2, -1)  # Reduction produces these.
# A sum's terms print as a chain, so this many keeps every tree within `MOST_DEPTH` levels.
LARGEST_MAX_COMPLEXITY = 2 * MOST_DEPTH - 1
LARGEST_MAX_NESTING = 32  # Each function takes up to three of `MOST_DEPTH` levels.


@dataclass(frozen=True)
class Space:
    """Operators with their relative probabilities, the pool of constants, and limits."""

    n_inputs: int
    operators: Mapping[Operator, float]
    constants: tuple[float, ...]
    max_complexity: int
    max_weights: int = LARGEST_MAX_COMPLEXITY
    max_nesting: int = LARGEST_MAX_NESTING
    exponents: str = "any"

    def __post_init__(self) -> None:
        check_scalar(
            self.max_complexity,
            "max_complexity",
            Integral,
            min_val=1,
            max_val=LARGEST_MAX_COMPLEXITY,
        )
        check_scalar(
            self.max_nesting, "max_nesting", Integral, min_val=0, max_val=LARGEST_MAX_NESTING
        )
        check_choice(self.exponents, "exponents", EXPONENT_STEPS)

    @cached_property
    def functions(self) -> list[Operator]:
        """The operators that the normal form keeps as calls, `pow` aside."""
        return [each for each in self.operators if each not in INFIX and each is not fsqrt]

    @cached_property
    def can_add(self) -> bool:
        return fsum in self.operators or fsub in self.operators

    @cached_property
    def can_divide(self) -> bool:
        return fdev in self.operators

    @cached_property
    def has_free_exponents(self) -> bool:
        return fpow in self.operators and self.exponents == "any"

    @cached_property
    def exponent_step(self) -> float:
        """What exponents are multiples of, unless they are free."""
        has_roots = fsqrt in self.operators or fpow in self.operators
        return EXPONENT_STEPS[self.exponents] or 0.5 if has_roots else 1.0

    def draw(self, operators: list[Operator], rng: Random) -> Operator:
        return rng.choices(operators, [self.operators[each] for each in operators])[0]

    def allows_exponent(self, exponent: float) -> bool:
        if abs(exponent) > LARGEST_EXPONENT or (exponent < 0 and not self.can_divide):
            return False
        if type(exponent) is Constant and exponent % self.exponent_step == 0:
            return abs(exponent) <= 1 or fmul in self.operators or fpow in self.operators
        return self.has_free_exponents

    def allows_constant(self, constant: Constant) -> bool:
        if constant.below and not self.can_divide:
            return False
        pieces = constant.above + constant.below
        return all(power % self.exponent_step == 0 for _, power in pieces)

    def may_hold(self, tree: FormulaVertex) -> bool:
        """Whether a tree, as it is written, uses only what is allowed; `contains` checks more."""
        always = (None, fsum, fsub, fmul, fpow, fsqrt)  # These depend on the normal form.
        return tree.complexity <= self.max_complexity and all(
            vertex.func in always or vertex.func in self.operators for vertex in tree.walk()
        )

    def contains(self, formula: Sum) -> bool:
        return (
            formula.complexity <= self.max_complexity
            and len(formula.weights) <= self.max_weights
            and self._allows_sum(formula, self.max_nesting)
        )

    def _allows_sum(self, formula: Sum, nesting_left: int) -> bool:
        if len(formula.terms) > 1 and not self.can_add:
            return False
        return all(self._allows_term(term, nesting_left) for term in formula.terms)

    def _allows_term(self, term: Term, nesting_left: int) -> bool:
        if type(term.coefficient) is Constant and not self.allows_constant(term.coefficient):
            return False
        if fmul not in self.operators and _multiplies(term):
            return False
        for base, exponent in term.factors:
            if not self.allows_exponent(exponent):
                return False
            is_root = type(exponent) is Constant and abs(exponent) == 0.5
            left = nesting_left - is_root - (type(base) is Call)
            if left < 0 or (type(base) is Call and not self._allows_call(base.operator)):
                return False
            if not all(self._allows_sum(inner, left) for inner in inner_sums(base)):
                return False
        return True

    def _allows_call(self, operator: Operator) -> bool:
        return self.has_free_exponents if operator is fpow else operator in self.operators


def _multiplies(term: Term) -> bool:
    coefficient = term.coefficient
    above, below = 1, 0
    if type(coefficient) is Constant:
        above, below = len(coefficient.above), len(coefficient.below)
    n_dividing = sum(type(power) is Constant and power < 0 for _, power in term.factors)
    return above + len(term.factors) - n_dividing > 1 or below + n_dividing > 1


def resolve_operators(
    operators: Any, probabilities: Any, parameter: str, weights_parameter: str
) -> dict[Operator, float]:
    """Operators by name or as given, without those of probability zero; errors name parameters."""
    if isinstance(operators, str) or not isinstance(operators, Iterable):
        raise TypeError(f"{parameter} must be a collection of operators, got {operators!r}.")
    if isinstance(operators, Mapping) and probabilities is None:
        probabilities = list(operators.values())
    # A set's order changes from one process to the next.
    operators = sorted(operators, key=str) if isinstance(operators, Set) else list(operators)
    probabilities = [1.0] * len(operators) if probabilities is None else probabilities
    if np.asarray(probabilities, object).shape != (len(operators),):
        raise ValueError(f"{weights_parameter} must give one number for each of {parameter}.")
    resolved: dict[Operator, float] = {}
    for given, probability in zip(operators, probabilities, strict=True):
        operator = resolve_operator(given, parameter)
        check_real(
            probability,
            f"The probability of {operator.name} in {weights_parameter}",
            min_val=0,
            max_val=LARGEST_PROBABILITY,
        )
        if any(operator.name == other.name for other in resolved):
            raise ValueError(f"{parameter} holds {operator.name!r} twice.")
        if probability:
            resolved[operator] = float(probability)
    if not resolved:
        raise ValueError(
            f"{parameter} needs an operator with a positive probability in {weights_parameter}."
        )
    return resolved


def resolve_constants(constants: Iterable[float] | None) -> tuple[float, ...]:
    if constants is None:
        return CONSTANTS_OPERATIONS
    pool = list(constants) if isinstance(constants, Iterable) else [None]
    if not all(isinstance(value, Real) and math.isfinite(value) for value in pool):
        raise ValueError(f"constants must be a sequence of finite numbers, got {constants!r}.")
    if not set(REQUIRED_CONSTANTS) <= set(pool):
        raise ValueError(f"constants must hold 0, 1, 2 and -1, got {constants!r}.")
    return tuple(map(float, pool))
