"""A tree as SymPy and LaTeX. Names become symbols directly, and are never parsed."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import sympy
from sympy.printing.latex import LatexPrinter, greek_letters_set
from sympy.printing.precedence import PRECEDENCE

from skevo.expression.lowering import vectorized
from skevo.expression.operators import BUILT_IN, Operator, fdev, fmul, fpow
from skevo.expression.vertex import FormulaVertex, index_of, value_of

ALL_DIGITS = 17  # enough to name any float64
LARGEST_INTEGER = 1e15
LARGEST_EXACT_EXPONENT = 1024  # Beyond, SymPy could spend for ever on a power of a fraction.
LARGEST_SPLIT_NUMBER = 10  # in the argument of an exponential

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
_GREEK = (greek_letters_set - {"omicron"}) | {
    "Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega",
}
# fmt: on
LATEX_ESCAPES = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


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


def to_sympy(root: FormulaVertex, names: Sequence[str]) -> sympy.Expr:
    symbols = symbols_for(root, names)
    held: list[tuple[sympy.Expr, sympy.Expr]] = []

    def hold(argument: sympy.Expr) -> sympy.Expr:
        """SymPy would split exp(u - 1000) into factors that float64 cannot hold."""
        is_large = any(abs(each) > LARGEST_SPLIT_NUMBER for each in argument.atoms(sympy.Float))
        if argument.is_number or not (is_large and argument.has(sympy.Add)):
            return argument
        held.append((sympy.Dummy(), argument))
        return held[-1][0]

    def build(vertex: FormulaVertex) -> sympy.Expr:
        if vertex.typeval == "x":
            return symbols[index_of(vertex)]
        if vertex.func is None:
            return _number(vertex)
        arguments, definition = [build(child) for child in vertex.children], vertex.func.expression
        if definition.has(sympy.exp) or (vertex.func is fpow and arguments[0] is sympy.E):
            arguments = [hold(each) for each in arguments]
        if "pi" in names:  # NumPy's sinc is written with pi.
            definition = definition.replace(sympy.sinc, _spelt_out_sinc)
        try:
            return _real_or_nan(_applied(vertex.func, definition, arguments))
        except (TypeError, ValueError):  # SymPy refuses to compare what is not real.
            return sympy.nan

    expression = build(root)
    # `lambdify` would take these constants for the columns of the same name.
    namesakes = [each for name, each in (("pi", sympy.pi), ("e", sympy.E)) if name in names]
    for old, new in (*reversed(held), *((each, each.evalf(ALL_DIGITS)) for each in namesakes)):
        expression = _substituted(expression, old, new)
    return expression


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
    if operator is fpow and last.is_Rational and abs(last) > LARGEST_EXACT_EXPONENT:
        return first ** sympy.Float(last, ALL_DIGITS)
    if operator in _UNEVALUATED and not all(each.is_number for each in arguments):
        return definition.func(*arguments, evaluate=False)
    return definition.xreplace(dict(zip(operator.symbols, arguments, strict=True)))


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


def _spelt_out_sinc(x: sympy.Expr) -> sympy.Expr:
    return sympy.Piecewise((sympy.sin(x) / x, sympy.Ne(x, 0)), (1, True))


class Printer(LatexPrinter):
    """Rounds numbers only as it writes them, so that SymPy cannot rearrange the formula."""

    def __init__(self, spellings: dict[sympy.Symbol, str], digits: int) -> None:
        has_words = any(each.startswith(r"\text") for each in spellings.values())
        super().__init__({"symbol_names": spellings, "mul_symbol": r"\," if has_words else None})
        self.digits, self.is_e_taken = digits, "e" in spellings.values()

    def _print_Float(self, number: sympy.Float) -> str:
        # The shortest text that names the rounded value: 0.1, and not 0.10000000000000001.
        rounded = float(f"{float(number):.{self.digits}g}")
        text = min(
            repr(rounded).removesuffix(".0"), np.format_float_scientific(rounded, trim="-"), key=len
        )
        mantissa, _, exponent = text.partition("e")
        return rf"{mantissa} \cdot 10^{{{int(exponent)}}}" if exponent else mantissa

    def parenthesize(self, item: sympy.Basic, level: int, *args: bool, **kwargs: bool) -> str:
        text = super().parenthesize(item, level, *args, **kwargs)
        is_product = item.is_Float and item > 0 and r"\cdot" in text
        return self._add_parens(text) if is_product and level >= PRECEDENCE["Pow"] else text

    def _print_Piecewise(self, function: sympy.Piecewise, exp: str | None = None) -> str:
        return self._do_exponent(super()._print_Piecewise(function), exp)  # SymPy's takes no power.

    def _print_ExpBase(self, function: sympy.exp, exp: str | None = None) -> str:
        if not self.is_e_taken:
            return super()._print_ExpBase(function, exp)
        return self._do_exponent(rf"\exp\left({self._print(function.args[0])}\right)", exp)


def to_latex(root: FormulaVertex, names: Sequence[str], digits: int) -> str:
    preferred = [_as_mathematics(name) for name in names]
    uses = Counter(preferred)  # x0 and x_0 must not look the same.
    spellings = {
        symbol: spelling if spelling and uses[spelling] == 1 else _as_text(name)
        for symbol, name, spelling in zip(symbols_for(root, names), names, preferred, strict=True)
    }
    return Printer(spellings, digits).doprint(to_sympy(root, names))


def _as_mathematics(name: str) -> str | None:
    """The spelling of a name such as `x0`, `omega` or `k_B`."""
    match = re.fullmatch(r"([A-Za-z]+)(?:_([A-Za-z0-9]+)|([0-9]*))", name)
    if not match or not (len(match[1]) == 1 or match[1] in _GREEK):
        return None
    letter = match[1] if len(match[1]) == 1 else "\\" + match[1]
    subscript = match[2] or match[3]
    return f"{letter}_{{{subscript}}}" if subscript else letter


def _as_text(name: str) -> str:
    return rf"\text{{{''.join(LATEX_ESCAPES.get(each, each) for each in name)}}}"
