import numpy as np
import pytest

from skevo.kernels.program import factorize


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("decades", [0, 30, 280])
def test_factors_match_numpy_at_any_scale(seed, decades):
    rng = np.random.default_rng(seed)
    vectors, residual = rng.normal(size=(6, 50)), rng.normal(size=50)
    scales = 10 ** rng.uniform(-decades, decades, 6)
    lengths = np.linalg.norm(vectors, axis=1)
    q, r = np.linalg.qr(vectors.T / lengths)
    signs = np.sign(np.diag(r))

    factors = factorize(vectors * scales[:, None], residual)

    np.testing.assert_allclose(factors.lengths, lengths * scales)
    np.testing.assert_allclose(factors.basis, (q * signs).T, atol=1e-13)
    np.testing.assert_allclose(factors.triangle, r * signs[:, None], atol=1e-13)
    np.testing.assert_allclose(factors.explained, residual @ q * signs, atol=1e-13)
    np.testing.assert_allclose(factors.unexplained, residual - q @ (residual @ q), atol=1e-13)


def test_dependent_and_zero_vectors_add_nothing():
    a, b, residual = np.random.default_rng(0).normal(size=(3, 20))
    factors = factorize(np.array([a, 3 * a, 0 * a, b, a - b]), residual)
    assert (np.diag(factors.triangle) > 0).tolist() == [True, False, False, True, False]
    np.testing.assert_allclose(factors.unexplained, factorize([a, b], residual).unexplained)


def test_unix_time_beside_a_constant_keeps_its_digits():
    seconds = np.arange(60.0)
    factors = factorize(np.array([np.ones(60), 1.7e9 + seconds]), seconds)
    assert np.abs(factors.unexplained).max() < 1e-5
