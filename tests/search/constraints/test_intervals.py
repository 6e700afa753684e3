import numpy as np
import pytest

from skevo.expression.compiling import assemble
from skevo.kernels import instructions as op
from skevo.kernels.program import Columns
from skevo.search.constraints.intervals import enclose_slope, enclose_values
from tests.search.support import tree

TEXTS = [
    *(f"{name}(x*y - z)" for name in ("sqrt", "exp", "log", "sin", "cos", "tanh", "arctan")),
    *(f"{name}(x*y - z)" for name in ("arcsin", "sinc", "abs", "gauss")),
    *("x**2 - a*x*y", "x**3/(x + y)", "x**a", "tanh(y/x)", "2 - x"),
    *("max(x, y)", "min(x*z, 1)", "where(x - y, x**2, z*x)"),
]


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def bounds(text, *ranges):
    program = assemble(tree(text))
    values = enclose_values(program, np.array(ranges, float).T[:, None])
    return values[-1][:, 0].tolist(), enclose_slope(program, values, 0)[:, 0].tolist()


@pytest.mark.parametrize("text", TEXTS)
def test_values_and_slopes_lie_within_their_bounds_which_are_tight_on_small_boxes(text):
    rng, program = np.random.default_rng(0), assemble(tree(text))
    low, widths = rng.uniform(-3, 3, (4000, 3)), np.geomspace(1e-9, 6, 4000)[:, None]
    at_points = program.values(Columns.of(low + widths * rng.random(low.shape)))
    (x,) = np.flatnonzero((program.code[:, 0] == op.INPUT) & (program.code[:, 3] == 0))
    slopes = program.differentiate(at_points, np.ones(4000))[0][x]

    values = enclose_values(program, np.array([low, low + widths]))
    is_known = ~np.isnan(values[-1][0])
    assert not np.isnan(at_points[-1][is_known]).any()
    for (below, above), found in (
        (values[-1], at_points[-1]),
        (enclose_slope(program, values, 0), slopes),
    ):
        rounding = 1e-9 * (1 + np.abs(found))
        assert not ((found < below - rounding) | (found > above + rounding))[is_known].any()
        assert np.median((above - below)[:500][is_known[:500]]) < 1e-5


@pytest.mark.parametrize(
    ("text", "limits", "expected"),
    [
        ("1/x", (-1, 1), [-np.inf, np.inf]),
        ("1/x", (0, 2), [0.5, np.inf]),
        ("1/x", (-2, 0), [-np.inf, -0.5]),
        ("tanh(1/x)", (-1, 1), [-1, 1]),
        ("x**2", (-1, 2), [0, 4]),
        ("x**a", (0, 1), [0, 1]),
        ("sqrt(x)", (-1, 1), [np.nan, np.nan]),
        ("tanh(log(x))", (-1, 1), [np.nan, np.nan]),
    ],
)
def test_bounds_at_poles_and_at_the_edge_of_a_domain(text, limits, expected):
    np.testing.assert_allclose(bounds(text, limits)[0], expected)


@pytest.mark.parametrize("text", ["tanh(-1/x)", "where(x, 0, 1)"])
def test_no_slope_is_claimed_across_a_jump(text):
    assert np.isnan(bounds(text, (-1, 1))[1]).all()


def test_max_does_not_jump():
    assert bounds("max(x, y)", (-1, 1), (-1, 1))[1] == [0, 1]
