import numpy as np
import pint
import pytest
import sympy

from skevo import FormulaTree, Operator
from tests.estimators.regressor.support import (
    SOFTPLUS,
    fitted,
    named,
    noise,
    noisy_table,
    operators_used,
    uniform,
)

ARITHMETIC = {"add", "sub", "mul", "div", "pow"}
DAMPED_WAVE = "a*exp(-b*t)*sin(c*t + d*u)"


@pytest.mark.parametrize(
    "guesses",
    [
        [DAMPED_WAVE],
        DAMPED_WAVE,
        ["t + u", sympy.sympify(DAMPED_WAVE)],
        [FormulaTree.parse(DAMPED_WAVE, ["t", "u"])],
        FormulaTree.parse("a*exp(-b*x0)*sin(c*x0 + d*x1)", ["x0", "x1"]),
    ],
)
def test_a_guess_finds_in_one_generation_what_would_take_many(guesses):
    X = named("t", "u")
    y = 2.37 * np.exp(-0.41 * X.t) * np.sin(1.27 * X.t + 0.83 * X.u)
    np.testing.assert_allclose(fitted(X, y, guesses=guesses, max_iter=1).predict(X), y, atol=1e-9)


def test_a_guess_for_columns_in_another_order_is_refused():
    X = named("t", "u")
    with pytest.raises(ValueError, match=r"guesses.*\('u', 't'\), not \('t', 'u'\)"):
        fitted(X, X.t, guesses=[FormulaTree.parse("a*t/u", ["u", "t"])])


@pytest.mark.parametrize("guess", ["a*sin(x0) + b", "log(-x0)"])
def test_a_wrong_guess_does_no_harm(guess):
    X = uniform()
    assert str(fitted(X, X.prod(axis=1), guesses=[guess]).formula_) == "x0*x1"


@pytest.mark.parametrize(
    "limit",
    [
        {"operators": ["add", "mul"]},
        {"max_complexity": 5},
        {"max_nesting": 0},
        {"exponents": "integer"},
    ],
)
def test_a_guess_that_breaks_a_limit_is_refused(limit):
    with pytest.raises(ValueError, match=f"guesses.*{next(iter(limit))}"):
        fitted(*noisy_table(), guesses=["a*sqrt(x0) + sin(x1)"], **limit)


@pytest.mark.parametrize("guided", [True, False])
@pytest.mark.parametrize("limit", [1, 2, 7])
def test_every_member_obeys_max_complexity(limit, guided):
    model = fitted(*noisy_table(), max_complexity=limit, guided=guided)
    assert max(member.complexity for member in model.pareto_front_) <= limit


@pytest.mark.parametrize("guided", [True, False])
def test_add_and_mul_give_only_polynomials(guided):
    for member in fitted(*noisy_table(), operators=("add", "mul"), guided=guided).pareto_front_:
        assert member.sympy().is_polynomial()
        assert operators_used(member) <= {"add", "sub", "mul", "pow"}


@pytest.mark.parametrize(
    ("operators", "printed"),
    [
        (["add"], {"add", "sub", "mul"}),
        (["mul", "div"], {"mul", "div", "pow"}),
        (["sin"], {"sin", "mul"}),
        (["add", "mul", "abs", "max"], {"add", "sub", "mul", "pow", "abs", "max"}),
        ({"add": 1, "mul": 2, "cos": 1, "sin": 0}, {"add", "sub", "mul", "pow", "cos"}),
    ],
)
def test_every_member_keeps_to_the_operators(operators, printed):
    front = fitted(*noisy_table(), operators=operators).pareto_front_
    assert set().union(*map(operators_used, front)) <= printed


def nesting(vertex):
    is_function = bool(vertex.func) and vertex.func.name not in ARITHMETIC
    return is_function + max(map(nesting, vertex.children), default=0)


@pytest.mark.parametrize("limit", [0, 1])
def test_every_member_obeys_max_nesting(limit):
    X = uniform()
    front = fitted(X, np.exp(np.sin(X[:, 0] * 2)), max_nesting=limit, max_iter=8).pareto_front_
    assert max(nesting(member.base) for member in front) == limit


@pytest.mark.parametrize(("exponents", "parts"), [("integer", 1), ("half-integer", 2)])
def test_every_member_obeys_exponents(exponents, parts):
    X = uniform()
    model = fitted(X, X[:, 0] ** 1.37 / X[:, 1] ** 0.5, exponents=exponents, max_iter=8)
    powers = set().union(*(member.sympy().atoms(sympy.Pow) for member in model.pareto_front_))
    assert powers
    assert all((parts * power.exp).is_Integer for power in powers)


def test_exponents_are_free_by_default():
    X = uniform(100, 1)
    assert str(fitted(X, X[:, 0] ** 1.37).formula_) == "x0**1.37"


