"""Decide which weights to fix at plain values, from the Gauss-Newton model of the misfit.

With covariance F @ F.T, fixing weight i at distance d raises the misfit by d**2 / |F[i]|**2 and
moves the others by a known amount. A value is worth its cost when the evidence lost, in nats, is
less than what the shorter description saves. The best is taken, and the rest reconsidered.
"""

import math

import numpy as np

from skevo.kernels import instructions as op
from skevo.kernels.instructions import Floats, Integers
from skevo.kernels.linear_algebra import dot, invert, subtract
from skevo.utils.compiling import kernel

FINEST_ERROR = 1e-11  # relative; no weight is known better, however exact the fit
REDUNDANT = 1e-9  # stands in for a zero pivot, which makes that weight free to choose
# An unknown coefficient's logarithm lies anywhere in a range of about 10: log(10/sqrt(2*pi)).
LOG_PRIOR_RANGE = 1.4
FREE_CHOICE = 3.0
HOPELESS_RISE = 1e6  # times the misfit; not worth a logarithm
LARGEST_LOG_CHANGE = 200.0  # far from overflow


@kernel(fastmath={"contract"})
def snap(
    weights: Floats,
    roles: Integers,
    triangle: Floats,
    lengths: Floats,
    misfit: float,
    n_rows: float,
    exponents: bool,
    menu: Floats,
    choices: Integers,
) -> None:
    """Fix either exponents or coefficients, updating `weights` and noting menu rows in `choices`.

    A menu row is (value, nats saved, 1 if the saving grows with the weight's precision).
    """
    k = len(weights)
    factor = np.zeros((k + 1, k))
    invert(triangle, REDUNDANT, factor)

    while True:
        best_gain, chosen, choice, chosen_rise = 0.0, -1, -1, 0.0
        for i in range(k):
            if choices[i] >= 0 or (roles[i] & op.EXPONENT != 0) != exponents:
                continue
            spread = math.sqrt(dot(factor, i, i)) / lengths[i]
            size = 1.0 if exponents else abs(weights[i])
            spread = max(spread, FINEST_ERROR * size * math.sqrt(n_rows / misfit))
            precision = math.log(size / spread * math.sqrt(n_rows / misfit)) + LOG_PRIOR_RANGE
            for row in range(len(menu)):
                value = menu[row, 0]
                if roles[i] & (op.ESSENTIAL if value == 0 else op.UNIT_BEARING):
                    continue
                rise = ((weights[i] - value) / spread) ** 2
                saved = menu[row, 1]
                if menu[row, 2]:  # A weight that is hardly determined may take any cheap value.
                    saved += precision if precision > LOG_PRIOR_RANGE else FREE_CHOICE
                if saved > best_gain and rise < misfit * HOPELESS_RISE:
                    gain = saved - 0.5 * n_rows * math.log1p(rise / misfit)
                    if gain > best_gain:
                        best_gain, chosen, choice, chosen_rise = gain, i, row, rise
        if chosen < 0:
            return

        length = math.sqrt(dot(factor, chosen, chosen))
        distance = (menu[choice, 0] - weights[chosen]) * lengths[chosen] / length
        for j in range(k):
            factor[k, j] = factor[chosen, j] / length
        for i in range(k):
            share = dot(factor, i, k)
            subtract(factor, i, share, k)
            change = share * distance / lengths[i]
            if roles[i] & op.AMPLITUDE and weights[i] != 0:
                weights[i] *= math.exp(min(change / weights[i], LARGEST_LOG_CHANGE))
            else:
                weights[i] += change
        choices[chosen] = choice
        misfit += chosen_rise
