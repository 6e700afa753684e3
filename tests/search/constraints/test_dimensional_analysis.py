import pint
import pytest

from skevo.search.constraints import dimensional_analysis as consistency
from skevo.search.constraints.dimensional_analysis import (
    InconsistentUnitsError,
    implied_powers,
    unit_bearing_weights,
)
from tests.search.support import formula, units


def weight_units(text, **given):
    return [pint.Unit(each) for each in consistency.weight_units(formula(text), units(**given))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0", []),
        ("x*sin(z)", []),
        ("a", ["m"]),
        ("a*x", [""]),
        ("a*y**2", ["m/s**2"]),
        ("a*sqrt(y)", ["m/s**0.5"]),
        ("a*y**b", ["m/s**1.3", ""]),
        ("x*exp(a*y)", ["1/s"]),
        ("x*y/(y + a)", ["s"]),
        ("sqrt(x**2 + a*y)", ["m**2/s"]),
        ("abs(x - a)", ["m"]),
        ("max(x, a)", ["m"]),
        ("max(a, x)", ["m"]),
        ("max(0, x)", []),
        ("where(y - a, x, 0)", ["s"]),
        ("where(y, 0, x)", []),
        ("where(z, a*y, x)", ["m/s"]),
    ],
)
def test_each_weight_gets_the_unit_that_makes_the_formula_consistent(text, expected):
    assert weight_units(text) == [pint.Unit(each) for each in expected]


@pytest.mark.parametrize(
    "text", ["y", "1", "x + y", "x + 1", "x*sin(y)", "a*log(x)", "max(x, y)", "x*z**y", "a*x**z"]
)
def test_an_inconsistent_formula_is_refused(text):
    with pytest.raises(InconsistentUnitsError):
        weight_units(text)


def test_derived_units_equal_their_definitions():
    assert weight_units("x*y**2", x="kg", y="m/s", target="J") == []


def test_units_of_different_sizes_need_a_weight_between_them():
    assert weight_units("a*x", x="km") == [pint.Unit("m/km")]
    with pytest.raises(InconsistentUnitsError):
        weight_units("x", x="km")


def test_a_temperature_with_an_offset_is_accepted():
    assert not weight_units("x", x="degC", target="degC")


def test_a_ratio_of_such_temperatures_is_no_pure_number():
    with pytest.raises(InconsistentUnitsError):
        unit_bearing_weights(formula("x/y"), units(x="degC", y="degC", target=""))


def test_only_weights_with_a_unit_are_bearing():
    assert unit_bearing_weights(formula("a*x*exp(b*y)"), units()) == [False, True]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("x", 1),
        ("a*y*z", 2),
        ("x*exp(y*z/x)", 3),
        ("sqrt(x**2 + y**2*z**2)", 3),
        ("x*cos(y*z/x)", 1),
        ("a*y", 0),
        ("x + y", 0),
    ],
)
def test_units_imply_as_many_powers_as_they_set_conditions(text, count):
    assert len(implied_powers(formula(text), units(z="m/s"))) == count
