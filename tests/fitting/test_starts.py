import math

import numpy as np
import pytest

from skevo.expression.vertex import weight_values
from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import Likelihood, resolve_loss
from skevo.fitting.starts import best_start, narrowed
from skevo.utils.threads import reproducible_numerics
from tests.search.support import noise, tree

x = np.linspace(0, 10, 41)


@pytest.fixture(autouse=True)
def numerics_of_a_search():
    with reproducible_numerics():
        yield


def started(root, x, y, **options):
    return weight_values(best_start(root, Dataset.of(x[:, None], y), Likelihood(), 30, **options))


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1.0, 1.0), (1e-9, 1e6), (1e7, 1e-12)])
def test_a_narrow_peak_is_found_in_any_units(x_unit, y_unit):
    y = 3 * np.exp(-(((x - 7.1) / 0.4) ** 2))
    found = started(tree("a*exp(-((x - c)/s)**2)"), x * x_unit, y * y_unit, positive=[2])
    assert np.divide(found, [y_unit, x_unit, x_unit]) == pytest.approx([3, 7.1, 0.4])


def test_a_step_far_from_zero_is_found():
    y = 5 / (1 + np.exp(-1.5 * (x - 6)))
    assert started(tree("L/(1 + exp(-k*(x - c)))"), x + 1990, y) == pytest.approx([5, 1.5, 1996])


@pytest.mark.parametrize("omega", [0.4, 3.0, 11.0])
def test_a_wave_gets_its_slowest_alias_and_a_phase_within_half_a_turn(omega):
    found = started(tree("a*sin(k*x + p)"), x, 2 * np.sin(omega * x - 2.5), positive=[0, 1])
    assert found == pytest.approx([2, omega, -2.5])


def test_weights_that_already_fit_stay_even_if_they_are_an_alias():
    alias = 3 + math.tau / x[1]
    found = started(tree("a*sin(k*x)", 2.0, alias), x, 2 * np.sin(3 * x))
    assert found == pytest.approx([2, alias])


def test_a_positive_weight_stays_so_against_the_rows():
    assert started(tree("a*exp(-k*x)"), x, np.exp(0.2 * x), positive=[1])[1] > 0


def test_a_tied_weight_is_fitted_as_one():
    y = 0.6 * x * np.exp(-0.6 * x)
    assert started(tree("k*x*exp(-k*x)"), x, y) == pytest.approx([0.6])


def test_a_start_that_is_undefined_on_the_rows_is_replaced():
    y = 2 * np.log(14 - x)
    assert started(tree("a*log(c - x)"), x, y) == pytest.approx([2, 14])


@pytest.mark.parametrize(("text", "expected"), [("2*x", []), ("a*x + b", [1, 3])])
def test_a_tree_without_inner_weights_needs_no_draws(text, expected):
    assert started(tree(text), x, 3 + x) == pytest.approx(expected)


def test_narrowing_a_robust_loss_frees_the_fit_from_outliers():
    y = 2 * x + 1 + noise(0.01, len(x)) + 30 * (np.arange(len(x)) % 8 == 7)
    data, huber = Dataset.of(x[:, None], y), resolve_loss("huber", y)
    wide = best_start(tree("a*x + b"), data, huber, 30)
    root, loss = narrowed(wide, data, huber, 30)
    assert weight_values(root) == pytest.approx([2, 1], abs=0.02)
    assert loss.threshold < huber.threshold / 10


def test_narrowing_leaves_least_squares_alone():
    root, loss = tree("a*x + b"), Likelihood()
    assert narrowed(root, Dataset.of(x[:, None], x), loss, 30) == (root, loss)
