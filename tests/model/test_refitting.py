import math

import numpy as np
import pytest
from scipy.optimize import lsq_linear
from sklearn.exceptions import ConvergenceWarning

from skevo import FormulaTree, SymbolicRegressor
from skevo.expression.vertex import with_values
from skevo.fitting.dataset import Dataset
from skevo.model.record import Record
from skevo.model.refitting import refitted

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

T = np.linspace(0, 10, 41)
YEARS = np.arange(1990.0, 2021)
RANDOM = np.random.default_rng(0).uniform(0, 6, 1500)
PEAK = "{0}*exp(-((t - c{0})/s{0})**2)"


def curve(text, weights, t):
    base = with_values(FormulaTree.parse(text, ["t"]).base, weights)
    return FormulaTree(Record(base, ("t",))).predict(t)


def noisy(clean, share=0.05):
    return clean + np.random.default_rng(1).normal(0, share * np.ptp(clean), len(clean))


def fit(text, t, y, loss="squared_error", n_steps=200, **options):
    record = FormulaTree.parse(text, ["t"])._record
    return FormulaTree(refitted(record, Dataset.of(t[:, None], y), loss, n_steps, **options))


@pytest.mark.parametrize(
    ("text", "truth", "t"),
    [
        ("a*exp(b*t)", [1e-60, 0.07], YEARS),
        ("a*exp(b*t)", [1e-250, 0.29], np.linspace(1990, 2020, 40_000)),
        ("L/(1 + exp(-k*(t - t0)))", [70, 0.3, 2004], YEARS),
        ("L/(1 + b*exp(-k*t))", [70, 1e174, 0.2], YEARS),
        ("a*exp(-(t - c)**2/(2*s**2))", [5, 656.3, 0.2], np.linspace(650, 660, 200)),
        ("a*exp(-((t - c)/s)**2) + d", [5, 656.3, 0.005, 1], np.linspace(650, 660, 6000)),
        ("a*sin(b*t + c) + d", [2, math.tau * 41.5, 1, 0.2], np.arange(6000) / 1000),
        ("a*sin(2*pi*t/P + c)", [2, 0.0031, 1], RANDOM),
        ("a*sin(b*t + c) + d*sin(f*t + g)", [2, 310, 1, 1, 77, 2], RANDOM),
        ("a*cos(b*t)**2", [2, 190], RANDOM),
        (" + ".join(map(PEAK.format, "abc")), [3, 1, 0.1, 2, 3, 0.2, 4, 5, 0.05], RANDOM[:300]),
    ],
)
def test_a_fit_without_a_start_is_as_good_as_one_from_the_truth(text, truth, t):
    clean = curve(text, truth, t)
    y = noisy(clean)
    names = FormulaTree.parse(text, ["t"]).weight_names
    informed = fit(text, t, y, start=dict(zip(names, truth, strict=True)))
    assert informed.loss <= np.mean((y - clean) ** 2)
    assert fit(text, t, y).loss == pytest.approx(informed.loss, rel=1e-6)


def test_of_equal_fits_the_slowest_wave_with_positive_weights_wins():
    t = 10 * np.arange(30.0)
    found = fit("a*sin(2*pi*t/P + c)", t, 2 * np.sin(math.tau * t / 70 - 2))
    assert found.weights == pytest.approx([2, 70, -2])


def test_a_guess_finds_a_wave_of_many_cycles():
    y = noisy(2 * np.sin(700 * RANDOM + 1))
    model = SymbolicRegressor(guesses="a*sin(b*x0 + c)", max_iter=1, random_state=0)
    assert model.fit(RANDOM[:, None], y).formula_.weights == pytest.approx([2, 700, 1], rel=0.05)


def test_a_start_chooses_among_equal_fits():
    y = 3 * np.exp(-2 * T) + np.exp(-0.2 * T)
    for start, expected in (
        ({"k": 3, "m": 0.1}, [3, 2, 1, 0.2]),
        ({"k": 0.1, "m": 3}, [1, 0.2, 3, 2]),
    ):
        assert fit("a*exp(-k*t) + b*exp(-m*t)", T, y, start=start).weights == pytest.approx(
            expected
        )


