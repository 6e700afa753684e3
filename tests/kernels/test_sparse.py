import numpy as np
import pytest

from skevo.kernels.sparse import select


def unit_rows(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def selected(rows, most):
    taken, misfits = np.zeros(most, np.int32), np.zeros(most + 1)
    count = select(rows.copy(), np.ones(len(rows) - 1), taken, misfits)
    return taken[:count], misfits[: count + 1]


@pytest.mark.parametrize("seed", range(5))
def test_each_leading_part_has_the_misfit_that_numpy_finds(seed):
    rows = unit_rows(np.random.default_rng(seed).normal(size=(31, 40)))
    taken, misfits = selected(rows, 10)
    reference = [np.linalg.lstsq(rows[taken[:k]].T, rows[-1])[1][0] for k in range(1, 11)]
    np.testing.assert_allclose(misfits, [1, *reference])


def test_a_decoy_that_fits_best_alone_is_the_first_to_go():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 50))
    taken, misfits = selected(unit_rows(np.array([a + b + 0.1 * noise, a, b, a + b])), 3)
    assert sorted(taken[:2]) == [1, 2]
    assert misfits[2] < 1e-25
