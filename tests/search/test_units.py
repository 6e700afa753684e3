import pint
import pytest

from skevo.search.units import InconsistentUnitsError, Units
from tests.search.support import NAMES, formula


def units(x="m", y="s", z="", target="m"):
    return Units.parse({"x": x, "y": y, "z": z}, target, NAMES)


def weight_units(text, **given):
    found = units(**given)
    return [pint.Unit(found.describe(unit)) for unit in found.of_weights(formula(text))]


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


def test_only_weights_with_a_unit_are_bearing():
    assert units().bearing(formula("a*x*exp(b*y)")).tolist() == [False, True]


def test_products_give_pure_groups_or_the_targets_unit():
    speed = units(z="m/s")
    assert speed.products([0, 1, 2], like_target=True).tolist()[:2] == [[1, 0, 0], [0, 1, 1]]
    groups = speed.products([0, 1, 2], like_target=False).tolist()
    assert sorted(groups) == [[-2, 2, 2], [-1, 1, 1], [1, -1, -1], [2, -2, -2]]


@pytest.mark.parametrize("bad", ["furlongz", "m/", "3 m", 5, None])
def test_an_unreadable_unit_is_pointed_at(bad):
    with pytest.raises(ValueError, match=r"units\['y'\]"):
        units(y=bad)


def test_an_unreadable_target_unit_is_pointed_at():
    with pytest.raises(ValueError, match="target_units"):
        units(target="furlongz")


def test_missing_and_unknown_columns_are_listed():
    with pytest.raises(ValueError, match=r"\['z'\] are missing and \['t'\] are unknown"):
        Units.parse({"x": "m", "y": "s", "t": "s"}, "m", NAMES)
