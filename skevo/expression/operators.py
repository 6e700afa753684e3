"""Operators, each defined once, as a SymPy expression."""

import keyword
from collections.abc import Callable
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import sympy
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from skevo.expression.complexity import ROOT_COMPLEXITY
from skevo.expression.lowering import Recipe, lower
from skevo.expression.sympy_data import from_data, to_data
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Assembler, Columns
from skevo.utils.signature import parameters_of

FUNCTION_COMPLEXITY = 3
MOST_ARGUMENTS = 16


class Operator:
    """An operation that formulas may use.

    The function is called once, on SymPy symbols. Only the expression that it returns is kept;
    evaluation, derivatives, export and pickling all follow from that.

    Parameters
    ----------
    name : str
        The name in printed and parsed formulas: a Python identifier.
    function : callable
        Takes one SymPy symbol an argument and returns an expression made of SymPy's functions.
    complexity : int, default=3
        What one use adds to a formula's complexity.

    Attributes
    ----------
    arity : int
        The number of arguments.
    expression : sympy.Expr
        The definition, in terms of `symbols`.

    Examples
    --------
    >>> softplus = Operator("softplus", lambda a: sympy.log(1 + sympy.exp(a)))
    """

    def __init__(
        self, name: str, function: Callable[..., Any], complexity: int = FUNCTION_COMPLEXITY
    ) -> None:
        self._introduce(name, complexity)
        self.arity = _arity(name, function)
        try:
            written = sympy.sympify(function(*self.symbols), strict=True)
            self._definition = to_data(written, self.symbols)
            # By way of the saved form, so that a loaded copy is this very operator.
            self.expression = from_data(self._definition, self.symbols)
            self.emit = lower(self.expression, self.symbols)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Operator {name!r} must be written with SymPy's functions, "
                f"such as sympy.exp and sympy.Piecewise: {error}"
            ) from error

    @property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        """The symbols that stand for the arguments in `expression`."""
        return sympy.symbols(f"a:{self.arity}")

    @cached_property
    def emit(self) -> Recipe:
        """Appends this operation to a program. A loaded operator prepares it on first use."""
        return lower(self.expression, self.symbols)

    def __call__(self, *arguments: ArrayLike) -> Floats:
        """Apply the operator to numbers or arrays; NaN where it is undefined."""
        if len(arguments) != self.arity:
            raise TypeError(f"{self.name} takes {self.arity} arguments, got {len(arguments)}.")
        table = np.array(np.broadcast_arrays(*arguments), np.float64)
        assembler = Assembler([], is_final=True)
        result = self.emit(assembler, [assembler.input(i) for i in range(self.arity)])
        columns = Columns.of(table.reshape(self.arity, -1).T)
        return assembler.finish(result).evaluate(columns).reshape(table.shape[1:])

    def _state(self) -> dict[str, Any]:
        """The operator as plain data, for pickles and for a formula's JSON."""
        return {
            "name": self.name,
            "arity": self.arity,
            "complexity": self.complexity,
            "expression": self._definition,
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> "Operator":
        """Pickles name this method. A built-in operator comes back as itself, so `is` finds it."""
        name = state["name"]
        if name in BUILT_IN and BUILT_IN[name]._state() == state:
            return BUILT_IN[name]
        operator = cls.__new__(cls)
        operator._introduce(name, state["complexity"])
        operator.arity = check_scalar(
            state["arity"], "arity", int, min_val=1, max_val=MOST_ARGUMENTS
        )
        operator._definition = state["expression"]
        operator.expression = from_data(operator._definition, operator.symbols)
        return operator

    def _introduce(self, name: str, complexity: int) -> None:
        if not (isinstance(name, str) and name.isidentifier()) or keyword.iskeyword(name):
            raise ValueError(f"An operator's name must be an identifier, got {name!r}.")
        self.name = name
        self.complexity = int(check_scalar(complexity, "complexity", Integral, min_val=1))

    def __reduce__(self) -> tuple[Any, ...]:
        return Operator._from_state, (self._state(),)

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Operator)
            and self.name == other.name
            and self._state() == other._state()
        )

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"Operator({self.name!r})"


