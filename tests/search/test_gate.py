import math

import pytest

from skevo.fitting.table import Table
from skevo.formula.assembly import Assembly
from skevo.search.gate import Gate
from skevo.search.monotonic import Monotonic
from skevo.search.probes import Box, Probes
from skevo.search.sample import Fit
from skevo.search.units import Units
from tests.search.support import NAMES, formula, rows, space

X = rows()
BOX = Box.around(X, X)
PROBED = Gate(space(), probes=Probes(Table.of(X, X[:, 0]), BOX))


def handicap(gate, text, n_rows=100):
    return gate.inspect(Fit(formula(text), Assembly(formula(text)), 1.0), n_rows).handicap


def test_a_tame_formula_passes_freely():
    assert handicap(PROBED, "x + 1/(y + 9)") == 0


def test_a_formula_outside_the_space_is_refused():
    assert handicap(Gate(space(["add"])), "x*y") == math.inf


def test_a_pole_between_the_rows_costs_more_than_one_just_beyond_them():
    between, beyond = (handicap(PROBED, f"x + 1e-9/(y - {pole})") for pole in (1.5, 2.01))
    assert 0 < beyond < between < math.inf


def test_being_undefined_between_the_rows_costs_as_much_as_a_pole():
    undefined = handicap(PROBED, "x + 1e-9*log(y - 1.5)")
    assert undefined == handicap(PROBED, "x + 1e-9/(y - 1.5)")


def test_values_far_outside_the_targets_range_are_handicapped():
    assert 0 < handicap(PROBED, "x**2") < handicap(PROBED, "x**5") < math.inf


def test_a_handicap_weighs_more_on_a_short_table():
    assert handicap(PROBED, "x**5", n_rows=10) > handicap(PROBED, "x**5", n_rows=1000)


def test_a_formula_that_is_not_monotonic_is_refused():
    gate = Gate(space(), monotonic=Monotonic.parse([1, 0, 0], NAMES, BOX))
    assert (handicap(gate, "x/y"), handicap(gate, "y/x")) == (0, math.inf)


def test_inconsistent_units_are_refused_and_each_weight_with_a_unit_is_handicapped():
    gate = Gate(space(), Units.parse({"x": "m", "y": "s", "z": ""}, "m", NAMES))
    assert handicap(gate, "x + y") == math.inf
    assert handicap(gate, "a*x") == 0
    assert handicap(gate, "a*y + b") == pytest.approx(2 * handicap(gate, "a*y"))
    assert handicap(gate, "a*y") > 0
