"""A tree as SymPy. Names become symbols directly, and are never parsed."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

import sympy

from skevo.expression.io.lookups import NO_LOOKUPS, Lookup, Lookups
from skevo.expression.lowering import vectorized
from skevo.expression.operators import BUILT_IN, Operator, fdev, fmul, fpow
from skevo.expression.readable import ALL_DIGITS
from skevo.expression.vertex import FormulaVertex, index_of, value_of

LARGEST_INTEGER = 1e15
LARGEST_EXACT_EXPONENT = 1024  # Beyond, SymPy could spend for ever on a power of a fraction.
LARGEST_SPLIT_NUMBER = 10  # in the argument of an exponential
LARGEST_SPLIT_FACTOR = 1e100  # that comes out of a power

_EXACT = {math.pi: sympy.pi, math.e: sympy.E, math.sqrt(2): sympy.sqrt(2)}
# SymPy takes symbols for complex, and would turn Abs(exp(x)) into exp(re(x)).
_UNEVALUATED = {BUILT_IN[name] for name in ("abs", "min", "max")}

# Names in the code that `lambdify` writes, where a symbol of the same name would hide them.
# fmt: off
_LAMBDIFY_NAMES = frozenset({
    "exp", "log", "sqrt", "abs", "sin", "cos", "tan", "tanh", "arctan", "arcsin", "sinc", "select",
    "nan", "reduce", "minimum", "maximum", "amin", "amax", "asarray", "greater", "less",
    "greater_equal", "less_equal", "equal", "not_equal", "logical_and", "logical_or", "logical_not",
    "numpy", "functools",
})
# fmt: on


def symbols_for(root: FormulaVertex, names: Sequence[str]) -> list[sympy.Symbol]:
    """One distinct symbol a column, named after it, with an underscore where that would clash."""
    own = {each.func for each in root.walk() if each.func and each.func.name not in BUILT_IN}
    taken = set(_LAMBDIFY_NAMES).union(*map(_names_in_code, own))
    columns, symbols = set(names), []
    for original in names:
        name = original
        while _as_python_reads(name) in taken or (name != original and name in columns):
            name += "_"
        taken.add(_as_python_reads(name))
        symbols.append(sympy.Symbol(name))
    return symbols


@lru_cache
def _names_in_code(operator: Operator) -> set[str]:
    return set(vectorized(operator.expression, operator.symbols).__code__.co_names) - {"pi", "e"}


def _as_python_reads(name: str) -> str:
    """To Python, the micro sign and the letter mu are one name."""
    return unicodedata.normalize("NFKC", name)


def to_sympy(
    root: FormulaVertex, names: Sequence[str], lookups: Lookups = NO_LOOKUPS
) -> sympy.Expr:
    symbols = symbols_for(root, names)
    symbols += [_piecewise(each, symbols[each.column]) for each in lookups.inputs.values()]

    def build(vertex: FormulaVertex) -> sympy.Expr:
        if vertex.typeval == "x":
            return symbols[index_of(vertex)]
        if vertex.func is None:
            return _number(vertex)
        arguments, definition = [build(child) for child in vertex.children], vertex.func.expression
        if definition.has(sympy.exp) or (vertex.func is fpow and arguments[0] is sympy.E):
            arguments = [_unsplit(each) for each in arguments]
        if "pi" in names:  # NumPy's sinc is written with pi.
            definition = definition.replace(sympy.sinc, spelt_out_sinc)
        try:
            return _real_or_nan(_applied(vertex.func, definition, arguments))
        except (TypeError, ValueError):  # SymPy refuses to compare what is not real.
            return sympy.nan

    # `lambdify` would take these constants for the columns of the same name.
    namesakes = [each for name, each in (("pi", sympy.pi), ("e", sympy.E)) if name in names]
    return with_floats(build(root), namesakes)


def _piecewise(lookup: Lookup, symbol: sympy.Symbol) -> sympy.Expr:
    """SymPy has no text, so labels that are not all numbers go by their positions."""
    keys = range(len(lookup.values)) if lookup.has_text else lookup.values
    pieces = [
        (sympy.Float(value, ALL_DIGITS), sympy.Eq(symbol, key, evaluate=False))
        for key, value in zip(keys, lookup.values.values(), strict=True)
    ]
    return sympy.Piecewise(*pieces, (sympy.Float(lookup.default, ALL_DIGITS), True), evaluate=False)


def with_floats(expression: sympy.Expr, constants: Iterable[sympy.Expr]) -> sympy.Expr:
    """Floats for these constants, and for fractions whose parts would overflow C's integers."""
    fractions = expression.atoms(sympy.Rational)
    long = [each for each in fractions if max(abs(each.p), each.q) >= LARGEST_INTEGER]
    for number in (*constants, *long):
        expression = _substituted(expression, number, number.evalf(ALL_DIGITS))
    return expression


