"""Reductions and the survey, which find laws that no chain of small steps leads to."""

from itertools import chain, islice
from random import Random

import numpy as np
import pytest

from skevo import FormulaTree
from skevo.expression.conversion import to_normal_form
from skevo.expression.editing import inputs_of, substituted
from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import Loss
from skevo.search.constraints.check import Constraints
from skevo.search.constraints.space import (
    DEFAULT_OPERATORS,
    Space,
    resolve_constants,
    resolve_operators,
)
from skevo.search.initialization.algebraic_laws import algebraic_laws
from skevo.search.objective import Objective, WorkCounter
from skevo.search.transforms.variables import (
    ChangeOfVariables,
    groups_by_gradients,
    groups_by_units,
)
from skevo.utils.threads import reproducible_numerics
from tests.search import support

X = np.random.default_rng(0).uniform(1, 3, (128, 4))
SPACE = Space(4, resolve_operators(DEFAULT_OPERATORS, None, "", ""), resolve_constants(None), 80)


def law(text):
    formula = FormulaTree.parse(text, ["a", "b", "c", "d"])
    return to_normal_form(formula.base), Dataset.of(X, formula.predict(X))


def reductions(text):
    formula, table = law(text)
    found = [groups_by_gradients(formula, table, SPACE, 0.04, Random(seed)) for seed in range(8)]
    return table, list(filter(None, found))


@pytest.mark.parametrize(
    ("text", "columns"), [("a*tanh(b*c/d^2)", [1, 2, 3]), ("sin(a - b)*c/d", [0, 1])]
)
def test_a_law_of_one_group_reduces_to_that_group(text, columns):
    _, found = reductions(text)
    assert [columns] in [[sorted(inputs_of(group)) for group in each.groups] for each in found]


def test_the_reduced_target_is_a_function_of_the_group_alone():
    table, found = reductions("a^2*b*exp(-c/d)")
    reduced = next(each for each in found if len(each.groups) == 1).table(table)
    steps = np.diff(reduced.y[np.argsort(reduced.X[:, 0])])
    assert (steps > 0).all() or (steps < 0).all()


def test_a_law_without_symmetry_is_left_alone():
    assert not reductions("sin(2*a) + cos(3*b) + a*b^2")[1]


def test_units_reduce_a_law_to_dimensionless_groups():
    units, X = support.units(z="m/s"), support.rows()
    table = Dataset.of(X, X[:, 0] * np.exp(-X[:, 0] / (X[:, 1] * X[:, 2])))
    for seed in range(5):
        reduction = groups_by_units(units, np.random.default_rng(seed))
        assert [sorted(inputs_of(group)) for group in reduction.groups] == [[0, 1, 2]]
        reduced = reduction.table(table)
        assert np.abs(np.diff(reduced.y[np.argsort(reduced.X[:, 0])])).max() < 0.05
        assert (
            not reduction.constraints(Constraints(support.space(), units))
            .units.dimensions.round(9)
            .any()
        )


def test_a_consistent_formula_goes_into_groups_and_back():
    original, X = support.formula("a*x + y*z*tanh(x/(y*z))"), support.rows()
    for seed in range(5):
        reduction = groups_by_units(support.units(z="m/s"), np.random.default_rng(seed))
        back = reduction.restore(substituted(original, reduction.columns))
        np.testing.assert_allclose(support.values(back, X), support.values(original, X))


def test_units_reduce_nothing_if_a_constant_is_missing():
    assert groups_by_units(support.units(target="kg"), np.random.default_rng(0)) is None


def test_a_group_may_not_mix_units():
    reduction = ChangeOfVariables((support.formula("x - y"),), support.formula("x"))
    with pytest.raises(ArithmeticError):
        reduction.constraints(Constraints(support.space(), support.units()))


def test_the_survey_finds_a_quotient_of_polynomials():
    _, table = law("(1 + 2*a*b)/(3 + a^2 - b/2)")
    with reproducible_numerics():
        sample = Objective(table, Loss(), WorkCounter())
        found = chain.from_iterable(
            islice(algebraic_laws(table, [0, 1], SPACE, WorkCounter(), Random(0)), 80)
        )
        assert any(fit.misfit < 1e-22 for each in found if (fit := sample.fit(each, 5)))
