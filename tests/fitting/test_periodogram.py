import math

import numpy as np
import pytest
from scipy.signal import lombscargle

from skevo.fitting.periodogram import periodogram, strongest_frequencies

_rng = np.random.default_rng(0)
TIMES = {
    "even": np.arange(600) / 60,
    "random": _rng.uniform(0, 10, 600),
    "in bursts": (_rng.uniform(0, 10, (40, 1)) + _rng.uniform(0, 0.1, (40, 15))).ravel(),
    "far from zero": 1.7e9 + np.arange(600) / 60,
}
ONES = np.ones(600)


@pytest.mark.parametrize("rows", TIMES)
def test_two_waves_are_found_the_stronger_first(rows):
    t = TIMES[rows]
    y = 50 + 0.8 * np.sin(17.3 * t) + np.cos(171.9 * t + 1)
    assert strongest_frequencies(t, y, ONES, 2) == pytest.approx([171.9, 17.3], abs=0.1)


def test_random_rows_resolve_a_wave_of_more_cycles_than_rows():
    t = TIMES["random"]
    assert strongest_frequencies(t, np.sin(900 * t), ONES, 1) == pytest.approx([900], abs=0.1)


def test_even_rows_give_scipys_powers_up_to_the_nyquist_limit():
    t, y = TIMES["even"], np.random.default_rng(1).normal(size=600)
    frequencies, powers = periodogram(t, y, ONES)
    expected = lombscargle(t, y - y.mean(), frequencies[1:-1]) * 2 / (len(y) * y.var())
    np.testing.assert_allclose(powers[1:-1], expected, atol=1e-9)
    assert frequencies[-1] == pytest.approx(60 * math.pi, rel=1e-3)


def test_rows_of_little_weight_do_not_count():
    t = TIMES["even"]
    y, weights = np.where(t < 5, np.sin(20 * t), 9 * np.sin(70 * t)), np.where(t < 5, 1, 1e-6)
    assert strongest_frequencies(t, y, weights, 1) == pytest.approx([20], abs=0.1)


@pytest.mark.parametrize("flat", [ONES, ONES * np.nan])
def test_a_flat_or_undefined_series_has_no_frequencies(flat):
    assert not len(strongest_frequencies(flat, TIMES["even"], ONES, 3))
    assert not len(strongest_frequencies(TIMES["even"], flat, ONES, 3))
