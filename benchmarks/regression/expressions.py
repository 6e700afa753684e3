"""Reading, writing, measuring and evaluating SymPy formulas in the inputs x0, x1, ..."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, reduce
from typing import Any

import numpy as np
import sympy
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.printing.str import StrPrinter

# The argument indices that lead from the root to a node. Equal subformulas have different places.
Place = tuple[int, ...]

_NUMPY_FUNCTIONS: dict[type, Callable[..., Any]] = {
    sympy.Add: lambda *terms: reduce(operator.add, terms),
    sympy.Mul: lambda *factors: reduce(operator.mul, factors),
    sympy.Pow: operator.pow,
    ExprCondPair: lambda value, condition: (condition, value),
    sympy.Piecewise: lambda *cases: np.select(*zip(*cases, strict=True), np.nan),
}


class _ExactPrinter(StrPrinter):
    def _print_Float(self, number: sympy.Float) -> str:
        return repr(float(number))


def input_symbol(column: int) -> sympy.Symbol:
    return sympy.Symbol(f"x{column}", real=True)


def parse(text: str, names: Sequence[str]) -> sympy.Expr:
    """Read a formula whose columns are called `names`, renaming them x0, x1, ..."""
    return sympy.sympify(text, {name: input_symbol(column) for column, name in enumerate(names)})


def default_names(n_columns: int) -> list[str]:
    return [input_symbol(column).name for column in range(n_columns)]


def exact_text(formula: sympy.Expr) -> str:
    """Write a formula with every bit of its floats, which `str` rounds to 15 digits."""
    return _ExactPrinter().doprint(formula)


def nodes(formula: sympy.Expr, place: Place = ()) -> Iterator[tuple[Place, sympy.Expr]]:
    yield place, formula
    for index, argument in enumerate(formula.args):
        yield from nodes(argument, (*place, index))


def size(formula: sympy.Expr) -> int:
    return sum(1 for _ in nodes(formula))


def input_names(formula: sympy.Expr) -> set[str]:
    return {symbol.name for symbol in formula.free_symbols}


@cache
def _numpy_function(function: type, arity: int) -> Callable[..., Any]:
    if function in _NUMPY_FUNCTIONS:
        return _NUMPY_FUNCTIONS[function]
    arguments = sympy.symbols(f"a:{arity}")
    return sympy.lambdify(arguments, function(*arguments), "numpy")


def evaluate(
    formula: sympy.Expr, X: np.ndarray, overrides: Mapping[Place, Any] | None = None
) -> np.ndarray:
    """Return the formula's value on each row, or NaN where it is not real.

    `overrides` stand in for the nodes at their places, and broadcast against the rows. They spare
    the judge from building and compiling a formula for each variant that it tries.
    """

    def value(node: sympy.Expr, place: Place) -> Any:
        if overrides and place in overrides:
            return overrides[place]
        if node.is_Symbol:
            return X[:, int(node.name[1:])]
        if node is sympy.true:
            return True
        if node.is_Atom:
            return np.float64(node if node.is_extended_real else np.nan)
        arguments = (value(argument, (*place, i)) for i, argument in enumerate(node.args))
        return _numpy_function(node.func, len(node.args))(*arguments)

    with np.errstate(all="ignore"):
        return value(formula, ()) + np.zeros(len(X), X.dtype)


def r2_score(y: np.ndarray, prediction: np.ndarray) -> float:
    """Return R2 at any magnitude of `y`, or -1 if a prediction is not finite."""
    if not np.isfinite(prediction).all():
        return -1.0
    unit = np.abs(y).max()
    with np.errstate(all="ignore"):
        r2 = 1 - np.mean(((prediction - y) / unit) ** 2) / np.var(y / unit)
    return float(np.nan_to_num(r2, nan=-1.0))
