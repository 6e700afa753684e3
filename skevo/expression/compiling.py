"""From the normal form to a program laid out for fitting and for reading sensitivities."""

from skevo.expression.normal_form import Base, Call, Input, Sum, Term
from skevo.expression.numbers import ONE, Constant
from skevo.expression.operators import fexp
from skevo.kernels import instructions as op
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Assembler, Program


class Compiled(Assembler):
    """A formula's program, and which instructions hold its parts.

    Attributes
    ----------
    sum_rows, product_rows
        For each site, in the order of `editing.sites`: the instruction of the sum, and those of its
        terms without their coefficients (None for a bare number).
    divisor_rows
        The instructions whose zeros are poles.
    """

    def __init__(self, formula: Sum) -> None:
        super().__init__(formula.weights)
        self.sum_rows: list[int] = []
        self.product_rows: list[list[int | None]] = []
        self.divisor_rows: list[int] = []
        self._n_weights_placed = 0

        terms = [self._term(term) for term in formula.terms]
        products = [self.row(self.constant(1.0)) if row is None else row for _, row in terms]
        total = self.row(self.constant(0.0))
        tail = self.size
        for (coefficient, _), row in zip(terms, products, strict=True):
            total = self.emit(op.ADD_SCALED, total, row, ~coefficient)
            if ~coefficient < len(self.roles):
                self.roles[~coefficient] |= op.LINEAR
        self.sum_rows.append(total)
        self.product_rows.append([row for _, row in terms])
        self.program: Program = self.finish(total, tail)

    def has_pole(self, values: Floats) -> bool:
        """Whether some divisor reaches zero, or takes both signs, among the program's `values`."""
        if not self.divisor_rows:
            return False
        divisors = values[self.divisor_rows]
        return bool(((divisors.min(axis=1) <= 0) & (divisors.max(axis=1) >= 0)).any())

    def _number(self, value: float) -> int:
        if type(value) is Constant:
            return self.constant(value)
        self._n_weights_placed += 1
        return -self._n_weights_placed

    def _sum(self, formula: Sum) -> int:
        terms = [self._term(term) for term in formula.terms]
        total = None
        for coefficient, row in terms:
            if row is not None and total is not None:
                total = self.add_scaled(total, row, coefficient)
            elif row is not None:
                total = self.multiply(row, coefficient)
            else:
                total = self.row(coefficient) if total is None else self.add(total, coefficient)
        assert total is not None
        self.sum_rows.append(total)
        self.product_rows.append([row for _, row in terms])
        return total

    def _term(self, term: Term) -> tuple[int, int | None]:
        coefficient = self._number(term.coefficient)
        above = below = logarithm = None
        role = op.ESSENTIAL if term.inner_weights else 0
        for base, exponent in term.factors:
            row = self._base(base)
            if exponent < 0:
                self.divisor_rows.append(row)
            if exponent is ONE:
                above = row if above is None else self.emit(op.MULTIPLY, above, row)
                if type(base) is Call and base.operator is fexp:
                    role |= op.AMPLITUDE
            elif type(exponent) is Constant and 2 * exponent % 1 == 0:
                row = self.multiplied_power(row, abs(exponent))
                if exponent > 0:
                    above = row if above is None else self.emit(op.MULTIPLY, above, row)
                else:
                    below = row if below is None else self.emit(op.MULTIPLY, below, row)
            else:  # All other powers share one exponential.
                power, row = self._number(exponent), self.emit(op.LOG, row)
                if type(exponent) is not Constant:
                    self.roles[~power] = op.EXPONENT
                    role |= op.AMPLITUDE
                if logarithm is None:
                    logarithm = self.multiply(row, power)
                else:
                    logarithm = self.add_scaled(logarithm, row, power)
        if logarithm is not None:
            row = self.emit(op.EXP, logarithm)
            above = row if above is None else self.emit(op.MULTIPLY, above, row)
        if below is not None:
            above = self.apply(op.DIVIDE, self.constant(1.0) if above is None else above, below)
        if type(term.coefficient) is not Constant:
            self.roles[~coefficient] = role
        return coefficient, above

    def _base(self, base: Base) -> int:
        if type(base) is Input:
            return self.input(base.index)
        if type(base) is Call:
            return self.row(base.operator.emit(self, [self._sum(each) for each in base.arguments]))
        assert type(base) is Sum
        return self._sum(base)