def _arity(name: str, function: Callable[..., Any]) -> int:
    if isinstance(function, sympy.FunctionClass) and function.nargs.is_FiniteSet:
        return int(min(function.nargs))
    parameters = parameters_of(function)
    arity = sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)
    if not 1 <= arity <= MOST_ARGUMENTS:
        raise ValueError(f"Operator {name!r} must take 1 to {MOST_ARGUMENTS} named arguments.")
    return arity


BUILT_IN: dict[str, Operator] = {
    operator.name: operator
    for operator in (
        Operator("add", lambda a, b: a + b, 1),
        Operator("sub", lambda a, b: a - b, 1),
        Operator("mul", lambda a, b: a * b, 1),
        Operator("div", lambda a, b: a / b, 1),
        Operator("pow", lambda a, b: a**b, 1),
        Operator("sqrt", lambda a: sympy.sqrt(a), ROOT_COMPLEXITY),
        Operator("exp", lambda a: sympy.exp(a), 2),
        Operator("log", lambda a: sympy.log(a), 2),
        Operator("abs", lambda a: sympy.Abs(a, evaluate=False), 2),
        Operator("sin", lambda a: sympy.sin(a), 2),
        Operator("cos", lambda a: sympy.cos(a), 2),
        Operator("tanh", lambda a: sympy.tanh(a)),
        Operator("arctan", lambda a: sympy.atan(a)),
        Operator("arcsin", lambda a: sympy.asin(a)),
        Operator("sinc", lambda a: sympy.sinc(a)),
        Operator("gauss", lambda a: sympy.exp(-(a**2))),
        Operator("min", lambda a, b: sympy.Min(a, b, evaluate=False)),
        Operator("max", lambda a, b: sympy.Max(a, b, evaluate=False)),
        Operator("where", lambda a, b, c: sympy.Piecewise((b, a > 0), (c, True)), 4),
    )
}

fsum, fsub, fmul, fdev = (BUILT_IN[name] for name in ("add", "sub", "mul", "div"))
fsin, fcos, ftanh, farctan = (BUILT_IN[name] for name in ("sin", "cos", "tanh", "arctan"))
fsinc, fgauss, fabs = (BUILT_IN[name] for name in ("sinc", "gauss", "abs"))
fpow, fsqrt, fexp, flog = (BUILT_IN[name] for name in ("pow", "sqrt", "exp", "log"))

PERIODIC = (fsin, fcos, fsinc)
INFIX = {fsum: "+", fsub: "-", fmul: "*", fdev: "/", fpow: "**"}

FUNC_OPERATIONS = [fsum, fsub, fmul, fdev, fsin, fcos, ftanh, farctan, fsinc, fgauss]
ARGS_OPERATIONS = {operator: operator.arity for operator in BUILT_IN.values()}
STR_OPERATIONS = {operator: INFIX.get(operator, operator.name) for operator in BUILT_IN.values()}
COMPL_OPERATIONS = {operator: operator.complexity for operator in BUILT_IN.values()}
TWO_OPERATIONS = [operator for operator in BUILT_IN.values() if operator.arity == 2]
THREE_OPERATIONS = [operator for operator in BUILT_IN.values() if operator.arity == 3]


def resolve_operator(operator: str | Operator, parameter: str) -> Operator:
    """The built-in operator of that name, or the user's own; errors name `parameter`."""
    if isinstance(operator, str) and operator in BUILT_IN:
        return BUILT_IN[operator]
    if not isinstance(operator, Operator):
        raise ValueError(
            f"{parameter} holds {operator!r}, which is neither an Operator nor one of "
            f"{', '.join(BUILT_IN)}."
        )
    if BUILT_IN.get(operator.name, operator) != operator:
        raise ValueError(f"{parameter} redefines {operator.name!r}; give it another name.")
    return BUILT_IN.get(operator.name, operator)
