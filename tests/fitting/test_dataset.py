import numpy as np
import pytest

from skevo.fitting.dataset import Dataset, root_mean_square
from tests.reference import random_rows

X = random_rows()
Y = X.sum(axis=1)
COUNTS = np.arange(len(X)) % 4


def test_order_layout_repeats_and_the_scale_of_weights_change_nothing():
    table = Dataset.of(X, Y, COUNTS)
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(len(X)), COUNTS))
    assert len(table) == np.count_nonzero(COUNTS)
    assert table.equals(Dataset.of(X[rows], Y[rows]))
    assert table.equals(Dataset.of(np.asfortranarray(X), Y, COUNTS * 1000.1))
    assert table.mean(table.y) == pytest.approx(np.average(Y, weights=COUNTS))


def test_rows_are_the_same_only_if_every_value_is():
    rows = np.array([[0.0, 1], [-0.0, 1], [1, 0], [0, 1], [0, -1]])
    assert len(Dataset.of(rows, np.array([1.0, 1, 1, 2, 1]))) == 4


@pytest.mark.parametrize(
    ("weights", "message"),
    [(COUNTS[1:], "shape"), (-COUNTS, "negative"), (0 * COUNTS, "zero"), (COUNTS * np.nan, "NaN")],
)
def test_bad_sample_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
        Dataset.of(X, Y, weights)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_target_whose_square_leaves_float64_is_refused(scale):
    with pytest.raises(ValueError, match="largest magnitude"):
        Dataset.of(X, Y * scale)


@pytest.mark.parametrize("scale", [0, 1e-300, 1, 1e300])
def test_root_mean_square_holds_at_any_scale(scale):
    assert root_mean_square(np.array([1, -7]) * scale) == pytest.approx(5 * scale, rel=1e-15, abs=0)
