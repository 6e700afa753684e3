from itertools import chain
from random import Random

import numpy as np
import pytest

from skevo.search.initialization.enumeration import enumerated_laws
from skevo.search.work import WorkCounter
from tests.search.support import default_space, formula, noise, objective, rows, space, values

X, FAR = rows(0.2, 1.5, n_rows=20), rows(2.0, 3.0)


def finds(y, inputs=(0,), within=None, X=X):
    target, counter = objective(X, y).working_target(), WorkCounter()
    laws = enumerated_laws(target, inputs, within or default_space(), counter, Random(0))
    return list(chain.from_iterable(laws))


@pytest.mark.parametrize(
    ("truth", "inputs"),
    [
        ("0.3 + 1.7*cos(x**2)*tanh(x)", [0]),
        ("2.1*sqrt(1 + exp(x)) - 0.4*sin(1/x)", [0]),
        ("1/(0.7*exp(sin(x)) + 3.1*log(x + 1))", [0]),
        ("1.3*sin(x*y) + 0.6*exp(-y)", [0, 1]),
    ],
)
def test_a_law_of_two_short_parts_is_found_on_twenty_rows(truth, inputs):
    found = finds(values(formula(truth), X), inputs)
    assert any(np.allclose(values(each, FAR), values(formula(truth), FAR)) for each in found)


def test_noise_and_constants_hold_no_law():
    assert not finds(noise(1.0, len(X)))
    assert not finds(np.ones(len(X)))
    assert not finds(noise(1.0, len(X)), X=np.zeros(X.shape))


@pytest.mark.parametrize("operators", [["add", "mul"], ["div"], ["sin"]])
def test_no_function_comes_in_that_the_space_lacks(operators):
    found = finds(values(formula("exp(x)"), X), within=space(operators))
    assert not [each for each in found if "fexp" in each.shape]
