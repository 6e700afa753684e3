import math

import numpy as np
import pytest
from scipy.special import logsumexp

from skevo.fitting.evidence import Residuals, log_evidence
from skevo.kernels.program import factorize
from skevo.search.objective import FULL_STEPS
from tests.search.support import formula, noise, objective

N = 30
x = np.linspace(1, 4, N)
LINE = 2.37 * x + 1.61


def evidence(text, x, y, *start, **row_weights):
    rows = objective(x[:, None], y, **row_weights)
    near = rows.linearize(rows.fit(formula(text, *start), FULL_STEPS, 1e-12))
    return rows.log_evidence(near, rows.dispersion(near))


def odds(x, y, **row_weights):
    """Of a line against a parabola."""
    return evidence("a*x + b", x, y, **row_weights) - evidence(
        "a*x**2 + b*x + c", x, y, **row_weights
    )


def integral(design, y, deviations):
    """The logarithm of likelihood times prior, summed over a grid of weights, for each noise."""
    best = np.linalg.lstsq(design, y)[0]
    ranges = np.hypot(
        best, math.sqrt(N / 2) * (design @ best).std() / np.linalg.norm(design, axis=0)
    )
    axes, steps = np.linalg.cholesky(np.linalg.inv(design.T @ design)), np.linspace(-7, 7, 29)
    grid = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    for deviation in deviations:
        weights = best + deviation * grid @ axes.T
        squares = ((y - weights @ design.T) ** 2).sum(axis=1)
        likelihood = -N * math.log(deviation) - squares / (2 * deviation**2)
        prior = -(((weights - best) / ranges) ** 2 / 2 + np.log(ranges * math.tau**0.5)).sum(axis=1)
        cell = np.linalg.det(axes) * (deviation * (steps[1] - steps[0])) ** 2
        yield logsumexp(likelihood + prior) + math.log(cell)


@pytest.mark.parametrize("deviation", [0.003, 0.1])
def test_with_known_noise_it_is_the_integral_over_a_lines_weights(deviation):
    y = LINE + noise(deviation, N)
    (expected,) = integral(np.c_[x, np.ones(N)], y, [deviation])
    found = evidence("a*x + b", x, y, sigma=np.full(N, deviation))
    assert found == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("deviation", [0.003, 0.1])
def test_with_unknown_noise_it_is_the_integral_over_that_too(deviation):
    y, logs = LINE + noise(deviation, N), np.linspace(-2, 2, 81)
    given = integral(np.c_[x, np.ones(N)], y, deviation * np.exp(logs))
    expected = logsumexp([*given]) + math.log(logs[1] - logs[0])
    assert evidence("a*x + b", x, y) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e7, 1.0), (1.0, 1e-30), (1e-5, 1e20)])
def test_units_change_only_the_density_of_y(x_unit, y_unit):
    y = 5 * np.exp(-0.8 * x) + noise(0.02, N)
    rescaled = evidence("a*exp(-k*x)", x * x_unit, y * y_unit, y_unit, 1 / x_unit)
    assert rescaled + N * math.log(y_unit) == pytest.approx(evidence("a*exp(-k*x)", x, y))


def test_an_alias_fits_as_well_and_costs_more():
    y, turn = 2 * np.sin(3 * x) + noise(0.05, N), math.tau / (x[1] - x[0])
    slow, fast, faster = (
        evidence("a*sin(k*(x - 1) + p)", x, y, 2.0, 3 + n * turn, 3.0) for n in (0, 1, 10)
    )
    assert slow - fast == pytest.approx(math.log(turn / 3), abs=0.3)
    assert fast > faster


def test_a_needless_weight_costs_more_the_more_precise_the_rows():
    assert 0 < odds(x, LINE + noise(0.3, N)) < odds(x, LINE + noise(0.003, N))


def test_a_weight_that_is_needed_earns_its_place():
    assert odds(x, LINE + 0.3 * x**2 + noise(0.05, N)) < -10


def test_a_weight_that_the_rows_cannot_determine_is_not_free():
    y = LINE + noise(0.1, N)
    assert -math.inf < evidence("a*x + b + c*abs(x)", x, y) < evidence("a*x + b", x, y)


def test_as_many_weights_as_rows_give_a_finite_evidence():
    assert math.isfinite(evidence("a*x + b", x[:2], LINE[:2]))


def test_a_jacobian_that_overflows_gives_no_evidence():
    jacobian = factorize(np.array([[1.0, math.inf, 1.0]]), np.ones(3))
    with np.errstate(all="ignore"):
        assert log_evidence(Residuals(0.1, 0.0, 3, 3), jacobian, np.ones(1)) == -math.inf


def test_copies_and_the_scale_of_weights_add_no_evidence():
    y = LINE + noise(0.1, N)
    once = evidence("a*x + b", x, y)
    assert evidence("a*x + b", np.tile(x, 5), np.tile(y, 5)) == pytest.approx(once)
    assert evidence("a*x + b", x, y, sample_weight=np.full(N, 1e3)) == pytest.approx(once)


def test_replicates_each_count():
    def odds_with(n_replicates):
        at = np.repeat(x[::3], n_replicates)
        return odds(at, at + 0.1 * at**2 + noise(0.2, len(at)))

    assert odds_with(40) < odds_with(2) - 5


def test_the_counts_of_a_frequency_table_are_as_good_as_its_rows():
    at = np.repeat(x[::3], 30)
    y = np.round(2 * at + noise(0.7, len(at)))
    assert odds(at, y) == pytest.approx(odds(at, y + noise(1e-9, len(at), seed=2)), abs=1e-3)


def test_scatter_that_the_replicates_do_not_explain_buys_no_extra_weights():
    at, quartic = np.repeat(x[::3], 20), "a*x**4 + b*x**3 + c*x**2 + d*x + g"

    def mean_odds(seen_at):
        offsets = (np.repeat(noise(0.3, 10, seed), 20) for seed in range(6))
        tables = [(seen_at, 2.37 * at + each + noise(0.01, len(at))) for each in offsets]
        return np.mean([evidence("a*x + b", *each) - evidence(quartic, *each) for each in tables])

    jittered = at + noise(1e-9, len(at), seed=9)  # The same rows, no longer seen as replicates.
    assert mean_odds(jittered) < 0 < mean_odds(at)


def test_known_errors_ask_for_a_closer_fit_the_smaller_they_are():
    y = LINE + 0.05 * x**2 + noise(0.01, N)
    assert odds(x, y, sigma=np.full(N, 0.01)) < 0 < odds(x, y, sigma=np.full(N, 0.5))
