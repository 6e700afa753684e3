import numpy as np
import pytest

from skevo.search.constraints.units import Units
from tests.search.support import NAMES, units


def draws(found):
    rng = np.random.default_rng(0)
    pairs = [found.draw_products([0, 1, 2], rng) for _ in range(20)]
    return [{tuple(row) for each in side for row in each} for side in zip(*pairs, strict=True)]


def test_products_give_pure_groups_and_the_targets_unit():
    groups, scales = draws(units(z="m/s"))
    assert groups == {(1, -1, -1), (-1, 1, 1)}
    assert scales == {(1, 0, 0), (0, 1, 1)}


def test_a_group_has_whole_exponents_and_a_scale_may_have_roots():
    groups, scales = draws(units(z="m/s**2", target="s"))
    assert groups == {(1, -2, -1), (-1, 2, 1)}
    assert scales == {(0, 1, 0), (0.5, 0, -0.5)}


def test_no_product_has_a_unit_that_the_columns_lack():
    assert draws(units(target="kg")) == [{(0, 0, 1)}, set()]


def test_units_of_different_sizes_make_no_group():
    assert draws(units(y="km", z="s"))[0] == set()


def test_pure_columns_are_their_own_groups():
    assert draws(units("", "", "", "")) == [{(1, 0, 0), (0, 1, 0), (0, 0, 1)}, {(0, 0, 0)}]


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
