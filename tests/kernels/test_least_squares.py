import numpy as np
import pytest
from scipy.optimize import least_squares

from skevo import FormulaTree
from skevo.expression.compiling import Compiled, assemble
from skevo.expression.conversion import to_normal_form
from skevo.kernels.least_squares import FIRST_DAMPING
from skevo.kernels.program import Columns
from tests.reference import NAMES, evaluate, random_normal_forms, random_rows

X = random_rows(60)
COLUMNS, ONES = Columns.of(X), np.ones(len(X))
x, y, z = X.T


def projected(text):
    return Compiled(to_normal_form(FormulaTree.parse(text, NAMES).base)).program


def test_linear_weights_are_solved_in_one_pass():
    rng = np.random.default_rng(0)
    target, scale = rng.normal(size=len(X)), rng.uniform(0.5, 2, len(X))
    design = np.c_[x, np.sin(y), ONES]
    solution, (expected,), *_ = np.linalg.lstsq(design * scale[:, None], (target - z) * scale)
    program = projected("a*x + b*sin(y) + c + z")

    misfit, n_passes = program.fit(COLUMNS, target, scale, 10, 1e-9)

    assert (misfit, n_passes) == (pytest.approx(expected), 1)
    np.testing.assert_allclose(program.evaluate(COLUMNS), design @ solution + z)


def test_one_step_is_the_damped_gauss_newton_step():
    target = 1.1 * np.sin(0.9 * x)
    jacobian = np.c_[np.sin(x), x * np.cos(x)]
    normal = jacobian.T @ jacobian
    damped = normal + FIRST_DAMPING * np.diag(np.diag(normal))
    step = np.linalg.solve(damped, jacobian.T @ (target - np.sin(x)))
    program = assemble(FormulaTree.parse("a*sin(b*x)", NAMES).base)

    program.fit(COLUMNS, target, ONES, 1, 0.0)

    np.testing.assert_allclose(program.weights, 1 + step, rtol=1e-10)


def test_random_formulas_return_to_their_weights_and_report_their_misfit():
    rng, recovered = np.random.default_rng(0), []
    for formula, normal_form in random_normal_forms(300, seed=3):
        target, program = evaluate(formula.base, X), Compiled(normal_form).program
        program.weights[:] *= 1 + 0.02 * rng.normal(size=len(program.weights))
        before = np.sum((target - program.evaluate(COLUMNS)) ** 2)
        if 1e-12 < before < 1e6:
            misfit, _ = program.fit(COLUMNS, target, ONES, 50, 1e-12)
            after = np.sum((target - program.evaluate(COLUMNS)) ** 2)
            assert misfit == pytest.approx(after, abs=1e-9 * before), formula
            assert misfit <= before * (1 + 1e-9), formula
            recovered.append(misfit < 1e-10 * before)
    assert len(recovered) > 80
    assert np.mean(recovered) > 0.93


def test_a_noisy_fit_ends_at_scipys_minimum():
    target = 3 * np.exp(0.7 * x) - 2 + np.random.default_rng(0).normal(0, 0.1, len(X))
    reference = least_squares(lambda w: w[0] * np.exp(w[1] * x) + w[2] - target, np.ones(3))
    misfit, _ = projected("a*exp(b*x) + c").fit(COLUMNS, target, ONES, 50, 1e-12)
    assert misfit == pytest.approx(2 * reference.cost)


def test_an_undefined_program_has_infinite_misfit_and_keeps_its_weights():
    program = projected("a*log(x - 5*b)")
    before = program.weights.copy()
    assert program.fit(COLUMNS, y, ONES, 10, 1e-9)[0] == np.inf
    np.testing.assert_array_equal(program.weights, before)
