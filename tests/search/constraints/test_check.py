import math

import pytest

from skevo.expression.compiling import Compiled
from skevo.search.constraints.check import Constraints
from skevo.search.constraints.monotonicity import Monotonic
from skevo.search.constraints.probes import Box, Probes
from skevo.search.constraints.units import Units
from skevo.search.fit import Fit
from tests.search.support import NAMES, formula, rows, space

X = rows()
BOX = Box.around(X, X)
PROBED = Constraints(space(), probes=Probes(X, (X[:, 0].min(), X[:, 0].max()), BOX))


def penalty(constraints, text, n_rows=100, misfit=1.0):
    return constraints.penalty(Fit(formula(text), Compiled(formula(text)), misfit), n_rows)


def test_a_tame_formula_passes_freely():
    assert penalty(PROBED, "x + 1/(y + 9)") == 0


def test_a_formula_outside_the_space_is_refused():
    assert penalty(Constraints(space(["add"])), "x*y") == math.inf


def test_a_pole_between_the_rows_costs_more_than_one_just_beyond_them():
    between, beyond = (penalty(PROBED, f"x + 1e-9/(y - {pole})") for pole in (1.5, 2.01))
    assert 0 < beyond < between < math.inf


def test_being_undefined_between_the_rows_costs_as_much_as_a_pole():
    undefined = penalty(PROBED, "x + 1e-9*log(y - 1.5)")
    assert undefined == penalty(PROBED, "x + 1e-9/(y - 1.5)")


def test_values_far_outside_the_targets_range_are_penalised():
    assert 0 < penalty(PROBED, "x**2") < penalty(PROBED, "x**5") < math.inf


def test_a_penalty_grows_with_the_table_but_weighs_more_on_each_row_of_a_short_one():
    short, long = (penalty(PROBED, "x**5", n_rows) for n_rows in (10, 1000))
    assert short < long
    assert short / 10 > long / 1000


def test_a_pole_costs_less_in_a_formula_that_fits_well():
    assert 0 < penalty(PROBED, "1/(y - 1.5)", misfit=1e-6) < penalty(PROBED, "1/(y - 1.5)")


def test_a_formula_that_is_not_monotonic_is_refused():
    constraints = Constraints(space(), monotonic=Monotonic.parse([1, 0, 0], NAMES, BOX))
    assert (penalty(constraints, "x/y"), penalty(constraints, "y/x")) == (0, math.inf)


def test_inconsistent_units_are_refused_and_each_weight_with_a_unit_is_penalised():
    constraints = Constraints(space(), Units.parse({"x": "m", "y": "s", "z": ""}, "m", NAMES))
    assert penalty(constraints, "x + y") == math.inf
    assert penalty(constraints, "a*x") == 0
    assert penalty(constraints, "a*y + b") == pytest.approx(2 * penalty(constraints, "a*y"))
    assert penalty(constraints, "a*y") > 0
