"""Between the normal form and the printed tree."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import reduce
from itertools import count

from skevo.expression.normal_form import Base, Call, Input, Sum, Term, call, number, variable
from skevo.expression.numbers import CONSTANTS_OPERATIONS, Constant, constant
from skevo.expression.operators import fdev, fmul, fpow, fsqrt, fsub, fsum
from skevo.expression.vertex import FormulaVertex, constant_vertex, index_of, operation, value_of


def to_normal_form(vertex: FormulaVertex) -> Sum:
    """Raises ArithmeticError if the tree is defined nowhere."""
    if vertex.func:
        return call(vertex.func, [to_normal_form(child) for child in vertex.children])
    if vertex.typeval == "x":
        return variable(index_of(vertex))
    return number(constant(value_of(vertex)) if vertex.typeval == "c" else value_of(vertex))


def to_vertex(formula: Sum, pool: Sequence[float] = CONSTANTS_OPERATIONS) -> FormulaVertex:
    """The tree as a person would write it. Weights are indexed as in `formula.weights`."""
    return _Printer(pool, count()).sum(formula)


class _Printer:
    def __init__(self, pool: Sequence[float], indexes: Iterator[int]) -> None:
        self.pool, self.indexes = pool, indexes

    def sum(self, formula: Sum) -> FormulaVertex:
        parts = [(term, *self._fraction(term)) for term in formula.terms]
        # A bare number goes last, unless it is exact or the only way to start without a minus.
        parts.sort(key=lambda part: not part[0].factors and bool(part[0].weights))
        first = min(parts, key=lambda part: (part[0].coefficient < 0, part[0].needs_sign))
        term, above, below = first
        total = self._quotient(self._negated(term, above) if term.coefficient < 0 else above, below)
        for term, above, below in (part for part in parts if part is not first):
            sign = fsub if term.coefficient < 0 else fsum
            total = operation(sign, total, self._quotient(above, below))
        return total

    def _fraction(self, term: Term) -> tuple[list[FormulaVertex], list[FormulaVertex]]:
        """The factors above and below the bar, without the term's sign."""
        coefficient = term.coefficient
        if type(coefficient) is Constant:
            above, below = (
                [self._power(self._constant(base), power) for base, power in side]
                for side in (coefficient.above, coefficient.below)
            )
        else:
            above, below = [self._weight(abs(coefficient))], []
        for base, exponent in term.factors:
            vertex = self._base(base)
            if type(exponent) is Constant:
                (above if exponent > 0 else below).append(self._power(vertex, abs(exponent.ratio)))
            else:
                above.append(operation(fpow, vertex, self._weight(exponent)))
        return above, below

    def _negated(self, term: Term, above: list[FormulaVertex]) -> list[FormulaVertex]:
        if term.needs_sign or not above:
            return [self._constant(-1), *above]
        first, value = above[0], -value_of(above[0])
        is_weight = first.typeval == "w"
        negated = (
            FormulaVertex("w", None, first.indexval, value) if is_weight else self._constant(value)
        )
        return [negated, *above[1:]]

    def _quotient(self, above: list[FormulaVertex], below: list[FormulaVertex]) -> FormulaVertex:
        numerator = _product(above or [self._constant(1)])
        return operation(fdev, numerator, _product(below)) if below else numerator

    def _power(self, base: FormulaVertex, exponent: Fraction) -> FormulaVertex:
        if exponent == 1:
            return base
        if exponent == 0.5:
            return operation(fsqrt, base)
        below = [self._constant(exponent.denominator)] if exponent.denominator > 1 else []
        return operation(fpow, base, self._quotient([self._constant(exponent.numerator)], below))

    def _base(self, base: Base) -> FormulaVertex:
        if isinstance(base, Input):
            return FormulaVertex("x", indexval=base.index)
        if isinstance(base, Call):
            return operation(base.operator, *map(self.sum, base.arguments))
        return self.sum(base)

    def _constant(self, value: float) -> FormulaVertex:
        return constant_vertex(value, self.pool)

    def _weight(self, value: float) -> FormulaVertex:
        return FormulaVertex("w", None, next(self.indexes), float(value))


def _product(factors: list[FormulaVertex]) -> FormulaVertex:
    return reduce(lambda left, right: operation(fmul, left, right), factors)
