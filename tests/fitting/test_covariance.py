import numpy as np
import pytest
from scipy.optimize import linprog

from skevo import FormulaTree, Quantile
from skevo.expression.compiling import assemble
from skevo.fitting.covariance import covariance_factor
from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import resolve_loss

_rng = np.random.default_rng(0)
T = _rng.uniform(0, 10, 400)
DESIGN = np.c_[T, np.ones(len(T))]
EVEN, GROWING = np.ones(len(T)), 0.2 + 0.3 * T
WEIGHTS = np.exp(_rng.normal(0, 1.5, len(T)))


def quantile_line(y, weights, q):
    limits = np.outer(weights, [q - 1, q])
    return -linprog(-y, A_eq=DESIGN.T, b_eq=[0, 0], bounds=limits).eqlin.marginals


def errors_at(line, data, loss):
    program = assemble(FormulaTree.parse("a*t + b", ["t"]).base)
    program.weights[:] = line
    return np.linalg.norm(covariance_factor(program, data, resolve_loss(loss, data.y)), axis=1)


@pytest.mark.parametrize(
    ("loss", "sizes", "weights"),
    [
        ("absolute_error", EVEN, WEIGHTS),
        ("absolute_error", WEIGHTS**-0.5, WEIGHTS),
        ("absolute_error", GROWING, GROWING**-2),
        (Quantile(0.9), EVEN, EVEN),
        (Quantile(0.9), GROWING, EVEN),
        (Quantile(0.99), EVEN, EVEN),
        (Quantile(0.99), GROWING, EVEN),
    ],
)
def test_errors_under_a_kinked_loss_are_the_spread_over_data_sets(loss, sizes, weights):
    targets = 2 * T + 1 + sizes * np.random.default_rng(1).normal(size=(100, len(T)))
    lines = [quantile_line(y, weights, getattr(loss, "q", 0.5)) for y in targets]
    errors = [
        errors_at(line, Dataset.of(T[:, None], y, weights), loss)
        for line, y in zip(lines[:40], targets, strict=False)
    ]
    np.testing.assert_allclose(np.mean(errors, axis=0), np.std(lines, axis=0), rtol=0.3)


def test_errors_under_a_poisson_loss_are_those_of_its_information():
    means = 1 + 30 * T
    y = np.random.default_rng(2).poisson(means)
    formula = FormulaTree.parse("a*t + b", ["t"]).fit(T, y, loss=lambda y, p: p - y * np.log(p))
    expected = np.sqrt(np.diag(np.linalg.inv(DESIGN.T / means @ DESIGN)))
    np.testing.assert_allclose(formula.standard_errors, expected, rtol=0.3)


@pytest.mark.parametrize("loss", ["absolute_error", "huber", Quantile(0.9)])
def test_a_fit_that_is_exact_on_most_rows_has_tiny_errors(loss):
    y = 2 * T + 1 - 50 * (np.arange(len(T)) % 20 == 0)
    assert (FormulaTree.parse("a*t + b", ["t"]).fit(T, y, loss=loss).standard_errors < 1e-4).all()


@pytest.mark.parametrize("n_rows", [3, 4, 6])
def test_a_few_rows_give_errors_of_the_noises_order(n_rows):
    y = 2 * T[:n_rows] + np.random.default_rng(3).normal(size=n_rows)
    robust, plain = (
        FormulaTree.parse("a*t + b", ["t"]).fit(T[:n_rows], y, loss=loss).standard_errors
        for loss in ("absolute_error", "squared_error")
    )
    assert (plain / 4 < robust).all() and (robust < 8 * plain).all()
