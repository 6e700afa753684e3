"""One objective: a likelihood or a skeleton changes what is fitted, and no move knows of it."""

import pickle

import numpy as np
import pytest
from sklearn.linear_model import PoissonRegressor

from skevo.expression.compiling import assemble
from skevo.fitting.dataset import Dataset
from skevo.fitting.families import Bernoulli, Gamma, Poisson
from skevo.fitting.reweighting import total_loss, with_offset
from skevo.kernels.program import Columns
from skevo.search.constraints.check import Constraints
from skevo.search.constraints.probes import Box, Probes
from skevo.search.islands.driver import IslandSearch
from skevo.search.islands.leaderboard import Leaderboard
from skevo.search.objective import FULL_STEPS, Objective
from skevo.search.work import WorkCounter
from skevo.utils.budget import Budget
from tests.search.support import (
    default_space,
    formula,
    noise,
    objective,
    problem,
    rows,
    skeleton,
    values,
)

X = rows(0.5, 3.0, n_rows=200)
x, y, z = X.T


def counts(log_mean):
    return np.random.default_rng(0).poisson(np.exp(log_mean)).astype(float)


def searched(target, n_inputs, likelihood=None, n_generations=8, **others):
    probes = Probes(X, (target.min(), target.max()), Box.around(X, X))
    constraints = Constraints(default_space(n_inputs), probes=probes)
    leaderboard = Leaderboard(problem(X, target, likelihood, constraints, **others), [], [])
    IslandSearch(leaderboard, 0).run(Budget(n_generations, None), 0.0, 1, lambda _: False)
    return leaderboard


def test_the_misfit_is_the_share_of_the_variance_that_is_left():
    target = 2 * x + noise(0.3, len(X))
    rows = objective(X, target)
    assert rows.fit(rows.constant(), 1).misfit == pytest.approx(1)
    fit = rows.fit(formula("a*x + b"), 1)
    assert fit.misfit == pytest.approx(np.var(target - values(fit.formula, X)) / np.var(target))
    assert rows.try_as_is(fit.formula).misfit == pytest.approx(fit.misfit)


@pytest.mark.parametrize("likelihood", [None, Poisson()])
def test_a_formula_that_is_undefined_on_a_row_has_no_fit(likelihood):
    rows = objective(X, counts(x), likelihood)
    assert rows.fit(formula("a*log(x - 1)"), FULL_STEPS) is None
    assert rows.try_as_is(formula("a*log(x - 1)")) is None


def test_a_linearizations_residuals_add_up_to_the_misfit():
    rows = objective(X, counts(x))
    near = rows.linearize(rows.fit(formula("a*x + b", 1.0, 0.1), FULL_STEPS))
    assert near.residuals @ near.residuals == pytest.approx(near.fit.misfit)


FAMILIES = [
    (Poisson(), counts(x)),
    (Poisson(least_dispersion=1.0), counts(x - 4)),
    (Poisson(least_dispersion=1.0, surplus=2.0), counts(x)),
    (Gamma(), np.exp(x + noise(0.3, len(X)))),
    (Bernoulli(len(X)), (x + noise(1, len(X)) > 2).astype(float)),
]


@pytest.mark.parametrize(("family", "target"), FAMILIES)
def test_under_a_link_a_linearization_has_the_misfits_slope(family, target):
    rows = objective(X, target, family)
    here, there = (rows.try_as_is(formula("a*x + b*y", a, -0.2)) for a in (0.3, 0.3 + 1e-6))
    near = rows.linearize(here)
    step = np.subtract(there.formula.weights, here.formula.weights) * near.jacobian.lengths
    slope = -2 * near.jacobian.explained @ near.jacobian.triangle @ step
    assert there.misfit - here.misfit == pytest.approx(slope, rel=1e-4)


@pytest.mark.parametrize(("family", "target"), FAMILIES)
def test_an_offset_is_as_good_as_a_term_that_is_fixed(family, target):
    data = Dataset.of(X, target)
    shifted = with_offset(with_offset(data, family, data.X[:, 1]), family, data.X[:, 1])
    results = []
    for table, text in ((data, "a*x + b + 2*y"), (shifted, "a*x + b")):
        rows = Objective(table, family, WorkCounter())
        fit = rows.fit(formula(text), FULL_STEPS, 1e-12)
        loss = total_loss(table, family, values(fit.formula, table.X))
        results.append([*fit.formula.weights, loss, rows.log_loss(fit.misfit)])
    assert results[0] == pytest.approx(results[1], rel=1e-5)


@pytest.mark.parametrize("start", [(1.3, 1.3, 1.3), (0.0, 0.0, 0.0)])
def test_a_poisson_fit_is_that_of_a_generalised_linear_model(start):
    target = counts(0.4 + 0.9 * x - 0.6 * y)
    model = PoissonRegressor(alpha=0, tol=1e-10).fit(X[:, :2], target)
    fit = objective(X, target, Poisson()).fit(formula("a*x + b*y + c", *start), FULL_STEPS, 1e-9)
    assert fit.formula.weights == pytest.approx([model.intercept_, *model.coef_], rel=1e-3)


def test_the_poisson_working_target_is_the_working_response():
    rows = objective(X, counts(x), Poisson())
    target = rows.working_target()
    mean = counts(x).mean()
    by_x = counts(x)[np.argsort(x)]
    np.testing.assert_allclose(
        target.values[np.argsort(target.X[:, 0])], np.log(mean) + by_x / mean - 1, atol=1e-6
    )
    np.testing.assert_allclose(target.weights, target.weights[0])


