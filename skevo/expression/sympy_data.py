"""SymPy expressions as nested lists of plain data, which load without running any text."""

from collections.abc import Sequence
from typing import Any

import sympy
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.logic.boolalg import Boolean

MOST_PARTS = 200  # of one operator's expression
LARGEST_NUMBER = 1e300
LARGEST_EXACT_ARGUMENT = 100

_ATOMS = {"pi": sympy.pi, "E": sympy.E, "true": sympy.true, "false": sympy.false}
_ATOMS |= {name: getattr(sympy, name) for name in ("EulerGamma", "GoldenRatio", "Catalan", "nan")}
_ARITHMETIC = (sympy.Add, sympy.Mul, sympy.Pow, sympy.Mod)
_LOGIC = (sympy.And, sympy.Or, sympy.Not)
_RELATIONS = (sympy.Gt, sympy.Ge, sympy.Lt, sympy.Le, sympy.Eq, sympy.Ne)
_FUNCTIONS = [
    function
    for name in sympy.functions.__all__
    if isinstance(function := getattr(sympy.functions, name), type)
]
_HEADS = {
    head.__name__: head for head in (*_ARITHMETIC, *_LOGIC, *_RELATIONS, *_FUNCTIONS, ExprCondPair)
}


def _may_be_costly(arguments: Sequence[sympy.Basic]) -> bool:
    """Whether SymPy could take for ever over a function of these, as over a tower of powers."""
    return all(each.is_number for each in arguments) and not all(
        each.is_Atom and abs(float(each)) <= LARGEST_EXACT_ARGUMENT for each in arguments
    )


def to_data(expression: sympy.Basic, symbols: Sequence[sympy.Symbol]) -> Any:
    """Raises ValueError for a part that is none of SymPy's own numbers or functions."""
    if expression in symbols:
        return ["argument", symbols.index(expression)]
    if expression.is_Rational:
        return ["rational", int(expression.p), int(expression.q)]
    if expression.is_Float or _may_be_costly(expression.args):
        return float(expression)
    for name, atom in _ATOMS.items():
        if expression is atom:
            return name
    head = expression.func
    if head not in _HEADS.values():
        raise ValueError(f"{expression} is not an argument, a real number or a SymPy function")
    return [head.__name__, *(to_data(part, symbols) for part in expression.args)]


def from_data(data: Any, symbols: Sequence[sympy.Symbol]) -> sympy.Expr:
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
                return _compound(_HEADS[name], [build(inner) for inner in parts])
        raise ValueError(f"an operator's expression holds {str(part)[:40]}")

    expression = build(data)
    if not isinstance(expression, sympy.Expr):
        raise ValueError("an operator's expression must give a number")
    return expression


def _compound(head: type, arguments: list[sympy.Basic]) -> sympy.Basic:
    if head is ExprCondPair:
        kinds = [sympy.Expr, Boolean]
    else:
        kind = (
            ExprCondPair if head is sympy.Piecewise else Boolean if head in _LOGIC else sympy.Expr
        )
        kinds = [kind] * len(arguments)
    is_well_formed = len(arguments) == len(kinds) and all(map(isinstance, arguments, kinds))
    # To SymPy a bare symbol is a condition too, but NumPy cannot branch on it.
    is_well_formed &= not any(
        a.is_Symbol and k is Boolean for a, k in zip(arguments, kinds, strict=False)
    )
    if not is_well_formed or _may_be_costly(arguments):
        raise ValueError(f"an operator's expression gives {head.__name__} the wrong arguments")
    return head(*arguments) if head is ExprCondPair else head(*arguments, evaluate=False)
