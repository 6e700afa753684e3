import numpy as np
import pint
import pytest

from skevo.search.constraints.dimensional_analysis import weight_units
from skevo.search.constraints.offset_units import respects_offsets
from tests.estimators.regressor.support import fitted, named
from tests.search.support import formula, units

CELSIUS = units(x="degC", y="degC", z="K", target="")


@pytest.mark.parametrize(
    "text",
    [
        *("a*x + b", "a*x**2 + b*x*y", "exp(a*x)", "(x + a)/(y + b)", "a/(1 + b*x)", "a/(x - y)"),
        *("(x - y)/z", "sqrt(abs(x - y))", "log(a*x + b)", "a*x/(x + b)", "a/z"),
    ],
)
def test_readings_may_be_added_multiplied_and_shifted(text):
    assert respects_offsets(formula(text), CELSIUS)


@pytest.mark.parametrize(
    "text",
    [
        *("x/y", "a*x/y", "(y - x)/y", "x/z", "z/x", "x/(y - x)", "a/(x + y)", "exp(a/x)"),
        *("sqrt(x)", "x**a", "log(a*x)", "a/max(x, y)"),
    ],
)
def test_a_reading_has_no_ratio_root_or_logarithm(text):
    assert not respects_offsets(formula(text), CELSIUS)


@pytest.mark.parametrize("scale", ["degC", "degF"])
def test_weights_carry_the_unit_of_differences(scale):
    found = weight_units(formula("a*y + x + b"), units(x=scale, target=scale))
    assert {*map(pint.Unit, found)} == {pint.Unit(f"delta_{scale}" + per) for per in ("", "/s")}


def test_only_units_with_an_offset_are_restricted():
    assert units(x="K", y="degF", z="delta_degC", target="degC").offset_columns == {1}


def test_a_law_in_absolute_temperatures_is_found_from_celsius_columns():
    X = named("cold", "hot") * np.array([8, 100])
    y = 1 - (X.cold + 273.15) / (X.hot + 273.15)
    model = fitted(X, y, units=dict.fromkeys(X, "degC"), target_units="", max_iter=40)
    assert model.formula_.weights == pytest.approx([273.15])
    assert model.formula_.weight_units == ("delta_degree_Celsius",)
    assert not any(str(member).endswith(("/hot", "/cold")) for member in model.pareto_front_)
