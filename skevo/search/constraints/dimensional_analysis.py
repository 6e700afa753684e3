"""Dimensional analysis of one formula: whether it is consistent, and what its units settle.

The analysis only adds and scales units, so it works on their vectors and, far more quickly, on
their fingerprints.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from skevo.expression.compiling import assemble
from skevo.expression.normal_form import Call, Input, Sum, Term
from skevo.expression.numbers import ZERO, Constant
from skevo.expression.operators import PERIODIC
from skevo.expression.vertex import (
    FormulaVertex,
    columns_of,
    in_reading_order,
    index_of,
    weights_of,
)
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns
from skevo.search.constraints.offset_units import respects_offsets
from skevo.search.constraints.units import HOMOGENEOUS, TARGET, Units, is_pure

Unit = Any  # a vector or a fingerprint
Power = tuple[int, float]  # a column and its exponent


class InconsistentUnitsError(ArithmeticError):
    pass


def unit_bearing_weights(formula: Sum, units: Units) -> list[bool]:
    """Which weights must carry a unit. Raises InconsistentUnitsError if no units would do."""
    _check_offsets(formula, units)
    measure = _Analysis(units.fingerprint, is_pure).of_sum(formula.terms, units.fingerprint(TARGET))
    return [not is_pure(unit) for unit in measure.weight_units]


def implied_powers(formula: Sum, units: Units) -> list[Power]:
    """Those that a reader who knows the units could fill in, given the rest of the formula."""
    analysis, found = _Analysis(units.fingerprint, is_pure), []
    with suppress(InconsistentUnitsError):
        analysis.of_sum(formula.terms, units.fingerprint(TARGET))
        for powers in analysis.matched:
            exponents = dict(sorted(powers, key=lambda power: -abs(power[1])))
            found += [(column, exponents[column]) for column in units.independent((*exponents,))]
    return found


def weight_units(formula: Sum, units: Units) -> list[str]:
    measure = _Analysis(units.vector, units.is_pure).of_sum(formula.terms, units.vector(TARGET))
    return [units.describe(unit) for unit in measure.weight_units]


def written_weight_units(tree: FormulaVertex, units: Units) -> tuple[str, ...] | None:
    """The same for a tree as it is written, whose weights may be tied; None if no units will do.

    A vertex's unit is a vector of powers of the weights' units and then of the columns'. Sums and
    functions give linear equations in the former.
    """
    k = len(weights_of(tree))
    basis, equations = np.eye(k + len(units.dimensions)), []

    def unit_of(vertex: FormulaVertex) -> Floats:
        if vertex.func is None:
            is_number = vertex.typeval == "c"
            return (
                0 * basis[0] if is_number else basis[index_of(vertex) + k * (vertex.typeval == "x")]
            )
        name, parts = vertex.func.name, [unit_of(child) for child in vertex.children]
        if name in ("mul", "div", "sqrt"):
            return (
                parts[0] / 2
                if name == "sqrt"
                else parts[0] + (1 if name == "mul" else -1) * parts[1]
            )
        if name == "pow" and not columns_of(vertex.children[1]):
            equations.append(parts[1])
            exponent = assemble(in_reading_order(vertex.children[1]))
            return parts[0] * exponent.evaluate(Columns.of(np.zeros((1, 1))))[0]
        shared = parts[-1] if name in ("add", "sub", *HOMOGENEOUS) else 0 * basis[0]
        equations.extend(part - shared for part in parts[name == "where" :])
        return shared

    equations.append(unit_of(tree) - basis[TARGET])
    # A weight is solved for by the first equations that settle it, as a reader would.
    chosen = np.zeros((0, len(basis)))
    for equation in np.nan_to_num(equations):
        if k and np.linalg.matrix_rank(np.vstack([chosen, equation])[:, :k]) > len(chosen):
            chosen = np.vstack([chosen, equation])
    solution = np.linalg.lstsq(chosen[:, :k], -chosen[:, k:])[0]
    is_consistent = all(units.is_pure(each[:k] @ solution + each[k:]) for each in equations)
    return tuple(map(units.describe, solution)) if is_consistent else None


def dimensions_of(formula: Sum, units: Units) -> Floats:
    """For a formula that need not have the target's unit."""
    _check_offsets(formula, units)
    measure = _Analysis(units.vector, units.is_pure).of_sum(formula.terms, None)
    return measure.unit @ units.dimensions


def _check_offsets(formula: Sum, units: Units) -> None:
    if units.offset_columns and not respects_offsets(formula, units):
        raise InconsistentUnitsError


class _Measure(NamedTuple):
    unit: Unit
    weight_units: list[Unit]
    choices: list[Power]  # the powers that make up `unit`


class _Analysis:
    def __init__(self, of_column: Callable[[int], Unit], is_pure: Callable[[Unit], bool]) -> None:
        self._of_column, self._is_pure, self._pure = of_column, is_pure, 0 * of_column(TARGET)
        self.matched: list[list[Power]] = []  # for each term that has the unit asked of it

    def of_sum(self, terms: Sequence[Term], wanted: Unit | None) -> _Measure:
        """The unit that the terms share: `wanted` if given, or else that of a rigid one."""
        measured = [(term, self._of_factors(term)) for term in terms]
        leader, found = None, []
        if wanted is None:
            leader = max(measured, key=lambda each: _is_rigid(each[0]))[1]
            wanted = leader.unit
        for term, measure in measured:
            if self._is_pure(wanted - measure.unit):
                self.matched += [measure.choices] if measure is not leader else []
            elif _is_rigid(term):
                raise InconsistentUnitsError
            if type(term.coefficient) is not Constant:
                found.append(wanted - measure.unit)
            found += measure.weight_units
        return _Measure(wanted, found, leader.choices if leader else [])

    def _of_factors(self, term: Term) -> _Measure:
        total, found, choices = self._pure, [], []
        for base, exponent in term.factors:
            if isinstance(base, Input):
                measure = _Measure(self._of_column(base.index), [], [(base.index, exponent)])
            elif isinstance(base, Call):
                measure = self._of_call(base)
            else:
                measure = self.of_sum(base.terms, None)
            total = total + exponent * measure.unit
            found += measure.weight_units + [self._pure] * (type(exponent) is not Constant)
            choices += measure.choices
        return _Measure(total, found, choices)

    def _of_call(self, base: Call) -> _Measure:
        arguments, name, condition = base.arguments, base.operator.name, []
        if name == "where":
            condition = self.of_sum(arguments[0].terms, None).weight_units
            arguments = arguments[1:]
        terms = [term for argument in arguments for term in argument.terms]
        n_matched = len(self.matched)
        measure = self.of_sum(terms, None if name in HOMOGENEOUS else self._pure)
        if base.operator in PERIODIC:  # A true wave needs no favour, and cos(v/c) deserves none.
            del self.matched[n_matched:]
        return measure._replace(weight_units=condition + measure.weight_units)


def _is_rigid(term: Term) -> bool:
    """Whether the term has one unit only. A weight takes any, and so does zero."""
    return type(term.coefficient) is Constant and term.coefficient is not ZERO
