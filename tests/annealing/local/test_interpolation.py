"""The trust region's quadratic and its step."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skevo.annealing.local.interpolation import Interpolation, minimize_quadratic


def test_enough_points_give_the_quadratic_itself():
    hessian, points = np.array([[3.0, 1], [1, 2]]), np.random.default_rng(0).normal(size=(6, 2))
    model = Interpolation(points, np.vecdot(points @ hessian, points) / 2)
    assert_allclose(model.quadratic()[0], hessian @ model.center)
    assert_allclose(model.quadratic()[1], hessian)


@pytest.mark.parametrize("curvatures", [(5, 9), (0.1, 3), (-2, 1), (0, 0)])
def test_the_step_is_the_best_in_the_ball(curvatures):
    slopes, hessian, far = np.array([0.4, -1.0]), np.diag(curvatures), np.full(2, np.inf)
    step, gain = minimize_quadratic(slopes, hessian, 1.0, -far, far)
    grid = np.mgrid[-1:1:201j, -1:1:201j].reshape(2, -1).T
    grid = grid[np.vecdot(grid, grid) <= 1]
    assert step @ step <= 1 + 1e-12
    assert gain >= -0.99 * np.min(grid @ slopes + np.vecdot(grid @ hessian, grid) / 2)
