import numpy as np
import pytest

from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.noise import (
    CONSTANT,
    GROWING,
    HEAVY_TAILED,
    KNOWN,
    PRIORS,
    Noise,
    agrees_with_least_squares,
    floors,
    without_outliers,
)
from skevo.search.islands.noise_selection import likeliest_noise
from skevo.search.work import WorkCounter
from skevo.utils.threads import reproducible_numerics
from tests.search.support import formula, noise, problem, tree

N = 200
X = np.linspace(0.5, 10, N)[:, None]
TRUTH = 2.37 * X[:, 0] ** 2
IS_OUTLIER = np.arange(N) % 20 == 7


def pilot(text="a*x**2", weight=2.37):
    return tree(text, weight)


def test_the_priors_add_up_to_one_and_favour_constant_noise():
    assert sum(PRIORS.values()) == pytest.approx(1)
    assert max(PRIORS, key=PRIORS.get) == CONSTANT


@pytest.mark.parametrize(
    ("loss", "kind"),
    [("auto", CONSTANT), ("relative", GROWING), ("huber", HEAVY_TAILED)],
)
def test_a_loss_states_a_kind_of_noise(loss, kind):
    data = Dataset.of(X, TRUTH)
    stated = Noise.stated(loss, data)
    assert stated.kind == kind
    assert stated.applied(data) is data


def test_known_errors_go_only_with_squared_error():
    data = Dataset.of(X, TRUTH, sigma=np.ones(N))
    assert Noise.stated("auto", data).kind == KNOWN
    with pytest.raises(ValueError, match="sigma goes with"):
        Noise.stated("huber", data)


def test_growing_noise_follows_the_pilot_and_not_the_measurements():
    data = Dataset.of(X, TRUTH * (1 + noise(0.1, N)))
    sizes = Noise.growing(data, pilot()).applied(data).sizes[np.argsort(data.X[:, 0])]
    assert (np.diff(sizes) > 0).all()
    assert sizes[-1] / sizes[N // 2] == pytest.approx(TRUTH[-1] / TRUTH[N // 2], rel=0.1)


def test_the_floor_rises_with_the_constant_part_of_the_noise():
    def floor(constant):
        y = TRUTH + noise(1.0, N) * np.hypot(0.05 * TRUTH, constant)
        return Noise.growing(Dataset.of(X, y), pilot()).floor

    assert floor(0) < floor(2) < floor(50)


@pytest.mark.parametrize("predictions", [TRUTH, -TRUTH, np.r_[0, TRUTH], np.zeros(3), np.ones(1)])
def test_floors_are_positive_and_in_order(predictions):
    found = floors(predictions)
    assert found[0] > 0
    assert found == sorted(found)


def test_a_row_on_which_the_pilot_is_undefined_still_gets_a_size():
    model = Noise(Likelihood(), GROWING, pilot("a*sqrt(x - 1)"), 1.0)
    assert np.isfinite(model.applied(Dataset.of(X, TRUTH)).sizes).all()


def test_the_scale_of_heavy_tails_is_that_of_the_inliers():
    data = Dataset.of(X, TRUTH + noise(0.5, N) + 500 * IS_OUTLIER)
    assert Noise.heavy_tailed(data, pilot()).likelihood.scale == pytest.approx(0.5, rel=0.3)


def test_gross_errors_are_left_out_and_no_other_rows():
    data = Dataset.of(X, TRUTH + noise(0.5, N) + 500 * IS_OUTLIER)
    kept, _ = without_outliers(data, Noise.stated("huber", data), pilot())
    assert np.sort(kept.X[:, 0]).tolist() == X[~IS_OUTLIER, 0].tolist()


def test_a_relative_fit_agrees_with_least_squares_only_if_its_shape_is_right():
    y = TRUTH * (1 + noise(0.05, N))

    def agrees(text, shape):
        weight = (shape / y).sum() / ((shape / y) ** 2).sum()
        return agrees_with_least_squares(Dataset.of(X, y), pilot(text, weight))

    assert agrees("a*x**2", X[:, 0] ** 2)
    assert not agrees("a*x", X[:, 0])


@pytest.mark.parametrize("unit", [1.0, 1e-12])
@pytest.mark.parametrize(
    ("kind", "errors"),
    [
        (CONSTANT, noise(2.0, N)),
        (GROWING, TRUTH * noise(0.05, N)),
        (HEAVY_TAILED, np.random.default_rng(0).standard_t(2, N)),
    ],
)
def test_the_evidence_chooses_the_noise_that_the_rows_have(kind, errors, unit):
    rows = problem(X, unit * (TRUTH + errors), chooses_noise=True)
    with reproducible_numerics():
        ranked = [rows.scorer().score(formula("a*x**2"))]
        assert likeliest_noise(rows, ranked, WorkCounter()).kind == kind
