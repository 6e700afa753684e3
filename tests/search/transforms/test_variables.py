"""Changes of variables, which find laws that no chain of small steps leads to."""

from random import Random

import numpy as np
import pytest

from skevo import FormulaTree
from skevo.expression.conversion import to_normal_form
from skevo.expression.editing import inputs_of, substituted
from skevo.search.constraints.check import Constraints
from skevo.search.constraints.space import (
    DEFAULT_OPERATORS,
    Space,
    resolve_constants,
    resolve_operators,
)
from skevo.search.objective import WorkingTarget
from skevo.search.transforms.variables import (
    ChangeOfVariables,
    groups_by_gradients,
    groups_by_units,
)
from tests.search import support

X = np.random.default_rng(0).uniform(1, 3, (128, 4))
SPACE = Space(4, resolve_operators(DEFAULT_OPERATORS, None, "", ""), resolve_constants(None), 80)


def law(text):
    formula = FormulaTree.parse(text, ["a", "b", "c", "d"])
    return to_normal_form(formula.base), WorkingTarget(X, formula.predict(X), np.ones(len(X)))


def changes(text):
    formula, target = law(text)
    found = [groups_by_gradients(formula, X, SPACE, 0.04, Random(seed)) for seed in range(8)]
    return target, list(filter(None, found))


@pytest.mark.parametrize(
    ("text", "columns"), [("a*tanh(b*c/d^2)", [1, 2, 3]), ("sin(a - b)*c/d", [0, 1])]
)
def test_a_law_of_one_group_reduces_to_that_group(text, columns):
    _, found = changes(text)
    assert [columns] in [[sorted(inputs_of(group)) for group in each.groups] for each in found]


def test_the_reduced_target_is_a_function_of_the_group_alone():
    target, found = changes("a^2*b*exp(-c/d)")
    reduced = next(each for each in found if len(each.groups) == 1).applied(target)
    steps = np.diff(reduced.values[np.argsort(reduced.X[:, 0])])
    assert (steps > 0).all() or (steps < 0).all()


def test_a_law_without_symmetry_is_left_alone():
    assert not changes("sin(2*a) + cos(3*b) + a*b^2")[1]


def test_units_reduce_a_law_to_dimensionless_groups():
    units, X = support.units(z="m/s"), support.rows()
    target = WorkingTarget(X, X[:, 0] * np.exp(-X[:, 0] / (X[:, 1] * X[:, 2])), np.ones(len(X)))
    for seed in range(5):
        change = groups_by_units(units, np.random.default_rng(seed))
        assert [sorted(inputs_of(group)) for group in change.groups] == [[0, 1, 2]]
        reduced = change.applied(target)
        assert np.abs(np.diff(reduced.values[np.argsort(reduced.X[:, 0])])).max() < 0.05
        assert (
            not change.constraints(Constraints(support.space(), units))
            .units.dimensions.round(9)
            .any()
        )


def test_a_consistent_formula_goes_into_groups_and_back():
    original, X = support.formula("a*x + y*z*tanh(x/(y*z))"), support.rows()
    for seed in range(5):
        change = groups_by_units(support.units(z="m/s"), np.random.default_rng(seed))
        back = change.restore(substituted(original, change.columns))
        np.testing.assert_allclose(support.values(back, X), support.values(original, X))


def test_units_reduce_nothing_if_a_constant_is_missing():
    assert groups_by_units(support.units(target="kg"), np.random.default_rng(0)) is None


def test_a_group_may_not_mix_units():
    change = ChangeOfVariables((support.formula("x - y"),), support.formula("x"))
    with pytest.raises(ArithmeticError):
        change.constraints(Constraints(support.space(), support.units()))
