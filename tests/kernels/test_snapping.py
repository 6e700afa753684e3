import numpy as np
import pytest

from skevo.kernels import instructions as op
from skevo.kernels.program import factorize
from skevo.kernels.snapping import snap

MENU = np.array([(0, 5.0, 0), (1, 4.0, 0), (2, 3.0, 0)], np.float64)


def linear_problem(truth, seed=0):
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(80, len(truth))) + rng.normal(size=(80, 1))
    return design, design @ truth + rng.normal(0, 0.2, 80)


def refitted(design, target, fixed):
    """The weights and misfit of least squares with some weights held at given values."""
    weights = np.array([fixed.get(i, 0.0) for i in range(design.shape[1])])
    free = [i for i in range(len(weights)) if i not in fixed]
    weights[free] = np.linalg.lstsq(design[:, free], target - design @ weights)[0]
    return weights, np.sum((target - design @ weights) ** 2)


def snapped_by_refitting(design, target):
    fixed = {}
    while True:
        weights, misfit = refitted(design, target, fixed)
        offers = [
            (
                saved - 40 * np.log(refitted(design, target, fixed | {i: value})[1] / misfit),
                i,
                value,
            )
            for i in set(range(len(weights))) - set(fixed)
            for value, saved, _ in MENU
        ]
        gain, i, value = max(offers, default=(0, None, None))
        if gain <= 0:
            return weights, fixed
        fixed[i] = value


def snapped(design, target, roles=0, exponents=False, menu=MENU):
    weights, misfit = refitted(design, target, {})
    factors, choices = factorize(design.T, target), np.full(len(weights), -1, np.int32)
    roles = np.zeros(len(weights), np.int32) + np.int32(roles)
    snap(weights, roles, factors.triangle, factors.lengths, misfit, 80.0, exponents, menu, choices)
    return weights, {i: menu[row, 0] for i, row in enumerate(choices) if row >= 0}


@pytest.mark.parametrize("seed", range(10))
def test_choices_and_corrections_are_those_of_refitting(seed):
    problem = linear_problem([0, 1.03, 2, 0.6, 0.06, -3.3], seed)
    expected_weights, expected_choices = snapped_by_refitting(*problem)
    weights, choices = snapped(*problem)
    assert choices == expected_choices
    np.testing.assert_allclose(weights, expected_weights, atol=1e-10)


@pytest.mark.parametrize(
    ("roles", "exponents", "expected"),
    [
        (0, False, {0: 0, 1: 1}),
        (op.ESSENTIAL, False, {1: 1}),
        (op.UNIT_BEARING, False, {0: 0}),
        ([op.EXPONENT, 0, 0], False, {1: 1}),
        ([op.EXPONENT, 0, 0], True, {0: 0}),
    ],
)
def test_roles_decide_what_may_be_snapped(roles, exponents, expected):
    assert snapped(*linear_problem([0, 1, 7.5]), roles, exponents)[1] == expected


def test_a_costly_value_is_taken_only_for_a_precise_weight():
    design, noisy = linear_problem([np.pi])
    precise = design[:, 0] * np.pi + 1e-6 * (noisy - design[:, 0] * np.pi)
    menu = np.array([(np.pi, -12.0, 1)])
    assert snapped(design, noisy, menu=menu)[1] == {}
    assert snapped(design, precise, menu=menu)[1] == {0: np.pi}
