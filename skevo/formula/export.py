"""A tree as SymPy and LaTeX. Names become symbols directly, and are never parsed."""

import math
import re
from collections.abc import Sequence

import sympy
from sympy.printing.latex import greek_letters_set

from skevo.formula.operators import fmul, fsinc
from skevo.formula.vertex import FormulaVertex, index_of, value_of

ALL_DIGITS = 17  # enough to name any float64
LARGEST_INTEGER = 1e15

# Names in the code that `lambdify` writes, where a symbol of the same name would hide them.
_LAMBDIFY_NAMES = frozenset(
    [
        "exp",
        "log",
        "sqrt",
        "abs",
        "sin",
        "cos",
        "tan",
        "tanh",
        "arctan",
        "arcsin",
        "sinc",
        "select",
        "nan",
        "reduce",
        "minimum",
        "maximum",
        "amin",
        "amax",
        "asarray",
        "greater",
        "less",
        "greater_equal",
        "less_equal",
        "equal",
        "not_equal",
        "numpy",
        "functools",
    ]
)
_GREEK = (greek_letters_set - {"omicron"}) | set(
    ["Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega"]
)
_LATEX_ESCAPES = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def symbols_for(root: FormulaVertex, names: Sequence[str]) -> list[sympy.Symbol]:
    """One distinct symbol a column, named after it, with an underscore where that would clash."""
    reserved = set(_LAMBDIFY_NAMES)
    for operator in {vertex.func for vertex in root.walk() if vertex.func}:
        reserved |= {type(each).__name__ for each in operator.expression.atoms(sympy.Function)}
    taken, columns, symbols = set(), set(names), []
    for original in names:
        name = original
        while name in reserved or name in taken or (name != original and name in columns):
            name += "_"
        taken.add(name)
        symbols.append(sympy.Symbol(name))
    return symbols


def to_sympy(root: FormulaVertex, names: Sequence[str], digits: int = ALL_DIGITS) -> sympy.Expr:
    symbols = symbols_for(root, names)
    # `lambdify` would take these constants for the columns of the same name.
    hidden = {
        constant: sympy.Float(float(constant), digits)
        for name, constant in (("pi", sympy.pi), ("e", sympy.E))
        if name in names
    }
    exact = {math.pi: sympy.pi, math.e: sympy.E, math.sqrt(2): sympy.sqrt(2)}

    def build(vertex: FormulaVertex) -> sympy.Expr:
        if vertex.typeval == "x":
            return symbols[index_of(vertex)]
        if vertex.func is None:
            value = value_of(vertex)
            if vertex.typeval == "c" and value in exact:
                return hidden.get(exact[value], exact[value])
            if vertex.typeval == "c" and value % 1 == 0 and abs(value) < LARGEST_INTEGER:
                return sympy.Integer(int(value))
            return sympy.Float(value, digits)
        arguments = [build(child) for child in vertex.children]
        if vertex.func is fmul and arguments[0].is_Number and arguments[1].is_Add:
            return sympy.Mul(*arguments, evaluate=False)  # SymPy would multiply the bracket out.
        definition = vertex.func.expression.xreplace(hidden)
        if vertex.func is fsinc and sympy.pi in hidden:  # NumPy's sinc is written with pi.
            definition = definition.rewrite(sympy.sin)
        return definition.xreplace(dict(zip(vertex.func.symbols, arguments, strict=True)))

    expression = build(root)
    if any(each and not 1e-300 < abs(each) < 1e300 for each in expression.atoms(sympy.Float)):
        # SymPy has split exp(u - 1000) into factors that float64 cannot hold.
        with sympy.evaluate(False):
            return build(root)
    return expression


def to_latex(root: FormulaVertex, names: Sequence[str], digits: int) -> str:
    spellings = dict(zip(symbols_for(root, names), map(latex_name, names), strict=True))
    expression = to_sympy(root, names)
    rounded = {each: sympy.Float(each, digits) for each in expression.atoms(sympy.Float)}
    with sympy.evaluate(False):
        return sympy.latex(expression.xreplace(rounded), symbol_names=spellings)


def latex_name(name: str) -> str:
    """`x0`, `omega` and `k_B` as mathematics; any other name as escaped text."""
    match = re.fullmatch(r"([A-Za-z]+)(?:_([A-Za-z0-9]+)|([0-9]*))", name)
    if match and (len(match[1]) == 1 or match[1] in _GREEK):
        letter = match[1] if len(match[1]) == 1 else "\\" + match[1]
        subscript = match[2] or match[3]
        return f"{letter}_{{{subscript}}}" if subscript else letter
    return rf"\text{{{''.join(_LATEX_ESCAPES.get(each, each) for each in name)}}}"
