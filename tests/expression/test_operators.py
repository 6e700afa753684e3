import copy
import math
import pickle

import numpy as np
import pytest
import sympy
from scipy import special

import skevo
from skevo import FormulaTree, Operator
from skevo.expression.compiling import assemble
from skevo.expression.operators import BUILT_IN, resolve_operator
from skevo.kernels import external
from skevo.kernels.program import Columns
from tests.reference import FUNCTIONS, NAMES, random_rows

X = random_rows()
OWN = {
    "softplus": (lambda a: sympy.log(1 + sympy.exp(a)), lambda a: np.log1p(np.exp(a))),
    "identity": (lambda a: a, lambda a: a),
    "cube": (lambda a: a**3 / 7, lambda a: a**3 / 7),
    "tan": (sympy.tan, np.tan),
    "sinh": (sympy.sinh, np.sinh),
    "relu": (lambda a: sympy.Max(a, 0), lambda a: np.maximum(a, 0)),
    "bessel": (lambda a: sympy.besselj(1, a), special.j1),
    "normal": (lambda a: (1 + sympy.erf(a / sympy.sqrt(2))) / 2, special.ndtr),
    "bits": (lambda a: sympy.log(a**2, 2), lambda a: np.log2(a**2)),
    "wrap": (lambda a: a % 1, lambda a: a % 1),
    "hypot": (lambda a, b: sympy.sqrt(a**2 + b**2), np.hypot),
    "angle": (sympy.atan2, np.arctan2),
    "at_least": (
        lambda a, b, c: sympy.Piecewise((c, a >= b), (a, a < 0), (-c, True)),
        lambda a, b, c: np.select([a >= b, a < 0], [c, a], -c),
    ),
    "between": (
        lambda a, b, c: sympy.Piecewise((a, (a > b) & (a < c)), (0, True)),
        lambda a, b, c: np.where((a > b) & (a < c), a, 0),
    ),
    "cross": (lambda a, b, c, d: a * d - b * c, lambda a, b, c, d: a * d - b * c),
}


def own(name):
    """The operator, a formula that uses it, that formula's arguments, and a NumPy reference."""
    operator = Operator(name, OWN[name][0])
    columns = [i % 3 for i in range(operator.arity)]
    text = f"{name}(a*{', '.join(NAMES[i] for i in columns)})"
    return operator, FormulaTree.parse(text, NAMES, [operator]), X.T[columns], OWN[name][1]


def test_the_tables_describe_the_standard_ten():
    names = [skevo.STR_OPERATIONS[each] for each in skevo.FUNC_OPERATIONS]
    assert names == ["+", "-", "*", "/", "sin", "cos", "tanh", "arctan", "sinc", "gauss"]
    assert [skevo.ARGS_OPERATIONS[each] for each in skevo.FUNC_OPERATIONS] == [2] * 4 + [1] * 6
    assert [skevo.COMPL_OPERATIONS[each] for each in skevo.FUNC_OPERATIONS[:4]] == [1] * 4
    assert set(skevo.FUNC_OPERATIONS[:4]) < set(skevo.TWO_OPERATIONS)
    assert [each.name for each in skevo.THREE_OPERATIONS] == ["where"]
    assert list(skevo.CONSTANTS_OPERATIONS) == [-1, 0, 1, math.sqrt(2), 2, math.e, 3, math.pi]


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_operator_is_unprotected_and_matches_numpy(name):
    arguments = X.T[: BUILT_IN[name].arity]
    with np.errstate(all="ignore"):
        expected = FUNCTIONS[name](*arguments)
    np.testing.assert_allclose(BUILT_IN[name](*arguments), expected, rtol=1e-13)


def test_operators_take_numbers_and_broadcast():
    assert skevo.fsinc(0) == 1
    assert skevo.fmul([[1], [2]], [3, 4]).tolist() == [[3, 4], [6, 8]]
    with pytest.raises(TypeError, match="takes 2 arguments"):
        skevo.fsum(1)


@pytest.mark.parametrize("name", OWN)
def test_an_own_operator_evaluates_and_differentiates(name):
    operator, formula, (first, *others), reference = own(name)
    np.testing.assert_allclose(operator(first, *others), reference(first, *others), rtol=1e-12)
    program = assemble(formula.base)
    (slope,) = program.differentiate(program.values(Columns.of(X)), np.ones(len(X)))[1]
    rise = reference(first * (1 + 1e-7), *others) - reference(first * (1 - 1e-7), *others)
    np.testing.assert_allclose(slope, rise / 2e-7, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("name", OWN)
def test_an_own_operator_exports_and_survives_saving(name):
    operator, formula, arguments, reference = own(name)
    exported = sympy.lambdify(sympy.symbols(NAMES), formula.sympy())
    np.testing.assert_allclose(exported(*X.T), reference(*arguments), rtol=1e-12)
    assert pickle.loads(pickle.dumps(operator)) == operator
    loaded = FormulaTree.from_json(formula.to_json())
    assert loaded.sympy() == formula.sympy()
    np.testing.assert_array_equal(loaded.predict(X), formula.predict(X))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_a_built_in_operator_is_that_operator(duplicate):
    assert all(duplicate(operator) is operator for operator in BUILT_IN.values())


def test_copies_of_a_slow_operator_register_one_function():
    operator = own("bessel")[0]
    n_registered = len(external._functions)
    assert pickle.loads(pickle.dumps(operator))(1.0) == operator(1.0)
    assert len(external._functions) == n_registered


def test_an_own_complexity_counts():
    operator = Operator("twice", lambda a: 2 * a, complexity=7)
    assert FormulaTree.parse("twice(x)", NAMES, [operator]).complexity == 8


@pytest.mark.parametrize(
    ("name", "function", "message"),
    [
        ("two words", lambda a: a, "identifier"),
        ("lambda", lambda a: a, "identifier"),
        ("f", lambda: 1, "1 to 16"),
        ("f", lambda a: np.exp(a), "SymPy's functions"),
        ("f", lambda a: a if a > 0 else 0, "SymPy's functions"),
        ("f", lambda a: "a + 1", "SymPy's functions"),
        ("f", lambda a, b: a > b, "must give a number"),
        ("f", lambda a: a + sympy.Symbol("stray"), "stray is not an argument"),
        ("f", lambda a: a * sympy.I, "real number"),
        ("f", lambda a: sympy.DiracDelta(a), "neither NumPy nor SciPy"),
        ("f", lambda a: sum(a**n / n for n in range(1, 60)), "more than 200 parts"),
    ],
)
def test_an_unusable_operator_is_refused_when_it_is_defined(name, function, message):
    with pytest.raises(ValueError, match=message):
        Operator(name, function)


def test_a_built_in_name_cannot_take_another_meaning():
    with pytest.raises(ValueError, match="operators redefines 'sin'"):
        resolve_operator(Operator("sin", sympy.cos), "operators")
