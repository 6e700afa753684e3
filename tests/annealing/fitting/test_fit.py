"""The annealer as a scikit-learn regressor."""

import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import curve_fit, linprog
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import mean_absolute_error
from sklearn.utils import estimator_checks

from skevo import AnnealingMinimizer

X = np.linspace(0, 4, 30)[:, None]
DECAY_BOUNDS = [(0, 10), (0, 5)]


def decay(X, a, b):
    return a * np.exp(-b * X[:, 0])


def fit(X, y, model=None, sample_weight=None, **settings):
    return AnnealingMinimizer(model, random_state=0, **settings).fit(X, y, sample_weight)


@estimator_checks.parametrize_with_checks([AnnealingMinimizer(), AnnealingMinimizer(max_iter=3)])
def test_scikit_learn_check(estimator, check):
    check(estimator)


def test_feature_names_are_checked():
    estimator_checks.check_dataframe_column_names_consistency("annealer", AnnealingMinimizer())


@pytest.mark.parametrize("bounds", [DECAY_BOUNDS, None, [(0, 1e7), (0, 1e6)]])
def test_a_model_is_fitted_without_a_first_guess(bounds):
    fitted = fit(X, decay(X, 2.5, 1.3), decay, bounds=bounds)
    assert_allclose(fitted.params_, [2.5, 1.3], rtol=1e-8)
    assert fitted.score(X, decay(X, 2.5, 1.3)) == pytest.approx(1)


def test_a_frequency_is_found_among_many_local_minima():
    def wave(X, amplitude, frequency):
        return amplitude * np.sin(frequency * X[:, 0])

    fitted = fit(X, wave(X, 2, 13.7), wave, bounds=[(0, 5), (0, 20)])
    assert_allclose(fitted.params_, [2, 13.7])


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1, 1.7e9), (1e-20, 0), (1e20, 0)])
def test_the_default_is_a_least_squares_line_in_any_units(unit, offset):
    t = np.arange(40.0)
    y = 2 * t + np.random.default_rng(0).normal(size=40)
    slope, intercept = np.polyfit(t, y, 1)
    fitted = fit(t[:, None] * unit + offset, y)
    assert_allclose(fitted.params_, [slope / unit, intercept - slope * offset], rtol=1e-6)
    assert_array_equal(fitted.result_.x, fitted.params_)


def test_bounds_hold_a_line():
    fitted = fit(X, 2 * X[:, 0], bounds=[(0, 1), (None, None)])
    assert_allclose(fitted.params_, [1, 2], rtol=1e-6)


@pytest.mark.parametrize("loss", ["absolute_error", mean_absolute_error, lambda y, p: abs(y - p)])
def test_absolute_losses_ignore_an_outlier(loss):
    y = 2 * X[:, 0] + 1
    y[3] = 100
    assert_allclose(fit(X, y, loss=loss, maxfun=2000).params_, [2, 1], atol=1e-5)


def test_absolute_error_matches_linear_programming():
    rng = np.random.default_rng(0)
    inputs, y = rng.normal(size=(60, 4)), rng.standard_cauchy(60)
    dual = linprog(-y, A_eq=np.vstack([inputs.T, np.ones(60)]), b_eq=np.zeros(5), bounds=(-1, 1))
    assert fit(inputs, y, loss="absolute_error").result_.fun == pytest.approx(-dual.fun / 60)


def test_weights_act_as_repeated_rows():
    rng = np.random.default_rng(0)
    y, counts = decay(X, 2.5, 1.3) + rng.normal(0, 0.1, 30), rng.integers(0, 4, 30)
    weighted = fit(X, y, decay, counts, bounds=DECAY_BOUNDS)
    repeated = fit(X.repeat(counts, axis=0), y.repeat(counts), decay, bounds=DECAY_BOUNDS)
    assert_allclose(weighted.params_, repeated.params_, rtol=1e-6)


def test_a_long_table_is_searched_on_a_sample_and_finished_on_all_rows():
    rng, lengths = np.random.default_rng(0), []
    inputs = rng.uniform(0, 4, (30_000, 1))
    y = 3 * inputs[:, 0] + rng.normal(size=30_000)

    def proportional(X, slope):
        lengths.append(len(X))
        return slope * X[:, 0]

    fitted = fit(inputs, y, proportional, bounds=[(0, 10)])
    assert_allclose(fitted.params_, np.linalg.lstsq(inputs, y)[0], rtol=1e-7)
    assert fitted.result_.nfev == len(lengths) > 20 * lengths.count(30_000)


