import numpy as np
import pytest

from skevo import FormulaTree
from skevo.estimators.features import RIDGE, ForwardSelection, _Ridge, monomials, parts_of
from skevo.fitting.dataset import Dataset
from skevo.model.columns.gaps import Fill
from tests.estimators.regressor.support import noise, uniform

NAMES = ("x", "y", "z")


def parsed(*texts):
    return [FormulaTree.parse(text, NAMES) for text in texts]


def chosen(texts, X, target, count, max_complexity=30):
    rows = Dataset.of(X, target)
    selection = ForwardSelection(rows, rows.X, rows.y[:, None], max_complexity)
    with np.errstate(all="ignore"):
        selection.add(parsed(*texts))
    return [str(each) for each in selection.choose(count)]


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("2*x*y - 3*sin(x/z) + 4*z + 5", {"x*y", "sin(x/z)", "x/z", "2*x*y - 3*sin(x/z)"}),
        ("1 - 7/(x + y)", {"1/(x + y)", "x + y"}),
        ("3 - x*y + exp(z)", {"exp(z) - x*y"}),
        ("3 - x*y - exp(z)", {"x*y + exp(z)"}),
    ],
)
def test_a_formula_is_cut_into_parts_without_their_outer_numbers(text, parts):
    assert parts <= {str(each) for each in parts_of(*parsed(text))}


def test_a_part_keeps_its_own_weights_and_can_be_saved():
    X = uniform(n_columns=3)
    formula = parsed("a*x + b*exp(c*y)")[0].fit(X, 2 * X[:, 0] + 3 * np.exp(-0.7 * X[:, 1]))
    part = next(each for each in parts_of(formula) if each.to_strw() == "exp(w[0]*y)")
    np.testing.assert_allclose(part.predict(X), np.exp(-0.7 * X[:, 1]))
    assert FormulaTree.from_json(part.to_json()) == part


def test_monomials_start_with_the_columns():
    fills = dict.fromkeys([0, 2], Fill(0.0, 0, 0.0, 0.0))
    assert [str(each) for each in monomials(fills, NAMES, {}, 2)] == ["x", "z", "x**2", "x*z"]


def test_the_errors_are_those_of_leaving_each_row_out():
    design, candidates, targets = np.split(np.random.default_rng(0).normal(size=(12, 8)), [2, 6], 1)
    ridge = _Ridge(design, candidates, targets)
    ridge.take(0)

    def error(candidate, row):
        inputs = np.c_[design, candidates[:, 0], candidate]
        others, known = np.delete(inputs, row, 0), np.delete(targets, row, 0)
        slopes = np.linalg.solve(others.T @ others + RIDGE * np.eye(4), others.T @ known)
        return np.sum((targets[row] - inputs[row] @ slopes) ** 2)

    expected = [sum(error(each, row) for row in range(12)) for each in candidates.T[1:]]
    np.testing.assert_allclose(ridge.errors()[1:], expected)


def test_useful_parts_come_first_and_near_copies_last():
    X = uniform(n_columns=3)
    target = X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + noise(100, 0.1)
    texts = ["(x*y)**1.1", "cos(7*x)", "sin(3*z)", "x*y"]
    assert chosen(texts, X, target, 4) == texts[::-1]


def test_copies_constants_and_undefined_or_long_parts_are_never_chosen():
    X = uniform(n_columns=3)
    texts = ["1 - 2*x*y", "x*y", "x/x", "log(x - 3)", "x*y*z*sin(x*y*z)"]
    assert chosen(texts, X, X.prod(axis=1), 5, max_complexity=8) == ["x*y"]


def test_an_extreme_part_gets_a_power_of_ten():
    X = 1e6 * uniform(n_columns=3)
    found = chosen(["x*y", "1/z", "y"], X, noise(100, 1), 3)
    assert set(found) == {"1e-12*x*y", "10000000/z", "y"}