@pytest.mark.parametrize(
    "truth", ["0.4 + 0.9*x - 0.6*y", "2.6 + 0.37*x*y - 0.83*z", "-2.7 + 1.3*x"]
)
def test_a_search_under_the_poisson_likelihood_finds_a_log_linear_law(truth):
    log_mean = values(formula(truth), X)
    champion = searched(counts(log_mean), 3, Poisson()).champion
    errors = (values(champion.formula, X) - log_mean) ** 2 * np.exp(log_mean)
    assert errors.sum() < 20  # Chi-square, with a degree of freedom for each weight.
    assert champion.complexity <= formula("a + b*x*y + c*z").complexity


def test_the_columns_of_a_template_are_its_holes_arguments():
    rows = objective(X, x, skeleton=skeleton("x*max(y/z, z) + c"))
    np.testing.assert_allclose(np.sort(rows.X, axis=0), np.sort(np.c_[y / z, z], axis=0))
    np.testing.assert_allclose(rows.evaluate(formula("x*y")), rows.X.prod(axis=1))


def test_a_fit_sets_the_weights_of_both_the_hole_and_the_skeleton():
    rows = objective(X, x * 2.5 * np.exp(-0.7 * y) + 4, skeleton=skeleton("x*abs(y) + c"))
    fit = rows.fit(formula("a*exp(-b*x)"), FULL_STEPS, 1e-9)
    assert fit.formula.weights == pytest.approx([2.5, -0.7])
    assert fit.compiled.program.weights == pytest.approx([2.5, -0.7, 4])
    assert len(fit.roles) == 2


def test_a_fit_gives_the_whole_tree_with_the_skeletons_weights():
    target = 3 * np.exp(-0.4 * x) * y**2 + 4
    rows = objective(X, target, skeleton=skeleton("exp(-k*x)*abs(y) + c"))
    whole = rows.whole_tree(rows.fit(formula("a*x**2"), FULL_STEPS, 1e-9))
    np.testing.assert_allclose(assemble(whole).evaluate(Columns.of(X)), target)


def test_the_working_target_of_a_template_is_what_the_hole_should_give():
    target = objective(X, x * np.sin(y), skeleton=skeleton("x*abs(y)")).working_target()
    np.testing.assert_allclose(target.values, np.sin(target.X[:, 0]))
    np.testing.assert_allclose(
        np.sort(target.weights) / target.weights.max(), np.sort(x / x.max()) ** 2
    )


def test_a_hole_that_stands_twice_has_one_set_of_weights():
    target = 2.5 * (np.exp(-0.7 * x) - np.exp(-0.7 * y))
    rows = objective(X, target, skeleton=skeleton("abs(x) - abs(y)"))
    fit = rows.fit(formula("a*exp(-b*x)"), FULL_STEPS, 1e-9)
    assert fit.misfit < 1e-20
    assert fit.compiled.program.weights == pytest.approx([2.5, -0.7])


@pytest.mark.parametrize(
    ("template", "target", "hole"),
    [
        ("x*abs(y) + c", x * 2.5 * np.exp(-0.7 * y) + 4, "2.5*exp(-0.7*x)"),
        ("x*abs(y) + c", x * y / (1.7 + y) - 3, "x/(1.7 + x)"),
        ("x + max(y, z)", x + 1.7 * y**2 / z, "1.7*x**2/y"),
        ("log(abs(y) - x)", np.log(4.3 + 1.7 * y**2 - x), "4.3 + 1.7*x**2"),
        ("x/(abs(y) - 1)", x / (1.7 * y**2 + 1.3), "2.3 + 1.7*x**2"),
        ("abs(x) - abs(y)", 2.5 * (np.exp(-0.7 * x) - np.exp(-0.7 * y)), "2.5*exp(-0.7*x)"),
    ],
    ids=[
        "decay",
        "saturation",
        "two arguments",
        "undefined at 1",
        "pole at 1",
        "twice",
    ],
)
def test_a_search_with_a_template_finds_the_holes_formula(template, target, hole):
    n_inputs = 2 if "max" in template else 1
    champion = searched(target, n_inputs, n_generations=30, skeleton=skeleton(template)).champion
    assert champion.is_exact
    np.testing.assert_allclose(values(champion.formula, X), values(formula(hole), X), rtol=1e-7)


def test_a_template_is_found_under_noise_that_the_search_chooses():
    target = (x * 2.5 * y**2 + 4) * (1 + noise(0.03, len(X)))
    leaderboard = searched(target, 1, skeleton=skeleton("x*abs(y) + c"), chooses_noise=True)
    assert leaderboard.problem.noise.kind == "growing"
    np.testing.assert_allclose(values(leaderboard.champion.formula, X), 2.5 * x**2, rtol=0.03)


def test_a_template_may_stand_inside_a_link():
    target = counts(np.log(x) + 1.6 * y)
    champion = searched(target, 1, Poisson(), skeleton=skeleton("log(x) + abs(y)")).champion
    np.testing.assert_allclose(values(champion.formula, X), 1.6 * x, atol=0.1)


def test_a_skeleton_that_no_constant_makes_defined_is_refused():
    with pytest.raises(ValueError, match="skeleton is undefined"):
        objective(X, x, skeleton=skeleton("log(x - 1)*abs(y)")).working_target()


def test_a_problem_with_a_template_can_travel_to_a_worker():
    original = problem(X, x * y**2 + 4, skeleton=skeleton("x*abs(y) + c"))
    scores = [
        each.scorer().score(formula("a*x")).score
        for each in (original, pickle.loads(pickle.dumps(original)))
    ]
    assert scores[0] == scores[1]