@pytest.mark.parametrize(
    ("monotonic_cst", "operators"),
    [([1, -1], None), ({"a": 1, "b": -1}, None), ([1, -1], ["add", "mul", "where", "abs"])],
)
def test_every_member_is_monotonic_over_the_training_range(monotonic_cst, operators):
    X = named("a", "b")
    y = 2 * X.a - 3 * (X.a > 3) + 4 / X.b + np.sin(3 * X.b)
    model = fitted(X, y, monotonic_cst=monotonic_cst, operators=operators, max_iter=12)
    assert model.score(X, y) > 0.5
    grid = np.stack(np.meshgrid(*np.linspace(X.min(), X.max(), 150).T, indexing="ij"), axis=-1)
    for member in model.pareto_front_:
        surface = member.predict(grid.reshape(-1, 2)).reshape(150, 150)
        assert np.diff(surface, axis=0).min() >= -1e-9, member
        assert np.diff(surface, axis=1).max() <= 1e-9, member


def test_a_constraint_against_the_data_leaves_a_constant():
    X = uniform(100, 1)
    np.testing.assert_allclose(fitted(X, X[:, 0], monotonic_cst=[-1]).predict(X), X.mean(), 0.01)


@pytest.mark.parametrize(
    "operator",
    [
        SOFTPLUS,
        Operator("bessel", lambda a: sympy.besselj(0, a)),
        Operator("hypot", lambda a, b: sympy.sqrt(a**2 + b**2), complexity=1),
    ],
    ids=repr,
)
def test_a_users_operator_is_found(operator):
    X = uniform(100, operator.arity, -3, 3)
    y = 2 * operator(*X.T)
    model = fitted(X, y, operators=["add", "mul", operator], max_iter=20)
    assert operators_used(model.formula_) == {"mul", operator.name}
    np.testing.assert_allclose(model.predict(X), y)


def test_a_users_constant_replaces_a_weight():
    X = uniform()
    y = 9.80665 * X.prod(axis=1)
    assert fitted(X, y).formula_.to_strw() == "w[0]*x0*x1"
    assert fitted(X, y, constants=[0, 1, 2, -1, 9.80665]).formula_.to_strw() == "9.80665*x0*x1"


def test_a_constant_outside_the_pool_stays_a_weight():
    X = uniform()
    model = fitted(X, np.pi * X.prod(axis=1), constants=[0, 1, 2, -1])
    assert model.formula_.to_strw() == "w[0]*x0*x1"


def test_a_consistent_law_needs_no_weight():
    X = named("m", "v")
    model = fitted(X, X.m * X.v**2 / 2, units={"m": "kg", "v": "m/s"}, target_units="J")
    assert (str(model.formula_), model.formula_.weight_units) == ("m*v**2/2", ())


@pytest.mark.parametrize(("unit", "expected"), [("m", "m/s**2"), ("km", "km/s**2")])
def test_a_weight_that_carries_a_unit_reports_it_and_is_never_snapped(unit, expected):
    X = named("t")
    formula = fitted(X, 5 * X.t**2, units={"t": "s"}, target_units=unit).formula_
    assert formula.to_strw() == "w[0]*t**2"
    assert [pint.Unit(each) for each in formula.weight_units] == [pint.Unit(expected)]


def test_units_single_out_a_law_that_noise_hides():
    X = named("m", "v", "c", n_rows=1000) * np.array([1, 1, 7])
    y = X.m / np.sqrt(1 - X.v**2 / X.c**2) * (1 + noise(1000, 0.03))
    units = {"m": "kg", "v": "m/s", "c": "m/s"}
    found = fitted(X, y, units=units, target_units="kg", max_iter=80).sympy()
    assert found.subs({"m": 1, "v": 12, "c": 13}) == sympy.Rational(13, 5)


def test_weights_have_no_units_unless_the_columns_do(noisy_model):
    assert noisy_model.formula_.weight_units is None


def dimension(vertex, columns, weights):
    """The subtree's powers of length and time, by the rules of dimensional analysis."""
    if vertex.func is None:
        units = {"x": columns, "w": weights}.get(vertex.typeval)
        unit = units[vertex.indexval] if units else ""
        return np.array([pint.Unit(unit).dimensionality[base] for base in ("[length]", "[time]")])
    first, *others = (dimension(child, columns, weights) for child in vertex.children)
    match vertex.func.name:
        case "add" | "sub":
            np.testing.assert_allclose(first, others[0], atol=1e-8)
            return first
        case "mul":
            return first + others[0]
        case "div":
            return first - others[0]
        case "sqrt":
            return first / 2
        case "pow" if first.any():
            exponent = vertex.children[1]
            return first * (exponent.value or exponent.func(*(c.value for c in exponent.children)))
    np.testing.assert_allclose([first, *others], 0, atol=1e-8)
    return np.zeros(2)


def test_every_member_is_dimensionally_consistent():
    X = named("v", "t", "h")
    y = X.v * X.t + X.h * np.sin(X.t) + X.v + noise(100, 0.1)
    units = {"v": "m/s", "t": "s", "h": "m"}
    front = fitted(X, y, units=units, target_units="m", max_iter=12).pareto_front_
    assert len(front) > 3
    for member in (each for each in front if str(each) != "0"):  # Zero has every unit.
        found = dimension(member.base, list(units.values()), member.weight_units)
        np.testing.assert_allclose(found, [1, 0], atol=1e-8, err_msg=str(member))
