"""Fit a program's weights: Levenberg-Marquardt with variable projection.

The coefficients of the outermost sum (the instructions from `tail` on) are solved exactly at every
trial point, so only the inner weights take damped steps. In `basis`, the linear weights' columns
come first, then the inner weights', and the last row is the residual.
"""

import math

import numpy as np

from skevo.kernels import instructions as op
from skevo.kernels.evaluation import backward, forward
from skevo.kernels.instructions import Floats, Integers, plain_int
from skevo.kernels.linear_algebra import (
    back_substitute,
    dot,
    factorize,
    inner_kernel,
    orthonormalize,
    project_out,
)
from skevo.utils.compiling import kernel

FIRST_DAMPING = 1e-3
LEAST_DAMPING = 1e-16
DAMPING_AFTER_REJECTION = 1e-6  # at least, since less would not shorten the step
DAMPING_FACTOR = 20.0
MOST_REJECTIONS = 5  # in a row; by then the step is a millionth of what was asked
ROUNDING_MISFIT = 1e-30  # of a target scaled to unit size


@inner_kernel
def _damped_step(triangle: Floats, first: int, damping: float, step: Floats) -> None:
    """Solve the block of `triangle` from `first` on, each weight damped by its column's length."""
    size = len(triangle) - 1 - first
    augmented = np.zeros((size + 1, 2 * size))
    for j in range(size + 1):
        for i in range(min(j + 1, size)):
            augmented[j, i] = triangle[first + i, first + j]
        if j < size:
            augmented[j, size + j] = math.sqrt(damping * dot(augmented, j, j))
    small, lengths = np.zeros((size + 1, size + 1)), np.zeros(size)
    factorize(augmented, small, lengths)
    back_substitute(small, size, size, step)
    for j in range(size):
        step[j] /= lengths[j]


@kernel(fastmath={"contract"})
def fit(
    code: Integers,
    numbers: Floats,
    roles: Integers,
    tail: int,
    values: Floats,
    target: Floats,
    scale: Floats,
    max_steps: int,
    tolerance: float,
) -> tuple[float, int]:
    """Lower sum((scale * (target - result))**2) by changing the weights in `numbers`.

    `values` comes with the inputs loaded. The fit ends when a step gains less than the share
    `tolerance`. Returns the sum, infinite if the program is undefined, and the passes made.
    """
    n, k = len(target), len(roles)
    slopes, jacobian, basis = np.zeros(values.shape), np.zeros((k, n)), np.zeros((k + 1, n))
    triangle, saved_triangle = np.zeros((k + 1, k + 1)), np.zeros((k + 1, k + 1))
    lengths, step, trial = np.zeros(k), np.zeros(k), np.zeros(len(numbers))
    for j in range(len(numbers)):
        trial[j] = numbers[j]

    best, damping = math.inf, FIRST_DAMPING
    n_passes = n_steps = n_rejections = 0
    while True:
        # Solve for the linear weights, against what is left of the target without them.
        for j in range(k):
            trial[j] = 0.0 if roles[j] & op.LINEAR else trial[j]
        forward(code, trial, values, plain_int(0))
        n_linear = plain_int(0)
        for i in range(tail, len(code)):
            if code[i, 3] < k:
                for r in range(n):
                    basis[n_linear, r] = scale[r] * values[code[i, 2], r]
                orthonormalize(basis, n_linear, triangle, lengths)
                n_linear += 1
        for r in range(n):
            basis[k, r] = scale[r] * (target[r] - values[len(code) - 1, r])
        project_out(basis, k, n_linear, triangle)
        misfit = dot(basis, k, k)
        n_passes += 1

        if misfit < best:
            back_substitute(triangle, n_linear, k, step)
            column = plain_int(0)
            for i in range(tail, len(code)):
                if code[i, 3] < k:
                    trial[code[i, 3]] = step[column] / lengths[column]
                    column += 1
            for j in range(k):
                numbers[j] = trial[j]
            settled = misfit > best * (1 - tolerance) or misfit < ROUNDING_MISFIT
            best = misfit
            if settled or n_steps == max_steps or n_linear == k:
                break
            if n_steps:
                damping = max(damping / DAMPING_FACTOR, LEAST_DAMPING)
            n_steps, n_rejections = n_steps + 1, 0

            backward(code, numbers, values, scale, slopes, jacobian)
            for j in range(k):
                if not roles[j] & op.LINEAR:
                    for r in range(n):
                        basis[column, r] = jacobian[j, r]
                    orthonormalize(basis, column, saved_triangle, lengths)
                    column += 1
            project_out(basis, k, k, saved_triangle)
            n_passes += 2
        else:
            n_rejections += 1
            if best == math.inf or n_rejections == MOST_REJECTIONS:
                break
            damping = max(damping * DAMPING_FACTOR, DAMPING_AFTER_REJECTION)

        _damped_step(saved_triangle, n_linear, damping, step)
        column = 0
        for j in range(k):
            if not roles[j] & op.LINEAR:
                change = step[column] / lengths[n_linear + column]
                if roles[j] & op.AMPLITUDE and numbers[j] != 0:
                    trial[j] = numbers[j] * math.exp(change / numbers[j])
                else:
                    trial[j] = numbers[j] + change
                column += 1
    return best, n_passes
