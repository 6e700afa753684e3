"""The one compiler: from a normal form, a skeleton, or the one in the other's hole, to a program.

The outermost sum is laid out last, so that the kernel can solve for its coefficients exactly.
"""

from collections.abc import Collection, Hashable, Sequence
from typing import Any

import numpy as np

from skevo.expression.normal_form import Base, Call, Input, Sum, Term
from skevo.expression.numbers import ONE, Constant
from skevo.expression.operators import BUILT_IN, Operator, fdev, fexp, fmul, fpow, fsub
from skevo.expression.skeleton import Hole, linear_parts
from skevo.expression.vertex import FormulaVertex, index_of, value_of, weight_values
from skevo.kernels import instructions as op
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Assembler, Columns, Program

MOST_SHAPES = 2048  # that stay compiled: those of a few islands, in some megabytes

_BY_SHAPE: dict[Hashable, dict[str, Any]] = {}


def assemble(root: FormulaVertex, is_final: bool = False) -> Program:
    """The program that computes the tree exactly as it stands. `Assembler` explains `is_final`."""
    return Compiled(None, root, as_written=True, is_final=is_final).program


class Compiled(Assembler):
    """A program, and which instructions hold its parts.

    The formula's weights come first, then the skeleton's. Those of the skeleton's indexes that are
    `positive` move by factors, and so keep their sign.

    Attributes
    ----------
    sum_rows, product_rows
        For each site of the formula, in the order of `editing.sites`: the instruction of the sum,
        and those of its terms without their coefficients (None for a bare number).
    argument_rows
        The instructions that the hole is a function of.
    divisor_rows
        The instructions whose zeros are poles.
    """

    def __init__(
        self,
        formula: Sum | None,
        skeleton: FormulaVertex | None = None,
        positive: Collection[int] = (),
        as_written: bool = False,
        is_final: bool = False,
    ) -> None:
        own = formula.weights if formula else ()
        super().__init__((*own, *weight_values(skeleton)) if skeleton else own, is_final)
        self.sum_rows: list[int] = []
        self.product_rows: list[list[int | None]] = []
        self.divisor_rows: list[int] = []
        self.argument_rows: Sequence[int] = ()
        self._formula, self._n_own, self._n_weights_placed = formula, len(own), 0
        self._emitted: dict[int, int] = {}
        self._is_reusable = True

        if skeleton is None:
            assert formula is not None
            self._formula_alone(formula)
            return
        for index in positive:
            self.roles[self._n_own + index] = op.AMPLITUDE
        parts = {None: skeleton} if as_written else linear_parts(skeleton)
        rest = self._vertex(parts[None]) if None in parts else self.constant(0.0)
        self.program = self._outermost_sum(
            rest,
            [
                (~(self._n_own + index), self.row(self._vertex(part)))
                for index, part in parts.items()
                if index is not None
            ],
        )

    def has_pole(self, values: Floats) -> bool:
        """Whether some divisor reaches zero, or takes both signs, among the program's `values`."""
        if not self.divisor_rows:
            return False
        divisors = values[self.divisor_rows]
        return bool(((divisors.min(axis=1) <= 0) & (divisors.max(axis=1) >= 0)).any())

    def _formula_alone(self, formula: Sum) -> None:
        """A search meets most shapes several times, and then only the weights need filling in."""
        # A free exponent's sign decides whether its base is a divisor.
        signs = [weight < 0 for weight in formula.weights] if "^w" in formula.shape else []
        key = formula.shape, self.is_final, *signs
        if known := _BY_SHAPE.get(key):
            vars(self).update(known)
            old = self.program
            numbers = np.array([*formula.weights, *self.numbers[self._n_own :]], np.float64)
            self.program = Program(old.code, numbers, old.roles, old.tail)
            return
        terms = [self._term(term) for term in formula.terms]
        self.program = self._outermost_sum(self.constant(0.0), terms)
        self.sum_rows.append(self.size - 1)
        self.product_rows.append([row for _, row in terms])
        if self._is_reusable:
            if len(_BY_SHAPE) >= MOST_SHAPES:
                _BY_SHAPE.clear()
            _BY_SHAPE[key] = vars(self) | {"_formula": None}

    def _outermost_sum(self, rest: int, terms: Sequence[tuple[int, int | None]]) -> Program:
        products = [self.row(self.constant(1.0)) if row is None else row for _, row in terms]
        total = self.row(rest)
        tail = self.size
        for (coefficient, _), row in zip(terms, products, strict=True):
            total = self.emit(op.ADD_SCALED, total, row, ~coefficient)
            if ~coefficient < len(self.roles):
                self.roles[~coefficient] |= op.LINEAR
        return self.finish(total, tail if terms else None)

    def _vertex(self, vertex: FormulaVertex) -> int:
        if id(vertex) not in self._emitted:  # The linear parts of a tree share their subtrees.
            self._emitted[id(vertex)] = self._new_vertex(vertex)
        return self._emitted[id(vertex)]

    def _new_vertex(self, vertex: FormulaVertex) -> int:
        if vertex.typeval == "x":
            return self.input(index_of(vertex))
        if vertex.typeval == "w":
            return ~(self._n_own + index_of(vertex))
        if vertex.func is None:
            return self.constant(value_of(vertex))
        operands = [self._vertex(child) for child in vertex.children]
        if isinstance(vertex.func, Hole):
            assert self._formula is not None
            self.argument_rows, self._n_weights_placed = [*map(self.row, operands)], 0
            self.sum_rows, self.product_rows = [], []  # A hole may recur: the moves see its last.
            return self._sum(self._formula)
        if max(operands) < -len(self.roles):
            # Constants are folded, so that the exponent of x**(3/2) is known to be a half-integer.
            return self.constant(_folded(vertex.func, [self.numbers[~i] for i in operands]))
        first, last = vertex.children[0], vertex.children[-1]
        if vertex.func is fdev:
            self._note_divisor(last)
        elif vertex.func is fpow and operands[1] < 0 and self.numbers[~operands[1]] < 0:
            self._note_divisor(first)
        return _applied(self, vertex.func, operands)

    def _note_divisor(self, vertex: FormulaVertex) -> None:
        """Each factor by itself, since a square reaches zero without changing its sign."""
        if vertex.func in (fmul, fpow):
            for factor in vertex.children[: 1 + (vertex.func is fmul)]:
                self._note_divisor(factor)
        elif (row := self._vertex(vertex)) >= 0:
            self.divisor_rows.append(row)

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
            return self.argument_rows[base.index] if self.argument_rows else self.input(base.index)
        if type(base) is Call:
            # A shape only names its operators, and users may give one name to several.
            self._is_reusable &= base.operator.name in BUILT_IN
            return self.row(base.operator.emit(self, [self._sum(each) for each in base.arguments]))
        assert type(base) is Sum
        return self._sum(base)


def _applied(assembler: Assembler, operator: Operator, operands: list[int]) -> int:
    # SymPy spells these two with a factor or a power of -1, which would cost a pass more.
    if operator is fsub:
        return assembler.add_scaled(operands[0], operands[1], assembler.constant(-1.0))
    if operator is fdev:
        return assembler.apply(op.DIVIDE, *operands)
    return operator.emit(assembler, operands)


def _folded(operator: Operator, values: list[float]) -> float:
    """Unlike calling the operator, this knows that the exponent of (-2)**2 is whole."""
    assembler = Assembler([], is_final=True)
    result = _applied(assembler, operator, [assembler.constant(value) for value in values])
    return float(assembler.finish(result).evaluate(Columns.of(np.zeros((1, 1))))[0])
