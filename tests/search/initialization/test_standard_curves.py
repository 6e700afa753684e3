import math
from itertools import islice

import numpy as np
import pytest

from skevo.expression.compiling import assemble
from skevo.expression.vertex import weights_of, with_values
from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.starts import best_start
from skevo.kernels.program import Columns
from skevo.search.initialization.standard_curves import catalogue, standard_curves
from skevo.search.islands.leaderboard import CURVE_STARTS, Leaderboard
from skevo.search.objective import FULL_STEPS
from tests.search.support import noise, problem

CURVES = {curve.name: curve for group in catalogue().values() for curve in group}
X = np.c_[np.linspace(0.25, 10, 40), np.random.default_rng(0).uniform(0.5, 5, 40)]

# Weights that put a curve's features among the rows: by their names, and else for single curves.
USUAL = {
    **dict.fromkeys(("k", "ke", "k2", "alpha"), 0.4),
    **dict.fromkeys(("k1", "ka"), 1.8),
    **dict.fromkeys(("midpoint", "inflection", "centre", "EC50", "IC50", "scale", "tau"), 4.0),
    **dict.fromkeys(("n", "shape", "p", "omega"), 2.5),
    **dict.fromkeys(("sigma", "width", "s1", "s2", "K1"), 0.8),
    "k3": 0.05,
    "centre1": 3.0,
    "centre2": 7.0,
    "K2": 6.0,
    "Ki": 5.0,
    "y0": 6.0,
    "xc": 12.0,
    "xs": 12.0,
}
SPECIAL = {
    "Curie-Weiss": {"theta": -0.7},
    "Vogel-Fulcher-Tammann": {"x0": -1.5},
    "linear-quadratic survival": {"alpha": 0.15, "beta": 0.03},
    "Richards": {"k": 1.0, "c": 4.0},
    "driven oscillator": {"x0": 5.0, "gamma": 1.0},
    "Maxwell-Boltzmann": {"k": 0.08},
    "Planck, by wavelength": {"b": 10.0},
    "damped sine": {"k": 0.2},
    "Lennard-Jones": {"A": 6e6, "B": 4e3},
    "Morse": {"a": 0.6, "re": 1.5},
    "Carreau": {"tau": 1.0, "p": -0.3},
}


def values(tree, rows):
    return assemble(tree).evaluate(Columns.of(rows))


def sensible(curve, seed):
    rng, given = np.random.default_rng(seed), USUAL | SPECIAL.get(curve.name, {})
    sizes = [given.get(name) or rng.uniform(0.6, 2.4) for name in curve.weight_names]
    return with_values(curve.tree, (sizes * rng.uniform(0.9, 1.1, len(sizes))).tolist())


def is_recovered(curve, truth):
    rows = X + 3 * (curve.name == "Lennard-Jones")  # Its wall is too steep for rows near zero.
    y = values(truth, rows)
    data = Dataset.of(rows, y)
    found = best_start(curve.tree, data, Likelihood(), FULL_STEPS, curve.positive, CURVE_STARTS)
    assert all(weights_of(found)[index] > 0 for index in curve.positive)
    return np.abs(values(found, rows) - y).max() < 1e-5 * np.ptp(y)


@pytest.mark.parametrize("name", CURVES)
def test_a_curve_is_recovered_from_its_self_start_on_two_of_three_clean_tables(name):
    curve = CURVES[name]
    recovered = (True for seed in range(3) if is_recovered(curve, sensible(curve, seed)))
    assert sum(islice(recovered, 2)) == 2


def test_a_clean_sine_is_recovered_at_any_frequency_that_has_four_rows_to_a_cycle():
    sine, omegas = CURVES["sine"], np.linspace(0.5, 6, 23).tolist()
    missed = [w for w in omegas if not is_recovered(sine, with_values(sine.tree, [1.5, w, 1.3]))]
    assert not missed


def test_names_are_distinct():
    assert len(CURVES) == sum(map(len, catalogue().values()))


def test_the_curves_share_a_probability_of_one_and_less_where_columns_must_be_idle():
    def total(columns, n_inputs):
        return sum(math.exp(-curve.cost) for curve in standard_curves(columns, n_inputs, {}))

    assert total([0], 1) + total([0, 1], 2) == pytest.approx(1)
    assert sum(total([column], 3) for column in range(3)) < total([0], 1)


def test_curves_use_just_the_columns_given_and_the_commonest_come_first():
    curves = list(standard_curves([2, 4], 5, {}))
    for curve in curves:
        assert {each.indexval for each in curve.tree.walk() if each.typeval == "x"} == {2, 4}
    assert len({curve.tree for curve in curves}) == 2 * len(catalogue()[2])
    assert [curve.cost for curve in curves] == sorted(curve.cost for curve in curves)


def test_there_are_no_curves_in_three_columns():
    assert not list(standard_curves([0, 1, 2], 3, {}))


def test_a_dozen_precise_rows_name_their_curve():
    x = np.linspace(0.5, 12, 12)
    leaderboard = Leaderboard(problem(x[:, None], 7.3 * x / (2.6 + x) + noise(0.02, 12)), [], [])
    leaderboard.review(lambda: False)
    written = leaderboard.champion.written
    assert written.name == "Michaelis-Menten"
    assert list(weights_of(written.tree).values()) == pytest.approx([7.3, 2.6], rel=0.05)
