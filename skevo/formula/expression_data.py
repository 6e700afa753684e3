"""SymPy expressions as nested lists of plain data, which load without running any text."""

from collections.abc import Sequence
from typing import Any

import sympy
from sympy.functions.elementary.piecewise import ExprCondPair

MOST_PARTS = 200  # of one operator's expression
LARGEST_NUMBER = 1e300

_ATOMS = {"pi": sympy.pi, "E": sympy.E, "true": sympy.true, "false": sympy.false}
_ATOMS |= {name: getattr(sympy, name) for name in ("EulerGamma", "GoldenRatio", "Catalan", "nan")}
_STRUCTURE = (sympy.Add, sympy.Mul, sympy.Pow, sympy.And, sympy.Or, sympy.Not, ExprCondPair)
_RELATIONS = (sympy.Gt, sympy.Ge, sympy.Lt, sympy.Le, sympy.Eq, sympy.Ne)
_FUNCTIONS = [
    function
    for name in sympy.functions.__all__
    if isinstance(function := getattr(sympy.functions, name), type)
]
_HEADS = {head.__name__: head for head in (*_STRUCTURE, *_RELATIONS, *_FUNCTIONS)}


def to_data(expression: sympy.Basic, symbols: Sequence[sympy.Symbol]) -> Any:
    """Raises ValueError for a part that is none of SymPy's own numbers or functions."""
    if expression in symbols:
        return ["argument", symbols.index(expression)]
    if expression.is_Rational:
        return ["rational", int(expression.p), int(expression.q)]
    if expression.is_Float:
        return float(expression)
    for name, atom in _ATOMS.items():
        if expression is atom:
            return name
    name = type(expression).__name__
    if _HEADS.get(name) is not type(expression):
        raise ValueError(f"{expression} is not an argument, a real number or a SymPy function")
    return [name, *(to_data(part, symbols) for part in expression.args)]


def from_data(data: Any, symbols: Sequence[sympy.Symbol]) -> sympy.Basic:
    """The inverse of `to_data`. Raises ValueError for anything that it could not have written."""
    parts_left = MOST_PARTS

    def build(part: Any) -> sympy.Basic:
        nonlocal parts_left
        if (parts_left := parts_left - 1) < 0:
            raise ValueError(f"an operator's expression has more than {MOST_PARTS} parts")
        match part:
            case float() if abs(part) < LARGEST_NUMBER:
                return sympy.Float(part)
            case str() if part in _ATOMS:
                return _ATOMS[part]
            case ["argument", int(position)] if 0 <= position < len(symbols):
                return symbols[position]
            case ["rational", int(p), int(q)] if 0 < q < LARGEST_NUMBER > abs(p):
                return sympy.Rational(p, q)
            case [str(name), *parts] if name in _HEADS and parts:
                head, arguments = _HEADS[name], [build(inner) for inner in parts]
                # Unevaluated, as a tower of powers or a factorial could take for ever.
                return head(*arguments, **({} if head is ExprCondPair else {"evaluate": False}))
        raise ValueError(f"an operator's expression holds {str(part)[:40]}")

    return build(data)
