import numpy as np
import pytest

from skevo.expression.editing import inputs_of
from skevo.fitting.families import Poisson
from skevo.search.initialization.linear_models import linear_models, power_laws, sparse_linear
from skevo.search.objective import FULL_STEPS, WorkingTarget
from skevo.search.work import WorkCounter
from tests.search.support import default_space, formula, objective, rows, values

X = rows()


def target(X, y, weights=None):
    return WorkingTarget(X, y, np.ones(len(y)) if weights is None else weights)


def columns_taken(target, most_terms=3):
    return [sorted(inputs_of(each)) for each in sparse_linear(target, most_terms, WorkCounter())]


@pytest.mark.parametrize("truth", ["7", "2*x - 3*z + 1", "-3*x**1.7*z**-0.4", "x*y**2/z"])
def test_a_constant_a_plane_or_a_product_of_powers_is_among_them(truth):
    rows = objective(X, values(formula(truth), X))
    fits = [rows.fit(each, 0) for each in linear_models(rows, [0, 1, 2], default_space())]
    assert min(fit.misfit for fit in fits if fit) < 1e-20


def test_columns_enter_in_the_order_of_their_effect_whatever_their_units():
    y, rescaled = X @ [0.1, 10, 1], X * [1e9, 1e-9, 1]
    assert columns_taken(target(rescaled, y)) == [[1], [1, 2], [0, 1, 2]]
    assert columns_taken(target(rescaled, y), most_terms=1) == [[1]]


def test_a_constant_column_never_enters():
    flat = np.c_[np.full(len(X), 0.1), X[:, 1:]]
    assert all(0 not in columns for columns in columns_taken(target(flat, X.prod(axis=1))))


def test_light_rows_have_little_say():
    is_heavy = np.arange(len(X)) < 30
    y = np.where(is_heavy, X[:, 0], 5 * X[:, 1])
    assert columns_taken(target(X, y, np.where(is_heavy, 1, 1e-9)))[0] == [0]


def test_a_column_of_both_signs_gets_a_whole_exponent():
    signed = X - [1.5, 0, 0]
    y = signed[:, 0] ** 3 * signed[:, 1] ** 0.6
    first = next(power_laws(target(signed, y), [0, 1]))
    assert first.shape == formula("a*x**3*y**b").shape
    np.testing.assert_allclose(values(first, signed), y)


def test_no_power_law_is_drawn_from_zeros():
    assert not list(power_laws(target(X, np.zeros(len(X))), [0, 1, 2]))


def test_under_a_link_one_step_brings_them_near_their_best_weights():
    counts = np.random.default_rng(0).poisson(np.exp(2 + 0.8 * X[:, 0])).astype(float)
    rows = objective(X, counts, Poisson())
    models = linear_models(rows, [0, 1, 2], default_space())
    line = next(each for each in models if each.shape == formula("a*x + b").shape)
    rough, best = (rows.fit(line, n_steps).formula.weights for n_steps in (1, FULL_STEPS))
    assert rough == pytest.approx(best, rel=0.01)
