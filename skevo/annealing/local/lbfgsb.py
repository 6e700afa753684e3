"""Descent on the user's gradient, by SciPy's L-BFGS-B."""

import math

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from skevo.annealing.local.bfgs import descend_bfgs
from skevo.annealing.local.descent import Descent
from skevo.annealing.local.differences import given_gradient
from skevo.annealing.problem.landscape import Evaluation
from skevo.annealing.problem.space import HORIZON
from skevo.annealing.problem.variables import Array
from skevo.annealing.search import Search

# L-BFGS-B's first step has length 1, which is made this many windows.
FIRST_STEP = 0.02
# Corrections kept: three times SciPy's default, as evaluations are what is dear.
MEMORY = 30


class _Undefined(Exception):
    """L-BFGS-B has stepped to where there is no value, and cannot back away."""


def descend_lbfgsb(search: Search, start: Evaluation) -> Evaluation:
    """The lowest point met. `Descent` ends it, since its own tolerances have the units of f."""
    space, descent, lowest = search.space, Descent(search, start), start
    first = given_gradient(search, start)
    unit = FIRST_STEP * abs(first).max()
    if not unit:
        return start

    def value_and_gradient(z: Array) -> tuple[float, Array]:
        nonlocal lowest
        if not z.any():
            return start.energy / unit, first * (FIRST_STEP / unit)
        if not np.isfinite(z).all():
            raise _Undefined
        found = search.landscape.evaluate(space.clip(start.point + FIRST_STEP * z))
        if found.energy == math.inf:
            raise _Undefined
        lowest = found if found.energy < lowest.energy else lowest
        return found.energy / unit, given_gradient(search, found) * (FIRST_STEP / unit)

    def end_iteration(intermediate_result: OptimizeResult) -> None:
        if not descent.move(lowest):
            raise StopIteration

    limits = np.array([space.lower, space.upper])
    limits = np.where(abs(limits) < HORIZON, limits - start.point, limits * math.inf) / FIRST_STEP
    try:
        outcome = minimize(
            value_and_gradient,
            np.zeros(space.dim),
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(*limits),
            callback=end_iteration,
            options={"ftol": 0, "gtol": 0, "maxcor": MEMORY, "maxfun": math.inf},
        )
    except _Undefined:
        return descend_bfgs(search, lowest)
    # Status 2: its line search failed, at a kink or for rounding.
    is_stuck = outcome.status == 2 and descent.deserves_sharper_slopes
    return descend_bfgs(search, lowest) if is_stuck else lowest
