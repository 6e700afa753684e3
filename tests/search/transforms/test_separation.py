import numpy as np
import pytest

from skevo.search.transforms.separation import additive_parts, separate_columns
from skevo.search.work import WorkCounter
from tests.search.support import formula, noise, objective, rows, values

X = rows(n_rows=300)
TRUTH = "sin(3*x*y) + exp(z)"


def target(text, deviation=0.0):
    return objective(X, values(formula(text), X) + noise(deviation, len(X))).working_target()


@pytest.mark.parametrize(
    ("text", "partition"),
    [
        (TRUTH, ((0, 1), (2,))),
        ("log(x*z) + y**2", ((0,), (1,), (2,))),
        ("x*y + y*z", ((0, 1, 2),)),
    ],
)
def test_columns_stay_together_where_they_interact(text, partition):
    assert separate_columns(formula(text), target(text, 1e-4), WorkCounter()) == partition


@pytest.mark.parametrize("partition", [((0, 1), (2,)), ((0,), (1,), (2,))])
def test_each_part_is_told_to_within_a_constant_even_if_an_interaction_was_missed(partition):
    parts = additive_parts(formula("exp(z)"), partition, rows := target(TRUTH), WorkCounter())
    assert [part.columns for part in parts] == [(2,), (0, 1)]
    (z,), (x, y) = (part.target.X.T for part in parts)
    assert np.ptp(parts[0].target.values - np.exp(z)) < 0.01
    assert np.ptp(parts[1].target.values - np.sin(3 * x * y)) < 0.01
    np.testing.assert_allclose(sum(part.target.values for part in parts), rows.values, atol=0.01)


def test_a_guide_that_leaves_only_noise_is_not_split():
    assert not additive_parts(formula(TRUTH), ((0, 1), (2,)), target(TRUTH, 0.01), WorkCounter())
