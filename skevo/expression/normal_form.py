"""The normal form in which the search holds formulas.

A formula is a `Sum` of terms. A `Term` is a coefficient times powers of bases. A base is an
`Input`, a `Sum`, or a `Call` of an operator on sums. Build them with `add`, `multiply` and `call`,
which merge like terms and fold numbers, keeping every value that was defined; they raise
ArithmeticError for a formula that is defined nowhere.

Nodes are immutable. Each carries its `shape` (a text that leaves out the weights' values), its
`weights` in a fixed order, and the `complexity` of its printed form.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter

from skevo.expression.complexity import (
    SYMBOL_COMPLEXITY,
    UNIT_FACTOR_COMPLEXITY,
    WEIGHTING_COMPLEXITY,
)
from skevo.expression.numbers import (
    HALF,
    MINUS_ONE,
    ONE,
    ZERO,
    Constant,
    plus,
    raised,
    times,
)
from skevo.expression.operators import (
    Operator,
    fabs,
    fcos,
    fdev,
    fexp,
    flog,
    fmul,
    fpow,
    fsin,
    fsqrt,
    fsub,
    fsum,
)

LARGEST_FOLDED_LOGARITHM = 200.0  # exp(w + u) becomes w*exp(u) while that is far from overflow


class Input:
    __slots__ = ("index", "shape")
    weights: tuple[float, ...] = ()
    complexity = SYMBOL_COMPLEXITY

    def __init__(self, index: int) -> None:
        self.index = index
        self.shape = f"X{index:04}"  # Sorts in column order, and before functions and brackets.


class Call:
    __slots__ = ("arguments", "complexity", "operator", "shape", "weights")

    def __init__(self, operator: Operator, arguments: tuple["Sum", ...]) -> None:
        self.operator, self.arguments = operator, arguments
        self.shape: str = f"f{operator.name}{''.join([each.shape for each in arguments])}"
        self.weights: tuple[float, ...] = sum([each.weights for each in arguments], ())
        self.complexity: int = operator.complexity + sum([each.complexity for each in arguments])


class Term:
    __slots__ = (
        "coefficient",
        "complexity",
        "factors",
        "monomial",
        "needs_sign",
        "shape",
        "weights",
    )

    def __init__(self, coefficient: float, factors: tuple["Factor", ...]) -> None:
        self.coefficient, self.factors = coefficient, factors
        monomial, n_above = "", 0
        weights: tuple[float, ...] = ()
        complexity = len(factors) - 1
        for base, exponent in factors:
            complexity += base.complexity
            weights += base.weights
            if exponent is ONE:
                monomial += base.shape
                n_above += 1
            elif type(exponent) is Constant:
                monomial += f"{base.shape}^{exponent.key}"
                complexity += exponent.complexity_as_exponent
                n_above += exponent > 0
            else:
                monomial += base.shape + "^w"
                complexity += WEIGHTING_COMPLEXITY
                weights += (exponent,)
                n_above += 1
        self.monomial: str = monomial
        # Whether printing this term first in a sum takes an extra factor of -1.
        self.needs_sign = False
        if type(coefficient) is Constant:
            self.shape: str = f"{monomial}:{coefficient.key}"
            self.weights: tuple[float, ...] = weights
            complexity += coefficient.complexity + len(coefficient.above) + len(coefficient.below)
            if not coefficient.above and not n_above:
                complexity += UNIT_FACTOR_COMPLEXITY
            elif coefficient < 0:
                self.needs_sign = abs(coefficient.ratio.numerator) == 1
        else:
            self.shape = monomial + ":w"
            self.weights = (coefficient, *weights)
            complexity += WEIGHTING_COMPLEXITY
        self.complexity: int = complexity

    @property
    def inner_weights(self) -> tuple[float, ...]:
        return self.weights if type(self.coefficient) is Constant else self.weights[1:]


class Sum:
    __slots__ = ("complexity", "shape", "terms", "weights")
    weights: tuple[float, ...]

    def __init__(self, terms: tuple[Term, ...]) -> None:
        self.terms = terms
        shape, complexity, needs_sign = "{", len(terms) - 1, True
        weights: tuple[float, ...] = ()
        for term in terms:
            shape += term.shape + " "
            weights += term.weights
            complexity += term.complexity
            needs_sign &= term.needs_sign
        self.shape: str = shape + "}"
        self.weights = weights
        self.complexity: int = complexity + UNIT_FACTOR_COMPLEXITY * needs_sign


Base = Input | Call | Sum
Factor = tuple[Base, float]

_shape = attrgetter("shape")


def number(value: float) -> Sum:
    return Sum((Term(value, ()),))


def variable(index: int) -> Sum:
    return Sum((Term(ONE, ((Input(index), ONE),)),))


def is_number(formula: Sum) -> bool:
    return len(formula.terms) == 1 and not formula.terms[0].factors


def add(terms: Iterable[Term]) -> Sum:
    merged: dict[tuple[str, tuple[float, ...]], Term] = {}
    for whole in terms:
        for term in _distributed(whole):
            key = term.monomial, term.inner_weights
            if key in merged:
                term = Term(
                    plus(merged.pop(key).coefficient, term.coefficient) or ZERO, term.factors
                )
            if term.coefficient is not ZERO:
                merged[key] = term
    return Sum(tuple(sorted(merged.values(), key=_shape))) if merged else number(ZERO)


def _distributed(term: Term) -> Sequence[Term]:
    """Open a lone bracket, unless it shares one coefficient among exact terms: w*(x + y)."""
    if len(term.factors) == 1:
        base, exponent = term.factors[0]
        if exponent is ONE and type(base) is Sum:
            coefficient = term.coefficient
            if base.weights or coefficient is ONE or coefficient is MINUS_ONE:
                return scaled(base, coefficient).terms
    return (term,)


def scaled(formula: Sum, factor: float) -> Sum:
    if factor is ONE:
        return formula
    return add([Term(times(term.coefficient, factor), term.factors) for term in formula.terms])


def multiply(coefficient: float, factors: Iterable[Factor]) -> Term:
    merged: dict[tuple[str, tuple[float, ...]], Factor] = {}
    growth: list[Factor] = []
    pending = list(factors)
    while pending:
        base, exponent = pending.pop()
        if exponent is ZERO:
            continue
        if type(base) is Sum:
            outside, opened, base = _open_bracket(base, exponent)
            coefficient = times(coefficient, outside)
            if opened is not None:
                pending += opened
                continue
        elif type(base) is Call and base.operator is fexp:
            growth.append((base, exponent))
            continue
        key = base.shape, base.weights
        if key in merged:
            pending.append((base, plus(merged.pop(key)[1], exponent)))
        else:
            merged[key] = base, exponent

    kept = list(merged.values())
    if len(growth) > 1 or (growth and growth[0][1] is not ONE):
        powers = [scaled(base.arguments[0], p) for base, p in growth if type(base) is Call]
        joined = call(fexp, [add([term for power in powers for term in power.terms])])
        return multiply(coefficient, [*kept, (joined, ONE)])
    if not math.isfinite(coefficient):
        raise OverflowError("A coefficient is too large.")
    if growth and coefficient and type(coefficient) is not Constant:
        coefficient, growth[0] = _with_one_amplitude(coefficient, growth[0])
    kept += growth
    kept.sort(key=lambda factor: factor[0].shape)
    return Term(coefficient, tuple(kept))


def _with_one_amplitude(coefficient: float, growth: Factor) -> tuple[float, Factor]:
    """In a*exp(b + u), a and b cancel. Keep a if it is far from overflow, and otherwise b."""
    base = growth[0]
    assert type(base) is Call
    offset, *others = base.arguments[0].terms
    if offset.factors or not offset.weights or not others:
        return coefficient, growth
    logarithm = offset.coefficient + math.log(abs(coefficient))
    if abs(logarithm) < LARGEST_FOLDED_LOGARITHM:
        coefficient = math.copysign(math.exp(logarithm), coefficient)
    else:
        coefficient, others = ONE if coefficient > 0 else MINUS_ONE, [Term(logarithm, ()), *others]
    return coefficient, (Call(fexp, (Sum(tuple(others)),)), ONE)


def _open_bracket(base: Sum, exponent: float) -> tuple[float, list[Factor] | None, Sum]:
    """What comes out of base**exponent: a number, and either its factors or a smaller bracket."""
    first = base.terms[0]
    if len(base.terms) == 1:
        if exponent is ONE:
            return first.coefficient, list(first.factors), base
        is_whole = type(exponent) is Constant and exponent % 1 == 0
        # A root opens only over one base that cannot be negative: sqrt(x**2) is not x.
        is_lone = len(first.factors) == 1 and (
            first.factors[0][1] % 1 or first.factors[0][1] ** 2 == 1
        )
        if is_whole or not first.factors or (is_lone and first.coefficient > 0):
            powers = [(inner, times(power, exponent)) for inner, power in first.factors]
            return raised(first.coefficient, exponent), powers, base
    if not first.coefficient or any(type(term.coefficient) is Constant for term in base.terms):
        return ONE, None, base
    # One weight is redundant beside the coefficient outside: fix the first at 1 or -1.
    size = abs(first.coefficient)
    pivot = Term(ONE if first.coefficient > 0 else MINUS_ONE, first.factors)
    others = [Term(term.coefficient / size, term.factors) for term in base.terms[1:]]
    return raised(size, exponent), None, add([pivot, *others])


def product(coefficient: float, *factors: Factor) -> Sum:
    return add([multiply(coefficient, factors)])


def call(operator: Operator, arguments: Sequence[Sum]) -> Sum:
    """Any operator applied to formulas. Arithmetic dissolves into sums and products."""
    first, last = arguments[0], arguments[-1]
    if operator is fsum or operator is fsub:
        return add(first.terms + (last if operator is fsum else scaled(last, MINUS_ONE)).terms)
    if operator is fmul or operator is fdev:
        return product(ONE, (first, ONE), (last, ONE if operator is fmul else MINUS_ONE))
    if operator is fsqrt:
        return product(ONE, (first, HALF))
    if operator is fpow and is_number(last):
        exponent = last.terms[0].coefficient
        is_irrational = type(exponent) is Constant and exponent.powers
        return product(ONE, (first, float(exponent) if is_irrational else exponent))
    if all(map(is_number, arguments)):
        return number(_folded(operator, [each.terms[0].coefficient for each in arguments]))
    if operator is fexp:
        return _exponential(first)
    if operator is flog and len(first.terms) == 1 and first.terms[0].coefficient is ONE:
        return _argument_of(fexp, first.terms[0]) or _called(operator, arguments, ONE)
    if operator is fabs and len(first.terms) == 1:  # Its coefficient would repeat the one outside.
        size, factors = first.terms[0].coefficient, first.terms[0].factors
        inside = Sum((Term(ONE, factors),))
        return _called(fabs, [inside], times(size, MINUS_ONE) if size < 0 else size)
    leading = first.terms[not first.terms[0].factors and len(first.terms) > 1]
    if leading.coefficient < 0 and (sign := _parity(operator)):
        return _called(operator, [scaled(first, MINUS_ONE)], sign)
    if operator is fsin or operator is fcos:
        return _called(operator, [_within_half_a_turn(first)], ONE)
    return _called(operator, arguments, ONE)


def _within_half_a_turn(angle: Sum) -> Sum:
    phase, *others = angle.terms
    if phase.factors or not phase.weights or abs(phase.coefficient) <= math.pi:
        return angle
    return Sum((Term(math.remainder(phase.coefficient, math.tau), ()), *others))


def _called(operator: Operator, arguments: Sequence[Sum], coefficient: float) -> Sum:
    return Sum((Term(coefficient, ((Call(operator, tuple(arguments)), ONE),)),))


@lru_cache(256)
def _parity(operator: Operator) -> float:
    """f(-u)/f(u) for an even or an odd function, and otherwise zero."""
    if operator.arity > 1:
        return ZERO
    (symbol,), expression = operator.symbols, operator.expression
    mirrored = expression.xreplace({symbol: -symbol})
    return ONE if mirrored == expression else MINUS_ONE if mirrored == -expression else ZERO


def _folded(operator: Operator, arguments: list[float]) -> float:
    value = float(operator(*arguments))
    if math.isnan(value):
        raise ArithmeticError(f"{operator.name} is undefined at {arguments}.")
    is_exact = all(type(argument) is Constant for argument in arguments)
    return {0.0: ZERO, 1.0: ONE}.get(value, value) if is_exact else value


def _argument_of(operator: Operator, term: Term) -> Sum | None:
    match term.factors:
        case [(Call() as base, exponent)] if exponent is ONE and base.operator is operator:
            return base.arguments[0]
    return None


def _exponential(argument: Sum) -> Sum:
    """exp(w + p*log(u) + v) as w*u**p*exp(v)."""
    coefficient: float = ONE
    factors: list[Factor] = []
    inside = []
    for term in argument.terms:
        if not term.factors and abs(term.coefficient) < LARGEST_FOLDED_LOGARITHM:
            coefficient = math.exp(term.coefficient)
        elif base := _argument_of(flog, term):
            factors.append((call(fpow, [base, number(term.coefficient)]), ONE))
        else:
            inside.append(term)
    if inside:
        factors.append((Call(fexp, (Sum(tuple(inside)),)), ONE))
    return product(coefficient, *factors)


def with_weights(formula: Sum, weights: Iterable[float]) -> Sum:
    """The same shape with new weights, in the order of `formula.weights`."""
    return _refilled(formula, iter(weights))


def _refilled(formula: Sum, weights: Iterator[float]) -> Sum:
    if not formula.weights:
        return formula
    terms = []
    for term in formula.terms:
        if term.weights:
            coefficient = term.coefficient if type(term.coefficient) is Constant else next(weights)
            factors = []
            for base, exponent in term.factors:
                if type(base) is Sum:
                    base = _refilled(base, weights)
                elif type(base) is Call and base.weights:
                    base = Call(
                        base.operator, tuple([_refilled(a, weights) for a in base.arguments])
                    )
                factors.append((base, exponent if type(exponent) is Constant else next(weights)))
            term = Term(coefficient, tuple(factors))
        terms.append(term)
    return Sum(tuple(terms))