def test_maxfun_counts_the_models_calls():
    calls = []
    fitted = fit(X, X[:, 0], lambda X, a: calls.append(a) or a * X[:, 0], maxfun=77)
    assert len(calls) == fitted.result_.nfev == 77


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "huber"}, "loss must be"),
        ({"model": decay, "bounds": [(0, 1)]}, "model has 2 parameters and bounds has 1"),
        ({"model": lambda X, *params: X[:, 0]}, "give bounds"),
        ({"model": lambda X, a: a * X[:5, 0]}, "a value for each of 30 rows"),
        ({"model": lambda X, a: np.nan * X[:, 0]}, "NaN or infinite"),
        ({"loss": mean_absolute_error, "sample_weight": np.arange(30)}, "a value for each row"),
        ({"sample_weight": -np.ones(30)}, "negative"),
    ],
)
def test_a_bad_fit_names_its_cause(settings, message):
    with pytest.raises(ValueError, match=message):
        fit(X, X[:, 0], **settings)


def test_pickles_hold_plain_data_and_clones_refit_alike():
    y = decay(X, 2.5, 1.3)
    fitted = fit(X, y, loss="absolute_error", maxfun=200)
    saved = pickle.dumps(fitted)
    assert saved.count(b"skevo") == 1  # The estimator's own class.
    assert_array_equal(pickle.loads(saved).predict(X), fitted.predict(X))
    assert_array_equal(clone(fitted).fit(X, y).params_, fitted.params_)


def peak(X, height, center, width):
    return height * np.exp(-(((X[:, 0] - center) / width) ** 2))


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        (([0, 0], [10, 20]), [2, 1]),
        ((np.array([0, 5]), np.inf), [2 - 4 * X.sum() / np.sum(X**2), 5]),
        ((0, 20), [2, 1]),
        ([[0, 0], [1, 20]], [0, 5]),
        (((0, 0), (1, 20)), [0, 5]),
    ],
)
def test_a_tuple_of_lists_is_lows_and_highs(bounds, expected):
    fitted = fit(X, 2 * X[:, 0] + 1, lambda X, a, b: a * X[:, 0] + b, bounds=bounds, maxfun=500)
    assert_allclose(fitted.params_, expected, rtol=1e-6)


def test_an_unbounded_height_may_be_tiny():
    fitted = fit(X, peak(X, 3e-19, 1.5, 0.4), peak, bounds=[(None, None), (0, 4), (0.1, 3)])
    assert_allclose(fitted.params_, [3e-19, 1.5, 0.4], rtol=1e-6)


def test_a_fit_cut_short_warns():
    with pytest.warns(ConvergenceWarning, match="not converged"):
        fit(X, decay(X, 2.5, 1.3), decay, bounds=DECAY_BOUNDS, max_iter=1)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_rows_that_the_sample_misses_join_it(loss):
    rng = np.random.default_rng(0)
    inputs = np.column_stack([rng.uniform(0, 4, 60_000), np.arange(60_000) < 4])

    def model(X, slope, place):
        return slope * X[:, 0] + 1000 * X[:, 1] / (1 + (place - 7) ** 8)

    y = model(inputs, 2, 7) + rng.normal(0, 0.1, 60_000)
    fitted = fit(inputs, y, model, bounds=[(0, 5), (-500, 500)], loss=loss, reheat=False)
    assert fitted.score(inputs, y) > 0.9998


@pytest.mark.parametrize("model", [None, lambda X, a, b: a * X[:, 0] + b * X[:, 1]])
def test_a_flag_on_15_rows_of_100_000_gets_its_term(model):
    rng = np.random.default_rng(0)
    inputs = np.column_stack([rng.normal(size=100_000), rng.permutation(100_000) < 15])
    y = inputs @ [2, 1000] + rng.normal(0, 0.1, 100_000)
    fitted = fit(inputs, y, model)
    assert_allclose(fitted.params_[:2], [2, 1000], rtol=1e-3)


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-12, 0), (1, 1.7e9)])
def test_errors_are_those_of_curve_fit_in_any_units(unit, offset):
    rng = np.random.default_rng(0)
    sigma = rng.uniform(0.05, 0.2, 30)
    y = peak(X, 3, 1.5, 0.7) + rng.normal(0, sigma)
    _, expected = curve_fit(peak, X, y, [3, 1.5, 0.7], sigma, xtol=1e-14, ftol=1e-14)
    bounds = [(0, 9), (offset, offset + 4 * unit), (0.1 * unit, 3 * unit)]
    fitted = fit(X * unit + offset, y, peak, sigma**-2, bounds=bounds, maxfun=1500)
    units = np.array([1, unit, unit])
    assert_allclose(fitted.standard_errors_ / units, np.sqrt(np.diag(expected)), rtol=1e-4)
    assert_allclose(fitted.covariance_ / np.outer(units, units), expected, atol=1e-6)