def _unsplit(exponent: sympy.Expr, scale: sympy.Number = sympy.S.One) -> sympy.Expr:
    """The exponent with each sum that holds a large number raised to the power 1.0.

    SymPy splits exp(0.45*(t - 2010)) into 1e-393*exp(0.45*t), which float64 cannot hold. Leaving
    it unevaluated only lasts until `subs`, `lambdify` or a pickle builds it anew.
    """
    coefficient, rest = exponent.as_coeff_Mul()
    if rest.is_number or not rest.is_Add:
        return exponent
    scale *= coefficient
    rest = sympy.Add(*(_unsplit(term, scale) for term in rest.args))
    offset = scale * rest.as_coeff_Add()[0]
    is_large = offset.is_Float and abs(offset) > LARGEST_SPLIT_NUMBER
    return _product(coefficient, rest**1.0 if is_large else rest)


def _number(vertex: FormulaVertex) -> sympy.Expr:
    value = value_of(vertex)
    if vertex.typeval == "c" and abs(value) in _EXACT:
        return _EXACT[value] if value > 0 else -_EXACT[-value]
    if vertex.typeval == "c" and value % 1 == 0 and abs(value) < LARGEST_INTEGER:
        return sympy.Integer(int(value))
    return sympy.Float(value, ALL_DIGITS)


def _applied(operator: Operator, definition: sympy.Expr, arguments: list[sympy.Expr]) -> sympy.Expr:
    first, last = arguments[0], arguments[-1]
    if operator is fmul or operator is fdev:
        return _product(first, last if operator is fmul else sympy.Pow(last, -1))
    if operator is fpow and last.is_Float and _splits_out_of_range(first, last):
        return sympy.exp(last * sympy.log(first) ** 1.0)
    if operator is fpow and last.is_Rational and abs(last) > LARGEST_EXACT_EXPONENT:
        return first ** sympy.Float(last, ALL_DIGITS)
    if operator in _UNEVALUATED and not all(each.is_number for each in arguments):
        return definition.func(*arguments, evaluate=False)
    return definition.xreplace(dict(zip(operator.symbols, arguments, strict=True)))


def _splits_out_of_range(base: sympy.Expr, exponent: sympy.Float) -> bool:
    """SymPy splits (t/2010)**150.5 into 1e-497*t**150.5, and undoes a plain exp(n*log(u))."""
    if base.is_number or float(exponent).is_integer():
        return False
    size = abs(base.as_coeff_Mul()[0]) ** exponent
    return not 1 / LARGEST_SPLIT_FACTOR < size < LARGEST_SPLIT_FACTOR


def _real_or_nan(expression: sympy.Expr) -> sympy.Expr:
    """NaN for what is nowhere a finite real number, such as x/0, log(-1) or 9**9**9."""
    if expression.is_number:
        value = expression.evalf()
        return expression if value.is_real and math.isfinite(value) else sympy.nan
    if expression.has(sympy.Piecewise):  # Its other branches may be defined.
        return expression.xreplace({sympy.zoo: sympy.nan})
    return sympy.nan if expression.has(sympy.nan, sympy.zoo) else expression


def _product(left: sympy.Expr, right: sympy.Expr) -> sympy.Expr:
    """SymPy would multiply out 3*(t - 1.7e9), which reads worse and loses digits."""
    (a, u), (b, v) = left.as_coeff_Mul(), right.as_coeff_Mul()
    coefficient, rest = a * b, u * v
    if rest.is_Add and coefficient not in (0, 1, -1, sympy.nan):
        return sympy.Mul(coefficient, rest, evaluate=False)
    return coefficient * rest


def _substituted(expression: sympy.Basic, old: sympy.Expr, new: sympy.Expr) -> sympy.Basic:
    """`xreplace` that simplifies nothing. SymPy's global switch for this breaks Piecewise."""
    if expression == old:
        return new
    if old not in expression.atoms():
        return expression
    parts = [_substituted(each, old, new) for each in expression.args]
    is_arithmetic = isinstance(expression, sympy.Expr) and not expression.is_Piecewise
    return expression.func(*parts, evaluate=False) if is_arithmetic else expression.func(*parts)


def spelt_out_sinc(x: sympy.Expr) -> sympy.Expr:
    return sympy.Piecewise((sympy.sin(x) / x, sympy.Ne(x, 0)), (1, True))
