"""SRBench's rule for recovery, for comparison with published figures.

Floats are rounded to three decimals, so tiny ones become zero. A formula passes when its test R2 is
above 0.5 and its simplified difference from the truth, or ratio to it, is a constant.
"""

import sympy

from .deadline import Overdue, deadline
from .expressions import default_names, parse
from .results import Record

_SECONDS_TO_SIMPLIFY = 5


def passes_srbench(record: Record) -> bool:
    if record["r2"] <= 0.5:
        return False
    names = default_names(record["n_inputs"])
    # As a float, pi can cancel against a fitted weight.
    formula, truth = (
        _rounded(parse(record[key], names).xreplace({sympy.pi: sympy.pi.evalf()}))
        for key in ("formula", "truth")
    )
    if not formula.free_symbols or not truth.free_symbols:
        return False
    difference, ratio = formula - truth, formula / truth
    # The ratio is not rounded: a tiny factor would turn it into the constant zero.
    return (
        _is_constant(_rounded(difference))
        or _is_constant(ratio)
        or _is_constant(_simplified(ratio))
        or _is_constant(_rounded(_simplified(difference)))
    )


def _rounded(formula: sympy.Expr) -> sympy.Expr:
    def rounded(number: sympy.Float) -> sympy.Expr:
        value = round(float(number), 3)
        # SymPy does not take 2.0 for 2, so x**2.0 would never cancel x**2.
        return sympy.Integer(value) if value.is_integer() else sympy.Float(value, 3)

    return formula.xreplace({number: rounded(number) for number in formula.atoms(sympy.Float)})


def _simplified(formula: sympy.Expr) -> sympy.Expr:
    try:
        with deadline(_SECONDS_TO_SIMPLIFY):
            return sympy.simplify(formula, ratio=1)
    except (Exception, Overdue):
        # SymPy raises many kinds of error on formulas that it cannot simplify.
        return formula


def _is_constant(formula: sympy.Expr) -> bool:
    return not formula.free_symbols and bool(formula.is_finite)
