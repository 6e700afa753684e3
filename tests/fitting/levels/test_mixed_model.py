"""On a linear model, the fit has a closed form: generalised least squares."""

import numpy as np
import pytest

from skevo.expression.io.parsing import parse
from skevo.expression.vertex import weight_values
from skevo.fitting.dataset import Dataset
from skevo.fitting.levels.effects import no_effects, pairs_in
from skevo.fitting.levels.mixed_model import fit_mixed
from skevo.fitting.levels.screening import ranked_pairs
from skevo.fitting.likelihoods import Likelihood

COUNTS = {1: 9, 2: 4}
LINE = parse("a*x + b", ["x", "g", "h"], ())[0]


def table(seed=0, n=150):
    rng = np.random.default_rng(seed)
    x, g, h = rng.uniform(-2, 2, n), rng.integers(9, size=n), rng.integers(4, size=n)
    y = (2 + rng.normal(0, 0.5, 9)[g]) * x + rng.normal(0, 1, 4)[h] + rng.normal(0, 0.3, n)
    return Dataset.of(np.c_[x, g, h].astype(float), y)


def fitted(data, varying):
    return fit_mixed(LINE, no_effects(varying, COUNTS), data, Likelihood(), 200, 1e-12)


@pytest.mark.parametrize("varying", [[(0, 1)], [(0, 1), (1, 2)], [(0, 1), (1, 1), (1, 2)]])
def test_it_equals_the_dense_solution_for_its_own_spreads(varying):
    data = table()
    fit, fixed = fitted(data, varying), np.c_[data.X[:, 0], np.ones(len(data))]
    spreads = np.concatenate([np.repeat(e.spreads, COUNTS[e.column]) for e in fit.effects])
    random = np.hstack(
        [
            fixed[:, [weight]] * (data.X[:, [column]] == np.arange(COUNTS[column]))
            for weight, column in pairs_in(fit.effects)
        ]
    )
    deviations = np.concatenate([each.deviations[:-1].T.ravel() for each in fit.effects])
    residuals = data.y - fixed @ weight_values(fit.tree) - random @ deviations
    variance = residuals @ residuals / (len(data) - 2 - sum(e.freedom for e in fit.effects))
    marginal = variance * np.eye(len(data)) + random * spreads**2 @ random.T
    covariance = np.linalg.inv(fixed.T @ np.linalg.solve(marginal, fixed))
    weights = covariance @ fixed.T @ np.linalg.solve(marginal, data.y)

    assert weight_values(fit.tree) == pytest.approx(weights, rel=1e-4)
    best = spreads**2 * (random.T @ np.linalg.solve(marginal, data.y - fixed @ weights))
    assert deviations == pytest.approx(best, abs=1e-4)
    assert fit.covariance_factor @ fit.covariance_factor.T == pytest.approx(covariance, abs=1e-5)
    assert fit.occam == pytest.approx(np.linalg.slogdet(marginal / variance)[1] / 2, rel=1e-4)


def test_the_spreads_are_those_of_the_levels():
    fits = [fitted(table(seed), [(0, 1), (1, 2)]) for seed in range(20)]
    spreads = np.array([[each.spreads[0] for each in fit.effects] for fit in fits])
    assert np.sqrt(np.mean(spreads**2, axis=0)) == pytest.approx([0.5, 1], rel=0.2)


def test_a_tree_that_is_undefined_has_no_fit():
    tree = parse("a*log(x)", ["x", "g", "h"], ())[0]
    assert fit_mixed(tree, no_effects([(0, 1)], COUNTS), table(), Likelihood(), 5, 0.1) is None


def test_screening_puts_the_missing_pair_first():
    data = table()
    fit = fitted(data, [(0, 1)])
    (nats, pair), *others = ranked_pairs(
        [(1, 1), (0, 2), (1, 2)], fit.tree, fit.effects, data, Likelihood()
    )
    assert pair == (1, 2)
    assert nats > 10 * max(others)[0]