def test_the_weights_without_a_start_are_drawn_to_suit_the_others():
    y = 2 * np.sin(40 * RANDOM**3 / 7 + 300 * RANDOM + 1)
    found = fit("a*sin(b*t**3/7 + c*t + d)", RANDOM, y, start={"b": 40, "c": 300})
    assert found.weights == pytest.approx([2, 40, 300, 1])


@pytest.mark.parametrize("seed", range(8))
def test_bounds_on_linear_weights_give_scipys_minimum(seed):
    rng, design = np.random.default_rng(seed), np.vander(T / 5, 4)
    y, low = noisy(design @ rng.normal(size=4)), rng.normal(-0.5, 0.5, 4)
    bounds = dict(zip("abcd", zip(low, low + 1, strict=True), strict=True))
    found = fit("a*t**3 + b*t**2 + c*t + d", T / 5, y, bounds=bounds)
    assert found.weights == pytest.approx(lsq_linear(design, y, (low, low + 1), "bvls").x)


@pytest.mark.parametrize("loss", ["squared_error", "huber", "absolute_error"])
def test_a_weight_at_its_bound_fits_as_that_number_would(loss):
    y = noisy(3 * np.exp(-0.8 * T) + 1, 0.01)
    found = fit("a*exp(-k*t) + c", T, y, loss, bounds={"k": (None, 0.5), "c": (0, math.inf)})
    a, c = fit("a*exp(-0.5*t) + c", T, y, loss).weights
    assert found.weights[1] == 0.5
    assert found.weights == pytest.approx([a, 0.5, c], rel=0.01)


def test_bounds_choose_the_lesser_peak_and_a_fast_alias():
    y = 5 * np.exp(-((T - 2) ** 2)) + 2 * np.exp(-((T - 8) ** 2))
    assert fit("a*exp(-(t - c)**2)", T, y, bounds={"c": (5, 10)}).weights == pytest.approx(
        [2, 8], 1e-3
    )
    found = fit("sin(b*t + c)", T, np.sin(3 * T - 1), bounds={"b": (26, 35), "c": (0, math.tau)})
    assert found.weights == pytest.approx([3 + math.tau / T[1], math.tau - 1])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"start": {"z": 1}}, ValueError, r"start names 'z', but the weights are \('a', 'b'\)"),
        ({"start": [1, 2]}, TypeError, "start must be a dict"),
        ({"start": {"a": math.nan}}, ValueError, r"start\['a'\] must be finite"),
        ({"start": {"a": "1"}}, TypeError, r"start\['a'\]"),
        ({"start": {"a": 3}, "bounds": {"a": (0, 2)}}, ValueError, "outside its bounds"),
        ({"bounds": {"t": (0, 1)}}, ValueError, "bounds names 't'"),
        ({"bounds": {"a": 3}}, TypeError, "must be a pair"),
        ({"bounds": {"a": (2, 2)}}, ValueError, "low < high"),
        ({"bounds": {"a": (math.nan, 2)}}, ValueError, "must be finite"),
        ({"bounds": {"b": (None, -20)}}, ValueError, "No weights were found within the bounds"),
    ],
)
def test_an_unusable_start_or_bound_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        fit("a*log(t + b)", T, T, **options)


@pytest.mark.parametrize(
    ("text", "t", "y", "n_steps"),
    [
        ("a*exp(-b*t) + c*exp(-d*t) + f*exp(-g*t)", T, sum(np.exp(-k * T) for k in (1, 2, 3)), 1),
        ("a*exp(b*t)", YEARS, np.exp(0.8 * (YEARS - 2000)), 200),  # a would be 1e-695
        ("a*t**2 + b*t + c", 1.7e9 + T, (T - 4) ** 2, 200),
        ("a*b*t", T, noisy(T), 200),
    ],
)
def test_a_fit_that_falls_short_warns(text, t, y, n_steps):
    with pytest.warns(ConvergenceWarning, match="has not converged"):
        fit(text, t, y, n_steps=n_steps)


def test_a_minimum_at_a_kink_of_the_formula_is_no_failure():
    y = np.abs(T - 5) - 0.5 * (T == 5)
    assert fit("abs(t - c)", T, y).weights == pytest.approx([5], abs=1e-4)
