from itertools import islice
from random import Random

import numpy as np
import pytest

from skevo.search.initialization.matching_pursuit import pursue
from tests.search.support import default_space, formula, noise, objective, space, values

X = np.linspace(0, 10, 120)[:, None]


def pursuits(rows, count, within=None):
    return islice(pursue(rows, [0], within or default_space(1), Random(0)), count)


@pytest.mark.parametrize(
    "truth",
    [
        "1 + 3*exp(-2*(x - 3)**2) + 2*exp(-4*(x - 7)**2)",
        "0.5 + 3/(1 + 4*(x - 2.5)**2) + 2/(1 + 9*(x - 6)**2)",
        "1 + 5*exp(-2*x) + 2*exp(-0.3*x)",
        "2*tanh(3*(x - 3)) - tanh(2*(x - 7))",
    ],
)
def test_a_sum_of_two_curves_of_one_kind_is_found_in_two_steps(truth):
    rows = objective(X, values(formula(truth), X))
    seconds = (steps[1] for steps in pursuits(rows, 25) if len(steps) > 1)
    assert any(rows.fit(each, 30, 1e-6).misfit < 1e-16 for each in seconds)


def test_each_step_adds_one_term_and_fits_better():
    rows = objective(X, np.sin(X[:, 0]) + noise(0.05, len(X)))
    steps = max(pursuits(rows, 3), key=len)
    assert len(steps) > 1
    assert [len(each.terms) for each in steps] == list(range(2, len(steps) + 2))
    assert (np.diff([rows.try_as_is(each).misfit for each in steps]) < 0).all()


def test_a_pursuit_of_noise_ends_early():
    assert np.mean([len(steps) for steps in pursuits(objective(X, noise(1.0, len(X))), 6)]) < 2


def test_curves_that_the_operators_cannot_write_are_left_out():
    within = space(["add", "mul", "div"])
    rows = objective(X, np.exp(-((X[:, 0] - 5) ** 2)))
    found = [each for steps in pursuits(rows, 10, within) for each in steps]
    assert found
    assert not [each.shape for each in found if "f" in each.shape]
