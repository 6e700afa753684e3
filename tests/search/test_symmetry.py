"""Reductions and the survey, which find laws that no chain of small steps leads to."""

from itertools import chain, islice
from random import Random

import numpy as np
import pytest

from skevo import FormulaTree
from skevo.fitting.loss import Loss
from skevo.fitting.table import Table
from skevo.formula.conversion import to_normal_form
from skevo.formula.editing import inputs_of
from skevo.running.threads import reproducible_numerics
from skevo.search.sample import Meter, Sample
from skevo.search.space import DEFAULT_OPERATORS, Space, resolve_constants, resolve_operators
from skevo.search.survey import survey
from skevo.search.symmetry import find_reduction

X = np.random.default_rng(0).uniform(1, 3, (128, 4))
SPACE = Space(4, resolve_operators(DEFAULT_OPERATORS, None, "", ""), resolve_constants(None), 80)


def law(text):
    formula = FormulaTree.parse(text, ["a", "b", "c", "d"])
    return to_normal_form(formula.base), Table.of(X, formula.predict(X))


def reductions(text):
    formula, table = law(text)
    found = [find_reduction(formula, table, SPACE, 0.04, Random(seed)) for seed in range(8)]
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


def test_the_survey_finds_a_quotient_of_polynomials():
    _, table = law("(1 + 2*a*b)/(3 + a^2 - b/2)")
    with reproducible_numerics():
        sample = Sample(table, Loss(), Meter())
        found = chain.from_iterable(islice(survey(table, [0, 1], SPACE, Meter(), Random(0)), 80))
        assert any(fit.misfit < 1e-22 for each in found if (fit := sample.fit(each, 5)))
