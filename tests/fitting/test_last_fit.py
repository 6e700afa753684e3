import numpy as np
import pytest

from skevo import FormulaTree, Quantile
from skevo.expression.compiling import assemble
from skevo.expression.vertex import with_values
from skevo.fitting.dataset import Dataset
from skevo.fitting.last_fit import last_fit
from skevo.fitting.likelihoods import resolve_loss
from skevo.kernels.program import Columns
from tests.reference import evaluate, random_formulas, random_rows

UNIT = np.linspace(1, 3, 60)
BADLY_SCALED = [
    ("a*t^2", [6.6e-30], UNIT),
    ("a*t^2", [6e30], UNIT),
    ("a*t + b", [130000, 0.002], UNIT),
    ("a*t + b", [2, -3.4e9], 1.7e9 + np.arange(60.0)),
    ("a*exp(-b*t)", [3e-20, 1.5e12], 1e-12 * UNIT),
    ("a*exp(-b/t)", [1e13, 9000], 200 * UNIT),
    ("a*t/(b + t)", [4e-9, 2e9], 1e9 * UNIT),
    ("a*t^b", [3e-19, 1.5], 1e11 * UNIT),
]


def program_and_target(text, weights, t):
    program = assemble(with_values(FormulaTree.parse(text, ["t"]).base, weights))
    return program, program.evaluate(Columns.of(t[:, None]))


@pytest.mark.parametrize(("text", "truth", "t"), BADLY_SCALED)
def test_the_last_fit_polishes_weights_of_any_size(text, truth, t):
    program, y = program_and_target(text, truth, t)
    program.weights[:] *= 1 + 1e-3 * np.arange(1, len(truth) + 1)
    last_fit(program, Dataset.of(t[:, None], y), resolve_loss("squared_error", y), 100)
    np.testing.assert_allclose(program.weights, truth, rtol=1e-6)


@pytest.mark.parametrize(("text", "truth", "t"), BADLY_SCALED)
def test_a_parsed_formula_finds_weights_of_any_size(text, truth, t):
    _, y = program_and_target(text, truth, t)
    np.testing.assert_allclose(FormulaTree.parse(text, ["t"]).fit(t, y).weights, truth, rtol=1e-6)


@pytest.mark.parametrize("name", ["squared_error", "huber", Quantile(0.2)])
def test_the_loss_never_rises(name):
    X, n_improved = random_rows(), 0
    table = Dataset.of(X, X[:, 0] * X[:, 1])
    loss = resolve_loss(name, table.y)
    for formula in random_formulas(50, seed=9):
        if np.isfinite(evaluate(formula.base, X)).all():
            program = assemble(formula.base)
            before = table.mean(loss.per_row(table.y, program.evaluate(table.columns)))
            with np.errstate(all="ignore"):
                last_fit(program, table, loss, 8)
            after = table.mean(loss.per_row(table.y, program.evaluate(table.columns)))
            assert after <= before, formula
            n_improved += after < before
    assert n_improved > 10


def test_of_equally_exact_fits_the_given_start_wins():
    formula = FormulaTree.parse("a*sin(b*t)", ["t"]).fit(UNIT, 1.2 * np.sin(1.1 * UNIT))
    np.testing.assert_allclose(formula.weights, [1.2, 1.1])


def test_a_formula_that_no_weights_define_is_refused():
    with pytest.raises(ValueError, match="No weights were found"):
        FormulaTree.parse("a*log(-t)", ["t"]).fit(UNIT, UNIT)


def test_slopes_that_overflow_end_the_fit_without_harm():
    t = np.linspace(0.9999, 1, 1000)  # Each block of rows stays finite; their sum does not.
    program, before = program_and_target("a*exp(b*t)", [1e-300, 706.5], t)
    y = before * np.exp(2 * (t - t.mean()))
    with np.errstate(all="ignore"):
        last_fit(program, Dataset.of(t[:, None], y), resolve_loss("squared_error", y), 100)
    after = program.evaluate(Columns.of(t[:, None]))
    assert np.sum((after - y) ** 2) <= np.sum((before - y) ** 2)
