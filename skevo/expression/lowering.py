"""From an operator's SymPy expression to the kernels' instructions."""

from collections.abc import Callable, Sequence
from functools import cache, reduce

import numpy as np
import sympy

from skevo.kernels import external
from skevo.kernels import instructions as op
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Assembler

# Given the operands of an operator's arguments, emits instructions and returns their result.
Recipe = Callable[[Assembler, Sequence[int]], int]

PRIMITIVES = {
    sympy.exp: op.EXP,
    sympy.log: op.LOG,
    sympy.sin: op.SIN,
    sympy.cos: op.COS,
    sympy.tanh: op.TANH,
    sympy.atan: op.ARCTAN,
    sympy.asin: op.ARCSIN,
    sympy.sinc: op.SINC,
    sympy.Abs: op.ABS,
}
IDENTITIES = {
    sympy.tan: lambda a: sympy.sin(a) / sympy.cos(a),
    sympy.cot: lambda a: sympy.cos(a) / sympy.sin(a),
    sympy.acos: lambda a: sympy.pi / 2 - sympy.asin(a),
    sympy.cosh: lambda a: (sympy.exp(a) + sympy.exp(-a)) / 2,
    sympy.sinh: lambda a: sympy.tanh(a) * sympy.cosh(a),
}


def lower(expression: sympy.Expr, symbols: Sequence[sympy.Symbol]) -> Recipe:
    """A recipe for `expression`; what has no primitive goes to NumPy and SciPy."""
    head = expression.func
    if expression.is_Symbol:
        position = symbols.index(expression)
        return lambda _, operands: operands[position]
    if expression.is_number:
        value = float(expression)
        return lambda assembler, _: assembler.constant(value)
    if head in IDENTITIES:
        return lower(IDENTITIES[head](*expression.args), symbols)
    if head is sympy.Piecewise:
        return _lower_piecewise(expression, symbols)
    if head in PRIMITIVES and len(expression.args) == 1:
        argument = lower(expression.args[0], symbols)
        return lambda assembler, operands: assembler.apply(
            PRIMITIVES[head], argument(assembler, operands)
        )
    if head not in _FOLDS:
        return _lower_external(expression, symbols)
    parts = [lower(part, symbols) for part in expression.args]
    return lambda assembler, operands: reduce(
        lambda a, b: _FOLDS[head](assembler, a, b), [part(assembler, operands) for part in parts]
    )


def _by_size(assembler: Assembler, a: int, b: int, if_greater: int, otherwise: int) -> int:
    difference = assembler.add_scaled(a, b, assembler.constant(-1.0))
    return assembler.apply(op.WHERE, difference, if_greater, otherwise)


_FOLDS: dict[type, Callable[[Assembler, int, int], int]] = {
    sympy.Add: Assembler.add,
    sympy.Mul: Assembler.multiply,
    sympy.Pow: Assembler.power,
    sympy.Max: lambda assembler, a, b: _by_size(assembler, a, b, a, b),
    sympy.Min: lambda assembler, a, b: _by_size(assembler, a, b, b, a),
}


def _lower_piecewise(expression: sympy.Piecewise, symbols: Sequence[sympy.Symbol]) -> Recipe:
    (value, condition), *others = expression.args
    if not others or not isinstance(condition, sympy.Gt | sympy.Lt | sympy.Ge | sympy.Le):
        return _lower_external(expression, symbols)
    rest = sympy.Piecewise(*others)
    if isinstance(condition, sympy.Gt | sympy.Lt):
        pieces = (condition.gts - condition.lts, value, rest)
    else:
        pieces = (condition.lts - condition.gts, rest, value)
    parts = [lower(piece, symbols) for piece in pieces]
    return lambda assembler, operands: assembler.apply(
        op.WHERE, *(part(assembler, operands) for part in parts)
    )


def vectorized(expression: sympy.Expr, symbols: Sequence[sympy.Symbol]) -> Callable[..., Floats]:
    """The expression as a function of arrays. Raises ValueError if there is none."""
    try:
        function = sympy.lambdify(symbols, expression, ["scipy", "numpy"])
        with np.errstate(all="ignore"):
            function(*np.full((len(symbols), 2), 0.5))
    except (NameError, NotImplementedError, TypeError, ValueError) as error:
        raise ValueError(f"neither NumPy nor SciPy can evaluate {expression}") from error
    return function


@cache  # Handles are never freed, and each unpickled copy of an operator asks for one.
def _handle(expression: sympy.Expr, symbols: tuple[sympy.Symbol, ...]) -> int:
    return external.register(vectorized(expression, symbols))


def _lower_external(expression: sympy.Expr, symbols: Sequence[sympy.Symbol]) -> Recipe:
    handle = _handle(expression, tuple(symbols))

    def recipe(assembler: Assembler, operands: Sequence[int]) -> int:
        adjacent = [assembler.copy(operand) for operand in operands]
        return assembler.emit(op.EXTERNAL, adjacent[0], adjacent[-1], handle)

    return recipe