def test_errors_of_fixed_idle_and_robust_parameters():
    y = 2 * X[:, 0] + np.random.default_rng(0).normal(size=30)
    bounds = [(0, 5), (0, 0), (0, 1)]
    fitted = fit(X, y, lambda X, a, b, idle: a * X[:, 0] + b, bounds=bounds, maxfun=500)
    assert fitted.standard_errors_[0] < 0.1
    assert fitted.standard_errors_[1:].tolist() == [0, np.inf]
    assert np.isnan(fit(X, y, loss="absolute_error", maxfun=500).standard_errors_).all()


def test_several_targets_share_a_models_parameters():
    def reaction(X, total, rate):
        return np.column_stack([decay(X, total, rate), total - decay(X, total, rate)])

    y = reaction(X, 2.5, 1.3) + np.random.default_rng(0).normal(0, 0.05, (30, 2))
    params, covariance = curve_fit(lambda X, *p: reaction(X, *p).ravel(), X, y.ravel(), [2, 1])
    fitted = fit(X, y, reaction, bounds=DECAY_BOUNDS, maxfun=500)
    assert_allclose(fitted.params_, params, rtol=1e-6)
    assert_allclose(fitted.covariance_, covariance, rtol=1e-4)
    assert fitted.predict(X).shape == (30, 2)


@pytest.mark.parametrize("bounds", [None, (-9, 9)])
def test_several_targets_get_a_line_each(bounds):
    def lines(X, a, b, c, d):
        return (X * [a, c] + [b, d]).ravel()

    y = (lines(X, 1, 2, 3, 4) + np.random.default_rng(0).normal(0, 0.1, 60)).reshape(30, 2)
    params, covariance = curve_fit(lines, X, y.ravel())
    fitted = fit(X, y, bounds=bounds, reheat=False)
    assert_allclose(fitted.params_, params, rtol=1e-6)
    assert_allclose(fitted.covariance_, covariance, atol=1e-8)
    assert_allclose(fitted.predict(X).ravel(), lines(X, *params), rtol=1e-6)


def test_ctrl_c_keeps_the_best_parameters_so_far():
    calls = itertools.count()

    def impatient(X, a, b):
        if next(calls) == 300:
            raise KeyboardInterrupt
        return decay(X, a, b)

    annealer = AnnealingMinimizer(impatient, bounds=DECAY_BOUNDS, random_state=0)
    with pytest.raises(KeyboardInterrupt):
        annealer.fit(X, decay(X, 2.5, 1.3))
    assert_allclose(annealer.params_, [2.5, 1.3])


def test_a_pickle_of_the_first_release_has_every_attribute():
    old = pickle.loads(
        (Path(__file__).parents[2] / "stored/version_1/annealer.pickle").read_bytes()
    )
    assert (old.n_outputs_, old.covariance_.shape, old.standard_errors_.shape) == (1, (3, 3), (3,))
    assert np.isnan(old.standard_errors_).all()
    assert vars(old).keys() == vars(clone(old).fit(np.hstack([X, X**2]), X[:, 0])).keys()


@pytest.mark.parametrize("height", [3e5, -3e12, 6e23])
def test_a_peak_far_higher_than_its_start_needs_no_bounds(height):
    y = peak(X, height, 2, 0.5)
    assert_allclose(fit(X, y, peak).predict(X), y, atol=1e-8 * abs(height))


def test_lows_and_highs_may_be_tuples_that_cannot_be_pairs():
    fitted = fit(X, peak(X, 3, 2, 0.5), peak, bounds=((0, 0, 0.1), (9, 4, 3)), maxfun=1000)
    assert_allclose(fitted.params_, [3, 2, 0.5])


def test_a_noisy_model_is_fitted_by_its_mean_loss():
    rng = np.random.default_rng(0)
    fitted = fit(
        X, 2 * X[:, 0], lambda X, a: a * X[:, 0] + rng.normal(0, 0.5, len(X)), bounds=[(0, 9)]
    )
    assert fitted.result_.noisy
    assert_allclose([*fitted.params_, fitted.result_.fun], [2, 0.25], atol=0.04)
    assert np.isnan(fitted.standard_errors_).all()
