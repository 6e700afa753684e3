import numpy as np
import pytest

from skevo import FormulaTree
from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.noise import Noise
from skevo.model.digits import with_digits
from tests.reference import weighted

X = np.linspace(1, 5, 30)


def printed(text, weights, x, deviation, outlier=0.0):
    formula = weighted(text, weights, ("x",))
    y = formula.predict(x) + np.random.default_rng(0).normal(0, deviation, len(x))
    y[0] += outlier
    data = Dataset.of(x[:, None], y)
    return str(FormulaTree(with_digits(formula._record, data, Noise(Likelihood()))))


@pytest.mark.parametrize(
    ("deviation", "text"),
    [(1, "1.235*x + 0.123"), (0.01, "1.2346*x + 0.12346"), (0, "1.234568*x + 0.123457")],
)
def test_less_noise_takes_more_digits(deviation, text):
    assert printed("a*x + b", [1.23456789123, 0.123456789], X, deviation) == text


def test_an_outlier_costs_no_digits():
    assert printed("a*x", [1.23456789], X, 0.01, outlier=1e6) == "1.2346*x"


def test_an_exact_fit_does_not_show_the_rounding_of_floats():
    assert printed("a*x + b", [130000.00000000003, 0.00200000001], X, 0) == "130000*x + 0.002"
    assert printed("a", [3.7000000000000006], X, 0) == "3.7"


def test_only_the_weights_that_need_many_digits_have_them():
    text = printed("a*(x - b)", [2.5123456, 1700000000.123456], 1.7e9 + X, 1)
    assert text == "2.51*(x - 1700000000.12)"


@pytest.mark.parametrize("n_rows", [30, 50_000])
def test_rounding_leaves_no_row_undefined(n_rows):
    x = np.r_[1.23567, np.linspace(2, 5, n_rows)]
    assert printed("sqrt(x - a)", [1.2356699], x, 10) == "sqrt(x - 1.23567)"
