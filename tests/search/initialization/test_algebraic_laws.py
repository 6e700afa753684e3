from itertools import chain, islice
from random import Random

import numpy as np
import pytest

from skevo.search.initialization.algebraic_laws import algebraic_laws
from skevo.search.work import WorkCounter
from tests.search.support import default_space, formula, noise, objective, rows, values

X = rows(1.0, 3.0, n_rows=128)


def finds(rows, n_regressions, counter=None):
    laws = algebraic_laws(
        rows.working_target(), [0, 1], default_space(), counter or WorkCounter(), Random(0)
    )
    return chain.from_iterable(islice(laws, n_regressions))


@pytest.mark.parametrize(
    "truth",
    [
        "3*x**2*y - 2*y**2 + x",
        "(1 + 2*x*y)/(3 + x**2 - y/2)",
        "sqrt(1 + 2*x**2 + 3*x*y)",
        "-exp(x*y/4 - x**2/3)",
        "log(x + 1.4) + log(y**2 + 0.3)",
    ],
)
def test_a_law_that_a_transform_makes_a_polynomial_or_a_quotient_is_found(truth):
    y = values(formula(truth), X)
    assert any(np.allclose(values(each, X), y, rtol=1e-8) for each in finds(objective(X, y), 800))


def test_a_known_function_serves_as_a_variable():
    known = formula("sin(2.7*x + y)")
    y = values(formula("(1 + 3*sin(2.7*x + y))/(1 + x*y)"), X)
    target = objective(X, y).working_target()
    laws = algebraic_laws(target, [0, 1], default_space(), WorkCounter(), Random(0), [known])
    found = chain.from_iterable(islice(laws, 400))
    assert any(np.allclose(values(each, X), y, rtol=1e-8) for each in found)


def test_noise_seldom_seems_to_hold_a_law():
    assert len(list(finds(objective(X, noise(1.0, len(X))), 30))) < 10


def test_a_regression_counts_as_work():
    counter = WorkCounter()
    list(finds(objective(X, noise(1.0, len(X))), 1, counter))
    assert counter.work > 0
